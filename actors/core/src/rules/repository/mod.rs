//! What agents do to the repository outside their own lanes: pushes, hooks and config, canonical, and other lanes.
//!
//! Owns: `repository`, and each launch's `may_push`.
//!
//! - A launch may push only while it has a GO, and gets no turn or command until its guard says the same.
//! - The repository is read when an agent that may write gets a turn, and after each such turn and each check.
//! - Nothing is undone, since a change may be the owner's. A changed hook or config stops the rules Orchestrator until
//!   the owner has answered its notice. All else is an event, which the recap shows.

mod differences;
mod pushing;
mod surveys;

pub use self::{
    differences::trust_again,
    pushing::follow_gos,
    surveys::{is_ready_for_turn, is_trusted, lane_checked, stop_watching, surveyed, turn_ended, watch},
};

super::step::write_key!(Repository);
