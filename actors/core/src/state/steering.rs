//! What keeps an agent going when it falls idle: its standing goal, and the next step that was suggested for it.

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Steering {
    /// One more with each change of the goal. It outlives the goal, so that no number comes twice.
    pub revision: u64,
    pub goal: Option<Goal>,
    /// The owner's choice, if there was one.
    pub suggests: Option<bool>,
    pub next: Suggestion,
    pub mandate: Mandate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GoalState {
    Active,
    Paused,
    Blocked,
    Complete,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub text: String,
    pub state: GoalState,
    pub budget: u32,
    pub rounds: u32,
    /// Why it is blocked.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Suggestion {
    #[default]
    Idle,
    /// `since` is set while the advisor is at this one.
    Analyzing {
        reply: String,
        revision: u64,
        since: Option<Moment>,
    },
    Ready {
        text: String,
        changes_goal: bool,
        revision: u64,
    },
    Failed {
        reason: String,
    },
}

/// What the turn in progress may do to the goal. It goes by who began the turn, and never by any text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mandate {
    #[default]
    None,
    Owner,
    /// Of this revision.
    Round(u64),
}

/// What starts a turn when the agent falls idle. A tab has one at most, and it is never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnDriver {
    Rounds,
    Autorun { turns: u32 },
}
