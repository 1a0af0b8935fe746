//! Runs the effects that are not for a tab: lanes, gates, waves, notifications and removals.
//!
//! An effect may run again after a crash, so each first checks whether it has already happened. Changes to a repository
//! wait in its queue. `setup` and gates do not, so that a slow test holds up no other Team's git.

pub mod attachments_and_skills;
mod canonical_readings;
mod commands;
mod diagnosis;
mod evidence;
mod evidence_trials;
mod gate_turns;
mod git_trouble;
mod green_work;
mod lane_checks;
mod lane_upkeep;
mod lanes;
mod old_tests;
mod pair_checks;
mod red_before;
mod remote_commands;
mod removal;
mod runner;
mod stage_tests;
mod surveys;
mod trial_merges;
mod warm_lanes;
mod waves;

pub use self::{gate_turns::GateLocks, remote_commands::RemoteLane, removal::CheckoutToRemove, runner::EffectRunner};
