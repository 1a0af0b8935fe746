//! Taking over a lane that was made after the backup from which the Team was restored.

use super::KEY;
use crate::{ids::TaskId, rules::step::Step, state::Lane};

/// Records the lane as one that has been worked in, so that preparing it keeps what it holds. `base` is the commit at
/// which it left the destination.
pub fn adopt_lane(step: &mut Step, id: &TaskId, base: String) {
    step.abandon_effects(|effect| effect.is_for_lane(id));
    let lane = Lane::new(step.team.config.lane_path(id), step.team.config.lane_branch(id), step.next_number());
    step.team.tasks_mut(KEY)[id].lane.get_or_insert(lane).base = Some(base);
}
