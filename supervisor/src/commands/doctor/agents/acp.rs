//! Checks the login, the trust and the settings of Gemini CLI and OpenCode.

use std::path::Path;

use nightcrew_core::state::Approvals;
use nightcrew_workers::providers::opencode_permission;
use serde_json::Value;

use super::program::{AgentProgram, json_in};
use crate::{commands::doctor::diagnosis::Diagnosis, locations};

pub(super) fn examine_gemini(program: &AgentProgram, repository: Option<&Path>) -> Vec<Diagnosis> {
    let settings = json_in(&program.place("GEMINI_CLI_HOME", "").join(".gemini/settings.json"));
    let has_key = ["GEMINI_API_KEY", "GOOGLE_API_KEY"].iter().any(|name| program.environment.contains_key(*name));
    let is_logged_in = settings["security"]["auth"]["selectedType"].is_string() || has_key;
    let login = program.login(Some(is_logged_in), "Run gemini once and sign in, or set GEMINI_API_KEY.");
    [login].into_iter().chain(repository.map(|repository| gemini_trust(program, repository))).collect()
}

fn gemini_trust(program: &AgentProgram, repository: &Path) -> Diagnosis {
    let folders = json_in(&program.place("GEMINI_CLI_HOME", "").join(".gemini/trustedFolders.json"));
    let state = program.environment.get(locations::HOME_VARIABLE).map_or("", String::as_str);
    let covers = |place: &Path| {
        folders
            .as_object()
            .into_iter()
            .flatten()
            .any(|(folder, rule)| rule == "TRUST_FOLDER" && place.starts_with(folder))
    };
    match program.provider.command.iter().any(|flag| flag == "--skip-trust")
        || (covers(repository) && covers(state.as_ref()))
    {
        true => program.ok("trust", "it trusts this repository and the lanes"),
        false => program.note(
            "trust",
            "it works in folders that it does not trust, but without MCP servers and the project's settings",
            format!("To trust them, run gemini once in {} and once in {state}.", repository.display()),
        ),
    }
}

pub(super) fn examine_opencode(program: &AgentProgram, repository: Option<&Path>) -> Vec<Diagnosis> {
    // OpenCode also takes keys from many variables and from its config, and some of its models need none. So a missing
    // login proves nothing.
    let stored = json_in(&program.place("XDG_DATA_HOME", ".local/share").join("opencode/auth.json"));
    let is_logged_in = stored.as_object().is_some_and(|logins| !logins.is_empty()).then_some(true);
    let mut diagnoses = vec![program.login(is_logged_in, "If it has no key, run opencode auth login.")];
    diagnoses.extend(repository.map(|_| program.ok("trust", "it works without being asked")));

    let folders =
        [program.place("XDG_CONFIG_HOME", ".config").join("opencode")].into_iter().chain(repository.map(Into::into));
    let configs: Vec<Value> = folders.map(|folder| json_in(&folder.join("opencode.json"))).collect();
    let mut environment = program.environment.clone();
    let may_refuse_commands = program.provider.approvals == Approvals::Ask || !program.provider.tools;
    opencode_permission::keep_owners_command_rules(&mut environment, may_refuse_commands);
    let ours: Value =
        environment.get(opencode_permission::VARIABLE).and_then(|text| text.parse().ok()).unwrap_or_default();
    for (tool, _) in ours.as_object().into_iter().flatten().filter(|(_, rule)| *rule == "ask") {
        if configs.iter().any(|config| config["permission"][tool].to_string().contains("\"deny\"")) {
            let detail =
                format!("OPENCODE_PERMISSION replaces your deny rules for {tool}, so that OpenCode asks nightcrew");
            let fix =
                "Set OPENCODE_PERMISSION in the provider's env: \"ask\" for the pattern \"*\", and then your rules.";
            diagnoses.push(program.note("permissions", detail, fix));
        }
    }
    diagnoses
}
