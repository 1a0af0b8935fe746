//! Orders inputs, commits decisions and runs their effects. The rules are the core's; the store is private here.
//!
//! All actors but the store's share one thread, so slow file work goes through `blocking`. The folders depend on each
//! other in one direction, and the single files beside them lie below those that use them:
//!
//! ```text
//! daemon -> root -> team -> effects -> peers, forge
//!                   team -> tabs    -> peers
//! daemon -> hosting      -> tabs
//! daemon -> ntfy
//! ```
//!
//! This crate is internal to nightcrew and unpublished. Its API may change in any release.

mod blocking;
mod capacity;
mod checkouts;
mod daemon;
mod directory;
mod effects;
mod faults;
mod forge;
mod hosting;
mod http_client;
mod inputs;
pub mod ntfy;
mod parked;
mod peers;
mod pools;
mod repo;
mod role_profile;
mod root;
mod scheduler;
mod shutdown;
mod store;
mod supervision;
mod tabs;
mod team;
mod token_command;

pub use checkouts::limits_of;
pub use daemon::{Daemon, RestoreOrder, Shutdown, WebPage, restore_store};
pub use forge::{Forges, Login, Session as ForgeSession, Workplace};
pub use peers::{GREETING, VERSION as PEER_VERSION};
pub use store::{StoreError, check_backups, check_store};
pub use team::Installation;
