//! What a Team uses and may use: tokens, cost, time, providers' usage limits, and disk space.
//!
//! Owns: `spending` (except `has_paused_plan`), each tab's `meter`, and each task's `usage`.
//!
//! - A turn without figures is counted as unknown, never as zero.
//! - No turn starts while a budget is spent, or while the agent's provider is at its limit. Neither counts as a
//!   failure.

mod budgets;
mod disk;
mod metering;
mod usage_limits;

pub use self::{
    budgets::{enforce_budgets, extend_budget, require_above_zero, run_clock, set_budget, warn_if_unmetered},
    disk::watch_disk,
    metering::{count_turn, count_use},
    usage_limits::{
        HEAD_START, claim_turn, hit_limit, lift_usage_limits, note_reset_time, provider_answered, try_limit_now,
    },
};

super::step::write_key!(Spending);
