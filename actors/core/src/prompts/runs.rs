//! Messages about how a shell's command ended.

use nightcrew_schedules::Wait;

use super::{block_quoted, clipped};
use crate::state::{RunOutcome, RunResult};

/// Completes the sentence "The command ...".
pub fn run_outcome(result: &RunResult) -> String {
    let elapsed = Wait::millis(result.elapsed_ms).rounded();
    match (result.outcome, result.exit_code, result.deadline) {
        (RunOutcome::TimedOut, _, Some(deadline)) => format!("timed out after {elapsed}; its deadline was {deadline}"),
        (_, Some(code), _) if result.selected_no_test => {
            format!("selected no test, so it proves nothing; it exited with code {code} after {elapsed}")
        }
        (outcome, Some(code), _) => format!("{outcome} with exit code {code} after {elapsed}"),
        _ => "was lost".to_owned(),
    }
}

/// The message about an ended command. It includes the output only if the command failed, selected no
/// test or was a server.
pub(crate) fn run_report(shell: &str, command: &str, is_server: bool, result: &RunResult) -> String {
    let what =
        if is_server { format!("The server in {shell} has stopped. It") } else { format!("The command in {shell}") };
    let mut text = format!("{what} {}:\n{}", run_outcome(result), block_quoted(&clipped(command, 500)));
    if (result.outcome != RunOutcome::Succeeded || result.selected_no_test || is_server) && !result.output.is_empty() {
        let label = if result.outcome == RunOutcome::Lost { "Why" } else { "Its last output" };
        text += &format!("\n{label}:\n{}", block_quoted(&result.output));
    }
    match result.outcome {
        RunOutcome::TimedOut => text + "\nThe shell was restarted in the same folder, and all that it ran has ended.",
        _ if is_server => text + &format!("\nTo start it again: `nightcrew shell rerun {shell}`"),
        _ => text,
    }
}
