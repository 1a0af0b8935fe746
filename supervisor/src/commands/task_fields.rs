//! The flags for a task's fields, which `task add` and `task edit` share.

use clap::Args;
use nightcrew_core::{api::TaskFields, ids::TaskId};

use crate::{error::Result, files};

#[derive(Args)]
pub struct TaskFieldArgs {
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// What to do, for a Worker that knows nothing else
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    brief: Option<String>,
    /// An acceptance criterion; repeat the flag for each
    #[arg(long = "criterion", alias = "criteria", value_name = "TEXT", allow_hyphen_values = true)]
    criteria: Option<Vec<String>>,
    /// The test plan: a shell command that must pass in the lane
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// The executor's role, such as builder
    #[arg(long, value_name = "TEXT")]
    role: Option<String>,
    /// How someone in that role should work
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    guidance: Option<String>,
    /// One word
    #[arg(long, value_name = "WORD")]
    personality: Option<String>,
    /// Tasks that must land first; the flag alone empties the list
    #[arg(long, value_name = "ID", value_delimiter = ',', num_args = 0..=1)]
    needs: Option<Vec<String>>,
    /// A file, folder or glob that the Worker may change; changes to others are reverted
    #[arg(long, value_name = "PATH", num_args = 0..=1)]
    edit: Option<Vec<String>>,
    /// A file, folder or glob to read; changes to it are reverted
    #[arg(long, value_name = "PATH", num_args = 0..=1)]
    read: Option<Vec<String>>,
    /// A file of instructions to send with the brief
    #[arg(long = "skill", value_name = "PATH", num_args = 0..=1)]
    skills: Option<Vec<String>>,
    /// A gate from the config, to run besides the built-in ones
    #[arg(long = "gate", value_name = "NAME", num_args = 0..=1)]
    gates: Option<Vec<String>>,
    /// A path that must exist in the reported commit
    #[arg(long = "file", value_name = "PATH", num_args = 0..=1)]
    files: Option<Vec<String>>,
    /// A file, folder or glob in which the task may undo what lands while it runs
    #[arg(long, value_name = "PATH", num_args = 0..=1)]
    undoes: Option<Vec<String>>,
    /// change if the test has to fail before the task, or refactor if it has to pass then too
    #[arg(long, value_name = "WORD", value_parser = |word: &str| word.parse::<nightcrew_core::state::Proof>().map_err(|_| "it is change or refactor"))]
    proof: Option<nightcrew_core::state::Proof>,
    /// An existing test file, or a CI, lint or test setting's file, that the task may rewrite; repeat the flag for each
    #[arg(long, value_name = "PATH", num_args = 0..=1)]
    rewrites_tests: Option<Vec<String>>,
    /// False for a task whose result is its report alone
    #[arg(long, value_name = "BOOL")]
    commits: Option<bool>,
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// builder, reviewer, qa, release, or a kind from the config
    #[arg(long, value_name = "NAME")]
    kind: Option<String>,
    /// A command that does the task, in place of an agent
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// Leave the task out if this command passes in its new lane
    #[arg(long, value_name = "COMMAND")]
    unless: Option<String>,
    /// What the owner has to give a GO for, before it starts
    #[arg(long, value_name = "TEXT")]
    go: Option<String>,
    /// The peer or the pool that it runs on, any peer, or here
    #[arg(long, value_name = "NAME")]
    peer: Option<String>,
}

impl TaskFieldArgs {
    pub fn with_id(self, id: Option<String>) -> Result<Box<TaskFields>> {
        Ok(Box::new(TaskFields {
            id: id.map(TaskId),
            title: self.title,
            brief: self.brief.map(files::text).transpose()?,
            criteria: self.criteria,
            test: self.test.map(files::text).transpose()?,
            role: self.role,
            guidance: self.guidance.map(files::text).transpose()?,
            personality: self.personality,
            needs: self.needs.map(|needs| needs.into_iter().map(TaskId).collect()),
            edit: self.edit,
            read: self.read,
            skills: self.skills,
            gates: self.gates,
            files: self.files,
            undoes: self.undoes,
            proof: self.proof,
            rewrites_tests: self.rewrites_tests,
            commits: self.commits,
            provider: self.provider,
            model: self.model,
            kind: self.kind,
            run: self.run.map(files::text).transpose()?,
            unless: self.unless,
            go: self.go,
            peer: self.peer,
        }))
    }
}
