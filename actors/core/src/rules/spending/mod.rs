//! What a Team uses and may use: tokens, cost, time, providers that do not serve it, and disk space.
//!
//! Owns: `spending` (except `has_paused_plan`), each tab's `meter`, and each task's `usage`.
//!
//! - A turn without figures is counted as unknown, never as zero.
//! - No turn starts while a budget is spent, or while the agent's provider is waited for. Neither counts as a
//!   failure.

mod budgets;
mod disk;
mod fallbacks;
mod metering;
mod provider_waits;

pub use self::{
    budgets::{enforce_budgets, extend_budget, require_above_zero, run_clock, set_budget, warn_if_unmetered},
    disk::watch_disk,
    fallbacks::{fallback_did_not_start, move_to_serving_providers},
    metering::{count_turn, count_use},
    provider_waits::{
        HEAD_START, claim_turn, end_provider_waits, note_reset_time, provider_answered, try_provider_now,
        turn_completed, wait_for_provider,
    },
};

super::step::write_key!(Spending);
