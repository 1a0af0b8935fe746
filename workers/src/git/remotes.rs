//! The repository's remotes, and the git configuration that keeps an agent from pushing to them.
//!
//! The guard rewrites their addresses, for pushes only, to a path that does not exist and that says why. So it needs no
//! hook, holds against `--no-verify` and in a clone, and leaves pushes to any other repository alone.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use super::{Git, Result};

/// Git prints this in its error. It has no colon, with which git would take it for a host.
const REFUSAL: &str = "nightcrew stops this push, since it has no GO from the owner. Try no other address, and ask with nightcrew go ask TEXT ";
const LONGEST_LISTING: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Remote {
    pub name: String,
    pub address: String,
    /// The address is a `pushurl`, to which git does not apply `pushInsteadOf`.
    is_explicit: bool,
    is_for_fetching: bool,
}

/// The host, unless the address is a folder, and the path without a leading slash or a final `.git`.
pub(super) fn host_and_path(address: &str) -> (Option<&str>, &str) {
    let (host, path) = match (address.split_once("://"), address.split_once(':')) {
        (Some((_, rest)), _) => rest.split_once('/').unwrap_or((rest, "")),
        (None, Some((host, path))) if !host.contains('/') => (host, path),
        _ => ("", address),
    };
    let host = host.rsplit('@').next().filter(|host| !host.is_empty());
    (host, path.trim_matches('/').trim_end_matches(".git").trim_end_matches('/'))
}

impl Remote {
    pub fn host_and_path(&self) -> (Option<&str>, &str) {
        host_and_path(&self.address)
    }

    fn is_relative(&self) -> bool {
        self.host_and_path().0.is_none() && !self.address.starts_with('/') && !self.address.starts_with("file://")
    }

    /// The folder, if the remote is one.
    fn folder(&self, repository: &Path) -> Option<PathBuf> {
        self.host_and_path()
            .0
            .is_none()
            .then(|| repository.join(self.address.trim_start_matches("file://")).canonicalize().ok())?
    }

    /// The usual ways to write the address.
    fn spellings(&self, repository: &Path) -> Vec<String> {
        let mut all = Vec::from_iter((!self.is_relative()).then(|| self.address.clone()));
        if let (Some(host), path) = self.host_and_path() {
            all.extend(["https://", "ssh://git@"].map(|start| format!("{start}{host}/{path}")));
            all.push(format!("git@{host}:{path}"));
        }
        all.extend(
            self.folder(repository)
                .iter()
                .flat_map(|folder| ["", "file://"].map(|start| format!("{start}{}", folder.display()))),
        );
        all
    }

    /// The ways to reach a remote that is a folder from the owner's checkout. Each holds only in this repository.
    fn relative_spellings(&self, repository: &Path) -> Vec<String> {
        let from_above = self.folder(repository).and_then(|folder| {
            let (steps, above) = repository.ancestors().enumerate().find(|(_, above)| folder.starts_with(above))?;
            Some(format!("{}{}", "../".repeat(steps), folder.strip_prefix(above).ok()?.display()))
        });
        from_above.into_iter().chain(self.is_relative().then(|| self.address.clone())).collect()
    }
}

/// Git's rules for refusing pushes to these addresses, with or without a final `.git`.
///
/// A rule applies to every address that starts with its text, and the longest wins. So for a folder, further rules leave
/// the addresses that go on with another letter as they are, since a test may keep its own repository beside it.
fn refusing(addresses: impl Iterator<Item = String>) -> String {
    let stems: BTreeSet<String> =
        addresses.map(|address| address.trim_end_matches('/').trim_end_matches(".git").to_owned()).collect();
    let refused: Vec<String> =
        stems.iter().filter(|stem| !stem.is_empty()).flat_map(|stem| [stem.clone(), format!("{stem}.git")]).collect();
    let rule = |to: &str, from: &str| format!("[url {}]\npushInsteadOf = {}\n", quoted(to), quoted(from));
    let letters = || ('a'..='z').chain('A'..='Z').chain('0'..='9').chain("-_.".chars());
    let folders = refused.iter().filter(|address| !address.contains(':') && !address.ends_with('/'));
    let neighbours = folders.flat_map(|address| letters().map(move |letter| format!("{address}{letter}")));
    refused.iter().map(|address| rule(REFUSAL, address)).chain(neighbours.map(|other| rule(&other, &other))).collect()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// The files of one guard. Git reads them at each command, so removing them lifts the guard for processes that run.
pub struct PushGuard(pub PathBuf);

impl PushGuard {
    pub const VARIABLE: &str = "GIT_CONFIG_PARAMETERS";

    fn file(&self) -> PathBuf {
        self.0.join("push-guard")
    }

    /// The value of the variable that adds the guard to `inherited`.
    pub fn parameters(&self, inherited: Option<&String>) -> String {
        let own = format!("'include.path={}'", self.file().display().to_string().replace('\'', r"'\''"));
        inherited.map_or(own.clone(), |inherited| format!("{inherited} {own}"))
    }

    pub fn lift(&self) -> io::Result<()> {
        if self.file().exists() { fs::remove_file(self.file()) } else { Ok(()) }
    }

    fn write(&self, file: &Path, text: &str) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        let fresh = tempfile::NamedTempFile::new_in(&self.0)?;
        fs::write(&fresh, text)?;
        Ok(fresh.persist(file).map(drop)?)
    }
}

impl Git {
    /// Each address as it is written in the config, and as the owner's rewriting rules make it.
    pub(super) async fn remotes(&self) -> Result<Vec<Remote>> {
        let written = self.answer(&["config", "-z", "--get-regexp", r"^remote\..*\.(url|pushurl)$"]).await?;
        let Some(written) = written else { return Ok(Vec::new()) };
        let mut remotes = BTreeSet::from_iter(written.split_terminator('\0').filter_map(|entry| {
            let (key, address) = entry.strip_prefix("remote.")?.split_once('\n')?;
            let (name, kind) = key.rsplit_once('.')?;
            Some(Remote {
                name: name.into(),
                address: address.into(),
                is_explicit: kind == "pushurl",
                is_for_fetching: kind == "url",
            })
        }));
        remotes.extend(self.run(&["remote", "-v"]).await?.lines().filter_map(|line| {
            let (name, rest) = line.split_once('\t')?;
            let (address, kind) = rest.rsplit_once(" (")?;
            Some(Remote {
                name: name.into(),
                address: address.into(),
                is_explicit: false,
                is_for_fetching: kind.starts_with("fetch"),
            })
        }));
        Ok(remotes.into_iter().filter(|remote| !["", "."].contains(&remote.address.as_str())).collect())
    }

    /// The hosts of the remotes, and those remotes that are folders.
    pub async fn remote_places(&self) -> Result<(Vec<String>, Vec<PathBuf>)> {
        let remotes = self.remotes().await?;
        let hosts = remotes.iter().filter_map(|remote| remote.host_and_path().0).map(Into::into).collect();
        Ok((hosts, remotes.iter().filter_map(|remote| remote.folder(&self.folder)).collect()))
    }

    /// Writes the guard for the remotes as they are now. Returns whether there are any.
    pub async fn put_up(&self, guard: &PushGuard) -> Result<bool> {
        let remotes = self.remotes().await?;
        if remotes.is_empty() {
            return Ok(false);
        }
        let section = format!("[url {}]\n", quoted(REFUSAL));
        let mut anywhere = refusing(remotes.iter().flat_map(|remote| remote.spellings(&self.folder)));
        // A test's own repository may well have the same relative address, or a remote of the same name.
        let mut here = refusing(remotes.iter().flat_map(|remote| remote.relative_spellings(&self.folder)));
        for remote in &remotes {
            let is_fetched =
                remotes.iter().any(|other| other.is_for_fetching && other.address.starts_with(&remote.address));
            match (remote.is_explicit, is_fetched) {
                (true, false) => here += &format!("{section}insteadOf = {}\n", quoted(&remote.address)),
                // An empty value clears the list from git 2.46 on. Before that, the other key stops all but HTTP.
                (true, true) => here += &format!("[remote {}]\npushurl =\nreceivepack = false\n", quoted(&remote.name)),
                (false, _) => {}
            }
        }
        let (own, folder) = (guard.0.join("push-guard-here"), self.common_folder().await?.display().to_string());
        let folder = ["\\", "[", "*", "?"].iter().fold(folder, |path, sign| path.replace(sign, &format!("\\{sign}")));
        for pattern in [folder.clone(), folder + "/"] {
            anywhere += &format!(
                "[includeIf {}]\npath = {}\n",
                quoted(&format!("gitdir:{pattern}")),
                quoted(&own.display().to_string())
            );
        }
        guard.write(&own, &here)?;
        Ok(guard.write(&guard.file(), &anywhere).map(|()| true)?)
    }

    /// The remote's branches and tags, each with its commit. `None` if it does not answer soon and without a question.
    pub(super) async fn refs_on(&self, remote: &Remote) -> Option<Vec<(String, String)>> {
        let mut environment = crate::Environment::clone(&self.environment);
        let silent = [("GIT_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "never"), ("GCM_INTERACTIVE", "never")];
        environment.extend(silent.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let git = Self { environment: Arc::new(environment), ..self.in_passing(LONGEST_LISTING) };
        let listing = git.run(&["ls-remote", "--heads", "--tags", "--", &remote.address]).await.ok()?;
        let entries = listing.lines().filter_map(|line| line.split_once('\t'));
        Some(entries.map(|(commit, name)| (name.trim_end_matches("^{}").to_owned(), commit.to_owned())).collect())
    }
}
