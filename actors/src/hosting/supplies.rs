//! Takes and hands out what a lane's commits do not hold: large files, submodules, included files and conversations.

use std::{fs, path::PathBuf};

use nightcrew_core::api::Refusal;
use nightcrew_workers::{
    git::{Git, RepositoryProperties},
    parcel,
};

use super::{lanes::GuestCheckout, session::Session};
use crate::{
    blocking::off_thread,
    peers::{io_refusal, protocol::Parcel},
};

pub(super) const INCLUDED: &str = "included";

impl Session {
    fn user_folder(&self) -> Result<PathBuf, Refusal> {
        self.grant.environment.get("HOME").map(PathBuf::from).ok_or_else(|| io_refusal("the peer has no HOME"))
    }

    /// Gives the lane's copy the submodules and the included files that have been sent for it. The lane is locked.
    pub(super) async fn complete_copy(&self, place: &GuestCheckout) -> Result<(), Refusal> {
        let ((git, folder), path, included) =
            (self.repository(place)?, self.lane_path(place)?, self.file_beside(place, INCLUDED)?);
        git.fill_submodules(&folder.join("submodules"), &path).await.map_err(io_refusal)?;
        if included.exists() {
            git.unpack_included(&included, &path).await.map_err(io_refusal)?;
            fs::remove_file(included).map_err(io_refusal)?;
        }
        Ok(())
    }

    pub(super) async fn large_files(&self, place: &GuestCheckout) -> Result<Option<Vec<String>>, Refusal> {
        let (git, folder) = self.repository(place)?;
        let _repository = self.callers.lock(&folder).await;
        if !git.enable_lfs().await.map_err(io_refusal)? {
            return Ok(None);
        }
        let objects = git.lfs_objects().await.map_err(io_refusal)?;
        Ok(Some(off_thread(move || parcel::large_files_in(&objects)).await))
    }

    pub(super) async fn pack_parcel(
        &self,
        place: &GuestCheckout,
        kind: Parcel,
        paths: Vec<String>,
        pack: &str,
    ) -> Result<(), Refusal> {
        let root = match kind {
            Parcel::LargeFiles => self.repository(place)?.0.lfs_objects().await.map_err(io_refusal)?,
            Parcel::Conversation => self.user_folder()?,
            Parcel::Included => return Err(io_refusal("included files go one way")),
        };
        let file = self.pack_path(pack)?;
        let _pack = self.callers.lock(&file).await;
        off_thread(move || parcel::pack(&root, &paths, &file)).await.map_err(io_refusal)
    }

    /// A parcel that is gone has been unpacked by an earlier try of the request.
    pub(super) async fn unpack_parcel(&self, place: &GuestCheckout, kind: Parcel, pack: &str) -> Result<(), Refusal> {
        let file = self.pack_path(pack)?;
        let (_pack, parcel) = (self.callers.lock(&file).await, file.clone());
        let unpacked = match kind {
            _ if !file.exists() => return Ok(()),
            Parcel::Included => return fs::rename(file, self.file_beside(place, INCLUDED)?).map_err(io_refusal),
            Parcel::LargeFiles => {
                let objects = self.repository(place)?.0.lfs_objects().await.map_err(io_refusal)?;
                off_thread(move || parcel::unpack_large_files(&parcel, &objects)).await
            }
            Parcel::Conversation => {
                let folder = self.user_folder()?;
                off_thread(move || parcel::unpack(&parcel, &folder, |_| false).map(drop)).await
            }
        };
        unpacked.and_then(|()| fs::remove_file(file)).map_err(io_refusal)
    }

    /// Git in the submodule at `path` below `root`.
    fn submodule(&self, place: &GuestCheckout, root: PathBuf, path: &str) -> Result<Git, Refusal> {
        if !parcel::stays_inside(path) {
            return Err(io_refusal(format!("{path:.80} is no path of a submodule")));
        }
        Ok(self.repository(place)?.0.at(&root.join(path)))
    }

    pub(super) async fn prepare_submodule(
        &self,
        place: &GuestCheckout,
        path: &str,
        like: &RepositoryProperties,
    ) -> Result<Vec<String>, Refusal> {
        let folder = self.repository(place)?.1;
        let (_repository, git) =
            (self.callers.lock(&folder).await, self.submodule(place, folder.join("submodules"), path)?);
        git.init_as_submodule_source(like).await.map_err(io_refusal)?;
        git.tips().await.map_err(io_refusal)
    }

    pub(super) async fn take_submodule(
        &self,
        place: &GuestCheckout,
        path: &str,
        commit: &str,
        pack: &str,
    ) -> Result<(), Refusal> {
        let (folder, pack) = (self.repository(place)?.1, self.pack_path(pack)?);
        let (_repository, git) =
            (self.callers.lock(&folder).await, self.submodule(place, folder.join("submodules"), path)?);
        if pack.exists() {
            git.unpack(&pack, false).await.map_err(io_refusal)?;
            fs::remove_file(pack).map_err(io_refusal)?;
        }
        git.keep_submodule_commit(commit).await.map_err(io_refusal)
    }

    /// Returns false if the submodule lacks the commit too.
    pub(super) async fn collect_submodule(
        &self,
        place: &GuestCheckout,
        path: &str,
        commit: &str,
        known: &[String],
        pack: &str,
    ) -> Result<bool, Refusal> {
        let git = self.submodule(place, self.lane_path(place)?, path)?;
        if !git.has_commit(commit).await.unwrap_or(false) {
            return Ok(false);
        }
        git.pack(&[commit], known, &self.pack_path(pack)?).await.map(|()| true).map_err(io_refusal)
    }
}
