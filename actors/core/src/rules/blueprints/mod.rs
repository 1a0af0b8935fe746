//! Blueprints: saved plans that can be run again and again.
//!
//! Owns: `blueprints`.
//!
//! - A run is a set of the Team's tasks that the rules orchestrate, and that land on a branch of the run's own.
//! - Only its last task, which runs the acceptance command on that branch, lands on the destination.
//! - A Blueprint has at most one run in progress, and each run ends with a record.

mod definitions;
mod records;
mod requests;
mod runs;

pub use self::{
    records::run_so_far,
    requests::handle,
    runs::{end_finished_runs, require_runnable, start_run},
};

super::step::write_key!(Blueprints);
