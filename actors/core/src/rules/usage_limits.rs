//! A provider's usage limit. Until it resets, none of that provider's agents gets a turn; then they come back one by one.

use nightcrew_schedules::{Backoff, Wait};

use super::step::Step;
use crate::{
    api::EventKind,
    ids::TabId,
    prompts,
    state::{Subject, Tab},
};

/// Between tries, where the provider does not say when the limit resets.
const GUESS: Backoff = Backoff { first: Wait::minutes(1), longest: Wait::minutes(30) };
/// The longest allowances are monthly, and one try a week costs nothing.
const LONGEST: Wait = Wait::minutes(7 * 24 * 60);
/// A shorter wait is not worth the owner's attention.
const WORTH_A_NOTICE: Wait = Wait::minutes(10);
/// How long a resumed agent that shows no result holds the next one back.
pub(crate) const HEAD_START: Wait = Wait::seconds(30);

impl Step {
    pub(super) fn hit_limit(&mut self, id: TabId, said: &str) {
        let (now, tab) = (self.now, &mut self.team.tabs[&id]);
        let (provider, told) = (tab.provider.clone(), tab.meter.resets_at.take().filter(|at| *at > now));
        let limit = self.team.spending.limits.entry(provider.clone()).or_default();
        // Turns that were running side by side have hit the same limit.
        if limit.until.is_some() && told.is_none() {
            return;
        }
        limit.strikes += u32::from(limit.until.is_none());
        let until = told.unwrap_or(GUESS.after(limit.strikes).past(now)).min(LONGEST.past(now));
        (limit.until, limit.scout, limit.is_lifted) = (Some(until), None, false);
        let announces = until > WORTH_A_NOTICE.past(now) && !std::mem::replace(&mut limit.is_announced, true);
        let text = prompts::limited(&provider, until, told.is_some(), said);
        self.tab_event(id, EventKind::LimitHit, &text);
        if announces {
            self.raise_notice(Subject::Limit(provider), text);
        }
    }

    /// The tab's provider has served it.
    pub(super) fn got_through(&mut self, id: TabId) {
        let limit = self.team.spending.limits.get_mut(&self.team.tabs[&id].provider);
        if let Some(limit) = limit.filter(|limit| limit.scout.is_some_and(|(scout, _)| scout == id)) {
            (limit.scout, limit.is_lifted, limit.strikes) = (None, true, 0);
        }
    }

    pub(super) fn try_limit_now(&mut self, provider: &String) {
        self.team.spending.limits.get_mut(provider).into_iter().for_each(|limit| limit.until = Some(self.now));
    }

    /// Whether the tab's provider may be given its turn now. A yes makes it the one that the others wait for.
    pub(super) fn passes_limit(&mut self, id: TabId) -> bool {
        let Some(limit) = self.team.spending.limits.get_mut(&self.team.tabs[&id].provider) else { return true };
        let passes = limit.until.is_none() && limit.scout.is_none();
        if passes {
            limit.scout = Some((id, self.awake));
        }
        passes
    }

    pub(super) fn settle_limits(&mut self) {
        for (provider, mut limit) in self.team.spending.limits.clone() {
            if limit.until.take_if(|until| *until <= self.now).is_some() {
                self.event(EventKind::LimitOver, format!("{provider} is tried again, one agent at a time"));
            }
            limit
                .scout
                .take_if(|(id, since)| !self.team.tabs[id].is_in_a_turn() || self.is_due(HEAD_START.after(*since)));
            let is_affected = |tab: &Tab| match tab.is_in_a_turn() {
                _ if tab.shell.is_some() || tab.provider != provider => false,
                true => !limit.is_lifted,
                false => tab.down.is_none() && self.has_a_turn_due(tab),
            };
            // Before the plan ends, a task or a round may still ask for the provider.
            let can_matter =
                !self.team.plan.state.has_ended() || self.team.open_tabs().any(|tab| tab.provider == provider);
            if (limit.until.is_some() && can_matter) || limit.scout.is_some() || self.team.open_tabs().any(is_affected)
            {
                self.team.spending.limits.insert(provider, limit);
            } else {
                self.team.spending.limits.remove(&provider);
                self.close_notice(&Subject::Limit(provider));
            }
        }
    }
}
