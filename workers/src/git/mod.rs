//! Git operations. They run the `git` program, so that the owner's configuration, hooks and LFS apply.
//!
//! Every command has a deadline, and is retried while another program holds one of git's locks. Work is saved to a ref
//! or a reflog before it is reverted.

mod command_leftovers;
mod file_contents;
mod file_lists;
mod invocation;
mod landing;
mod lane_state;
mod path_boundary;
mod preflight;
mod safe_lane_removal;
mod snapshot;
mod transfer;
mod worktrees;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Output,
    sync::Arc,
    time::Duration,
};

use tokio::time::Instant;

pub use self::{
    command_leftovers::Leftovers,
    file_lists::INCLUDE_FILE,
    landing::Advance,
    lane_state::{Changes, LaneState},
    path_boundary::{Crossing, RevertBackup},
    preflight::{RepositoryPaths, UnusableRepository, UsableRepository, check_repository, repository_paths},
    safe_lane_removal::{Branch, LaneToRemove, Removal},
    transfer::RepositoryProperties,
};
use crate::{environment::Environment, excerpt::excerpt};

/// How long to keep retrying while another program holds a lock on the repository.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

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
    /// An index file to use in place of the checkout's own.
    index: Option<PathBuf>,
    input: Option<Input>,
    output_file: Option<PathBuf>,
}

#[derive(Clone)]
enum Input {
    Bytes(Arc<[u8]>),
    File(PathBuf),
}

impl Git {
    pub fn new(folder: &Path, environment: Arc<Environment>, deadline: Duration) -> Self {
        Self { folder: folder.to_owned(), environment, deadline, index: None, input: None, output_file: None }
    }

    fn program(&self) -> which::Result<PathBuf> {
        which::which_in("git", self.environment.get("PATH"), &self.folder)
    }

    pub fn is_installed(&self) -> bool {
        self.program().is_ok()
    }

    fn at(&self, folder: &Path) -> Self {
        Self::new(folder, self.environment.clone(), self.deadline)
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

    async fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        Ok(self.answer(&["merge-base", "--is-ancestor", commit, of]).await?.is_some())
    }

    /// What `to` changed since it left `from`.
    pub async fn diff(&self, from: &str, to: &str) -> Result<String> {
        self.run(&["diff", "--no-color", "--no-ext-diff", "--stat", "--patch", &format!("{from}...{to}"), "--"]).await
    }

    async fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        let output = self.output(arguments).await?;
        if output.status.success() { Ok(printed(&output)) } else { Err(self.failure(arguments, &output)) }
    }

    async fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.output(arguments).await?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(arguments, &output)) }
    }

    /// Runs a command that answers no by exiting with 1, which gives `None`.
    async fn answer(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.output(arguments).await?;
        match output.status.code() {
            Some(0) => Ok(Some(printed(&output))),
            Some(1) => Ok(None),
            _ => Err(self.failure(arguments, &output)),
        }
    }

    /// Runs a command that was given `-z`, and splits its output.
    async fn entries(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<String>> {
        Ok(self.run(arguments).await?.split_terminator('\0').map(str::to_owned).collect())
    }

    async fn output(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Output> {
        let (began, mut pause) = (Instant::now(), Duration::from_millis(20));
        loop {
            let output = self.invoke(arguments).await?;
            let errors = String::from_utf8_lossy(&output.stderr);
            if output.status.success() || !errors.contains(".lock': File exists") || began.elapsed() > LOCK_TIMEOUT {
                return Ok(output);
            }
            tracing::debug!(folder = %self.folder.display(), "git waits for a lock");
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }

    fn failure(&self, arguments: &[impl AsRef<OsStr>], output: &Output) -> GitError {
        let said = [&output.stdout[..], &output.stderr[..]].concat();
        let verb = arguments.first().map(|verb| verb.as_ref().to_string_lossy()).unwrap_or_default();
        GitError(format!("git {verb} failed: {}", excerpt(&String::from_utf8_lossy(&said), 2000, &self.environment)))
    }
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()
}
