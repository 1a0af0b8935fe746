//! The daemon's socket: one JSON line with a call, one JSON line with its reply, per connection.

pub mod autostart;
pub mod client;
pub mod requests;
pub mod server;
