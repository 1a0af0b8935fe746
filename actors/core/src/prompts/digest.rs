//! The digest that the Curator reads: a size-limited summary of the Team, with what needs attention first.

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use sha2::{Digest as _, Sha256};

use super::{clipped, status_detail, tab_state};
use crate::{
    limits,
    state::{Acknowledgement, Down, Status, Subject, Tab, Task, Team},
};

/// Bytes reserved for each later section. `FRAME` of them are for its title and its count of omitted lines.
const RESERVE: usize = 900;
const FRAME: usize = 150;

pub(crate) struct Digest {
    pub text: String,
    /// A hash of all facts, including those omitted from `text`. It leaves out times and the Curator's own reminders
    /// and blockers, so that they do not count as a change.
    pub sha256: String,
    /// Whether the Orchestrator could do something now.
    pub has_work: bool,
}

/// A fact, and since when it has been so.
type Line = (String, Option<Timestamp>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Stuck,
    SetAside,
    Unjudged,
    Undispatched,
    InProgress,
    Waiting,
    Finished,
}

pub(crate) fn digest(team: &Team, now: Timestamp) -> Digest {
    let has_room = team.running_tasks().len() < team.config.settings.max_workers;
    let mut tasks: Vec<(Standing, &Task)> = team
        .tasks_in_order()
        .into_iter()
        .filter(|task| !team.is_run_by_rules(task))
        .map(|task| (standing(team, task, has_room), task))
        .collect();
    tasks.sort_by_key(|(standing, _)| *standing);
    let lines = |wanted: fn(Standing) -> bool| -> Vec<Line> {
        tasks.iter().filter(|(standing, _)| wanted(*standing)).map(|(_, task)| task_line(team, task)).collect()
    };
    let sections = [
        ("Needs attention", true, lines(|standing| standing < Standing::InProgress)),
        ("In progress", true, lines(|standing| standing == Standing::InProgress)),
        ("Agents", true, agents(team)),
        ("The owner has these notices", true, notices(team)),
        ("Said in earlier rounds; do not say it again", false, said(team)),
        ("Waiting for other tasks or for a free Worker", true, lines(|standing| standing == Standing::Waiting)),
        ("Finished", true, lines(|standing| standing == Standing::Finished)),
    ];

    let finished = tasks.iter().filter(|(standing, _)| *standing == Standing::Finished).count();
    let mut text = format!(
        "Goal: {}\nThe plan is {}; {finished} of {} tasks are finished. The {} has the Orchestrator's seat.\n",
        one_line(&team.plan.goal, 500),
        team.plan.state,
        tasks.len(),
        team.seat()
    );
    let mut hash = Sha256::new_with_prefix(&text);
    for (index, (title, counts, lines)) in sections.iter().enumerate() {
        lines.iter().filter(|_| *counts).for_each(|(fact, _)| hash.update(format!("{title}\0{fact}\0")));
        let later = sections[index + 1..].iter().filter(|(.., lines)| !lines.is_empty()).count();
        text += &section(title, lines, now, limits::DIGEST.saturating_sub(text.len() + later * RESERVE));
    }
    let is_open_to_the_seat =
        |(standing, task): &(Standing, &Task)| *standing < Standing::InProgress && !team.curator.blocks(&task.spec.id);
    Digest {
        text,
        sha256: hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect(),
        has_work: tasks.iter().any(is_open_to_the_seat),
    }
}

fn section(title: &str, lines: &[Line], now: Timestamp, room: usize) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let mut text = format!("\n## {title}\n");
    for (shown, (fact, since)) in lines.iter().enumerate() {
        let minutes = since.map(|since| Wait::minutes(Wait::spanning(since, now).as_millis() / 60_000));
        let line = format!("- {fact}{}\n", minutes.map(|age| format!(" [last change {age} ago]")).unwrap_or_default());
        if text.len() + line.len() + FRAME > room {
            return text + &format!("Left out: {} more. See `nightcrew status`.\n", lines.len() - shown);
        }
        text += &line;
    }
    text
}

/// Removes line breaks, so that an agent's text cannot imitate a section or an entry.
fn one_line(text: &str, most: usize) -> String {
    clipped(text, most).replace(char::is_control, " ")
}

fn standing(team: &Team, task: &Task, has_room: bool) -> Standing {
    let is_stuck = task.attempt.as_ref().is_some_and(|attempt| {
        attempt.acknowledgement == Acknowledgement::Overdue || !trouble(&team.tabs[&attempt.worker]).is_empty()
    });
    match &task.status {
        _ if task.is_final() => Standing::Finished,
        Status::InProgress if is_stuck => Standing::Stuck,
        Status::InProgress => Standing::InProgress,
        Status::Blocked { .. } | Status::Failed { .. } => Standing::SetAside,
        Status::Done { .. } if team.waves.holds(&task.spec.id) => Standing::InProgress,
        Status::InReview { .. } | Status::Done { .. } => Standing::Unjudged,
        _ if team.dead_need(task).is_some() => Standing::SetAside,
        _ if has_room && team.is_ready(task) && !team.lacks_go(task) => Standing::Undispatched,
        _ => Standing::Waiting,
    }
}

fn trouble(tab: &Tab) -> &'static str {
    match tab.live() {
        Some(launch) if launch.overdue => ", STALLED",
        None if tab.down == Some(Down::Parked) => ", LOST",
        _ => "",
    }
}

fn task_line(team: &Team, task: &Task) -> Line {
    let (id, status) = (&task.spec.id, task.status.kind());
    if task.is_final() {
        return (format!("{id}: {status}"), None);
    }
    let mut fact =
        format!("{id} ({}): {status}; {}", one_line(&task.spec.title, 80), one_line(&status_detail(team, task), 200));
    if let Some(attempt) = &task.attempt {
        let worker = &team.tabs[&attempt.worker];
        fact += &format!("; attempt {} by {}{}", attempt.number, worker.name, trouble(worker));
    }
    if let Some(note) = task.history.last().filter(|_| task.status == Status::InProgress) {
        fact += &format!("; last: {}", one_line(&note.text, 160));
    }
    if let Some(report) = &task.report {
        fact += &format!("; its last report: {}", one_line(&report.claim.summary, 160));
    }
    (fact, task.history.last().map(|note| note.at))
}

fn agents(team: &Team) -> Vec<Line> {
    let is_run_by_rules =
        |tab: &Tab| tab.task.as_ref().and_then(|id| team.tasks.get(id)).is_some_and(|task| team.is_run_by_rules(task));
    let members =
        team.open_tabs().filter(|tab| tab.shell.is_none() && !tab.role.is_one_turn() && !is_run_by_rules(tab));
    members.map(|tab| (format!("{}: {}{}", tab.name, tab_state(team, tab), trouble(tab)), None)).collect()
}

fn notices(team: &Team) -> Vec<Line> {
    let others =
        team.notices.values().filter(|notice| !matches!(notice.subject, Subject::Blocker(_) | Subject::Fallback));
    others.map(|notice| (one_line(&notice.text, 200), Some(notice.at))).collect()
}

fn said(team: &Team) -> Vec<Line> {
    let blockers = team.curator.blockers.iter().map(|blocker| {
        let state = if blocker.is_decided { "has answered" } else { "knows" };
        let tasks = one_line(&super::listed(&blocker.tasks), 100);
        format!("The owner {state} this blocker of {tasks}: {}", one_line(&blocker.text, 300))
    });
    let reminders = team.curator.reminded.iter().map(|(name, task)| {
        format!("{name} has been reminded{}", task.as_ref().map(|task| format!(" of {task}")).unwrap_or_default())
    });
    blockers.chain(reminders).map(|fact| (fact, None)).collect()
}
