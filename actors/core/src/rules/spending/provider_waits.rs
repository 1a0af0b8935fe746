//! Waiting for a provider that does not serve turns: at a usage limit, in an outage, or while it refuses the account.
//!
//! During a wait none of that provider's agents gets a turn. After it they come back one by one, so that one failed
//! try does not cost a turn of each.

use jiff::Timestamp;
use nightcrew_schedules::{Backoff, Wait};

use super::KEY;
use crate::{
    api::EventKind,
    ids::TabId,
    prompts,
    rules::{notices, step::Step, tabs},
    state::{Activity, ProviderTrouble, ProviderWait, Subject, Tab},
};

/// The waits between tries if the provider does not say how long its trouble lasts.
const OUTAGE_WAITS: Backoff = Backoff { first: Wait::seconds(5), longest: Wait::minutes(5) };
const OTHER_WAITS: Backoff = Backoff { first: Wait::minutes(1), longest: Wait::minutes(30) };
/// The longest wait before a retry. A limit can last a month, but one try a week costs nothing.
const LONGEST: Wait = Wait::minutes(7 * 24 * 60);
/// A shorter wait is not worth the owner's attention.
const WORTH_A_NOTICE: Wait = Wait::minutes(10);
/// A failure that comes this long after the last one is a new trouble, since nothing was tried in between.
const UNRELATED: Wait = Wait::minutes(60);
/// After this many turns in a row that only one agent lost to errors, the owner is told.
const OWN_OUTAGES_WORTH_A_NOTICE: u32 = 8;
/// How long the other agents wait for a resumed agent to get an answer, before the next is resumed anyway.
pub const HEAD_START: Wait = Wait::seconds(30);

/// The provider has said when the limit that this turn is running into resets.
pub fn note_reset_time(step: &mut Step, id: TabId, at: Timestamp) {
    step.team.meter_mut(KEY, id).resets_at = Some(at);
}

/// The tab's turn has ended because of this trouble. `said` is the provider's error.
pub fn wait_for_provider(step: &mut Step, id: TabId, trouble: ProviderTrouble, said: &str) {
    let (now, provider) = (step.now, step.team.tabs[&id].provider.clone());
    let told = step.team.meter_mut(KEY, id).resets_at.take().filter(|at| *at > now);
    let mut wait = step.team.spending.limits.get(&provider).cloned().unwrap_or_default();
    // Turns that were running side by side have met the same trouble.
    if wait.until.is_some() && told.is_none() {
        return;
    }
    // An answer ends the trouble, so a later one is counted and announced anew.
    if wait.is_lifted || (!wait.is_announced && wait.failed_between.is_some_and(|(_, last)| UNRELATED.past(last) < now))
    {
        wait = ProviderWait::default();
    }
    wait.is_announced &= wait.trouble == trouble || trouble != ProviderTrouble::Account;
    wait.strikes += u32::from(wait.until.is_none());
    let waits = if trouble == ProviderTrouble::Outage { OUTAGE_WAITS } else { OTHER_WAITS };
    // A provider that keeps naming a time only seconds away is not believed.
    let told_or_later =
        told.map(|at| if wait.strikes > 1 { at.max(OUTAGE_WAITS.after(wait.strikes - 1).past(now)) } else { at });
    let until = told_or_later.unwrap_or(waits.after(wait.strikes).past(now)).min(LONGEST.past(now));
    let since = wait.failed_between.map_or(now, |(first, _)| first.min(now));
    let is_long =
        trouble == ProviderTrouble::Account || until > WORTH_A_NOTICE.past(now) || now >= WORTH_A_NOTICE.past(since);
    let announces = is_long && !wait.is_announced;
    let wait = ProviderWait {
        trouble,
        failed_between: Some((since, now)),
        is_guess: told.is_none(),
        until: Some(until),
        strikes: wait.strikes,
        is_announced: wait.is_announced || is_long,
        first_resumed: None,
        is_lifted: false,
    };
    let text = prompts::provider_trouble(&provider, &wait, said);
    // A long outage is tried a hundred times in a night. The recap needs only its beginning, and its notice.
    let is_news = wait.strikes == 1 || announces || told.is_some_and(|at| at > WORTH_A_NOTICE.past(now));
    step.tab_event(id, if is_news { EventKind::LimitHit } else { EventKind::TurnWaiting }, &text);
    if announces && trouble == ProviderTrouble::Account {
        notices::close(step, &Subject::Limit(provider.clone()));
        notices::raise(step, Subject::Account(provider.clone()), text);
    } else if announces {
        notices::raise(step, Subject::Limit(provider.clone()), text);
    }
    if trouble == ProviderTrouble::Outage {
        count_own_outage(step, id, wait.strikes, said);
    }
    step.team.spending_mut(KEY).limits.insert(provider, wait);
}

/// A provider can fail one conversation again and again, and answer in between, which resets its `strikes`. So such an
/// agent has growing waits of its own.
fn count_own_outage(step: &mut Step, id: TabId, strikes: u32, said: &str) {
    step.team.meter_mut(KEY, id).outages += 1;
    let outages = step.team.tabs[&id].meter.outages;
    if outages > strikes {
        tabs::rest(step, id, OUTAGE_WAITS.after(outages));
    }
    if outages == OWN_OUTAGES_WORTH_A_NOTICE && strikes == 1 {
        notices::raise(step, Subject::Warning(id), prompts::own_outages(&step.team.tabs[&id], said));
    }
}

pub fn turn_completed(step: &mut Step, id: TabId) {
    step.team.meter_mut(KEY, id).outages = 0;
    provider_answered(step, id);
}

/// The provider has answered this tab. If the tab was trying the provider again, the trouble is over and the next may
/// resume.
pub fn provider_answered(step: &mut Step, id: TabId) {
    step.team.meter_mut(KEY, id).is_answered = true;
    // An answer during the wait is from a turn that began before it, and proves nothing.
    let Some(wait) = wait_of(step, id).filter(|wait| wait.until.is_none()) else { return };
    wait.first_resumed.take_if(|(first, _)| *first == id);
    (wait.is_lifted, wait.strikes) = (true, 0);
    let provider = step.team.tabs[&id].provider.clone();
    close_notices(step, provider);
}

fn close_notices(step: &mut Step, provider: String) {
    notices::close(step, &Subject::Account(provider.clone()));
    notices::close(step, &Subject::Limit(provider));
}

fn wait_of(step: &mut Step, id: TabId) -> Option<&mut ProviderWait> {
    let provider = step.team.tabs[&id].provider.clone();
    step.team.spending.limits.get(&provider)?;
    step.team.spending_mut(KEY).limits.get_mut(&provider)
}

/// The owner's retry. If that fails too, the trouble counts as a new one.
pub fn try_provider_now(step: &mut Step, provider: &String) {
    let Some(wait) = step.team.spending_mut(KEY).limits.get_mut(provider) else { return };
    *wait = ProviderWait { until: Some(step.now), trouble: wait.trouble, ..ProviderWait::default() };
}

/// Returns whether the tab's provider may be given a turn now. After a wait, the first tab to get a turn tries the
/// provider while the others wait on.
pub fn claim_turn(step: &mut Step, id: TabId) -> bool {
    let (now, Some(wait)) = (step.awake, wait_of(step, id)) else { return true };
    let passes = wait.until.is_none() && wait.first_resumed.is_none();
    if passes {
        wait.first_resumed = Some((id, now));
    }
    passes
}

pub fn end_provider_waits(step: &mut Step) {
    for (provider, mut wait) in step.team.spending.limits.clone() {
        if wait.until.take_if(|until| *until <= step.now).is_some() {
            step.event(EventKind::LimitOver, format!("{provider} is tried again, one agent at a time"));
            if wait.trouble == ProviderTrouble::Account {
                restart_to_log_in(step, &provider);
            }
        }
        wait.first_resumed.take_if(|(id, since)| {
            !step.team.tabs.current().get(id).is_some_and(Tab::is_in_a_turn)
                || step.due_or_schedule(HEAD_START.after(*since))
        });
        let is_affected = |tab: &Tab| match tab.is_in_a_turn() {
            _ if tab.shell.is_some() || tab.provider != provider => false,
            true => !wait.is_lifted,
            false => tab.down.is_none() && tabs::has_a_turn_due(step, tab),
        };
        // Before the plan ends, a task or a round may still ask for the provider.
        let can_matter = !step.team.plan.state.has_ended()
            || step.team.open_tabs().any(|tab| tab.provider == provider || tab.first_choice().provider == provider);
        let is_needed = wait.first_resumed.is_some() || step.team.open_tabs().any(is_affected);
        step.team.spending_mut(KEY).limits.insert(provider.clone(), wait);
        if !(is_needed || (can_matter && step.team.spending.is_in_doubt(&provider))) {
            step.team.spending_mut(KEY).limits.remove(&provider);
            close_notices(step, provider);
        }
    }
}

/// A program may read its login only when it starts, so it would not see that the owner has renewed it.
fn restart_to_log_in(step: &mut Step, provider: &str) {
    let is_refused = |tab: &Tab| {
        tab.shell.is_none()
            && tab.provider == provider
            && tab.activity() == Some(Activity::Idle)
            && !tab.is_in_a_turn()
            && tabs::has_a_turn_due(step, tab)
    };
    for id in step.team.tabs.current().keys_where(is_refused) {
        tabs::relaunch(step, id);
    }
}
