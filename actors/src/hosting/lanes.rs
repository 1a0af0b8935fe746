//! The copies of a caller's repositories and lanes.
//!
//! A lane is overwritten or removed only while it is in a state that the caller has, so that no work is lost. A request
//! that locks both a lane and its repository locks the lane first.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use nightcrew_core::{
    api::Refusal,
    state::{SandboxSettings, Timeouts},
};
use nightcrew_workers::{
    checkout::{Checkout, Limit, Setup, Usage, release_reservations},
    git::{Git, RepositoryProperties},
    home::private_folder,
    sandbox::Boundary,
};
use tokio::sync::watch;

use super::session::{Session, require_word};
use crate::{
    blocking::off_thread,
    peers::{
        io_refusal,
        protocol::{LaneUpdate, PeerCheckout, READING_PREFIX},
    },
};

/// A checkout that a caller has named, with the sandbox for all that runs there.
pub(super) struct GuestCheckout {
    pub checkout: PeerCheckout,
    pub sandbox: SandboxSettings,
}

impl Session {
    /// A pod has one repository. It is always at the same path, so that an image can tell its agent program to trust that.
    fn folder_of(&self, checkout: &PeerCheckout) -> Result<PathBuf, Refusal> {
        Ok(self.callers_folder().join(if self.home.pod_contact().exists() {
            "work"
        } else {
            require_word(&checkout.repository)?
        }))
    }

    pub(super) fn boundary(
        &self,
        GuestCheckout { checkout, sandbox }: &GuestCheckout,
    ) -> Result<Option<Arc<Boundary>>, Refusal> {
        let git_folder = self.folder_of(checkout)?.join("repository.git");
        Ok(sandbox.enabled.then(|| {
            Arc::new(Boundary {
                home: self.home.clone(),
                program: self.home.program(),
                limits: crate::checkouts::limits_of(sandbox),
                owners: Vec::new(),
                git_folder,
                // Only lanes are checked out here.
                destination: String::new(),
                private: Vec::new(),
                environment: Arc::new(self.grant.environment.clone()),
            })
        }))
    }

    /// Git in the copy of the repository, and the folder that holds that copy and its lanes.
    pub(super) fn repository(&self, place: &GuestCheckout) -> Result<(Git, PathBuf), Refusal> {
        let folder = self.folder_of(&place.checkout)?;
        Ok((
            Git::new(
                &folder.join("repository.git"),
                Arc::new(self.grant.environment.clone()),
                Timeouts::default().git.into(),
            )
            .in_own_bare_repository()
            .with_path(&place.checkout.path)
            .confined_by(self.boundary(place)?),
            folder,
        ))
    }

    pub(super) fn lane_path(&self, place: &GuestCheckout) -> Result<PathBuf, Refusal> {
        let checkout = &place.checkout;
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
        if !checkout.branch.starts_with(|first: char| first.is_ascii_alphanumeric())
            || !checkout.branch.chars().all(is_plain)
        {
            return Err(io_refusal(format!("{:.80} is no branch of a lane", checkout.branch)));
        }
        Ok(self.repository(place)?.1.join("lanes").join(checkout.branch.replace('/', "+")))
    }

    /// A file of this kind that is kept about the lane, out of its Worker's reach.
    pub(super) fn file_beside(&self, place: &GuestCheckout, kind: &str) -> Result<PathBuf, Refusal> {
        let name = self.lane_path(place)?.file_name().unwrap_or_default().display().to_string();
        Ok(self.repository(place)?.1.join(format!("{name}.{kind}")))
    }

    pub(super) async fn prepare(
        &self,
        place: &GuestCheckout,
        like: &RepositoryProperties,
    ) -> Result<Vec<String>, Refusal> {
        let (git, folder) = self.repository(place)?;
        let _repository = self.callers.lock(&folder).await;
        private_folder(&folder).map_err(io_refusal)?;
        git.init_as_copy(like).await.map_err(io_refusal)?;
        git.tips().await.map_err(io_refusal)
    }

    pub(super) async fn update_lane(
        &self,
        place: &GuestCheckout,
        LaneUpdate { checkout, pack, state, expected, destination, setup, setup_inputs }: LaneUpdate,
    ) -> Result<(), Refusal> {
        let ((git, folder), path, pack) = (self.repository(place)?, self.lane_path(place)?, self.pack_path(&pack)?);
        let (_lane, repository) =
            (self.enter_lane(place, expected.as_slice(), None).await?, self.callers.lock(&folder).await);
        if pack.exists() {
            git.unpack(&pack, false).await.map_err(io_refusal)?;
            off_thread(move || fs::remove_file(pack)).await.map_err(io_refusal)?;
        }
        git.set_ref(&format!("refs/heads/{}", destination.0), Some(&destination.1)).await.map_err(io_refusal)?;
        git.clear_dead_locks(&path, Some(&checkout.branch)).await.map_err(io_refusal)?;
        let now = if path.exists() { Some(git.state_of(&path, false).await.map_err(io_refusal)?) } else { None };
        match (now, expected) {
            (None, _) => {
                git.check_out_state(&path, &checkout.branch, &state).await.map_err(io_refusal)?;
            }
            (Some(now), expected) if expected.as_ref() == Some(&now) || checkout.branch.starts_with(READING_PREFIX) => {
                git.take_state(&path, &state).await.map_err(io_refusal)?
            }
            (Some(now), Some(expected)) if now != state && expected != state => {
                return Err(io_refusal("the lane has changed on the peer since its turn ended"));
            }
            // The lane is in the wanted state already, or an earlier try of this request has made it.
            _ => {}
        }
        self.complete_copy(place).await?;
        let head = git.tip(&checkout.branch).await.map_err(io_refusal)?;
        let has_work = git.merge_base(&head, &destination.1).await.map_err(io_refusal)? != head;
        drop(repository);
        // A caller that runs its commands here sends `setup` by itself, and the lane's record of it has to stay.
        if setup.is_none() && (Git::setup_digest(&path).is_some() || checkout.branch.starts_with(READING_PREFIX)) {
            return Ok(());
        }
        let (command, time) = setup.map_or((None, Timeouts::default().setup), |(command, time)| (Some(command), time));
        let limit = Limit { time: time.into(), name: format!("{time} (timeouts.setup)") };
        let setup = Setup { command, inputs: setup_inputs, limit, included: PathBuf::new() };
        let (_never_cancels, cancelled) = watch::channel(false);
        match self
            .checkout_at(&path)
            .with_path(&checkout.path)
            .confined_by(self.boundary(place)?)
            .set_up(&git, &setup, Usage::Lane, cancelled)
            .await
            .map_err(io_refusal)?
        {
            // If the lane holds work, the caller runs `setup` on it too, and finds out there whose fault a failure is.
            verdict if verdict.ok || has_work => Ok(()),
            verdict => Err(io_refusal(verdict.note.replacen("failed:", "failed on the peer:", 1))),
        }
    }

    pub(super) fn checkout_at(&self, path: &Path) -> Checkout {
        Checkout::new(&self.home, path, Vec::new(), Arc::new(self.grant.environment.clone()))
    }

    pub(super) async fn collect(
        &self,
        place: &GuestCheckout,
        known: &[String],
        pack: &str,
    ) -> Result<Option<String>, Refusal> {
        let ((git, _), path) = (self.repository(place)?, self.lane_path(place)?);
        let _lane = self.enter_lane(place, known, None).await?;
        if !path.exists() {
            return Ok(None);
        }
        let state = git.state_of(&path, false).await.map_err(io_refusal)?;
        if !known.contains(&state) {
            git.pack(&[&state], known, &self.pack_path(pack)?).await.map_err(io_refusal)?;
        }
        Ok(Some(state))
    }

    pub(super) async fn discard(&self, place: &GuestCheckout, state: Option<String>) -> Result<(), Refusal> {
        let ((git, folder), path) = (self.repository(place)?, self.lane_path(place)?);
        let _locks = (self.enter_lane(place, state.as_slice(), None).await?, self.callers.lock(&folder).await);
        if !folder.exists() {
            return Ok(());
        }
        if state.is_some() && path.exists() && git.state_of(&path, false).await.ok() != state {
            return Err(io_refusal("the lane has changed on the peer since it was brought home"));
        }
        git.discard_worktree(&path).await.map_err(io_refusal)?;
        for kind in [super::commands::LAST_COMMAND, super::supplies::INCLUDED] {
            let _ = fs::remove_file(self.file_beside(place, kind)?);
        }
        release_reservations(&self.home).await;
        git.set_ref(&format!("refs/heads/{}", place.checkout.branch), None).await.map_err(io_refusal)
    }
}
