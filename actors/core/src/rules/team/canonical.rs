//! Making the Team's own checkout of the destination, and removing it after a close.

use super::KEY;
use crate::{
    api::EventKind,
    input::{HostFailure, Removal},
    rules::{notices, step::Step},
    state::{Effect, Lifecycle, Subject},
};

pub fn prepare_canonical(step: &mut Step) {
    let asked = step.team.has_effect(|effect| *effect == Effect::PrepareCanonical);
    if !step.team.plan.canonical_ready && !asked && !notices::is_open(step, &Subject::Canonical) {
        step.start_effect(Effect::PrepareCanonical);
    }
}

pub fn canonical_prepared(step: &mut Step, result: Result<(), HostFailure>) {
    if let Err(HostFailure(error)) = result {
        let branch = &step.team.config.place.destination;
        notices::raise(step, Subject::Canonical, format!("The Team's checkout of {branch} could not be made: {error}"));
    } else {
        *step.team.canonical_ready_mut(KEY) = true;
    }
}

pub fn canonical_removed(step: &mut Step, removal: Removal) {
    let kept = match removal {
        Removal::Retained { reason, .. } | Removal::Failed(HostFailure(reason)) => Some(reason),
        Removal::Removed | Removal::BranchKept => None,
    };
    match &kept {
        Some(reason) => step.event(EventKind::LaneRetained, format!("its own checkout is kept: {reason}")),
        None => step.event(EventKind::LaneRemoved, "its own checkout is removed"),
    }
    *step.team.canonical_ready_mut(KEY) &= kept.is_some();
    if let Lifecycle::Closed(closure) = step.team.life_mut(KEY) {
        closure.kept_checkout = kept;
    }
}
