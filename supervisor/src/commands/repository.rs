//! Running git from a command, and explaining why a folder is no repository that a Team can work in.

use std::{path::Path, sync::Arc};

use nightcrew_core::{
    api::{Code, Refusal},
    state::{Canonical, Environment, Place, Timeouts},
};
use nightcrew_workers::git::{
    Git, GitError, Hooks, OLDEST_GIT, RepositoryPaths, UnusableRepository, check_repository, repository_paths,
};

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
        UnusableRepository::NamesInTwoCases([one, other]) => Code::BadName.because(
            format!("The repository has both {one} and {other}, which this file system cannot tell apart."),
            "Rename one, leave one out with `git sparse-checkout`, or keep the repository and NIGHTCREW_HOME on a case-sensitive volume.",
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

/// Where a Team that is made in `folder` lands: on the branch `into`, or else on the one that is checked out.
pub async fn place(git: &Git, folder: &Path, into: Option<String>) -> Result<Place> {
    let found = check_repository(git).await.map_err(|unfit| git_refusal(unfit, folder))?;
    let failed = |error: GitError| git_refusal(UnusableRepository::Git(error), folder);
    let Some(destination) = into.or(found.branch.clone()) else {
        let hint = "Switch to a branch, or name one: `nightcrew run GOAL --into BRANCH`.";
        return Err(Code::DetachedHead.because("HEAD is detached, so there is no branch to land on.", hint));
    };
    if !git.is_branch_name(&destination).await.map_err(failed)? {
        return Err(Code::BadName.because(
            format!("{destination} cannot be a branch's name, or clashes with a branch whose name begins alike."),
            "Choose another: `nightcrew run GOAL --into BRANCH`.",
        ));
    }
    let is_here = found.branch.as_ref() == Some(&destination);
    let elsewhere = if is_here { None } else { git.checkout_of(&destination).await.map_err(failed)? };
    let canonical = match elsewhere {
        _ if is_here => Canonical::At(found.checkout.clone()),
        Some(checkout) => Canonical::At(checkout),
        None => Canonical::Own { from: found.head },
    };
    let inner =
        folder.canonicalize().ok().and_then(|real| Some(real.strip_prefix(&found.checkout).ok()?.to_str()?.to_owned()));
    Ok(Place {
        subfolder: inner.filter(|inner| !inner.is_empty()),
        repository: found.checkout,
        git_folder: found.git_folder,
        destination,
        canonical,
    })
}
