//! The recap: what has happened to each Team since a date.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LaneView, NoticeView, OutcomeView, ParkedView, SpendingView};
use crate::{
    api::EventKind,
    ids::{TaskId, TeamId},
    state::{Dollars, EarlierPlan, PlanState, Release, Suite, TaskStatus, UsageView},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecapView {
    pub since: Timestamp,
    pub until: Timestamp,
    pub teams: Vec<TeamRecap>,
    pub parked: Vec<ParkedView>,
    #[serde(default)]
    pub intakes: Vec<super::IntakeView>,
    /// What is wrong with the phone or the web page.
    #[serde(default)]
    pub faults: Vec<NoticeView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TeamRecap {
    pub id: TeamId,
    pub name: String,
    pub repository: PathBuf,
    pub destination: String,
    pub goal: String,
    pub state: PlanState,
    pub closed: bool,
    #[serde(default)]
    pub outcome: OutcomeView,
    /// The number of planned tasks. The fields from here to `total` describe the present, whatever the period.
    pub tasks: usize,
    /// How many tasks are done with no merge to come. `tasks_merged` counts those of them that were merged.
    pub tasks_landed: usize,
    pub tasks_merged: usize,
    /// How many of `tasks_landed` were completed by hand or left out by their `unless`.
    #[serde(default)]
    pub tasks_without_work: usize,
    /// The Team is a pair, whose tasks are confirmed in the checkout and never land.
    pub pair: bool,
    pub notices: Vec<NoticeView>,
    /// The ids of the `notices` in which an agent asks the owner something.
    #[serde(default)]
    pub questions: Vec<String>,
    pub moves: Vec<String>,
    pub failed: Vec<TaskStanding>,
    pub under_way: Vec<TaskStanding>,
    pub release: Option<Release>,
    /// The `check` setting. `suite` is set if the newest work has passed it.
    #[serde(default)]
    pub check: Option<String>,
    #[serde(default)]
    pub suite: Option<Suite>,
    /// Lanes that were kept because they may hold work.
    pub debt: Vec<LaneView>,
    #[serde(default)]
    pub sandbox: super::SandboxView,
    #[serde(default)]
    pub pull_request: Option<super::PullRequestView>,
    pub total: SpendingView,

    /// This field and those below cover only the period.
    pub landed: Vec<Landed>,
    /// What the owner approved, answered, wrote and changed, and changes to the specification by anyone.
    #[serde(default)]
    pub decisions: Vec<Happening>,
    /// A pair's plans that a later one has replaced, oldest first.
    #[serde(default)]
    pub earlier_plans: Vec<EarlierPlan>,
    /// Bounces, corrections, and tasks that were blocked, failed or cancelled.
    pub setbacks: Vec<Happening>,
    /// Restarts, stalls, timeouts, limits, holdups, changed settings and closes.
    pub incidents: Vec<Happening>,
    /// Commands that failed, and then passed when rerun alone.
    #[serde(default)]
    pub flaky: Vec<Happening>,
    pub rounds: Vec<Happening>,
    /// What has happened to the pull request.
    #[serde(default)]
    pub on_the_forge: Vec<Happening>,
    /// Runs of Blueprints that have ended.
    pub runs: Vec<Happening>,
    /// How many messages reached the owner's inbox.
    pub messages: usize,
    pub usage: UsageView,
    pub spend: Vec<Spent>,
    pub timeline: Vec<Track>,
}

impl TeamRecap {
    /// The texts that quote the plan or a command. Unlike events, notices and reports, they may still hold a secret.
    pub fn quotations(&mut self) -> impl Iterator<Item = &mut String> {
        let standing =
            self.failed.iter_mut().chain(&mut self.under_way).flat_map(|task| [&mut task.title, &mut task.detail]);
        let landed = self
            .landed
            .iter_mut()
            .flat_map(|task| [&mut task.title, &mut task.summary].into_iter().chain(&mut task.overridden));
        [&mut self.goal]
            .into_iter()
            .chain(&mut self.moves)
            .chain(&mut self.check)
            .chain(self.suite.iter_mut().map(|suite| &mut suite.command))
            .chain(self.release.iter_mut().map(|release| &mut release.note))
            .chain(self.timeline.iter_mut().map(|track| &mut track.title))
            .chain(standing)
            .chain(landed)
            .chain(self.outcome.quotations())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskStanding {
    pub task: TaskId,
    pub title: String,
    pub status: TaskStatus,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landed {
    pub task: TaskId,
    pub title: String,
    pub at: Timestamp,
    /// The merge commit; `commit` is the reviewed commit that it merged. A task completed without a merge has neither.
    pub merge: Option<String>,
    pub commit: Option<String>,
    /// The last report, which may describe only a fix. [`super::Delivered`] has the whole work.
    pub summary: String,
    #[serde(rename = "override")]
    pub overridden: Option<String>,
    #[serde(default)]
    pub weakenings: Vec<crate::state::Weakening>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Happening {
    pub at: Timestamp,
    pub kind: EventKind,
    /// The name of the task, tab or Team that the event is about.
    pub about: Option<String>,
    pub text: String,
}

/// The running totals from the start of the period to `at`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Spent {
    pub at: Timestamp,
    pub tokens: u64,
    pub cost: Dollars,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Work,
    Review,
    Landing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Track {
    pub task: TaskId,
    pub title: String,
    pub stretches: Vec<Stretch>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stretch {
    pub attempt: u32,
    pub stage: Stage,
    pub from: Timestamp,
    pub to: Timestamp,
    /// The event that ended the stretch. `None` if it has not ended.
    pub ended_by: Option<EventKind>,
}
