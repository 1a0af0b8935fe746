//! Tells what has been touched in the owner's checkout between two readings.
//!
//! A path's **trace** is its size and modification time. Git's list of uncommitted paths is not enough by itself. It has the
//! files of a landing that is half written, and paths that only look new since a landing has changed `.gitignore` or a
//! submodule's commit. And it lacks a path whose uncommitted content has been destroyed.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Git, Result, shared_settings::hooks_in};
use crate::{blocking::off_thread, folders::children};

/// The most uncommitted paths that a reading has.
const MOST_PATHS: usize = 1000;
/// The most entries that are looked at below one untracked folder or submodule.
const MOST_BELOW: usize = 10_000;
/// The names of the files that all checkouts share begin with this.
pub const SHARED_PREFIX: &str = ".git/";

#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Each path with its trace. One that has another trace than in the reading before, or is new, has been touched.
    pub traces: BTreeMap<String, String>,
    pub taken: Option<Taken>,
}

/// When a reading was taken, and at which commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taken {
    pub time: SystemTime,
    head: String,
}

/// Git's part of a reading, which is the slow one.
pub struct Listing {
    pub taken: Taken,
    /// Without those of `landing`.
    uncommitted: BTreeSet<String>,
    /// What landings wrote while git looked, or are still writing.
    landing: BTreeSet<String>,
}

struct Trace {
    text: String,
    /// When the path, or anything below it, last changed in any way. `None` if it has too much below it to tell.
    changed: Option<SystemTime>,
}

impl Trace {
    fn of(path: &Path) -> Self {
        let change_time = |found: &Metadata| {
            SystemTime::UNIX_EPOCH + Duration::new(found.ctime().max(0).unsigned_abs(), found.ctime_nsec() as u32)
        };
        let Ok(own) = path.symlink_metadata() else {
            // A deletion changes the folder.
            let above = path.ancestors().find_map(|above| above.symlink_metadata().ok());
            return Self { text: "gone".into(), changed: above.as_ref().map(change_time) };
        };
        let (mut modified, mut changed) = ((own.mtime(), own.mtime_nsec()), change_time(&own));
        let mut below = VecDeque::from(children(path).unwrap_or_default());
        for _ in 0..MOST_BELOW {
            let Some(entry) = below.pop_front() else { break };
            // Git writes in a nested repository even when it only reads.
            if let Some(found) = entry.symlink_metadata().ok().filter(|_| !entry.ends_with(".git")) {
                modified = modified.max((found.mtime(), found.mtime_nsec()));
                changed = changed.max(change_time(&found));
                below.extend(children(&entry).unwrap_or_default());
            }
        }
        Self {
            text: format!("{} {}.{}", own.len(), modified.0, modified.1),
            changed: below.is_empty().then_some(changed),
        }
    }
}

/// Git writes the config anew, unchanged, whenever a branch is deleted. Installers do the same with hooks. So the trace
/// of a small shared file is a digest.
fn shared_traces(git_folder: &Path) -> impl Iterator<Item = (String, String)> {
    let digest = |path: &Path| {
        let found = path.symlink_metadata().ok().filter(|found| found.is_file() && found.len() < 1 << 20)?;
        Some(format!("{:o} {:02x?}", found.mode(), &Sha256::digest(fs::read(path).ok()?)[..8]))
    };
    let hooks =
        hooks_in(&git_folder.join("hooks")).filter_map(|hook| Some(format!("hooks/{}", hook.file_name()?.display())));
    ["config", "info/exclude", "refs/tags"].map(str::to_owned).into_iter().chain(hooks).map(move |name| {
        let path = git_folder.join(&name);
        (format!("{SHARED_PREFIX}{name}"), digest(&path).unwrap_or_else(|| Trace::of(&path).text))
    })
}

/// Whether `path` is one of the files, or a folder with one of them.
fn holds_any(path: &str, files: &BTreeSet<String>) -> bool {
    let folder = format!("{}/", path.trim_end_matches('/'));
    files.contains(path) || files.range(folder.clone()..).next().is_some_and(|file| file.starts_with(&folder))
}

impl Git {
    /// Git runs in the checkout.
    pub async fn list_for_a_reading(&self, git_folder: &Path) -> Result<Listing> {
        let taken = Taken { time: SystemTime::now(), head: self.run(&["rev-parse", "HEAD"]).await? };
        let listed = self.uncommitted().await?;
        let mut landing = BTreeSet::new();
        if !listed.is_empty() {
            // In this order, since a landing moves HEAD before it ends.
            for (base, head) in Self::landings_under_way(git_folder, &self.folder) {
                landing.extend(self.paths_changed(&base, &head).await);
            }
            landing.extend(self.paths_changed(&taken.head, "HEAD").await);
        }
        let uncommitted = listed.into_iter().filter(|path| !holds_any(path, &landing)).take(MOST_PATHS).collect();
        Ok(Listing { taken, uncommitted, landing })
    }

    /// There are none if git has pruned one of the commits.
    async fn paths_changed(&self, from: &str, to: &str) -> BTreeSet<String> {
        self.changes(from, to).await.unwrap_or_default().into_iter().map(|change| change.path).collect()
    }

    /// Completes a reading, which is to be compared with `before`. Git runs in the checkout.
    pub async fn read_traces(&self, listing: Listing, git_folder: &Path, before: Reading) -> Result<Reading> {
        let Listing { taken, uncommitted, landing } = listing;
        let is_gone_from_the_list = |path: &&String| !path.starts_with(SHARED_PREFIX) && !uncommitted.contains(*path);
        let mut unlisted: Vec<String> = before.traces.keys().filter(is_gone_from_the_list).cloned().collect();
        if let Some(earlier) = before.taken.as_ref().filter(|_| !unlisted.is_empty()) {
            let committed = self.paths_changed(&earlier.head, "HEAD").await;
            unlisted.retain(|path| !holds_any(path, &committed));
        }
        let (checkout, git_folder): (PathBuf, PathBuf) = (self.folder.clone(), git_folder.to_owned());
        let reading = move || {
            let listed = uncommitted.into_iter().filter_map(|path| {
                let Trace { text, changed } = Trace::of(&checkout.join(&path));
                let is_untouched = changed.zip(before.taken.as_ref()).is_some_and(|(time, taken)| time < taken.time);
                (before.traces.contains_key(&path) || !is_untouched).then_some((path, text))
            });
            let destroyed = unlisted.into_iter().filter_map(|path| {
                let earlier = &before.traces[&path];
                // It is judged once the landing has ended.
                if holds_any(&path, &landing) {
                    return Some((path, earlier.clone()));
                }
                let trace = Trace::of(&checkout.join(&path)).text;
                (*earlier != trace).then_some((path, trace))
            });
            let traces = listed.chain(destroyed).chain(shared_traces(&git_folder)).collect();
            Ok(Reading { traces, taken: Some(taken) })
        };
        Ok(off_thread(reading).await?)
    }
}
