//! Running git from a command, and explaining why a folder is no repository that a Team can work in.

use std::{path::Path, sync::Arc};

use nightcrew_core::{
    api::{Code, Refusal},
    state::{Environment, Timeouts},
};
use nightcrew_workers::git::{Git, GitError, Hooks, OLDEST_GIT, RepositoryPaths, UnusableRepository, repository_paths};

use crate::error::{Result, io_failure};

/// Runs asynchronous git `work` in `folder`, and waits for it.
pub fn with_git<T>(folder: &Path, environment: &Environment, work: impl AsyncFnOnce(&Git) -> Result<T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let git = Git::new(folder, Arc::new(environment.clone()), Timeouts::default().git.into());
    runtime.map_err(io_failure("Git cannot be run"))?.block_on(work(&git))
}

/// The repository that holds `folder`, whether or not a Team could work in it.
pub fn find_repository(folder: &Path, environment: &Environment) -> Result<RepositoryPaths> {
    with_git(folder, environment, async |git| repository_paths(git).await.map_err(|unfit| git_refusal(unfit, folder)))
}

pub fn git_refusal(unfit: UnusableRepository, folder: &Path) -> Refusal {
    let folder = folder.display();
    match unfit {
        UnusableRepository::NoRepository(GitError(said)) if said.contains("not a git repository") => Code::NoRepository.because(
            format!("{folder} is not in a git repository."),
            "Go to your project's folder, or make one with git init and a first commit. `nightcrew demo` brings its own.",
        ),
        UnusableRepository::NoRepository(said) | UnusableRepository::Git(said) => {
            Code::GitFailed.because(format!("Git cannot work in {folder}: {said}"), format!("nightcrew needs git {OLDEST_GIT} or later, and a checkout in which git status works."))
        }
        UnusableRepository::OldGit(version) => Code::GitFailed.because(
            format!("git {version} is too old: nightcrew needs git {OLDEST_GIT} or later."),
            "Install a newer git, and put it first on PATH.",
        ),
        UnusableRepository::NoCommit => Code::NoCommit.because(
            "The repository has no commit yet, and every lane starts from one.",
            "Make the first: git add -A && git commit --allow-empty -m \"Start\"",
        ),
        UnusableRepository::NoIdentity => Code::NoGitIdentity.because(
            "Git does not know who you are, so nothing could be committed or merged.",
            "Tell it: git config --global user.name \"Your Name\" && git config --global user.email you@example.com",
        ),
    }
}

/// What is wrong and how to mend it, if the owner's git hooks would not run in lanes.
pub async fn missing_hooks(git: &Git) -> Option<(String, &'static str)> {
    let Ok(Hooks::Missing { folder }) = git.hooks().await else { return None };
    Some((
        format!("your git hooks do not run in lanes, which have no folder {folder} (core.hooksPath)"),
        "Commit that folder, have git ignore it so that it is copied, or make core.hooksPath an absolute path.",
    ))
}
