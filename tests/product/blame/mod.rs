//! A Worker is blamed only for its own work.

mod conflicts;
mod destination;
mod environment;
