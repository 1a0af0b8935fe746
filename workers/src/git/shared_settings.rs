//! Reads what all checkouts of a repository share, and an agent could change from its lane: hooks, config and the log
//! of pushes.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::Path, sync::LazyLock};

use regex::Regex;
use sha2::{Digest, Sha256};

use super::{Git, Result};
use crate::{blocking::off_thread, folders::children};

/// Keys that git and its usual helpers set in ordinary work, and that make git run nothing.
static ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"^(?:branch\..*\.(?:remote|merge|rebase|vscode-merge-base)|submodule\..*\.(?:active|url)|lfs\.(?:repositoryformatversion|.*\.(?:access|locksverify))|remote\..*\.gh-resolved|gui\..*)$";
    Regex::new(keys).expect("the pattern is a constant")
});
const PUSHES: &str = "--max-count=20";

impl Git {
    /// A hash for each hook, each key of the config and each file in `info`. `teams` is the folder of all Teams'
    /// checkouts: a `setup` that installs hooks may write its own checkout's path into them, which is no change.
    pub async fn shared_settings(&self, git_folder: &Path, teams: &Path) -> Result<BTreeMap<String, String>> {
        let checkouts = format!(
            r"{}/[^/]+/(?:lanes/)?[\w-]+|{}",
            regex::escape(&teams.to_string_lossy()),
            regex::escape(&self.folder.to_string_lossy())
        );
        let checkouts = Regex::new(&checkouts).expect("the paths are escaped");
        let mut texts: BTreeMap<String, String> = BTreeMap::new();
        for entry in self.entries(&["config", "-z", "--local", "--list"]).await? {
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, ""));
            if !ROUTINE.is_match(key) {
                *texts.entry(format!("{key} in .git/config")).or_default() += &format!("{value}\n");
            }
        }
        let folder = git_folder.to_owned();
        texts.extend(off_thread(move || shared_files(&folder)).await?);
        let hash = |text: &str| {
            Sha256::digest(checkouts.replace_all(text, "").as_bytes())
                .iter()
                .take(8)
                .map(|byte| format!("{byte:02x}"))
                .collect()
        };
        Ok(texts.into_iter().map(|(name, text)| (name, hash(&text))).collect())
    }

    /// The newest pushes from any checkout, each under a name of its own.
    pub async fn logged_pushes(&self) -> Result<BTreeMap<String, String>> {
        let log = [
            "log",
            "--walk-reflogs",
            "--ignore-missing",
            "--grep-reflog=^update by push",
            "--date=unix",
            "--format=%gd %h",
            PUSHES,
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

fn shared_files(git_folder: &Path) -> std::io::Result<Vec<(String, String)>> {
    let hooks =
        children(&git_folder.join("hooks"))?.into_iter().filter(|hook| hook.extension() != Some("sample".as_ref()));
    let read = |file: &Path| {
        let (text, mode) = (fs::read(file).ok()?, file.metadata().ok()?.permissions().mode() & 0o100);
        Some((
            format!(".git/{}", file.strip_prefix(git_folder).ok()?.display()),
            format!("{mode}\n{}", String::from_utf8_lossy(&text)),
        ))
    };
    let files = hooks.chain(["info/exclude", "info/attributes", "config.worktree"].map(|name| git_folder.join(name)));
    Ok(files.filter(|file| file.is_file()).filter_map(|file| read(&file)).collect())
}
