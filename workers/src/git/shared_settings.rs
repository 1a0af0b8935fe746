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

use regex::bytes::Regex;
use sha2::{Digest, Sha256};

use super::{Git, Hooks, Result};
use crate::{blocking::off_thread, folders::children};

/// Keys that git and its usual helpers set in ordinary work, and that make git run nothing.
static ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"^(?:branch\..*\.(?:remote|merge|rebase|vscode-merge-base)|submodule\..*\.(?:active|url)|lfs\.(?:repositoryformatversion|.*\.(?:access|locksverify))|remote\..*\.gh-resolved|gui\..*)$";
    Regex::new(keys).expect("the pattern is a constant")
});
/// The starts of the keys that make git read further files of settings.
const REFERRING: [&str; 3] = ["include.", "includeif.", "extensions.worktreeconfig"];
/// How many pushes and tags are listed.
const NEWEST: usize = 20;

/// The config, the hooks and the files in `info`, as they were at one moment.
pub struct SharedFiles {
    git_folder: PathBuf,
    config: Vec<u8>,
    /// Each file's name, with its mode and text.
    others: Vec<(String, Vec<u8>)>,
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
        let SharedFiles { git_folder, config, others } = files;
        let parser = self.fed(&config);
        let (listing, setting) = tokio::try_join!(
            parser.bytes(&["config", "-z", "--file=-", "--no-includes", "--list"]),
            self.answer(&["config", "--type=path", "core.hooksPath"]),
        )?;
        let own: Vec<&[u8]> = fields(&listing).collect();
        let further = self.further_settings(&own).await?;
        let further = further.iter().map(|entry| (&entry[..], "a file that .git/config refers to"));
        let mut texts: BTreeMap<String, Vec<u8>> = BTreeMap::new();
        for (entry, place) in own.iter().map(|entry| (*entry, ".git/config")).chain(further) {
            let (key, value) = entry.split_at(entry.iter().position(|byte| *byte == b'\n').unwrap_or(entry.len()));
            if !ROUTINE.is_match(key) {
                let text = texts.entry(format!("{} in {place}", String::from_utf8_lossy(key))).or_default();
                text.extend(value.iter().skip(1).chain(b"\n"));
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
        let hash = |text: &[u8]| {
            Sha256::digest(checkouts.replace_all(text, b"")).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
        };
        Ok(texts.into_iter().map(|(name, text)| (name, hash(&text))).collect())
    }

    /// The entries that the repository has besides `own`, from included files and from this checkout's own config.
    async fn further_settings(&self, own: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        if !own.iter().any(|entry| REFERRING.iter().any(|start| entry.starts_with(start.as_bytes()))) {
            return Ok(Vec::new());
        }
        let listing = self.bytes(&["config", "-z", "--show-scope", "--list"]).await?;
        let fields: Vec<&[u8]> = fields(&listing).collect();
        let is_further =
            |[scope, entry]: &&[&[u8]; 2]| matches!(*scope, b"local" | b"worktree") && !own.contains(entry);
        Ok(fields.as_chunks().0.iter().filter(is_further).map(|[_, entry]| entry.to_vec()).collect())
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

fn fields(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// The folder may be a symbolic link, which git follows.
pub(super) fn hooks_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|hook| hook.extension() != Some("sample".as_ref()))
}

fn texts_of(files: impl Iterator<Item = PathBuf>, git_folder: &Path) -> Vec<(String, Vec<u8>)> {
    let read = |file: &Path| {
        let (text, mode) = (fs::read(file).ok()?, file.metadata().ok()?.permissions().mode() & 0o100);
        Some((
            file.strip_prefix(git_folder)
                .map_or(file.to_owned(), |own| Path::new(".git").join(own))
                .display()
                .to_string(),
            [format!("{mode}\n").into_bytes(), text].concat(),
        ))
    };
    files.filter(|file| file.is_file()).filter_map(|file| read(&file)).collect()
}
