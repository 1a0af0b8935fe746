//! The `[forge]` table. Where the token comes from and where it goes is for the owner's own file alone to say.

use std::path::{Path, PathBuf};

use nightcrew_actors::Login;
use nightcrew_core::{
    api::Code,
    state::{Environment, ForgeSettings},
};
use nightcrew_schedules::Wait;
use serde::Deserialize;

use super::document::Document;
use crate::error::Result;

const SHORTEST_POLL: Wait = Wait::millis(100);

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithForge {
    forge: ForgeSettings,
}

fn login_in(document: &Document) -> Result<Login> {
    let ForgeSettings { api, token_command, poll, .. } = document.parse::<WithForge>()?.forge;
    let refuse = |key: &str, problem: &str, fix: &str| {
        document.fault_at(&["forge", key], problem, fix).unwrap_or_else(|| Code::BadFile.because(problem, fix))
    };
    let api = api.map(|api| api.trim().trim_end_matches('/').to_owned());
    let is_an_address = |api: &String| {
        let rest =
            api.split_once("://").filter(|(scheme, _)| ["http", "https"].contains(&scheme.to_lowercase().as_str()));
        rest.is_some_and(|(_, rest)| {
            !rest.is_empty() && rest.chars().all(|letter| letter.is_ascii_graphic() && !"@?#".contains(letter))
        })
    };
    if !api.iter().all(is_an_address) {
        return Err(refuse(
            "api",
            "api is no address, or has a login in it",
            "Write it like api = \"https://git.example.org/api/v1\".",
        ));
    }
    if poll < SHORTEST_POLL {
        return Err(refuse("poll", &format!("poll is under {SHORTEST_POLL}"), "Write it like poll = \"1m\"."));
    }
    Ok(Login { api, token_command: token_command.filter(|command| !command.trim().is_empty()) })
}

/// For the daemon, which does not store the command.
pub fn read_login(owners_file: &Path) -> Result<Login> {
    if owners_file.exists() { login_in(&Document::read(owners_file)?) } else { Ok(Login::default()) }
}

/// Gives the merged settings the owner's login. Returns the keys of the repository's file that do not count, and the
/// files that the token's command names, which the sandbox has to hide.
pub(super) fn take_login(
    settings: &mut ForgeSettings,
    owners: Option<&Document>,
    repositorys: Option<&Document>,
    environment: &Environment,
) -> Result<(Vec<String>, Vec<String>)> {
    let [own, other] = [owners, repositorys].map(|document| document.map_or(Ok(Login::default()), login_in));
    let (own, other) = (own?, other?);
    (settings.api, settings.token_command) = (own.api, own.token_command.as_ref().map(|_| "[hidden]".into()));
    let ignored =
        [other.api.map(|_| "forge.api".to_owned()), other.token_command.map(|_| "forge.token_command".to_owned())];

    Ok((ignored.into_iter().flatten().collect(), files_named_by(own.token_command, owners, environment)))
}

/// The owner's files that a `token_command` in `owners` names.
pub(super) fn files_named_by(
    command: Option<String>,
    owners: Option<&Document>,
    environment: &Environment,
) -> Vec<String> {
    let words =
        command.and_then(|command| shlex::split(&command.replace(['<', ';', '|', '(', ')'], " "))).unwrap_or_default();
    let folder = owners.and_then(|document| Path::new(&document.name).parent()).unwrap_or(Path::new("/"));
    let file = |word: &String| match ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start)) {
        Some(rest) => environment.get("HOME").map(|home| Path::new(home).join(rest)),
        None => Some(folder.join(word)),
    };
    let is_the_owners = |file: &PathBuf| {
        file.is_file() && !["/usr", "/bin", "/opt", "/nix"].iter().any(|programs| file.starts_with(programs))
    };
    words.iter().filter_map(file).filter(is_the_owners).map(|file| file.display().to_string()).collect()
}
