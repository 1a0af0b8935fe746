//! Reads what all checkouts of a repository share, and an agent could change from its lane: hooks, config and the log
//! of pushes.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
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

/// The config, the hooks and the files in `info`, as they were at one moment.
pub struct SharedFiles {
    git_folder: PathBuf,
    config: Vec<u8>,
    /// Each file's name, with its mode and text.
    others: Vec<(String, String)>,
}

impl SharedFiles {
    pub async fn read(git_folder: &Path) -> Result<Self> {
        let git_folder = git_folder.to_owned();
        let reading = move || {
            let files = ["info/exclude", "info/attributes", "config.worktree"].map(|name| git_folder.join(name));
            let others = texts_of(hooks_in(&git_folder.join("hooks")).chain(files), &git_folder);
            // A pipe in its place would never be read to its end.
            let config = Some(git_folder.join("config")).filter(|file| file.is_file()).ok_or(ErrorKind::NotFound)?;
            Ok(Self { config: fs::read(config)?, others, git_folder })
        };
        Ok(off_thread(reading).await?)
    }
}

impl Git {
    /// A hash for each hook, each key of the config and each file in `info`. `teams` is the folder of all Teams'
    /// checkouts: a `setup` that installs hooks may write its own checkout's path into them, which is no change.
    pub async fn shared_settings(&self, files: SharedFiles, teams: &Path) -> Result<BTreeMap<String, String>> {
        let mut texts: BTreeMap<String, String> = BTreeMap::new();
        let SharedFiles { git_folder, config, others } = files;
        let parser = self.fed(&config);
        let (entries, setting) = tokio::try_join!(
            parser.entries(&["config", "-z", "--file=-", "--no-includes", "--list"]),
            self.answer(&["config", "--type=path", "core.hooksPath"]),
        )?;
        for entry in entries {
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, ""));
            if !ROUTINE.is_match(key) {
                *texts.entry(format!("{key} in .git/config")).or_default() += &format!("{value}\n");
            }
        }
        texts.extend(others);
        // Hooks that are committed change with each landing, and are judged as a part of the work.
        let other_hooks = match setting.map(PathBuf::from) {
            Some(folder) if folder.is_absolute() => Some(folder),
            Some(folder) if matches!(self.hooks().await?, Hooks::Copied { .. }) => Some(self.folder.join(folder)),
            _ => None,
        };
        if let Some(folder) = other_hooks {
            texts.extend(off_thread(move || Ok(texts_of(hooks_in(&folder), &git_folder))).await?);
        }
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

fn hooks_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(folder).unwrap_or_default().into_iter().filter(|hook| hook.extension() != Some("sample".as_ref()))
}

fn texts_of(files: impl Iterator<Item = PathBuf>, git_folder: &Path) -> Vec<(String, String)> {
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
    files.filter(|file| file.is_file()).filter_map(|file| read(&file)).collect()
}
