//! Standing goals, and the one turn that the host may start when an agent falls idle.

use super::{Answer, authority::Caller, json, step::Step};
use crate::{
    api::{Code, EventKind, Refusal, steering},
    ids::TabId,
    input::TurnEnd,
    limits, prompts,
    state::{
        Author, Driver, Goal, GoalState, Leg, Mandate, MessageKind, Phase, PlanState, Role, Status, Subject, Tab,
        Wanted,
    },
};

impl Step {
    /// `in_a_round` is for what an agent may also do in a round of the goal's present revision.
    fn goal_tab(&self, caller: &Caller, name: &str, in_a_round: bool) -> Result<(TabId, Author), Refusal> {
        let (tab, by) = (steering::agent_named(&self.team, name)?, caller.author(&self.team)?);
        let ask = "Say what you would change with `nightcrew send owner TEXT`, or in your report.";
        match (caller.tab(&self.team)?, tab.steering.mandate) {
            (Some(own), _) if own.id != tab.id => {
                Err(Code::NotYours.because(format!("The goal of {} is not yours.", tab.name), ask))
            }
            (None, _) | (_, Mandate::Owner) => Ok((tab.id, by)),
            (_, Mandate::Round(revision)) if in_a_round && revision == tab.steering.revision => Ok((tab.id, by)),
            (_, Mandate::Round(_)) if in_a_round => Err(Code::StaleRevision.because(
                "The goal has changed since this round began.",
                format!("End your turn. See `nightcrew goal show {name}`."),
            )),
            _ => Err(Code::NoMandate
                .because("Only the owner may do that to a goal, and the owner did not write this turn.", ask)),
        }
    }

    pub(super) fn set_goal(
        &mut self,
        caller: &Caller,
        name: &str,
        text: String,
        rounds: Option<u32>,
    ) -> Result<Answer, Refusal> {
        let (id, by) = self.goal_tab(caller, name, false)?;
        limits::require_text("goal", &text, "`nightcrew goal set TAB TEXT`")?;
        if rounds == Some(0) {
            return Err(Code::BadRequest.because(
                "A budget of zero would allow no round.",
                "Give one: `nightcrew goal set TAB TEXT --rounds 20`.",
            ));
        }
        let event = format!("its goal is set by {by}: {text}");
        self.team.tabs[&id].steering.goal = Some(Goal {
            text,
            state: GoalState::Active,
            budget: rounds.unwrap_or(limits::ROUNDS),
            rounds: 0,
            reason: None,
        });
        self.goal_changed(id, &event);
        self.start_rounds(id);
        Ok(Answer::Goal(id))
    }

    /// To make it active also arms it. That alone is no change of the goal.
    pub(super) fn move_goal(&mut self, caller: &Caller, name: &str, state: GoalState) -> Result<Answer, Refusal> {
        let (id, by) = self.goal_tab(caller, name, state == GoalState::Complete)?;
        let goal = steering::goal(&self.team, &self.team.tabs[&id])?.goal;
        if goal.state == GoalState::Complete && state != GoalState::Complete {
            return Err(Code::WrongStatus.because(
                format!("The goal of {name} is complete."),
                format!("Give it another: `nightcrew goal set {name} TEXT`."),
            ));
        }
        if goal.state != state {
            let rounds = if state == GoalState::Active && goal.rounds >= goal.budget { 0 } else { goal.rounds };
            self.team.tabs[&id].steering.goal = Some(Goal { state, rounds, reason: None, ..goal });
            self.goal_changed(id, &format!("its goal is {state}, by {by}"));
        }
        if state == GoalState::Active {
            self.start_rounds(id);
        }
        Ok(Answer::Goal(id))
    }

    /// It is the owner's word, which renews the budgets that would block the goal.
    fn start_rounds(&mut self, id: TabId) {
        let tab = &mut self.team.tabs[&id];
        tab.failures = 0;
        self.team.plan.pair.iter_mut().filter(|_| tab.role == Role::Lead).for_each(|pair| pair.failed_plans = 0);
        self.arm(id, Some(Driver::Rounds));
    }

    /// A round that was cut short goes on only while its goal is the same, and armed.
    pub(super) fn drop_stale_rounds(&mut self) {
        let is_stale = |tab: &Tab| {
            let Mandate::Round(revision) = tab.steering.mandate else { return false };
            let stands = revision == tab.steering.revision && self.team.armed.get(&tab.id) == Some(&Driver::Rounds);
            tab.cut_short && !stands && tab.delivery.is_none() && !self.is_at_work(tab)
        };
        for id in self.team.tabs.current().keys_where(is_stale) {
            let tab = &mut self.team.tabs[&id];
            tab.unfinished.retain(|message| message.kind != MessageKind::Round);
            (tab.cut_short, tab.steering.mandate) = (!tab.unfinished.is_empty(), Mandate::None);
        }
    }

    pub(super) fn clear_goal(&mut self, caller: &Caller, name: &str) -> Result<Answer, Refusal> {
        let (id, by) = self.goal_tab(caller, name, false)?;
        let view = steering::goal(&self.team, &self.team.tabs[&id])?;
        self.team.tabs[&id].steering.goal = None;
        self.goal_changed(id, &format!("its goal is cleared by {by}"));
        Ok(Answer::Value(json(crate::api::view::GoalView { revision: view.revision + 1, armed: false, ..view })))
    }

    /// A goal that leaves active takes autorun with it.
    fn goal_changed(&mut self, id: TabId, text: &str) {
        let steering = &mut self.team.tabs[&id].steering;
        steering.revision += 1;
        let is_active = steering.goal.as_ref().is_some_and(|goal| goal.state == GoalState::Active);
        self.close_notice(&Subject::Goal(id));
        self.tab_event(id, EventKind::GoalChanged, text);
        if !is_active {
            self.arm(id, None);
        }
    }

    fn block_goal(&mut self, id: TabId, reason: String) {
        let tab = &mut self.team.tabs[&id];
        let text = format!("The standing goal of {} is blocked: {reason}. With retry it goes on.", tab.name);
        tab.steering
            .goal
            .iter_mut()
            .for_each(|goal| (goal.state, goal.reason) = (GoalState::Blocked, Some(reason.clone())));
        self.goal_changed(id, &format!("its goal is blocked: {reason}"));
        self.raise_notice(Subject::Goal(id), text);
    }

    /// The one armed last drives.
    pub(super) fn arm(&mut self, id: TabId, driver: Option<Driver>) {
        let before = match driver {
            Some(driver) => self.team.armed.insert(id, driver),
            None => self.team.armed.remove(&id),
        };
        if before != driver {
            let text = match driver {
                Some(Driver::Rounds) => "its goal's rounds are armed",
                Some(Driver::Autorun { .. }) => "autorun is armed",
                None => "nothing starts its turns any more",
            };
            self.tab_event(id, EventKind::ArmingChanged, text);
        }
    }

    pub(super) fn disarm_autorun(&mut self, id: TabId) {
        if matches!(self.team.armed.get(&id), Some(Driver::Autorun { .. })) {
            self.arm(id, None);
        }
    }

    /// An owner who interrupts wants it to stop, and not to begin again.
    pub(super) fn steer_after_turn(&mut self, id: TabId, end: TurnEnd, is_put_off: bool) {
        let tab = &mut self.team.tabs[&id];
        if tab.delivery.is_none() && !is_put_off {
            tab.steering.mandate = Mandate::None;
        }
        if end == TurnEnd::Interrupted && !is_put_off {
            self.arm(id, None);
        }
    }

    /// Only the owner's own words, with nothing beside them, make a turn the owner's. A round that was cut short stays one.
    pub(super) fn give_mandate(&mut self, id: TabId, messages: &[(Author, MessageKind)]) {
        let tab = &mut self.team.tabs[&id];
        let is_owners = |(from, kind): &(Author, MessageKind)| {
            *from == Author::Owner && matches!(kind, MessageKind::Message | MessageKind::Goal)
        };
        let has_round = messages.iter().any(|(_, kind)| *kind == MessageKind::Round);
        tab.steering.mandate = match tab.steering.mandate {
            _ if messages.iter().all(is_owners) => Mandate::Owner,
            Mandate::Round(revision) if has_round || tab.cut_short => Mandate::Round(revision),
            _ => Mandate::None,
        };
    }

    /// An agent to which a report, a verdict or a result is on its way is waiting, and not idle.
    fn has_fallen_idle(&self, tab: &Tab) -> bool {
        let team = &self.team;
        let waits = match (tab.role, team.plan.pair.as_ref().map(|pair| &pair.leg)) {
            (Role::Lead | Role::Challenger, Some(Leg::Undelivered { .. } | Leg::Executing | Leg::Testing)) => {
                team.plan.state == PlanState::Active
            }
            (Role::Challenger, Some(Leg::Review)) => team.plan.state == PlanState::Active,
            (Role::Orchestrator, _) => team
                .currently_planned()
                .any(|task| task.status == Status::InProgress || team.waves.holds(&task.spec.id)),
            _ => team.task_held_by(tab).is_some_and(|task| {
                !matches!(task.phase(), Some(Phase::Handed { .. }))
                    || task.accepted_commit().is_some()
                    || task.attempt.as_ref().is_some_and(|attempt| attempt.watch.is_due)
            }),
        };
        let is_held_back = team.plan.state == PlanState::Paused
            || team.spending.is_spent
            || team.is_cut_off(tab)
            || tab.transfer().is_some()
            || team
                .spending
                .limits
                .get(&tab.provider)
                .is_some_and(|limit| limit.until.is_some() || limit.scout.is_some());
        tab.wanted == Wanted::Running
            && self.has_nothing_to_do(tab)
            && !(waits || is_held_back || self.is_sending(tab) || team.awaits_an_answer(tab))
    }

    /// It queues only what goes out in this very step, so that no turn is left over from a time of being armed.
    pub(super) fn drive(&mut self, id: TabId) {
        let tab = &self.team.tabs[&id];
        let Some(driver) = self.team.armed.get(&id).copied().filter(|_| self.has_fallen_idle(tab)) else { return };
        let failed_plans = self.team.plan.pair.as_ref().map_or(0, |pair| pair.failed_plans);
        match (driver, tab.steering.goal.clone()) {
            (Driver::Rounds, _)
                if tab.role == Role::Lead && failed_plans > self.team.charter.settings.retries.bounce =>
            {
                self.block_goal(id, format!("{failed_plans} plans in a row have failed (retries.bounce)"))
            }
            (Driver::Rounds, Some(goal)) if goal.rounds >= goal.budget => {
                self.block_goal(id, format!("it has spent its {}", prompts::counted(goal.budget as usize, "round")))
            }
            (Driver::Rounds, _) if tab.failures > self.team.charter.settings.retries.restart => {
                self.block_goal(id, format!("{} turns in a row have failed", tab.failures))
            }
            (Driver::Rounds, Some(mut goal)) => {
                goal.rounds += 1;
                let (text, event) =
                    (prompts::round(tab, &goal), format!("round {} of {} toward its goal", goal.rounds, goal.budget));
                let steering = &mut self.team.tabs[&id].steering;
                (steering.goal, steering.mandate) = (Some(goal), Mandate::Round(steering.revision));
                self.tab_event(id, EventKind::GoalRound, event);
                self.queue(Author::Host, id, MessageKind::Round, None, text);
            }
            (Driver::Autorun { turns: ..limits::ROUNDS }, _) => {
                let Ok((text, _)) = steering::sendable(tab, true) else { return };
                let text = format!("A model suggests this next step, and no person has read it:\n{text}");
                if let Some(Driver::Autorun { turns }) = self.team.armed.get_mut(&id) {
                    *turns += 1;
                }
                self.queue(Author::Host, id, MessageKind::Suggestion, None, text);
            }
            _ => self.arm(id, None),
        }
    }
}
