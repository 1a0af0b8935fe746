//! This machine as a peer: it runs Workers for another machine, the caller, and keeps copies of their lanes. Such a
//! Worker is a guest.
//!
//! Who the caller is and what it may do were fixed by this machine's own command line, before the first frame. A caller
//! can name only its own launches and lanes. Nothing is decided here: the caller's Team does that.

mod callers;
mod commands;
mod lanes;
mod launches;
mod packs;
mod peer_access;
mod session;
mod supplies;
mod viewers;

pub use self::{
    callers::Callers,
    launches::{GUEST, guests},
    session::{OwnTeams, Session},
};
