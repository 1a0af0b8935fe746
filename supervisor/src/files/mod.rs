//! The files and texts that people write.

pub mod config;
mod document;
mod input;
pub mod plan;
pub mod providers;

pub use input::text;
