//! Counting what turns use, under the tab's role and under its task's attempt.

use super::KEY;
use crate::{
    ids::TabId,
    prompts,
    rules::{notices, step::Step},
    state::{ProviderKind, Subject, TokenCount, Usage, Used},
};

const COSTLY_TURN: u64 = 1_000_000;

pub fn count_turn(step: &mut Step, id: TabId) {
    step.team.meter_mut(KEY, id).resets_at = None;
    step.team.meter_mut(KEY, id).turn_tokens = 0;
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
    warn_of_a_costly_turn(step, id, tokens.total());

    let parts = [
        used.tokens.map(|tokens| format!("{} tokens", TokenCount(tokens.total()))),
        used.cost.map(|cost| cost.to_string()),
    ];
    step.usage_event(id, used, format!("used {}", parts.into_iter().flatten().collect::<Vec<_>>().join(" and ")));
}

/// An agent without a task has no others to be compared with. The owner hears when one turn of its passes
/// `COSTLY_TURN`, and again at each doubling.
fn warn_of_a_costly_turn(step: &mut Step, id: TabId, more: u64) {
    let meter = step.team.meter_mut(KEY, id);
    let (before, now) = (meter.turn_tokens, meter.turn_tokens.saturating_add(more));
    meter.turn_tokens = now;
    let (tab, doublings) = (&step.team.tabs[&id], |tokens: u64| (tokens / COSTLY_TURN).checked_ilog2());
    if doublings(now) > doublings(before)
        && tab.can_be_steered()
        && tab.is_in_a_turn()
        && step.team.task_held_by(tab).is_none()
    {
        let what =
            format!("has spent {} tokens in one turn, which goes on. It may be going in circles.", TokenCount(now));
        notices::raise(step, Subject::Attention(id), prompts::attention(&step.team, tab, &what));
    }
}

fn add_usage(step: &mut Step, id: TabId, usage: Usage) {
    let tab = &step.team.tabs[&id];
    let (role, attempt) = (tab.role, tab.meter.attempt.clone());
    *step.team.spending_mut(KEY).by_role.entry(role).or_default() += usage;
    if let Some((task, attempt)) = attempt.filter(|(task, _)| step.team.tasks.get(task).is_some()) {
        *step.team.usage_mut(KEY, &task).entry(attempt).or_default() += usage;
    }
}
