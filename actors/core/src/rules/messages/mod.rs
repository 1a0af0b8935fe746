//! Messages to agents, and to the owner's inbox. `tabs/message_delivery.rs` gets queued ones to the agent.
//!
//! Owns: `queue`.
//!
//! - A message is stored under its true author before the sender is answered.
//! - It stays queued until the provider confirms it. If its tab closes first, the sender of a `send` is told, and an
//!   Orchestrator's messages go to the owner.

mod routing;
mod who_may_write;

pub use self::{
    routing::{dequeue, queue, return_undelivered, tell_author, tell_owner, tell_seat},
    who_may_write::{read_only_curator, send},
};

super::step::write_key!(Messages);
