//! Writes the files of a lane or the stage, with the owner's filters and `post-checkout` hook.
//!
//! Those may need what `setup` installs, while `setup` needs the files. So one that fails is put off: the files are
//! written without it, and [`Git::finish_checkout`] runs it once `setup` has passed.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Git, GitError, Leftovers, Result,
    lane_records::{Record, git_folder_of},
    nul_terminated,
};
use crate::folders::children;

/// Git applies this from 100 files on, and only to those that need no filter.
const ON_ALL_CORES: &str = "checkout.workers=0";

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct PutOff {
    /// The names of the filters that the files have not been through.
    filters: Vec<String>,
    hook: bool,
}

impl Record for PutOff {
    const NAME: &str = "nightcrew-put-off.json";
}

impl Git {
    /// Git in a checkout, with those filters switched off that its files have not been through.
    pub(super) fn with_usable_filters(&self) -> Self {
        let off = |name: &String| {
            ["clean=", "smudge=", "process=", "required=false"].map(|key| format!("filter.{name}.{key}"))
        };
        self.with_settings(PutOff::read(&self.folder).filters.iter().flat_map(off))
    }

    pub fn has_put_off_filters(checkout: &Path) -> bool {
        !PutOff::read(checkout).filters.is_empty()
    }

    /// Makes the tracked files at `path` those of its HEAD, or with `detach` those of that commit. Changes are lost.
    pub(super) async fn write_files(&self, path: &Path, detach: Option<&str>) -> Result<()> {
        let (git, earlier) = (self.at(path), PutOff::read(path));
        self.link_encryption_keys(path).await?;
        let words = match detach {
            Some(commit) => vec!["checkout", "-q", "--force", "--detach", commit],
            None => vec!["reset", "-q", "--hard"],
        };
        let write =
            async || git.with_usable_filters().without_hooks().with_settings([ON_ALL_CORES]).output(&words).await;
        let (output, hook) = tokio::join!(write(), git.checkout_hook());
        let (mut output, hook) = (output?, hook?);
        let mut put_off = PutOff { hook: false, ..earlier };
        // A filter that is not marked as required can fail without failing the command.
        if put_off.filters.is_empty() && String::from_utf8_lossy(&output.stderr).contains("filter") {
            let keys =
                git.answer(&["config", "--name-only", "--get-regexp", r"^filter\..*\.(smudge|process)$"]).await?;
            let name = |key: &str| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned());
            put_off.filters = keys.iter().flat_map(|keys| keys.lines()).filter_map(name).collect();
            put_off.filters.dedup();
            put_off.write(path)?;
            output = write().await?;
        }
        if !output.status.success() {
            return Err(git.failure(&words, &output));
        }
        let completing = async {
            git.with_usable_filters().hide_phantom_changes(|_| true).await?;
            self.check_out_submodules(path, true).await
        };
        // A failure of one must not cut the other off in the middle of a write.
        let (completed, copied) = tokio::join!(completing, self.copy_hooks_to(path));
        completed.and(copied)?;
        put_off.hook = !put_off.filters.is_empty()
            || git.run_checkout_hook(&hook, detach.is_none().then_some(Leftovers::StayUncommitted)).await?.is_err();
        if put_off != PutOff::read(path) {
            put_off.write(path)?;
        }
        Ok(())
    }

    /// git-crypt looks for its keys in each checkout's own git folder. Each key is linked singly, so that locking a lane
    /// deletes only the links.
    async fn link_encryption_keys(&self, checkout: &Path) -> Result<()> {
        let (own, mut keys) = (git_folder_of(checkout).join("git-crypt/keys"), Vec::new());
        for folder in [git_folder_of(&self.folder), git_folder_of(checkout).join("../..")] {
            keys.extend(children(&folder.join("git-crypt/keys"))?);
        }
        for key in keys {
            let link = own.join(key.file_name().unwrap_or_default());
            if !link.is_symlink() && !link.exists() {
                fs::create_dir_all(&own)?;
                symlink(key, link)?;
            }
        }
        Ok(())
    }

    /// Where git looks for the `post-checkout` hook of this checkout.
    async fn checkout_hook(&self) -> Result<PathBuf> {
        Ok(self.folder.join(self.run(&["rev-parse", "--git-path", "hooks/post-checkout"]).await?))
    }

    /// Calls the hook as `git worktree add` does. The inner error is the hook's own failure. With `leftovers`, what
    /// the hook changes is recorded as such.
    async fn run_checkout_hook(&self, hook: &Path, leftovers: Option<Leftovers>) -> Result<Result<()>> {
        if !hook.exists() {
            return Ok(Ok(()));
        }
        let head = self.run(&["rev-parse", "HEAD"]).await?;
        let none = "0".repeat(head.len());
        let words = ["hook", "run", "--ignore-missing", "post-checkout", "--", &none, &head, "1"];
        if let Some(leftovers) = leftovers {
            self.begin_host_command(&self.folder, leftovers).await?;
        }
        let output = self.output(&words).await?;
        self.end_host_command(&self.folder).await?;
        let failed = || GitError(format!("the post-checkout hook fails: {}", self.failure(&words, &output)));
        Ok(output.status.success().then_some(()).ok_or_else(failed))
    }

    /// Runs the filters and the hook that were put off.
    pub async fn finish_checkout(&self, path: &Path, leftovers: Option<Leftovers>) -> Result<()> {
        let put_off = PutOff::read(path);
        if !put_off.filters.is_empty() {
            self.at(path).filter_files(&put_off.filters).await?;
            PutOff { filters: Vec::new(), hook: put_off.hook }.write(path)?;
        }
        if put_off.hook {
            let git = self.at(path);
            git.run_checkout_hook(&git.checkout_hook().await?, leftovers).await??;
            PutOff::default().write(path)?;
        }
        Ok(())
    }

    /// Writes the files that use these filters again, except for those that someone has changed.
    async fn filter_files(&self, filters: &[String]) -> Result<()> {
        let unfiltered = self.with_usable_filters();
        let patterns = filters.iter().map(|name| format!(":(attr:filter={name})"));
        let listing: Vec<String> = ["ls-files", "-z", "--"].map(str::to_owned).into_iter().chain(patterns).collect();
        let (mut files, changed) = (self.entries(&listing).await?, unfiltered.status("no").await?);
        files.retain(|file| !changed.contains(file) && self.folder.join(file).is_file());
        let write = async |git: &Self| {
            // Git would skip a file that looks unchanged.
            files.iter().for_each(|file| _ = fs::remove_file(self.folder.join(file)));
            git.fed(&nul_terminated(&files)).run(&["checkout-index", "--index", "-z", "--stdin"]).await
        };
        if let Err(error) = write(self).await {
            return write(&unfiltered).await.and(Err(error));
        }
        Ok(())
    }
}
