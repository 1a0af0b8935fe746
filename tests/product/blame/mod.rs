//! A Worker is blamed only for its own work.

mod conflicts;
mod destination;
mod environment;

use crate::lab::Lab;

/// Each task took one turn, and none was corrected or bounced.
#[track_caller]
fn assert_no_setback(lab: &Lab, ids: &[&str]) {
    assert_eq!(ids.iter().map(|id| lab.turns(id)).collect::<Vec<_>>(), vec![1; ids.len()]);
    assert_eq!([lab.events("task_corrected"), lab.events("task_bounced")].concat(), Vec::<serde_json::Value>::new());
}
