//! An installed agent program, and its version.

use std::{
    fs,
    path::{Path, PathBuf},
};

use nightcrew_core::state::{Environment, Provider};
use nightcrew_workers::providers::launcher;
use serde_json::Value;

use crate::{
    commands::doctor::{
        diagnosis::{Diagnosis, Severity},
        probe::{ask, version},
    },
    files::providers::Preset,
};

pub(super) struct AgentProgram<'a> {
    pub name: &'a str,
    pub provider: &'a Provider,
    pub preset: &'static Preset,
    /// The command up to the program's arguments, which includes a wrapper such as `npx`.
    launcher: Vec<String>,
    pub environment: Environment,
    /// How serious a fault is: a problem if some role uses this provider, and otherwise a note.
    pub severity: Severity,
}

pub(super) fn json_in(file: &Path) -> Value {
    fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn is_newer(found: &str, tested: &str) -> bool {
    let numbers = |version: &str| version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
    numbers(found) > numbers(tested)
}

impl<'a> AgentProgram<'a> {
    /// `path` is where the provider's program was found. Returns `None` for a program of the owner's own.
    pub fn new(
        name: &'a str,
        provider: &'a Provider,
        path: &str,
        owners: &Environment,
        severity: Severity,
    ) -> Option<Self> {
        let preset = Preset::of(name, provider.kind)?;
        let launcher = [&[path.to_owned()], &launcher::split(&provider.command, preset.name).0[1..]].concat();
        let environment = owners.clone().into_iter().chain(provider.env.clone()).collect();
        Some(Self { name, provider, preset, launcher, environment, severity })
    }

    /// The folder that the environment's `variable` names, or else `in_home` under the home folder.
    pub fn place(&self, variable: &str, in_home: &str) -> PathBuf {
        let home = || Path::new(self.environment.get("HOME").map_or("/", String::as_str)).join(in_home);
        self.environment.get(variable).map_or_else(home, PathBuf::from)
    }

    /// Runs the program with these arguments, and returns whether it succeeded and what it printed.
    pub async fn ask(&self, arguments: &[&str]) -> Option<(bool, String)> {
        let command = self.launcher.iter().cloned().chain(arguments.iter().map(|word| (*word).to_owned()));
        ask(&command.collect::<Vec<_>>(), &self.environment).await.ok()
    }

    pub fn ok(&self, check: &str, detail: &str) -> Diagnosis {
        Diagnosis::ok(format!("{} {check}", self.name), detail)
    }

    pub fn note(&self, check: &str, detail: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
        Diagnosis::new(Severity::Note, format!("{} {check}", self.name), detail, fix)
    }

    pub fn fault(&self, check: &str, detail: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
        Diagnosis::new(self.severity, format!("{} {check}", self.name), detail, fix)
    }

    pub fn login(&self, is_logged_in: Option<bool>, fix: &str) -> Diagnosis {
        match is_logged_in {
            Some(true) => self.ok("login", "it has a login or a key; no request was made with it"),
            Some(false) => self.fault("login", "it is not logged in", fix),
            None => self.note("login", "unknown", fix),
        }
    }

    fn install_command(&self) -> String {
        format!("npm install -g {}@{}", self.preset.package, self.preset.tested)
    }

    pub async fn version(&self) -> Diagnosis {
        let (tested, install) = (self.preset.tested, self.install_command());
        match version(&self.launcher, &self.environment).await {
            Ok(found) if found == tested => {
                Diagnosis::ok(self.name, format!("{found}, the tested version, at {}", self.launcher.join(" ")))
            }
            Ok(found) => {
                let age = if is_newer(&found, tested) { "newer" } else { "older" };
                let detail = format!("{found}, and the tested version is {tested}; yours is {age}");
                Diagnosis::new(Severity::Note, self.name, detail, format!("If it misbehaves: {install}"))
            }
            Err(why) => Diagnosis::new(self.severity, self.name, why, format!("Install it again: {install}")),
        }
    }

    pub async fn remark_if_newer(&self) -> Option<String> {
        let (name, tested, install) = (self.name, self.preset.tested, self.install_command());
        let found = version(&self.launcher, &self.environment).await.ok().filter(|found| is_newer(found, tested))?;
        Some(format!("{name} {found} is newer than the tested version, {tested}. If it misbehaves: {install}"))
    }
}
