//! The documented size limits. Input that exceeds one is refused at once.

use crate::refusal::{Code, Refusal};

/// Bytes in one request on the daemon's socket.
pub const REQUEST: usize = 16 << 20;
/// Bytes in a plan file or a config file.
pub const FILE: usize = 4 << 20;
/// Bytes in a message, a goal, a specification, a task, a report or a reason.
pub const TEXT: usize = 256 << 10;
/// Bytes of queued messages that go out in one turn. A single larger message still goes out, alone.
pub const DELIVERY: usize = 512 << 10;
/// Bytes in a task's test command, which has to fit in one argument of a program.
pub const COMMAND: usize = 64 << 10;
/// Bytes of files and skills in the brief of a Worker without tools.
pub const CONTEXT: usize = 512 << 10;
pub const TASKS: usize = 5000;
/// Bytes that the `[defaults]` of a plan file add to its tasks, all together.
pub const DEFAULTS_FILLED_IN: usize = 32 << 20;
/// Messages that `send` may leave waiting for one tab.
pub const QUEUE: usize = 1000;
/// Open shells of one Team. The shells of its crons count, but are never refused.
pub const SHELLS: usize = 64;
/// Commands that wait in one shell.
pub const RUNS: usize = 100;
pub const CRONS: usize = 100;
pub const BLUEPRINTS: usize = 100;
/// Items that may be added to one checklist. `ITEM` limits the bytes in one item, or in a request for a GO.
pub const ITEMS: usize = 100;
pub const ITEM: usize = 2000;
/// Open questions of one agent, the choices of one question, and the characters of one choice.
pub const QUESTIONS: usize = 10;
pub const CHOICES: usize = 9;
pub const CHOICE: usize = 60;
/// Bytes in a question.
pub const QUESTION: usize = 8000;
/// Requests for a GO that a Team keeps. The event log has all of them.
pub const GOS: usize = 100;
/// Rounds of a standing goal unless it has a budget of its own, and turns of one autorun.
pub const ROUNDS: u32 = 256;
/// Characters in a suggested next step.
pub const SUGGESTION: usize = 2000;
/// Closed tabs of a Team whose last screen stays readable.
pub const SCREENS: usize = 50;
/// Entries of Recently Closed.
pub const CLOSES: usize = 50;
/// Bytes in the Curator's digest. With its role text, the turn stays under 16 KB.
pub const DIGEST: usize = 12_000;
/// Bytes in a reminder, a blocker or the reason for a cadence.
pub const VERDICT: usize = 4000;
/// Characters in a task id or a Team's name.
pub const NAME: usize = 64;
pub const EVENT_PAGE: usize = 500;
/// Turns of one tab in one answer.
pub const TURNS: usize = 100;

pub(crate) fn too_many_tasks(count: usize) -> Refusal {
    let reason = format!("The plan would have {count} tasks; the limit is {TASKS}.");
    Code::TooLarge.because(reason, "Give part of the work to another Team: `nightcrew run --plan FILE`.")
}

/// Like [`require_text`], with the smaller limit for text that is shown in a list.
pub(crate) fn require_line(what: &str, text: &str, retry: &str) -> Result<(), Refusal> {
    if text.len() > ITEM {
        let reason = format!("The {what} has {} bytes; the limit is {ITEM}.", text.len());
        return Err(Code::TooLarge.because(reason, format!("Shorten it: {retry}")));
    }
    require_text(what, text, retry)
}

/// Refuses text that is blank or over the limit. `what` names it for the reader.
pub(crate) fn require_text(what: &str, text: &str, retry: &str) -> Result<(), Refusal> {
    if text.trim().is_empty() {
        return Err(Code::EmptyText.because(format!("The {what} is empty."), format!("Give one: {retry}")));
    }
    if text.len() > TEXT {
        let reason = format!("The {what} has {} bytes; the limit is {TEXT}.", text.len());
        return Err(Code::TooLarge.because(reason, format!("Put the long part in a file and name its path: {retry}")));
    }
    Ok(())
}
/// Bytes of the patch that a second reviewer is given.
pub const REVIEWED_PATCH: usize = 256 * 1024;
/// Entries in each list of `[sandbox]`.
pub const SANDBOX_ENTRIES: usize = 200;
/// Intakes of one daemon.
pub const INTAKES: usize = 100;
