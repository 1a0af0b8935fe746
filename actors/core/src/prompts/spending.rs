//! Messages and notices about budgets and usage limits.

use jiff::Timestamp;

use super::{clipped, listed};
use crate::state::{Measure, Team};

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

pub(crate) fn limited(provider: &str, until: Timestamp, is_told: bool, said: &str) -> String {
    let next = if is_told { "resets at" } else { "names no reset time, and is tried again at" };
    let said = if said.trim().is_empty() { String::new() } else { format!(" It said: {}", clipped(said.trim(), 300)) };
    format!(
        "The provider {provider} hit a usage limit, which {next} {until:.0}. Its agents then go on by themselves.{said}"
    )
}
