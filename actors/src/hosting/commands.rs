//! Runs `setup` and gates in the copy of a lane.
//!
//! A record beside the lane has the last command. It answers a request that is sent again, and says what to undo if the
//! caller never learnt of the command's changes, so that they are not taken for the Worker's.

use std::{fs, path::PathBuf};

use nightcrew_core::{api::Refusal, state::Timeouts};
use nightcrew_workers::{
    checkout::{Limit, Setup, Usage},
    command_verdict::{Purpose, Verdict},
    git::Git,
};
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedMutexGuard, watch};

use super::{lanes::GuestCheckout, session::Session};
use crate::{
    blocking::off_thread,
    peers::{
        io_refusal,
        protocol::{LaneCommand, Ran},
    },
};

pub(super) const LAST_COMMAND: &str = "command";

#[derive(Serialize, Deserialize)]
struct LastCommand {
    id: String,
    before: String,
    /// `None` until it has ended.
    ran: Option<Ran>,
}

impl Session {
    fn last_command(&self, place: &GuestCheckout) -> Option<LastCommand> {
        serde_json::from_slice(&fs::read(self.file_beside(place, LAST_COMMAND).ok()?).ok()?).ok()
    }

    fn keep_command(&self, place: &GuestCheckout, command: &LastCommand) -> Result<(), Refusal> {
        let text = serde_json::to_vec(command).map_err(io_refusal)?;
        fs::write(self.file_beside(place, LAST_COMMAND)?, text).map_err(io_refusal)
    }

    /// Ends the command that runs in the lane, if `is_meant` says so of its id.
    pub(super) fn stop_command(&self, place: &GuestCheckout, is_meant: impl Fn(&str) -> bool) -> Result<(), Refusal> {
        if let Some((_, stop)) =
            self.callers.commands.borrow().get(&self.lane_path(place)?).filter(|(id, _)| is_meant(id))
        {
            stop.send_replace(true);
        }
        Ok(())
    }

    /// Locks the lane for a request. A caller does one thing at a time with a lane, so any command but `own` is one that
    /// it has given up. `known` are the states that the caller has.
    pub(super) async fn enter_lane(
        &self,
        place: &GuestCheckout,
        known: &[String],
        own: Option<&str>,
    ) -> Result<OwnedMutexGuard<()>, Refusal> {
        self.stop_command(place, |id| Some(id) != own)?;
        let ((git, _), path) = (self.repository(place)?, self.lane_path(place)?);
        let lock = self.callers.lock(&path).await;
        let Some(last) = self
            .last_command(place)
            .filter(|last| path.exists() && (Some(last.id.as_str()) != own || last.ran.is_none()))
        else {
            return Ok(lock);
        };
        let is_unknown = match last.ran.map(|ran| ran.state) {
            None => true,
            Some(None) => false,
            Some(Some(after)) => {
                !known.contains(&after) && git.state_of(&path, false).await.map_err(io_refusal)? == after
            }
        };
        if is_unknown {
            git.clear_dead_locks(&path, Some(&place.checkout.branch)).await.map_err(io_refusal)?;
            git.take_state(&path, &last.before).await.map_err(io_refusal)?;
        }
        fs::remove_file(self.file_beside(place, LAST_COMMAND)?).map(|()| lock).map_err(io_refusal)
    }

    pub(super) async fn run_in_lane(&self, place: &GuestCheckout, command: LaneCommand) -> Result<Ran, Refusal> {
        let ((git, _), path) = (self.repository(place)?, self.lane_path(place)?);
        let _lane = self.enter_lane(place, std::slice::from_ref(&command.state), Some(&command.id)).await?;
        if let Some(ran) = self.last_command(place).filter(|last| last.id == command.id).and_then(|last| last.ran) {
            return Ok(ran);
        }
        self.complete_copy(place).await?;
        let before = git.state_of(&path, false).await.map_err(io_refusal)?;
        let head_of = async |state: &str| git.find_ref(&format!("{state}^1")).await.map_err(io_refusal);
        if !command.state.bytes().all(|digit| digit.is_ascii_hexdigit())
            || head_of(&before).await? != head_of(&command.state).await?
        {
            return Err(io_refusal("the lane got a new commit on the peer since it was brought home"));
        }
        let mut last = LastCommand { id: command.id.clone(), before: before.clone(), ran: None };
        self.keep_command(place, &last)?;
        let (stop, stopped) = watch::channel(false);
        self.callers.commands.borrow_mut().insert(path.clone(), (command.id.clone(), stop));
        let result = self.carry_out(place, &git, &command, stopped).await;
        self.callers.commands.borrow_mut().remove(&path);
        let ran = result?;
        if command.trial_on.is_some() {
            git.take_state(&path, &before).await.map_err(io_refusal)?;
        }
        let state = Some(git.state_of(&path, false).await.map_err(io_refusal)?).filter(|after| *after != before);
        if let Some(after) = &state {
            git.pack(&[after], std::slice::from_ref(&command.state), &self.pack_path(&command.id)?)
                .await
                .map_err(io_refusal)?;
        }
        let ran = Ran { state, ..ran };
        last.ran = Some(ran.clone());
        self.keep_command(place, &last).map(|()| ran)
    }

    async fn carry_out(
        &self,
        place: &GuestCheckout,
        git: &Git,
        command: &LaneCommand,
        mut stopped: watch::Receiver<bool>,
    ) -> Result<Ran, Refusal> {
        let path = self.lane_path(place)?;
        let checkout = self.checkout_at(&path).with_path(&place.checkout.path).confined_by(self.boundary(place)?);
        let verdict = if command.setup.is_none() && command.trial_on.is_none() {
            Verdict::passed("there is no setup")
        } else {
            if let Some(commit) = &command.trial_on {
                git.take_state(&path, &git.state_at(commit).await.map_err(io_refusal)?).await.map_err(io_refusal)?;
            }
            let (own, time) =
                command.setup.clone().map_or((None, Timeouts::default().setup), |(own, time)| (Some(own), time));
            let limit = Limit { time: time.into(), name: format!("{time} (timeouts.setup)") };
            let setup = Setup { command: own, inputs: command.setup_inputs.clone(), limit, included: PathBuf::new() };
            if command.is_scratch {
                checkout.remove_output(git).await.map_err(io_refusal)?;
            }
            checkout
                .set_up(git, &setup, if command.is_scratch { Usage::Scratch } else { Usage::Lane }, stopped.clone())
                .await
                .map_err(io_refusal)?
        };
        let Some(gate) = command.gate.clone().filter(|_| verdict.ok) else {
            return Ok(Ran { lacked_setup: !verdict.ok, verdict, suspicion: None, state: None });
        };
        let turn = async {
            match gate.is_alone {
                true => (Some(self.callers.gates.write().await), None),
                false => (None, Some(self.callers.gates.read().await)),
            }
        };
        let _turn = tokio::select! { turn = turn => turn, _ = stopped.wait_for(|stopped| *stopped) => (None, None) };
        let limit = Limit { time: gate.limit.into(), name: format!("{} (timeouts.gate)", gate.limit) };
        let verdict = checkout.run(&gate.command, Purpose::Check, &limit, stopped).await;
        let red = verdict.clone();
        let suspecting =
            move || checkout.suspect(&gate.command, &red.note, red.symptom.as_ref(), gate.subfolder.as_deref());
        Ok(Ran {
            suspicion: if verdict.ok { None } else { off_thread(suspecting).await },
            verdict,
            lacked_setup: false,
            state: None,
        })
    }
}
