//! Keeping a lane and its copy on a peer alike. The work is done in the copy, and all that judges it runs on the lane here.
//!
//! A ref here has the state that both last had, which tells whose side has changed since.

use std::path::Path;

use nightcrew_core::{api::Refusal, state::Charter};
use nightcrew_workers::git::{Git, GitError, Result};

use crate::peers::{
    Links,
    protocol::{Adoption, Ask, READING, Spot},
};

pub struct Copy<'a> {
    pub links: &'a Links,
    pub git: &'a Git,
    pub charter: &'a Charter,
    pub peer: &'a str,
    pub spot: Spot,
}

fn refused(refusal: Refusal) -> GitError {
    GitError(refusal.message)
}

fn new_pack() -> Result<(String, tempfile::NamedTempFile)> {
    Ok((uuid::Uuid::new_v4().simple().to_string(), tempfile::NamedTempFile::new()?))
}

pub fn spot_of_lane(charter: &Charter, branch: &str) -> Spot {
    Spot { repository: charter.place.fingerprint(), branch: branch.into() }
}

/// `reading` has its repository in it, since a transfer can take its Worker to a Team of another.
pub fn spot_for_reading(reading: &str) -> Spot {
    let (repository, mark) = reading.split_once('-').unwrap_or_default();
    Spot { repository: repository.into(), branch: format!("{READING}{mark}") }
}

impl Copy<'_> {
    fn shared_ref(&self) -> String {
        format!("refs/nightcrew/shared/{}", self.spot.branch)
    }

    /// Holds the commits that someone made in the lane here while its copy moved on.
    fn replaced_ref(&self) -> String {
        format!("refs/nightcrew/replaced/{}", self.spot.branch)
    }

    /// Gives those a lasting name, once.
    pub async fn take_replaced(&self) -> Result<Option<String>> {
        let Some(commit) = self.git.find_ref(&self.replaced_ref()).await? else { return Ok(None) };
        let kept = format!("refs/nightcrew/recovery/replaced-{commit:.10}");
        self.git.set_ref(&kept, Some(&commit)).await?;
        self.git.set_ref(&self.replaced_ref(), None).await.map(|()| Some(kept))
    }

    /// Makes the lane as its copy is, if that has changed. Returns the copy's state, if there is a copy.
    pub async fn pull(&self, lane: &Path) -> Result<Option<String>> {
        let (shared, (pack, file)) = (self.git.find_ref(&self.shared_ref()).await?, new_pack()?);
        let known: Vec<String> =
            shared.clone().into_iter().chain([self.git.tip(&self.charter.place.destination).await?]).collect();
        let collect = Ask::Collect { spot: self.spot.clone(), known, pack: pack.clone() };
        let state: Option<String> = self.links.ask(self.peer, &collect).await.map_err(refused)?;
        if let Some(state) = state.as_ref().filter(|_| state != shared) {
            self.links.get(self.peer, &pack, file.path()).await.map_err(refused)?;
            self.git.unpack(file.path(), true).await?;
            let (own, head) = (self.git.state_of(lane, false).await?, self.git.tip(&self.spot.branch).await?);
            let mut is_known = false;
            for other in shared.iter().chain([state]) {
                is_known |= self.git.find_ref(&format!("{other}^1")).await?.as_ref() == Some(&head);
            }
            if !is_known {
                self.git.set_ref(&self.replaced_ref(), Some(&own)).await?;
            }
            self.git.take_state(lane, state).await?;
            self.git.set_ref(&self.shared_ref(), Some(state)).await?;
        }
        Ok(state)
    }

    /// Makes the copy as the lane is, with the newest `destination`. `copy` is its state at the last pull. In a lane that
    /// no one has worked in, all that is uncommitted is setup's, and the copy has a setup of its own.
    pub async fn push(&self, lane: &Path, destination: &str, copy: Option<String>, is_unused: bool) -> Result<()> {
        let state = self.git.state_of(lane, is_unused).await?;
        self.send(&state, destination, copy, true).await?;
        self.git.set_ref(&self.shared_ref(), Some(&state)).await
    }

    /// A checkout of the destination, for a Worker that has no lane.
    pub async fn push_for_reading(&self) -> Result<()> {
        let destination = &self.charter.place.destination;
        self.send(&self.git.state_at(&self.git.tip(destination).await?).await?, destination, None, false).await
    }

    async fn send(&self, state: &str, destination: &str, expected: Option<String>, sets_up: bool) -> Result<()> {
        let (settings, tip, (pack, file)) = (&self.charter.settings, self.git.tip(destination).await?, new_pack()?);
        let prepare =
            Ask::Prepare { spot: self.spot.clone(), like: self.git.likeness(&self.charter.place.git_folder).await? };
        let known: Vec<String> = self.links.ask(self.peer, &prepare).await.map_err(refused)?;
        self.git.pack(&[state, &tip], &known, file.path()).await?;
        self.links.put(self.peer, &pack, file.path()).await.map_err(refused)?;
        let setup = settings.setup.clone().filter(|_| sets_up).map(|command| (command, settings.timeouts.setup));
        let adoption = Adoption {
            spot: self.spot.clone(),
            pack,
            state: state.into(),
            expected,
            destination: (destination.into(), tip),
            setup,
            setup_inputs: settings.setup_inputs.clone(),
        };
        self.links.ask(self.peer, &Ask::Adopt(Box::new(adoption))).await.map_err(refused)
    }

    pub async fn recall(&self, lane: &Path) -> Result<()> {
        let recalling = async {
            let state = self.pull(lane).await?;
            self.links.ask::<()>(self.peer, &Ask::Discard { spot: self.spot.clone(), state }).await.map_err(refused)
        };
        recalling.await.and(self.git.set_ref(&self.shared_ref(), None).await)
    }
}
