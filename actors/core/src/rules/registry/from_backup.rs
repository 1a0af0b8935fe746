//! The first decision about a Team that comes from a backup of the store.

pub use crate::rules::team::SinceBackup;
use crate::{
    ids::TaskId,
    rules::{
        decision,
        step::{Context, Decision},
        team,
    },
    state::{Counter, Task, Team},
};

/// Stands in for the number of lost events where that is unknown.
const MANY_EVENTS: u64 = 1000;
/// More than a Team uses of its general-purpose numbers between two backups.
const MANY_NUMBERS: u64 = 1_000_000;

/// The branch of each task whose lane may have been made after the backup.
pub fn branches_to_look_for(team: &Team) -> Vec<(&Task, String)> {
    let may_have_begun = |(_, task): &(&TaskId, &Task)| {
        !task.is_final() && !task.is_acceptance() && task.lane.as_ref().is_none_or(|lane| lane.base.is_none())
    };
    team.tasks.current().iter().filter(may_have_begun).map(|(id, task)| (task, team.config.lane_branch(id))).collect()
}

/// Returns the decision, and one sentence for each finding. The Team's archives must be loaded.
///
/// The state is not settled, since no daemon runs. Its first tick does that.
pub fn restore_from_backup(team: &Team, since: &SinceBackup, context: Context) -> (Decision, Vec<String>) {
    let counter = past_lost_numbers(team.counter, since.events.unwrap_or(MANY_EVENTS));
    let mut step = decision::begin(Team { counter, ..team.clone() }, context);
    let findings = team::catch_up(&mut step, since);
    (step.into_decision(), findings)
}

/// Numbers that were handed out after the backup live on in branches, holders and agents' conversations, and must not
/// come again. Each new Worker, notice, run and map logs at least one event.
fn past_lost_numbers(counter: Counter, lost_events: u64) -> Counter {
    let Counter { last, workers, notices, runs, maps } = counter;
    Counter {
        last: last + MANY_NUMBERS,
        workers: workers + lost_events,
        notices: notices + lost_events,
        runs: runs + lost_events,
        maps: maps + lost_events,
    }
}
