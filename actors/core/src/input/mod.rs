//! The inputs of a decision: everything that can happen to a Team.

use crate::{
    api::{Caller, TeamChange},
    ids::{EffectId, Nonce, TabId},
    refusal::Refusal,
    state::LoadedConfig,
};

mod evidence;
mod fact;
mod failure;
mod forge;
mod lane_outcome;
mod outcome;

pub use self::{
    evidence::{Before, Evidence, OldTests},
    fact::*,
    failure::*,
    forge::*,
    lane_outcome::*,
    outcome::*,
};

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "an input is made once for each decision, and never stored")]
pub enum Input {
    Request {
        caller: Caller,
        request: TeamChange,
    },
    /// An effect's result. It is ignored if the effect is no longer pending.
    Done {
        effect: EffectId,
        outcome: Outcome,
    },
    /// News from the git commands of an effect that is still running.
    Git {
        effect: EffectId,
        report: GitReport,
    },
    /// A fact from a provider. `cursor` grows with each fact of a launch, so a repeated fact is ignored.
    Fact {
        tab: TabId,
        launch: Nonce,
        cursor: u64,
        fact: Fact,
    },
    /// Tries again to remove the lanes that were kept, and with `checkout` a closed Team's own checkout too.
    CleanLanes {
        checkout: bool,
    },
    /// The daemon has reread the config files, and checked that its own binary is still installed.
    Surroundings {
        config: Result<Box<LoadedConfig>, Refusal>,
        missing_program: Option<std::path::PathBuf>,
    },
    Tick,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GitReport {
    /// A command has run for long, and is ended after `left`. The text also names the hook that it waits for.
    Slow {
        command: String,
        left: std::time::Duration,
    },
    NoLongerSlow,
    /// A gate begins or ends to wait for its turn.
    WaitsForGates(bool),
    /// The host has put something right by itself, such as a dead lock or the owner's stash.
    Repair(String),
}
