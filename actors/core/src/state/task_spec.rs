//! A task as the plan's author wrote it.

use crate::ids::TaskId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskSpec {
    pub id: TaskId,
    pub title: String,
    pub brief: String,
    pub criteria: Vec<String>,
    pub test: String,
    pub role: String,
    pub guidance: String,
    pub personality: String,
    /// The tasks that have to land before this one starts.
    pub needs: Vec<TaskId>,
    /// Paths that the task may change. If empty, it may change all but `read` and the protected files.
    pub edit: Vec<String>,
    /// Paths that the task should read and may not change.
    pub read: Vec<String>,
    pub skills: Vec<String>,
    pub gates: Vec<String>,
    /// Paths that must exist in the reported commit.
    pub files: Vec<String>,
    /// Paths in which the task may undo what the destination gains while it is worked on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<String>,
    #[serde(default, skip_serializing_if = "super::Proof::is_change")]
    pub proof: super::Proof,
    /// Existing tests, and their configuration, that the task may change so that the old versions no longer hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewrites_tests: Vec<String>,
    /// False for a task whose result is its report alone.
    pub commits: bool,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub kind: Option<String>,
    /// A shell command. If set, this is a command task, which no agent works on.
    pub run: Option<String>,
    /// A command that is run first. If it passes, the task has nothing to do.
    pub unless: Option<String>,
    /// What the owner has to give a GO for, before the task starts.
    pub go: Option<String>,
    /// The peer on which the task runs, or `any`.
    pub peer: Option<String>,
}

impl TaskSpec {
    /// The text of the task's GO request. It includes the command, so that a changed command needs a new GO.
    pub fn go_question(&self) -> Option<String> {
        let command = self.run.as_ref().map(|command| format!("\nIt runs: {command}")).unwrap_or_default();
        self.go.as_ref().map(|what| format!("{what}{command}"))
    }
}

impl Default for TaskSpec {
    fn default() -> Self {
        Self {
            id: TaskId(String::new()),
            title: String::new(),
            brief: String::new(),
            criteria: Vec::new(),
            test: String::new(),
            role: String::new(),
            guidance: String::new(),
            personality: String::new(),
            needs: Vec::new(),
            edit: Vec::new(),
            read: Vec::new(),
            skills: Vec::new(),
            gates: Vec::new(),
            files: Vec::new(),
            undoes: Vec::new(),
            proof: super::Proof::Change,
            rewrites_tests: Vec::new(),
            commits: true,
            provider: None,
            model: None,
            kind: None,
            run: None,
            unless: None,
            go: None,
            peer: None,
        }
    }
}
