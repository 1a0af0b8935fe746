//! Builds the opening of a recap. It comes from the Team's state, so a short period hides no shortfall.

use jiff::Timestamp;

use crate::{
    api::view::{ClosingView, Delivered, OutcomeView, Undelivered},
    prompts,
    prompts::{look_at, not_tested},
    state::{Task, TaskOrigin, Team},
};

pub(super) fn outcome(team: &Team, since: Timestamp) -> OutcomeView {
    let planned = team.plan_in_order();
    let beside_the_plan =
        team.current_tasks_in_order().into_iter().filter(|task| task.origin == TaskOrigin::Map || task.is_acceptance());
    let in_place = planned.iter().copied().chain(beside_the_plan).filter(|task| prompts::is_delivered(team, task));
    let (mut recent, earlier): (Vec<&Task>, Vec<&Task>) = in_place.partition(|task| ended_at(task) >= since);
    recent.sort_by_key(|task| ended_at(task));
    let undelivered = |task: &&Task| Undelivered {
        task: task.spec.id.clone(),
        title: task.spec.title.clone(),
        why: prompts::shortfall(team, task),
    };
    OutcomeView {
        verdict: prompts::verdict(team),
        closing: closing(team),
        delivered: recent.iter().map(|task| delivered(team, task)).collect(),
        delivered_before: earlier.len(),
        not_delivered: planned.iter().filter(|task| !prompts::is_delivered(team, task)).map(undelivered).collect(),
        not_tested: not_tested(team, &planned),
        look_at: look_at(team, &planned, &recent),
    }
}

pub(super) fn closing(team: &Team) -> ClosingView {
    let (end, is_current) = (&team.plan.end, team.current_account().is_some());
    ClosingView {
        account: end.account.clone(),
        account_outdated: end.account.is_some() && !is_current,
        account_awaited: end.untold.is_some() && !is_current,
        last_words: team.words_in_place_of_account().map(str::to_owned),
    }
}

fn delivered(team: &Team, task: &Task) -> Delivered {
    Delivered {
        task: task.spec.id.clone(),
        title: task.spec.title.clone(),
        at: ended_at(task),
        merge: super::task::task(team, task).merge,
        work: prompts::delivered_work(team, task),
    }
}

/// `stopped_at` is the time of a task's landing. Any other task has its end as its last note.
fn ended_at(task: &Task) -> Timestamp {
    let last_note = task.history.last().map(|note| note.at);
    task.stopped_at.filter(|_| task.is_merged()).or(last_note).unwrap_or_default()
}
