//! The `[sandbox]` table. Agents can land changes to the repository's file, so that file can only tighten the sandbox.

use std::path::Path;

use nightcrew_core::{
    limits::SANDBOX_ENTRIES,
    refusal::Code,
    state::{ConfigSources, SandboxSettings},
};
use nightcrew_workers::{Environment, sandbox};
use serde::Deserialize;

use super::document::Document;
use crate::{error::Result, output::print_stderr};

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithSandbox {
    sandbox: SandboxSettings,
}

/// Returns the settings, and the keys of the repository's file that do not count.
pub(super) fn read(
    owners: Option<&Document>,
    repositorys: Option<&Document>,
) -> Result<(SandboxSettings, Vec<String>)> {
    let [own, other] = [owners, repositorys].map(|document| document.map_or(Ok(SandboxSettings::default()), checked));
    let (own, other) = (own?, other?);
    let is_switched_off = own.enabled
        && !other.enabled
        && repositorys.is_some_and(|file| file.fault_at(&["sandbox", "enabled"], "", "").is_some());
    let lists = [
        ("read", &other.read),
        ("write", &other.write),
        ("keep_env", &other.keep_env),
        ("go.read", &other.go.read),
        ("go.write", &other.go.write),
        ("go.keep_env", &other.go.keep_env),
        ("go.network", &other.go.network),
    ];
    let keys = lists
        .iter()
        .filter(|(_, list)| !list.is_empty())
        .map(|(key, _)| *key)
        .chain(is_switched_off.then_some("enabled"));
    Ok((own.tightened_by(&other), keys.map(|key| format!("sandbox.{key}")).collect()))
}

fn checked(document: &Document) -> Result<SandboxSettings> {
    let mut settings = document.parse::<WithSandbox>()?.sandbox;
    let is_a_path = |entry: &str| {
        let names_a_user = entry.starts_with('~') && entry != "~" && !entry.starts_with("~/");
        !entry.is_empty() && !names_a_user && !entry.contains(['*', '$', '\0'])
    };
    let is_a_variable = |entry: &str| {
        let name = entry.strip_suffix('*').unwrap_or(entry);
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter))
    };
    let path: Kind = (&is_a_path, "a path, without * or variables", "~/.cache/tool");
    let variable: Kind = (&is_a_variable, "the name of a variable", "DATABASE_URL");
    let host: Kind = (&sandbox::is_a_host, "a host, without a scheme or a path", "example.org");
    let mut no_list = Vec::new();
    let lists: [(&[&str], &mut Vec<String>, Kind); 9] = [
        (&["read"], &mut settings.read, path),
        (&["write"], &mut settings.write, path),
        (&["hide"], &mut settings.hide, path),
        (&["keep_env"], &mut settings.keep_env, variable),
        (&["network"], settings.network.as_mut().unwrap_or(&mut no_list), host),
        (&["go", "read"], &mut settings.go.read, path),
        (&["go", "write"], &mut settings.go.write, path),
        (&["go", "keep_env"], &mut settings.go.keep_env, variable),
        (&["go", "network"], &mut settings.go.network, host),
    ];
    for (keys, list, (is_valid, what, example)) in lists {
        list.iter_mut().for_each(|entry| *entry = entry.trim().to_owned());
        let key = keys[keys.len() - 1];
        let problem = match list.iter().find(|entry| !is_valid(entry)) {
            _ if list.len() > SANDBOX_ENTRIES => {
                format!("{key} has more than {} entries", SANDBOX_ENTRIES)
            }
            Some(entry) => format!("{key} has {entry:?}, which is not {what}"),
            None => continue,
        };
        let fix = format!("Write it like {key} = [\"{example}\"].");
        return Err(document
            .fault_at(&[&["sandbox"], keys].concat(), &problem, &fix)
            .unwrap_or_else(|| Code::BadFile.because(problem, fix)));
    }
    Ok(settings)
}

/// The test for an entry, what it has to be, and an example.
type Kind<'a> = (&'a dyn Fn(&str) -> bool, &'a str, &'a str);

/// What to tell the owner about the keys that do not count, if there are any.
pub fn warning(ignored: &[String], owners_file: &Path) -> Option<String> {
    (!ignored.is_empty()).then(|| {
        format!(
            "nightcrew.toml can only tighten the sandbox, and has no say over a token or your phone, so it is ignored for {}. That belongs in {}.",
            ignored.join(", "),
            owners_file.display()
        )
    })
}

/// A test that lacks a variable often skips itself, and a red suite then looks green.
pub fn withheld_warning(settings: &SandboxSettings, environment: &Environment) -> Option<String> {
    let names = sandbox::secret_variables(environment, &settings.keep_env).join(", ");
    (settings.enabled && !names.is_empty()).then(|| format!("these variables look secret, so tests do not get them: {names}. A test that needs one may skip itself; keep_env under [sandbox] in your own config passes it on."))
}

pub fn print_warnings(settings: &SandboxSettings, sources: Option<&ConfigSources>, environment: &Environment) {
    let ignored = sources.and_then(|sources| warning(&sources.ignored, &sources.owners_file));
    for text in ignored.into_iter().chain(withheld_warning(settings, environment)) {
        print_stderr(&format!("warning: {text}"));
    }
}

/// Whether the owner's own file says `enabled = false`, which is more than saying nothing.
pub fn is_switched_off_in(owners_file: &Path) -> Result<bool> {
    let Some(document) = owners_file.exists().then(|| Document::read(owners_file)).transpose()? else {
        return Ok(false);
    };
    Ok(!checked(&document)?.enabled && document.fault_at(&["sandbox", "enabled"], "", "").is_some())
}

/// Tries the sandbox, if the settings ask for one.
pub fn require_enforceable(settings: &SandboxSettings, git_folder: &Path, environment: &Environment) -> Result<()> {
    match settings.enabled.then(|| sandbox::obstacle(Some(git_folder), environment)).flatten() {
        Some(why) => Err(Code::SandboxUnavailable.because(
            format!("The sandbox cannot be enforced: {why}."),
            "Mend that, or run without one: take enabled out of [sandbox], in your own config and in nightcrew.toml.",
        )),
        None => Ok(()),
    }
}
