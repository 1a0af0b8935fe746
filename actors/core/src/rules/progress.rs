//! How a plan ends, and what happens when it stands still before its end.

use super::step::Step;
use crate::{
    api::EventKind,
    effect::{Effect, Outcome, TabAction},
    ids::TabId,
    prompts::{self, counted, listed},
    state::{
        Activity, Author, Down, GoState, Leg, MessageKind, Origin, PlanState, Release, Role, Seat, Status, Subject,
        Tab, Task, Wanted,
    },
};

impl Step {
    /// Once every task is settled: the release gate, then the stage's removal, then the end.
    pub(super) fn settle_ending(&mut self) {
        let team = &self.team;
        let is_failed = |task: &Task| matches!(task.status, Status::Failed { .. });
        let is_tidying = || {
            let is_ours =
                |effect: &Effect| !matches!(effect, Effect::Lane { task, .. } if !team.tasks[task].is_planned());
            team.has_effect(|effect| effect.is_work() && is_ours(effect))
                || team.tabs.current().values().any(|tab| tab.wanted == Wanted::Closed && !tab.is_gone())
        };
        // Under the rules no one is there to mend a failed task, so what waits for one keeps no plan open.
        let is_doomed = team.seat() == Seat::Rules && team.currently_planned().any(is_failed);
        let is_cut_off = |task: &Task| is_doomed && task.status == Status::Pending && !team.is_ready(task);
        if team.plan.state != PlanState::Active
            || team.workflow().has_successive_plans
            || !team.currently_planned().all(|task| task.is_final() || is_failed(task) || is_cut_off(task))
            || is_tidying()
        {
            return;
        }
        let failed = team.tasks.current().keys_where(|task| task.is_planned() && is_failed(task));
        let is_done = |task: &&Task| matches!(task.status, Status::Done { .. });
        let gate =
            team.charter.settings.release_gate.clone().filter(|_| failed.is_empty() && team.plan.release.is_none());
        if let Some(command) = gate.filter(|_| team.planned().any(|task| is_done(&task))) {
            self.team.waves.stage_used = true;
            return self.start(Effect::ReleaseGate { command });
        }
        let fault = match &team.plan.release {
            _ if !failed.is_empty() => Some(format!("these tasks failed: {}", listed(&failed))),
            Some(release) if !release.ok => Some("the release gate is red".to_owned()),
            _ => None,
        };
        // The Orchestrator has been told of the fault, and gets its turn to put it right.
        if fault.is_some() && team.manager(Role::Orchestrator).is_some_and(|tab| self.is_moving(tab)) {
            return;
        }
        if team.waves.stage_used {
            return self.start(Effect::RemoveStage);
        }
        let landed = team.planned().filter(|task| task.is_merged());
        let tally = format!("{} of {} landed", landed.count(), counted(team.plan_size(), "task"));
        self.end_plan(fault, &tally);
    }

    fn end_plan(&mut self, fault: Option<String>, tally: &str) {
        if let Some(fault) = fault {
            self.team.plan.state = PlanState::Failed;
            self.event(EventKind::PlanFailed, format!("plan failed: {fault}; {tally}"));
            self.raise_notice(Subject::Plan, prompts::plan_failed(&self.team, &fault));
        } else {
            self.team.plan.state = PlanState::Complete;
            self.event(EventKind::PlanCompleted, format!("plan complete: {tally}"));
        }
    }

    pub(super) fn release_gate_ran(&mut self, outcome: Outcome) {
        let release = match outcome {
            Outcome::Released { commit, check } => Release { commit: Some(commit), ok: check.ok, note: check.note },
            Outcome::Failed(note) => Release { commit: None, ok: false, note },
            _ => return,
        };
        let verdict = if release.ok { "passed" } else { "failed" };
        let text = format!("the release gate {verdict} on {}", release.commit.as_deref().unwrap_or("no commit"));
        self.event(EventKind::ReleaseGate, &text);
        if !release.ok {
            self.tell_seat(Author::Host, MessageKind::Release, None, prompts::release_failed(&text, &release.note));
        }
        self.team.plan.release = Some(release);
    }

    /// Whether the tab will do something without anyone's help.
    pub(super) fn is_moving(&self, tab: &Tab) -> bool {
        match (tab.activity(), tab.down) {
            // A shell only moves the plan on by telling an agent how its command ended.
            _ if tab.shell.as_ref().is_some_and(|shell| !shell.owes(|caller| matches!(caller, Author::Tab(_)))) => {
                false
            }
            (Some(Activity::Idle), _) if tab.shell.is_some() => true,
            // Its peer has a deadline, and then a notice.
            _ if self.team.is_cut_off(tab) => true,
            (_, Some(down)) => matches!(down, Down::Until(_) | Down::AwaitsRoom(_)),
            _ if tab.live().is_some_and(|launch| launch.overdue) => false,
            (Some(Activity::Idle), _) => {
                tab.delivery.is_some() || tab.resting_until.is_some() || self.has_a_turn_due(tab)
            }
            (Some(Activity::Unknown), _) => false,
            _ => true,
        }
    }

    /// An unfinished plan in which nothing moves gets one reminder, if a manager could act, and then one notice.
    pub(super) fn settle_lull(&mut self) {
        let team = &self.team;
        let (is_drafting, manager) = (self.is_drafting(), self.next_mover());
        let has_a_map_job = team.plan.state != PlanState::Paused
            && team.tasks.current().values().any(|task| task.origin == Origin::Map && self.is_actionable(task));
        let is_unfinished = matches!(team.plan.state, PlanState::Draft | PlanState::Active)
            && !(is_drafting && team.plan.goal.is_empty());
        let is_still = (is_unfinished || has_a_map_job)
            && !self.is_stopped_by_blockers()
            && !team.has_effect(|effect| {
                effect.is_work() || matches!(effect, Effect::Tab { action: TabAction::CheckAccess, .. })
            })
            && team.waves.queue.is_empty()
            && !team.open_tabs().any(|tab| self.is_moving(tab));
        let is_known = |manager: &TabId| {
            let subjects = [
                Subject::Lull,
                Subject::Disk,
                Subject::Access,
                Subject::Parked(*manager),
                Subject::Attention(*manager),
            ];
            subjects.iter().any(|subject| self.has_notice(subject))
        };
        let reminds = !team.plan.lull.reminded
            && (is_drafting || team.tasks.current().values().any(|task| self.is_actionable(task)));
        // A task's own notice has told the owner why the plan stands.
        let is_explained = !reminds
            && team.notices.values().any(|notice| {
                matches!(notice.subject, Subject::Task(_) | Subject::Go(_) | Subject::Holdup(_) | Subject::Setup)
            });
        let manager = manager.filter(|id| is_still && !is_explained && !is_known(id));
        let Some(manager) = manager else {
            self.team.plan.lull.since = None;
            return;
        };
        let limit = team.charter.settings.timeouts.lull;
        let since = *self.team.plan.lull.since.get_or_insert(self.awake);
        if !self.is_due(limit.after(since)) {
            return;
        }
        self.team.plan.lull.since = None;
        if reminds {
            self.remind();
        } else {
            self.raise_notice(Subject::Lull, prompts::lull_notice(&self.team, &self.team.tabs[&manager]));
        }
    }

    fn is_drafting(&self) -> bool {
        self.team.plan.state == PlanState::Draft && self.team.has_no_plan()
    }

    /// The manager whose move it is.
    fn next_mover(&self) -> Option<TabId> {
        match self.team.plan.pair.as_ref().map(|pair| &pair.leg) {
            _ if self.is_drafting() => self.plan_author(),
            Some(Leg::Undelivered { .. } | Leg::Executing) => self.team.manager(Role::Challenger).map(|tab| tab.id),
            _ => self.team.leader().map(|tab| tab.id),
        }
    }

    pub(super) fn remind(&mut self) {
        self.team.plan.lull.reminded = true;
        if let Some(manager) = self.next_mover() {
            self.queue(Author::Host, manager, MessageKind::Reminder, None, prompts::lull(&self.team));
        }
    }

    fn is_actionable(&self, task: &Task) -> bool {
        if let Some(pair) = &self.team.plan.pair {
            return matches!(pair.leg, Leg::Drafting | Leg::Review);
        }
        let awaits_go = self.team.gos_for(task).any(|go| go.state == GoState::Asked);
        !self.team.is_ruled(task)
            && !awaits_go
            && !task.is_held_up()
            && (self.team.is_ready(task)
                || task.accepted_commit().is_some()
                || matches!(task.status, Status::InProgress | Status::InReview { hold: None }))
    }
}
