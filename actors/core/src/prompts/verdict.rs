//! The host's answer to "is the goal met?". It knows only what has landed and what was tested, so anything less than
//! every task delivered on green checks is not a plain yes.

use super::{counted, is_completed_by_hand, is_delivered, listed, override_of};
use crate::{
    api::view::{GoalStanding, VerdictView},
    state::{GoalMet, PlanState, Seat, Status, Task, Team},
};

/// The ways in which a task can fall short: the words, and the test.
type Shortcoming = (&'static str, fn(&Team, &Task) -> bool);
const SHORTCOMINGS: [Shortcoming; 10] = [
    ("Failed", |_, task| matches!(task.status, Status::Failed { .. })),
    ("Blocked", |_, task| matches!(task.status, Status::Blocked { .. })),
    ("Reverted", Team::is_reverted),
    ("Still to be reverted", |team, task| team.revert_of(task).is_some_and(|revert| !revert.is_final())),
    ("Cancelled", |_, task| task.status == Status::Cancelled),
    ("Accepted over red checks", |team, task| override_of(task).is_some() && !team.is_reverted(task)),
    ("Checks weakened after dispatch", |team, task| is_delivered(team, task) && super::is_weakened(task)),
    ("Delivered with warnings", |team, task| is_delivered(team, task) && task.checks.iter().any(|check| check.warning)),
    ("Made before the specification changed, and not reviewed since", |team, task| {
        team.plan.seat == Seat::Rules && team.predates_the_spec(task)
    }),
    ("Completed by hand", |_, task| is_completed_by_hand(task)),
];

pub(crate) fn verdict(team: &Team) -> VerdictView {
    let tasks = team.plan_in_order();
    let doubts = doubts(team, &tasks);
    let has_open_work = team.currently_planned().any(|task| !task.is_final());
    let (standing, answer) = match team.plan.state {
        PlanState::Failed => (GoalStanding::NotMet, "No: the plan has failed."),
        PlanState::Complete if !tasks.iter().any(|task| is_delivered(team, task)) => (GoalStanding::NotMet, "No."),
        PlanState::Complete if doubts.is_empty() => (GoalStanding::Met, "Yes, as far as the host can tell."),
        PlanState::Complete => (GoalStanding::InDoubt, "Not plainly."),
        _ if !team.is_open() && !has_open_work && !tasks.is_empty() => {
            (GoalStanding::InDoubt, "Not plainly: the Team was closed with no task left, just before its plan ended.")
        }
        _ if !team.is_open() => (GoalStanding::NotMet, "No: the Team was closed before its plan ended."),
        PlanState::Draft => (GoalStanding::Unfinished, "Not yet: no plan is approved."),
        PlanState::Paused => (GoalStanding::Unfinished, "Not yet: the plan is paused."),
        PlanState::Active => (GoalStanding::Unfinished, "Not yet."),
    };
    let delivered = tasks.iter().filter(|task| is_delivered(team, task)).count();
    let idle = tasks.iter().filter(|task| is_delivered(team, task) && super::is_done_without_work(task)).count();
    let apart = if idle > 0 { format!(", {idle} completed without work") } else { String::new() };
    let tally = (!tasks.is_empty())
        .then(|| format!("{} of {} delivered{apart}.", delivered - idle, counted(tasks.len(), "task")));
    let has_no_suite = delivered > 0 && team.plan.suite.is_none();
    let suite = has_no_suite.then(|| "No test suite has passed on the result.".to_owned());
    let sentences: Vec<String> = [answer.to_owned()].into_iter().chain(tally).chain(doubts).chain(suite).collect();
    VerdictView { standing, text: sentences.join(" ") }
}

/// One sentence for each thing that speaks against a plain yes.
fn doubts(team: &Team, tasks: &[&Task]) -> Vec<String> {
    let of_tasks = SHORTCOMINGS.iter().filter_map(|(words, applies)| {
        let ids: Vec<_> = tasks.iter().filter(|task| applies(team, task)).map(|task| &task.spec.id).collect();
        (!ids.is_empty()).then(|| format!("{words}: {}.", listed(ids)))
    });
    let release = team.plan.release.iter().filter(|release| !release.ok).map(|_| "The release gate is red.".to_owned());
    let denial =
        team.plan.end.account.as_ref().filter(|account| matches!(account.met, Some(GoalMet::Partly | GoalMet::No)));
    of_tasks
        .chain(release)
        .chain(denial.map(|account| format!("The last account of the {} does not call it met.", account.by)))
        .collect()
}
