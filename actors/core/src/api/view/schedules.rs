//! Views of crons and Blueprints.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    ids::TaskId,
    state::{Blueprint, Cron, CronAction, CronSpec, Firing, Missed, RunEnd},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CronView {
    pub team: String,
    pub name: String,
    pub line: String,
    pub zone: String,
    pub action: CronAction,
    pub missed: Missed,
    pub enabled: bool,
    pub next_at: Option<Timestamp>,
    pub last: Option<Firing>,
    /// How many firings were skipped since the last one that ran.
    pub skipped: u64,
}

impl CronView {
    /// `team` is the Team's name.
    pub fn new(team: &str, cron: &Cron) -> Self {
        let CronSpec { name, line, zone, action, missed } = cron.spec.clone();
        let (enabled, next_at, last, skipped) = (cron.next_at.is_some(), cron.next_at, cron.last.clone(), cron.skipped);
        Self { team: team.to_owned(), name, line, zone, action, missed, enabled, next_at, last, skipped }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlueprintView {
    pub team: String,
    pub name: String,
    pub goal: String,
    pub acceptance: String,
    pub tasks: Vec<TaskId>,
    pub enabled: bool,
    /// The number of the run in progress.
    pub running: Option<u64>,
    pub last: Option<RunEnd>,
}

impl BlueprintView {
    /// `team` is the Team's name.
    pub fn new(team: &str, blueprint: &Blueprint) -> Self {
        Self {
            team: team.to_owned(),
            name: blueprint.name.clone(),
            goal: blueprint.goal.clone(),
            acceptance: blueprint.acceptance.clone(),
            tasks: blueprint.tasks.iter().map(|task| task.id.clone()).collect(),
            enabled: blueprint.is_enabled,
            running: blueprint.running.as_ref().map(|running| running.number),
            last: blueprint.last.clone(),
        }
    }
}
