//! An agent's turn, which concerns many rooms: when one may start, and what its facts and its end mean. Owns no rows.
//!
//! - The host starts a turn only when the provider has reported that the agent can take one.
//! - Each fact of a launch is applied once, in order.

mod ending;
mod incoming_reports;
mod leftover_jobs;
mod provider_facts;
mod stale_messages;
mod starting;

pub use self::{
    incoming_reports::receive_report, leftover_jobs::end_jobs_after_reports, provider_facts::apply_fact,
    stale_messages::drop_moot_messages, starting::start_turns,
};
