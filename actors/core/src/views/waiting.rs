//! What ends a wait: a deadline, or somebody's move.

use nightcrew_schedules::{Moment, Wait};

use crate::{
    blame,
    state::{Effect, LaneAction, PlanState, Subject, Team},
};

pub(super) const OWNER: &str = "owner";

pub(super) enum Until {
    Time(Moment),
    Date(jiff::Timestamp),
    MoveOf(String),
    /// Who has to act, and the time at which the host steps in.
    Either(String, Moment),
}

pub(super) type Waiting = (String, Until);

pub(super) fn owner() -> Until {
    Until::MoveOf(OWNER.into())
}

/// A wait for whoever has the Orchestrator's seat. During a standstill, its deadline is `timeouts.lull`.
pub(super) fn seat(team: &Team) -> Until {
    let name = team.leader().map_or(OWNER.to_owned(), |tab| tab.name.clone());
    match team.plan.standstill.since {
        _ if team.notices.values().any(|notice| notice.subject == Subject::Standstill)
            || team.plan.state == PlanState::Paused
            || team.plan.awaits_the_owner()
            || team.leader().is_some_and(|tab| team.has_asked(tab.id) && !tab.is_in_a_turn()) =>
        {
            owner()
        }
        Some(since) => Until::Either(name, team.config.settings.timeouts.lull.after(since)),
        None => Until::MoveOf(name),
    }
}

/// The latest time by which the first pending effect of this kind has ended or timed out.
pub(super) fn effect_ends(team: &Team, is_it: impl Fn(&Effect) -> bool, now: Moment) -> Until {
    let timeouts = team.config.settings.timeouts;
    let pending = team.effects.values().find(|pending| is_it(&pending.effect));
    let setup = if team.config.settings.setup.is_some() { timeouts.setup.as_millis() } else { 0 };
    let gates = |count: usize| timeouts.gate.as_millis() * count as u64;
    // A red command runs twice, with a new setup between, and may then run on other revisions to find its cause.
    let judged =
        |count: usize| (1 + count + 2 * blame::MOST_TRIALS) as u64 * setup + gates(2 * (count + blame::MOST_TRIALS));
    // Evidence on green work takes two trials for the proof, and three for each of three ways to try the old tests.
    let evidence = 2 * 11 * (setup + gates(1));
    let commands = match pending.map(|pending| &pending.effect) {
        Some(Effect::Lane { action: LaneAction::Prepare { unless, .. }, .. }) => setup + gates(unless.iter().count()),
        Some(Effect::Lane { action: LaneAction::Check { commands, .. }, .. }) => judged(commands.len()) + evidence,
        Some(Effect::Lane { action: LaneAction::SetUp { .. } | LaneAction::Confine { .. }, .. }) => setup,
        Some(Effect::Stage { lanes, check, .. }) => {
            judged(lanes.iter().map(|lane| lane.tests.len()).sum::<usize>() + check.iter().count())
        }
        Some(Effect::Test { tasks, spans }) => {
            gates(2 * tasks.iter().map(|(_, commands)| commands.len()).sum::<usize>()) + evidence * spans.len() as u64
        }
        Some(Effect::ReleaseGate { .. }) => setup + gates(1),
        _ => 0,
    };
    let limit = Wait::millis(commands + timeouts.git.as_millis());
    Until::Time(limit.after(pending.map_or(now, |pending| pending.since)))
}
