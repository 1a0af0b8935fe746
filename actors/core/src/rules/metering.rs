//! Entering what turns use: under the tab's role, and under its attempt.

use super::step::Step;
use crate::{
    api::EventKind,
    ids::TabId,
    state::{Count, ProviderKind, Usage, Used},
};

impl Step {
    pub(super) fn count_turn(&mut self, id: TabId) {
        if self.team.tabs[&id].is_runner() {
            return;
        }
        let carries_over = self.team.provider_of(&self.team.tabs[&id]).keeps_books();
        let meter = &mut self.team.tabs[&id].meter;
        for open in [&mut meter.uncounted, &mut meter.unpriced] {
            *open = if carries_over { *open + 1 } else { 1 };
        }
        self.enter(id, Usage { turns: 1, ..Usage::default() });
    }

    pub(super) fn count_use(&mut self, id: TabId, mut used: Used) {
        let provider = self.team.provider_of(&self.team.tabs[&id]);
        if let Some(price) = provider.price {
            // The others report a cost beside the tokens that it is for.
            used.cost = used
                .tokens
                .map(|tokens| price.of(tokens))
                .or(used.cost.filter(|_| provider.kind == ProviderKind::Command));
        }
        if used == Used::default() {
            return;
        }
        let meter = &mut self.team.tabs[&id].meter;
        let counted = used.tokens.map_or(0, |_| std::mem::take(&mut meter.uncounted));
        let priced = used.cost.map_or(0, |_| std::mem::take(&mut meter.unpriced));
        let (tokens, cost) = (used.tokens.unwrap_or_default(), used.cost.unwrap_or_default());
        self.enter(id, Usage { turns: 0, counted, priced, tokens, cost });

        let parts = [
            used.tokens.map(|tokens| format!("{} tokens", Count(tokens.total()))),
            used.cost.map(|cost| cost.to_string()),
        ];
        self.tab_event(
            id,
            EventKind::Used,
            format!("used {}", parts.into_iter().flatten().collect::<Vec<_>>().join(" and ")),
        );
        self.events.last_mut().into_iter().for_each(|event| event.used = Some(used));
    }

    fn enter(&mut self, id: TabId, usage: Usage) {
        let tab = &self.team.tabs[&id];
        *self.team.spending.by_role.entry(tab.role).or_default() += usage;
        if let Some((task, attempt)) = &tab.meter.attempt {
            *self.team.tasks[task].usage.entry(*attempt).or_default() += usage;
        }
    }
}
