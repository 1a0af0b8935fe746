//! What the host says in its oversight: heartbeats, blockers, runaway tasks, and work that stands still.

use nightcrew_schedules::Wait;

use super::{block_quoted, board, listed};
use crate::{
    ids::TaskId,
    state::{Amount, Status, Tab, Task, Team, TokenCount},
};

/// The most tasks that a reminder or a notice lists.
const NEXT_STEPS: usize = 20;

pub(crate) fn standstill_reminder(team: &Team) -> String {
    let step = match team.plan.pair.as_ref().map(|pair| &pair.phase) {
        Some(crate::state::PairPhase::Review) => "Give your verdicts: `nightcrew task verify ID --pass`, or --fail.",
        _ => "Take the next step.",
    };
    format!(
        "Nothing is running, and the plan is not finished. {step} If only the owner can help, say what \
         you need with `nightcrew ask TEXT`.\n\n{}",
        board(team)
    )
}

pub(crate) fn standstill_notice(team: &Team, manager: &Tab) -> String {
    let (name, tab) = (&team.config.name, &manager.name);
    format!(
        "The plan stands still and needs you. See what {tab} last said with `nightcrew tab turns {tab} --team {name}`, \
         and answer with `nightcrew send {tab} TEXT --team {name}`.\n{}",
        board(team)
    )
}

pub(crate) fn no_verdict(fault: Option<&str>) -> String {
    format!(
        "{} This is your one correction. Give a verdict now, such as `nightcrew curator verdict ok --next 60m`, and end \
         your turn.",
        fault.map_or("Your turn ended without a verdict.".to_owned(), |fault| format!(
            "Your verdict was refused: {fault}"
        ))
    )
}

pub(crate) fn heartbeat(digest: &str) -> String {
    format!("Take the next step for what needs attention, and then end your turn.\n\n{digest}")
}

pub(crate) fn fallback(team: &Team, number: u64, why: &str) -> String {
    format!(
        "The Curator's round {number} failed: {why}\nThe Team goes on. A heartbeat every {} stands in until a round \
         succeeds. See `nightcrew curator rounds --team {}`.",
        team.curator.settings.every, team.config.name
    )
}

pub(crate) fn blocker(shown: &str, blocker: &crate::state::Blocker, stops_everything: bool) -> String {
    let reach = match stops_everything {
        true => "No other task can move, so pause is proposed.",
        false => "Other tasks go on.",
    };
    format!(
        "The Curator finds that only you can unblock {}:\n{}\n{reach}\nAnswer with `nightcrew notice answer {shown} decide \
         TEXT`, which goes to the Orchestrator, or with wait, which keeps quiet about it, or pause.",
        listed(&blocker.tasks),
        block_quoted(&blocker.text)
    )
}

pub(crate) fn decision(blocker: &crate::state::Blocker, answer: &str) -> String {
    format!("{answer}\n\nThat answers this blocker of {}:\n{}", listed(&blocker.tasks), block_quoted(&blocker.text))
}

/// One line for each task, with the step that it waits for.
fn next_steps(team: &Team, ids: &[TaskId]) -> String {
    let line = |id: &TaskId| match team.tasks[id].status {
        Status::Pending => format!("- {id} is ready, and there is room: `nightcrew task dispatch {id}`"),
        Status::InReview { .. } => format!("- {id} needs a verdict: `nightcrew task show {id}`"),
        Status::Done { .. } => format!("- {id} is accepted, and has not landed: `nightcrew task land`"),
        Status::InProgress => format!("- The Worker of {id} is idle, stalled or lost: `nightcrew why {id}`"),
        _ => format!("- The Worker of {id} could not go on: `nightcrew task show {id}`"),
    };
    let more = ids.len().checked_sub(NEXT_STEPS).filter(|more| *more > 0).map(|more| format!("- and {more} more"));
    ids.iter().take(NEXT_STEPS).map(line).chain(more).collect::<Vec<_>>().join("\n")
}

pub(crate) fn neglect_reminder(team: &Team, ids: &[TaskId]) -> String {
    format!(
        "These tasks wait for you, while other work goes on:\n{}\nTake the next step for each. If one has to wait, say why \
         with `nightcrew task hold ID --reason TEXT` in review, or else `nightcrew task block ID --reason TEXT`. Otherwise \
         the owner is told.",
        next_steps(team, ids)
    )
}

pub(crate) fn neglect_notice(team: &Team, ids: &[TaskId]) -> String {
    format!(
        "The Orchestrator leaves work waiting, while other work goes on:\n{}\nSee what it last said with \
         `nightcrew tab turns orchestrator --team {}`.",
        next_steps(team, ids),
        team.config.name
    )
}

pub(crate) const STOP_AND_REPORT: &str = "This task has gone on for far longer than the others. Try no further. Commit what \
    is worth keeping, and say where it stands and what is in the way, with `nightcrew report blocked --summary TEXT`.";

fn worker_of<'a>(team: &'a Team, task: &Task) -> &'a str {
    task.attempt.as_ref().map_or("its Worker", |attempt| &team.tabs[&attempt.worker].name)
}

pub(crate) fn runaway(
    team: &Team,
    task: &Task,
    used: Amount,
    usual_time: Option<u64>,
    usual_tokens: Option<u64>,
) -> String {
    let in_words = |time: u64, tokens: Option<u64>| {
        let tokens = tokens.map(|tokens| format!(" and {} tokens", TokenCount(tokens)));
        format!("{}{}", Wait::millis(time).rounded(), tokens.unwrap_or_default())
    };
    let others = usual_time.map(|time| format!(" The other tasks took about {}.", in_words(time, usual_tokens)));
    format!(
        "{} has spent {} on task {}, which is still not done.{}",
        worker_of(team, task),
        in_words(used.time, Some(used.tokens).filter(|tokens| *tokens > 0)),
        task.spec.id,
        others.unwrap_or_default()
    )
}

pub(crate) fn runaway_for_parent(team: &Team, task: &Task, account: &str) -> String {
    let (name, id) = (worker_of(team, task), &task.spec.id);
    format!(
        "{account}\nLook with `nightcrew tab read {name}` and `nightcrew task diff {id}`. If it goes in circles, \
         `nightcrew task respawn {id} --note TEXT` ends its turn and gives it your way out, and \
         `nightcrew task block {id} --reason TEXT` sets the task aside. If the task is simply large, do nothing."
    )
}

pub(crate) fn runaway_for_owner(team: &Team, task: &Task, account: &str, was_parent_told: bool) -> String {
    format!(
        "{account}{}\nLook with `nightcrew tab read {} --team {}`. With interrupt, its turn is ended and it is asked to report \
         what is in the way. With dismiss, you hear again when it has used twice as much.",
        if was_parent_told { " The Orchestrator was told, and it still goes on." } else { "" },
        worker_of(team, task),
        team.config.name
    )
}
