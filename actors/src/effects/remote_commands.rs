//! `setup`, the gates and the evidence of a lane run where its Worker is. Those of the stage always run here.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use nightcrew_core::state::{Effect, Target};
use nightcrew_workers::{
    checkout::{Suspicion, Usage},
    command_verdict::{Symptom, Verdict},
    evidence::Trial,
    git::{GitError, Leftovers, Result},
};

use super::{evidence_trials::Expecting, lanes::destination, runner::EffectRunner};
use crate::peers::{
    lane_copy::{LaneCopy, lane_checkout},
    protocol::{Gate, Ran},
};

pub struct RemoteLane {
    path: PathBuf,
    branch: String,
    target: Target,
    peer: String,
    /// What the peer has made of each red gate, by its command.
    suspicions: RefCell<BTreeMap<String, Option<Suspicion>>>,
}

impl RemoteLane {
    pub fn of(effect: &Effect) -> Option<Self> {
        let Effect::Lane { path, branch, target, peer: Some(peer), .. } = effect.clone() else { return None };
        Some(Self { path, branch, target, peer, suspicions: RefCell::default() })
    }
}

impl EffectRunner {
    fn copy_of<'a>(&'a self, lane: &'a RemoteLane) -> LaneCopy<'a> {
        LaneCopy {
            links: &self.links,
            git: &self.git,
            config: &self.config,
            peer: &lane.peer,
            checkout: lane_checkout(&self.config, &lane.branch),
        }
    }

    /// The lane at `folder`, if its commands run on a peer. A cancelled effect runs none anywhere.
    pub(super) async fn elsewhere(&self, folder: &Path) -> Option<&RemoteLane> {
        let lane = self.remote_lane.as_ref().filter(|lane| lane.path == folder)?;
        self.unless_cancelled(async { Ok(self.copy_of(lane).runs_commands().await) })
            .await
            .unwrap_or(true)
            .then_some(lane)
    }

    async fn run_there(&self, lane: &RemoteLane, gate: Option<Gate>, trial_on: Option<&str>) -> Result<Ran> {
        let destination = destination(&self.git, &self.config, &lane.target).await?;
        self.unless_cancelled(Box::pin(self.copy_of(lane).run(&lane.path, &destination, gate, trial_on))).await
    }

    fn gate_order(&self, command: &str, is_alone: bool) -> Option<Gate> {
        Some(Gate {
            command: command.into(),
            limit: self.config.settings.timeouts.gate,
            is_alone,
            subfolder: self.config.place.subfolder.clone(),
        })
    }

    /// The lane here records what `setup` has changed there, as if it had run here.
    pub(super) async fn set_up_there(&self, lane: &RemoteLane, usage: Usage) -> Result<Verdict> {
        if self.config.settings.setup.is_none() {
            return Ok(Verdict::passed("there is no setup"));
        }
        let leftovers = if usage == Usage::NewLane { Leftovers::StayUncommitted } else { Leftovers::Stay };
        self.git.begin_host_command(&lane.path, leftovers).await?;
        let ran = self.run_there(lane, None, None).await;
        self.git.end_host_command(&lane.path).await?;
        let verdict = ran?.verdict;
        let hint = if nightcrew_core::state::pool_and_pod(&lane.peer).is_some() {
            ", whose image may lack a tool"
        } else {
            ""
        };
        Ok(Verdict { note: verdict.note.replacen("failed:", &format!("failed on {}{hint}:", lane.peer), 1), ..verdict })
    }

    pub(super) async fn run_gate_there(&self, lane: &RemoteLane, command: &str, is_alone: bool) -> Verdict {
        match self.run_there(lane, self.gate_order(command, is_alone), None).await {
            Ok(Ran { mut verdict, suspicion, .. }) => {
                let there = |own: Suspicion| Suspicion { fault: format!("on {}, {}", lane.peer, own.fault), ..own };
                // Only the peer could tell whether its disk is full, and a trial there shows it.
                let disk = (verdict.symptom == Some(Symptom::DiskFull))
                    .then(|| Suspicion { fault: "the disk is full".into(), is_certain: false });
                lane.suspicions.borrow_mut().insert(command.into(), suspicion.or(disk).map(there));
                if verdict.ok {
                    verdict.note += &format!(" on {}", lane.peer);
                }
                verdict
            }
            Err(GitError(error)) => Verdict {
                symptom: Some(Symptom::NotRun),
                ..Verdict::failed(format!("it could not be run on {}: {error}", lane.peer))
            },
        }
    }

    /// What the peer lacks for a red gate. Unless that is certain, the destination has to fail there in the same way.
    pub(super) async fn fault_of_peer(
        &self,
        lane: &RemoteLane,
        command: &str,
        is_alike: impl Fn(&Option<Symptom>) -> bool,
        destination: &str,
    ) -> Result<Option<String>> {
        let Some(suspicion) = lane.suspicions.borrow_mut().remove(command).flatten() else { return Ok(None) };
        if suspicion.is_certain {
            return Ok(Some(suspicion.fault));
        }
        let alone = self.run_there(lane, self.gate_order(command, true), Some(destination)).await?.verdict;
        Ok((!alone.ok && is_alike(&alone.symptom)).then_some(suspicion.fault))
    }

    /// Gathers one piece of evidence on the effect's lane. `None` if that has to be done here. The result is kept under the
    /// peer's name, so that what one pod has said counts for no other.
    pub(super) async fn trial_there(
        &self,
        inputs: &[&str],
        (tree, parent): (&str, &str),
        command: &str,
        expecting: Expecting,
    ) -> Result<Option<Trial>> {
        let Some(lane) = &self.remote_lane else { return Ok(None) };
        let (Some(lane), inputs) = (self.elsewhere(&lane.path).await, [inputs, &[&lane.peer]].concat()) else {
            return Ok(None);
        };
        if let Some(trial) = self.kept_results().find(&inputs) {
            return Ok(Some(trial));
        }
        let (copy, commit) = (self.copy_of(lane), self.git.commit_of(tree, parent).await?);
        let run = |is_alone| {
            self.unless_cancelled(Box::pin(copy.run_on_commit(&lane.path, &commit, self.gate_order(command, is_alone))))
        };
        let Ran { verdict, lacked_setup, .. } = match run(false).await? {
            first if !first.verdict.ok && !first.lacked_setup && expecting == Expecting::APass => run(true).await?,
            first => first,
        };
        if matches!(verdict.symptom, Some(Symptom::NotRun | Symptom::DiskFull)) {
            return Err(GitError(verdict.note));
        }
        let trial = Trial {
            ok: verdict.ok,
            note: verdict.note,
            tally: verdict.tally,
            selected_no_test: verdict.selected_no_test,
            lacked_setup,
        };
        if !lacked_setup {
            self.kept_results().keep(&inputs, &trial)?;
        }
        Ok(Some(trial))
    }

    /// Takes what the gates have left out of the lane's copy too.
    pub(super) async fn tidy_copy(&self, lane: &RemoteLane) -> Result<()> {
        let destination = destination(&self.git, &self.config, &lane.target).await?;
        self.unless_cancelled(Box::pin(self.copy_of(lane).push_changes(&lane.path, &destination))).await.map(drop)
    }
}
