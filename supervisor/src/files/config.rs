//! Reads and merges the config files. The repository's overrides the owner's, key by key, and flags override both.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use nightcrew_core::{
    api::Code,
    paths,
    state::{
        Budget, ConfigSources, CuratorSettings, Environment, Flags, ForgeSettings, LoadedConfig, Measure, Permissions,
        ProviderChoice, Retries, Role, SandboxSettings, Settings, TeamConfig, Timeouts,
    },
};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::{
    document::Document,
    providers::{PRESETS, ProviderTable, find_programs, locate},
};
use crate::{error::Result, locations};

pub const REPOSITORY_FILE: &str = "nightcrew.toml";
/// The first of these that is installed is the default provider.
const DEFAULT_PROVIDERS: [&str; 2] = ["claude", "codex"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    provider: Option<String>,
    worker_provider: Option<String>,
    model: Option<String>,
    permissions: Option<Permissions>,
    max_workers: Option<NonZeroUsize>,
    max_agents: Option<NonZeroUsize>,
    max_gates: Option<NonZeroUsize>,
    warm_lanes: u8,
    min_free_disk_mb: Option<u64>,
    setup: Option<String>,
    setup_inputs: Vec<String>,
    path: Vec<String>,
    check: Option<String>,
    release_gate: Option<String>,
    merge_subject: Option<String>,
    merge: nightcrew_core::state::MergeStyle,
    confirm_plan: bool,
    autorun: bool,
    strict: bool,
    test_files: Option<Vec<String>>,
    second_review: bool,
    worker_peer: Option<String>,
    gates_at_home: bool,
    keep_awake: Option<bool>,
    notify: Option<String>,
    sandbox: SandboxSettings,
    forge: ForgeSettings,
    /// The daemon reads it from the owner's file itself.
    #[serde(rename = "ntfy")]
    _ntfy: super::ntfy::NtfyTable,
    curator: CuratorSettings,
    budget: Budget,
    roles: Roles,
    suggestions: ProviderChoice,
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
    orchestrator: ProviderChoice,
    planner: ProviderChoice,
    curator: ProviderChoice,
    cartographer: ProviderChoice,
    lead: ProviderChoice,
    challenger: ProviderChoice,
    worker: ProviderChoice,
    reviewer: ProviderChoice,
}

/// The owner's file, and the repository's. Either may be missing.
fn files(owners: &Path, repository: &Path) -> [PathBuf; 2] {
    [owners.to_owned(), repository.join(REPOSITORY_FILE)]
}

pub fn files_of(config: &TeamConfig) -> [PathBuf; 2] {
    let owners = config
        .sources
        .as_ref()
        .map_or_else(|| locations::config_named_by(&config.environment), |sources| sources.owners_file.clone());
    files(&owners, &config.place.repository)
}

/// Reads a Team's config files again, and applies the flags that the Team was made with.
pub fn read_for(team: &TeamConfig) -> Result<LoadedConfig> {
    let (old, repository, environment) = (&team.settings, &team.place.repository, &team.environment);
    let flags = team.sources.as_ref().map_or_else(|| flags_from_settings(old), |sources| sources.flags.clone());
    let mut config = read(&files_of(team)[0], repository, environment, flags)?;
    let providers = |settings: &Settings| -> Vec<String> {
        let own = [Role::Orchestrator, Role::Worker].map(|role| settings.provider_for(role, None).0);
        own.into_iter().chain(settings.reviewers_provider()).chain(settings.all_fallbacks()).collect()
    };
    let needed: Vec<String> =
        providers(&config.settings).into_iter().filter(|name| !providers(old).contains(name)).collect();
    find_programs(&mut config.settings, &needed, repository, environment)?;
    if !old.sandbox.enabled {
        super::sandbox::require_enforceable(&config.settings.sandbox, &team.place.git_folder, environment)?;
    }
    if team.sources.is_none() {
        config.settings.roles.clone_from(&old.roles);
    }
    Ok(config)
}

/// Guesses the flags of a Team that did not store them. Every setting that has a flag keeps its value.
fn flags_from_settings(settings: &Settings) -> Flags {
    Flags {
        provider: Some(settings.provider.clone()),
        worker_provider: Some(settings.worker_provider.clone()),
        model: settings.model.clone(),
        worker_model: settings.roles.get(&Role::Worker).and_then(|choice| choice.model.clone()),
        max_workers: NonZeroUsize::new(settings.max_workers),
        confirm_plan: false,
        budget: Measure::ALL
            .into_iter()
            .filter_map(|measure| Some((measure, Some(settings.budget.get(measure)?))))
            .collect(),
    }
}

/// Reads and merges the owner's and the repository's file, and records where each setting came from.
pub fn read(owners: &Path, repository: &Path, environment: &Environment, flags: Flags) -> Result<LoadedConfig> {
    let paths = files(owners, repository);
    let documents =
        paths.iter().filter(|path| path.exists()).map(|path| Document::read(path)).collect::<Result<Vec<_>>>()?;
    let mut settings = merge(&documents, repository, environment, flags.clone())?;
    let (owners_document, of_the_repository) = documents.split_at(usize::from(owners.exists()).min(documents.len()));
    let mut ignored;
    (settings.sandbox, ignored) = super::sandbox::read(owners_document.first(), of_the_repository.first())?;
    let (logins, token_files) =
        super::forge::take_login(&mut settings.forge, owners_document.first(), of_the_repository.first(), environment)?;
    let ntfy_command = owners_document
        .first()
        .map(super::ntfy::settings_in)
        .transpose()?
        .flatten()
        .and_then(|ntfy| ntfy.token_command);
    let ntfy_files = super::forge::files_named_by(ntfy_command, owners_document.first(), environment);
    ignored.extend(logins);
    ignored.extend(of_the_repository.first().map(super::ntfy::keys_in).transpose()?.into_iter().flatten());
    settings.sandbox.hide.extend(token_files.into_iter().chain(ntfy_files).filter(|_| settings.sandbox.enabled));
    let (mut by_key, mut digest) = (BTreeMap::new(), Sha256::new());
    for document in &documents {
        let keys = nightcrew_core::state::flatten_settings(serde_json::json!(document.parse::<Table>()?)).into_keys();
        let counts =
            |key: &String| !ignored.contains(key) || owners_document.iter().any(|own| own.name == document.name);
        by_key.extend(keys.filter(counts).map(|key| (key, document.name.clone())));
        digest.update(Sha256::digest(&document.text));
    }
    let given = [
        ("provider", "--provider", flags.provider.is_some()),
        ("worker_provider", "--worker-provider", flags.worker_provider.is_some()),
        ("model", "--model", flags.model.is_some()),
        ("roles.worker.model", "--worker-model", flags.worker_model.is_some()),
        ("roles.challenger.model", "--worker-model", flags.worker_model.is_some()),
        ("confirm_plan", "--confirm-plan", flags.confirm_plan),
        ("max_workers", "--max-workers", flags.max_workers.is_some()),
    ];
    by_key.extend(given.into_iter().filter(|(.., is_given)| *is_given).map(|(key, flag, _)| (key.into(), flag.into())));
    by_key.extend(flags.budget.iter().map(|(measure, _)| (format!("budget.{measure}"), format!("--{measure}"))));
    let digest = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    let available = super::available::find(&settings, repository, environment);
    Ok(LoadedConfig {
        settings,
        sources: ConfigSources { owners_file: owners.to_owned(), flags, by_key, digest, available, ignored },
    })
}

pub fn settings(owners: &Path, repository: &Path, environment: &Environment) -> Result<Settings> {
    Ok(read(owners, repository, environment, Flags::default())?.settings)
}

fn merge(documents: &[Document], repository: &Path, environment: &Environment, flags: Flags) -> Result<Settings> {
    let mut merged = Table::new();
    for document in documents {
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
    let test_files = file.test_files.clone().unwrap_or_default();
    for (key, entries, example) in [
        ("setup_inputs", &file.setup_inputs, "schema/*.proto"),
        ("test_files", &test_files, "**/*_check.py"),
        ("path", &file.path, ".venv/bin"),
    ] {
        if entries.iter().any(|entry| paths::leaves_the_repository(entry) || (key == "path" && entry.contains(':'))) {
            let problem = format!("{key} has an entry that is no path inside the repository");
            return Err(refuse(&[key], problem, &format!("Write it like {key} = [\"{example}\"].")));
        }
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
    let check_fallbacks = |keys: &[&str], choice: &ProviderChoice, own: &String| {
        for name in &choice.fallback {
            if providers[&choose(keys, None, Some(name.clone()), name)?].tools != providers[own].tools {
                let problem = format!("only one of {own} and its fallback {name} has tools");
                return Err(refuse(keys, problem, "Take it off the list."));
            }
        }
        Ok(())
    };
    let installed =
        DEFAULT_PROVIDERS.into_iter().find(|name| locate(&providers[*name], repository, environment).is_some());
    let provider =
        choose(&["provider"], flags.provider.clone(), file.provider, installed.unwrap_or(DEFAULT_PROVIDERS[0]))?;
    let worker_provider = choose(&["worker_provider"], flags.worker_provider.clone(), file.worker_provider, &provider)?;
    let Roles { orchestrator, planner, curator, cartographer, lead, challenger, worker, reviewer } = file.roles;
    let mut roles = BTreeMap::from([
        (Role::Orchestrator, orchestrator),
        (Role::Planner, planner),
        (Role::Curator, curator),
        (Role::Cartographer, cartographer),
        (Role::Lead, lead),
        (Role::Challenger, challenger),
        (Role::Worker, worker),
    ]);
    // A daemon of version 0.1.0 may still run, and refuses a Team with a role that it does not know.
    roles.extend((reviewer != ProviderChoice::default()).then_some((Role::Reviewer, reviewer)));
    for (role, choice) in &mut roles {
        let does_the_work = matches!(role, Role::Worker | Role::Challenger);
        let (usual, flag) =
            if does_the_work { (&worker_provider, &flags.worker_provider) } else { (&provider, &flags.provider) };
        let chosen = choose(&["roles", &role.to_string(), "provider"], None, choice.provider.clone(), usual)?;
        check_fallbacks(&["roles", &role.to_string(), "fallback"], choice, &chosen)?;
        // A reviewer is given another provider so that it differs from the others, whatever those are.
        if flag.is_some() && chosen != *usual && *role != Role::Reviewer {
            *choice = ProviderChoice { fallback: std::mem::take(&mut choice.fallback), ..ProviderChoice::default() };
        }
        choice.model.take_if(|_| flags.model.is_some() && chosen == provider && *role != Role::Challenger);
        if does_the_work && flags.worker_model.is_some() {
            choice.model.clone_from(&flags.worker_model);
        }
    }
    let advisor = choose(&["suggestions", "provider"], None, file.suggestions.provider.clone(), &provider)?;
    check_fallbacks(&["suggestions", "fallback"], &file.suggestions, &advisor)?;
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
        max_gates: file.max_gates.map(NonZeroUsize::get),
        warm_lanes: file.warm_lanes,
        min_free_disk: file.min_free_disk_mb.unwrap_or(200),
        // A blank command in the repository's file switches off the one in the owner's file.
        setup: file.setup.filter(|command| !command.trim().is_empty()),
        setup_inputs: file.setup_inputs.iter().map(|input| paths::tidy(input)).collect(),
        path: file.path.iter().map(|folder| paths::tidy(folder)).collect(),
        check: file.check.filter(|command| !command.trim().is_empty()),
        release_gate: file.release_gate.filter(|command| !command.trim().is_empty()),
        notify: file.notify.filter(|command| !command.trim().is_empty()),
        curator: file.curator,
        suggestions: Some(file.suggestions).filter(|choice| *choice != ProviderChoice::default()),
        merge_subject: file.merge_subject.unwrap_or_else(|| file.merge.default_subject().into()),
        providers,
        gates: file.gates,
        kinds: file.kinds,
        contracts: paths::tidy(&contracts),
        merge: file.merge,
        confirm_plan: flags.confirm_plan || file.confirm_plan,
        autorun: file.autorun,
        strict: file.strict,
        test_files: file.test_files,
        second_review: file.second_review,
        worker_peer: file.worker_peer.map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()),
        gates_at_home: file.gates_at_home,
        lets_machine_sleep: file.keep_awake == Some(false),
        sandbox: file.sandbox,
        forge: file.forge,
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
