//! Acts on the machine and says what it saw. Nothing here knows of plans, roles or the store.
//!
//! This crate is internal to nightcrew and unpublished. Its API may change in any release.

pub mod checkout;
pub mod excerpt;
pub mod gates;
pub mod git;
pub mod holder;
pub mod home;
pub mod map;
pub mod platform;
pub mod process;
pub mod program;
pub mod providers;
pub mod socket;
pub mod strays;
mod terminal;

pub use terminal::Decoder;

pub type Environment = std::collections::BTreeMap<String, String>;
