//! Where a Team's settings came from, and what has changed on the machine since.

use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Measure, Settings};
use crate::refusal::Refusal;

/// The flags of `run` that override the config files, also when those are read again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flags {
    pub provider: Option<String>,
    pub worker_provider: Option<String>,
    pub model: Option<String>,
    pub worker_model: Option<String>,
    pub max_workers: Option<NonZeroUsize>,
    /// `None` lifts a budget that the files set.
    pub budget: Vec<(Measure, Option<u64>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigSources {
    pub owners_file: PathBuf,
    pub flags: Flags,
    /// The file or flag that set each key. A key that is not here has its default.
    pub by_key: BTreeMap<String, String>,
    /// Of the texts of the files.
    pub digest: String,
}

/// One reading of the config files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoadedConfig {
    pub settings: Settings,
    pub sources: ConfigSources,
}

/// What the daemon last saw of the files that a Team depends on, and the settings that wait for the owner's word.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Surroundings {
    /// What the config files give now, if that is not what the Team has.
    pub changed_config: Option<Result<Box<LoadedConfig>, Refusal>>,
    /// The owner has dismissed the notice about that change.
    pub is_change_dismissed: bool,
    /// Where nightcrew was installed, if it is gone from there.
    pub missing_program: Option<PathBuf>,
    pub proposed_setup: Option<String>,
    /// The owner has taken a proposal. It holds until the files give another `setup` than they did then.
    pub taken_setup: Option<TakenSetup>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TakenSetup {
    pub command: String,
    pub in_the_files: Option<String>,
}
