//! Checks each agent program: whether it is installed, its version, its login, whether it trusts the repository, and
//! whether the owner's settings let it work unattended.

mod acp;
mod claude;
mod codex;
mod program;

use std::path::Path;

use nightcrew_core::state::{Environment, Permissions, Role, Settings};

use self::program::AgentProgram;
use super::diagnosis::{Diagnosis, Severity};
use crate::files::providers::{locate, missing};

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
        let severity = if used.contains(name)
            || settings.all_fallbacks().chain(settings.reviewers_provider()).any(|other| other == *name)
        {
            Severity::Problem
        } else {
            Severity::Note
        };
        let Some(path) = locate(provider, repository.unwrap_or(folder), environment) else {
            let (what, fix) = missing(name, provider);
            diagnoses.push(Diagnosis::new(severity, name, format!("it runs {what}"), fix));
            continue;
        };
        let Some(program) = AgentProgram::new(name, provider, &path, environment, severity) else {
            diagnoses.push(Diagnosis::ok(name, format!("{path}; a program of your own, which is not run here")));
            continue;
        };
        diagnoses.push(program.version().await);
        diagnoses.extend(match program.preset.name {
            "claude" => claude::examine(&program, repository, folder, settings.permissions).await,
            "codex" => {
                codex::examine(
                    &program,
                    repository,
                    settings.permissions != Permissions::Full && !settings.sandbox.enabled,
                )
                .await
            }
            "gemini" => acp::examine_gemini(&program, repository),
            _ => acp::examine_opencode(&program, repository),
        });
    }
    diagnoses
}

/// A remark for each of the `used` providers whose program is newer than the tested one.
pub async fn newer_than_tested(settings: &Settings, used: &[String], environment: &Environment) -> Vec<String> {
    let mut remarks = Vec::new();
    for (name, provider) in settings.providers.iter().filter(|(name, _)| used.contains(name)) {
        if let Some(program) = AgentProgram::new(name, provider, &provider.command[0], environment, Severity::Note) {
            remarks.extend(program.remark_if_newer().await);
        }
    }
    remarks
}
