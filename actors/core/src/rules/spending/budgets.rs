//! Enforcing a Team's budgets. A low budget gives a warning. A spent one pauses the plan and interrupts running turns.

use nightcrew_schedules::Wait;

use super::KEY;
use crate::{
    api::EventKind,
    ids::TabId,
    prompts,
    refusal::{Code, Refusal},
    rules::{
        notices, plan,
        preconditions::overspent,
        step::{Answer, Step},
        tabs,
    },
    state::{Budget, Measure, PlanState, ProviderKind, Subject},
};

const WARNING_PERCENT: u128 = 80;

fn warning_at(budget: u64) -> u64 {
    (u128::from(budget) * WARNING_PERCENT).div_ceil(100) as u64
}

pub fn require_above_zero(budget: Budget) -> Result<(), Refusal> {
    Measure::ALL.into_iter().find(|measure| budget.get(*measure) == Some(0)).map_or(Ok(()), |measure| {
        let hint =
            format!("Give one above zero. For no bound, leave it out, or give `nightcrew budget` --{measure} none.");
        Err(Code::BadRequest.because(format!("A {measure} budget of zero would allow no turn."), hint))
    })
}

pub fn set_budget(step: &mut Step, changes: &[(Measure, Option<u64>)]) -> Result<Answer, Refusal> {
    for &(measure, amount) in changes {
        step.team.spending_mut(KEY).budget.set(measure, amount);
        step.team.spending_mut(KEY).warned.remove(&measure);
        notices::close(step, &Subject::RunningLow(measure));
        notices::close(step, &Subject::Budget);
        let amount = amount.map_or("none".into(), |amount| measure.show(amount));
        step.event(EventKind::BudgetChanged, format!("the {measure} budget is {amount}"));
    }
    require_above_zero(step.team.spending.budget)?;
    Ok(Answer::Spending)
}

/// Raises each spent budget to one and a half times what has been used.
pub fn extend_budget(step: &mut Step) -> Result<(), Refusal> {
    let extended = |(measure, used, _): (Measure, u64, u64)| (measure, Some(used.saturating_add(used.div_ceil(2))));
    set_budget(step, &overspent(step).into_iter().map(extended).collect::<Vec<_>>()).map(drop)
}

/// Starts or stops the clock of the time budget.
pub fn run_clock(step: &mut Step) {
    let runs = step.team.is_open()
        && !step.team.spending.is_spent
        && ((matches!(step.team.plan.state, PlanState::Draft | PlanState::Active)
            && !step.team.plan.awaits_the_owner())
            || step.team.open_tabs().any(|tab| tab.shell.is_none() && tab.is_in_a_turn()));
    let spending = step.team.spending_mut(KEY);
    if runs != spending.running_since.is_some() {
        spending.elapsed = spending.used(Measure::Time, step.awake);
        spending.running_since = runs.then_some(step.awake);
    }
}

pub fn enforce_budgets(step: &mut Step) {
    let overspent = overspent(step);
    step.team.spending_mut(KEY).is_spent = !overspent.is_empty();
    if overspent.is_empty() {
        notices::close(step, &Subject::Budget);
        plan::resume_after_budget(step);
    } else {
        stop_spending(step, &overspent);
    }
    run_clock(step);
    Measure::ALL.into_iter().for_each(|measure| warn_if_low(step, measure));
}

fn warn_if_low(step: &mut Step, measure: Measure) {
    let spending = &step.team.spending;
    let Some(allowed) = spending.budget.get(measure) else { return };
    let (used, runs) = (spending.used(measure, step.awake), spending.running_since.is_some());
    if used >= warning_at(allowed) && step.team.spending_mut(KEY).warned.insert(measure) {
        let text = prompts::running_low(&step.team, measure, used, allowed);
        step.event(EventKind::BudgetLow, &text);
        if runs {
            notices::raise(step, Subject::RunningLow(measure), text);
        }
    }
    if step.team.spending.is_spent || step.team.plan.state.has_ended() {
        notices::close(step, &Subject::RunningLow(measure));
    }
    if measure == Measure::Time && runs {
        let next = if used < warning_at(allowed) { warning_at(allowed) } else { allowed };
        step.due_or_schedule(Wait::millis(next.saturating_sub(used)).after(step.awake));
    }
}

fn stop_spending(step: &mut Step, overspent: &[(Measure, u64, u64)]) {
    plan::pause_for_budget(step);
    let is_felt = !step.team.plan.state.has_ended()
        || step.team.tasks.current().values().any(|task| !task.is_planned() && !task.is_final())
        || step.team.open_tabs().any(|tab| tabs::has_a_turn_due(step, tab));
    if is_felt && !notices::is_open(step, &Subject::Budget) {
        step.event(EventKind::BudgetSpent, prompts::overspent(overspent));
        notices::raise(step, Subject::Budget, prompts::budget_spent(&step.team, &notices::next_name(step), overspent));
    }
    for id in step
        .team
        .tabs
        .current()
        .keys_where(|tab| tab.shell.is_none() && !tab.runs_a_command() && tab.can_be_interrupted())
    {
        tabs::halt(step, id);
    }
}

/// A budget cannot bound a turn for which the provider reported nothing, so the owner is told once.
pub fn warn_if_unmetered(step: &mut Step, id: TabId) {
    let tab = step.team.tabs[&id].clone();
    // Claude Code reports its use a moment after the turn has ended.
    if step.team.provider_of(&tab).kind == ProviderKind::Claude {
        return;
    }
    for (measure, open) in [(Measure::Tokens, tab.meter.uncounted), (Measure::Cost, tab.meter.unpriced)] {
        let spending = step.team.spending_mut(KEY);
        if open > 0 && spending.budget.get(measure).is_some() && spending.warned_unmetered.insert(measure) {
            notices::raise(step, Subject::Unmetered(measure), prompts::unmetered(&tab.provider, measure));
        }
    }
}
