//! Turns a Team's settings and places into a policy for one use.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Access, Policy, git_files, places, policy::real};
use crate::{Environment, home::Home, secrets};

/// These lead to a program outside that holds keys or runs commands.
const SOCKET_VARIABLES: [&str; 5] = ["SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "STY"];
/// These only look up users and groups.
const NAME_SERVICES: [&str; 2] = ["/run/systemd/userdb", "/var/lib/sss/pipes/nss"];

/// The lists of the `[sandbox]` table.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub hide: Vec<String>,
    pub keep_env: Vec<String>,
    pub network: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct Boundary {
    pub home: Home,
    /// The nightcrew binary.
    pub program: PathBuf,
    pub limits: Limits,
    /// The checkouts that are no lanes: the owner's first, and canonical.
    pub owners: Vec<PathBuf>,
    pub git_folder: PathBuf,
    pub destination: String,
    /// More of nightcrew's own to hide than `home`, such as the owner's config file.
    pub private: Vec<PathBuf>,
    /// The owner's, with its secrets.
    pub environment: Arc<Environment>,
}

/// Who works in a checkout, which decides what may change there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// A manager.
    Nothing,
    /// `setup` or a gate. In canonical it cannot move the branch.
    AsACommand,
    AsAnAgent,
    /// The host's git, which has to read and write all of the checkout's files.
    AsGit,
}

impl Boundary {
    /// The policy for work in `checkout`. What `keeps` is a provider's own: a variable by its name, or a login by its path.
    pub(crate) fn policy(&self, checkout: &Path, writes: Writes, keeps: &dyn Fn(&str) -> bool) -> Policy {
        let (limits, environment) = (&self.limits, &*self.environment);
        let is_kept = |name: &str| keeps(name) || limits.keep_env.iter().any(|kept| is_named_by(kept, name));
        let resolve = |written: &String| {
            places::place(written, environment)
                .or_else(|| Some(self.owners.first().map_or(checkout, |own| own).join(written)))
        };
        let mut policy = Policy {
            hosts: limits.network.clone(),
            checkout: real(checkout),
            git_folder: real(&self.git_folder),
            of_others: self
                .owners
                .iter()
                .map(AsRef::as_ref)
                .chain([self.home.path(), &self.git_folder])
                .map(real)
                .collect(),
            ..Policy::default()
        };
        let sockets = SOCKET_VARIABLES.map(String::from).into_iter().filter(|name| environment.contains_key(name));
        policy.withheld =
            secret_variables(environment, &[]).into_iter().chain(sockets).filter(|name| !is_kept(name)).collect();

        places::caches(environment).iter().for_each(|cache| policy.set(cache, Access::Write));
        let logins = places::logins(environment).into_iter().filter(|login| !keeps(&login.to_string_lossy()));
        let secrets = places::secrets(environment, is_kept).into_iter().chain(logins);
        secrets
            .filter(|secret| !keeps(&secret.to_string_lossy()))
            .for_each(|secret| policy.set(secret, Access::Hidden));
        limits.read.iter().filter_map(resolve).for_each(|path| policy.set(path, Access::Read));
        for path in limits.write.iter().filter_map(resolve) {
            policy.set(&path, Access::Write);
            policy.allow_socket(path);
        }
        NAME_SERVICES.iter().for_each(|socket| policy.allow_socket(socket));
        let agent = environment.get("SSH_AUTH_SOCK").filter(|_| is_kept("SSH_AUTH_SOCK"));
        agent.into_iter().for_each(|socket| policy.allow_socket(socket));

        let is_for_git = |path: &PathBuf| writes == Writes::AsGit && path.starts_with(checkout);
        for hidden in limits.hide.iter().filter_map(resolve).filter(|path| !is_for_git(path)).map(|path| real(&path)) {
            policy.rules.retain(|path, _| !path.starts_with(&hidden));
            policy.sockets.retain(|path| !path.starts_with(&hidden));
            policy.set(&hidden, Access::Hidden);
            policy.hidden_by_the_owner.push(hidden);
        }

        // What follows comes last, so that no setting for a folder above it undoes it.
        let home = &self.home;
        self.private.iter().map(AsRef::as_ref).chain([home.path()]).for_each(|own| policy.set(own, Access::Hidden));
        let shown =
            [home.bin(), home.spare(), home.teams(), home.reservations(), self.git_folder.clone(), checkout.into()];
        shown.iter().chain(&self.owners).for_each(|path| policy.set(path, Access::Read));
        if writes != Writes::Nothing {
            self.allow_work(&mut policy, checkout, writes);
        }
        policy
    }

    fn allow_work(&self, policy: &mut Policy, checkout: &Path, writes: Writes) {
        policy.set(checkout, Access::Write);
        policy.allow_socket(checkout);
        // Its virtual environment and its build output may lie beside its reservation of ports.
        let reservations = crate::folders::children(&self.home.reservations()).unwrap_or_default();
        let own = reservations.iter().find(|link| link.read_link().is_ok_and(|target| target == checkout));
        if let Some(files) = own.map(|link| Home::files_of_reservation(link)) {
            policy.allow_names(&files, super::Right::Any, &["venv-*", "CARGO_TARGET_DIR*", "UV_PROJECT_ENVIRONMENT"]);
        }
        // In a lane this is a file, which tells git where its config is.
        policy.set(checkout.join(".git"), Access::Read);
        policy.allow_git_in(checkout);
        let branch = if self.is_a_lane(checkout) {
            git_files::branch_of_lane(checkout).filter(|branch| *branch != self.destination)
        } else {
            (writes != Writes::AsACommand).then(|| self.destination.clone())
        };
        branch.into_iter().for_each(|branch| policy.allow_ref(&format!("refs/heads/{branch}")));
        if self.owners.first().is_some_and(|owners| owners == checkout) && writes != Writes::AsGit {
            ["nightcrew.toml", ".worktreeinclude"]
                .iter()
                .for_each(|file| policy.set(checkout.join(file), Access::Read));
        }
    }

    /// The file's real path, if an agent could read it itself. It is for files that the host reads on an agent's word.
    pub fn readable(&self, file: &Path) -> std::io::Result<PathBuf> {
        let file = file.canonicalize()?;
        let is_hidden = file.starts_with("/proc")
            || self.policy(&self.git_folder, Writes::Nothing, &|_| false).access(&file) == Access::Hidden;
        if is_hidden { Err(std::io::Error::other("the sandbox hides it")) } else { Ok(file) }
    }

    pub fn allows_a_health_check(&self, url: &str) -> bool {
        let local = ["localhost", "127.0.0.1", "::1"].map(String::from);
        let server = super::entry_for(&url.to_lowercase()).and_then(|entry| super::hosts::split(&entry));
        self.limits.network.is_none() || server.is_some_and(|(host, _)| local.contains(&host))
    }

    /// The stage and the other scratch checkouts count as lanes here.
    pub(crate) fn is_a_lane(&self, checkout: &Path) -> bool {
        checkout.starts_with(self.home.path()) && !self.owners.iter().any(|own| own == checkout)
    }

    /// The checkout of the repository that holds `folder`. A submodule belongs to the checkout around it.
    pub(crate) fn checkout_around<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        let has_git = |above: &&Path| above.join(".git").exists();
        match folder.starts_with(self.home.path()) {
            true => folder.ancestors().take_while(|above| *above != self.home.path()).filter(has_git).last(),
            false => {
                let owners = folder.ancestors().find(|above| self.owners.iter().any(|own| own == above));
                owners.or(Some(folder).filter(has_git))
            }
        }
    }
}

/// Whether an entry of `keep_env`, which may end in `*`, stands for this variable.
fn is_named_by(entry: &str, name: &str) -> bool {
    entry.strip_suffix('*').map_or(entry == name, |start| name.starts_with(start))
}

/// The variables that the settings leave out for their name or value.
pub fn secret_variables(environment: &Environment, keep_env: &[String]) -> Vec<String> {
    // With an open network, a proxy's password is needed to reach it at all.
    let is_needed = |name: &str| name.starts_with("NIGHTCREW_") || name.to_lowercase().ends_with("_proxy");
    let is_kept = |name: &str| is_needed(name) || keep_env.iter().any(|kept| is_named_by(kept, name));
    let secret = environment.iter().filter(|(name, value)| secrets::is_secret_variable(name, value) && !is_kept(name));
    secret.map(|(name, _)| name.clone()).collect()
}

impl Policy {
    /// What every GO grants: tags, and the way to the repository's remotes. Each is given as a host or a folder.
    pub fn grant_go(&mut self, hosts: Vec<String>, folders: &[PathBuf]) {
        self.has_go = true;
        self.allow_names(
            &self.git_folder.clone(),
            super::Right::Any,
            &["refs/tags", "refs/remotes", "logs/refs/tags", "logs/refs/remotes"],
        );
        self.allow_hosts(hosts);
        for folder in folders {
            let bare = Some(folder.join(".git")).filter(|inner| inner.is_dir()).unwrap_or(folder.clone());
            if !self.of_others.iter().any(|own| bare.starts_with(own)) {
                self.allow_names(&bare, super::Right::Any, &["objects", "refs", "logs", "packed-refs*", "HEAD.lock"]);
            }
        }
    }
}
