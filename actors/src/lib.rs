//! Orders inputs, commits decisions and runs their effects. The rules are the core's; the store is private here.

mod daemon;
mod effects;
mod faults;
mod repo;
mod root;
mod scheduler;
mod shared;
mod store;
mod supervision;
mod tabs;
mod team;

pub use daemon::{Daemon, Shutdown};
pub use store::StoreError;
