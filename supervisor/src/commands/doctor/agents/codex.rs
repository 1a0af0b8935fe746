//! Finds the owner's settings of Codex that would be ignored, or keep a Worker from starting or committing.

use std::{fs, path::Path};

use nightcrew_core::state::Environment;
use nightcrew_workers::providers::{
    codex::owner_flags::{OwnerFlags, config_folder},
    linked_worktree::main_checkout,
};
use serde_json::Value;

use super::program::AgentProgram;
use crate::{
    commands::doctor::{diagnosis::Diagnosis, probe::ask},
    presentation::text::first_line,
};

/// Codex's config as its layers, the strongest first.
struct Config {
    flags: Vec<Value>,
    files: Vec<Value>,
}

impl Config {
    fn get(&self, keys: &[&str]) -> Option<&Value> {
        self.flags.iter().chain(&self.files).find_map(|layer| keys.iter().try_fold(layer, |table, key| table.get(key)))
    }

    fn text(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.as_str()
    }

    fn lets_a_worker_connect(&self) -> bool {
        let has_no_sandbox = self.flags.iter().any(|flag| flag["sandbox_mode"] == "danger-full-access");
        let network = match self.text(&["default_permissions"]).filter(|name| !name.starts_with(':')) {
            Some(profile) => std::iter::successors(Some(profile), |name| self.text(&["permissions", name, "extends"]))
                // Profiles that extend each other in a circle must not hang the doctor.
                .take(100)
                .find_map(|name| self.get(&["permissions", name, "network", "enabled"])),
            None => self.get(&["sandbox_workspace_write", "network_access"]),
        };
        has_no_sandbox || network.is_some_and(|enabled| *enabled == true)
    }
}

fn toml_in(file: &Path) -> Result<Value, String> {
    let text = fs::read_to_string(file).unwrap_or_default();
    toml::from_str(&text).map_err(|error| format!("{} cannot be read: {}", file.display(), error.message()))
}

/// Codex takes a value that is no TOML as text.
fn layer(setting: &str) -> Option<Value> {
    let (key, value) = setting.split_once('=')?;
    toml::from_str(setting).or_else(|_| toml::from_str(&format!("{key}={}", toml::Value::from(value)))).ok()
}

pub(super) async fn examine(
    program: &AgentProgram<'_>,
    repository: Option<&Path>,
    has_its_own_sandbox: bool,
) -> Vec<Diagnosis> {
    let flags = OwnerFlags::read(&program.provider.command, &program.environment);
    let (flags, owners) = match (flags, toml_in(&config_folder(&program.environment).join("config.toml"))) {
        (Ok(flags), Ok(owners)) => (flags, owners),
        (Err(why), _) | (_, Err(why)) => {
            return vec![program.fault("settings", why, "Mend that, or Codex cannot start.")];
        }
    };
    let mut config = Config {
        flags: flags.settings.iter().rev().filter_map(|setting| layer(setting)).collect(),
        files: vec![owners],
    };
    let mut diagnoses = vec![login(program, &config).await];
    diagnoses.extend(refused_flags(program, &flags).await);
    let Some(repository) = repository else { return diagnoses };

    let key = main_checkout(repository).display().to_string();
    let fix = format!("Run codex once in {key} and trust it. That covers every lane.");
    diagnoses.push(if config.text(&["projects", &key, "trust_level"]) == Some("trusted") {
        config.files.splice(..0, toml_in(&repository.join(".codex/config.toml")));
        program.ok("trust", "it trusts this repository")
    } else if repository.join(".codex").is_dir() {
        program.fault(
            "trust",
            "it does not trust this repository, and so ignores the settings in its .codex folder",
            fix,
        )
    } else {
        let detail = "it does not trust this repository; it works, but would ignore settings in a .codex folder there";
        program.note("trust", detail, fix)
    });
    if has_its_own_sandbox
        && !config.lets_a_worker_connect()
        && signs_through_an_agent(repository, &program.environment).await
    {
        let detail = "git signs your commits through ssh-agent or gpg-agent, which a Worker's sandbox cannot reach";
        let fix = "Allow the network in Codex's config, with network_access = true under [sandbox_workspace_write] or in \
                   your permission profile. Or sign with a key file that has no passphrase, or unset commit.gpgsign here.";
        diagnoses.push(program.fault("signing", detail, fix));
    }
    diagnoses
}

/// A service of the owner's own needs its key's variable, and OpenAI's needs a login.
async fn login(program: &AgentProgram<'_>, config: &Config) -> Diagnosis {
    let status = program.ask(&["login", "status"]).await;
    if let Some((_, said)) = status.as_ref().filter(|(is_ok, said)| !is_ok && said.contains("Error loading config")) {
        let detail =
            format!("it cannot load its config: {}", first_line(&said[said.find("Error loading").unwrap_or(0)..]));
        return program.fault("settings", detail, "Mend that, or Codex cannot start.");
    }
    let service = config.text(&["model_provider"]).filter(|name| *name != "openai");
    let setting = |key: &str| config.get(&["model_providers", service?, key]);
    if let Some(variable) = setting("env_key").and_then(Value::as_str)
        && program.environment.get(variable).is_none_or(|key| key.is_empty())
    {
        let detail = format!("its model provider reads its key from {variable}, which is not set");
        return program.fault("login", detail, "Set it before `nightcrew run GOAL`, or in the provider's `env`.");
    }
    let needs_no_login = service.is_some() && setting("requires_openai_auth").is_none_or(|needs| *needs != true);
    program.login(status.map(|(is_ok, _)| is_ok || needs_no_login), "Run codex login.")
}

/// Asks Codex whether its server takes the flags that nightcrew cannot turn into settings.
async fn refused_flags(program: &AgentProgram<'_>, flags: &OwnerFlags) -> Option<Diagnosis> {
    flags.others.first()?;
    let arguments = ["app-server"].into_iter().chain(flags.others.iter().map(String::as_str)).chain(["--help"]);
    let (_, said) = program.ask(&arguments.collect::<Vec<_>>()).await.filter(|(is_ok, _)| !is_ok)?;
    let fix = "Take that flag out of the provider's command, and put the setting in Codex's config.";
    Some(program.fault("settings", format!("its server refuses the command: {}", first_line(&said)), fix))
}

/// Whether a commit needs an agent's socket. Only an SSH key in a file without a passphrase needs none.
async fn signs_through_an_agent(repository: &Path, environment: &Environment) -> bool {
    let run = async |words: &[&str]| {
        let command: Vec<String> = words.iter().map(|word| (*word).to_owned()).collect();
        ask(&command, environment).await.ok().filter(|(is_ok, _)| *is_ok).map(|(_, said)| said)
    };
    let setting =
        async |kind: &str, key: &str| run(&["git", "-C", &repository.to_string_lossy(), "config", kind, key]).await;
    if setting("--type=bool", "commit.gpgsign").await.as_deref() != Some("true") {
        return false;
    }
    match (setting("--get", "gpg.format").await.as_deref(), setting("--type=path", "user.signingkey").await) {
        (Some("ssh"), Some(key)) => {
            let private_key = repository.join(key.trim_end_matches(".pub"));
            run(&["ssh-keygen", "-y", "-P", "", "-f", &private_key.to_string_lossy()]).await.is_none()
        }
        _ => true,
    }
}
