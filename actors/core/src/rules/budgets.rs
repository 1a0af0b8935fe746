//! A Team's budgets. One that runs low warns. One that is spent pauses the plan, starts no turn and ends those that run.

use nightcrew_schedules::Wait;

use super::{Answer, step::Step};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::TabAction,
    ids::TabId,
    prompts,
    state::{Budget, Measure, PlanState, ProviderKind, Subject},
};

const WARNING_PERCENT: u128 = 80;
/// For an agent to end its turn when it is told to, before its processes are ended.
pub(crate) const HALT: Wait = Wait::seconds(10);

fn warning_at(budget: u64) -> u64 {
    (u128::from(budget) * WARNING_PERCENT).div_ceil(100) as u64
}

pub(super) fn require_above_zero(budget: Budget) -> Result<(), Refusal> {
    Measure::ALL.into_iter().find(|measure| budget.get(*measure) == Some(0)).map_or(Ok(()), |measure| {
        let hint =
            format!("Give one above zero. For no bound, leave it out, or give `nightcrew budget` --{measure} none.");
        Err(Code::BadRequest.because(format!("A {measure} budget of zero would allow no turn."), hint))
    })
}

impl Step {
    pub(super) fn set_budget(&mut self, changes: &[(Measure, Option<u64>)]) -> Result<Answer, Refusal> {
        for &(measure, amount) in changes {
            self.team.spending.budget.set(measure, amount);
            self.team.spending.warned.remove(&measure);
            self.close_notice(&Subject::RunningLow(measure));
            self.close_notice(&Subject::Budget);
            let amount = amount.map_or("none".into(), |amount| measure.show(amount));
            self.event(EventKind::BudgetChanged, format!("the {measure} budget is {amount}"));
        }
        require_above_zero(self.team.spending.budget)?;
        Ok(Answer::Spending)
    }

    /// Gives each spent budget half of what has been used on top.
    pub(super) fn extend_budget(&mut self) -> Result<(), Refusal> {
        let extended = |(measure, used, _): (Measure, u64, u64)| (measure, Some(used.saturating_add(used.div_ceil(2))));
        self.set_budget(&self.overspent().into_iter().map(extended).collect::<Vec<_>>()).map(drop)
    }

    /// Each with what is used and what is allowed.
    fn overspent(&self) -> Vec<(Measure, u64, u64)> {
        let spending = &self.team.spending;
        let of = |measure: Measure| Some((measure, spending.used(measure, self.awake), spending.budget.get(measure)?));
        Measure::ALL.into_iter().filter_map(of).filter(|(_, used, allowed)| used >= allowed).collect()
    }

    pub(super) fn require_budget(&self) -> Result<(), Refusal> {
        let hint = "The owner raises it with `nightcrew budget`, and the plan then goes on.";
        match self.team.spending.is_spent {
            true => Err(Code::BudgetSpent.because(prompts::overspent(&self.overspent()), hint)),
            false => Ok(()),
        }
    }

    pub(super) fn keep_time(&mut self) {
        let runs = self.team.is_open()
            && !self.team.spending.is_spent
            && (matches!(self.team.plan.state, PlanState::Draft | PlanState::Active)
                || self.team.open_tabs().any(|tab| tab.shell.is_none() && tab.is_in_a_turn()));
        let spending = &mut self.team.spending;
        if runs != spending.running_since.is_some() {
            spending.elapsed = spending.used(Measure::Time, self.awake);
            spending.running_since = runs.then_some(self.awake);
        }
    }

    pub(super) fn settle_budget(&mut self) {
        let overspent = self.overspent();
        self.team.spending.is_spent = !overspent.is_empty();
        if overspent.is_empty() {
            self.close_notice(&Subject::Budget);
            if std::mem::take(&mut self.team.spending.has_paused) {
                self.team.plan.unannounced = true;
                self.reopen_plan();
            }
        } else {
            self.stop_spending(&overspent);
        }
        self.keep_time();
        Measure::ALL.into_iter().for_each(|measure| self.warn_in_time(measure));
    }

    fn warn_in_time(&mut self, measure: Measure) {
        let spending = &self.team.spending;
        let Some(allowed) = spending.budget.get(measure) else { return };
        let (used, runs) = (spending.used(measure, self.awake), spending.running_since.is_some());
        if used >= warning_at(allowed) && self.team.spending.warned.insert(measure) {
            let text = prompts::running_low(&self.team, measure, used, allowed);
            self.event(EventKind::BudgetLow, &text);
            if runs {
                self.raise_notice(Subject::RunningLow(measure), text);
            }
        }
        if self.team.spending.is_spent || self.team.plan.state.has_ended() {
            self.close_notice(&Subject::RunningLow(measure));
        }
        if measure == Measure::Time && runs {
            let next = if used < warning_at(allowed) { warning_at(allowed) } else { allowed };
            self.is_due(Wait::millis(next.saturating_sub(used)).after(self.awake));
        }
    }

    fn stop_spending(&mut self, overspent: &[(Measure, u64, u64)]) {
        if self.team.plan.state == PlanState::Active {
            (self.team.plan.state, self.team.spending.has_paused) = (PlanState::Paused, true);
            self.close_notice(&Subject::Lull);
            self.event(EventKind::PlanPaused, "plan paused, since its budget is spent");
        }
        let is_felt = !self.team.plan.state.has_ended()
            || self.team.tasks.current().values().any(|task| !task.is_planned() && !task.is_final())
            || self.team.open_tabs().any(|tab| self.has_a_turn_due(tab));
        if is_felt && !self.has_notice(&Subject::Budget) {
            self.event(EventKind::BudgetSpent, prompts::overspent(overspent));
            self.raise_notice(Subject::Budget, prompts::budget_spent(&self.team, &self.next_notice_name(), overspent));
        }
        for id in self
            .team
            .tabs
            .current()
            .keys_where(|tab| tab.shell.is_none() && !tab.is_runner() && tab.can_be_interrupted())
        {
            self.halt(id);
        }
    }

    fn halt(&mut self, id: TabId) {
        let Some(launch) = &mut self.team.tabs[&id].launch else { return };
        let Some(since) = launch.halted_at else {
            launch.halted_at = Some(self.awake);
            return self.order(id, TabAction::Interrupt);
        };
        if self.is_due(HALT.after(since)) {
            self.relaunch(id);
        }
    }

    /// A completed turn of which the provider reported nothing is one that a budget cannot bound.
    pub(super) fn doubt_budget(&mut self, id: TabId) {
        let tab = self.team.tabs[&id].clone();
        // Its reports come a moment after the end of the turn.
        if self.team.provider_of(&tab).kind == ProviderKind::Claude {
            return;
        }
        for (measure, open) in [(Measure::Tokens, tab.meter.uncounted), (Measure::Cost, tab.meter.unpriced)] {
            let spending = &mut self.team.spending;
            if open > 0 && spending.budget.get(measure).is_some() && spending.doubted.insert(measure) {
                self.raise_notice(Subject::Unmetered(measure), prompts::unmetered(&tab.provider, measure));
            }
        }
    }
}
