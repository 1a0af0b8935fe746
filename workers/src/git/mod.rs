//! Git operations. They run the `git` program, so that the owner's configuration, hooks and LFS apply.
//!
//! Every command has a deadline, and is retried while another program holds one of git's locks. Work is saved to a ref
//! or a reflog before it is reverted.

#[cfg(test)]
mod any_text;
mod checking_out;
mod command_leftovers;
mod command_log;
mod confinement;
mod conflict_markers;
mod dead_locks;
mod dropped_commits;
mod exchange;
mod fast_forward;
mod file_contents;
mod file_lists;
mod half_written_checkout;
mod hooks;
mod invocation;
mod landed_merges;
mod lane_records;
mod lane_state;
mod line_changes;
mod lock_wait;
mod merging;
mod mixed_commits;
mod path_boundary;
mod phantom_changes;
mod preflight;
mod publishing;
mod remotes;
mod rewritten_destination;
mod safe_lane_removal;
mod shared_settings;
mod slow_commands;
mod snapshot;
mod squashing;
mod stash_guard;
mod stash_log;
mod submodules;
mod supplies;
mod traces;
mod transfer;
mod undone_work;
mod watch;
mod worktrees;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Output,
    sync::Arc,
    time::Duration,
};

pub use self::{
    command_leftovers::Leftovers,
    command_log::command_log_of,
    dropped_commits::LaneHistory,
    exchange::{RemoteAddress, RemoteAddresses},
    fast_forward::Advance,
    file_lists::INCLUDE_FILE,
    hooks::Hooks,
    landed_merges::MarkedCommit,
    lane_state::{Changes, LaneState},
    mixed_commits::ChangedFile,
    path_boundary::{Crossing, RevertBackup},
    preflight::{
        OLDEST_GIT, RepositoryPaths, UnusableRepository, UsableRepository, check_repository, is_new_enough,
        repository_paths,
    },
    publishing::Publishing,
    remotes::PushGuard,
    rewritten_destination::Carried,
    safe_lane_removal::{Branch, LaneToRemove, Removal, Squashed},
    shared_settings::SharedFiles,
    squashing::{Committed, StagedChange},
    traces::{Listing, Reading, SHARED_PREFIX},
    transfer::RepositoryProperties,
    watch::{Report, Trouble, TroubleKind, Watch},
};
use crate::{
    environment::Environment,
    excerpt::{excerpt, into_text},
    sandbox::Boundary,
};

pub(crate) use self::{lane_records::Record, line_changes::Hunk};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct GitError(pub String);

impl From<std::io::Error> for GitError {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

pub type Result<T, E = GitError> = std::result::Result<T, E>;

/// Runs git commands in one folder.
#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    environment: Arc<Environment>,
    /// The time limit for each command.
    deadline: Duration,
    /// Folders of the checkout that go first on the PATH of hooks and filters.
    programs: Arc<[String]>,
    /// Configuration that overrides the owner's, each as `name=value`.
    settings: Vec<String>,
    watch: Option<Arc<Watch>>,
    /// An index file to use in place of the checkout's own.
    index: Option<PathBuf>,
    input: Option<Input>,
    output_file: Option<PathBuf>,
    kept_output: usize,
    boundary: Option<Arc<Boundary>>,
}

#[derive(Clone)]
enum Input {
    Bytes(Arc<[u8]>),
    File(PathBuf),
}

impl Git {
    pub fn new(folder: &Path, environment: Arc<Environment>, deadline: Duration) -> Self {
        Self {
            folder: folder.to_owned(),
            environment,
            deadline,
            programs: Arc::default(),
            settings: Vec::new(),
            watch: None,
            index: None,
            input: None,
            output_file: None,
            kept_output: usize::MAX,
            boundary: None,
        }
    }

    pub fn with_path(self, programs: &[String]) -> Self {
        Self { programs: programs.into(), ..self }
    }

    /// With a boundary, no program from a lane runs outside the sandbox.
    pub fn confined_by(self, boundary: Option<Arc<Boundary>>) -> Self {
        Self { boundary, ..self }
    }

    /// For a reading that is worth no long wait, and whose failure holds nothing up.
    pub fn in_passing(&self, deadline: Duration) -> Self {
        Self { deadline: deadline.min(self.deadline), watch: None, ..self.clone() }
    }

    /// For output that is cut or refused above a size. The rest takes no memory.
    pub fn reading_at_most(&self, bytes: usize) -> Self {
        // Line ends are trimmed afterwards, so a few more bytes are needed to tell that there was more.
        Self { kept_output: bytes + 16, ..self.clone() }
    }

    pub fn watched_by(self, watch: Arc<Watch>) -> Self {
        Self { watch: Some(watch), ..self }
    }

    fn with_settings(&self, settings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut git = self.clone();
        git.settings.extend(settings.into_iter().map(Into::into));
        git
    }

    fn without_hooks(&self) -> Self {
        self.with_settings(["core.hooksPath=/dev/null"])
    }

    pub fn at(&self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), index: None, input: None, output_file: None, ..self.clone() }
    }

    fn fed(&self, input: &[u8]) -> Self {
        Self { input: Some(Input::Bytes(input.into())), ..self.clone() }
    }

    /// Makes `branch` at the tip of `from`, unless it exists.
    pub async fn ensure_branch(&self, branch: &str, from: &str) -> Result<()> {
        if self.find_tip(branch).await?.is_none() {
            self.run(&["branch", "--no-track", "--", branch, &self.tip(from).await?]).await?;
        }
        Ok(())
    }

    /// The commit at the tip of a branch.
    pub async fn tip(&self, branch: &str) -> Result<String> {
        self.find_tip(branch).await?.ok_or_else(|| GitError(format!("the branch {branch} no longer exists")))
    }

    pub async fn find_tip(&self, branch: &str) -> Result<Option<String>> {
        self.answer(&["rev-parse", "-q", "--verify", &format!("refs/heads/{branch}")]).await
    }

    pub async fn has_commit(&self, commit: &str) -> Result<bool> {
        Ok(self.find_ref(&format!("{commit}^{{commit}}")).await?.is_some())
    }

    /// The git folder that all checkouts of the repository share.
    async fn common_folder(&self) -> Result<PathBuf> {
        Ok(self.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?.into())
    }

    pub async fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        Ok(self.answer(&["merge-base", "--is-ancestor", commit, of]).await?.is_some())
    }

    /// What `to` changed since it left `from`. Files that match one of the globs in `first` come before the others.
    pub async fn diff(&self, from: &str, to: &str, first: &[String]) -> Result<String> {
        let order = tempfile::NamedTempFile::new()?;
        std::fs::write(
            &order,
            first
                .iter()
                .map(|glob| format!("{}\n", glob.trim_start_matches("./").trim_end_matches('/')))
                .collect::<String>(),
        )?;
        let (order_option, range) = (format!("-O{}", order.path().display()), format!("{from}...{to}"));
        self.with_settings(["core.quotePath=false"])
            .run(&["diff", "--no-color", "--no-ext-diff", "--stat", "--patch", &order_option, &range, "--"])
            .await
    }

    async fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        let output = self.output(arguments).await?;
        if output.status.success() { Ok(printed(output)) } else { Err(self.failure(arguments, &output)) }
    }

    async fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.output(arguments).await?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(arguments, &output)) }
    }

    /// Runs a command that answers no by exiting with 1, which gives `None`.
    async fn answer(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.output(arguments).await?;
        match output.status.code() {
            Some(0) => Ok(Some(printed(output))),
            Some(1) => Ok(None),
            _ => Err(self.failure(arguments, &output)),
        }
    }

    /// Runs a command that was given `-z`, and splits its output.
    async fn entries(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<String>> {
        Ok(self.run(arguments).await?.split_terminator('\0').map(str::to_owned).collect())
    }

    async fn output(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Output> {
        let mut wait = lock_wait::LockWait::new();
        loop {
            let output = self.invoke(arguments).await?;
            let errors = String::from_utf8_lossy(&output.stderr);
            if output.status.success() || !errors.contains(".lock': File exists") || !wait.pause(self).await {
                return Ok(output);
            }
        }
    }

    fn failure(&self, arguments: &[impl AsRef<OsStr>], output: &Output) -> GitError {
        let said = [&output.stdout[..], &output.stderr[..]].concat();
        let verb = arguments.first().map(|verb| verb.as_ref().to_string_lossy()).unwrap_or_default();
        let said = into_text(said);
        let mut lines: Vec<&str> = said.lines().collect();
        // On a full disk git says this of every file that is left, and those lines would push out all others.
        lines.dedup_by(|next, first| [next, first].iter().all(|line| line.starts_with("error: unable to write file")));
        let said = excerpt(&lines.join("\n"), 2000, &self.environment);
        GitError(format!("git {verb} failed: {}", if said.is_empty() { output.status.to_string() } else { said }))
    }
}

fn printed(output: Output) -> String {
    let mut text = into_text(output.stdout);
    text.truncate(text.trim_end_matches('\n').len());
    text
}

/// The input for a command that is given `-z`.
fn nul_terminated(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    words.into_iter().flat_map(|word| [word.as_ref().as_encoded_bytes(), b"\0"].concat()).collect()
}

/// The first few names, for a message.
fn some_of(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<&str> = names.iter().take(10).map(AsRef::as_ref).collect();
    let more =
        if names.len() > shown.len() { format!(" and {} more", names.len() - shown.len()) } else { String::new() };
    shown.join(", ") + &more
}
