//! What keeps an idle agent going: its standing goal, and the next step that a model suggests.
//!
//! Owns: `armed`, and the `steering` part of each tab.
//!
//! - A tab has at most one driver, goal rounds or autorun, and none is stored: after a daemon restart neither starts a
//!   turn.
//! - Only a request arms a tab, except that the `autorun` setting arms each tab once.
//! - An agent may change its goal only in a turn that the owner began, except that it may complete the goal in a round.
//!   No text can give it that right.
//! - A suggestion that would change the goal never runs by itself.

mod goals;
mod idle_turns;
mod making_suggestions;
mod mandates;
mod requests;
mod suggestions_and_autorun;

pub use self::{
    goals::{goal_view, set_goal_state, steerable_agent},
    idle_turns::{disarm_all, disarm_autorun, forget_tab, queue_turn_if_idle},
    making_suggestions::{advisor_turn_ended, fail_suggestion, run_advisor, want_suggestion},
    mandates::{drop_stale_rounds, turn_began, turn_delivered, turn_ended},
    requests::handle,
    suggestions_and_autorun::{sendable, stop_suggestions},
};

super::step::write_key!(Steering);
