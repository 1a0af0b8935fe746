//! Finds the owner's state folder and config file, and the environment that a new Team inherits.

use std::{env, path::PathBuf};

use nightcrew_core::{api::Code, state::Environment};
use nightcrew_workers::home::Home;

use crate::error::{Result, io_failure};

pub const HOME_VARIABLE: &str = "NIGHTCREW_HOME";

/// Git sets these for a hook or an alias. If they were inherited, git in every lane would act on the owner's checkout.
const GIT_LOCATIONS: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE"];

#[derive(Clone)]
pub struct Locations {
    pub home: Home,
    pub config: PathBuf,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn user_folder() -> Result<PathBuf> {
    env::home_dir().ok_or_else(|| Code::Io.because("There is no home folder.", "Set HOME or NIGHTCREW_HOME."))
}

fn base(name: &str, default: &str) -> Result<PathBuf> {
    variable(name).filter(|folder| folder.is_absolute()).map_or_else(|| Ok(user_folder()?.join(default)), Ok)
}

pub fn config_base() -> Result<PathBuf> {
    base("XDG_CONFIG_HOME", ".config")
}

/// Finds the owner's config file for a Team that did not store its path, from the Team's environment. That environment
/// always has `NIGHTCREW_HOME`, so the variable counts only if its folder has a config file.
pub fn config_named_by(environment: &Environment) -> PathBuf {
    let folder = |name: &str| environment.get(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let in_the_state_folder = folder(HOME_VARIABLE).map(|home| home.join("config.toml")).filter(|file| file.exists());
    let base = folder("XDG_CONFIG_HOME").or(folder("HOME").map(|home| home.join(".config"))).unwrap_or_default();
    in_the_state_folder.unwrap_or_else(|| base.join("nightcrew/config.toml"))
}

impl Locations {
    pub fn find() -> Result<Self> {
        if let Some(folder) = variable(HOME_VARIABLE) {
            return Self::within(std::path::absolute(folder).map_err(io_failure("NIGHTCREW_HOME cannot be resolved"))?);
        }
        let state = Self::within(base("XDG_STATE_HOME", ".local/state")?.join("nightcrew"))?;
        Ok(Self { config: config_base()?.join("nightcrew/config.toml"), ..state })
    }

    pub fn within(folder: PathBuf) -> Result<Self> {
        if folder.to_str().is_none_or(|text| text.contains(':')) {
            let reason = format!(
                "The state folder {} goes on each agent's PATH, so it must be UTF-8 with no colon.",
                folder.display()
            );
            return Err(Code::BadName.because(reason, "Set NIGHTCREW_HOME to another folder."));
        }
        Ok(Self { config: folder.join("config.toml"), home: Home::at(folder) })
    }

    /// This process's environment, without what would tie a Team to another checkout or another Team.
    pub fn inherited_environment(&self) -> Environment {
        let readable =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let own =
            readable.filter(|(name, _)| !name.starts_with("NIGHTCREW_") && !GIT_LOCATIONS.contains(&name.as_str()));
        own.chain([(HOME_VARIABLE.to_owned(), self.home.path().display().to_string())]).collect()
    }
}
