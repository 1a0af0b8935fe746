//! Hands the outcome of each effect to the room that started it.

use crate::{
    ids::{EffectId, Nonce, TabId},
    input::{LandingOutcome, Outcome, TabOutcome, TeamOutcome},
    rules::{
        forge, landing, notices, oversight, peers, plan, repository, shells, step::Step, tabs, tasks, team, warm_lanes,
    },
    state::{Effect, TabAction},
};

/// Panics on an outcome of another effect's kind, which is a bug in the daemon.
pub(super) fn effect_ended(step: &mut Step, id: EffectId, outcome: Outcome) {
    use Outcome::*;
    let Some(effect) = step.finish_effect(id) else { return };
    match (effect, outcome) {
        (Effect::Tab { tab, launch, action }, Tab(outcome)) => tab_action_ended(step, tab, &launch, action, outcome),
        (Effect::Lane { task, action, .. }, Lane(outcome)) => tasks::lane_action_ended(step, &task, action, outcome),
        (Effect::Stage { check, .. }, Landing(LandingOutcome::Stage(result))) => {
            landing::wave_staged(step, check, result)
        }
        (Effect::Advance { .. }, Landing(LandingOutcome::Advance(result))) => landing::wave_advanced(step, result),
        (Effect::ReleaseGate { .. }, Landing(LandingOutcome::ReleaseGate(result))) => {
            landing::release_gate_ran(step, result)
        }
        (Effect::ReadTip, Landing(LandingOutcome::ReadTip(result))) => tasks::tip_read(step, result),
        (Effect::RemoveStage, Landing(LandingOutcome::RemoveStage)) => landing::stage_removed(step),
        (Effect::PrepareCanonical, Team(TeamOutcome::PrepareCanonical(result))) => {
            team::canonical_prepared(step, result)
        }
        (Effect::RemoveCanonical, Team(TeamOutcome::RemoveCanonical(removal))) => {
            team::canonical_removed(step, removal)
        }
        (Effect::Test { .. }, Team(TeamOutcome::Test(results))) => plan::reports_tested(step, results),
        (Effect::Snapshot { task }, Team(TeamOutcome::Snapshot(result))) => plan::snapshot_taken(step, &task, result),
        (Effect::Survey { is_last, .. }, Team(TeamOutcome::Survey(survey))) => {
            repository::surveyed(step, survey, is_last)
        }
        (Effect::Notify { notice, .. }, Team(TeamOutcome::Notify(result))) => notices::push_ended(step, notice, result),
        (Effect::CountCommits { .. }, Team(TeamOutcome::CountCommits(counts))) => {
            oversight::commits_counted(step, counts)
        }
        (Effect::Forge(action), Outcome::Forge(outcome)) => forge::action_ended(step, action, outcome),
        (Effect::HandOver { peer, worker, .. }, Team(TeamOutcome::HandOver(result))) => {
            peers::handed_over(step, &peer, *worker, result)
        }
        (Effect::WarmUp { path }, Team(TeamOutcome::WarmUp(bytes))) => warm_lanes::warmed_up(step, path, bytes),
        (Effect::GiveUpWarmLanes { .. }, Team(TeamOutcome::GiveUpWarmLanes)) => {}
        (Effect::Forget { .. }, Team(TeamOutcome::Forget)) => {}
        (effect, outcome) => unreachable!("{outcome:?} is no outcome of {}", effect.name()),
    }
}

/// An outcome for a launch that has ended meanwhile is dropped.
fn tab_action_ended(step: &mut Step, id: TabId, nonce: &Nonce, action: TabAction, outcome: TabOutcome) {
    use TabAction::*;
    if step.team.tabs[&id].launch.as_ref().is_none_or(|launch| launch.nonce != *nonce) {
        return;
    }
    match (action, outcome) {
        (Launch(_), TabOutcome::Launch(result)) => tabs::launch_attempted(step, id, result),
        (ReadOutput, TabOutcome::ReadOutput(output)) => {
            tabs::still_not_ready(step, id, &output);
            oversight::output_read(step, id, &output);
        }
        (Probe, TabOutcome::Probe(pulse)) => tabs::probe_ended(step, id, pulse),
        (Health { run, .. }, TabOutcome::Health(result)) => shells::health_checked(step, id, run, result),
        (CheckAccess, TabOutcome::CheckAccess(result)) => plan::access_checked(step, id, result),
        (Rebind { .. }, TabOutcome::Rebind(result)) => peers::receipt_arrived(step, id, result),
        (
            Deliver { .. } | Interrupt | Permit { .. } | Stop | Shell(_) | Vacate { .. } | AllowPushes { .. },
            TabOutcome::Sent,
        ) => {}
        (action, outcome) => unreachable!("{outcome:?} is no outcome of {action:?}"),
    }
}
