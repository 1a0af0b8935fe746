//! Counting what turns use, under the tab's role and under its task's attempt.

use super::KEY;
use crate::{
    ids::TabId,
    rules::step::Step,
    state::{ProviderKind, TokenCount, Usage, Used},
};

pub fn count_turn(step: &mut Step, id: TabId) {
    step.team.meter_mut(KEY, id).resets_at = None;
    if step.team.tabs[&id].runs_a_command() {
        return;
    }
    let carries_over = step.team.provider_of(&step.team.tabs[&id]).keeps_own_history();
    let meter = step.team.meter_mut(KEY, id);
    for open in [&mut meter.uncounted, &mut meter.unpriced] {
        *open = if carries_over { *open + 1 } else { 1 };
    }
    add_usage(step, id, Usage { turns: 1, ..Usage::default() });
}

pub fn count_use(step: &mut Step, id: TabId, mut used: Used) {
    let provider = step.team.provider_of(&step.team.tabs[&id]);
    if let Some(price) = provider.price {
        // A price replaces the reported cost. Only a command provider can report a cost without its tokens.
        used.cost =
            used.tokens.map(|tokens| price.of(tokens)).or(used.cost.filter(|_| provider.kind == ProviderKind::Command));
    }
    if used == Used::default() {
        return;
    }
    let meter = step.team.meter_mut(KEY, id);
    let counted = used.tokens.map_or(0, |_| std::mem::take(&mut meter.uncounted));
    let priced = used.cost.map_or(0, |_| std::mem::take(&mut meter.unpriced));
    let (tokens, cost) = (used.tokens.unwrap_or_default(), used.cost.unwrap_or_default());
    add_usage(step, id, Usage { turns: 0, counted, priced, tokens, cost });

    let parts = [
        used.tokens.map(|tokens| format!("{} tokens", TokenCount(tokens.total()))),
        used.cost.map(|cost| cost.to_string()),
    ];
    step.usage_event(id, used, format!("used {}", parts.into_iter().flatten().collect::<Vec<_>>().join(" and ")));
}

fn add_usage(step: &mut Step, id: TabId, usage: Usage) {
    let tab = &step.team.tabs[&id];
    let (role, attempt) = (tab.role, tab.meter.attempt.clone());
    *step.team.spending_mut(KEY).by_role.entry(role).or_default() += usage;
    if let Some((task, attempt)) = attempt.filter(|(task, _)| step.team.tasks.get(task).is_some()) {
        *step.team.usage_mut(KEY, &task).entry(attempt).or_default() += usage;
    }
}
