//! A provider's usage limit. Until it resets, none of that provider's agents gets a turn; then they come back one by
//! one.

use jiff::Timestamp;
use nightcrew_schedules::{Backoff, Wait};

use super::KEY;
use crate::{
    api::EventKind,
    ids::TabId,
    prompts,
    rules::{notices, step::Step, tabs},
    state::{Subject, Tab, UsageLimit},
};

/// The wait between tries if the provider does not say when the limit resets.
const GUESS: Backoff = Backoff { first: Wait::minutes(1), longest: Wait::minutes(30) };
/// The longest wait before a retry. A limit can last a month, but one try a week costs nothing.
const LONGEST: Wait = Wait::minutes(7 * 24 * 60);
/// A shorter wait is not worth the owner's attention.
const WORTH_A_NOTICE: Wait = Wait::minutes(10);
/// How long the other agents wait for a resumed agent to get an answer, before the next is resumed anyway.
pub const HEAD_START: Wait = Wait::seconds(30);

/// The provider has said when the limit that this turn is running into resets.
pub fn note_reset_time(step: &mut Step, id: TabId, at: Timestamp) {
    step.team.meter_mut(KEY, id).resets_at = Some(at);
}

pub fn hit_limit(step: &mut Step, id: TabId, said: &str) {
    let (now, tab) = (step.now, &step.team.tabs[&id]);
    let (provider, told) = (tab.provider.clone(), step.team.meter_mut(KEY, id).resets_at.take().filter(|at| *at > now));
    let limit = step.team.spending_mut(KEY).limits.entry(provider.clone()).or_default();
    // Turns that were running side by side have hit the same limit.
    if limit.until.is_some() && told.is_none() {
        return;
    }
    limit.strikes += u32::from(limit.until.is_none());
    let until = told.unwrap_or(GUESS.after(limit.strikes).past(now)).min(LONGEST.past(now));
    (limit.until, limit.first_resumed, limit.is_lifted) = (Some(until), None, false);
    let announces = until > WORTH_A_NOTICE.past(now) && !std::mem::replace(&mut limit.is_announced, true);
    let text = prompts::limited(&provider, until, told.is_some(), said);
    step.tab_event(id, EventKind::LimitHit, &text);
    if announces {
        notices::raise(step, Subject::Limit(provider), text);
    }
}

/// The provider has answered this tab. If the tab was testing the limit, the limit is over and the next may resume.
pub fn provider_answered(step: &mut Step, id: TabId) {
    let limit = limit_of(step, id);
    if let Some(limit) = limit.filter(|limit| limit.first_resumed.is_some_and(|(first_resumed, _)| first_resumed == id))
    {
        (limit.first_resumed, limit.is_lifted, limit.strikes) = (None, true, 0);
    }
}

fn limit_of(step: &mut Step, id: TabId) -> Option<&mut UsageLimit> {
    let provider = step.team.tabs[&id].provider.clone();
    step.team.spending.limits.get(&provider)?;
    step.team.spending_mut(KEY).limits.get_mut(&provider)
}

pub fn try_limit_now(step: &mut Step, provider: &String) {
    step.team.spending_mut(KEY).limits.get_mut(provider).into_iter().for_each(|limit| limit.until = Some(step.now));
}

/// Returns whether the tab's provider may be given a turn now. After a limit, the first tab to get a turn tests the
/// provider while the others wait.
pub fn claim_turn(step: &mut Step, id: TabId) -> bool {
    let (now, Some(limit)) = (step.awake, limit_of(step, id)) else { return true };
    let passes = limit.until.is_none() && limit.first_resumed.is_none();
    if passes {
        limit.first_resumed = Some((id, now));
    }
    passes
}

pub fn lift_usage_limits(step: &mut Step) {
    for (provider, mut limit) in step.team.spending.limits.clone() {
        if limit.until.take_if(|until| *until <= step.now).is_some() {
            step.event(EventKind::LimitOver, format!("{provider} is tried again, one agent at a time"));
        }
        limit.first_resumed.take_if(|(id, since)| {
            !step.team.tabs.current().get(id).is_some_and(Tab::is_in_a_turn)
                || step.due_or_schedule(HEAD_START.after(*since))
        });
        let is_affected = |tab: &Tab| match tab.is_in_a_turn() {
            _ if tab.shell.is_some() || tab.provider != provider => false,
            true => !limit.is_lifted,
            false => tab.down.is_none() && tabs::has_a_turn_due(step, tab),
        };
        // Before the plan ends, a task or a round may still ask for the provider.
        let can_matter = !step.team.plan.state.has_ended() || step.team.open_tabs().any(|tab| tab.provider == provider);
        if (limit.until.is_some() && can_matter)
            || limit.first_resumed.is_some()
            || step.team.open_tabs().any(is_affected)
        {
            step.team.spending_mut(KEY).limits.insert(provider, limit);
        } else {
            step.team.spending_mut(KEY).limits.remove(&provider);
            notices::close(step, &Subject::Limit(provider));
        }
    }
}
