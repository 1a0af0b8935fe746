//! A plan: its tasks, how far it is, and what the suite and the release gate said.

use nightcrew_core::{
    api::view::{EditedPlan, PlanView, TaskStatus, TaskView, TeamView},
    state::{PlanState, Seat, Suite},
};

use super::{
    task,
    text::{first_line, indented, table},
    tone::Tone,
};

pub fn describe(plan: &PlanView) -> String {
    let goal = if plan.goal.is_empty() { String::new() } else { format!(": {}", first_line(&plan.goal)) };
    let waits = if plan.awaits_approval {
        "It waits for the owner's approval, in `nightcrew notice list`. No task starts before that.\n"
    } else {
        ""
    };
    format!("Plan ({}){goal}\n{}{}{waits}", plan.state, indented(&tasks(&plan.tasks), 2), release(plan))
}

pub fn as_toml(plan: &nightcrew_core::api::PlanFile) -> crate::error::Result<String> {
    toml::to_string(plan).map_err(crate::error::io_failure("The plan cannot be written as TOML"))
}

pub fn spec_change(change: &nightcrew_core::api::view::SpecChangeView) -> String {
    if change.difference.is_empty() {
        return "The specification is as it was.".into();
    }
    let told = if change.told.is_empty() { "no one".into() } else { change.told.join(", ") };
    let done: Vec<&str> = change.done_before.iter().map(|id| id.0.as_str()).collect();
    let done = (!done.is_empty())
        .then(|| format!("Handed in or done under the old text, and not changed by this: {}.\n", done.join(", ")));
    format!(
        "The specification is changed:\n{}Told in their next turn: {told}.\n{}",
        indented(&change.difference, 2),
        done.unwrap_or_default()
    )
}

pub fn edited(edited: &EditedPlan) -> String {
    let faults: String = edited.faults.iter().map(|fault| format!("- {fault}\n")).collect();
    describe(&edited.plan)
        + &if faults.is_empty() { faults } else { format!("Approval will refuse these faults:\n{faults}") }
}

pub fn tasks(tasks: &[TaskView]) -> String {
    let row = |task: &TaskView| {
        let overridden =
            task.overridden.as_ref().map(|reason| format!("; accepted over red checks: {}", first_line(reason)));
        let proposal = if task.unreviewed_proposal && task.worker.is_some() { "; unreviewed proposal" } else { "" };
        let flaky = task.flaky.first().map(|command| format!("; flaky: {}", first_line(command))).unwrap_or_default();
        let caveats: String = task::caveats(task).iter().map(|caveat| format!("; {}", first_line(caveat))).collect();
        let detail = first_line(&task.detail) + &overridden.unwrap_or_default() + &caveats + proposal + &flaky;
        [task.id.to_string(), task::state(task), task.worker.clone().unwrap_or_default(), detail]
    };
    table(tasks.iter().map(row))
}

/// What to say in place of the tasks, where a short status leaves out those of a finished plan.
pub fn unlisted(team: &TeamView) -> Option<String> {
    Some(format!("All {} are finished: `nightcrew plan show --team {}`", team.plan.unlisted?, team.name))
}

/// The shortest form, such as "3/5" or "paused". It begins with "!" if the Team has a notice.
pub fn progress(team: &TeamView) -> (String, Tone) {
    let tasks = &team.plan.tasks;
    let (text, tone) = match team.plan.state {
        PlanState::Active => {
            (format!("{}/{}", tasks.iter().filter(|task| task.landed).count(), tasks.len()), Tone::Plain)
        }
        PlanState::Complete => ("complete".into(), Tone::Good),
        PlanState::Failed => ("failed".into(), Tone::Bad),
        PlanState::Draft if tasks.is_empty() && team.plan.goal.is_empty() => ("no plan".into(), Tone::Faint),
        state => (state.to_string(), Tone::Waiting),
    };
    if team.notices.is_empty() { (text, tone) } else { (format!("! {text}"), Tone::Urgent) }
}

/// Such as "2 of 5 landed on main".
pub fn how_far(team: &TeamView) -> String {
    unlisted(team).unwrap_or_else(|| how_far_with(team, &team.plan.tasks))
}

/// The same, for a caller that has the tasks which a short status leaves out.
pub fn how_far_with(team: &TeamView, tasks: &[TaskView]) -> String {
    let is_put_aside = |task: &TaskView| task.status == TaskStatus::Done && task.stopped_at.is_some();
    let done = tasks.iter().filter(|task| task.landed || is_put_aside(task)).count();
    let merged = tasks.iter().filter(|task| task.merge.is_some()).count();
    if team.orchestrator == Seat::Lead {
        return format!("{done} of {} confirmed", tasks.len());
    }
    let rest = (done > merged).then(|| format!(", {} done without a merge", done - merged));
    format!("{merged} of {} landed on {}{}", tasks.len(), team.destination, rest.unwrap_or_default())
}

pub fn approval_question(team: &TeamView) -> String {
    format!("Approve the plan, with its {}?", nightcrew_core::counted(team.plan.tasks.len(), "task"))
}

/// The accepted tasks that an owner with the seat can land.
pub fn to_land(team: &TeamView) -> Vec<String> {
    let tasks = team.plan.tasks.iter().chain(&team.side_tasks).filter(|_| team.orchestrator == Seat::Owner);
    tasks.filter(|each| task::awaits_landing(each) && !each.ruled).map(|each| each.id.0.clone()).collect()
}

pub fn landing_question(team: &TeamView, ids: &[String]) -> String {
    format!("Test and merge into {}: {}?", team.destination, ids.join(", "))
}

/// Whether the newest work has passed the project's whole test suite. `check` is the configured command, if any.
pub fn suite(check: Option<&str>, suite: Option<&Suite>) -> String {
    match (suite, check) {
        (Some(Suite { command, commit }), _) => {
            let place = commit.as_ref().map(|commit| format!(" on {commit:.10}")).unwrap_or_default();
            format!("The suite passed{place}: {}", first_line(command))
        }
        (None, Some(_)) => "No suite has passed on this work.".into(),
        (None, None) => "No suite ran, since `check` is not set. `nightcrew init` sets it.".into(),
    }
}

pub fn release(plan: &PlanView) -> String {
    let Some(release) = &plan.release else {
        return plan.error.as_ref().map(|error| format!("It is undelivered: {error}\n")).unwrap_or_default();
    };
    let commit = release.commit.as_deref().unwrap_or("no commit");
    match release.ok {
        true => format!("The release gate passed on {commit}.\n"),
        false => format!("The release gate failed on {commit}:\n{}", indented(&release.note, 2)),
    }
}
