//! When the repository is read, and which lanes should not change meanwhile.

use super::{
    KEY,
    differences::{doubt, report_differences},
};
use crate::{
    ids::{TabId, TaskId},
    input::{LaneFacts, Survey},
    rules::{step::Step, tabs},
    state::{Effect, GoState, LaneAction, Memory, Phase, Role, Tab, Task},
};

/// Managers count too, since they have a shell. An agent on a peer has only a copy of the repository.
fn may_write(tab: &Tab) -> bool {
    tab.shell.is_none() && !tab.role.only_answers() && tab.remote.is_none()
}

fn is_a_survey(effect: &Effect) -> bool {
    matches!(effect, Effect::Survey { .. })
}

/// Whether nothing that has happened so far can still raise the notice, and none is open.
pub fn is_trusted(step: &Step) -> bool {
    !step.team.repository.is_in_doubt() && !step.team.repository.is_due && !step.team.has_effect(is_a_survey)
}

/// Asks for the first reading if there is none. A manager in the middle of its conversation does not wait for it, so
/// that a message to it is under way when the sender is answered. The reading is done long before a model has replied.
pub fn is_ready_for_turn(step: &mut Step, id: TabId) -> bool {
    let lacks_a_reading = may_write(&step.team.tabs[&id]) && step.team.repository.seen.is_none();
    if lacks_a_reading && !step.team.has_effect(is_a_survey) {
        step.team.repository_mut(KEY).is_due = true;
    }
    let awaits_a_snapshot = step.team.has_effect(|effect| matches!(effect, Effect::Snapshot { .. }));
    let tab = &step.team.tabs[&id];
    let waits = tab.role.takes_tasks() || tab.role == Role::Challenger || tab.memory == Memory::New;
    !((lacks_a_reading && waits) || awaits_a_snapshot || step.team.is_guard_changing(id))
}

pub fn turn_ended(step: &mut Step, id: TabId) {
    if may_write(&step.team.tabs[&id]) {
        step.team.repository_mut(KEY).is_due = true;
    }
}

/// The gates have run the Worker's code, and its lane should now stay as they found it.
pub fn lane_checked(step: &mut Step, id: &TaskId, facts: Option<&LaneFacts>) {
    step.team.repository_mut(KEY).is_due = true;
    let Some(facts) = facts else { return };
    if step.team.tasks[id].lane.is_some() {
        step.team
            .repository_mut(KEY)
            .resting
            .insert(id.clone(), facts.dirty.iter().chain([&facts.head]).cloned().collect());
    }
    if !step.team.gos.values().any(|go| go.state == GoState::Given) {
        doubt(
            step,
            facts
                .unclaimed_tags
                .iter()
                .map(|tag| format!("the tag {tag} was made and pushed, which needs a GO unless it was you"))
                .collect(),
        );
    }
}

fn is_resting(step: &Step, task: &Task) -> bool {
    let is_written = |effect: &Effect| {
        effect.is_for_lane(&task.spec.id)
            && !matches!(effect, Effect::Lane { action: LaneAction::TryMerge { .. } | LaneAction::Remove { .. }, .. })
    };
    task.lane.is_some() && !step.team.is_worked_on(task) && !step.team.has_effect(is_written)
}

fn is_anyone_at_work(step: &Step) -> bool {
    let is_busy = |tab: &Tab| {
        tab.is_in_a_turn()
            || tab.delivery.is_some()
            || tabs::has_a_turn_due(step, tab)
            || step.team.awaits_a_command(tab)
    };
    step.team.open_tabs().any(|tab| may_write(tab) && tab.live().is_some() && is_busy(tab))
        || step
            .team
            .tasks
            .current()
            .values()
            .any(|task| matches!(task.phase(), Some(Phase::Checking(_))) && task.holdup.is_none())
}

pub fn watch(step: &mut Step) {
    let resting = step.team.repository.resting.keys();
    let woken = resting.filter(|id| !step.team.tasks.current().get(id).is_some_and(|task| is_resting(step, task)));
    for id in woken.cloned().collect::<Vec<_>>() {
        step.team.repository_mut(KEY).resting.remove(&id);
    }
    let watch = &step.team.repository;
    if step.team.has_effect(is_a_survey) {
        return;
    }
    // An agent that has died or was closed has ended no turn, so there is one more reading when the last one stops.
    let is_last = watch.seen.is_some() && !is_anyone_at_work(step);
    if watch.is_due || is_last {
        let since = watch.seen.as_ref().and_then(|seen| seen.tip.clone());
        let lane_of = |id: &TaskId| Some((id.clone(), step.team.tasks[id].lane.as_ref()?.path.clone()));
        let resting = watch.resting.keys().filter_map(lane_of).collect();
        step.team.repository_mut(KEY).is_due = false;
        step.start_effect(Effect::Survey { since, resting, is_last });
    }
}

pub fn surveyed(step: &mut Step, survey: Survey, is_last: bool) {
    report_differences(step, survey);
    // What changes from now on is the owner's doing.
    if is_last && !step.team.repository.is_due && !is_anyone_at_work(step) {
        step.team.repository_mut(KEY).seen = None;
    }
}

pub fn stop_watching(step: &mut Step) {
    step.abandon_effects(is_a_survey);
    let watch = step.team.repository_mut(KEY);
    (watch.seen, watch.is_due) = (None, false);
    watch.resting.clear();
}
