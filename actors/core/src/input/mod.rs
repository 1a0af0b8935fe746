//! Everything that can happen to a Team.

use crate::{
    api::{Caller, TeamChange},
    ids::{EffectId, Nonce, TabId},
    refusal::Refusal,
    state::LoadedConfig,
};

mod fact;
mod failure;
mod lane_outcome;
mod outcome;

pub use self::{fact::*, failure::*, lane_outcome::*, outcome::*};

#[derive(Clone, Debug)]
pub enum Input {
    Request {
        caller: Caller,
        request: TeamChange,
    },
    /// An effect's result. One for an effect that is no longer pending is dropped.
    Done {
        effect: EffectId,
        outcome: Outcome,
    },
    /// A provider's word. `cursor` grows with each fact of a launch, so a repeated one is dropped.
    Fact {
        tab: TabId,
        launch: Nonce,
        cursor: u64,
        fact: Fact,
    },
    /// The owner wants the lanes that were kept looked at again, and with `checkout` a closed Team's own checkout too.
    CleanLanes {
        checkout: bool,
    },
    /// The daemon has read the config files, and looked for its own program.
    Surroundings {
        config: Result<Box<LoadedConfig>, Refusal>,
        missing_program: Option<std::path::PathBuf>,
    },
    Tick,
}
