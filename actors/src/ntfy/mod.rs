//! Talks to an ntfy server. The core's `phone` module decides what to send, and `daemon/alerts.rs` runs the loop.

mod client;
mod topic;
mod trouble;

pub use self::{
    client::{Client, Heard},
    topic::{Settings, Topic},
    trouble::{Failure, Trouble},
};
