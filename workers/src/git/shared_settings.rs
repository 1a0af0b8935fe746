//! Reads what all checkouts of a repository share, and an agent could change from its lane: hooks, config and the log
//! of pushes.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;
use sha2::{Digest, Sha256};

use super::{Git, Hooks, Result};
use crate::{blocking::off_thread, folders::children};

/// Keys that git and its usual helpers set in ordinary work, and that make git run nothing.
static ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"^(?:branch\..*\.(?:remote|merge|rebase|vscode-merge-base)|submodule\..*\.(?:active|url)|lfs\.(?:repositoryformatversion|.*\.(?:access|locksverify))|remote\..*\.gh-resolved|gui\..*)$";
    Regex::new(keys).expect("the pattern is a constant")
});
/// How many pushes and tags are listed.
const NEWEST: usize = 20;

impl Git {
    /// A hash for each hook, each key of the config and each file in `info`. `teams` is the folder of all Teams'
    /// checkouts: a `setup` that installs hooks may write its own checkout's path into them, which is no change.
    pub async fn shared_settings(&self, git_folder: &Path, teams: &Path) -> Result<BTreeMap<String, String>> {
        let mut texts: BTreeMap<String, String> = BTreeMap::new();
        for entry in self.entries(&["config", "-z", "--local", "--list"]).await? {
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, ""));
            if !ROUTINE.is_match(key) {
                *texts.entry(format!("{key} in .git/config")).or_default() += &format!("{value}\n");
            }
        }
        let folder = git_folder.to_owned();
        // Hooks that are committed change with each landing, and are judged as a part of the work.
        let setting = self.answer(&["config", "--type=path", "core.hooksPath"]).await?.map(PathBuf::from);
        let other_hooks = match setting {
            Some(folder) if folder.is_absolute() => Some(folder),
            Some(folder) if matches!(self.hooks().await?, Hooks::Copied { .. }) => Some(self.folder.join(folder)),
            _ => None,
        };
        texts.extend(off_thread(move || shared_files(&folder, other_hooks)).await?);
        let checkouts = format!(
            r"{}/[^/]+/(?:lanes/(?:warm\.)?)?[[:word:]-]+|{}",
            regex::escape(&teams.to_string_lossy()),
            regex::escape(&self.folder.to_string_lossy())
        );
        let checkouts = Regex::new(&checkouts).expect("the paths are escaped");
        let hash = |text: &str| {
            Sha256::digest(checkouts.replace_all(text, "").as_bytes())
                .iter()
                .take(8)
                .map(|byte| format!("{byte:02x}"))
                .collect()
        };
        Ok(texts.into_iter().map(|(name, text)| (name, hash(&text))).collect())
    }

    /// Each with its object. A new tag is a file of its own until git packs it, so the others need not be listed.
    pub async fn newest_tags(git_folder: &Path) -> Result<BTreeMap<String, String>> {
        let top = git_folder.join("refs/tags");
        let listing = off_thread(move || {
            let (mut folders, mut files) = (vec![top.clone()], Vec::new());
            while let Some(folder) = folders.pop() {
                let (inner, own): (Vec<_>, Vec<_>) =
                    children(&folder)?.into_iter().partition(|path| path.is_dir() && !path.is_symlink());
                folders.extend(inner);
                files.extend(own);
            }
            files.sort_by_cached_key(|file| std::cmp::Reverse(file.metadata().and_then(|found| found.modified()).ok()));
            let entry = |file: &PathBuf| {
                Some((file.strip_prefix(&top).ok()?.display().to_string(), fs::read_to_string(file).ok()?))
            };
            Ok(files.iter().take(NEWEST).filter_map(entry).collect())
        });
        Ok(listing.await?)
    }

    /// The newest pushes from any checkout, each under a name of its own.
    pub async fn logged_pushes(&self) -> Result<BTreeMap<String, String>> {
        let count = format!("--max-count={NEWEST}");
        let log = [
            "log",
            "--walk-reflogs",
            "--ignore-missing",
            "--grep-reflog=^update by push",
            "--date=unix",
            "--format=%gd %h",
            &count,
            "--remotes",
            "--",
        ];
        let pushes = self.run(&log).await?;
        let in_words = |line: &str| {
            Some((line.to_owned(), format!("{} to {}", line.rsplit(' ').next()?, line.split("@{").next()?)))
        };
        Ok(pushes.lines().filter_map(in_words).collect())
    }
}

fn shared_files(git_folder: &Path, other_hooks: Option<PathBuf>) -> std::io::Result<Vec<(String, String)>> {
    let hooks = [git_folder.join("hooks")]
        .into_iter()
        .chain(other_hooks)
        .flat_map(|folder| children(&folder).unwrap_or_default())
        .filter(|hook| hook.extension() != Some("sample".as_ref()));
    let read = |file: &Path| {
        let (text, mode) = (fs::read(file).ok()?, file.metadata().ok()?.permissions().mode() & 0o100);
        Some((
            file.strip_prefix(git_folder)
                .map_or(file.to_owned(), |own| Path::new(".git").join(own))
                .display()
                .to_string(),
            format!("{mode}\n{}", String::from_utf8_lossy(&text)),
        ))
    };
    let files = hooks.chain(["info/exclude", "info/attributes", "config.worktree"].map(|name| git_folder.join(name)));
    Ok(files.filter(|file| file.is_file()).filter_map(|file| read(&file)).collect())
}
