//! Messages and notices about things that went wrong. Each says what to do next.

use nightcrew_schedules::Wait;

use super::{block_quoted, board, counted, listed};
use crate::{
    ids::TaskId,
    input::{LaneFacts, UnusableLane},
    state::{Check, Memory, PlanState, Role, Tab, Task, TaskStatus, Team},
};

const REPORT: &str = "`nightcrew report done --summary TEXT` once the work is committed, or \
                      `nightcrew report blocked --summary TEXT` if you cannot go on";

pub(super) const CUT_SHORT: &str =
    "Your last turn was cut short. A command that was running may or may not have finished, so look first.";

pub(crate) fn no_report(id: &TaskId, fault: &str, error: Option<&str>) -> String {
    let error = error
        .filter(|error| !error.trim().is_empty())
        .map(|error| format!("\nThe error:\n{}", block_quoted(&super::clipped(error, 600))));
    format!(
        "Your last turn {fault}, so task {id} is still open. Carry on with it, and end with {REPORT}.{}",
        error.unwrap_or_default()
    )
}

pub(crate) fn red_checks(checks: &[Check]) -> String {
    let red = checks.iter().filter(|check| !check.ok);
    red.map(|check| format!("- {}: {}\n{}", check.gate, check.item, block_quoted(&check.note)))
        .collect::<Vec<_>>()
        .join("\n")
}

pub(crate) fn red_gates(task: &Task) -> String {
    format!(
        "Your report on task {} did not pass the host's checks:\n{}\n\nMend the cause without weakening a test. Then run {REPORT}.",
        task.spec.id,
        red_checks(&task.checks)
    )
}

pub(crate) fn gave_up(id: &TaskId, status: TaskStatus, account: &str, is_spent: bool) -> String {
    let next = match is_spent {
        true => format!("Only the owner can start it again, with `nightcrew task respawn {id}`, and has a notice."),
        false => format!(
            "`nightcrew task respawn {id} --note TEXT` gives the same Worker another try, `nightcrew task dispatch {id}` \
             starts a new one, and `nightcrew task cancel {id}` drops the task."
        ),
    };
    format!("Task {id} is {status}: {account}\n\nIts lane is kept. {next}")
}

pub(crate) fn unconfirmed(id: &TaskId, worker: &str, limit: Wait) -> String {
    format!(
        "{worker} has not confirmed the brief of task {id} within {limit}. It keeps the task, and a report from it \
         will count. Look with `nightcrew tab read {worker}`; if it is stuck, `nightcrew task respawn {id}`."
    )
}

pub(crate) fn stalled(tab: &Tab, what: &str) -> String {
    let name = &tab.name;
    let cure = match &tab.task {
        Some(id) => {
            format!("`nightcrew task respawn {id} --note TEXT` ends what it runs and starts it again in its lane")
        }
        None => format!("`nightcrew tab close {name} --yes` ends it, and leaves its work to you"),
    };
    format!("{name} {what}. Look with `nightcrew tab read {name}`. If it is stuck, {cure}.")
}

pub(crate) fn worker_lost(task: &Task, death: &str, lane_state: &Result<LaneFacts, UnusableLane>) -> String {
    let state = match lane_state {
        Ok(lane) if lane.dirty.is_empty() => {
            format!("clean, with {}", counted(lane.ahead as usize, "commit"))
        }
        Ok(lane) => {
            format!("dirty ({}), with {}", listed(&lane.dirty), counted(lane.ahead as usize, "commit"))
        }
        Err(UnusableLane(error)) => format!("in an unknown state: {error}"),
    };
    let path = task.lane.as_ref().map_or("Canonical".into(), |lane| format!("Its lane {}", lane.path.display()));
    let id = &task.spec.id;
    let reported = if task.open_claim().is_some() {
        " Its report is kept, and is checked once a turn has ended cleanly."
    } else {
        ""
    };
    format!(
        "The Worker of task {id} is lost. {death}\n\n{path} is {state}.{reported}\nTo carry on: `nightcrew task respawn {id}`"
    )
}

pub(crate) fn attention(team: &Team, tab: &Tab, what: &str) -> String {
    format!(
        "{name} {what}\nTo take its terminal: `nightcrew tab attach {name} --team {}`",
        team.config.name,
        name = tab.name
    )
}

pub(crate) fn resume(team: &Team, tab: &Tab) -> String {
    let start = CUT_SHORT;
    match tab.role {
        Role::Worker | Role::Cartographer if !team.task_held_by(tab).is_some_and(Task::is_being_worked) => {
            format!("{start} Then answer what you were asked.")
        }
        Role::Worker | Role::Cartographer => format!("{start} Carry on with your task, and end with {REPORT}."),
        _ if tab.memory == Memory::Whole => format!("{start} Then carry on.\n\n{}", board(team)),
        _ => format!("{start} Then carry on."),
    }
}

pub(crate) const BUILT_ALREADY: &str = "note from host: what you have built so far is in your lane, and is this task's work now. \
    Check it against the criteria, commit it, and report.";

pub(crate) fn builder_strayed(team: &Team, builder: &Tab, paths: &[&String]) -> String {
    format!(
        "These changed in {} while {} was at work in its lane, by you or by an agent: {}\nNothing was reverted.",
        team.config.canonical().display(),
        builder.name,
        listed(paths)
    )
}

pub(crate) fn respawned(id: &TaskId) -> String {
    format!("Task {id} is open again, with your work as you left it. Carry on with it, and end with {REPORT}.")
}

pub(crate) fn plan_changed(team: &Team) -> String {
    let ask = match team.plan.state {
        _ if !team.workflow().dispatches_tasks => {
            "A draft plan waits for you. Read it with `nightcrew plan export`, mend what needs it, and run `nightcrew plan approve`."
        }
        PlanState::Draft => {
            "A draft plan waits for your approval. Read it with `nightcrew plan export`, mend what needs it, run \
             `nightcrew plan approve`, and dispatch what is ready."
        }
        _ if team.ready_tasks().is_empty() => {
            "The plan was changed by someone else. No task is ready to be dispatched."
        }
        _ => "The plan was changed by someone else. Dispatch what is ready: `nightcrew task dispatch ID`.",
    };
    format!("{ask}\n\n{}", board(team))
}

pub(crate) fn plan_failed(team: &Team, fault: &str) -> String {
    let name = &team.config.name;
    format!(
        "The plan failed: {fault}. See `nightcrew plan show --team {name}`. After a mend by hand, \
         `nightcrew plan resume --team {name}` judges it again."
    )
}

/// Describes changes outside the task's editable paths. Without a `recovery` ref, nothing was reverted.
pub(crate) fn breach(paths: &[String], recovery: Option<&str>, set_aside: Option<&std::path::Path>) -> String {
    let fate = recovery
        .map_or("In canonical the host reverts nothing, so undo them yourself.".to_owned(), |recovery| {
            format!("They are reverted, and saved in {recovery}")
        });
    let moved = set_aside.map(|folder| format!("\nWhat git cannot save was moved to {}", folder.display()));
    format!(
        "changes outside the task's editable paths: {}\n{fate}{}",
        super::clipped(&listed(paths), 3000),
        moved.unwrap_or_default()
    )
}

pub(crate) fn stuck(id: &TaskId, cause: &str) -> String {
    format!(
        "Task {id} {cause}\nThe rules cannot go on with it. With retry it is tried again, and any text after that word is added for its agent, if it has one. With cancel it is dropped."
    )
}

pub(crate) fn unapproved(team: &Team, faults: &[String]) -> String {
    let name = &team.config.name;
    format!(
        "The rules cannot approve the plan:\n- {}\nMend it with `nightcrew plan import FILE --team {name}`.",
        super::clipped(&faults.join("\n- "), 4000)
    )
}

pub(crate) fn run_failed(team: &Team, blueprint: &str, account: &str) -> String {
    format!(
        "Nothing has landed from {}\nSee `nightcrew blueprint history {blueprint} --team {}`. What it committed stays on the branches that `nightcrew lane list` shows.",
        super::clipped(account, 4000),
        team.config.name
    )
}
