//! Checks, before any agent starts, that a folder is a repository in which a Team can work.

use std::path::PathBuf;

use super::{Git, GitError};

#[derive(Clone, Debug)]
pub struct Survey {
    pub checkout: PathBuf,
    pub git_folder: PathBuf,
    pub head: String,
    /// `None` where HEAD is detached.
    pub branch: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Unfit {
    NoRepository(GitError),
    NoCommit,
    NoIdentity,
    Git(GitError),
}

impl From<GitError> for Unfit {
    fn from(error: GitError) -> Self {
        Self::Git(error)
    }
}

pub struct Whereabouts {
    pub checkout: PathBuf,
    pub git_folder: PathBuf,
}

pub async fn whereabouts(git: &Git) -> Result<Whereabouts, Unfit> {
    let checkout = git.run(&["rev-parse", "--show-toplevel"]).await.map_err(Unfit::NoRepository)?.into();
    Ok(Whereabouts {
        checkout,
        git_folder: git.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?.into(),
    })
}

pub async fn survey(git: &Git) -> Result<Survey, Unfit> {
    let Whereabouts { checkout, git_folder } = whereabouts(git).await?;
    let head = git.answer(&["rev-parse", "-q", "--verify", "HEAD"]).await?.ok_or(Unfit::NoCommit)?;
    for identity in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
        git.run(&["var", identity]).await.map_err(|_| Unfit::NoIdentity)?;
    }
    let reference = git.answer(&["symbolic-ref", "-q", "HEAD"]).await?;
    let branch = reference.and_then(|reference| Some(reference.strip_prefix("refs/heads/")?.to_owned()));
    Ok(Survey { checkout, git_folder, head, branch })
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
