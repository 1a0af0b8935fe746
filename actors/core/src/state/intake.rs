//! An intake: the standing order to give each issue with a label a Team.

use std::{collections::BTreeMap, path::Path};

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use super::{
    Budget, ConfigSources, Environment, Forge, ForgeTrouble, IssueText, Labelling, Measure, Place, Seat, Settings,
};
use crate::ids::TeamId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intake {
    pub order: IntakeOrder,
    pub added_at: Timestamp,
    pub forge: Forge,
    /// The open issues that have the label, by number.
    pub issues: BTreeMap<u64, LabelledIssue>,
    /// What its Teams have used in the last day.
    pub uses: Vec<Use>,
    /// The tokens and the cost of each of its Teams that have been entered in `uses`.
    pub counted: BTreeMap<TeamId, (u64, u64)>,
    pub trouble: Option<ForgeTrouble>,
}

/// What `intake add` was given. Each Team is made from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IntakeOrder {
    pub label: String,
    pub max_teams: usize,
    pub daily: Budget,
    /// The owner's own config has `enabled = false` under `[sandbox]`.
    pub may_lack_a_sandbox: bool,
    pub seat: Seat,
    pub planner: bool,
    /// A plan file that each Team starts from.
    pub plan: Option<serde_json::Value>,
    pub base: Option<String>,
    pub place: Place,
    pub settings: Settings,
    pub sources: Option<ConfigSources>,
    pub environment: Environment,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LabelledIssue {
    pub labelling: Labelling,
    pub title: String,
    pub url: String,
    pub state: IssueState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IssueState {
    /// Holds the text as it was when the label was first seen.
    Queued(Box<IssueText>),
    Taken,
    /// Holds the name of the person without write access who put the label on.
    Ignored(String),
    /// It cannot be taken as it is. `is_told` says whether its status comment has the reason.
    Refused {
        reason: String,
        is_told: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Use {
    pub at: Timestamp,
    pub tokens: u64,
    pub cost: u64,
}

impl Intake {
    pub const DAY: Wait = Wait::minutes(24 * 60);

    pub fn key_of(git_folder: &Path, label: &str) -> String {
        format!("{} {}", git_folder.display(), label.to_lowercase())
    }

    pub fn key(&self) -> String {
        Self::key_of(&self.order.place.git_folder, &self.order.label)
    }

    /// The tokens or the cost of the last 24 hours.
    pub fn used_today(&self, measure: Measure, now: Timestamp) -> u64 {
        let recent = self.uses.iter().filter(|each| Self::DAY.past(each.at) > now);
        recent.map(|each| if measure == Measure::Cost { each.cost } else { each.tokens }).sum()
    }

    pub fn own_teams<'a>(&self, all: &[&'a super::Team]) -> Vec<&'a super::Team> {
        let is_own = |issue: &super::Issue| {
            issue.labelling.as_ref().is_some_and(|own| own.label.to_lowercase() == self.order.label.to_lowercase())
        };
        self.forge.teams_for_issues(all).into_iter().filter(|(_, issue)| is_own(issue)).map(|(team, _)| team).collect()
    }

    /// Why no further Team starts now. A Team that only waits for a person takes no place.
    pub fn obstacle(&self, registry: &super::Registry, all: &[&super::Team], now: Timestamp) -> Option<String> {
        let is_at_work =
            |team: &&super::Team| team.is_open() && !team.plan.state.has_ended() && !team.awaits_a_person();
        let is_spent = |measure: &Measure| {
            self.order.daily.get(*measure).is_some_and(|most| self.used_today(*measure, now) >= most)
        };
        if registry.workspace_of(&self.order.place).is_none() {
            Some("its workspace is closed".into())
        } else if let Some(measure) = [Measure::Tokens, Measure::Cost].into_iter().find(is_spent) {
            Some(format!("the day's budget is spent: {} in 24 hours", measure.show(self.used_today(measure, now))))
        } else {
            let most = self.order.max_teams;
            (self.own_teams(all).into_iter().filter(is_at_work).count() >= most)
                .then(|| format!("--max-teams is {most}, and that many are at work"))
        }
    }
}
