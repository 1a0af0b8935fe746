//! The daemon's Unix socket. Each connection carries one line of JSON with a call, and one with its reply.
//!
//! Every call has an id, and the daemon acts on an id once, so a client may safely send a call again.

pub mod autostart;
pub mod client;
mod exchange;
pub mod requests;
pub mod server;
