//! Moving the destination to a tested wave, and waiting while something of the owner's is in the way.

use nightcrew_schedules::{Backoff, Wait};

use super::{
    KEY,
    order::{LandingTurn, ask_for_turn, stay_first, target_branch},
    release_gate::forget_release,
    results::note_ended,
    reverts::announce_revert,
    waves::{restage, suite_of_wave},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::AdvanceFailure,
    prompts,
    rules::{
        notices,
        step::Step,
        tasks::{self, Transition},
    },
    state::{Baseline, Landing, Obstacle, Staged, Status, Subject, Suite, Wanted, WaveStep},
};

const RETRY: Backoff = Backoff { first: Wait::seconds(2), longest: Wait::seconds(15) };

pub(super) fn advance(step: &mut Step, turn: LandingTurn, staged: Staged, obstacle: Option<Obstacle>) {
    if staged.check != suite_of_wave(step) {
        return restage(step);
    }
    turn.advance(step, &staged);
    step.team.waves_mut(KEY).step = WaveStep::Advancing { staged, obstacle };
}

/// Retries a wave that could not move the destination. If it is another Team's turn, the wave joins the line.
pub fn retry_advance(step: &mut Step) {
    if let WaveStep::Waiting { staged, obstacle, retry_at } = step.team.waves.step.clone() {
        let is_retry = obstacle.tries > 0 || step.team.waves.in_line.is_some();
        match ask_for_turn(step) {
            Some(turn) => advance(step, turn, staged, is_retry.then_some(obstacle)),
            // Keep the retry due, so that the Team asks again at each decision and does not hold up the line.
            None => {
                step.team.waves_mut(KEY).step =
                    WaveStep::Waiting { staged, obstacle, retry_at: retry_at.min(step.awake) }
            }
        }
    }
}

pub fn wave_advanced(step: &mut Step, result: Result<(), AdvanceFailure>) {
    let WaveStep::Advancing { staged, obstacle } = step.team.waves.step.clone() else { return };
    match result {
        Ok(()) => {
            if target_branch(step).is_none() {
                destination_moved(step, &staged.head, staged.check.clone());
            }
            restage(step);

            for id in step.team.waves_mut(KEY).queue.pop_front().unwrap_or_default() {
                mark_landed(step, &id, staged.merges[&id].clone());
            }
        }
        Err(AdvanceFailure::Obstructed(reason)) => {
            let notice = prompts::landing_waits(&step.team, &reason);
            wait(step, staged, obstacle, reason, notice);
        }
        Err(AdvanceFailure::HalfWritten(reason)) => {
            let notice = prompts::landing_is_half_written(&step.team, &reason);
            wait(step, staged, obstacle, reason, notice);
        }
        Err(AdvanceFailure::Outdated) => {
            restage(step);
            if obstacle.is_some() {
                stay_first(step);
            }
        }
    }
}

fn wait(step: &mut Step, staged: Staged, earlier: Option<Obstacle>, reason: String, notice: String) {
    let tries = earlier.map_or(0, |obstacle| obstacle.tries);
    if tries == 0 {
        step.event(EventKind::WaveWaiting, format!("landing waits: {reason}"));
    }
    notices::keep_in_sync(step, Subject::Landing, Some(notice));
    let retry_at = RETRY.after(tries + 1).after(step.awake);
    step.team.waves_mut(KEY).step =
        WaveStep::Waiting { staged, obstacle: Obstacle { reason, tries: tries + 1 }, retry_at };
}

/// The Team has moved the destination to `commit`, which has passed the suite `check`, if there is one.
pub fn destination_moved(step: &mut Step, commit: &str, check: Option<String>) {
    *step.team.suite_mut(KEY) = check.map(|command| Suite { command, commit: Some(commit.to_owned()) });
    // Without a suite, a landing does not show that the commits before it are sound.
    if step.team.plan.suite.is_some() || step.team.plan.baseline.is_none() {
        *step.team.baseline_mut(KEY) = Some(Baseline { commit: commit.to_owned(), number: step.next_number() });
    }
    tasks::retry_holdups(step, |_| true);
}

pub fn mark_landed(step: &mut Step, id: &TaskId, merge: String) {
    let Status::Done { overridden, .. } = step.team.tasks[id].status.clone() else { return };
    let task = &step.team.tasks[id];
    let (onto, is_empty) = (task.onto().cloned(), task.squash.as_ref().is_some_and(|squash| squash.is_empty));
    let branch = onto.as_ref().unwrap_or(&step.team.config.place.destination).clone();
    if task.is_planned() || (task.reverts().is_some() && !step.team.plan.state.has_ended()) {
        forget_release(step);
    }
    let (landing, kind, detail) = if is_empty {
        let note = format!("it changes nothing on {branch} as that is now");
        (Landing::Nothing { note: note.clone() }, EventKind::TaskCompleted, note)
    } else {
        let detail = format!("landed on {branch} as {merge:.10}");
        (Landing::Landed { merge, number: step.next_number() }, EventKind::TaskLanded, detail)
    };
    tasks::transition(step, id, Transition::to(Status::Done { landing, overridden }, kind, detail));
    tasks::finish_attempt(step, id, Wanted::Retired);
    tasks::suspect_conflicts(step, onto.as_ref());
    announce_revert(step, id);
    if !step.team.tasks[id].is_made_by_host() {
        note_ended(step, id);
    }
}
