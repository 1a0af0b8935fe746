//! Keeps a lane and its copy on a peer in step. The Worker works in the copy, and git judges the lane here.
//!
//! A lane's state is a commit on top of its head that holds its uncommitted files. A ref here records the state that
//! both sides last had, which tells which side has changed since.

use std::path::Path;

use nightcrew_core::{api::Refusal, state::TeamConfig};
use nightcrew_workers::git::{Git, GitError, Result};

use super::{
    links::Links,
    protocol::{LaneUpdate, PeerCheckout, PeerRequest, READING_PREFIX},
};

pub struct LaneCopy<'a> {
    pub links: &'a Links,
    pub git: &'a Git,
    pub config: &'a TeamConfig,
    pub peer: &'a str,
    pub checkout: PeerCheckout,
}

pub(super) fn git_error(refusal: Refusal) -> GitError {
    GitError(super::protocol::in_words(refusal))
}

pub(super) fn new_pack() -> Result<(String, tempfile::NamedTempFile)> {
    Ok((uuid::Uuid::new_v4().simple().to_string(), tempfile::NamedTempFile::new()?))
}

pub fn lane_checkout(config: &TeamConfig, branch: &str) -> PeerCheckout {
    PeerCheckout { repository: config.place.fingerprint(), branch: branch.into(), path: config.settings.path.clone() }
}

/// The checkout of a Worker without a lane. `reading` includes the repository's fingerprint, because a transfer can
/// move the Worker to a Team of another repository.
pub fn reading_checkout(reading: &str) -> PeerCheckout {
    let (repository, mark) = reading.split_once('-').unwrap_or_default();
    PeerCheckout { repository: repository.into(), branch: format!("{READING_PREFIX}{mark}"), path: Vec::new() }
}

impl LaneCopy<'_> {
    pub(super) async fn request<T: serde::de::DeserializeOwned>(&self, request: PeerRequest) -> Result<T> {
        self.links.request(self.peer, &request.under(&self.config.settings.sandbox)).await.map_err(git_error)
    }

    pub(super) fn shared_ref(&self) -> String {
        format!("refs/nightcrew/shared/{}", self.checkout.branch)
    }

    /// Holds the commits that someone made in the lane here while its copy moved on.
    fn replaced_ref(&self) -> String {
        format!("refs/nightcrew/replaced/{}", self.checkout.branch)
    }

    /// Moves the replaced commits, if there are any, to a recovery ref that stays. Returns the name of that ref.
    pub async fn take_replaced(&self) -> Result<Option<String>> {
        let Some(commit) = self.git.find_ref(&self.replaced_ref()).await? else { return Ok(None) };
        let kept = format!("refs/nightcrew/recovery/replaced-{commit:.10}");
        self.git.set_ref(&kept, Some(&commit)).await?;
        self.git.set_ref(&self.replaced_ref(), None).await.map(|()| Some(kept))
    }

    /// Updates the lane from its copy, if the copy has changed. Returns the copy's state, if there is a copy.
    pub async fn pull(&self, lane: &Path) -> Result<Option<String>> {
        let (shared, (pack, file)) = (self.git.find_ref(&self.shared_ref()).await?, new_pack()?);
        let known: Vec<String> =
            shared.clone().into_iter().chain([self.git.tip(&self.config.place.destination).await?]).collect();
        let collect = PeerRequest::Collect { checkout: self.checkout.clone(), known, pack: pack.clone() };
        let state: Option<String> = self.request(collect).await?;
        match &state {
            Some(state) if Some(state) != shared.as_ref() => {
                self.take(lane, state, shared, (&pack, file.path())).await?
            }
            None if shared.is_some() => self.git.set_ref(&self.shared_ref(), None).await?,
            _ => {}
        }
        Ok(state)
    }

    /// Gives the lane the copy's `state`, which waits on the peer in a pack.
    pub(super) async fn take(
        &self,
        lane: &Path,
        state: &str,
        shared: Option<String>,
        (pack, file): (&str, &Path),
    ) -> Result<()> {
        self.links.download(self.peer, pack, file).await.map_err(git_error)?;
        self.git.unpack(file, true).await?;
        let (own, head) = (self.git.state_of(lane, false).await?, self.git.tip(&self.checkout.branch).await?);
        let mut is_known = false;
        for other in shared.as_deref().into_iter().chain([state]) {
            is_known |= self.git.find_ref(&format!("{other}^1")).await?.as_ref() == Some(&head);
        }
        if !is_known {
            self.git.set_ref(&self.replaced_ref(), Some(&own)).await?;
        }
        self.fetch_large_files(state).await?;
        self.git.take_state(lane, state).await?;
        self.fetch_submodules(lane).await?;
        self.git.set_ref(&self.shared_ref(), Some(state)).await
    }

    /// Updates the copy from the lane, and sends the tip of `destination` along. The copy must be as it was
    /// at the last pull. Where both sides run `setup`, an unused lane's uncommitted files are left out, since it made them.
    pub async fn push(&self, lane: &Path, destination: &str, is_unused: bool) -> Result<()> {
        let copy = self.git.find_ref(&self.shared_ref()).await?;
        let sets_up = !self.runs_commands().await;
        let state = self.git.state_of(lane, is_unused && sets_up).await?;
        self.send(Some(lane), &state, destination, copy, sets_up).await?;
        self.git.set_ref(&self.shared_ref(), Some(&state)).await
    }

    /// Gives the peer a checkout of the destination, for a Worker that has no lane.
    pub async fn push_for_reading(&self) -> Result<()> {
        let destination = &self.config.place.destination;
        self.send(None, &self.git.state_at(&self.git.tip(destination).await?).await?, destination, None, false).await
    }

    pub(super) async fn send(
        &self,
        lane: Option<&Path>,
        state: &str,
        destination: &str,
        expected: Option<String>,
        sets_up: bool,
    ) -> Result<()> {
        let (settings, tip, (pack, file)) = (&self.config.settings, self.git.tip(destination).await?, new_pack()?);
        let prepare = PeerRequest::Prepare { checkout: self.checkout.clone(), like: self.git.likeness().await? };
        let known: Vec<String> = self.request(prepare).await?;
        if let Some(lane) = lane {
            self.send_supplies(lane, [state, &tip], expected.is_none()).await?;
        }
        self.git.pack(&[state, &tip], &known, file.path()).await?;
        self.links.upload(self.peer, &pack, file.path()).await.map_err(git_error)?;
        let setup = settings.setup.clone().filter(|_| sets_up).map(|command| (command, settings.timeouts.setup));
        let update = LaneUpdate {
            checkout: self.checkout.clone(),
            pack,
            state: state.into(),
            expected,
            destination: (destination.into(), tip),
            setup,
            setup_inputs: settings.setup_inputs.clone(),
        };
        self.request(PeerRequest::UpdateLane(Box::new(update))).await
    }

    /// Brings the work home, and removes the copy.
    pub async fn recall(&self, lane: &Path) -> Result<()> {
        let recalling = async {
            let state = self.pull(lane).await?;
            // A pod is deleted with all that is in it.
            if self.is_in_a_pod() {
                return self.fetch_conversation(state.is_some()).await;
            }
            self.request::<()>(PeerRequest::Discard { checkout: self.for_evidence().checkout, state: None }).await?;
            self.request::<()>(PeerRequest::Discard { checkout: self.checkout.clone(), state }).await
        };
        recalling.await.and(self.git.set_ref(&self.shared_ref(), None).await)
    }
}
