//! Hooks that are kept in the checkout and not committed, such as husky's. Git looks for a relative `core.hooksPath` in
//! each checkout, and says nothing if it is missing there.

use std::{
    fs,
    path::{Component, Path},
};

use super::{Git, Result};
use crate::blocking::off_thread;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hooks {
    /// Every checkout finds the hooks by itself, or there are none.
    Shared,
    /// Git ignores these files in the hooks' folder, so each lane gets a copy.
    Copied { folder: String, files: Vec<String> },
    /// Lanes do not have the folder: it is neither committed nor ignored, or lies outside the checkout's files.
    Missing { folder: String },
}

impl Git {
    /// Where the hooks of this checkout, which is the owner's, are for a lane.
    pub async fn hooks(&self) -> Result<Hooks> {
        let setting = self.answer(&["config", "--type=path", "core.hooksPath"]).await?;
        let Some(folder) = setting.filter(|name| Path::new(name).is_relative() && self.folder.join(name).is_dir())
        else {
            return Ok(Hooks::Shared);
        };
        let is_outside = |part: Component| part == Component::ParentDir || part.as_os_str() == ".git";
        if Path::new(&folder).components().any(is_outside) {
            return Ok(Hooks::Missing { folder });
        }
        let is_a_hook = |file: &String| self.folder.join(file).parent() == Some(&self.folder.join(&folder));
        if self.untracked_below(&folder, &[]).await?.iter().any(is_a_hook) {
            return Ok(Hooks::Missing { folder });
        }
        let files = self.untracked_below(&folder, &["--ignored"]).await?;
        Ok(if files.is_empty() { Hooks::Shared } else { Hooks::Copied { folder, files } })
    }

    async fn untracked_below(&self, folder: &str, options: &[&str]) -> Result<Vec<String>> {
        let listing = ["ls-files", "-z", "--others", "--exclude-standard"];
        self.entries(&[&listing[..], options, &["--", &format!(":(literal){folder}")]].concat()).await
    }

    /// Gives a checkout the ignored hooks that it lacks.
    pub async fn copy_hooks_to(&self, checkout: &Path) -> Result<()> {
        let Hooks::Copied { folder, files } = self.hooks().await? else { return Ok(()) };
        let (from, to) = (self.folder.clone(), checkout.to_owned());
        let copied = off_thread(move || {
            let is_free = |file: &&String| {
                let mut parts = Path::new(file).ancestors().filter(|part| !part.as_os_str().is_empty());
                from.join(file).is_file() && !to.join(file).exists() && !parts.any(|part| to.join(part).is_symlink())
            };
            let missing: Vec<String> = files.iter().filter(is_free).cloned().collect();
            for file in &missing {
                to.join(file).parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::copy(from.join(file), to.join(file))?;
            }
            Ok(missing)
        })
        .await?;
        if !copied.is_empty() {
            // The rule that ignores them may not be committed, and then a Worker would commit them.
            let exposed = self.at(checkout).untracked_below(&folder, &[]).await?;
            exposed
                .iter()
                .filter(|file| copied.contains(file))
                .try_for_each(|file| fs::remove_file(checkout.join(file)))?;
        }
        Ok(())
    }

    /// Whether a merge or a commit in this checkout can run a program of the project's: a hook, a filter or a merge driver.
    pub async fn merging_runs_programs(&self, checkout: &Path) -> Result<bool> {
        let git = self.at(checkout);
        let configured = git.answer(&["config", "--get-regexp", r"^(core\.hookspath|(filter|merge)\..*\.)"]).await?;
        // Many machines have the filter of Git LFS, which needs nothing from the project.
        if configured.iter().flat_map(|all| all.lines()).any(|setting| !setting.starts_with("filter.lfs.")) {
            return Ok(true);
        }
        let hooks = git.common_folder().await?.join("hooks");
        let names = [
            "pre-commit",
            "post-commit",
            "pre-merge-commit",
            "prepare-commit-msg",
            "commit-msg",
            "post-merge",
            "reference-transaction",
        ];
        Ok(names.iter().any(|name| hooks.join(name).exists()))
    }
}
