//! Everything that acts on the machine: processes, terminals, agent programs, git, checkouts and gates. It reports what
//! it saw, and knows nothing of plans, roles or the store.
//!
//! Modules import only from those before them in these two chains:
//!
//! - `process`, `sandbox`, `protocol`, `tab` and `holder_client`, `providers`, `holder`
//! - `process`, `sandbox`, `git` and `command_verdict`, `checkout` and `evidence`
//!
//! This crate is internal to nightcrew and unpublished. Its API may change in any release.

#[cfg(test)]
mod any_input;
mod blocking;
pub mod checkout;
pub mod command_verdict;
mod environment;
pub mod evidence;
pub mod excerpt;
mod folders;
pub mod git;
pub mod holder;
pub mod holder_client;
pub mod home;
pub mod map;
pub mod parcel;
pub mod platform;
pub mod pod;
pub mod process;
pub mod program;
pub mod protocol;
pub mod providers;
pub mod sandbox;
pub mod secrets;
pub mod socket;
pub mod stray_output_cleanup;
mod tab;
mod terminal;

pub use self::{environment::Environment, tab::journal, terminal::Decoder};
