//! The Cartographer. Each of its jobs is a task beside the plan, which the host starts and the Orchestrator reviews.

use std::path::Path;

use super::{Answer, step::Step};
use crate::{
    api::{Code, EventKind, MapOrder, Refusal},
    ids::{TabId, TaskId},
    limits, paths, prompts,
    state::{Author, Down, MessageKind, Origin, Role, Seat, Status, Tab, Task, TaskSpec, Team},
};

/// Begins the id of each job.
pub(super) const PREFIX: &str = "map";

/// Of the workspace's open Teams: one that has a Cartographer at work, else one with live agents, else any. Among
/// equals it is the most recent. An idle Cartographer is no live agent.
pub fn team_for_the_map<'a>(teams: &[&'a Team], git_folder: &Path) -> Option<&'a Team> {
    let is_live = |tab: &Tab| tab.can_be_steered() && tab.role != Role::Cartographer && tab.down.is_none();
    let is_mapping =
        |team: &Team| team.tasks.current().values().any(|task| task.origin == Origin::Map && !task.is_final());
    let own = teams
        .iter()
        .copied()
        .filter(|team| team.is_open() && team.workflow().uses_lanes && team.charter.place.git_folder == git_folder);
    own.max_by_key(|team| (is_mapping(team), team.open_tabs().any(is_live), team.charter.created_at))
}

impl Step {
    pub(super) fn order_map(&mut self, by: Author, order: MapOrder) -> Result<Answer, Refusal> {
        if let Some(path) = order.focus.iter().find(|path| paths::leaves_the_repository(path)) {
            let reason = format!("The focus {path:.200} is not a path inside the repository.");
            return Err(Code::BadRequest.because(reason, "Name it from the top: `nightcrew map create src/billing`."));
        }
        let brief = prompts::map_brief(&self.team, &order);
        limits::require_text("description", &brief, "`nightcrew map create --description TEXT`")?;
        self.require_unpaused()?;
        self.require_room()?;
        let MapOrder { is_refresh, provider, model, .. } = order;
        let spec = TaskSpec { brief, provider, model, ..prompts::map_task(&self.team, is_refresh) };
        self.manager_provider(&self.team.charter.settings.cast(Role::Cartographer, Some(&spec)).0)?;
        self.fill_the_seat()?;
        let is_open = |task: &Task| task.origin == Origin::Map && !task.is_final() && task.accepted_commit().is_none();
        let id = match self.team.tasks.current().keys_where(is_open).pop() {
            Some(id) => self.add_to_job(id, &by, spec.brief)?,
            None => {
                self.team.counter.maps += 1;
                let id = TaskId(format!("{PREFIX}.{}", self.team.counter.maps));
                let task = Task::new(TaskSpec { id: id.clone(), ..spec }, self.number(), Origin::Map);
                self.team.tasks.insert(task);
                id
            }
        };
        self.task_event(
            &id,
            EventKind::MapOrdered,
            format!("{by} wants the map {}", if is_refresh { "refreshed" } else { "created" }),
        );
        Ok(Answer::Team)
    }

    /// A seat that the owner took, or gave to the rules, is not empty.
    fn fill_the_seat(&mut self) -> Result<(), Refusal> {
        if self.team.plan.seat == Seat::Agent && self.team.seat() != Seat::Agent {
            self.require_agent_seat()?;
            self.open_manager(Role::Orchestrator)?;
            self.event(EventKind::SeatChanged, "an agent has the Orchestrator's seat again");
        }
        Ok(())
    }

    fn add_to_job(&mut self, id: TaskId, by: &Author, brief: String) -> Result<TaskId, Refusal> {
        let task = &mut self.team.tasks[&id];
        task.spec.brief += &format!("\n\nAsked for later: {brief}");
        limits::require_text("brief of the Cartographer's job", &task.spec.brief, "`nightcrew task show ID`")?;
        let task = &self.team.tasks[&id];
        match task.attempt.as_ref().map(|attempt| &self.team.tabs[&attempt.worker]) {
            Some(tab) if tab.down != Some(Down::Parked) => {
                let (tab, was_handed_in) = (tab.id, task.status != Status::InProgress);
                if was_handed_in {
                    self.reopen(&id, "it has been asked for more");
                }
                // Otherwise it is in the brief that is still to be written.
                if self.team.tasks[&id].phase() != Some(&crate::state::Phase::Preparing) {
                    self.queue(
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
                self.grant_retry(&id, by)?;
                self.return_to_pending(&id, "it has been asked for again");
            }
        }
        Ok(id)
    }

    /// The Team's own, unless the job wants another provider.
    pub(super) fn cartographer_for(&mut self, id: &TaskId) -> TabId {
        let spec = &self.team.tasks[id].spec;
        let (provider, model) = self.team.charter.settings.cast(Role::Cartographer, Some(spec));
        let (names_provider, names_model) = (spec.provider.is_some(), spec.model.is_some());
        match self.team.manager(Role::Cartographer).map(|tab| (tab.id, tab.provider == provider || !names_provider)) {
            Some((tab, true)) => {
                if names_model {
                    self.team.tabs[&tab].model = model;
                }
                tab
            }
            other => {
                other.into_iter().for_each(|(tab, _)| self.close(tab));
                self.open_tab(Role::Cartographer, provider, model, self.team.charter.canonical())
            }
        }
    }

    /// Between jobs it keeps its conversation, and has no process.
    pub(super) fn rest_cartographer(&mut self, id: TabId) {
        self.stop(id);
        self.return_messages(id);
        let (canonical, tab) = (self.team.charter.canonical(), &mut self.team.tabs[&id]);
        (tab.task, tab.folder, tab.delivery, tab.down) = (None, canonical, None, Some(Down::Stopped));
    }
}
