//! Checks, before any agent starts, that a folder is a repository in which a Team can work.

use std::path::PathBuf;

use super::{Git, GitError};

pub const OLDEST_GIT: &str = "2.36";

/// `version` is as git prints it, such as `2.39.5` or `2.39.5 (Apple Git-154)`.
pub fn is_new_enough(version: &str) -> bool {
    let numbers = |text: &str| -> Vec<u32> { text.split('.').map_while(|part| part.parse().ok()).take(2).collect() };
    numbers(version) >= numbers(OLDEST_GIT)
}

#[derive(Clone, Debug)]
pub struct UsableRepository {
    pub checkout: PathBuf,
    pub git_folder: PathBuf,
    pub head: String,
    /// `None` where HEAD is detached.
    pub branch: Option<String>,
}

#[derive(Clone, Debug)]
pub enum UnusableRepository {
    NoRepository(GitError),
    /// Holds its version.
    OldGit(String),
    NoCommit,
    NoIdentity,
    /// Two files whose names differ only in letter case, on a file system that ignores it.
    NamesInTwoCases([String; 2]),
    Git(GitError),
}

impl From<GitError> for UnusableRepository {
    fn from(error: GitError) -> Self {
        Self::Git(error)
    }
}

pub struct RepositoryPaths {
    pub checkout: PathBuf,
    pub git_folder: PathBuf,
}

pub async fn repository_paths(git: &Git) -> Result<RepositoryPaths, UnusableRepository> {
    let checkout = git.run(&["rev-parse", "--show-toplevel"]).await.map_err(UnusableRepository::NoRepository)?.into();
    Ok(RepositoryPaths { checkout, git_folder: git.common_folder().await? })
}

pub async fn check_repository(git: &Git) -> Result<UsableRepository, UnusableRepository> {
    let version = git.run(&["version"]).await?.trim_start_matches("git version ").to_owned();
    if !is_new_enough(&version) {
        return Err(UnusableRepository::OldGit(version));
    }
    let RepositoryPaths { checkout, git_folder } = repository_paths(git).await?;
    let head = git.answer(&["rev-parse", "-q", "--verify", "HEAD"]).await?.ok_or(UnusableRepository::NoCommit)?;
    for identity in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
        git.run(&["var", identity]).await.map_err(|_| UnusableRepository::NoIdentity)?;
    }
    if let Some(names) = git.names_in_two_cases(&checkout).await? {
        return Err(UnusableRepository::NamesInTwoCases(names));
    }
    let reference = git.answer(&["symbolic-ref", "-q", "HEAD"]).await?;
    let branch = reference.and_then(|reference| Some(reference.strip_prefix("refs/heads/")?.to_owned()));
    Ok(UsableRepository { checkout, git_folder, head, branch })
}

impl Git {
    pub async fn is_branch_name(&self, name: &str) -> super::Result<bool> {
        let is_valid = self.answer(&["check-ref-format", &format!("refs/heads/{name}")]).await?.is_some();
        // Refs are stored as paths, so the branches `a` and `a/b` cannot both exist.
        let branches = self.run(&["for-each-ref", "--format=%(refname:strip=2)", "refs/heads"]).await?;
        let clashes = branches
            .lines()
            .any(|other| other.starts_with(&format!("{name}/")) || name.starts_with(&format!("{other}/")));
        Ok(is_valid
            && !clashes
            && !name.starts_with('-')
            && !name.starts_with("refs/")
            && name != "HEAD"
            && name != "@")
    }
}
