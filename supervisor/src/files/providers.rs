//! Providers: the built-in presets, the `[providers.NAME]` tables of the config, and finding their programs.

use std::path::Path;

use nightcrew_core::{
    api::Code,
    state::{Approvals, Environment, Price, Provider, ProviderKind, Settings},
};
use nightcrew_workers::providers::opencode_permission;
use serde::Deserialize;

use crate::error::Result;

pub struct Preset {
    pub name: &'static str,
    pub kind: ProviderKind,
    command: &'static [&'static str],
    env: &'static [(&'static str, &'static str)],
    pub package: &'static str,
    /// The version that CI tests.
    pub tested: &'static str,
}

pub const PRESETS: [Preset; 4] = [
    Preset {
        name: "claude",
        kind: ProviderKind::Claude,
        command: &["claude"],
        env: &[],
        package: "@anthropic-ai/claude-code",
        tested: "2.1.358",
    },
    Preset {
        name: "codex",
        kind: ProviderKind::Codex,
        command: &["codex"],
        env: &[],
        package: "@openai/codex",
        tested: "0.177.3",
    },
    Preset {
        name: "gemini",
        kind: ProviderKind::Acp,
        command: &["gemini", "--acp"],
        env: &[],
        package: "@google/gemini-cli",
        tested: "0.72.0",
    },
    Preset {
        name: "opencode",
        kind: ProviderKind::Acp,
        command: &["opencode", "acp"],
        env: &[(opencode_permission::VARIABLE, opencode_permission::EDITS_AND_COMMANDS)],
        package: "opencode-ai",
        tested: "1.19.5",
    },
];

impl Preset {
    /// The preset for a provider. Several programs speak ACP, so for that kind the name has to match too.
    pub fn of(name: &str, kind: ProviderKind) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.kind == kind && (kind != ProviderKind::Acp || preset.name == name))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProviderTable {
    kind: Option<ProviderKind>,
    command: Vec<String>,
    env: Environment,
    model: Option<String>,
    resume: Option<bool>,
    tools: Option<bool>,
    mcp: Option<bool>,
    approvals: Option<Approvals>,
    price: Option<Price>,
}

impl ProviderTable {
    /// Fills in the preset's defaults and checks the result. An error is the problem and its fix.
    pub(super) fn provider(self, name: &str) -> std::result::Result<Provider, (String, &'static str)> {
        let lacks = |what: &str| {
            let fix = "Give it kind = \"command\", \"acp\", \"claude\" or \"codex\", and command = [\"program\", \"argument\"].";
            (format!("the provider {name} has no {what}"), fix)
        };
        let named = PRESETS.iter().find(|preset| preset.name == name).map(|preset| preset.kind);
        let kind = self.kind.or(named).ok_or_else(|| lacks("kind"))?;
        let preset = Preset::of(name, kind);
        let command = match self.command {
            command if command.first().is_some_and(|program| !program.is_empty()) => command,
            _ => preset.ok_or_else(|| lacks("command"))?.command.iter().map(|word| (*word).to_owned()).collect(),
        };
        let (is_built_in, tools) =
            (matches!(kind, ProviderKind::Claude | ProviderKind::Codex), self.tools.unwrap_or(true));
        if is_built_in && (!tools || self.resume == Some(false)) {
            let problem = format!("the provider {name} is of the kind {kind}, which always has tools and resumes");
            return Err((problem, "Leave those keys out. They are for the kinds command and acp."));
        }
        if kind == ProviderKind::Codex && self.mcp == Some(false) {
            return Err((
                format!("the provider {name} could not report from its sandbox without MCP"),
                "Leave mcp out.",
            ));
        }
        let variables =
            preset.iter().flat_map(|preset| preset.env).map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
        Ok(Provider {
            kind,
            command,
            env: variables.chain(self.env).collect(),
            model: self.model,
            resumes: self.resume.unwrap_or(kind != ProviderKind::Command),
            system_prompt: is_built_in,
            tools,
            mcp: tools && self.mcp.unwrap_or(true),
            approvals: self.approvals.unwrap_or(Approvals::Policy),
            price: self.price,
        })
    }
}

/// The full path of a provider's program, looked up on the agents' PATH or relative to the repository.
pub fn locate(provider: &Provider, repository: &Path, environment: &Environment) -> Option<String> {
    let path = provider.env.get("PATH").or(environment.get("PATH"));
    which::which_in(&provider.command[0], path, repository).ok().map(|found| found.display().to_string())
}

/// The problem and the fix to report when [`locate`] finds nothing.
pub fn missing(name: &str, provider: &Provider) -> (String, String) {
    let program = &provider.command[0];
    let place = if program.contains('/') { "is not an executable file" } else { "is not on PATH" };
    let install = Preset::of(name, provider.kind).map_or("Install it, or make it executable".to_owned(), |preset| {
        format!("Install it (npm install -g {})", preset.package)
    });
    (format!("{program}, which {place}"), format!("{install}, or set `command` under [providers.{name}]."))
}

/// Replaces each provider's program with its full path, since agents run in other folders. It is an error only if a
/// `needed` provider's program is missing.
pub fn find_programs(
    settings: &mut Settings,
    needed: &[String],
    repository: &Path,
    environment: &Environment,
) -> Result<()> {
    for (name, provider) in &mut settings.providers {
        match locate(provider, repository, environment) {
            Some(found) => provider.command[0] = found,
            None if needed.contains(name) => {
                let (what, fix) = missing(name, provider);
                let hint = format!("{fix} `nightcrew demo` needs no agent program.");
                return Err(Code::MissingProgram.because(format!("The provider {name} runs {what}."), hint));
            }
            None => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tested_versions_are_those_that_ci_installs_and_the_docs_name() {
        let (script, docs) = (include_str!("../../../.ci/agents"), include_str!("../../../docs/providers.md"));
        let pinned = PRESETS.map(|preset| format!("{}@{}", preset.package, preset.tested)).join(" ");
        assert!(script.contains(&format!("pinned=({pinned})")), "{pinned}");
        for Preset { package, tested, .. } in PRESETS {
            assert!(docs.contains(&format!("| `{package}` | {tested} |")), "{package}");
        }
    }
}
