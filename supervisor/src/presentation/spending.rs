//! What a Team has used, and its budgets.

use nightcrew_core::{
    api::view::{SpendingView, TeamView},
    counted,
    state::{Measure, ProviderTrouble, UsageView},
};

use super::{text::table, time::local_time};

/// Every budget that is set, on one line. `None` if there is none.
pub fn budgets(spending: &SpendingView) -> Option<String> {
    let set = Measure::ALL.into_iter().filter_map(|measure| Some(measure.show(spending.budget.get(measure)?)));
    Some(set.collect::<Vec<_>>().join(", ")).filter(|budgets| !budgets.is_empty())
}

pub fn summary(spending: &SpendingView) -> String {
    let budget = match (budgets(spending), spending.budget_spent) {
        (None, _) => "There is no budget.".to_owned(),
        (Some(budgets), false) => format!("Budget: {budgets}"),
        (Some(budgets), true) => format!("Budget, SPENT: {budgets}"),
    };
    let limits = spending.limits.iter().map(|limit| {
        let until = if limit.trouble == ProviderTrouble::UsageLimit { " until" } else { ", and is tried again" };
        format!("{} {}{until} {}\n", limit.provider, limit.trouble.in_words(), local_time(limit.until, "%a %R"))
    });
    format!("Used in {}: {}\n{budget}\n{}", spending.elapsed(), spending.usage, limits.collect::<String>())
}

/// The summary, and then the use of each role, task and attempt.
pub fn breakdown(team: &TeamView) -> String {
    let row = |name: String, usage: &UsageView| {
        [name, counted(usage.turns as usize, "turn"), usage.tokens_in_words(), usage.cost_in_words()]
    };
    let mut rows: Vec<_> =
        team.spending.usage_by_role.iter().map(|(role, usage)| row(format!("as {role}"), usage)).collect();
    for task in team.plan.tasks.iter().filter(|task| task.usage.turns > 0) {
        rows.push(row(format!("for {}", task.id), &task.usage));
        let attempts = task.usage_by_attempt.iter().filter(|_| task.attempts > 1);
        rows.extend(attempts.map(|each| row(format!("  attempt {}", each.attempt), &each.usage)));
    }
    summary(&team.spending) + &table(rows)
}
