//! Finds what would stop Claude Code at a dialog, or keep it from finishing a task.

use std::path::Path;

use nightcrew_core::state::{Approvals, Permissions};
use nightcrew_workers::providers::{
    claude::owner_settings::{self, Rule},
    linked_worktree::main_checkout,
};
use serde_json::Value;

use super::program::{AgentProgram, json_in};
use crate::commands::doctor::diagnosis::Diagnosis;

/// Claude Code remembers a key by this many of its last characters.
const KEY_END: usize = 20;

pub(super) async fn examine(
    program: &AgentProgram<'_>,
    repository: Option<&Path>,
    folder: &Path,
    permissions: Permissions,
) -> Vec<Diagnosis> {
    let (command, checkout) = (&program.provider.command, repository.unwrap_or(folder));
    let settings = owner_settings::read(command, &program.environment, checkout);
    let state = json_in(&program.place("CLAUDE_CONFIG_DIR", "").join(".claude.json"));
    let mut diagnoses = vec![login(program, &state, &settings).await];
    diagnoses.extend(repository.map(|repository| trust(program, &state, repository)));
    for (file, parsed) in owner_settings::files(&program.environment, checkout) {
        let detail = parsed.err().map(|error| format!("{} is no JSON: {error}", file.display()));
        diagnoses.extend(
            detail.map(|detail| program.fault("settings", detail, "Mend it, or Claude Code stops at a dialog.")),
        );
    }
    if let Err(error) = owner_settings::from_flag(command, checkout) {
        diagnoses.push(program.fault("settings", error.to_string(), "Mend --settings in the provider's command."));
    }
    if permissions == Permissions::Full && settings["permissions"]["disableBypassPermissionsMode"] == "disable" {
        let fix = "Remove that setting, or set permissions = \"workspace\".";
        diagnoses.push(program.fault("settings", "disableBypassPermissionsMode forbids full permissions", fix));
    }
    diagnoses.extend(rules(program, &settings, permissions));
    diagnoses
}

async fn login(program: &AgentProgram<'_>, state: &Value, settings: &Value) -> Diagnosis {
    let in_environment = program.environment.get("ANTHROPIC_API_KEY").map(String::as_str);
    let key = settings["env"]["ANTHROPIC_API_KEY"].as_str().or(in_environment).unwrap_or_default().trim();
    let key_end = key.get(key.len().saturating_sub(KEY_END)..).unwrap_or(key);
    let is_in =
        |list: &str| state["customApiKeyResponses"][list].as_array().into_iter().flatten().any(|end| end == key_end);
    if !key.is_empty() && !is_in("approved") && !is_in("rejected") {
        let fix = "Run claude once with that variable set and answer its question, or unset the variable.";
        return program.fault("login", "it would ask whether to use the key in ANTHROPIC_API_KEY", fix);
    }
    match program.ask(&["auth", "status"]).await {
        // The status counts the key, but the interface does not use one that the owner has turned down.
        Some((_, status)) if is_in("rejected") && status.contains(r#""authMethod": "api_key""#) => {
            let fix = "Run claude auth login, or let it use the key under /config.";
            program.fault("login", "you told it not to use ANTHROPIC_API_KEY, and it has no other login", fix)
        }
        answer => program.login(answer.map(|(is_ok, _)| is_ok), "Run claude auth login."),
    }
}

fn trust(program: &AgentProgram, state: &Value, repository: &Path) -> Diagnosis {
    let key = main_checkout(repository).display().to_string();
    let fix = format!("Run claude once in {key} and answer its questions. That covers every lane.");
    match (state["hasCompletedOnboarding"] == true, state["projects"][&key]["hasTrustDialogAccepted"] == true) {
        (true, true) => program.ok("trust", "it trusts this repository"),
        (true, false) => program.fault("trust", "it would ask whether to trust this repository", fix),
        (false, _) => program.fault("trust", "it has never been set up", fix),
    }
}

fn rules(program: &AgentProgram, settings: &Value, permissions: Permissions) -> Vec<Diagnosis> {
    let named = |list: &str, is_needed: bool| {
        let rules = Rule::listed(settings, list).into_iter().filter(|rule| rule.covers_needed_work() == is_needed);
        Some(rules.map(|rule| rule.0).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
    };
    let remove = "Remove it from Claude Code's settings, or give the provider a CLAUDE_CONFIG_DIR of its own in `env`.";
    let mut diagnoses = Vec::from_iter(named("deny", true).map(|rules| {
        program.fault("permissions", format!("your deny rule {rules} forbids what every task needs"), remove)
    }));
    if program.provider.approvals == Approvals::Ask {
        return diagnoses;
    }
    diagnoses.extend(named("ask", true).map(|rules| {
        program.fault("permissions", format!("your ask rule {rules} makes every task wait for your answer"), remove)
    }));
    diagnoses.extend(named("ask", false).map(|rules| match permissions {
        Permissions::Full => {
            program.note("permissions", format!("your ask rule {rules} makes an agent wait for your answer"), remove)
        }
        _ => {
            let detail = format!("your ask rule {rules} acts as a denial, since no one is there to answer");
            program.note("permissions", detail, "To be asked, set approvals = \"ask\" in the provider's table.")
        }
    }));
    diagnoses
}
