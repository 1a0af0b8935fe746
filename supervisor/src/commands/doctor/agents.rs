//! Checks each agent program: whether it is installed, its version, its login, and whether it trusts the repository.

use std::{
    fs,
    path::{Path, PathBuf},
};

use nightcrew_core::state::{Environment, Provider, Role, Settings};
use serde_json::Value;

use super::{
    diagnosis::{Diagnosis, Severity},
    probe::{ask, version},
};
use crate::{
    files::providers::{Preset, locate, missing},
    locations,
};

struct AgentProgram<'a> {
    name: &'a str,
    preset: &'static Preset,
    /// The command up to its first flag, which includes a wrapper such as `npx`.
    launcher: Vec<String>,
    flags: &'a [String],
    environment: Environment,
    /// How serious a fault is: a problem if some role uses this provider, and otherwise a note.
    severity: Severity,
}

pub(super) async fn examine(
    settings: &Settings,
    repository: Option<&Path>,
    folder: &Path,
    environment: &Environment,
) -> Vec<Diagnosis> {
    let used = [Role::Orchestrator, Role::Planner, Role::Curator, Role::Worker]
        .map(|role| settings.provider_for(role, None).0);
    let mut diagnoses = Vec::new();
    for (name, provider) in &settings.providers {
        let severity = if used.contains(name) { Severity::Problem } else { Severity::Note };
        match (locate(provider, repository.unwrap_or(folder), environment), Preset::of(name, provider.kind)) {
            (None, _) => {
                let (what, fix) = missing(name, provider);
                diagnoses.push(Diagnosis::new(severity, name, format!("it runs {what}"), fix));
            }
            (Some(path), None) => {
                diagnoses.push(Diagnosis::ok(name, format!("{path}; a program of your own, which is not run here")))
            }
            (Some(path), Some(preset)) => {
                let program = AgentProgram::new(name, provider, preset, path, environment, severity);
                diagnoses.extend([program.version().await, program.login().await]);
                diagnoses.extend(repository.map(|repository| program.trust(repository)));
            }
        }
    }
    diagnoses
}

fn json_in(file: &Path) -> Value {
    fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

impl<'a> AgentProgram<'a> {
    fn new(
        name: &'a str,
        provider: &'a Provider,
        preset: &'static Preset,
        path: String,
        owners: &Environment,
        severity: Severity,
    ) -> Self {
        let rest = &provider.command[1..];
        let (wrapped, flags) =
            rest.split_at(rest.iter().position(|word| word.starts_with('-') || word == "acp").unwrap_or(rest.len()));
        let environment = owners.clone().into_iter().chain(provider.env.clone()).collect();
        Self { name, preset, launcher: [&[path], wrapped].concat(), flags, environment, severity }
    }

    /// The folder that the environment's `variable` names, or else `in_home` under the home folder.
    fn place(&self, variable: &str, in_home: &str) -> PathBuf {
        let home = || Path::new(self.environment.get("HOME").map_or("/", String::as_str)).join(in_home);
        self.environment.get(variable).map_or_else(home, PathBuf::from)
    }

    async fn version(&self) -> Diagnosis {
        let Preset { package, tested, .. } = self.preset;
        let fix = format!("If it misbehaves: npm install -g {package}@{tested}");
        match version(&self.launcher, &self.environment).await {
            Ok(found) if found == *tested => {
                Diagnosis::ok(self.name, format!("{found}, the tested version, at {}", self.launcher.join(" ")))
            }
            Ok(found) => {
                Diagnosis::new(Severity::Note, self.name, format!("{found}, and the tested version is {tested}"), fix)
            }
            Err(why) => Diagnosis::new(
                self.severity,
                self.name,
                why,
                format!("Install it again: npm install -g {package}@{tested}"),
            ),
        }
    }

    async fn ask_program(&self, words: [&str; 2]) -> Option<(bool, String)> {
        ask(&[&self.launcher[..], &words.map(str::to_owned)].concat(), &self.environment).await.ok()
    }

    async fn login(&self) -> Diagnosis {
        let has_any = |names: &[&str]| names.iter().any(|name| self.environment.contains_key(*name));
        let (is_known, fix) = match self.preset.name {
            "claude" => (self.ask_program(["auth", "status"]).await.map(|(is_ok, _)| is_ok), "Run claude auth login."),
            "codex" => {
                let config =
                    fs::read_to_string(self.place("CODEX_HOME", ".codex").join("config.toml")).unwrap_or_default();
                let has_own_service =
                    config.parse::<toml::Table>().is_ok_and(|config| config.contains_key("model_provider"))
                        || self.flags.iter().any(|flag| flag.contains("model_provider="));
                (
                    self.ask_program(["login", "status"]).await.map(|(is_ok, _)| is_ok || has_own_service),
                    "Run codex login.",
                )
            }
            "gemini" => {
                let chosen = &json_in(&self.place("GEMINI_CLI_HOME", "").join(".gemini/settings.json"))["security"]["auth"]
                    ["selectedType"];
                (
                    Some(chosen.is_string() || has_any(&["GEMINI_API_KEY", "GOOGLE_API_KEY"])),
                    "Run gemini once and sign in, or set GEMINI_API_KEY.",
                )
            }
            // OpenCode also takes keys from many variables and from its config, and some of its models need none. So a
            // missing login proves nothing.
            _ => {
                let stored = json_in(&self.place("XDG_DATA_HOME", ".local/share").join("opencode/auth.json"));
                (
                    stored.as_object().is_some_and(|logins| !logins.is_empty()).then_some(true),
                    "If it has no key, run opencode auth login.",
                )
            }
        };
        let check = format!("{} login", self.name);
        match is_known {
            Some(true) => Diagnosis::ok(check, "it has a login or a key; no request was made with it"),
            Some(false) => Diagnosis::new(self.severity, check, "it is not logged in", fix),
            None => Diagnosis::new(Severity::Note, check, "unknown", fix),
        }
    }

    fn trust(&self, repository: &Path) -> Diagnosis {
        let (check, key) = (format!("{} trust", self.name), repository.display().to_string());
        match self.preset.name {
            "claude" => {
                let state = json_in(&self.place("CLAUDE_CONFIG_DIR", "").join(".claude.json"));
                let fix = format!("Run claude once in {key} and answer its questions. That covers every lane.");
                match (
                    state["hasCompletedOnboarding"] == true,
                    state["projects"][&key]["hasTrustDialogAccepted"] == true,
                ) {
                    (true, true) => Diagnosis::ok(check, "it trusts this repository"),
                    (true, false) => {
                        Diagnosis::new(self.severity, check, "it would ask whether to trust this repository", fix)
                    }
                    (false, _) => Diagnosis::new(self.severity, check, "it has never been set up", fix),
                }
            }
            "gemini" => {
                let folders = json_in(&self.place("GEMINI_CLI_HOME", "").join(".gemini/trustedFolders.json"));
                let state = self.environment.get(locations::HOME_VARIABLE).map_or("", String::as_str);
                let covers = |place: &str| {
                    folders
                        .as_object()
                        .into_iter()
                        .flatten()
                        .any(|(folder, rule)| rule == "TRUST_FOLDER" && Path::new(place).starts_with(folder))
                };
                match self.flags.iter().any(|flag| flag == "--skip-trust") || (covers(&key) && covers(state)) {
                    true => Diagnosis::ok(check, "it trusts this repository and the lanes"),
                    false => Diagnosis::new(
                        Severity::Note,
                        check,
                        "it works in folders that it does not trust, but without MCP servers and the project's settings",
                        format!("To trust them, run gemini once in {key} and once in {state}."),
                    ),
                }
            }
            _ => Diagnosis::ok(check, "it works without being asked"),
        }
    }
}
