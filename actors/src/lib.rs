//! Orders inputs, commits decisions and runs their effects. The rules are the core's; the store is private here.
//!
//! This crate is internal to nightcrew and unpublished. Its API may change in any release.

mod daemon;
mod effects;
mod faults;
mod peers;
mod repo;
mod root;
mod scheduler;
mod shared;
mod store;
mod supervision;
mod tabs;
mod team;

pub use daemon::{Daemon, Shutdown};
pub use peers::{GREETING, VERSION as PEER_VERSION};
pub use store::StoreError;
pub use team::Installation;
