//! What keeps an agent going when it falls idle: its standing goal, and the next step that was suggested for it.

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Steering {
    /// Incremented at each change of the goal. It outlives the goal, so that no revision is reused.
    pub revision: u64,
    pub goal: Option<Goal>,
    /// Whether the owner has turned suggestions on or off for this tab. `None` uses the role's default.
    pub suggests: Option<bool>,
    /// Something has armed the tab, or the owner has turned its autorun off, so the `autorun` setting no longer applies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_past_default: bool,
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
    /// The most rounds that the goal may take.
    pub budget: u32,
    pub rounds: u32,
    /// Why the goal is blocked.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Suggestion {
    #[default]
    Idle,
    /// A suggestion is wanted for the agent's `reply`. `since` is set once the advisor has started on it.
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

/// The current turn's right to change the goal. It depends on who began the turn, never on what a message says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mandate {
    #[default]
    None,
    Owner,
    /// The turn is a round toward this revision of the goal. It may only complete the goal.
    Round(u64),
}

/// What starts a turn when the agent falls idle. A tab has one at most, and it is never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnDriver {
    Rounds,
    Autorun { turns: u32 },
}
