//! The config files. The repository's overrides the owner's, key by key, and flags override both.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use nightcrew_core::{
    api::Code,
    state::{CuratorSettings, Environment, Permissions, Provider, ProviderKind, Retries, Settings, Timeouts},
};
use serde::Deserialize;
use toml::{Table, Value};

use super::document::Document;
use crate::Result;

pub const REPOSITORY_FILE: &str = "nightcrew.toml";
const CLAUDE: &str = "claude";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    provider: Option<String>,
    worker_provider: Option<String>,
    model: Option<String>,
    permissions: Option<Permissions>,
    max_workers: Option<NonZeroUsize>,
    max_agents: Option<NonZeroUsize>,
    min_free_disk_mb: Option<u64>,
    setup: Option<String>,
    release_gate: Option<String>,
    merge_subject: Option<String>,
    notify: Option<String>,
    curator: CuratorSettings,
    providers: BTreeMap<String, ProviderTable>,
    gates: BTreeMap<String, String>,
    timeouts: Timeouts,
    retries: Retries,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProviderTable {
    kind: Option<ProviderKind>,
    command: Vec<String>,
    env: Environment,
    resume: bool,
}

#[derive(Default)]
pub struct Flags {
    pub provider: Option<String>,
    pub worker_provider: Option<String>,
    pub model: Option<String>,
    pub max_workers: Option<NonZeroUsize>,
}

/// Reads those of the files that exist. Later ones override earlier ones.
pub fn settings(paths: &[PathBuf], flags: Flags) -> Result<Settings> {
    let documents =
        paths.iter().filter(|path| path.exists()).map(|path| Document::read(path)).collect::<Result<Vec<_>>>()?;
    let mut merged = Table::new();
    for document in &documents {
        document.parse::<ConfigFile>()?;
        overlay(&mut merged, document.parse()?);
    }
    let refuse = |keys: &[&str], problem: String, fix: &str| {
        let located = documents.iter().rev().find_map(|document| document.fault_at(keys, &problem, fix));
        located.unwrap_or_else(|| Code::BadFile.because(problem, fix))
    };
    let mut file: ConfigFile =
        merged.try_into().map_err(|error| refuse(&[], format!("{error}"), "Mend the config files."))?;

    file.providers.entry(CLAUDE.into()).or_default();
    let mut providers = BTreeMap::new();
    for (name, table) in file.providers {
        let fix = "Give it kind = \"command\" or \"claude\", and command = [\"program\", \"argument\"].";
        let provider = provider(&name, table).map_err(|problem| refuse(&["providers", &name], problem, fix))?;
        providers.insert(name, provider);
    }
    if let Some((name, _)) =
        file.gates.iter().find(|(name, command)| nightcrew_core::is_built_in_gate(name) || command.trim().is_empty())
    {
        let problem = format!("the gate {name} has no command, or has the name of a built-in gate");
        return Err(refuse(&["gates", name], problem, "Write it like lint = \"npm run lint\"."));
    }
    let choose = |key: &str, flag: Option<String>, written: Option<String>, default: &str| {
        let name = flag.as_deref().or(written.as_deref()).unwrap_or(default).to_lowercase();
        let known = providers.keys().cloned().collect::<Vec<_>>().join(", ");
        let (problem, fix) = (
            format!("There is no provider {name}. Providers: {known}."),
            format!("Choose one of those, or add [providers.{name}] to the config."),
        );
        match providers.contains_key(&name) {
            true => Ok(name),
            false if flag.is_some() => Err(Code::UnknownProvider.because(problem, fix)),
            false => Err(refuse(&[key], problem, &fix)),
        }
    };
    let provider = choose("provider", flags.provider, file.provider, CLAUDE)?;
    Ok(Settings {
        worker_provider: choose("worker_provider", flags.worker_provider, file.worker_provider, &provider)?,
        provider,
        model: flags.model.or(file.model),
        permissions: file.permissions.unwrap_or(Permissions::Workspace),
        max_workers: flags.max_workers.or(file.max_workers).map_or(4, NonZeroUsize::get),
        max_agents: file.max_agents.map_or(16, NonZeroUsize::get),
        min_free_disk: file.min_free_disk_mb.unwrap_or(200),
        // A blank one in the repository's file switches off the owner's.
        setup: file.setup.filter(|command| !command.trim().is_empty()),
        release_gate: file.release_gate.filter(|command| !command.trim().is_empty()),
        notify: file.notify.filter(|command| !command.trim().is_empty()),
        curator: file.curator,
        merge_subject: file.merge_subject.unwrap_or_else(|| "Merge task {task} into {branch}: {title}".into()),
        providers,
        gates: file.gates,
        timeouts: file.timeouts,
        retries: file.retries,
    })
}

fn overlay(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(value)) => overlay(inner, value),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

fn provider(name: &str, table: ProviderTable) -> std::result::Result<Provider, String> {
    let kind = table
        .kind
        .or((name == CLAUDE).then_some(ProviderKind::Claude))
        .ok_or(format!("the provider {name} has no kind"))?;
    let is_claude = kind == ProviderKind::Claude;
    let command = match table.command {
        command if command.first().is_some_and(|program| !program.is_empty()) => command,
        _ if is_claude => vec![CLAUDE.into()],
        _ => return Err(format!("the provider {name} has no command")),
    };
    Ok(Provider { kind, command, env: table.env, resumes: is_claude || table.resume, system_prompt: is_claude })
}

/// Gives each provider's program its full path, since agents run in other folders. One that is `needed` must exist.
pub fn find_programs(
    settings: &mut Settings,
    needed: &[String],
    repository: &Path,
    environment: &Environment,
) -> Result<()> {
    for (name, provider) in &mut settings.providers {
        let (program, path) = (&mut provider.command[0], provider.env.get("PATH").or(environment.get("PATH")));
        match which::which_in(&*program, path, repository) {
            Ok(found) => *program = found.display().to_string(),
            Err(_) if needed.iter().any(|needed| needed.eq_ignore_ascii_case(name)) => {
                let place = if program.contains('/') { "is not an executable file" } else { "is not on PATH" };
                let install = match provider.kind {
                    ProviderKind::Claude => "Install Claude Code (npm install -g @anthropic-ai/claude-code)",
                    ProviderKind::Command => "Install it, or make it executable",
                };
                return Err(Code::MissingProgram.because(
                    format!("The provider {name} runs {program}, which {place}."),
                    format!(
                        "{install}, or set `command` under [providers.{name}]. `nightcrew demo` needs no agent program."
                    ),
                ));
            }
            Err(_) => {}
        }
    }
    Ok(())
}
