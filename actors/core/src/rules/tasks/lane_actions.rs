//! Which action a task's lane needs next, and what each action's outcome means.

use super::{
    KEY,
    begin_and_end_attempt::finish_attempt,
    boundaries::{boundary_checked, confine_action},
    cleanup_debt::{recalled, removal_action, removal_ended},
    early_conflicts::{merge_tried, trial_merge},
    first_brief::send_brief,
    gate_results::lane_checked,
    holdups::{block_until_set_up, dispatch_again, hold_up},
    in_pods,
    transitions::{Transition, block_by_host, transition},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::{LaneFailure, LaneOutcome, Preparation, Removal, UnusableLane},
    prompts,
    rules::{
        evidence,
        gates::{self, RUN_GATE},
        messages, peers,
        step::{Signal, Step},
        warm_lanes,
    },
    state::{
        ActiveRun, Author, Cause, Claim, Effect, Landing, Lane, LaneAction, MessageKind, Phase, Status, Tab, Task,
        TaskOrigin, Wanted,
    },
    text::{clipped, escape_controls},
};

pub fn start_lane_actions(step: &mut Step) {
    let lanes =
        step.team.effects.values().filter_map(|pending| {
            if let Effect::Lane { task, .. } = &pending.effect { Some(task.clone()) } else { None }
        });
    let busy: std::collections::BTreeSet<TaskId> = lanes.collect();
    for id in step.team.tasks.current().keys_where(|task| task.lane.is_some() || task.attempt.is_some()) {
        if !busy.contains(&id)
            && let Some(action) = next_lane_action(step, &id)
        {
            // Both compare the lane with the destination as it is from now on.
            if matches!(action, LaneAction::Check { .. } | LaneAction::TryMerge { .. }) {
                step.team.tasks_mut(KEY)[&id].may_conflict = false;
            }
            start_in_lane(step, &id, action);
        }
    }
}

fn next_lane_action(step: &mut Step, id: &TaskId) -> Option<LaneAction> {
    let task = &step.team.tasks[id];
    let worker = task.attempt.as_ref().map(|attempt| &step.team.tabs[&attempt.worker]);
    let is_misplaced =
        task.lane.as_ref().is_some_and(|lane| lane.peer.is_some() && lane.peer != peers::peer_of_attempt(step, id));
    if let Some(seat) = in_pods::seat_to_leave(step, task) {
        let is_used = step.team.tabs.current().values().any(|tab| tab.launch.is_some() && tab.is_on(seat));
        return (!is_used).then_some(LaneAction::Recall { then_remove: false });
    }
    match task.phase() {
        _ if step.team.awaits_its_warm_lane(task) => None,
        Some(Phase::Preparing) if is_misplaced => {
            (!has_an_agent(step, task)).then_some(LaneAction::Recall { then_remove: false })
        }
        Some(_) if in_pods::waits_for_a_pod(step, task) => trial_merge(task),
        Some(Phase::Preparing) => {
            (step.team.plan.canonical_ready && !has_an_agent(step, task)).then(|| preparation(step, id))
        }
        // The processes of a Worker that is being stopped may still write to the lane.
        Some(_) if worker.and_then(|tab| tab.launch.as_ref()).is_some_and(|launch| launch.stopping) => None,
        _ if task.awaits_a_retry() && task.holdup.as_ref().is_some_and(|holdup| holdup.blame.is_git) => None,
        _ if task.attempt.as_ref().is_some_and(|attempt| attempt.watch.is_due) => Some(confine_action(step, id)),
        _ if task.awaits_a_retry() || task.yields_to.is_some() => None,
        _ if let Some(trial) = trial_merge(task) => Some(trial),
        _ if task.pending_review().is_some() => None,
        Some(Phase::Checking(claim)) => Some(check_action(step, task, claim)),
        None if task.holdup.is_some() && matches!(task.status, Status::Blocked { .. }) => {
            Some(LaneAction::SetUp { is_unused: task.lane.as_ref()?.base.is_none() })
        }
        None if task.is_final() && task.lane.as_ref()?.cleanup.is_none() && is_vacant(step, task) => {
            Some(removal_action(step, id))
        }
        _ => None,
    }
}

fn has_an_agent(step: &Step, task: &Task) -> bool {
    let is_there = |tab: &Tab| match (&task.lane, &tab.launch) {
        (Some(lane), Some(launch)) => launch.folder == lane.path,
        (None, Some(_)) => {
            tab.task.as_ref().and_then(|id| step.team.tasks.get(id)).is_some_and(|own| own.in_place.is_some())
        }
        (_, None) => false,
    };
    step.team.tabs.current().values().any(|tab| tab.shell.is_none() && is_there(tab))
}

/// Whether the lane can be removed: no agent runs in it, and no closing shell is still inside.
fn is_vacant(step: &Step, task: &Task) -> bool {
    let Some(lane) = &task.lane else { return false };
    let is_inside = |tab: &Tab| {
        let is_in_its_copy = tab.remote.as_ref().is_some_and(|remote| remote.branch.as_ref() == Some(&lane.branch));
        tab.launch.as_ref().is_some_and(|launch| {
            is_in_its_copy || launch.folder.starts_with(&lane.path) || tab.folder.starts_with(&lane.path)
        })
    };
    !has_an_agent(step, task)
        && !step.team.tabs.current().values().any(|tab| is_inside(tab) && tab.wanted == Wanted::Closed)
}

fn preparation(step: &mut Step, id: &TaskId) -> LaneAction {
    let peer = peers::peer_of_attempt(step, id);
    step.team.tasks_mut(KEY)[id].lane.iter_mut().for_each(|lane| lane.peer.clone_from(&peer));
    let (number, task) = (step.next_number(), &step.team.tasks[id]);
    let has_tools =
        task.attempt.as_ref().is_none_or(|attempt| step.team.provider_of(&step.team.tabs[&attempt.worker]).tools);
    let is_unused = task.lane.as_ref().map_or(task.attempts == 1, |lane| lane.base.is_none());
    // A command cannot be asked to fix what its last run left behind, so its lane is reset to the tip.
    let starts_over = !is_unused && task.spec.run.is_some() && !task.is_acceptance();
    LaneAction::Prepare {
        set_up: is_unused || starts_over,
        skills: task.spec.skills.clone(),
        attach: (!has_tools).then(|| (task.spec.edit.clone(), task.spec.read.clone())),
        unless: task.spec.unless.clone().filter(|_| is_unused),
        afresh: starts_over.then(|| step.team.config.recovery_ref(id, number)),
    }
}

fn check_action(step: &Step, task: &Task, claim: &Claim) -> LaneAction {
    let (spec, settings) = (&task.spec, &step.team.config.settings);
    let message = |body: &str| {
        let body = escape_controls(&clipped(&step.redacted(body), 4000));
        format!("{}\n\n{body}", prompts::commit_subject(&step.redacted(&spec.title)))
    };
    let edits = task.attempt.as_ref().map(|attempt| attempt.edits.clone()).filter(|edits| !edits.is_empty());
    let has_failed = spec.run.is_some() && task.checks.iter().any(|check| check.gate == RUN_GATE && !check.ok);
    LaneAction::Check {
        edits: edits.map(|edits| (edits, message(&claim.summary))),
        commit_all: spec.run.as_ref().filter(|_| spec.commits).map(|command| message(&format!("Made by: {command}"))),
        contracts: (task.origin == TaskOrigin::Map).then(|| settings.contracts.clone()),
        base: task.lane.as_ref().and_then(|lane| lane.base.clone()),
        baseline: task.lane.as_ref().and_then(|lane| lane.baseline.clone().or(lane.base.clone())),
        mends: task.lane.as_ref().and_then(|lane| lane.mends.clone()),
        catches_up: task.lane.is_some()
            && task.holdup.as_ref().is_some_and(|holdup| holdup.blame.cause == Cause::Destination),
        files: spec.files.clone(),
        wants_diff: step.team.wants_second_review(task),
        evidence: evidence::order_for(task).filter(|_| !has_failed).map(Box::new),
        commands: match has_failed {
            true => Vec::new(),
            false => gates::commands(spec, settings)
                .into_iter()
                .chain(gates::suite_gate(settings).filter(|_| task.in_place.is_some()))
                .collect(),
        },
    }
}

pub(super) fn start_in_lane(step: &mut Step, id: &TaskId, action: LaneAction) {
    let (task, config) = (&step.team.tasks[id], &step.team.config);
    let (path, branch) = match (&task.lane, &task.in_place, &action) {
        (Some(lane), ..) => (lane.path.clone(), lane.branch.clone()),
        (None, None, _) | (None, _, LaneAction::Remove { .. }) => return,
        (None, Some(_), _) => (config.canonical(), config.place.destination.clone()),
    };
    let peer = task.lane.as_ref().and_then(|lane| lane.peer.clone());
    step.start_effect(Effect::Lane { task: id.clone(), path, branch, target: task.target(), peer, action });
}

pub fn lane_action_ended(step: &mut Step, id: &TaskId, action: LaneAction, outcome: LaneOutcome) {
    if step.team.tasks[id].is_a_builders_lane() && !matches!(action, LaneAction::Remove { .. }) {
        return super::builders::builders_action_ended(step, id, outcome);
    }
    match (action, outcome) {
        (LaneAction::Prepare { set_up, unless, .. }, LaneOutcome::Prepare(result)) => match result {
            Ok(Preparation::Ready(prepared)) => send_brief(step, id, set_up, prepared),
            Ok(Preparation::Needless) => complete_as_needless(step, id, &unless.unwrap_or_default()),
            // Only another pod can show whether the setup works now.
            Err(LaneFailure::HeldUp(blame)) if in_pods::is_in_pods(step, &step.team.tasks[id]) => {
                hold_up(step, std::slice::from_ref(id), blame)
            }
            Err(LaneFailure::HeldUp(blame)) => block_until_set_up(step, id, blame),
            Err(LaneFailure::Unusable(UnusableLane(error))) => block_as_unusable(step, id, set_up, &error),
        },
        (LaneAction::SetUp { .. }, LaneOutcome::SetUp(result)) => match result {
            Err(LaneFailure::HeldUp(blame)) => hold_up(step, std::slice::from_ref(id), blame),
            // The dispatch prepares the lane again, and blocks the task if that fails.
            Ok(()) | Err(LaneFailure::Unusable(_)) => dispatch_again(step, id),
        },
        (LaneAction::Confine { recovery, .. }, LaneOutcome::Confine(result)) => {
            boundary_checked(step, id, &recovery, result)
        }
        (LaneAction::Check { .. }, LaneOutcome::Check(result)) => lane_checked(step, id, result),
        (LaneAction::TryMerge { commit, .. }, LaneOutcome::TryMerge(collision)) => {
            merge_tried(step, id, &commit, collision)
        }
        (LaneAction::Fetch, LaneOutcome::Fetch) => {}
        (LaneAction::Recall { then_remove }, LaneOutcome::Recall(result)) => recalled(step, id, then_remove, result),
        (LaneAction::Inspect { death }, LaneOutcome::Inspect(result)) => {
            let text = prompts::worker_lost(&step.team.tasks[id], &death, &result);
            messages::tell_seat(step, Author::Host, MessageKind::WorkerLost, Some(id.clone()), text);
        }
        (LaneAction::Remove { .. }, LaneOutcome::Remove(removal)) => removal_ended(step, id, removal),
        (LaneAction::Remove { .. }, LaneOutcome::KeptWarm(bytes)) => {
            let path = step.team.tasks[id].lane.as_ref().map(|lane| lane.path.clone());
            removal_ended(step, id, Removal::Removed);
            path.into_iter().for_each(|path| warm_lanes::output_kept(step, path, bytes));
        }
        (action, outcome) => unreachable!("{outcome:?} is no outcome of {action:?}"),
    }
}

fn complete_as_needless(step: &mut Step, id: &TaskId, unless: &str) {
    let note = format!("there was nothing to do, since this passed: {unless}");
    let status = Status::Done { landing: Landing::Nothing { note: note.clone() }, overridden: None };
    transition(step, id, Transition::to(status, EventKind::TaskCompleted, note));
    finish_attempt(step, id, Wanted::Closed);
    step.signal(Signal::NothingToLand(id.clone()));
}

fn block_as_unusable(step: &mut Step, id: &TaskId, is_first_use: bool, error: &str) {
    // A task that never began in canonical may be dispatched to a lane next time.
    let in_place = step.team.tasks_mut(KEY)[id].in_place.take_if(|in_place| is_first_use && in_place.base.is_none());
    let what = if in_place.is_some() { "it cannot start in canonical" } else { "its lane could not be set up" };
    block_by_host(step, id, format!("{what}: {error}"));
}

/// Makes the branch of each selected Blueprint run the lane of its acceptance task, so that it is cleaned up and listed
/// like any lane.
pub fn give_run_branches_a_lane(step: &mut Step, is_wanted: impl Fn(u64) -> bool) {
    let runs = step.team.blueprints.values().filter_map(|blueprint| blueprint.running.clone());
    for ActiveRun { number, branch, began, .. } in runs.filter(|run| is_wanted(run.number)).collect::<Vec<_>>() {
        for id in step
            .team
            .tasks
            .current()
            .keys_where(|task| task.is_acceptance() && task.run_number() == Some(number) && !task.is_final())
        {
            let lane = Lane::new(step.team.config.lane_path(&id), branch.clone(), began);
            step.team.tasks_mut(KEY)[&id].lane.get_or_insert(lane);
        }
    }
}
