//! Moving an agent to its role's next provider while its own does not serve, and a manager back afterwards.
//!
//! A move begins a new conversation, in the same folder and with the same task. So an agent that has something to lose
//! moves only once the trouble has proved long, and a Worker stays with its fallback.

use nightcrew_schedules::Wait;

use super::{KEY, provider_waits::wait_for_provider};
use crate::{
    ids::TabId,
    rules::{step::Step, tabs},
    state::{Activity, Memory, ProviderAndModel, ProviderTrouble, Tab},
};

/// While nothing shows that its own provider serves again, a manager tries it this rarely, since each move costs its
/// conversation.
const TRY_AGAIN: Wait = Wait::minutes(30);

pub fn move_to_serving_providers(step: &mut Step) {
    for id in step.team.tabs.current().keys_where(|tab| is_about_to_begin_a_turn(step, tab)) {
        let tab = &step.team.tabs[&id];
        if let Some(next) = back_to_first_choice(step, tab).or_else(|| next_provider(step, tab)) {
            tabs::switch_provider(step, id, next);
            let meter = step.team.meter_mut(KEY, id);
            (meter.is_answered, meter.outages) = (false, 0);
        }
    }
}

/// That counts as the fallback's outage, so the agent moves on or back.
pub fn fallback_did_not_start(step: &mut Step, id: TabId, account: &str) {
    wait_for_provider(step, id, ProviderTrouble::Outage, account);
    let strikes = step.team.spending.limits[&step.team.tabs[&id].provider].strikes;
    tabs::back_off(step, id, strikes.max(1));
}

fn is_about_to_begin_a_turn(step: &Step, tab: &Tab) -> bool {
    let is_new = tab.launch.is_none() && (tab.memory == Memory::New || tab.has_an_untried_fallback()) && !tab.is_gone();
    let is_next = || {
        tab.activity() == Some(Activity::Idle) && tabs::has_a_turn_due(step, tab) && !step.team.is_held_by_pause(tab)
    };
    let can_move = tab.shell.is_none() && tab.remote.is_none() && !tab.runs_a_command() && tab.delivery.is_none();
    can_move && !step.team.spending.is_spent && (is_new || is_next())
}

fn back_to_first_choice(step: &Step, tab: &Tab) -> Option<ProviderAndModel> {
    let first = tab.stands_in_for.as_ref()?;
    let has_finished_a_turn = tab.is_manager() && !tab.role.is_one_turn() && !tab.cut_short;
    let is_worth_a_try = step.team.spending.limits.get(&first.provider).is_some_and(|wait| {
        wait.until.is_none() && wait.failed_between.is_some_and(|(_, last)| TRY_AGAIN.past(last) <= step.now)
    });
    (has_finished_a_turn && (is_worth_a_try || !step.team.spending.is_in_doubt(&first.provider))).then(|| first.clone())
}

fn next_provider(step: &Step, tab: &Tab) -> Option<ProviderAndModel> {
    let (spending, settings) = (&step.team.spending, &step.team.config.settings);
    let wait = spending.limits.get(&tab.provider).filter(|wait| wait.until.is_some())?;
    let has_nothing_to_lose = tab.role.is_one_turn() || tab.memory == Memory::New || !tab.meter.is_answered;
    let fallbacks = step.team.fallbacks_for(tab).iter().filter_map(|name| {
        let provider = settings.providers.get(name).filter(|next| next.tools == step.team.provider_of(tab).tools)?;
        Some(ProviderAndModel { provider: name.clone(), model: provider.model.clone() })
    });
    let mut candidates = tab.stands_in_for.clone().into_iter().chain(fallbacks);
    // One that failed before is worth a try only if this one is not about to be tried again anyway.
    let is_worth_a_try = |next: &ProviderAndModel| {
        spending.limited_until(&next.provider).is_none() && (wait.is_announced || !spending.is_in_doubt(&next.provider))
    };
    candidates.find(is_worth_a_try).filter(|_| has_nothing_to_lose || wait.is_announced)
}
