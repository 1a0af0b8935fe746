//! Bringing one closed Team back, as far as the machine still has what it needs.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    prompts::{self, listed},
    rules::{
        founding::free_name,
        step::{Step, Transition},
    },
    state::{Author, Canonical, Cleanup, Down, Life, Memory, MessageKind, Origin, Role, Status, Subject, Team, Wanted},
};

/// What was found on the machine just before a restore.
#[derive(Clone, Debug, Default)]
pub struct Bearings {
    /// A folder that the Team cannot work without.
    pub missing_folder: Option<PathBuf>,
    pub lacks_destination: bool,
    /// Where the destination is checked out now.
    pub checkout: Option<PathBuf>,
    /// A lane that is not listed is taken to be whole.
    pub lanes: BTreeMap<TaskId, LaneTraces>,
}

#[derive(Clone, Copy, Debug)]
pub struct LaneTraces {
    pub has_folder: bool,
    pub has_branch: bool,
}

impl Step {
    /// `taken` has the names of the other Teams. Returns a warning for each thing that is not as it was.
    pub(super) fn restore(&mut self, bearings: &Bearings, taken: &[String]) -> Vec<String> {
        let Team {
            charter: _,
            life,
            tasks,
            tabs,
            crons: _,
            blueprints: _,
            gos: _,
            screens: _,
            armed: _,
            peers: _,
            plan: _,
            waves: _,
            curator: _,
            counter: _,
            spending: _,
            surroundings: _,
            queue: _,
            notices: _,
            effects: _,
        } = self.team.clone();
        let Life::Closed(closure) = life else { return Vec::new() };
        self.team.life = Life::Open;
        let mut warnings = Vec::from_iter(self.take_name(taken));
        self.event(EventKind::TeamRestored, format!("is restored from {}", closure.id));
        self.find_canonical(bearings);
        warnings.extend(bearings.missing_folder.iter().map(|folder| {
            let cure = "a manager starts with its notice's retry, and a Worker with `nightcrew task respawn ID`";
            format!("{} is gone, so no agent is started. Once it is back, {cure}.", folder.display())
        }));
        if bearings.lacks_destination {
            let (place, is_own) = (&self.team.charter.place, !self.team.plan.canonical_ready);
            let next =
                if is_own { "It is made again where it first began, without what had landed" } else { "Make it again" };
            warnings.push(format!("The branch {} was deleted. {next}.", place.destination));
        }
        for id in tasks.current().keys_where(|task| task.lane.is_some()) {
            warnings.extend(self.take_lane_back(&id, bearings.lanes.get(&id).copied()));
        }
        let mut free = self.team.charter.settings.max_agents.saturating_sub(self.other_agents);
        for id in tabs.current().keys_where(|tab| tab.wanted == Wanted::Running && tab.shell.is_none()) {
            warnings.extend(self.take_member_back(id, bearings, &mut free));
        }
        self.skip_closed_time();
        self.team.plan.lull.since = None;
        self.brief_orchestrator(closure.by_orchestrator);
        warnings
    }

    fn take_name(&mut self, taken: &[String]) -> Option<String> {
        let (old, new) = (self.team.charter.name.clone(), free_name(&self.team.charter.name, taken));
        (old != new).then(|| {
            Arc::make_mut(&mut self.team.charter).name.clone_from(&new);
            format!("Another Team is called {old} now, so this one is {new}.")
        })
    }

    /// The owner may have checked the destination out since the Team's own checkout went.
    fn find_canonical(&mut self, bearings: &Bearings) {
        let own = self.team.charter.canonical();
        match (&self.team.charter.place.canonical, &bearings.checkout) {
            (Canonical::Own { .. }, Some(checkout)) if *checkout != own => {
                Arc::make_mut(&mut self.team.charter).place.canonical = Canonical::At(checkout.clone());
                self.team.plan.canonical_ready = true;
                for id in self.team.tabs.current().keys_where(|tab| tab.folder.starts_with(&own)) {
                    self.team.tabs[&id].folder.clone_from(checkout);
                }
            }
            (Canonical::Own { .. }, None) => self.team.plan.canonical_ready = false,
            _ => {}
        }
    }

    fn take_lane_back(&mut self, id: &TaskId, traces: Option<LaneTraces>) -> Option<String> {
        let LaneTraces { has_folder, has_branch } = traces.unwrap_or(LaneTraces { has_folder: true, has_branch: true });
        let task = &mut self.team.tasks[id];
        let (is_final, lane) = (task.is_final(), task.lane.as_mut()?);
        let had_folder = lane.cleanup != Some(Cleanup::BranchOnly);
        // A run's branch is no lane until its acceptance starts.
        if task.status == Status::Pending
            && !had_folder
            && matches!(task.origin, Origin::Run { is_acceptance: true, .. })
        {
            task.lane = None;
            return None;
        }
        lane.cleanup = lane.cleanup.take().filter(|_| is_final);
        if has_folder || (has_branch && !had_folder) {
            return None;
        }
        let gone = format!("The lane of {id}, {}, was deleted, moved or broken", lane.path.display());
        if has_branch {
            lane.cleanup = is_final.then_some(Cleanup::BranchOnly);
            return Some(format!("{gone}. Its commits are still on the branch {}.", lane.branch));
        }
        task.lane = None;
        let had_a_result = task.accepted_commit().is_some() || matches!(task.status, Status::InReview { .. });
        self.task_event(id, EventKind::LaneRemoved, "lane deleted by hand");
        if had_a_result && self.leave_waves(id).is_ok() {
            let detail = "its lane and its branch were deleted while the Team was closed";
            self.transition(id, Transition::to(Status::Pending, EventKind::TaskReleased, detail));
            return Some(format!("{gone}, and its branch is gone, so the task is pending again."));
        }
        Some(format!("{gone}, and its branch is gone."))
    }

    fn take_member_back(&mut self, id: TabId, bearings: &Bearings, free: &mut usize) -> Option<String> {
        let tab = &self.team.tabs[&id];
        let (name, resumes) = (tab.name.clone(), self.team.provider_of(tab).resumes);
        let has_lane = tab.task.as_ref().is_some_and(|task| {
            self.team.tasks[task].lane.is_some() && bearings.lanes.get(task).is_none_or(|lane| lane.has_folder)
        });
        let (canonical, tab) = (self.team.charter.canonical(), &mut self.team.tabs[&id]);
        let is_worker = tab.role.takes_tasks();
        if is_worker && !has_lane {
            tab.folder = canonical;
        }
        if is_worker && matches!(tab.down, Some(Down::Parked | Down::Stopped)) {
            return None;
        }
        (tab.down, tab.resting_until, tab.failures) = (None, None, 0);
        // Its copy of the lane is gone, so it starts when its task does.
        if tab.remote.as_ref().is_some_and(|remote| remote.reading.is_none()) {
            tab.down = Some(Down::Parked);
            return Some(format!("{} is on a peer, and starts when its task is dispatched or bounced.", tab.name));
        }
        *free += usize::from(tab.remote.is_some());
        let obstacle = match &bearings.missing_folder {
            Some(folder) => Some(format!("{} is gone", folder.display())),
            None => (*free == 0).then(|| "max_agents leaves no room for it".to_owned()),
        };
        let forgets = !resumes && tab.memory != Memory::New;
        if forgets {
            tab.memory = Memory::Cleared;
        }
        let Some(obstacle) = obstacle else {
            *free -= 1;
            return forgets.then(|| {
                format!("The provider of {name} keeps no conversation, so {name} is told where its work stands.")
            });
        };
        tab.down = Some(Down::Parked);
        let text = format!("{name} is not started: {obstacle}.");
        if !is_worker {
            self.raise_notice(Subject::Parked(id), text.clone());
        }
        Some(text)
    }

    /// It gets a turn only if the close has left it something to do.
    fn brief_orchestrator(&mut self, closed_it: bool) {
        let Some(id) = self.team.manager(Role::Orchestrator).map(|tab| tab.id) else { return };
        if closed_it {
            let tab = &mut self.team.tabs[&id];
            (tab.cut_short, tab.unfinished) = (false, Vec::new());
        }
        let cut_off = self.team.tasks.current().keys_where(|task| {
            task.is_planned() && task.status == Status::Pending && self.team.former_worker(&task.spec.id).is_some()
        });
        if !cut_off.is_empty() && !closed_it && self.require_approved().is_ok() {
            let text = format!(
                "The Team was closed, and the owner has restored it. That ended the attempts at {}. \
                 `nightcrew task respawn ID` gives a task to the same Worker again, with its conversation and what its lane held.\n\n{}",
                listed(&cut_off),
                prompts::board(&self.team)
            );
            self.queue(Author::Host, id, MessageKind::Restored, None, text);
        }
    }
}
