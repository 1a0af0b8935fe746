//! Talking to peers: the protocol, the link that carries it, and the side that dials a peer and sends it requests. The
//! side that serves them is in `hosting`.
//!
//! A peer is dialled again for as long as the registry has it. Requests are idempotent, so resending one after a
//! reconnect is safe.

mod dialling;
pub mod handing_over;
mod lane_commands;
pub mod lane_copy;
mod lane_supplies;
mod link;
mod links;
pub mod protocol;
pub mod viewing;

pub use self::{
    dialling::{dial_peers, fetch_offer, keep_linked},
    lane_supplies::conversation_file,
    link::{GREETING, Link, VERSION},
    links::{Links, io_refusal, read_chunk},
};
