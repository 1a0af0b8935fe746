//! What confined processes may read, write and reach. The Linux sandbox and the macOS profile are both made from it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// The variable that tells a program that it is confined. Its value is the policy's `checkout`.
pub(super) const MARK: &str = "NIGHTCREW_SANDBOX";

/// Its paths are absolute and have no symbolic links in them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    /// Each holds for all below its path, unless a longer one does. Without a rule, a file can be read.
    pub(super) rules: BTreeMap<PathBuf, Access>,
    /// Further changes that are allowed where files can only be read. The first that matches counts.
    pub(super) names: Vec<Names>,
    /// The Unix sockets that may be used, and folders of such.
    pub(super) sockets: Vec<PathBuf>,
    /// Folders in which a sandbox may make sockets, beside those of others, and use its own.
    pub(super) socket_folders: Vec<PathBuf>,
    /// `None` leaves the network open.
    pub(super) hosts: Option<Vec<String>>,
    /// The variables that are taken out of the environment.
    pub(super) withheld: BTreeSet<String>,
    /// Sandboxes with the same checkout may use each other's TCP servers.
    pub(super) checkout: PathBuf,
    /// The shared git folder, whose config says how commits are signed.
    pub(super) git_folder: PathBuf,
    /// The folders that no setting should open, since they hold the work of others.
    pub(super) of_others: Vec<PathBuf>,
    /// The entries of `hide`.
    #[serde(default)]
    pub(super) hidden_by_the_owner: Vec<PathBuf>,
    pub(super) has_go: bool,
    /// Spares a command that makes no commit the look into git's config.
    #[serde(default)]
    pub(crate) signs_nothing: bool,
    /// The real paths found so far. Most rules share their folders, and looking each up anew would slow a launch.
    #[serde(skip)]
    pub(super) resolved: HashMap<PathBuf, PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Access {
    Hidden,
    Read,
    Write,
}

/// The entries of a folder that match a pattern, with all below them. Within a name, `*` is any text and `?` one letter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Names {
    pub folder: PathBuf,
    pub pattern: String,
    pub right: Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Right {
    /// Any change.
    Any,
    /// A sandbox may create such an entry, and then change the one that it has created.
    Own,
    /// A finished file may be given such a name, if that is free. Then it stays as it is.
    Add,
    /// A git ref. It may be removed, or replaced by a file that holds only an object's id. As a symbolic ref it would have
    /// the owner's git, or the host's, move another branch.
    Ref,
}

/// What may be done to one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg(any(test, target_os = "linux"))]
pub(super) enum Permit {
    Nothing,
    /// It may be made as a folder, since something that is allowed lies below it.
    Folder,
    /// See [`Right::Add`].
    Add,
    /// See [`Right::Ref`].
    Ref,
    /// It may be created, as a plain file or a folder, and is then the sandbox's own.
    Create,
    /// It may be changed, but only ever be a plain file or a folder. A link here would redirect whoever trusts the name.
    Plain,
    Free,
}

/// The path without symbolic links, as far as it exists.
pub(super) fn real(path: &Path) -> PathBuf {
    let resolved = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    path.ancestors().find_map(resolved).map_or_else(|| path.to_owned(), |path| path.components().collect())
}

impl Policy {
    /// Replaces an earlier rule for the same path.
    pub(crate) fn set(&mut self, path: impl AsRef<Path>, access: Access) {
        let path = self.resolve(path.as_ref());
        self.rules.insert(path, access);
    }

    /// The same as [`real`], with one system call for each name that is new.
    fn resolve(&mut self, path: &Path) -> PathBuf {
        if let Some(known) = self.resolved.get(path) {
            return known.clone();
        }
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { return real(path) };
        let found = self.resolve(folder).join(name);
        let found = if found.is_symlink() { real(&found) } else { found };
        self.resolved.insert(path.into(), found.clone());
        found
    }

    pub(crate) fn allow_names(&mut self, folder: &Path, right: Right, patterns: &[impl AsRef<str>]) {
        let folder = self.resolve(folder);
        let names =
            patterns.iter().map(|pattern| Names { folder: folder.clone(), pattern: pattern.as_ref().into(), right });
        self.names.extend(names);
    }

    pub(crate) fn allow_socket(&mut self, path: impl AsRef<Path>) {
        let path = self.resolve(path.as_ref());
        self.sockets.push(path);
    }

    pub(crate) fn share_socket_folder(&mut self, folder: &Path) {
        self.socket_folders.push(real(folder));
        self.allow_names(folder, Right::Own, &["*"]);
    }

    /// Adds to the list of hosts, if there is one.
    pub(crate) fn allow_hosts(&mut self, more: impl IntoIterator<Item = impl Into<String>>) {
        if let Some(hosts) = &mut self.hosts {
            hosts.extend(more.into_iter().map(Into::into));
        }
    }

    pub(super) fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.rules.get(above).copied()).unwrap_or(Access::Read)
    }
}

#[cfg(any(test, target_os = "linux"))]
impl Policy {
    /// Whether something below `path` has less than `access`.
    pub(super) fn has_less_below(&self, path: &Path, access: Access) -> bool {
        self.below(path).any(|own| own < access)
    }

    /// A hidden socket has to be named itself, and not by a folder above it.
    #[cfg(target_os = "linux")]
    pub(super) fn allows_socket(&self, path: &Path) -> bool {
        self.sockets
            .iter()
            .any(|allowed| allowed == path || (path.starts_with(allowed) && self.access(path) != Access::Hidden))
    }

    /// Whether something below `path` is not hidden.
    #[cfg(target_os = "linux")]
    pub(super) fn has_more_below(&self, path: &Path) -> bool {
        self.below(path).any(|own| own > Access::Hidden)
    }

    fn below(&self, path: &Path) -> impl Iterator<Item = Access> {
        let rules = self.rules.range(path.to_owned()..).take_while(move |(other, _)| other.starts_with(path));
        rules.filter(move |(other, _)| *other != path).map(|(_, access)| *access)
    }

    /// `made` has what the sandbox has created under [`Right::Own`].
    pub(super) fn permit(&self, path: &Path, made: &std::collections::HashSet<PathBuf>) -> Permit {
        match self.access(path) {
            Access::Hidden => return Permit::Nothing,
            // Moving it would carry what is protected out from under its rule.
            Access::Write if self.has_less_below(path, Access::Write) => return Permit::Folder,
            Access::Write if self.rules.contains_key(path) => return Permit::Plain,
            Access::Write => return Permit::Free,
            Access::Read => {}
        }
        let mut is_on_the_way = self.below(path).any(|own| own == Access::Write);
        for Names { folder, pattern, right } in &self.names {
            let Ok(inner) = path.strip_prefix(folder) else {
                is_on_the_way |= folder.starts_with(path);
                continue;
            };
            if !pattern.split('/').zip(inner).all(|(part, name)| matches(part.as_bytes(), name.as_encoded_bytes())) {
                continue;
            }
            let Some(depth) = inner.iter().count().checked_sub(pattern.split('/').count()) else {
                is_on_the_way = true;
                continue;
            };
            let is_changeable =
                *right == Right::Any || path.ancestors().nth(depth).is_some_and(|entry| made.contains(entry));
            return match (right, depth) {
                (_, 0) if is_changeable => Permit::Plain,
                _ if is_changeable => Permit::Free,
                (Right::Own, 0) => Permit::Create,
                (Right::Add, 0) => Permit::Add,
                (Right::Ref, 0) => Permit::Ref,
                _ => Permit::Nothing,
            };
        }
        if is_on_the_way { Permit::Folder } else { Permit::Nothing }
    }
}

#[cfg(any(test, target_os = "linux"))]
fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        [] => name.is_empty(),
        [b'*', rest @ ..] => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        [first, rest @ ..] => {
            name.first().is_some_and(|letter| [b'?', *letter].contains(first)) && matches(rest, &name[1..])
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_longest_rule_counts_and_nothing_above_a_protected_path_can_be_moved() {
        let mut policy = Policy::default();
        let rules =
            [("/x/state", Access::Hidden), ("/x/state/lane", Access::Write), ("/x/state/lane/a/.git", Access::Read)];
        rules.into_iter().for_each(|(path, access)| policy.set(path, access));
        policy.set("/x/cache/tool", Access::Write);
        let expected = [
            ("/x/state/store", Permit::Nothing),
            ("/x/state/lane-2/file", Permit::Nothing),
            ("/x/state/lane", Permit::Folder),
            ("/x/state/lane/a", Permit::Folder),
            ("/x/state/lane/a/.git", Permit::Nothing),
            ("/x/state/lane/a/.git/config", Permit::Nothing),
            ("/x/state/lane/a/.gitignore", Permit::Free),
            ("/x/cache", Permit::Folder),
            ("/x/cache/tool", Permit::Plain),
            ("/x/cache/tool/file", Permit::Free),
            ("/x/cache/other", Permit::Nothing),
        ];
        for (path, permit) in expected {
            assert_eq!(policy.permit(Path::new(path), &HashSet::new()), permit, "{path}");
        }
    }

    #[test]
    fn names_match_whole_and_what_is_own_has_to_have_been_made() {
        let mut policy = Policy::default();
        policy.allow_names(Path::new("/x"), Right::Any, &["heads/t1", "state"]);
        policy.allow_names(Path::new("/x"), Right::Own, &["??/tmp_*"]);
        policy.allow_names(Path::new("/x"), Right::Add, &["??/*"]);
        let made = HashSet::from([PathBuf::from("/x/ab/tmp_mine")]);
        let expected = [
            ("/x/heads", Permit::Folder),
            ("/x/heads/t1", Permit::Plain),
            ("/x/heads/t10", Permit::Nothing),
            ("/x/state/deep/file", Permit::Free),
            ("/x/ab", Permit::Folder),
            ("/x/abc", Permit::Nothing),
            ("/x/ab/tmp_mine", Permit::Plain),
            ("/x/ab/tmp_other", Permit::Create),
            ("/x/ab/tmp_other/file", Permit::Nothing),
            ("/x/ab/cdef", Permit::Add),
        ];
        for (path, permit) in expected {
            assert_eq!(policy.permit(Path::new(path), &made), permit, "{path}");
        }
    }
}
