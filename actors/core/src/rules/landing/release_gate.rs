//! The release gate: the owner's broad check of the plan's final commit. It runs once.

use super::KEY;
use crate::{
    api::EventKind,
    input::{HostFailure, Released},
    prompts,
    rules::{messages, step::Step},
    state::{Author, Effect, MessageKind, Release, Status},
};

/// For a plan whose tasks are all settled. Starts the gate unless it has run or no task is done, and says whether the
/// plan's end has to wait. It also waits for a revert that is under way, which changes the final commit.
pub fn start_release_gate_if_due(step: &mut Step) -> bool {
    let team = &step.team;
    if team.tasks.current().values().any(|task| task.reverts().is_some() && task.is_under_way()) {
        return true;
    }
    let is_due =
        || team.plan.release.is_none() && team.planned().any(|task| matches!(task.status, Status::Done { .. }));
    let Some(command) = team.config.settings.release_gate.clone().filter(|_| is_due()) else { return false };
    step.team.waves_mut(KEY).stage_used = true;
    step.start_effect(Effect::ReleaseGate { command });
    true
}

pub fn release_gate_ran(step: &mut Step, result: Result<Released, HostFailure>) {
    let release = match result {
        Ok(Released { commit, check }) => Release { commit: Some(commit), ok: check.ok, note: check.note },
        Err(HostFailure(note)) => Release { commit: None, ok: false, note },
    };
    let verdict = if release.ok { "passed" } else { "failed" };
    let text = format!("the release gate {verdict} on {}", release.commit.as_deref().unwrap_or("no commit"));
    step.event(EventKind::ReleaseGate, &text);
    if !release.ok {
        messages::tell_seat(
            step,
            Author::Host,
            MessageKind::Release,
            None,
            prompts::release_failed(&text, &release.note),
        );
    }
    *step.team.release_mut(KEY) = Some(release);
}

/// Discards the release gate's result, so that the gate runs again before the plan ends.
pub fn forget_release(step: &mut Step) {
    *step.team.release_mut(KEY) = None;
}
