//! Builds a checkout's environment variables from the owner's, so that none points into the owner's checkouts.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::PoisonError,
};

use super::{
    Checkout, python,
    redirect::Redirect,
    reservation::{CHANGING, PORTS, reservation_of},
};
use crate::{environment::Environment, folders::children};

/// Prefixes of the variables that point at the owner's personal settings. A lane has no copy of those, so they stay.
const PERSONAL_PREFIXES: [&str; 8] = ["HOME", "XDG_", "TMPDIR", "GIT_", "NIGHTCREW_", "CLAUDE_", "CODEX_", "GEMINI_"];
/// These are not searched for links. The system's package manager fills them, so they link into no project, and they
/// are too large to search for each command.
const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// Variables that name a folder for build output. Checkouts that shared one would run each other's code.
const OUTPUT_FOLDERS: [&str; 2] = ["CARGO_TARGET_DIR", "UV_PROJECT_ENVIRONMENT"];

impl Checkout {
    /// Whether the owner sends this build output to one folder outside the checkout, by the variable or by Cargo's
    /// config.
    fn shares_output(&self, variable: &str) -> bool {
        let value = |name: &str| self.inherited.get(name).map(PathBuf::from);
        let is_outside =
            |folder: PathBuf| folder.is_absolute() && !self.owners.iter().any(|checkout| folder.starts_with(checkout));
        let by_cargo = || {
            let config = value("CARGO_HOME")
                .or(value("HOME").map(|home| home.join(".cargo")))
                .unwrap_or_default()
                .join("config.toml");
            let has_setting = fs::read_to_string(config).is_ok_and(|text| {
                text.lines().any(|line| line.trim_start().trim_start_matches("build.").starts_with("target-dir"))
            });
            has_setting || value("CARGO_BUILD_TARGET_DIR").is_some_and(is_outside)
        };
        value(variable).map_or_else(|| variable == "CARGO_TARGET_DIR" && by_cargo(), is_outside)
    }

    /// Returns the environment for a command, and the path replacements that were made in it.
    pub(super) fn adapt(&self, command: &str) -> io::Result<(Environment, Redirect)> {
        let (mut environment, mut redirect) = (Environment::clone(&self.inherited), Redirect::new(self));
        let programs: Vec<PathBuf> = self.programs.iter().map(|folder| self.path.join(folder)).collect();
        if self.is_the_owners() {
            prepend(&mut environment, "PATH", &programs);
            return Ok((environment, redirect));
        }
        let _changing = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
        let reservation = reservation_of(&self.home, &self.path)?;
        redirect.learn_links(command);
        let sources = python::sources_of_other_installs(&self.inherited, command, &redirect);
        let future_venvs = python::overlay_venvs(&self.inherited, &mut redirect, &reservation.folder)?;
        for (name, value) in
            environment.iter_mut().filter(|(name, _)| !PERSONAL_PREFIXES.iter().any(|own| name.starts_with(own)))
        {
            let is_a_list = name.ends_with("PATH") || name.ends_with("LIB");
            let shadow = if is_a_list { shadow_links(value, &redirect, &reservation.folder.join(name))? } else { None };
            if let Some(changed) = redirect.text(value) {
                *value = changed;
            }
            shadow.iter().for_each(|folder| *value = format!("{}:{value}", folder.display()));
        }
        for name in OUTPUT_FOLDERS.into_iter().filter(|name| self.shares_output(name)) {
            environment.insert(name.to_owned(), reservation.folder.join(name).display().to_string());
        }
        prepend(&mut environment, "PATH", &[programs, future_venvs].concat());
        prepend(&mut environment, "PYTHONPATH", &sources);
        let own = [
            ("PWD", self.path.display().to_string()),
            ("NIGHTCREW_PORT_FIRST", reservation.first_port.to_string()),
            ("NIGHTCREW_PORT_LAST", (reservation.first_port + PORTS - 1).to_string()),
        ];
        environment.extend(own.map(|(name, value)| (name.to_owned(), value)));
        Ok((environment, redirect))
    }
}

fn prepend(environment: &mut Environment, name: &str, folders: &[PathBuf]) {
    if !folders.is_empty() {
        let list = folders.iter().map(|folder| folder.display().to_string()).chain(environment.get(name).cloned());
        environment.insert(name.to_owned(), list.collect::<Vec<_>>().join(":"));
    }
}

/// The symbolic links in the folders of a list such as PATH, each as its name in the folder and its real target.
pub(super) fn links_in(list: &str) -> Vec<(PathBuf, PathBuf)> {
    let folders = list.split(':').filter(|folder| folder.starts_with('/') && !SYSTEM_FOLDERS.contains(folder));
    let mut links = Vec::new();
    for folder in folders.filter_map(|folder| Path::new(folder).canonicalize().ok()) {
        let entries = children(&folder).unwrap_or_default();
        // A scoped npm package is one folder further down.
        let scopes = entries
            .iter()
            .filter(|entry| entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@")));
        let scoped: Vec<PathBuf> = scopes.flat_map(|scope| children(scope).unwrap_or_default()).collect();
        let named = |link: &PathBuf| Some((link.strip_prefix(&folder).ok()?.to_owned(), link.canonicalize().ok()?));
        links.extend(entries.iter().chain(&scoped).filter(|entry| entry.is_symlink()).filter_map(named));
    }
    links
}

/// `npm link` and similar tools put links to the owner's checkout into a shared folder. This fills `shadow` with
/// matching links into the lane, and returns it if there are any.
fn shadow_links(list: &str, redirect: &Redirect, shadow: &Path) -> io::Result<Option<PathBuf>> {
    let shared: Vec<&str> = list.split(':').filter(|folder| redirect.path(Path::new(folder)).is_none()).collect();
    for (name, target) in links_in(&shared.join(":")) {
        let link = shadow.join(name);
        if let Some(target) = redirect.path(&target).filter(|_| !link.is_symlink()) {
            link.parent().map_or(Ok(()), fs::create_dir_all)?;
            symlink(target, link)?;
        }
    }
    Ok(shadow.exists().then(|| shadow.to_owned()))
}
