//! Rewrites paths into the owner's checkouts as the same paths in a lane.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::Checkout;
use crate::{
    environment::Environment,
    process::{Lifetime, Policy, ProcessSpec},
};

/// The characters that end a path in a variable, a script or a config file.
const DELIMITERS: [char; 14] = [':', ';', ',', '"', '\'', '`', ')', ']', '}', '<', '>', ' ', '\t', '\n'];

const HOME_SPELLINGS: [&str; 3] = ["~", "$HOME", "${HOME}"];

#[derive(Clone)]
pub(super) struct Redirect {
    lane: PathBuf,
    /// Each folder to replace, with its replacement. Longest first, so that the most specific one matches.
    moves: Vec<(String, PathBuf)>,
    /// The state folder. It may lie inside a checkout, but paths into it are never rewritten.
    state: PathBuf,
    environment: Arc<Environment>,
}

fn is_part_of_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || "._-+@~".contains(letter)
}

impl Redirect {
    pub fn new(checkout: &Checkout) -> Self {
        let (lane, environment) = (checkout.path.clone(), checkout.inherited.clone());
        let mut redirect = Self { lane, moves: Vec::new(), state: checkout.home.path().to_owned(), environment };
        for root in checkout.owners.iter().filter(|root| **root != checkout.path) {
            redirect.add(root, &checkout.path);
        }
        checkout.inherited.values().for_each(|value| redirect.learn_links(value));
        redirect
    }

    /// The absolute paths in a text, with the home folder written out.
    pub fn paths_in(&self, text: &str) -> Vec<PathBuf> {
        let words = text.split(|letter| DELIMITERS.contains(&letter) && letter != '}' || letter == '=');
        words.chain(text.split(':')).map(|word| self.expanded(word)).filter(|path| path.is_absolute()).collect()
    }

    fn expanded(&self, path: &str) -> PathBuf {
        let inner = HOME_SPELLINGS.iter().find_map(|home| path.strip_prefix(home)?.strip_prefix('/'));
        inner.zip(self.environment.get("HOME")).map_or_else(|| path.into(), |(inner, home)| Path::new(home).join(inner))
    }

    /// Adds the symbolic links through which a path in `text` reaches a checkout. Tools store such a path as they got
    /// it.
    pub fn learn_links(&mut self, text: &str) {
        for path in self.paths_in(text) {
            let alias = |folder: &Path| Some((folder.to_owned(), self.path(&folder.canonicalize().ok()?)?));
            let folders: Vec<&Path> = path.ancestors().take_while(|folder| self.path(folder).is_none()).collect();
            if let Some((alias, moved)) = folders.into_iter().rev().filter(|folder| folder.is_dir()).find_map(alias) {
                self.add(&alias, &moved);
            }
        }
    }

    pub fn add(&mut self, from: &Path, to: &Path) {
        self.moves.push((from.display().to_string(), to.to_owned()));
        let in_home = self
            .environment
            .get("HOME")
            .and_then(|home| from.strip_prefix(home).ok())
            .filter(|inner| *inner != Path::new(""));
        let spelled = in_home
            .into_iter()
            .flat_map(|inner| HOME_SPELLINGS.map(|home| (format!("{home}/{}", inner.display()), to.to_owned())));
        self.moves.extend(spelled.collect::<Vec<_>>());
        self.moves.sort_by_key(|(from, _)| std::cmp::Reverse(from.len()));
    }

    /// The lane's counterpart of `path`, or `None` if the path is to stay as it is.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        let (from, to, inner) =
            self.moves.iter().find_map(|(from, to)| Some((Path::new(from), to, path.strip_prefix(from).ok()?)))?;
        let moved = if inner.as_os_str().is_empty() { to.clone() } else { to.join(inner) };
        (!self.stays(from, inner, &moved)).then_some(moved)
    }

    fn stays(&self, from: &Path, inner: &Path, moved: &Path) -> bool {
        let path = from.join(inner);
        let is_state = path.starts_with(&self.state) && !from.starts_with(&self.state);
        if is_state || path.starts_with(&self.lane) || inner.starts_with(".git") {
            return true;
        }
        // Where the whole home folder is a repository, most paths in it have nothing to do with the project.
        if self.environment.get("HOME").is_some_and(|home| Path::new(home).starts_with(from)) {
            return inner.as_os_str().is_empty() || !moved.exists();
        }
        // An ignored data file, such as a certificate or a key, is no code under test, and the lane has no copy of it.
        let is_data = path.metadata().is_ok_and(|found| {
            !found.is_dir() && std::os::unix::fs::PermissionsExt::mode(&found.permissions()) & 0o111 == 0
        });
        is_data && !moved.exists() && self.is_ignored(from, inner)
    }

    pub fn is_ignored(&self, checkout: &Path, inner: &Path) -> bool {
        let git =
            ProcessSpec::new("git", Policy::Host(Lifetime::Attached)).args(["check-ignore", "-q", "--"]).arg(inner);
        let started = git.folder(checkout).envs(self.environment.iter()).start_blocking();
        started.and_then(|mut git| git.wait()).is_ok_and(|status| status.success())
    }

    /// Finds each path in `text` that has to change, as its offset, the folder to replace, and the replacement.
    fn mentions<'a>(&'a self, text: &str) -> Vec<(usize, &'a str, &'a Path)> {
        let mut found: Vec<(usize, &str, &Path)> = Vec::new();
        for (from, to) in &self.moves {
            for (start, _) in text.match_indices(from.as_str()) {
                let (before, after) = (&text[..start], &text[start + from.len()..]);
                // A compiler's flag has its path attached, as in -I/path.
                let follows_a_flag =
                    before.rsplit(DELIMITERS).next().is_some_and(|word| word.len() == 2 && word.starts_with('-'));
                let is_whole =
                    (!before.ends_with(is_part_of_a_name) || follows_a_flag) && !after.starts_with(is_part_of_a_name);
                let is_new = found.iter().all(|(other, longer, _)| !(*other..other + longer.len()).contains(&start));
                let path = format!("{from}{}", after.split(DELIMITERS).next().unwrap_or_default());
                if is_whole && is_new && self.path(&self.expanded(&path)).is_some() {
                    found.push((start, from, to));
                }
            }
        }
        found.sort_unstable();
        found
    }

    /// Rewrites the paths in `text`. Returns `None` if there is nothing to change.
    pub fn text(&self, text: &str) -> Option<String> {
        let mentions = Some(self.mentions(text)).filter(|mentions| !mentions.is_empty())?;
        let (mut changed, mut end) = (String::new(), 0);
        for (start, from, to) in mentions {
            changed += &text[end..start.max(end)];
            changed += &to.to_string_lossy();
            end = start + from.len();
        }
        Some(changed + &text[end..])
    }

    /// Rewrites the paths in a shell command. Quotes cannot be added to shell text safely, so if a new path would need
    /// them, this fails with the folder that the command names.
    pub fn command(&self, command: &str) -> Result<String, PathBuf> {
        let needs_quotes =
            |path: &Path| !path.to_string_lossy().chars().all(|letter| letter == '/' || is_part_of_a_name(letter));
        match self.mentions(command).into_iter().find(|(_, _, to)| needs_quotes(to)) {
            Some((_, from, _)) => Err(from.into()),
            None => Ok(self.text(command).unwrap_or_else(|| command.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::Home;

    fn redirect(root: &str, home: &str) -> Redirect {
        let environment = Arc::new([("HOME".to_owned(), home.to_owned())].into());
        let state = Home::at(Path::new(home).join("state"));
        Redirect::new(&Checkout::new(&state, &state.path().join("lane"), vec![root.into()], environment))
    }

    #[test]
    fn only_whole_paths_into_the_checkout_change() {
        let redirect = redirect("/app", "/owner");
        let changed =
            redirect.text("/app:/app/src file:///app -I/app/include ['/app/x'] /apple /usr/src/app /app/.git/hooks");
        let expected = "@:@/src file://@ -I@/include ['@/x'] /apple /usr/src/app /app/.git/hooks";
        assert_eq!(changed.unwrap(), expected.replace('@', "/owner/state/lane"));
    }

    #[test]
    fn a_home_folder_that_is_a_repository_keeps_the_paths_that_the_lane_lacks() {
        assert_eq!(redirect("/owner", "/owner").text("/owner:/owner/.cargo/bin:/owner/state/bin"), None);
    }

    #[test]
    fn a_command_is_changed_only_where_that_needs_no_quotes() {
        assert_eq!(redirect("/app", "/owner").command("cd /app && make").unwrap(), "cd /owner/state/lane && make");
        assert_eq!(redirect("/app", "/an owner").command("cd /app && make"), Err("/app".into()));
    }
}
