//! The lane of a Worker that builds without a task: preparing it, watching canonical meanwhile, and passing it on to a
//! task or to cleanup.

use super::{
    KEY,
    lane_actions::start_in_lane,
    transitions::{Transition, add_note, create, delete, transition},
};
use crate::{
    api::{Code, EventKind, Refusal},
    ids::{TabId, TaskId},
    input::{LaneFailure, LaneOutcome, Preparation, UnusableLane},
    prompts,
    rules::{messages, notices, preconditions::require_disk_space, step::Step, tabs},
    state::{
        Author, BuildersLane, Lane, LaneAction, MessageKind, Status, Subject, Task, TaskOrigin, TaskSpec, Wanted,
        touched_paths,
    },
};

pub(super) fn add_lane(step: &mut Step, worker: TabId, request: &str) -> Result<BuildersLane, Refusal> {
    require_disk_space(step)?;
    // No task of a plan can have this id, since theirs have no dot.
    let name = step.team.tabs[&worker].name.clone();
    let holder = TaskId(format!("{name}.lane"));
    create(
        step,
        TaskSpec { id: holder.clone(), title: name, brief: request.to_owned(), ..TaskSpec::default() },
        TaskOrigin::Builder,
    );
    Ok(BuildersLane { holder, is_ready: false, canonical: Default::default(), is_look_due: false })
}

fn builder_of(step: &Step, holder: &TaskId) -> Option<TabId> {
    let builds_there = |tab: &&crate::state::Tab| tab.builders_lane().is_some_and(|lane| lane.holder == *holder);
    step.team.open_tabs().filter(|tab| tab.wanted == Wanted::Running).find(builds_there).map(|tab| tab.id)
}

fn change_lane(step: &mut Step, worker: TabId, change: impl FnOnce(&mut BuildersLane)) {
    step.team.taskless_mut(KEY, worker).as_mut().and_then(|work| work.lane.as_mut()).map(change);
}

pub fn tend_builders_lanes(step: &mut Step) {
    for id in step.team.tasks.current().keys_where(Task::is_a_builders_lane) {
        let holder = &step.team.tasks[&id];
        match builder_of(step, &id) {
            _ if step.team.has_effect(|effect| effect.is_for_lane(&id)) => {}
            Some(worker) => prepare_or_look(step, &id, worker),
            None if holder.lane.is_none() => delete(step, &id),
            None if holder.is_final() => {}
            None => {
                let detail = "its builder is closed, so the lane is cleared away unless it holds work";
                transition(step, &id, Transition::to(Status::Cancelled, EventKind::TaskReleased, detail));
            }
        }
    }
}

fn prepare_or_look(step: &mut Step, id: &TaskId, worker: TabId) {
    let tab = &step.team.tabs[&worker];
    let Some(&BuildersLane { is_ready, is_look_due, .. }) = tab.builders_lane() else { return };
    if !is_ready && tab.launch.is_none() && step.team.plan.canonical_ready {
        let new = Lane::new(step.team.config.lane_path(id), step.team.config.lane_branch(id), step.next_number());
        let lane = step.team.tasks_mut(KEY)[id].lane.get_or_insert(new);
        let (path, set_up) = (lane.path.clone(), lane.base.is_none());
        tabs::move_to_folder(step, worker, path);
        start_in_lane(
            step,
            id,
            LaneAction::Prepare { set_up, skills: Vec::new(), attach: None, unless: None, afresh: None },
        );
    } else if is_ready && is_look_due {
        change_lane(step, worker, |lane| lane.is_look_due = false);
        start_in_lane(step, id, LaneAction::Inspect { death: String::new() });
    }
}

pub(super) fn builders_action_ended(step: &mut Step, id: &TaskId, outcome: LaneOutcome) {
    let Some(worker) = builder_of(step, id) else { return };
    match outcome {
        LaneOutcome::Prepare(Ok(Preparation::Ready(prepared))) => {
            let lane = step.team.tasks_mut(KEY)[id].lane.as_mut().expect("it has just been prepared");
            lane.baseline.get_or_insert(prepared.base.clone());
            lane.base.get_or_insert(prepared.base);
            let text = format!("lane ready at {}", lane.path.display());
            step.tab_event(worker, EventKind::LaneReady, text);
            let is_open = step.team.is_open();
            change_lane(step, worker, |lane| (lane.is_ready, lane.canonical) = (is_open, prepared.canonical));
        }
        LaneOutcome::Prepare(Err(LaneFailure::HeldUp(blame))) => give_up_lane(step, worker, &blame.reason),
        LaneOutcome::Prepare(Err(LaneFailure::Unusable(UnusableLane(error)))) => give_up_lane(step, worker, &error),
        LaneOutcome::Inspect(Ok(facts)) => {
            let tab = &step.team.tabs[&worker];
            let before = tab.builders_lane().map(|lane| &lane.canonical);
            let changed = before.map(|before| touched_paths(before, &facts.canonical)).unwrap_or_default();
            if !changed.is_empty() {
                let text = prompts::builder_strayed(&step.team, tab, &changed);
                notices::close(step, &Subject::Warning(worker));
                notices::raise(step, Subject::Warning(worker), text);
            }
            change_lane(step, worker, |lane| lane.canonical = facts.canonical);
        }
        // A lane that cannot be read is found out when it becomes a task's, or is removed.
        _ => {}
    }
}

fn give_up_lane(step: &mut Step, worker: TabId, why: &str) {
    let tab = &step.team.tabs[&worker];
    let text = format!("{} is closed, since its lane could not be set up: {why}", tab.name);
    let parent = tab.taskless.as_ref().map_or(Author::Owner, |work| work.parent.clone());
    messages::tell_author(step, &parent, Author::Host, MessageKind::WorkerLost, None, text);
    tabs::close(step, worker);
}

pub(super) fn builders_turn_ended(step: &mut Step, worker: TabId) {
    if step.team.tabs[&worker].builders_lane().is_some() {
        change_lane(step, worker, |lane| lane.is_look_due = true);
    }
}

/// A close may remove the lane, so a restored builder waits until it has been prepared again.
pub(super) fn release_builder(step: &mut Step, holder: &TaskId) {
    builder_of(step, holder).into_iter().for_each(|worker| change_lane(step, worker, |lane| lane.is_ready = false));
}

/// If the Worker is a builder, its lane becomes the task's, with all that is in it.
pub(super) fn pass_lane_to(step: &mut Step, worker: TabId, id: &TaskId) -> Result<(), Refusal> {
    let tab = &step.team.tabs[&worker];
    let Some(holder) = tab.builders_lane().map(|lane| lane.holder.clone()) else { return Ok(()) };
    if step.team.tasks[id].lane.is_some() || step.team.tasks[id].in_place.is_some() {
        let hint = format!(
            "Make a new task of its work: `nightcrew worker submit {} ID --criterion TEXT --test COMMAND`.",
            tab.name
        );
        return Err(Code::WrongStatus.because(
            format!("Task {id} has been worked on elsewhere, and {} has a lane of its own.", tab.name),
            hint,
        ));
    }
    // The row is deleted once nothing runs for it any more.
    step.abandon_effects(|effect| effect.is_for_lane(&holder));
    step.team.tasks_mut(KEY)[id].lane = step.team.tasks_mut(KEY)[&holder].lane.take();
    add_note(step, id, EventKind::PlanEdited, prompts::BUILT_ALREADY);
    Ok(())
}
