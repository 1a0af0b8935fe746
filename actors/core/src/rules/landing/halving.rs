//! Finds the lanes that make a wave fail.

use super::KEY;
use crate::{api::EventKind, ids::TaskId, rules::step::Step, text::listed};

/// Puts the halves of a red wave first in the queue.
pub(super) fn queue_in_halves(step: &mut Step, red: &[TaskId]) {
    if red.is_empty() {
        return;
    }
    step.event(EventKind::WaveSplit, format!("the wave is red; trying it in halves: {}", listed(red)));
    let waves = step.team.waves_mut(KEY);
    red.chunks(red.len().div_ceil(2)).rev().for_each(|half| waves.queue.push_front(half.to_vec()));
    waves.suspects.extend_from_slice(red);
}

/// A lane that does not merge gets a wave of its own, since the lane that it collided with may not land after all.
pub(super) fn queue_one_by_one(step: &mut Step, unmerged: &[TaskId]) {
    if !unmerged.is_empty() {
        step.event(EventKind::WaveSplit, format!("the wave conflicts; trying one at a time: {}", listed(unmerged)));
    }
    unmerged.iter().rev().for_each(|id| step.team.waves_mut(KEY).queue.push_front(vec![id.clone()]));
}

/// Call this when tasks leave the queue. Returns whether one of them was a suspect.
pub(super) fn drop_suspects(step: &mut Step, ids: &[TaskId]) -> bool {
    let suspects = &mut step.team.waves_mut(KEY).suspects;
    suspects.extract_if(.., |id| ids.contains(id)).count() > 0
}

/// A guilty lane is found, so the other suspects are one wave again.
pub(super) fn rejoin_suspects(step: &mut Step) {
    let waves = step.team.waves_mut(KEY);
    let suspects = std::mem::take(&mut waves.suspects);
    let (halves, others): (Vec<_>, Vec<_>) =
        waves.queue.drain(..).partition(|wave| wave.iter().all(|id| suspects.contains(id)));
    waves.queue.extend(Some(halves.concat()).filter(|joined| !joined.is_empty()).into_iter().chain(others));
}
