//! Runs an effect again if git had trouble that says nothing about the work: it was killed, could not write, or its
//! signer failed. If that lasts, or a command had to be ended, the task is held up at no cost to its Worker.

use std::time::Duration;

use nightcrew_core::{
    input::{LandingOutcome, LaneFailure, LaneOutcome, Outcome},
    state::{Blame, Cause, Effect},
};
use nightcrew_workers::git::{GitError, Trouble, TroubleKind};

use super::runner::EffectRunner;

/// After these, the core goes on with longer waits.
const WAITS: [Duration; 3] = [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(4)];

impl EffectRunner {
    pub async fn run(&self, effect: &Effect) -> Outcome {
        let mut waits = WAITS.into_iter();
        loop {
            let outcome = self.run_once(effect).await;
            let Some(trouble) = self.watch.take_trouble() else { return outcome };
            match waits.next() {
                Some(wait) if trouble.kind != TroubleKind::Ended && !self.is_cancelled() => {
                    tracing::info!(effect = effect.name(), trouble = trouble.text, "git is tried again");
                    tokio::time::sleep(wait).await;
                }
                _ => return self.held_up(outcome, trouble).await,
            }
        }
    }

    /// The outcomes that are not replaced here blame no Worker anyway.
    async fn held_up(&self, outcome: Outcome, Trouble { kind, text }: Trouble) -> Outcome {
        let cause = if kind == TroubleKind::Machine { Cause::Host } else { Cause::Environment };
        let blame = self.blame_git(cause, GitError(text)).await;
        let failure = LaneFailure::HeldUp(blame.clone());
        match outcome {
            Outcome::Lane(LaneOutcome::Prepare(_)) => Outcome::Lane(LaneOutcome::Prepare(Err(failure))),
            Outcome::Lane(LaneOutcome::SetUp(_)) => Outcome::Lane(LaneOutcome::SetUp(Err(failure))),
            Outcome::Lane(LaneOutcome::Confine(_)) => Outcome::Lane(LaneOutcome::Confine(Err(failure))),
            Outcome::Lane(LaneOutcome::Check(_)) => Outcome::Lane(LaneOutcome::Check(Err(failure))),
            Outcome::Landing(LandingOutcome::Stage(_)) => Outcome::Landing(LandingOutcome::Stage(Err(blame))),
            other => other,
        }
    }

    pub(super) async fn blame_git(&self, cause: Cause, GitError(reason): GitError) -> Blame {
        Blame { is_git: true, ..self.blame(cause, reason).await }
    }
}
