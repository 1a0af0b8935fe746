//! Hands the outcome of each effect to the room that started it.

use crate::{
    ids::{EffectId, Nonce, TabId},
    input::{LaunchEnd, Outcome, Output},
    rules::{landing, notices, peers, plan, shells, step::Step, tabs, tasks, team},
    state::{Effect, TabAction},
};

pub(super) fn effect_ended(step: &mut Step, id: EffectId, outcome: Outcome) {
    let Some(effect) = step.finish_effect(id) else { return };
    match effect {
        Effect::Tab { tab, launch, action } => tab_action_ended(step, tab, &launch, &action, outcome),
        Effect::Lane { task, action, .. } => tasks::lane_action_done(step, &task, action, outcome),
        Effect::PrepareCanonical => team::canonical_prepared(step, outcome),
        Effect::Stage { check, .. } => landing::wave_staged(step, check, outcome),
        Effect::ReadTip => tasks::tip_read(step, outcome),
        Effect::Advance { .. } => landing::wave_advanced(step, outcome),
        Effect::ReleaseGate { .. } => landing::release_gate_ran(step, outcome),
        Effect::Test { .. } => plan::reports_tested(step, outcome),
        Effect::RemoveStage => landing::stage_removed(step),
        Effect::RemoveCanonical => team::canonical_removed(step, outcome),
        Effect::Notify { notice, .. } => notices::push_ended(step, notice, &outcome),
        Effect::Forget { .. } => {}
    }
}

fn tab_action_ended(step: &mut Step, id: TabId, nonce: &Nonce, action: &TabAction, outcome: Outcome) {
    if step.team.tabs[&id].launch.as_ref().is_none_or(|launch| launch.nonce != *nonce) {
        return;
    }
    match (action, outcome) {
        (TabAction::Launch(_), Outcome::Failed(error)) => {
            tabs::launch_ended(
                step,
                id,
                &LaunchEnd::Died { how: format!("could not be started: {error}") },
                &Output::Empty,
            );
        }
        (TabAction::Launch(_), Outcome::NoRoom) => tabs::wait_for_room(step, id),
        (TabAction::Launch(_), _) => tabs::launch_started(step, id),
        (TabAction::ReadOutput, Outcome::Output(output)) => tabs::still_not_ready(step, id, &output),
        (TabAction::Health { run, .. }, outcome) => shells::health_checked(step, id, *run, &outcome),
        (TabAction::CheckAccess, outcome) => plan::access_checked(step, id, outcome),
        (TabAction::Rebind { .. }, outcome) => peers::receipt_arrived(step, id, outcome),
        (TabAction::Probe, outcome) => tabs::probe_ended(step, id, &outcome),
        // What came of a delivery or a stop is the provider's to say.
        _ => {}
    }
}
