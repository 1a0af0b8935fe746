//! Landing accepted work on the destination, in waves, and the release gate.
//!
//! Owns: `waves`, the plan's `release`, `suite` and `baseline`, and each task's `conflict`, `yields_to`, `squash` and
//! `reverted_by`.
//!
//! - A wave moves the destination only to a merged result whose tests have passed, and only from the commit it was
//!   tested on.
//! - Teams that share a destination take turns. Every try to land, a retry too, waits for its turn.
//! - Only the commit that was reviewed is merged, or its changes carried over to a rewritten destination.
//! - A wave that fails is halved until a lane is alone, which finds the failing lanes and lands the rest.
//! - A revert is a task, and so is a merge from the forge. Each lands in a wave of its own.

mod conflicts;
mod fast_forward;
mod halving;
mod incoming;
mod order;
mod queue;
mod release_gate;
mod requests;
mod results;
mod reverts;
mod waves;

pub use self::{
    conflicts::{requeue_yielded, return_before_verdict},
    fast_forward::{destination_moved, mark_landed, retry_advance, wave_advanced},
    incoming::start_merge,
    order::yield_shared_turn,
    queue::{defer_cancel, land, leave_queue, queue_waves, requeue_held_up, take_deferred_cancels},
    release_gate::{forget_release, release_gate_ran, start_release_gate_if_due},
    requests::handle,
    results::{describe_landings, note_ended},
    reverts::{announce_revert, queue_reverts, record_found_revert, start_revert},
    waves::{record_squash, restage, stage_next_wave, stage_removed, start_wave_over, wave_staged},
};

super::step::write_key!(Landing);
