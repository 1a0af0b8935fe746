//! Where a Team's settings came from, and what has changed on the machine since.

use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Measure, ProviderChoice, Settings};
use crate::refusal::Refusal;

/// The flags of `run` that override the config files, also when those are read again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flags {
    pub provider: Option<String>,
    pub worker_provider: Option<String>,
    pub model: Option<String>,
    pub worker_model: Option<String>,
    pub max_workers: Option<NonZeroUsize>,
    /// Budget overrides. `None` removes a budget that the files set.
    pub budget: Vec<(Measure, Option<u64>)>,
    #[serde(default)]
    pub confirm_plan: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigSources {
    /// The path of the owner's personal config file.
    pub owners_file: PathBuf,
    pub flags: Flags,
    /// The file or flag that set each key. A key that is not here has its default.
    pub by_key: BTreeMap<String, String>,
    /// A hash of the config files' contents, to detect changes.
    pub digest: String,
    #[serde(default)]
    pub available: Available,
    /// The keys in the repository's file that would loosen the sandbox or redirect a token, and so do not count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
}

/// What a plan's tasks can name, as found when the config files were read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Available {
    /// The providers whose programs are installed.
    pub providers: Vec<String>,
    /// The paths of the skills in the repository's usual folders for them.
    pub skills: Vec<String>,
}

/// The result of reading the config files once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoadedConfig {
    pub settings: Settings,
    pub sources: ConfigSources,
}

/// What the daemon last saw of the config files and its own binary, and the changes that await the owner's approval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Surroundings {
    /// The config as the files give it now, or why they cannot be read. `None` if it matches the Team's settings.
    pub changed_config: Option<Result<Box<LoadedConfig>, Refusal>>,
    /// The owner has dismissed the notice about `changed_config`.
    pub is_change_dismissed: bool,
    /// The path of the nightcrew binary, if the binary has been removed from there.
    pub missing_program: Option<PathBuf>,
    /// A `setup` command that a manager has proposed and the owner has not answered.
    pub proposed_setup: Option<String>,
    /// A proposed `setup` that the owner accepted. It applies until `setup` changes in the config files.
    pub taken_setup: Option<TakenSetup>,
    /// What the owner chose with `next model`. It applies until `[suggestions]` changes in the config files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chosen_suggestions: Option<ChosenSuggestions>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChosenSuggestions {
    /// `None` if the owner has cleared the model.
    pub choice: Option<ProviderChoice>,
    /// The `[suggestions]` in the config files when the owner chose.
    pub in_the_files: Option<ProviderChoice>,
}

impl Surroundings {
    /// Records that `choice` replaces `in_force`, also in a changed config that would otherwise bring that back.
    pub(crate) fn choose_suggestions(&mut self, in_force: Option<ProviderChoice>, choice: Option<ProviderChoice>) {
        for waiting in
            self.changed_config.iter_mut().flatten().filter(|waiting| waiting.settings.suggestions == in_force)
        {
            waiting.settings.suggestions.clone_from(&choice);
        }
        let in_the_files = self.chosen_suggestions.take().map_or(in_force, |chosen| chosen.in_the_files);
        self.chosen_suggestions = Some(ChosenSuggestions { choice, in_the_files });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TakenSetup {
    pub command: String,
    /// The `setup` in the config files when the owner accepted `command`.
    pub in_the_files: Option<String>,
}
