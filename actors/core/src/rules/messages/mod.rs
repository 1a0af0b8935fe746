//! Messages to agents and to the owner, and questions for the owner. `tabs/message_delivery.rs` gets queued ones to the agent.
//!
//! Owns: `queue`.
//!
//! - A message is stored under its true author before the sender is answered.
//! - An agent's question is open until the owner answers it, or the agent no longer needs the answer.
//! - A message stays queued until the provider confirms it, or it is moot. If its tab closes first, the sender of a `send` is told, and an
//!   Orchestrator's messages go to the owner.

mod questions;
mod routing;
mod unprompted;
mod who_may_write;

pub use self::{
    questions::{answer_question, ask, give_answer, withdraw_overtaken_questions, withdraw_questions},
    routing::{
        dequeue, note_occasion, queue, return_undelivered, reword, tell_author, tell_owner, tell_seat, tell_seat_while,
    },
    unprompted::keep_newest_notices,
    who_may_write::{read_only_curator, send},
};

super::step::write_key!(Messages);
