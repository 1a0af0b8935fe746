//! Teams that share a destination take turns, in the order in which they came.
//!
//! A turn lasts from a wave's first merge to its fast-forward. If Teams raced instead, the one with the slowest tests
//! would start over whenever another landed, and might never land. A wave that waits for the owner, or for a slow
//! git command, gives its turn up.
//!
//! The effects that merge and fast-forward are started only here, and each needs a [`LandingTurn`].

use nightcrew_schedules::Wait;

use super::KEY;
use crate::{
    rules::step::Step,
    state::{Candidate, Effect, PlaceInLine, Rival, Staged, WaveStep},
};

/// The daemon ticks a waiting Team when a rival moves on, but not when a rival is parked, so the Team also polls.
const LOOK_AGAIN: Wait = Wait::seconds(5);
/// Lower than any ticket that a Team gets by joining the line.
const FIRST: u64 = 0;

/// Proof that the first wave may land now.
pub(super) struct LandingTurn {
    onto: Option<String>,
}

impl LandingTurn {
    pub fn stage(self, step: &mut Step, lanes: Vec<Candidate>, check: Option<String>) {
        let are_suspects = lanes.iter().all(|lane| step.team.waves.suspects.contains(&lane.task));
        step.start_effect(Effect::Stage { lanes, onto: self.onto, check, are_suspects });
    }

    pub fn advance(self, step: &mut Step, Staged { base, head, .. }: &Staged) {
        step.start_effect(Effect::Advance { base: base.clone(), head: head.clone(), onto: self.onto });
    }
}

/// The branch of the first wave, if that is a Blueprint run's own. No other Team lands there, so it needs no turn.
pub(super) fn target_branch(step: &Step) -> Option<String> {
    step.team.tasks[step.team.waves.queue.front()?.first()?].onto().cloned()
}

/// Returns the turn if no rival has it or came earlier. Otherwise the Team joins the line, or keeps its place there.
pub(super) fn ask_for_turn(step: &mut Step) -> Option<LandingTurn> {
    let onto = target_branch(step);
    let last = step.rivals.iter().filter_map(|rival| rival.ticket).max().unwrap_or(FIRST);
    let ticket = step.team.waves.in_line.as_ref().map_or(last + 1, |place| place.ticket);
    // `None` sorts first. Equal tickets occur when Teams are restored together, and the name decides then.
    let own = (Some(ticket), &step.team.config.name);
    let first = step.rivals.iter().map(|rival| (rival.ticket, &rival.name)).min();
    let place = first
        .filter(|first| *first < own && onto.is_none())
        .map(|(_, name)| PlaceInLine { ticket, behind: name.clone() });
    let has_turn = place.is_none();
    step.team.waves_mut(KEY).in_line = place;
    if !has_turn {
        step.due_or_schedule(LOOK_AGAIN.after(step.awake));
    }
    has_turn.then_some(LandingTurn { onto })
}

/// A wave that has just been staged still has its turn.
pub(super) fn keep_turn(step: &Step) -> LandingTurn {
    LandingTurn { onto: target_branch(step) }
}

/// A retry has waited for its turn, only to find that the destination has moved. It is staged again before the line
/// moves on.
pub(super) fn stay_first(step: &mut Step) {
    let first = step.rivals.first().map(|rival| PlaceInLine { ticket: FIRST, behind: rival.name.clone() });
    step.team.waves_mut(KEY).in_line = first;
}

/// Whether the first wave has already been logged as started, when it joined the line.
pub(super) fn has_joined_the_line(step: &Step) -> bool {
    step.team.waves.in_line.as_ref().is_some_and(|place| place.ticket != FIRST)
}

/// Several Teams can find themselves staging at once: when they are restored together, when one comes back from being
/// parked, or when their store is from a release that kept no tickets. All but the first by name join the line.
pub fn yield_shared_turn(step: &mut Step) {
    let is_before = |rival: &Rival| rival.ticket.is_none() && rival.name < step.team.config.name;
    let is_staging = step.team.waves.step == WaveStep::Staging && step.team.has_landing_turn();
    if is_staging && step.rivals.iter().any(is_before) && ask_for_turn(step).is_none() {
        step.abandon_effects(|effect| matches!(effect, Effect::Stage { .. }));
        step.team.waves_mut(KEY).step = WaveStep::Idle;
    }
}
