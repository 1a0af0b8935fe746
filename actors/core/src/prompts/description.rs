//! The title and the description of a Team's pull request: the closing account, and then the evidence.

use super::remarks::not_tested;
use crate::{
    prompts::{self, defused},
    state::{Check, PlanState, PullRequest, Task, Team, UsageView},
    text::{block_quoted, clipped, counted},
};

/// Characters of the part about the tasks, and of each other list. GitHub takes 65,536 in all.
const TASKS: usize = 25_000;
const LIST: usize = 6000;

pub(crate) fn pull_request_title(team: &Team, own: &PullRequest, redacted: impl Fn(&str) -> String) -> String {
    let first_task = || team.plan_in_order().first().map(|task| task.spec.title.clone());
    let goal = team.plan.goal.lines().find(|line| !line.trim().is_empty()).map(str::to_owned);
    let words = own
        .issue
        .as_ref()
        .map(|issue| issue.title.clone())
        .or(goal)
        .or_else(first_task)
        .unwrap_or(team.config.name.clone());
    defused(&clipped(&redacted(words.trim()), 100).replace('\n', " "))
}

/// `redacted` takes secrets out of a text.
pub(crate) fn pull_request_text(team: &Team, own: &PullRequest, redacted: impl Fn(&str) -> String) -> String {
    let (safe, has_failed) = (|text: &str| defused(&redacted(text)), team.plan.state == PlanState::Failed);
    let mut parts =
        vec![format!("Coding agents made this pull request, run by nightcrew as Team {}.", team.config.name)];
    let keyword = if super::merge_obstacles::has_delivered(team) { "Closes" } else { "For" };
    parts.extend(own.issue.iter().map(|issue| format!("{keyword} #{}", issue.number)));
    parts.extend(
        has_failed.then(|| "**The plan has failed.** This draft has only the work that had landed by then.".into()),
    );

    let tasks = team.plan_in_order();
    let gaps = not_tested(team, &tasks)
        .into_iter()
        .map(|gap| item(&format!("{}{}", gap.task.map(|id| format!("{id}: ")).unwrap_or_default(), gap.text)));
    let gaps =
        Some(gaps.collect::<String>()).filter(|gaps| !gaps.is_empty()).unwrap_or("The host knows of no gap.".into());
    let suite = team.plan.suite.iter().map(|suite| item(&format!("The suite passed: {}", code(&suite.command))));
    let release = team
        .plan
        .release
        .iter()
        .map(|release| item(if release.ok { "The release gate passed." } else { "The release gate is red." }));
    // A merge has a review only if a Worker has made it.
    let merges = team.tasks_in_order().into_iter().filter(|task| task.merges().is_some() && review_of(task).is_some());
    let each = tasks.iter().copied().chain(merges).map(|task| of_task(team, task));
    let evidence = [suite.chain(release).collect::<String>(), within(each.collect())];
    for (heading, body) in [
        ("Account", account(team)),
        ("Tasks", evidence.join("\n")),
        ("Not tested", clipped(&gaps, LIST)),
        ("Cost", format!("{}.", UsageView::from(team.spending.total()))),
    ] {
        parts.push(format!("## {heading}\n\n{}", safe(body.trim())));
    }
    parts.join("\n\n")
}

fn account(team: &Team) -> String {
    let words = match (&team.plan.end.account, team.words_in_place_of_account()) {
        (Some(account), _) => {
            let age = if team.current_account().is_some() { "" } else { " That was before the last tasks." };
            let pointers: String =
                account.look_at.iter().map(|pointer| item(&format!("Look at first: {pointer}"))).collect();
            format!(
                "{}{age}\n\n{}\n\n{}",
                prompts::judgement(&account.by, account.met),
                block_quoted(&account.text),
                clipped(&pointers, LIST)
            )
        }
        (None, Some(words)) => prompts::no_account(words),
        (None, None) => "No closing account was given.".into(),
    };
    format!("{}\n\nIs the goal met? {}", words.trim_end(), prompts::verdict(team).text)
}

/// As many whole tasks as fit.
fn within(tasks: Vec<String>) -> String {
    let fitting = tasks
        .iter()
        .scan(0, |length, task| {
            *length += task.len();
            (*length <= TASKS).then_some(task.as_str())
        })
        .collect::<Vec<_>>();
    let rest = (fitting.len() < tasks.len())
        .then(|| format!("\nThere is no room for {} more.", counted(tasks.len() - fitting.len(), "task")));
    fitting.join("\n") + &rest.unwrap_or_default()
}

fn of_task(team: &Team, task: &Task) -> String {
    let mut lines = vec![match task.landing() {
        _ if !prompts::is_delivered(team, task) => format!("**Not delivered:** {}", prompts::shortfall(team, task)),
        Some((commit, _)) => format!("Landed as {commit:.12}."),
        None => prompts::delivered_work(team, task),
    }];
    lines.extend(task.spec.criteria.iter().map(|criterion| format!("Criterion: {criterion}")));
    let is_routine = |check: &Check| {
        check.ok && !check.warning && ["committed", "boundary", "canonical"].contains(&check.gate.as_str())
    };
    lines.extend(task.checks.iter().filter(|check| !is_routine(check)).map(of_check));
    lines.extend(prompts::override_of(task).map(|reason| format!("**Accepted over red checks:** {reason}")));
    lines.extend(task.weakenings.iter().map(|weakening| format!("**Weakened:** {weakening}")));
    lines.extend(
        review_of(task).map(|review| format!("Review: {review}, after {}.", counted(task.bounces as usize, "bounce"))),
    );
    format!(
        "### {}: {}\n\n{}",
        task.spec.id,
        prompts::commit_subject(&task.spec.title),
        clipped(&lines.iter().map(|line| item(line)).collect::<String>(), LIST)
    )
}

fn review_of(task: &Task) -> Option<&str> {
    task.history.iter().map(|note| note.text.as_str()).rfind(|text| text.starts_with("accepted"))
}

fn of_check(check: &Check) -> String {
    let state = if !check.ok {
        "**red**"
    } else if check.warning {
        "**warning**"
    } else {
        "green"
    };
    format!("{} ({state}): {} {}", check.gate, code(&check.item), check.note.lines().next().unwrap_or_default())
}

/// One line of a list, so that no text can open a block of its own.
fn item(text: &str) -> String {
    format!("- {}\n", clipped(&text.split_whitespace().collect::<Vec<_>>().join(" "), 600))
}

fn code(text: &str) -> String {
    let ticks = "`".repeat(1 + text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0));
    format!("{ticks} {} {ticks}", clipped(text, 300))
}
