//! Bringing one closed Team back, as far as the machine still has what it needs.

use std::{collections::BTreeMap, path::PathBuf};

use super::{KEY, creating::free_name};
use crate::{
    api::EventKind,
    ids::TaskId,
    prompts,
    rules::{
        crons, forge, landing, messages, oversight,
        preconditions::require_approved,
        step::Step,
        tabs, tasks,
        tasks::{LaneOnDisk, RestoredLane, Transition},
    },
    state::{Author, Canonical, Lifecycle, MessageKind, Role, Status, Team, Wanted},
    text::listed,
};

/// What the daemon found on disk just before a restore.
#[derive(Clone, Debug, Default)]
pub struct FoundOnDisk {
    /// A missing folder that the Team cannot work without, if there is one.
    pub missing_folder: Option<PathBuf>,
    pub lacks_destination: bool,
    /// Where the destination is checked out now.
    pub checkout: Option<PathBuf>,
    /// A lane that is not listed is assumed to be intact.
    pub lanes: BTreeMap<TaskId, LaneOnDisk>,
}

/// `taken` has the names of the other Teams. Returns a warning for each thing that is not as it was.
pub fn restore(step: &mut Step, found: &FoundOnDisk, taken: &[String]) -> Vec<String> {
    let Team {
        config: _,
        life,
        tasks,
        tabs,
        crons: _,
        blueprints: _,
        gos: _,
        screens: _,
        last_word: _,
        warm: _,
        armed: _,
        peers: _,
        plan: _,
        waves: _,
        curator: _,
        counter: _,
        spending: _,
        surroundings: _,
        repository: _,
        pull_request: _,
        queue: _,
        notices: _,
        effects: _,
    } = step.team.clone();
    let Lifecycle::Closed(closure) = life else { return Vec::new() };
    *step.team.life_mut(KEY) = Lifecycle::Open;
    let mut warnings = Vec::from_iter(take_name(step, taken));
    step.event(EventKind::TeamRestored, format!("is restored from {}", closure.id));
    find_canonical(step, found);
    warnings.extend(found.missing_folder.iter().map(|folder| {
        let cure = "a manager starts with its notice's retry, and a Worker with `nightcrew task respawn ID`";
        format!("{} is gone, so no agent is started. Once it is back, {cure}.", folder.display())
    }));
    if found.lacks_destination {
        let (place, is_own) = (&step.team.config.place, !step.team.plan.canonical_ready);
        let next =
            if is_own { "It is made again where it first began, without what had landed" } else { "Make it again" };
        warnings.push(format!("The branch {} was deleted. {next}.", place.destination));
    }
    for id in tasks.current().keys_where(|task| task.lane.is_some()) {
        warnings.extend(take_lane_back(step, &id, found.lanes.get(&id).copied()));
    }
    let mut free = step.team.config.settings.max_agents.saturating_sub(step.other_agents);
    for id in tabs.current().keys_where(|tab| tab.wanted == Wanted::Running && tab.shell.is_none()) {
        let has_lane = |task: &TaskId| {
            step.team.tasks.current().get(task).is_some_and(|task| task.lane.is_some())
                && found.lanes.get(task).is_none_or(|lane| lane.has_folder)
        };
        let has_lane = step.team.tabs[&id].task.as_ref().is_some_and(has_lane);
        warnings.extend(tabs::restore_agent(step, id, has_lane, found.missing_folder.as_deref(), &mut free));
    }
    crons::skip_closed_time(step);
    forge::restored(step);
    oversight::restart_standstill_clock(step);
    brief_orchestrator(step, closure.by_orchestrator);
    warnings
}

fn take_name(step: &mut Step, taken: &[String]) -> Option<String> {
    let (old, new) = (step.team.config.name.clone(), free_name(&step.team.config.name, taken));
    (old != new).then(|| {
        step.team.config_mut(KEY).name.clone_from(&new);
        format!("Another Team is called {old} now, so this one is {new}.")
    })
}

/// The owner may have checked the destination out since the Team's own checkout was removed.
pub(super) fn find_canonical(step: &mut Step, found: &FoundOnDisk) {
    let own = step.team.config.canonical();
    match (&step.team.config.place.canonical, &found.checkout) {
        (Canonical::Own { .. }, Some(checkout)) if *checkout != own => {
            step.team.config_mut(KEY).place.canonical = Canonical::At(checkout.clone());
            *step.team.canonical_ready_mut(KEY) = true;
            for id in step.team.tabs.current().keys_where(|tab| tab.folder.starts_with(&own)) {
                tabs::move_to_folder(step, id, checkout.clone());
            }
        }
        (Canonical::Own { .. }, None) => *step.team.canonical_ready_mut(KEY) = false,
        _ => {}
    }
}

/// A result whose lane and branch are both gone can never land, so its task starts over.
pub(super) fn take_lane_back(step: &mut Step, id: &TaskId, on_disk: Option<LaneOnDisk>) -> Option<String> {
    let gone = match tasks::restore_lane(step, id, on_disk) {
        RestoredLane::AsItWas => return None,
        RestoredLane::BranchOnly(warning) => return Some(warning),
        RestoredLane::Lost(gone) => gone,
    };
    let task = &step.team.tasks[id];
    let had_a_result = task.accepted_commit().is_some() || matches!(task.status, Status::InReview { .. });
    if had_a_result && landing::leave_queue(step, id).is_ok() {
        let detail = "its lane and its branch were deleted while the Team was closed";
        tasks::transition(step, id, Transition::to(Status::Pending, EventKind::TaskReleased, detail));
        return Some(format!("{gone}, and its branch is gone, so the task is pending again."));
    }
    Some(format!("{gone}, and its branch is gone."))
}

/// The Orchestrator gets a turn only if the close ended attempts that it has to start again.
fn brief_orchestrator(step: &mut Step, closed_it: bool) {
    let Some(id) = step.team.open_tab_with_role(Role::Orchestrator).map(|tab| tab.id) else { return };
    if closed_it {
        tabs::forget_unfinished(step, id, |_| true);
    }
    let cut_off = step.team.tasks.current().keys_where(|task| {
        task.is_planned() && task.status == Status::Pending && step.team.former_worker(&task.spec.id).is_some()
    });
    if !cut_off.is_empty() && !closed_it && require_approved(step).is_ok() {
        let text = format!(
            "The Team was closed, and the owner has restored it. That ended the attempts at {}. \
                 `nightcrew task respawn ID` gives a task to the same Worker again, with its conversation and what its lane held.\n\n{}",
            listed(&cut_off),
            prompts::board(&step.team)
        );
        messages::queue(step, Author::Host, id, MessageKind::Restored, None, text);
    }
}
