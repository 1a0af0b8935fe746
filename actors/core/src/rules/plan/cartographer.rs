//! The Cartographer's jobs. Each is a task beside the plan, which the host starts and the Orchestrator reviews.

use std::path::Path;

use super::KEY;
use crate::{
    api::{EventKind, MapOrder},
    ids::TaskId,
    limits, paths, prompts,
    refusal::{Code, Refusal},
    rules::{
        messages,
        preconditions::{manager_provider, require_agent_capacity, require_disk_space, require_unpaused},
        step::{Answer, Step},
        tabs, tasks,
    },
    state::{Author, Down, MessageKind, Phase, Role, Seat, Status, Tab, Task, TaskOrigin, TaskSpec, Team},
};

/// Begins the id of each job.
pub const MAP_PREFIX: &str = "map";

/// Picks one of the workspace's open Teams: one with a Cartographer at work, else one with other live agents, else any.
/// The newest wins a tie.
pub fn team_for_the_map<'a>(teams: &[&'a Team], git_folder: &Path) -> Option<&'a Team> {
    let is_live = |tab: &Tab| tab.can_be_steered() && tab.role != Role::Cartographer && tab.down.is_none();
    let is_mapping =
        |team: &Team| team.tasks.current().values().any(|task| task.origin == TaskOrigin::Map && !task.is_final());
    let own = teams
        .iter()
        .copied()
        .filter(|team| team.is_open() && team.workflow().uses_lanes && team.config.place.git_folder == git_folder);
    own.max_by_key(|team| (is_mapping(team), team.open_tabs().any(is_live), team.config.created_at))
}

pub fn order_map(step: &mut Step, by: Author, order: MapOrder) -> Result<Answer, Refusal> {
    if let Some(path) = order.focus.iter().find(|path| paths::leaves_the_repository(path)) {
        let reason = format!("The focus {path:.200} is not a path inside the repository.");
        return Err(Code::BadRequest.because(reason, "Name it from the top: `nightcrew map create src/billing`."));
    }
    let brief = prompts::map_brief(&step.team, &order);
    limits::require_text("description", &brief, "`nightcrew map create --description TEXT`")?;
    require_unpaused(step)?;
    require_disk_space(step)?;
    let MapOrder { is_refresh, provider, model, .. } = order;
    let spec = TaskSpec { brief, provider, model, ..prompts::map_task(&step.team, is_refresh) };
    manager_provider(step, &step.team.config.settings.provider_for(Role::Cartographer, Some(&spec)).0)?;
    fill_the_seat(step)?;
    let is_open = |task: &Task| task.origin == TaskOrigin::Map && !task.is_final() && task.accepted_commit().is_none();
    let id = match step.team.tasks.current().keys_where(is_open).pop() {
        Some(id) => add_to_job(step, id, &by, spec.brief)?,
        None => {
            let id = TaskId(format!("{MAP_PREFIX}.{}", step.count(|counter| &mut counter.maps)));
            tasks::create(step, TaskSpec { id: id.clone(), ..spec }, TaskOrigin::Map);
            id
        }
    };
    step.task_event(
        &id,
        EventKind::MapOrdered,
        format!("{by} wants the map {}", if is_refresh { "refreshed" } else { "created" }),
    );
    Ok(Answer::Team)
}

/// Opens a new Orchestrator to review the job, if the Team's own was closed. A seat that the owner chose for themself
/// or the rules stays as it is.
fn fill_the_seat(step: &mut Step) -> Result<(), Refusal> {
    if step.team.plan.seat == Seat::Agent && step.team.seat() != Seat::Agent {
        require_agent_capacity(step)?;
        tabs::open_manager(step, Role::Orchestrator)?;
        step.event(EventKind::SeatChanged, "an agent has the Orchestrator's seat again");
    }
    Ok(())
}

fn add_to_job(step: &mut Step, id: TaskId, by: &Author, brief: String) -> Result<TaskId, Refusal> {
    let spec = step.team.spec_mut(KEY, &id);
    spec.brief += &format!("\n\nAsked for later: {brief}");
    limits::require_text("brief of the Cartographer's job", &spec.brief, "`nightcrew task show ID`")?;
    let task = &step.team.tasks[&id];
    match task.attempt.as_ref().map(|attempt| &step.team.tabs[&attempt.worker]) {
        Some(tab) if tab.down != Some(Down::Parked) => {
            let (tab, was_handed_in) = (tab.id, task.status != Status::InProgress);
            if was_handed_in {
                tasks::reopen(step, &id, "it has been asked for more");
            }
            // While the lane is being prepared no message is needed: the brief will include the addition.
            if step.team.tasks[&id].phase() != Some(&Phase::Preparing) {
                messages::queue(
                    step,
                    by.clone(),
                    tab,
                    MessageKind::Plan,
                    Some(id.clone()),
                    format!("Add this to your job, and report on both.\n\n{brief}"),
                );
            }
        }
        _ if task.status == Status::Pending => {}
        _ => {
            tasks::grant_retry(step, &id, by)?;
            tasks::return_to_pending(step, &id, "it has been asked for again");
        }
    }
    Ok(id)
}
