//! What a lane needs on another machine besides its commits: the objects of Git LFS, its submodules, and the files of
//! `.worktreeinclude`.

use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use super::{Git, Result, lane_state::SUBMODULE_MODE, transfer::require_id};
use crate::{blocking::off_thread, parcel};

impl Git {
    /// Whether the commit has files that go through Git LFS here.
    pub async fn uses_lfs(&self, commit: &str) -> Result<bool> {
        let search = ["grep", "-qF", "filter=lfs", require_id(commit)?, "--", ":(top,glob)**/.gitattributes"];
        Ok(self.setting("filter.lfs.clean").await?.is_some() && self.answer(&search).await?.is_some())
    }

    pub async fn large_files_of(&self, commit: &str) -> Result<Vec<String>> {
        let listing = self.run(&["lfs", "ls-files", "--long", require_id(commit)?]).await?;
        Ok(listing.lines().filter_map(|line| line.split(' ').next()).map(Into::into).collect())
    }

    pub async fn lfs_objects(&self) -> Result<PathBuf> {
        let storage = self.setting("lfs.storage").await?.unwrap_or("lfs".into());
        Ok(self.common_folder().await?.join(storage).join("objects"))
    }

    /// Switches Git LFS on in a copy of a repository. Returns false if it is not installed. The copy has no server, so a
    /// file whose object was not sent stays a pointer.
    pub async fn enable_lfs(&self) -> Result<bool> {
        if !self.output(&["lfs", "version"]).await?.status.success() {
            return Ok(false);
        }
        self.run(&["lfs", "install", "--local", "--skip-repo"]).await?;
        self.run(&["config", "lfs.skipdownloaderrors", "true"]).await.map(|_| true)
    }

    /// The submodules that are checked out directly in `checkout`, each with the commit that its files name.
    pub async fn submodules_in(&self, checkout: &Path) -> Result<Vec<(String, String)>> {
        if !checkout.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let entries = self.at(checkout).entries(&["ls-files", "-z", "--stage"]).await?;
        let submodule = |entry: &String| {
            let (about, name) = entry.split_once('\t')?;
            let [SUBMODULE_MODE, commit, "0"] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
            (checkout.join(name).join(".git").exists() && !checkout.join(name).is_symlink())
                .then(|| (name.to_owned(), commit.to_owned()))
        };
        Ok(entries.iter().filter_map(submodule).collect())
    }

    /// Makes this folder a repository without files, from which the lanes of a peer clone one submodule.
    pub async fn init_as_submodule_source(&self, like: &super::RepositoryProperties) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        like.apply_to(self, &self.folder.join(".git")).await
    }

    pub async fn keep_submodule_commit(&self, commit: &str) -> Result<()> {
        self.set_ref(&format!("refs/heads/sent-{}", require_id(commit)?), Some(commit)).await?;
        self.run(&["update-ref", "--no-deref", "HEAD", commit]).await.map(drop)
    }

    /// Checks out the lane's submodules from the repositories below `sources`.
    pub async fn fill_submodules(&self, sources: &Path, lane: &Path) -> Result<()> {
        self.at(sources).check_out_submodules(lane, false).await
    }

    /// Moves the submodule in this folder to a commit that it has.
    pub async fn move_submodule(&self, commit: &str) -> Result<()> {
        self.without_hooks().run(&["checkout", "-q", "--detach", require_id(commit)?]).await.map(drop)
    }

    /// Packs the owner's files that `patterns` names. Returns false if there are none.
    pub async fn pack_included(&self, patterns: &Path, file: &Path) -> Result<bool> {
        let mut files = self.untracked_matching(patterns).await?;
        files.retain(|file| !file.ends_with('/'));
        let (folder, file, has_any) = (self.folder.clone(), file.to_owned(), !files.is_empty());
        off_thread(move || parcel::pack(&folder, &files, &file)).await?;
        Ok(has_any)
    }

    /// Gives a lane's copy its included files. The owner may ignore them by rules that are not committed, so the copy is
    /// told to ignore those that it would not.
    pub async fn unpack_included(&self, file: &Path, lane: &Path) -> Result<()> {
        let tracked: BTreeSet<String> = self.tracked_in(lane).await?.into_iter().collect();
        let (file, folder) = (file.to_owned(), lane.to_owned());
        let written = off_thread(move || parcel::unpack(&file, &folder, |path| tracked.contains(path))).await?;
        let written: BTreeSet<String> = written.into_iter().collect();
        let exposed = self.untracked_in(lane).await?.into_iter().filter(|file| written.contains(file));
        let escaped = |file: String| {
            file.chars()
                .flat_map(|letter| "*?[\\ ".contains(letter).then_some('\\').into_iter().chain([letter]))
                .collect::<String>()
        };
        let rules: String = exposed.map(|file| format!("/{}\n", escaped(file))).collect();
        let info = self.common_folder().await?.join("info");
        fs::create_dir_all(&info)?;
        Ok(fs::File::options().create(true).append(true).open(info.join("exclude"))?.write_all(rules.as_bytes())?)
    }
}
