//! Decides what a Team may do and what follows.
//!
//! [`decide`] maps a Team, an input and the time to a whole [`Decision`]. This crate touches no file, process,
//! clock or source of randomness, so the same inputs always give the same decision.
//!
//! This crate is internal to nightcrew and unpublished. Its API may change in any release.

pub mod api;
pub mod blame;
pub mod effect;
pub mod ids;
pub mod input;
pub mod limits;
pub mod paths;
mod prompts;
pub mod refusal;
mod rules;
pub mod state;
mod text;

pub use prompts::run_outcome;
pub use rules::authority::{Caller, authorize, is_offered};
pub use rules::closing::{Bearings, LaneTraces, inventory, registry, require_open};
pub use rules::crons::read_schedule;
pub use rules::validation::{Fault, SUITE_GATE, field_faults, is_built_in_gate};
pub use rules::{Context, Decision, Zones, decide};
pub use rules::{
    checklists::checklist,
    founding::{found, require_checkout_without_a_pair},
    map::team_for_the_map,
    transfer,
};
pub use text::counted;
