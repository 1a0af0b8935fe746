//! What the second reviewer is shown.

use serde_json::json;

use super::render;
use crate::state::{Check, Task};

pub(crate) fn review_question(task: &Task) -> String {
    let diff = task.pending_review().map_or(String::new(), |review| with_line_numbers(&review.diff));
    let rewrites = task.checks.iter().find(|check| check.lists_rewrites()).map(|check| &check.note);
    // This one may quote the subjects of commits.
    let checks: Vec<&Check> = task.checks.iter().filter(|check| check.gate != "canonical").collect();
    render("review_question", &json!({"task": task.spec, "checks": checks, "rewrites": rewrites, "diff": diff}))
}

/// Puts its number in the new file before each line of a patch. A removed line has none.
fn with_line_numbers(patch: &str) -> String {
    let mut next: Option<u64> = None;
    let numbered = patch.lines().map(|line| match (line.bytes().next(), &mut next) {
        (Some(b'+' | b' ') | None, Some(number)) => {
            *number += 1;
            format!("{:>5} {line}\n", *number - 1)
        }
        (Some(b'-' | b'\\'), Some(_)) => format!("      {line}\n"),
        _ => {
            let new_range = line.strip_prefix("@@ ").and_then(|ranges| ranges.split_once(" +"));
            next = new_range.and_then(|(_, range)| range.split([',', ' ']).next()?.parse().ok());
            format!("{line}\n")
        }
    });
    numbered.collect()
}
