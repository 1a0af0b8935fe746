//! Views of a Team, its plan, its oversight and what it waits for.

use std::path::PathBuf;

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use super::{BlueprintView, CronView, SpendingView, TabView, TaskView};
use crate::{
    ids::{TaskId, TeamId},
    state::{Go, GoState, Notice, PlanState, Release, Seat, Suite},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TeamView {
    pub id: TeamId,
    pub name: String,
    pub repository: PathBuf,
    pub destination: String,
    pub git_folder: PathBuf,
    pub canonical: PathBuf,
    /// The folder inside the repository from which the Team was made, unless that was the root.
    #[serde(default)]
    pub subfolder: Option<String>,
    /// The folder of the map's contracts, in the repository.
    pub contracts: String,
    pub orchestrator: Seat,
    pub plan: PlanView,
    /// The tasks of each Blueprint's run in progress, and the Cartographer's open jobs.
    pub side_tasks: Vec<TaskView>,
    pub blueprints: Vec<BlueprintView>,
    pub tabs: Vec<TabView>,
    pub crons: Vec<CronView>,
    pub curator: CuratorView,
    pub notices: Vec<NoticeView>,
    /// Actions that wait for the owner and have no notice, such as a verdict when the owner is the Orchestrator.
    pub moves: Vec<String>,
    #[serde(flatten)]
    pub spending: SpendingView,
    #[serde(default)]
    pub sandbox: SandboxView,
    #[serde(default)]
    pub pull_request: Option<super::PullRequestView>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SandboxView {
    pub enabled: bool,
    /// The hosts that can be reached besides the provider's. `None` if the network is open.
    pub network: Option<Vec<String>>,
    /// The tabs that still run as they were started, before the settings changed.
    pub outdated: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanView {
    pub state: PlanState,
    pub goal: String,
    pub spec: String,
    pub planner: Option<String>,
    pub release: Option<Release>,
    /// The `check` setting. `suite` is set if the newest work has passed it.
    #[serde(default)]
    pub check: Option<String>,
    #[serde(default)]
    pub suite: Option<Suite>,
    /// Why a pair's plan has not been delivered.
    pub error: Option<String>,
    #[serde(flatten)]
    pub closing: super::ClosingView,
    /// Set once the plan has ended, unless its tasks are `unlisted`.
    #[serde(default)]
    pub verdict: Option<super::VerdictView>,
    pub tasks: Vec<TaskView>,
    /// The number of tasks, if a `Glance` has left them out of `tasks`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlisted: Option<usize>,
    /// The draft waits for the owner's answer to its notice.
    #[serde(default)]
    pub awaits_approval: bool,
}

/// What came of a change to the specification.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SpecChangeView {
    /// The lines around the change, with - before the old and + before the new. Empty if nothing changed.
    pub difference: String,
    /// The agents that get a turn for it.
    pub told: Vec<String>,
    /// The tasks that were handed in or done under the old text.
    pub done_before: Vec<TaskId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EditedPlan {
    #[serde(flatten)]
    pub plan: PlanView,
    /// The faults for which approval would be refused.
    pub faults: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CuratorMode {
    Curator,
    Heartbeat,
    Fallback,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CuratorView {
    pub mode: CuratorMode,
    /// When the next round is due, or in heartbeat mode the next heartbeat. `None` while oversight is suspended.
    pub next_at: Option<Timestamp>,
    pub heartbeat_at: Option<Timestamp>,
    pub cadence: Wait,
    pub every: Wait,
    /// The number of the round in progress.
    pub running: Option<u64>,
}

/// One thing that a Team waits for. It has a deadline, or names who has to act, or both.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WaitView {
    pub team: String,
    pub task: Option<TaskId>,
    pub tab: Option<String>,
    pub text: String,
    /// Who has to act: `owner`, `host`, or the name of a tab or a peer.
    pub waits_for: Option<String>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NoticeView {
    pub id: String,
    pub team: String,
    pub at: Timestamp,
    pub text: String,
    pub choices: Vec<String>,
    pub proposed: Option<String>,
    /// The agent whose question this is. Besides its choices, a question takes `answer` with any text.
    #[serde(default)]
    pub asker: Option<String>,
    /// The Team goes on without an answer.
    #[serde(default)]
    pub only_informs: bool,
    /// The task and the tab that it is about. The notify command does not get these.
    #[serde(default)]
    pub task: Option<TaskId>,
    #[serde(default)]
    pub tab: Option<String>,
}

impl NoticeView {
    /// `team` is the Team's name.
    pub fn new(team: &str, notice: &Notice) -> Self {
        Self {
            id: format!("{team}.{}", notice.id),
            team: team.to_owned(),
            at: notice.at,
            text: notice.text.clone(),
            choices: notice.subject.shown_choices(),
            asker: if let crate::state::Subject::Question(question) = &notice.subject {
                Some(question.asker_name.clone())
            } else {
                None
            },
            proposed: notice.proposed.map(|choice| choice.to_string()),
            only_informs: notice.subject.only_informs(),
            task: None,
            tab: None,
        }
    }

    /// Whether this choice is no answer without a text of the owner's.
    pub fn needs_text(&self, choice: &str) -> bool {
        match self.asker {
            // Other choices are the agent's words, whatever they are.
            Some(_) => choice == "answer" && self.choices == ["answer", "dismiss"],
            None => matches!(choice, "decide" | "change"),
        }
    }

    /// Whether the choice agrees to what the text says, and so must not count for a text that has changed since.
    pub fn choice_depends_on_text(choice: &str) -> bool {
        !matches!(choice, "retry" | "dismiss" | "change")
    }

    pub fn is_a_plan_to_approve(&self) -> bool {
        self.asker.is_none() && self.choices.iter().any(|choice| choice == "approve")
    }

    /// The text without the host's line on how to answer at a terminal, for a place that has buttons.
    pub fn text_beside_buttons(&self) -> String {
        let (mut lines, command) = (Vec::from_iter(self.text.lines()), format!("nightcrew notice answer {} ", self.id));
        let is_the_hint =
            |line: &&str| line.strip_prefix("Answer with `").is_some_and(|rest| rest.starts_with(&command));
        // The host's line comes after an agent's text, so an agent cannot hide a line by wording it alike.
        if let Some(place) = lines.iter().rposition(is_the_hint) {
            lines.remove(place);
        }
        // The same goes for the hint in the middle of a line, which only a spent budget has.
        let extend = format!(": `nightcrew notice answer {} extend`", self.id);
        let text = lines.join("\n");
        if self.asker.is_none() { text.replacen(&extend, ", choose Extend", 1) } else { text }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoView {
    pub number: u64,
    pub what: String,
    pub asker: String,
    pub task: Option<TaskId>,
    pub state: GoState,
    pub at: Timestamp,
}

impl From<&Go> for GoView {
    fn from(go: &Go) -> Self {
        let Go { number, what, asker, task, state, at } = go.clone();
        Self { number, what, asker: asker.to_string(), task, state, at }
    }
}
