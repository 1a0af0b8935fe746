//! Running the effects that are for no tab. Git's part waits in the Repo's queue; setup and tests do not.

mod commands;
pub mod context;
mod diagnosis;
mod lane_checks;
mod lanes;
pub mod remote;
mod waves;

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use nightcrew_core::{
    effect::{Effect, LaneAction, Outcome},
    ids::TaskId,
    state::{Canonical, Charter},
};
use nightcrew_schedules::Wait;
use nightcrew_workers::{
    checkout::release_slots,
    gates::{self, Purpose, Verdict},
    git::{Git, Result},
    home::Home,
    process::job::Job,
};
use tokio::sync::watch;

pub use self::{
    commands::{Locks, checkout_at},
    lanes::removal,
};
use crate::{
    peers::Links,
    repo::{Claim, Repo},
    shared::Shared,
};

const ONE_NOTIFICATION: Wait = Wait::seconds(30);

/// In the checkout in which the Team was made. If that was a worktree that is gone now, the repository still serves.
pub fn git_for(charter: &Charter) -> Git {
    let place = &charter.place;
    let folder = if place.repository.exists() { &place.repository } else { &place.git_folder };
    Git::new(folder, Arc::new(charter.environment.clone()), nightcrew_core::limits::GIT.into())
}

/// What one effect works with.
pub struct Workshop {
    home: Home,
    charter: Arc<Charter>,
    repo: Repo,
    claim: Arc<Claim>,
    links: Links,
    locks: Locks,
    git: Git,
    cancelled: watch::Receiver<bool>,
}

impl Workshop {
    pub fn new(
        shared: &Shared,
        charter: Arc<Charter>,
        repo: Repo,
        claim: Arc<Claim>,
        cancelled: watch::Receiver<bool>,
    ) -> Self {
        let git = git_for(&charter);
        Self {
            home: shared.home.clone(),
            links: shared.links.clone(),
            locks: shared.locks.clone(),
            charter,
            repo,
            claim,
            git,
            cancelled,
        }
    }

    pub async fn run(&self, effect: &Effect) -> Outcome {
        let result = match effect {
            Effect::Lane { action: LaneAction::Remove { .. }, .. } | Effect::RemoveCanonical => {
                Ok(self.remove(effect).await)
            }
            Effect::Lane { path, branch, target, peer, action, .. } => {
                self.in_lane(lanes::Site { path, branch, target, peer: peer.as_deref() }, action).await
            }
            Effect::PrepareCanonical => self.prepare_canonical().await,
            Effect::Stage { lanes, onto, check } => self.stage(lanes, onto.as_ref(), check.as_deref()).await,
            Effect::ReadTip => self.git.tip(&self.charter.place.destination).await.map(Outcome::Tip),
            Effect::Advance { base, head, onto } => self.advance(base, head, onto.as_ref()).await,
            Effect::ReleaseGate { command } => self.release_gate(command).await,
            Effect::Test { tasks } => Ok(self.test(tasks).await),
            Effect::RemoveStage => self.remove_stage().await,
            Effect::Notify { json, text, .. } => Ok(self.notify(json, text).await),
            Effect::Forget { launch } => {
                let removed = std::fs::remove_dir_all(self.home.launch(&launch.0).0);
                Ok(removed.map_or_else(|error| Outcome::Failed(error.to_string()), |()| Outcome::Done))
            }
            Effect::Tab { .. } => unreachable!("a tab's effects go to its actor"),
        };
        if matches!(
            effect,
            Effect::Lane { action: LaneAction::Remove { .. }, .. } | Effect::RemoveCanonical | Effect::RemoveStage
        ) {
            release_slots(&self.home).await;
        }
        if let (Err(error), Effect::Lane { action: LaneAction::Check { .. }, .. } | Effect::Stage { .. }) =
            (&result, effect)
            && let Some(blame) = self.blame_git(error).await
        {
            return Outcome::HeldUp(blame);
        }
        result.unwrap_or_else(|error| Outcome::Failed(error.0))
    }

    /// Runs `work` in the repository's queue.
    async fn in_turn<T, F>(&self, work: impl FnOnce(Git, Arc<Charter>) -> F) -> T
    where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        self.repo.queue(work(self.git.clone(), self.charter.clone())).await
    }

    /// The destination, or a run's branch, which starts from there when it is first needed.
    async fn ensure_branch(&self, onto: Option<&String>) -> Result<String> {
        let Some(branch) = onto.cloned() else { return Ok(self.charter.place.destination.clone()) };
        self.in_turn(async |git, charter| git.ensure_branch(&branch, &charter.place.destination).await.map(|()| branch))
            .await
    }

    async fn prepare_canonical(&self) -> Result<Outcome> {
        self.in_turn(async |git, charter| {
            let Canonical::Own { from } = &charter.place.canonical else { return Ok(Outcome::Done) };
            git.ensure_checkout(&charter.canonical(), &charter.place.destination, from).await.map(|_| Outcome::Done)
        })
        .await
    }

    /// The notice goes through the environment, so that no text of it is ever part of a command.
    async fn notify(&self, json: &str, text: &str) -> Outcome {
        let own = self.charter.settings.notify.as_deref().unwrap_or_default();
        let mut environment = self.charter.environment.clone();
        let added = [("NIGHTCREW_NOTICE", json), ("NIGHTCREW_NOTICE_TEXT", text), ("NIGHTCREW_NOTIFY", own)];
        environment.extend(added.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let repository = self.charter.place.repository.as_path();
        let job = Job {
            home: &self.home,
            folder: if repository.is_dir() { repository } else { self.home.path() },
            environment: &environment,
            command: r#"printf '%s\n' "$NIGHTCREW_NOTICE" | /bin/sh -c -- "$NIGHTCREW_NOTIFY""#,
            limit: ONE_NOTIFICATION.into(),
            cancelled: self.cancelled.clone(),
        };
        let Verdict { ok, note, .. } = gates::run(job, Purpose::Setup, &ONE_NOTIFICATION.to_string()).await;
        if ok { Outcome::Done } else { Outcome::Failed(note) }
    }

    /// A command that several tasks share runs once.
    async fn test(&self, tasks: &[(TaskId, Vec<(String, String)>)]) -> Outcome {
        let mut ran = BTreeMap::new();
        for gate in tasks.iter().flat_map(|(_, gates)| gates) {
            if let Entry::Vacant(entry) = ran.entry(gate) {
                entry.insert(self.gate(&self.charter.canonical(), &gate.0, &gate.1).await.check);
            }
        }
        Outcome::Tested(
            tasks
                .iter()
                .map(|(id, gates)| (id.clone(), gates.iter().map(|gate| ran[gate].clone()).collect()))
                .collect(),
        )
    }
}
