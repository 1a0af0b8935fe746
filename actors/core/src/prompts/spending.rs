//! Messages and notices about budgets, and about providers that do not serve.

use super::{clipped, listed};
use crate::state::{Measure, ProviderTrouble, ProviderWait, Tab, Team};

pub(crate) fn overspent(overspent: &[(Measure, u64, u64)]) -> String {
    let part = |&(measure, used, allowed): &(Measure, u64, u64)| {
        format!("{} of {}", measure.show(used), measure.show(allowed))
    };
    format!("The Team's budget is spent: {}.", listed(overspent.iter().map(part)))
}

pub(crate) fn budget_spent(team: &Team, notice: &str, spent: &[(Measure, u64, u64)]) -> String {
    format!(
        "{} Running turns are interrupted, and none starts. Nothing is lost.\nTo go on with half as much again: \
         `nightcrew notice answer {notice} extend`. For an amount of your own, see `nightcrew budget --team {}`.",
        overspent(spent),
        team.config.name
    )
}

pub(crate) fn running_low(team: &Team, measure: Measure, used: u64, allowed: u64) -> String {
    format!(
        "The Team has used {} of its {}, and stops when that is spent. See `nightcrew budget --team {}`.",
        measure.show(used),
        measure.show(allowed),
        team.config.name
    )
}

pub(crate) fn unmetered(provider: &str, measure: Measure) -> String {
    let cure = match measure {
        Measure::Cost => {
            format!(
                "If it reports tokens, a price under [providers.{provider}] gives later turns their cost, after `nightcrew config reload`. "
            )
        }
        _ => String::new(),
    };
    format!(
        "The provider {provider} did not report the {measure} of a turn, so the {measure} budget does not bound its agents. \
         {cure}A bound that always holds: `nightcrew budget --time 8h`."
    )
}

fn what_it_said(said: &str) -> String {
    if said.trim().is_empty() { String::new() } else { format!(" It said: {}", clipped(said.trim(), 300)) }
}

pub(crate) fn provider_trouble(provider: &str, wait: &ProviderWait, said: &str) -> String {
    let (until, since) = (wait.until.unwrap_or_default(), wait.failed_between.unwrap_or_default().0);
    let what = match wait.trouble {
        ProviderTrouble::UsageLimit => {
            let next = if wait.is_guess { "names no reset time, and is tried again at" } else { "resets at" };
            format!("hit a usage limit, which {next} {until:.0}. Its agents then go on by themselves.")
        }
        ProviderTrouble::Outage => format!(
            "has been overloaded or unreachable since {since:.0}. It is tried again with growing waits, and its agents go on by themselves."
        ),
        ProviderTrouble::Account => {
            "refuses the login, or the balance is empty. Log in again with its own program, or add credit. Its agents wait or use their fallback, and no task has failed.".into()
        }
    };
    format!("The provider {provider} {what}{}", what_it_said(said))
}

pub(crate) fn own_outages(tab: &Tab, said: &str) -> String {
    format!(
        "The provider {} has failed {} turns of {} in a row, although it answers in between. They are tried again with growing waits.{}",
        tab.provider,
        tab.meter.outages,
        tab.name,
        what_it_said(said)
    )
}
