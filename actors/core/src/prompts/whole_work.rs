//! A task's whole work, as its Workers have reported it.

use crate::state::{ClaimKind, Task};

/// All that the task's Workers have reported as done: the first report, and then each fix. `None` if there is none.
pub(super) fn whole_work(task: &Task) -> Option<String> {
    let only_report = || {
        let claim = &task.report.as_ref()?.claim;
        (claim.kind == ClaimKind::Done).then(|| claim.summary.clone())
    };
    if task.summaries.is_empty() { only_report() } else { Some(task.summaries.join("\n\nThen: ")) }
}

/// The task's whole work, for the body of the commit that lands it. Landings are found by their trailers, so text
/// that looks like one loses its hyphen. A command's report is its output, which is left out.
pub fn commit_body(task: &Task) -> Option<String> {
    let work = whole_work(task).filter(|_| task.spec.run.is_none())?;
    Some(work.replace("Nightcrew-", "Nightcrew "))
}
