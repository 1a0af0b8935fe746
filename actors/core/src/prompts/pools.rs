//! What the host says about pods.

use crate::ids::TaskId;

pub(crate) fn pod_was_lost(task: &TaskId, why: &str) -> String {
    format!(
        "The pod in which you worked on task {task} {why}. That does not count against you. You are in a new one, with your lane as it was last saved, so your newest changes and any report on them may be missing, and your shells are closed.\nSee what is there with git status and git log, do again what is missing, and then report."
    )
}

/// `faults` has each different cause once.
pub(crate) fn pool_notice(pool: &str, tasks: &[String], faults: &[String]) -> String {
    format!(
        "The pool {pool} holds up {}:\n{}\nNo Worker is charged for it. `nightcrew pool add {pool} --image IMAGE` with your other flags changes the pool and tries it. A retry asks for new pods.",
        crate::text::listed(tasks),
        faults.join("\n")
    )
}
