//! A Team, and the questions that several rules ask of one.

use std::sync::Arc;

use super::{
    Charter, Counter, Cron, Message, Notice, Plan, Provider, Role, Seat, Status, Tab, Table, Task, Wanted, Waves,
};
use crate::{
    api::{Code, Refusal},
    effect::{Effect, Pending},
    ids::{EffectId, MessageId, NoticeId, TabId, TaskId},
    prompts::listed,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Team {
    pub charter: Arc<Charter>,
    pub life: super::Life,
    pub plan: Plan,
    pub waves: Waves,
    pub curator: super::Curator,
    pub spending: super::Spending,
    pub counter: Counter,
    pub tasks: Table<TaskId, Task>,
    pub tabs: Table<TabId, Tab>,
    /// Messages that no provider has confirmed yet, oldest first.
    pub queue: Table<MessageId, Message>,
    pub notices: Table<NoticeId, Notice>,
    /// By name, in lower case.
    pub crons: Table<String, Cron>,
    /// Effects whose result has not come back.
    pub effects: Table<EffectId, Pending>,
}

impl Team {
    pub fn is_open(&self) -> bool {
        self.life == super::Life::Open
    }

    pub fn closure(&self) -> Option<&super::Closure> {
        match &self.life {
            super::Life::Open => None,
            super::Life::Closed(closure) => Some(closure),
        }
    }

    /// Closed, with nothing of it under way.
    pub fn is_at_rest(&self) -> bool {
        self.closure().is_some_and(|closure| closure.step == super::CloseStep::Done) && self.effects.is_empty()
    }

    /// A Worker that a restore brought back, and whose attempt at this task the close had ended.
    pub fn former_worker(&self, task: &TaskId) -> Option<&Tab> {
        let was_at_it = |tab: &&Tab| tab.wanted == Wanted::Running && tab.task.as_ref() == Some(task);
        self.tabs.values().filter(was_at_it).find(|tab| self.task_held_by(tab).is_none())
    }
    pub fn open_tabs(&self) -> impl Iterator<Item = &Tab> {
        self.tabs.values().filter(|tab| tab.wanted != Wanted::Closed)
    }

    pub fn manager(&self, role: Role) -> Option<&Tab> {
        self.open_tabs().find(|tab| tab.role == role)
    }

    /// The owner has the seat whenever no agent does.
    pub fn seat(&self) -> Seat {
        if self.manager(Role::Orchestrator).is_some() { Seat::Agent } else { Seat::Owner }
    }

    /// Agents that run or are about to: this Team's share of the daemon's `max_agents`. A Curator is not among
    /// them, or a full daemon would go without oversight.
    pub fn agents(&self) -> usize {
        self.open_tabs()
            .filter(|tab| tab.role != Role::Curator && self.is_open())
            .filter(|tab| tab.is_manager() || (tab.role == Role::Worker && tab.down != Some(super::Down::Parked)))
            .count()
    }

    pub fn provider_of(&self, tab: &Tab) -> &Provider {
        &self.charter.settings.providers[&tab.provider]
    }

    pub fn tasks_in_order(&self) -> Vec<&Task> {
        let mut tasks: Vec<&Task> = self.tasks.values().collect();
        tasks.sort_by_key(|task| task.order);
        tasks
    }

    pub fn queued_for(&self, tab: TabId) -> impl Iterator<Item = &Message> {
        self.queue.values().filter(move |message| message.to == tab)
    }

    pub fn unmet_needs<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a TaskId> {
        task.spec.needs.iter().filter(|need| !self.find_task(&need.0).is_some_and(Task::has_delivered))
    }

    /// A need that has ended without landing.
    pub fn dead_need<'a>(&'a self, task: &'a Task) -> Option<&'a TaskId> {
        let is_dead = |task: &Task| {
            task.status == Status::Cancelled || task.lane.as_ref().is_some_and(|lane| lane.cleanup.is_some())
        };
        self.unmet_needs(task).find(|need| self.find_task(&need.0).is_some_and(is_dead))
    }

    pub fn is_ready(&self, task: &Task) -> bool {
        task.status == Status::Pending && self.unmet_needs(task).next().is_none()
    }

    pub fn ready_tasks(&self) -> Vec<TaskId> {
        self.tasks_in_order().into_iter().filter(|task| self.is_ready(task)).map(|task| task.spec.id.clone()).collect()
    }

    /// The task whose open attempt belongs to this tab.
    pub fn task_held_by(&self, tab: &Tab) -> Option<&Task> {
        let task = self.tasks.get(tab.task.as_ref()?)?;
        task.attempt.as_ref().is_some_and(|attempt| attempt.worker == tab.id).then_some(task)
    }

    pub fn has_effect(&self, wanted: impl Fn(&Effect) -> bool) -> bool {
        self.effects.values().any(|pending| wanted(&pending.effect))
    }

    /// Letter case does not count, since ids also name folders.
    pub fn find_task(&self, id: &str) -> Option<&Task> {
        let exact = self.tasks.get(&TaskId(id.to_owned()));
        exact.or_else(|| self.tasks.values().find(|task| task.spec.id.0.eq_ignore_ascii_case(id)))
    }

    pub fn task_named(&self, id: &str) -> Result<&Task, Refusal> {
        self.find_task(id).ok_or_else(|| {
            let known = listed(self.tasks_in_order().into_iter().map(|task| &task.spec.id));
            Code::UnknownTask
                .because(format!("There is no task {id:.80}. Tasks: {known}."), "See `nightcrew plan show`.")
        })
    }

    /// The newest tab of that name. Only a shell's name is ever given to another tab.
    pub fn tab_named(&self, name: &str) -> Result<&Tab, Refusal> {
        let found = self.tabs.values().rfind(|tab| tab.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| self.no_such_tab(Code::UnknownTab, &format!("There is no tab {name:.80}.")))
    }

    pub fn open_tab_named(&self, name: &str) -> Result<&Tab, Refusal> {
        let tab = self.tab_named(name)?;
        if tab.wanted != Wanted::Running {
            return Err(self.no_such_tab(Code::TabClosed, &format!("Tab {} is closed.", tab.name)));
        }
        Ok(tab)
    }

    pub fn open_agent_named(&self, name: &str) -> Result<&Tab, Refusal> {
        let tab = self.open_tab_named(name)?;
        let hint = format!("Give it a command: `nightcrew shell run {} COMMAND`.", tab.name);
        if tab.shell.is_none() {
            Ok(tab)
        } else {
            Err(Code::NotAnAgent.because(format!("{} is a shell, and takes no messages.", tab.name), hint))
        }
    }

    /// The date of the first cron, round, heartbeat or reset of a usage limit that is due.
    pub fn next_firing(&self) -> Option<jiff::Timestamp> {
        self.crons
            .values()
            .filter_map(|cron| cron.next_at)
            .chain(self.curator.next_alarm())
            .chain(self.spending.limits.values().filter_map(|limit| limit.until))
            .min()
            .filter(|_| self.is_open())
    }

    /// Whether the agent has sent a shell a command of which it is still to hear.
    pub fn awaits_a_command(&self, agent: &Tab) -> bool {
        let is_agent = |caller: &super::Author| matches!(caller, super::Author::Tab(name) if *name == agent.name);
        self.open_tabs().filter_map(|tab| tab.shell.as_ref()).any(|shell| shell.owes(is_agent))
    }

    fn no_such_tab(&self, code: Code, reason: &str) -> Refusal {
        let open = listed(self.open_tabs().filter(|tab| tab.wanted == Wanted::Running).map(|tab| &tab.name));
        code.because(format!("{reason} Open tabs: {open}."), "See `nightcrew status`.")
    }
}
