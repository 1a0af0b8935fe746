//! The release gate: the owner's broad check of the plan's final commit. `plan/ending.rs` says when it runs.

use super::KEY;
use crate::{
    api::EventKind,
    input::{HostFailure, Released},
    prompts,
    rules::{messages, step::Step},
    state::{Author, Effect, MessageKind, Release},
};

pub fn run_release_gate(step: &mut Step, command: String) {
    step.team.waves_mut(KEY).stage_used = true;
    step.start_effect(Effect::ReleaseGate { command });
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
