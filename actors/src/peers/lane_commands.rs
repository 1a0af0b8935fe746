//! Runs `setup` and gates in a lane's copy, so that the lane here ends up as if they had run in it.

use std::path::Path;

use nightcrew_workers::git::Result;

use super::{
    lane_copy::{LaneCopy, new_pack},
    links::Links,
    protocol::{Gate, LaneCommand, PeerCheckout, PeerRequest, READING_PREFIX, Ran},
};

/// Ends a command on the peer when no one waits for it any more.
struct StopOnDrop(Links, String, Option<PeerRequest>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        let (links, peer, Some(stop)) = (self.0.clone(), self.1.clone(), self.2.take()) else { return };
        actix::spawn(async move { links.request_once::<()>(&peer, &stop, &[]).await });
    }
}

impl LaneCopy<'_> {
    /// Waits for the link, since only the peer's offer can tell.
    pub async fn runs_commands(&self) -> bool {
        !self.config.settings.gates_at_home && (self.is_in_a_pod() || self.links.runs_commands(self.peer).await)
    }

    /// Pushes the lane, unless the copy has it as it is. Returns its state.
    pub async fn push_changes(&self, lane: &Path, destination: &str) -> Result<String> {
        let (shared, state) = (self.git.find_ref(&self.shared_ref()).await?, self.git.state_of(lane, false).await?);
        if shared.as_ref() != Some(&state) {
            self.push(lane, destination, false).await?;
        }
        Ok(state)
    }

    /// Runs the gate, or `setup` without one. With `trial_on`, both run on that commit, and the lane stays as it is.
    pub async fn run(&self, lane: &Path, destination: &str, gate: Option<Gate>, trial_on: Option<&str>) -> Result<Ran> {
        let (state, (id, file)) = (self.push_changes(lane, destination).await?, new_pack()?);
        let ran = self.send_command(&id, &state, gate, trial_on).await?;
        if let Some(changed) = &ran.state {
            self.take(lane, changed, Some(state), (&id, file.path())).await?;
        }
        Ok(ran)
    }

    /// The peer's checkout for the evidence on this lane. Each update overwrites it.
    pub(super) fn for_evidence(&self) -> Self {
        let branch = format!("{READING_PREFIX}proof/{}", self.checkout.branch);
        Self { checkout: PeerCheckout { branch, ..self.checkout.clone() }, ..*self }
    }

    /// Runs `setup` and the gate on any commit, apart from the lane's copy.
    pub async fn run_on_commit(&self, lane: &Path, commit: &str, gate: Option<Gate>) -> Result<Ran> {
        let (scratch, state) = (self.for_evidence(), self.git.state_at(commit).await?);
        scratch.send(Some(lane), &state, &self.config.place.destination, None, false).await?;
        scratch.send_command(&new_pack()?.0, &state, gate, Some(commit)).await
    }

    async fn send_command(&self, id: &str, state: &str, gate: Option<Gate>, trial_on: Option<&str>) -> Result<Ran> {
        let settings = &self.config.settings;
        let setup = settings.setup.clone().filter(|_| gate.is_none() || trial_on.is_some());
        let command = LaneCommand {
            checkout: self.checkout.clone(),
            id: id.into(),
            state: state.into(),
            is_scratch: self.checkout.branch.starts_with(READING_PREFIX),
            trial_on: trial_on.map(Into::into),
            setup: setup.map(|command| (command, settings.timeouts.setup)),
            setup_inputs: settings.setup_inputs.clone(),
            gate,
        };
        let stop = PeerRequest::StopRun { checkout: self.checkout.clone(), id: id.into() };
        let mut stopper = StopOnDrop(self.links.clone(), self.peer.into(), Some(stop));
        let ran: Ran = self.request(PeerRequest::Run(Box::new(command))).await?;
        stopper.2 = None;
        Ok(ran)
    }
}
