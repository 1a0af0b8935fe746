//! The digest that the Curator reads: a size-limited summary of the Team, with what needs attention first.

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use sha2::{Digest as _, Sha256};

use super::{clipped, counted, status_detail, tab_state};
use crate::{
    limits,
    state::{Acknowledgement, Down, Role, Status, Subject, Tab, Task, Team, Usage, UsageView},
};

/// Bytes reserved for each later section. `FRAME` of them are for its title and its count of omitted lines.
const RESERVE: usize = 900;
const FRAME: usize = 150;

pub(crate) struct Digest {
    pub text: String,
    /// A hash of all facts, including those omitted from `text`. It leaves out times, progress, and the Curator's
    /// own reminders and blockers, so that they do not count as a change.
    pub sha256: String,
    /// The same, but it also changes with each commit, and whenever an agent other than the Curator spends.
    pub with_spending: String,
    /// Whether the Orchestrator could do something now.
    pub has_work: bool,
}

/// Bytes of latest output that the running tasks share, and the least and the most for one.
const OUTPUT: usize = 4000;
const OUTPUT_OF_ONE: (usize, usize) = (100, 600);

/// A fact, and a remark after it whose change is no change of the Team, such as the fact's age.
type Line = (String, String);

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
        .filter(|task| !team.is_run_by_rules(task) && !task.is_a_builders_lane())
        .map(|task| (standing(team, task, has_room), task))
        .collect();
    tasks.sort_by_key(|(standing, _)| *standing);
    let lines = |wanted: fn(Standing) -> bool| -> Vec<Line> {
        tasks.iter().filter(|(standing, _)| wanted(*standing)).map(|(_, task)| task_line(team, task, now)).collect()
    };
    let sections = [
        ("Needs attention", true, lines(|standing| standing < Standing::InProgress)),
        ("In progress", true, lines(|standing| standing == Standing::InProgress)),
        ("Agents", true, agents(team)),
        ("The owner has these notices", true, notices(team, now)),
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
        text += &section(title, lines, limits::DIGEST.saturating_sub(text.len() + later * RESERVE));
    }
    let is_open_to_the_seat =
        |(standing, task): &(Standing, &Task)| *standing < Standing::InProgress && !team.curator.blocks(&task.spec.id);
    let spending = team.spending.by_role.iter().filter(|(role, _)| **role != Role::Curator);
    let spent: Vec<_> = spending.map(|(_, usage)| (usage.tokens.total(), usage.cost.0)).collect();
    let commits: Vec<_> = team.curator.progress.values().map(|progress| progress.commits).collect();
    let in_hex = |hash: Sha256| hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    Digest {
        text,
        with_spending: in_hex(hash.clone().chain_update(format!("{spent:?}{commits:?}"))),
        sha256: in_hex(hash),
        has_work: tasks.iter().any(is_open_to_the_seat),
    }
}

fn section(title: &str, lines: &[Line], room: usize) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let mut text = format!("\n## {title}\n");
    for (shown, (fact, remark)) in lines.iter().enumerate() {
        let line = format!("- {fact}{remark}\n");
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

fn minutes_since(since: Timestamp, now: Timestamp) -> Wait {
    Wait::minutes(Wait::spanning(since, now).as_millis() / 60_000)
}

fn last_change(at: Timestamp, now: Timestamp) -> String {
    format!(" [last change {} ago]", minutes_since(at, now))
}

/// A running task's age, commits, tokens and latest output.
fn progress_of(team: &Team, task: &Task, now: Timestamp) -> Option<String> {
    let attempt = task.attempt.as_ref().filter(|_| team.is_worked_on(task))?;
    let read = team.curator.progress.get(&task.spec.id).cloned().unwrap_or_default();
    let commits = read.commits.map_or("commits unknown".into(), |count| counted(count as usize, "commit"));
    let tokens = UsageView::from(task.usage.values().copied().sum::<Usage>()).tokens_in_words();
    let mut text = format!("\n  running for {}, {commits}, {tokens}", minutes_since(attempt.started_at, now));
    if let Some(output) = read.output {
        // A program's frames and padding would fill the room.
        let is_blank =
            |letter: char| letter.is_whitespace() || letter.is_control() || ('\u{2500}'..='\u{259f}').contains(&letter);
        let output = output.split(is_blank).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        let room = (OUTPUT / team.curator.progress.len()).clamp(OUTPUT_OF_ONE.0, OUTPUT_OF_ONE.1);
        text +=
            &format!("; latest output: {}", &output[output.ceil_char_boundary(output.len().saturating_sub(room))..]);
    }
    Some(text)
}

fn task_line(team: &Team, task: &Task, now: Timestamp) -> Line {
    let (id, status) = (&task.spec.id, task.status.kind());
    if task.is_final() {
        return (format!("{id}: {status}"), String::new());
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
    (
        fact,
        task.history
            .last()
            .map(|note| last_change(note.at, now))
            .into_iter()
            .chain(progress_of(team, task, now))
            .collect(),
    )
}

fn agents(team: &Team) -> Vec<Line> {
    let is_run_by_rules =
        |tab: &Tab| tab.task.as_ref().and_then(|id| team.tasks.get(id)).is_some_and(|task| team.is_run_by_rules(task));
    let members =
        team.open_tabs().filter(|tab| tab.shell.is_none() && !tab.role.is_one_turn() && !is_run_by_rules(tab));
    members.map(|tab| (format!("{}: {}{}", tab.name, tab_state(team, tab), trouble(tab)), String::new())).collect()
}

fn notices(team: &Team, now: Timestamp) -> Vec<Line> {
    let others =
        team.notices.values().filter(|notice| !matches!(notice.subject, Subject::Blocker(_) | Subject::Fallback));
    others.map(|notice| (one_line(&notice.text, 200), last_change(notice.at, now))).collect()
}

fn said(team: &Team) -> Vec<Line> {
    let blockers = team.curator.blockers.iter().map(|blocker| {
        let state = if blocker.is_decided { "has answered" } else { "knows" };
        let tasks = one_line(&super::listed(&blocker.tasks), 100);
        format!("The owner {state} this blocker of {tasks}: {}", one_line(&blocker.text, 300))
    });
    let reminders = team
        .curator
        .reminded
        .iter()
        .filter(|(name, task)| {
            task.is_some() || team.curator.reminded.iter().filter(|(other, _)| other == name).count() == 1
        })
        .map(|(name, task)| {
            format!("{name} has been reminded{}", task.as_ref().map(|task| format!(" of {task}")).unwrap_or_default())
        });
    blockers.chain(reminders).map(|fact| (fact, String::new())).collect()
}
