//! A Team's whole state, and the queries that several rules share.

use std::sync::Arc;

use super::{
    Archived, Counter, Cron, Down, Effect, GoState, Message, Notice, Pending, Plan, Provider, Role, Seat, Status, Tab,
    Table, Task, TeamConfig, Wanted, Waves, Workflow,
};
use crate::{
    ids::{EffectId, MessageId, Nonce, NoticeId, TabId, TaskId},
    refusal::{Code, Refusal},
    text::listed,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Team {
    pub config: Arc<TeamConfig>,
    pub life: super::Lifecycle,
    pub plan: Plan,
    pub waves: Waves,
    pub warm: super::WarmLanes,
    pub curator: super::Curator,
    pub spending: super::Spending,
    pub surroundings: super::Surroundings,
    pub repository: super::RepositoryWatch,
    pub pull_request: Option<super::PullRequest>,
    pub counter: Counter,
    pub tasks: Archived<Task>,
    pub tabs: Archived<Tab>,
    /// The closed tabs whose last screens are kept, in the order in which they closed.
    pub screens: Vec<(TabId, Nonce)>,
    /// Messages that no provider has confirmed yet, oldest first.
    pub queue: Table<MessageId, Message>,
    pub notices: Table<NoticeId, Notice>,
    /// The newest news for the owner's phone.
    pub last_word: Option<super::Word>,
    /// By name, in lower case.
    pub crons: Table<String, Cron>,
    /// By name, in lower case.
    pub blueprints: Table<String, super::Blueprint>,
    pub gos: Table<u64, super::Go>,
    /// What starts each tab's turns automatically. It is not stored, so a daemon restart disarms every tab.
    pub armed: std::collections::BTreeMap<TabId, super::TurnDriver>,
    /// The state of the daemon's peer links. It is not stored: the daemon fills it in before each decision.
    pub peers: Arc<super::Peers>,
    /// Effects whose result has not come back.
    pub effects: Table<EffectId, Pending>,
}

impl Team {
    pub fn is_open(&self) -> bool {
        self.life == super::Lifecycle::Open
    }

    pub fn closure(&self) -> Option<&super::Closure> {
        match &self.life {
            super::Lifecycle::Open => None,
            super::Lifecycle::Closed(closure) => Some(closure),
        }
    }

    /// Whether the Team is closed, its close has finished, and no effect is pending.
    pub fn is_at_rest(&self) -> bool {
        self.closure().is_some_and(|closure| closure.step == super::CloseStep::Done) && self.effects.is_empty()
    }

    /// The Worker whose attempt at this task was ended by a close, and that a restore brought back.
    pub fn former_worker(&self, task: &TaskId) -> Option<&Tab> {
        let was_at_it = |tab: &&Tab| tab.wanted == Wanted::Running && tab.task.as_ref() == Some(task);
        self.tabs.current().values().filter(was_at_it).find(|tab| self.task_held_by(tab).is_none())
    }
    pub fn open_tabs(&self) -> impl Iterator<Item = &Tab> {
        self.tabs.current().values().filter(|tab| tab.wanted != Wanted::Closed)
    }

    pub fn open_tab_with_role(&self, role: Role) -> Option<&Tab> {
        self.open_tabs().find(|tab| tab.role == role)
    }

    pub fn seat(&self) -> Seat {
        match self.plan.seat {
            Seat::Agent if self.open_tab_with_role(Role::Orchestrator).is_none() => Seat::Owner,
            seat => seat,
        }
    }

    pub fn workflow(&self) -> &'static Workflow {
        if self.plan.pair.is_some() { &Workflow::PAIR } else { &Workflow::TEAM }
    }

    /// The agent in the Orchestrator's seat: the Orchestrator, or a pair's lead.
    pub fn leader(&self) -> Option<&Tab> {
        self.open_tab_with_role(self.workflow().leader)
    }

    /// Whether the Planner is still at work on the plan, or waits for the owner's answer.
    pub fn is_planner_busy(&self) -> bool {
        self.open_tab_with_role(Role::Planner).is_some_and(|tab| {
            tab.is_in_a_turn()
                || self.has_asked(tab.id)
                || (tab.down != Some(Down::Parked) && self.queued_for(tab.id).next().is_some())
        })
    }

    /// Whether `confirm_plan` holds work back. A Team that has only Blueprints or a map has no plan to approve.
    pub fn lacks_owners_approval(&self) -> bool {
        let is_drafting =
            self.plan.state == super::PlanState::Draft && !(self.has_no_plan() && self.plan.goal.is_empty());
        (self.config.settings.confirm_plan && is_drafting) || self.plan.approval != super::Approval::NotAsked
    }

    /// The manager who drafts the plan.
    pub fn plan_author(&self) -> Option<TabId> {
        self.open_tab_with_role(Role::Planner).or(self.leader()).map(|tab| tab.id)
    }

    /// Whether the tab gets suggested next steps. They are off by default for a Worker with a task, which its brief and
    /// its gates direct.
    pub fn suggests_for(&self, tab: &Tab) -> bool {
        let is_usual = tab.taskless.is_some() || !tab.role.takes_tasks();
        self.config.settings.suggestions.is_some() && tab.can_be_steered() && tab.steering.suggests.unwrap_or(is_usual)
    }

    /// Whether the rules Orchestrator, and not an agent or the owner, advances the task.
    pub fn is_run_by_rules(&self, task: &Task) -> bool {
        (self.plan.seat == Seat::Rules && !task.is_a_builders_lane()) || task.run_number().is_some()
    }

    /// The task that is being done in canonical. It has exclusive use of canonical until its verdict.
    pub fn in_canonical(&self) -> Option<&Task> {
        let holds = |task: &&Task| task.attempt.is_some() || matches!(task.status, Status::InReview { .. });
        self.tasks.current().values().filter(|task| task.in_place.is_some()).find(holds)
    }

    /// Whether the task needs a GO that the owner has not given.
    pub fn lacks_go(&self, task: &Task) -> bool {
        task.spec
            .go_question()
            .is_some_and(|what| !self.gos_for(task).any(|go| go.state == GoState::Given && go.what == what))
    }

    pub fn gos_for<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a super::Go> {
        self.gos.values().filter(|go| go.task.as_ref() == Some(&task.spec.id))
    }

    /// Whether the agent is waiting for a shell command's result, for a GO, or for the answer to a question.
    pub fn awaits_an_answer(&self, agent: &Tab) -> bool {
        let asker = super::Author::Tab(agent.name.clone());
        self.awaits_a_command(agent)
            || self.has_asked(agent.id)
            || self.gos.values().any(|go| go.state == GoState::Asked && go.asker == asker)
    }

    /// The tasks that count against `max_workers`. A held-up task does not count, so that a task that fixes the cause
    /// can start. Nor does one that waits for the answer to a question.
    pub fn running_tasks(&self) -> Vec<TaskId> {
        self.tasks.current().keys_where(|task| {
            task.status == Status::InProgress
                && task.origin != super::TaskOrigin::Map
                && !task.is_held_up()
                && !self.waits_on_a_question(task)
        })
    }

    /// The plan's tasks, archived ones included. Tasks of Blueprints and of the Cartographer are not among them.
    pub fn planned(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| task.is_planned())
    }

    /// The plan's tasks that are not archived. An archived task is final, and has neither an attempt nor a lane.
    pub fn currently_planned(&self) -> impl Iterator<Item = &Task> {
        self.tasks.current().values().filter(|task| task.is_planned())
    }

    pub fn plan_size(&self) -> usize {
        self.tasks.count + self.currently_planned().count()
    }

    pub fn has_no_plan(&self) -> bool {
        self.tasks.count == 0 && self.currently_planned().next().is_none()
    }

    pub fn plan_in_order(&self) -> Vec<&Task> {
        self.tasks_in_order().into_iter().filter(|task| task.is_planned()).collect()
    }

    pub fn tasks_of_run(&self, number: u64) -> Vec<&Task> {
        in_order(self.tasks.current().values().filter(|task| task.run_number() == Some(number)))
    }

    pub fn blueprint_named(&self, name: &str) -> Result<&super::Blueprint, Refusal> {
        self.blueprints.get(&name.to_lowercase()).ok_or_else(|| {
            let known = listed(self.blueprints.values().map(|blueprint| &blueprint.name));
            Code::UnknownBlueprint.because(
                format!("There is no Blueprint {name:.80}. Blueprints: {known}."),
                "See `nightcrew blueprint list`.",
            )
        })
    }

    /// How many local agents run or are about to: this Team's share of `max_agents`. Agents for one turn do not
    /// count, so that a full daemon still has oversight.
    pub fn agents(&self) -> usize {
        self.open_tabs()
            .filter(|tab| !tab.role.is_one_turn() && tab.remote.is_none() && self.is_open())
            .filter(|tab| {
                tab.is_manager() || (tab.role.takes_tasks() && !matches!(tab.down, Some(Down::Parked | Down::Stopped)))
            })
            .count()
    }

    pub fn offer_of(&self, peer: &str) -> Option<&super::PeerOffer> {
        if let super::LinkState::Up(offer) = self.peers.get(peer)? { Some(offer) } else { None }
    }

    /// The room that a peer has offered, less the launches that this Team is about to start there.
    pub fn room_on(&self, peer: &str, offer: &super::PeerOffer) -> usize {
        let is_coming = |tab: &&Tab| {
            tab.remote.as_ref().is_some_and(|remote| remote.peer == peer)
                && tab.down.is_none()
                && tab.launch.as_ref().is_none_or(|launch| !launch.holder_started)
        };
        offer.free.saturating_sub(self.open_tabs().filter(is_coming).count())
    }

    /// Whether the tab's peer has room. A peer that is removed or unreachable counts as having room, so that the launch
    /// fails and says why.
    pub fn has_room_on_peer(&self, tab: TabId) -> bool {
        let peer = self.tabs[&tab].remote.as_ref().map_or("", |remote| &remote.peer);
        self.offer_of(peer).is_none_or(|offer| self.room_on(peer, offer) > 0)
    }

    /// Whether the peer, or the pool of the seat, has not been removed.
    pub fn knows_peer(&self, peer: &str) -> bool {
        self.peers.contains_key(super::pool_and_pod(peer).map_or(peer, |(pool, _)| pool))
    }

    /// A Worker that waits for a pod, or needs none, is not cut off.
    pub fn is_cut_off(&self, tab: &Tab) -> bool {
        let is_there = !tab.lacks_its_pod() || tab.launch.is_some();
        is_there
            && tab
                .remote
                .as_ref()
                .is_some_and(|remote| self.knows_peer(&remote.peer) && self.offer_of(&remote.peer).is_none())
    }

    /// The peer or the pool that the task is to run on. `worker_peer` leaves out what needs this machine.
    pub fn peer_for<'a>(&'a self, spec: &'a super::TaskSpec) -> Option<&'a str> {
        let can_leave =
            |task: &Task| task.is_planned() && task.in_place.is_none() && task.reverts().is_none() && spec.go.is_none();
        match spec.peer.as_deref().filter(|name| !name.is_empty()) {
            Some(name) if name.eq_ignore_ascii_case(super::HERE) && !self.peers.contains_key(super::HERE) => None,
            Some(name) => Some(name),
            None => self
                .config
                .settings
                .worker_peer
                .as_deref()
                .filter(|_| self.tasks.current().get(&spec.id).is_some_and(can_leave)),
        }
    }

    pub fn provider_of<'a>(&'a self, tab: &'a Tab) -> &'a Provider {
        tab.remote.as_ref().map_or_else(|| self.config.settings.provider(&tab.provider), |remote| &remote.provider)
    }

    pub fn tasks_in_order(&self) -> Vec<&Task> {
        in_order(self.tasks.values())
    }

    pub fn current_tasks_in_order(&self) -> Vec<&Task> {
        in_order(self.tasks.current().values())
    }

    pub fn queued_for(&self, tab: TabId) -> impl Iterator<Item = &Message> {
        self.queue.values().filter(move |message| message.to == tab)
    }

    /// The task whose open attempt belongs to this tab.
    pub fn task_held_by(&self, tab: &Tab) -> Option<&Task> {
        let task = self.tasks.current().get(tab.task.as_ref()?)?;
        task.attempt.as_ref().is_some_and(|attempt| attempt.worker == tab.id).then_some(task)
    }

    pub fn has_effect(&self, wanted: impl Fn(&Effect) -> bool) -> bool {
        self.effects.values().any(|pending| wanted(&pending.effect))
    }

    /// Ignores letter case, since ids also name folders, and some file systems ignore case.
    pub fn find_task(&self, id: &str) -> Option<&Task> {
        let alike = || {
            let mut all = self.tasks.current().iter().chain(self.tasks.archived());
            all.find(|(other, _)| other.0.eq_ignore_ascii_case(id)).map(|(_, task)| task)
        };
        self.tasks.get(&TaskId(id.to_owned())).or_else(alike)
    }

    pub fn task_named(&self, id: &str) -> Result<&Task, Refusal> {
        self.find_task(id).ok_or_else(|| {
            let known = listed(
                self.tasks_in_order().into_iter().filter(|task| !task.is_a_builders_lane()).map(|task| &task.spec.id),
            );
            Code::UnknownTask
                .because(format!("There is no task {id:.80}. Tasks: {known}."), "See `nightcrew plan show`.")
        })
    }

    /// The newest tab of that name. Only a shell's name is ever given to another tab.
    pub fn tab_named(&self, name: &str) -> Result<&Tab, Refusal> {
        let is_it = |tab: &&Tab| tab.name.eq_ignore_ascii_case(name);
        let found = self
            .tabs
            .current()
            .values()
            .rfind(is_it)
            .filter(|tab| !tab.is_gone())
            .or_else(|| self.tabs.values().rfind(is_it));
        found.ok_or_else(|| self.no_such_tab(Code::UnknownTab, &format!("There is no tab {name:.80}.")))
    }

    /// The launch whose screen can be read.
    pub fn screen_of<'a>(&self, tab: &'a Tab) -> Option<&'a Nonce> {
        tab.last_launch.as_ref().filter(|_| !tab.is_gone() || self.screens.iter().any(|(id, _)| *id == tab.id))
    }

    pub fn find_open_tab(&self, name: &str) -> Option<&Tab> {
        let newest = self.tabs.current().values().rfind(|tab| tab.name.eq_ignore_ascii_case(name));
        newest.filter(|tab| tab.wanted == Wanted::Running)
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
        if tab.runs_a_command() {
            let hint = format!("See its output with `nightcrew tab read {}`.", tab.name);
            return Err(Code::NotAnAgent.because(format!("{} runs a command, and takes no messages.", tab.name), hint));
        }
        let hint = format!("Give it a command: `nightcrew shell run {} COMMAND`.", tab.name);
        if tab.shell.is_none() {
            Ok(tab)
        } else {
            Err(Code::NotAnAgent.because(format!("{} is a shell, and takes no messages.", tab.name), hint))
        }
    }

    /// Whether something would stand still if the machine slept. A Team that only waits for its owner has no work.
    pub fn has_work(&self) -> bool {
        let is_active = self.plan.state == super::PlanState::Active;
        let waits_for_a_provider = is_active && self.spending.limits.values().any(|limit| limit.until.is_some());
        let is_busy = |tab: &Tab| match (&tab.shell, tab.activity()) {
            (Some(shell), _) => shell.current.is_some() && !shell.is_serving(),
            (None, Some(super::Activity::Waiting)) => false,
            (None, _) => {
                tab.is_in_a_turn()
                    || tab.resting_until.is_some()
                    || matches!(tab.down, Some(Down::Until(_)))
                    || self.wait_of_pod(tab).is_some()
            }
        };
        self.is_open() && (waits_for_a_provider || self.open_tabs().any(is_busy) || self.has_effect(Effect::is_work))
    }

    /// When the next cron, Curator round, heartbeat or usage limit reset is due.
    pub fn next_firing(&self) -> Option<jiff::Timestamp> {
        self.crons
            .values()
            .filter_map(|cron| cron.next_at)
            .chain(self.curator.next_alarm())
            .chain(self.spending.limits.values().filter_map(|limit| limit.until))
            .min()
            .filter(|_| self.is_open())
    }

    /// Whether the agent is waiting for the result of a command that it sent to a shell.
    pub fn awaits_a_command(&self, agent: &Tab) -> bool {
        let is_agent = |caller: &super::Author| matches!(caller, super::Author::Tab(name) if *name == agent.name);
        self.open_tabs().filter_map(|tab| tab.shell.as_ref()).any(|shell| shell.owes(is_agent))
    }

    fn no_such_tab(&self, code: Code, reason: &str) -> Refusal {
        let open = listed(self.open_tabs().filter(|tab| tab.wanted == Wanted::Running).map(|tab| &tab.name));
        code.because(format!("{reason} Open tabs: {open}."), "See `nightcrew status`.")
    }
}

pub(super) fn in_order<'a>(tasks: impl Iterator<Item = &'a Task>) -> Vec<&'a Task> {
    let mut tasks: Vec<&Task> = tasks.collect();
    tasks.sort_by_key(|task| task.order);
    tasks
}
