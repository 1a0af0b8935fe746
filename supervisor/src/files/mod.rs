//! Reads what people write: config files, plan files and text arguments.
//!
//! Every read has a size limit, and an error in a file names the file, the line and the fix.

mod available;
pub mod config;
mod document;
pub mod forge;
mod input;
pub mod ntfy;
pub mod plan;
pub mod providers;
pub mod sandbox;

pub use input::{read_file, text};
