//! The config files. The repository's overrides the owner's, key by key, and flags override both.

use std::{collections::BTreeMap, num::NonZeroUsize, path::Path};

use nightcrew_core::{
    api::Code,
    paths,
    state::{Budget, Casting, CuratorSettings, Environment, Measure, Permissions, Retries, Role, Settings, Timeouts},
};
use serde::Deserialize;
use toml::{Table, Value};

use super::{
    document::Document,
    providers::{PRESETS, ProviderTable, locate},
};
use crate::Result;

const REPOSITORY_FILE: &str = "nightcrew.toml";
/// The first of these that is installed is the default provider.
const USUAL: [&str; 2] = ["claude", "codex"];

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
    budget: Budget,
    roles: Roles,
    suggestions: Casting,
    providers: BTreeMap<String, ProviderTable>,
    gates: BTreeMap<String, String>,
    kinds: BTreeMap<String, String>,
    contracts: Option<String>,
    timeouts: Timeouts,
    retries: Retries,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Roles {
    orchestrator: Casting,
    planner: Casting,
    curator: Casting,
    cartographer: Casting,
    lead: Casting,
    challenger: Casting,
    worker: Casting,
}

#[derive(Default)]
pub struct Flags {
    pub provider: Option<String>,
    pub worker_provider: Option<String>,
    pub model: Option<String>,
    pub worker_model: Option<String>,
    pub max_workers: Option<NonZeroUsize>,
    /// `None` lifts a budget that the files set.
    pub budget: Vec<(Measure, Option<u64>)>,
}

/// Reads those of the two files that exist.
pub fn settings(owners: &Path, repository: &Path, environment: &Environment, flags: Flags) -> Result<Settings> {
    let paths = [owners.to_owned(), repository.join(REPOSITORY_FILE)];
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

    PRESETS.iter().for_each(|preset| _ = file.providers.entry(preset.name.into()).or_default());
    let mut providers = BTreeMap::new();
    for (name, table) in file.providers {
        let provider = table.provider(&name).map_err(|(problem, fix)| refuse(&["providers", &name], problem, fix))?;
        providers.insert(name, provider);
    }
    if let Some((name, _)) =
        file.gates.iter().find(|(name, command)| nightcrew_core::is_built_in_gate(name) || command.trim().is_empty())
    {
        let problem = format!("the gate {name} has no command, or has the name of a built-in gate");
        return Err(refuse(&["gates", name], problem, "Write it like lint = \"npm run lint\"."));
    }
    let contracts = file.contracts.unwrap_or_else(|| "docs/contracts".into());
    if paths::leaves_the_repository(&contracts)
        || paths::tidy(&contracts).is_empty()
        || paths::is_protected(&paths::tidy(&contracts))
    {
        return Err(refuse(
            &["contracts"],
            "contracts is no folder inside the repository".into(),
            "Write it like contracts = \"docs/contracts\".",
        ));
    }
    let choose = |keys: &[&str], flag: Option<String>, written: Option<String>, default: &str| {
        let name = flag.as_deref().or(written.as_deref()).unwrap_or(default).to_lowercase();
        let known = providers.keys().cloned().collect::<Vec<_>>().join(", ");
        let (problem, fix) = (
            format!("There is no provider {name}. Providers: {known}."),
            format!("Choose one of those, or add [providers.{name}] to the config."),
        );
        match providers.contains_key(&name) {
            true => Ok(name),
            false if flag.is_some() => Err(Code::UnknownProvider.because(problem, fix)),
            false => Err(refuse(keys, problem, &fix)),
        }
    };
    let installed = USUAL.into_iter().find(|name| locate(&providers[*name], repository, environment).is_some());
    let provider = choose(&["provider"], flags.provider.clone(), file.provider, installed.unwrap_or(USUAL[0]))?;
    let worker_provider = choose(&["worker_provider"], flags.worker_provider.clone(), file.worker_provider, &provider)?;
    let Roles { orchestrator, planner, curator, cartographer, lead, challenger, worker } = file.roles;
    let mut roles = BTreeMap::from([
        (Role::Orchestrator, orchestrator),
        (Role::Planner, planner),
        (Role::Curator, curator),
        (Role::Cartographer, cartographer),
        (Role::Lead, lead),
        (Role::Challenger, challenger),
        (Role::Worker, worker),
    ]);
    for (role, casting) in &mut roles {
        let does_the_work = matches!(role, Role::Worker | Role::Challenger);
        let (usual, flag) =
            if does_the_work { (&worker_provider, &flags.worker_provider) } else { (&provider, &flags.provider) };
        let chosen = choose(&["roles", &role.to_string(), "provider"], None, casting.provider.clone(), usual)?;
        if flag.is_some() && chosen != *usual {
            *casting = Casting::default();
        }
        casting.model.take_if(|_| flags.model.is_some() && chosen == provider && *role != Role::Challenger);
        if does_the_work && flags.worker_model.is_some() {
            casting.model.clone_from(&flags.worker_model);
        }
    }
    choose(&["suggestions", "provider"], None, file.suggestions.provider.clone(), &provider)?;
    let mut budget = file.budget;
    flags.budget.iter().for_each(|&(measure, amount)| budget.set(measure, amount));
    Ok(Settings {
        worker_provider,
        roles,
        budget,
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
        suggestions: Some(file.suggestions).filter(|casting| *casting != Casting::default()),
        merge_subject: file.merge_subject.unwrap_or_else(|| "Merge task {task} into {branch}: {title}".into()),
        providers,
        gates: file.gates,
        kinds: file.kinds,
        contracts: paths::tidy(&contracts),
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
