//! All checkouts of a repository share one stash. A Worker that runs `git stash` with nothing to save, and then
//! `git stash pop`, takes the owner's entry. This puts such entries back, and finds their content in the lane.
//!
//! An entry that the owner has popped or dropped must stay gone. So the Worker's git logs its commands, and an entry
//! comes back only if that log shows the Worker at the stash, or the lane has the entry's content.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Git, Report, Result,
    lane_records::{Record, git_folder_of},
};
use crate::{blocking::off_thread, folders::children};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    commit: String,
    subject: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct StashRecord {
    /// The entries of others when the host last looked, newest first.
    seen: Vec<Entry>,
    /// The entries whose content was found in the lane.
    taken: BTreeSet<String>,
}

impl Record for StashRecord {
    const NAME: &str = "nightcrew-stash.json";
}

/// The value of `GIT_TRACE2` for an agent in this lane.
pub fn command_log_of(lane: &Path) -> PathBuf {
    git_folder_of(lane).join("nightcrew-commands.log")
}

/// The words after `git stash` in the commands that were run in the lane. Tests run git in other repositories.
fn stash_verbs(log: &str, lane: &Path) -> BTreeSet<String> {
    let (mut verbs, mut started) = (BTreeSet::new(), None);
    for line in log.lines() {
        if line.contains(" start ") {
            started = line.split_once(" stash ").and_then(|(_, rest)| rest.split(' ').next());
        } else if let Some((_, folder)) = line.split_once(" worktree ") {
            let is_here = Path::new(folder.trim_matches('\'')) == lane;
            verbs.extend(started.take().filter(|_| is_here).map(str::to_owned));
        }
    }
    verbs
}

/// Reads lines of a commit and a subject, and leaves out the entries that were made on `branch`.
fn entries_of_others(listing: &str, branch: &str) -> Vec<Entry> {
    let entries = listing.lines().filter_map(|line| line.split_once(' '));
    let of_others = entries.filter(|(_, subject)| !subject.contains(&format!("n {branch}: ")));
    of_others.map(|(commit, subject)| Entry { commit: commit.into(), subject: subject.into() }).collect()
}

impl Git {
    /// To be called before and after each of the Worker's turns.
    pub async fn guard_stash(&self, lane: &Path, branch: &str) -> Result<()> {
        let (before, log) = (StashRecord::read(lane), command_log_of(lane));
        let (file, folder) = (log.clone(), lane.to_owned());
        let verbs =
            off_thread(move || Ok(stash_verbs(&String::from_utf8_lossy(&fs::read(file).unwrap_or_default()), &folder)))
                .await?;
        let ran = |wanted: &[&str]| wanted.iter().any(|verb| verbs.contains(*verb));
        let (has_dropped, has_applied) = (ran(&["pop", "drop", "clear", "branch"]), ran(&["pop", "apply", "branch"]));
        let (mut record, listed) = (before.clone(), self.stash_of_others(branch).await?);
        let unseen = if has_dropped { self.recent_stash_commits(lane, branch).await? } else { Vec::new() };
        let mut judged = BTreeSet::new();
        for entry in listed.iter().chain(&unseen).chain(&before.seen).rev().filter(|entry| judged.insert(&entry.commit))
        {
            let is_gone = listed.iter().all(|other| other.commit != entry.commit);
            if !(is_gone || has_applied) || !self.has_commit(&entry.commit).await? {
                continue;
            }
            let is_taken = self.is_in_lane(lane, &entry.commit).await?;
            record.taken.extend(is_taken.then(|| entry.commit.clone()));
            if is_gone && (is_taken || (has_dropped && before.seen.contains(entry))) {
                self.run(&["stash", "store", "-q", "-m", &entry.subject, &entry.commit]).await?;
                let text =
                    format!("the Worker in {branch} took an entry of the stash, which was put back: {}", entry.subject);
                self.report(Report::Repair(text));
            }
        }
        record.seen = if judged.is_empty() { listed.clone() } else { self.stash_of_others(branch).await? };
        if record != before {
            record.write(lane)?;
        }
        let _ = fs::remove_file(log);
        Ok(())
    }

    async fn stash_of_others(&self, branch: &str) -> Result<Vec<Entry>> {
        let listing =
            self.run(&["log", "--walk-reflogs", "--ignore-missing", "--format=%H %gs", "refs/stash", "--"]).await?;
        Ok(entries_of_others(&listing, branch))
    }

    /// An entry that was made and taken within one turn was never seen. Its commit is among the newest loose objects.
    async fn recent_stash_commits(&self, lane: &Path, branch: &str) -> Result<Vec<Entry>> {
        let written = |file: &Path| file.metadata().and_then(|found| found.modified()).ok();
        let (objects, since) =
            (self.common_folder().await?.join("objects"), written(&git_folder_of(lane).join("commondir")));
        let ids = off_thread(move || {
            let folders = (0..=u8::MAX).map(|byte| format!("{byte:02x}"));
            let ids = folders.flat_map(|start| {
                let files = children(&objects.join(&start)).unwrap_or_default().into_iter();
                let recent = files.filter(|file| written(file) >= since);
                recent.filter_map(move |file| Some(format!("{start}{}\n", file.file_name()?.to_str()?)))
            });
            Ok(ids.collect::<String>())
        })
        .await?;
        let kinds = self.fed(ids.as_bytes()).run(&["cat-file", "--batch-check=%(objectname) %(objecttype)"]).await?;
        let commits: String =
            kinds.lines().filter_map(|line| line.strip_suffix(" commit")).flat_map(|id| [id, "\n"]).collect();
        let log = ["log", "--no-walk", "--merges", "-E", "--grep=^(WIP on|On) [^ ]+: ", "--format=%H %s", "--stdin"];
        Ok(entries_of_others(&self.fed(commits.as_bytes()).run(&log).await?, branch))
    }

    /// Whether the lane's files, or its commits since the entry was made, have some of its content.
    async fn is_in_lane(&self, lane: &Path, entry: &str) -> Result<bool> {
        let git = self.inside(lane).await?;
        let now =
            git.run(&["commit-tree", "--no-gpg-sign", &git.snapshot().await?.tree, "-p", "HEAD", "-m", "Now"]).await?;
        let owners = self.run(&["rev-parse", "HEAD"]).await?;
        Ok(!self.content_of(entry, &now, &owners).await?.is_empty())
    }

    /// The files in which a commit of the lane has the content of a stash entry that its Worker took.
    pub async fn stash_content_in(&self, lane: &Path, head: &str, against: &str) -> Result<Vec<String>> {
        let mut files = BTreeSet::new();
        for entry in &StashRecord::read(lane).taken {
            if self.has_commit(entry).await? {
                files.extend(self.content_of(entry, head, against).await?);
            }
        }
        Ok(files.into_iter().collect())
    }

    /// The files to which the commits from `against` to `head` make the change that the entry holds.
    async fn content_of(&self, entry: &str, head: &str, against: &str) -> Result<Vec<String>> {
        let (parent, range) = (format!("{entry}^1"), format!("{against}..{head}"));
        let touched = self.entries(&["log", "-z", "--format=", "--name-only", "--no-renames", &range, "--"]).await?;
        let untracked = self.find_ref(&format!("{entry}^3")).await?;
        let mut found = Vec::new();
        // The third parent has only the untracked files, so the others seem deleted in it.
        for (version, has_deletions) in
            [(entry, true)].into_iter().chain(untracked.as_deref().map(|commit| (commit, false)))
        {
            for change in self.changes(&parent, version).await? {
                if !touched.contains(&change.path) || (change.new.is_none() && !has_deletions) {
                    continue;
                }
                let stashed = self.hunks(&["diff", &parent, version], Some(&change.path)).await?;
                let own = self.hunks(&["log", "--format=", &range], Some(&change.path)).await?;
                let is_made = |hunk: &super::line_changes::Hunk| {
                    !hunk.added.is_empty()
                        && own.iter().any(|own| hunk.added.iter().all(|line| own.added.contains(line)))
                };
                if stashed.iter().any(is_made) || self.blob_at(head, &change.path).await? == change.new {
                    found.push(change.path);
                }
            }
        }
        Ok(found)
    }
}
