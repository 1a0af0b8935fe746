//! Gives a lane or the stage the submodules that the owner's checkout has checked out. Each is a local clone of the
//! owner's, so it needs no network and no login.

use std::{ffi::OsStr, fs, path::Path};

use super::{Git, Result, lane_state::SUBMODULE_MODE};
use crate::folders::children;

/// All that the owner's copy has counts as held elsewhere, so it does not keep a lane from being removed.
const FROM_THE_OWNER: [&str; 5] = [
    "+refs/heads/*:refs/remotes/canonical/heads/*",
    "+refs/tags/*:refs/remotes/canonical/tags/*",
    "+HEAD:refs/remotes/canonical/current",
    "+refs/remotes/*:refs/remotes/*",
    // A fetch would turn this symbolic ref into a fixed one.
    "^refs/remotes/origin/HEAD",
];

impl Git {
    /// Moves each submodule of `checkout` to the commit that its index names. With `discards`, changes in them are lost.
    /// Otherwise one that has changes stays as it is. So does one whose commit cannot be found.
    pub(super) async fn check_out_submodules(&self, checkout: &Path, discards: bool) -> Result<()> {
        if !checkout.join(".gitmodules").exists() {
            return Ok(());
        }
        for entry in self.at(checkout).entries(&["ls-files", "-z", "--stage"]).await? {
            let Some((about, name)) = entry.split_once('\t') else { continue };
            let [SUBMODULE_MODE, commit, "0"] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
            let (owners, own) = (self.at(&self.folder.join(name)), checkout.join(name));
            if owners.folder.join(".git").exists() && own.is_dir() && !own.is_symlink() {
                owners.without_hooks().copy_submodule(&own, commit, discards).await?;
                Box::pin(owners.check_out_submodules(&own, discards)).await?;
            }
        }
        Ok(())
    }

    /// Gives the stage the submodules, and the commits in them, that only a merged lane has.
    pub async fn take_submodules_from(&self, lane: &Path, stage: &Path) -> Result<()> {
        self.at(lane).check_out_submodules(stage, true).await
    }

    /// `self` is the owner's copy of the submodule.
    async fn copy_submodule(&self, path: &Path, commit: &str, discards: bool) -> Result<()> {
        let is_new = children(path)?.is_empty();
        if is_new {
            self.clone_into(path).await?;
        }
        let copy = self.inside(path).await?;
        if !copy.has_commit(commit).await? {
            self.fetch_into(&copy).await?;
        }
        if !copy.has_commit(commit).await? {
            copy.output(&["fetch", "-q", "--no-recurse-submodules", "origin", commit]).await?;
        }
        let target = match copy.has_commit(commit).await? {
            true => commit,
            false if is_new => "refs/remotes/canonical/current",
            false => return Ok(()),
        };
        if self.has_commit(target).await? || copy.find_ref("FETCH_HEAD").await?.as_deref() == Some(target) {
            copy.run(&["update-ref", &format!("refs/remotes/canonical/used/{target}"), target]).await?;
        }
        if is_new || discards {
            copy.run(&["checkout", "-q", "--force", "--detach", target]).await?;
            return copy.run(&["clean", "-ffdq"]).await.map(drop);
        }
        if copy.run(&["rev-parse", "HEAD"]).await? != target && copy.require_only_a_clone().await.is_ok() {
            copy.output(&["checkout", "-q", "--detach", target]).await?;
        }
        Ok(())
    }

    async fn clone_into(&self, path: &Path) -> Result<()> {
        let words = ["clone", "-q", "--no-checkout", "--origin=canonical", "--"].map(OsStr::new);
        let cloning = async {
            let copy = self.at(path);
            copy.run(&[&words[..], &[self.folder.as_os_str(), path.as_os_str()]].concat()).await?;
            // A push in the lane must not reach the owner's copy.
            copy.run(&["remote", "remove", "canonical"]).await?;
            if let Some(address) = self.answer(&["config", "remote.origin.url"]).await? {
                copy.run(&["remote", "add", "--", "origin", &address]).await?;
            }
            if let Some(default) = self.answer(&["symbolic-ref", "-q", "refs/remotes/origin/HEAD"]).await? {
                copy.run(&["symbolic-ref", "refs/remotes/origin/HEAD", &default]).await?;
            }
            self.fetch_into(&copy).await
        };
        cloning.await.inspect_err(|_| _ = fs::remove_dir_all(path.join(".git")))
    }

    async fn fetch_into(&self, copy: &Self) -> Result<()> {
        let words = ["fetch", "-q", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow"];
        let words = words.map(OsStr::new).into_iter().chain([self.folder.as_os_str()]);
        copy.run(&words.chain(FROM_THE_OWNER.map(OsStr::new)).collect::<Vec<_>>()).await.map(drop)
    }
}
