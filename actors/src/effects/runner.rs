//! Passes an effect to the code that runs it, and runs the small ones itself.

use std::sync::Arc;

use nightcrew_core::{
    input::{HostFailure, LandingOutcome, Outcome, ProgramFailure, TeamOutcome},
    state::{Canonical, Effect, Forge, TeamConfig},
};
use nightcrew_schedules::Wait;
use nightcrew_workers::{
    checkout::{Usage, release_reservations},
    command_verdict::{self, Purpose, Verdict},
    git::{Git, GitError, Result, Watch},
    home::Home,
    process::job::Job,
};
use tokio::sync::watch;

use super::{gate_turns::GateLocks, lanes::Site, removal::CheckoutToRemove};
use crate::{blocking::remove_tree, directory::TeamDirectory, forge::Forges, peers::Links, repo::Repo};

use crate::{checkouts::workplace_of, forge::Session};

const NOTIFY_LIMIT: Wait = Wait::seconds(30);

/// Runs one effect of one Team.
pub struct EffectRunner {
    pub home: Home,
    pub config: Arc<TeamConfig>,
    pub git: Git,
    /// What `git` reports to.
    pub watch: Arc<Watch>,
    pub repo: Repo,
    pub directory: TeamDirectory,

    pub links: Links,
    pub forges: Forges,
    /// The forge that the Team delivers to, if any.
    pub pull_request: Option<Forge>,
    pub locks: GateLocks,
    /// The lane that the effect is about, if it has a copy on a peer.
    pub remote_lane: Option<super::RemoteLane>,
    /// Becomes true when the core abandons the effect.
    pub cancelled: watch::Receiver<bool>,
}

impl EffectRunner {
    pub(super) async fn run_once(&self, effect: &Effect) -> Outcome {
        use Outcome::{Landing, Lane, Team};
        let of_host = |GitError(error)| HostFailure(error);
        match effect {
            Effect::Lane { path, branch, target, peer, action, .. } => {
                Lane(self.in_lane(Site { path, branch, target, peer: peer.as_deref() }, action).await)
            }
            Effect::Stage { lanes, onto, check, are_suspects } => {
                Landing(LandingOutcome::Stage(self.stage(lanes, onto.as_ref(), check.as_deref(), *are_suspects).await))
            }
            Effect::Advance { base, head, onto } => {
                Landing(LandingOutcome::Advance(self.advance(base, head, onto.as_ref()).await))
            }
            Effect::ReleaseGate { command } => {
                Landing(LandingOutcome::ReleaseGate(self.release_gate(command).await.map_err(of_host)))
            }
            Effect::ReadTip => {
                Landing(LandingOutcome::ReadTip(self.git.tip(&self.config.place.destination).await.map_err(of_host)))
            }
            Effect::RemoveStage => {
                // Nothing comes back to it later, so one git that is killed must not decide it.
                if self.remove_stage().await.is_err()
                    && let Err(error) = self.remove_stage().await
                {
                    tracing::warn!(%error, "the stage cannot be removed");
                }
                release_reservations(&self.home).await;
                Landing(LandingOutcome::RemoveStage)
            }
            Effect::WarmUp { path } => Team(TeamOutcome::WarmUp(self.warm_up(path).await)),
            Effect::GiveUpWarmLanes { paths } => {
                self.give_up_warm_lanes(paths).await;
                Team(TeamOutcome::GiveUpWarmLanes)
            }
            Effect::PrepareCanonical => {
                Team(TeamOutcome::PrepareCanonical(self.prepare_canonical().await.map_err(of_host)))
            }
            Effect::RemoveCanonical => {
                Team(TeamOutcome::RemoveCanonical(self.remove(CheckoutToRemove::canonical(&self.config)).await))
            }
            Effect::CountCommits { tasks } => Team(TeamOutcome::CountCommits(self.count_commits(tasks).await)),
            Effect::Test { tasks, spans } => Team(TeamOutcome::Test(self.test_pair(tasks, spans).await)),
            Effect::Snapshot { .. } => {
                Team(TeamOutcome::Snapshot(self.git.commit_of_files(&self.config.canonical()).await.map_err(of_host)))
            }
            Effect::Survey { since, resting, .. } => {
                Team(TeamOutcome::Survey(self.survey(since.as_deref(), resting).await))
            }
            Effect::Notify { json, text, .. } => Team(TeamOutcome::Notify(self.notify(json, text).await)),
            Effect::Forge(action) => {
                let session = Session::new(
                    &self.forges,
                    self.pull_request.clone().expect("the Team has a forge"),
                    workplace_of(&self.config),
                );
                let performing =
                    session.perform(action.clone(), &self.config.place.destination, self.config.created_at);
                self.unless_cancelled(async { Ok(performing.await) }).await.map_or(Outcome::Cancelled, Outcome::Forge)
            }
            Effect::HandOver { peer, to, transfer, worker } => {
                let handing = crate::peers::handing_over::hand_over(
                    &self.home,
                    &self.links,
                    &self.config,
                    (peer, to),
                    transfer,
                    worker,
                );
                Team(TeamOutcome::HandOver(
                    handing.await.map_err(|refusal| nightcrew_core::input::PeerFailure(refusal.message)),
                ))
            }
            Effect::Forget { launch } => {
                // The folder is gone already if this effect runs for the second time.
                let _ = remove_tree(self.home.launch(&launch.0).0).await;
                Team(TeamOutcome::Forget)
            }
            Effect::Tab { .. } => unreachable!("a tab's effects go to its actor"),
        }
    }

    pub(super) fn is_cancelled(&self) -> bool {
        *self.cancelled.borrow()
    }

    pub(super) async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut cancelled = self.cancelled.clone();
        tokio::select! {
            done = work => done,
            Ok(_) = cancelled.wait_for(|cancelled| *cancelled) => Err(GitError("it was cancelled".into())),
        }
    }

    /// Returns the branch to land on: the destination, or a Blueprint run's branch, which is made from it on first use.
    pub(super) async fn ensure_branch(&self, onto: Option<&String>) -> Result<String> {
        let destination = &self.config.place.destination;
        let Some(branch) = onto else { return Ok(destination.clone()) };
        self.repo.queue(self.git.ensure_branch(branch, destination)).await.map(|()| branch.clone())
    }

    async fn prepare_canonical(&self) -> Result<()> {
        let (place, canonical) = (&self.config.place, self.config.canonical());
        let Canonical::Own { from } = &place.canonical else { return Ok(()) };
        self.repo.queue(self.git.ensure_checkout(&canonical, &place.destination, from)).await?;
        // Otherwise canonical needs no `setup`, since nothing is tested there.
        if Git::has_put_off_filters(&canonical)
            && let Some(failed) = self.set_up(&canonical, Usage::NewLane).await?
        {
            return Err(GitError(failed.check.note));
        }
        Ok(())
    }

    /// Runs the owner's `notify` command. The notice goes through the environment, so that no shell ever parses its
    /// text.
    async fn notify(&self, json: &str, text: &str) -> Result<(), ProgramFailure> {
        let own = self.config.settings.notify.as_deref().unwrap_or_default();
        let mut environment = self.config.environment.clone();
        let added = [("NIGHTCREW_NOTICE", json), ("NIGHTCREW_NOTICE_TEXT", text), ("NIGHTCREW_NOTIFY", own)];
        environment.extend(added.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let repository = self.config.place.repository.as_path();
        let job = Job {
            home: &self.home,
            folder: if repository.is_dir() { repository } else { self.home.path() },
            environment: &environment,
            command: r#"printf '%s\n' "$NIGHTCREW_NOTICE" | /bin/sh -c -- "$NIGHTCREW_NOTIFY""#,
            limit: NOTIFY_LIMIT.into(),
            cancelled: self.cancelled.clone(),
        };
        let Verdict { ok, note, .. } = command_verdict::run(job, Purpose::Setup, &NOTIFY_LIMIT.to_string()).await;
        if ok { Ok(()) } else { Err(ProgramFailure(note)) }
    }
}
