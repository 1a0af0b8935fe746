//! All checkouts of a repository share one stash. A Worker that runs `git stash` with nothing to save, and then
//! `git stash pop`, takes the owner's entry. This puts such entries back, and finds their content in the lane.
//!
//! An entry that the owner has popped or dropped must stay gone. So the Worker's git logs its commands, and an entry
//! comes back only if that log shows that the Worker has removed more entries than its own. Where there is no log, it
//! comes back if the lane has its content.

use std::{collections::BTreeSet, fs, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    Git, Report, Result,
    command_log::command_log_of,
    lane_records::{Record, git_folder_of},
    line_changes::{Hunk, with_words},
    stash_log::StashUse,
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
    /// How many entries were the lane's own then.
    own: usize,
    /// Whether the Worker's git has been seen to write the log. An agent program may not pass the variable on.
    is_logged: bool,
    /// The entries whose content was found in the lane.
    taken: BTreeSet<String>,
}

impl Record for StashRecord {
    const NAME: &str = "nightcrew-stash.json";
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
        self.put_back_entries(lane, branch, false).await.map(drop)
    }

    /// The same for a gate, in any checkout that nightcrew has made. Returns whether others have entries.
    pub async fn guard_stash_from_gate(&self, checkout: &Path) -> Result<bool> {
        let head = fs::read_to_string(git_folder_of(checkout).join("HEAD")).unwrap_or_default();
        let branch = head.trim_end().strip_prefix("ref: refs/heads/").unwrap_or("(no branch)");
        self.put_back_entries(checkout, branch, true).await
    }

    async fn put_back_entries(&self, lane: &Path, branch: &str, is_a_gate: bool) -> Result<bool> {
        let (before, log) = (StashRecord::read(lane), command_log_of(lane));
        let file = log.clone();
        let logged =
            off_thread(move || Ok(fs::read(file).ok().map(|log| String::from_utf8_lossy(&log).into_owned()))).await?;
        // The log is read only here, since it is deleted below.
        if let Some(logged) = &logged {
            self.note_deeds(lane, logged).await?;
        }
        let (used, (listed, own)) =
            (logged.map(|logged| StashUse::read(&logged, lane)), self.stash_of_others(branch).await?);
        let is_logged = before.is_logged || (used.is_some() && !is_a_gate);
        let used = used.or((is_logged || is_a_gate).then(StashUse::default));
        let (has_dropped, has_read) = used.as_ref().map_or((false, false), |used| {
            let had = before.own + used.made;
            let has_dropped = used.has_cleared || used.removals > had.saturating_sub(own);
            (has_dropped, has_dropped || used.has_named_one || (used.has_read_the_top && had == 0))
        });
        let mut record = StashRecord { own, is_logged, ..before.clone() };
        let unseen = if has_dropped { self.recent_stash_commits(lane, branch).await? } else { Vec::new() };
        let mut judged = BTreeSet::new();
        for entry in listed.iter().chain(&unseen).chain(&before.seen).rev().filter(|entry| judged.insert(&entry.commit))
        {
            let is_gone = listed.iter().all(|other| other.commit != entry.commit);
            if !(has_read || (is_gone && used.is_none())) || !self.has_commit(&entry.commit).await? {
                continue;
            }
            let is_taken = self.is_in_lane(lane, &entry.commit).await?;
            record.taken.extend(is_taken.then(|| entry.commit.clone()));
            let is_lost =
                if used.is_some() { has_dropped && (is_taken || before.seen.contains(entry)) } else { is_taken };
            if is_gone && is_lost {
                self.run(&["stash", "store", "-q", "-m", &entry.subject, &entry.commit]).await?;
                let text = format!(
                    "a command in {} took an entry of the stash, which was put back: {}",
                    lane.display(),
                    entry.subject
                );
                self.report(Report::Repair(text));
            }
        }
        record.seen = if judged.is_empty() { listed.clone() } else { self.stash_of_others(branch).await?.0 };
        if record != before {
            record.write(lane)?;
        }
        let _ = fs::remove_file(log);
        Ok(!record.seen.is_empty())
    }

    /// Also returns how many entries are the branch's own.
    async fn stash_of_others(&self, branch: &str) -> Result<(Vec<Entry>, usize)> {
        let listing =
            self.run(&["log", "--walk-reflogs", "--ignore-missing", "--format=%H %gs", "refs/stash", "--"]).await?;
        let others = entries_of_others(&listing, branch);
        let own = listing.lines().count().saturating_sub(others.len());
        Ok((others, own))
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

    /// The files to which the commits from `against` to `head` make some of the change that the entry holds. A line counts
    /// in whichever file it is added, since the Worker may have renamed its own.
    async fn content_of(&self, entry: &str, head: &str, against: &str) -> Result<Vec<String>> {
        let (parent, range) = (format!("{entry}^1"), format!("{against}..{head}"));
        let touched = self.entries(&["log", "-z", "--format=", "--name-only", "--no-renames", &range, "--"]).await?;
        let untracked = self.find_ref(&format!("{entry}^3")).await?;
        let hunks = self.hunks(&["log", "--format=", "--find-renames", &range], None).await?;
        let added: BTreeSet<&String> = hunks.iter().flat_map(|hunk| &hunk.added).collect();
        let mut found = Vec::new();
        // The third parent has only the untracked files, so the others seem deleted in it.
        for (version, has_deletions) in
            [(entry, true)].into_iter().chain(untracked.as_deref().map(|commit| (commit, false)))
        {
            for change in self.changes(&parent, version).await? {
                if change.new.is_none() && !has_deletions {
                    continue;
                }
                let stashed = self.hunks(&["diff", &parent, version], Some(&change.path)).await?;
                let was = self.text_at(&parent, &change.path).await?;
                let is_new = |line: &&String| added.contains(line) && !was.lines().any(|old| old.trim() == **line);
                let mut is_made = stashed.iter().any(|hunk| with_words(&hunk.added).any(|line| is_new(&line)));
                if !is_made && touched.contains(&change.path) {
                    let own = self.hunks(&["log", "--format=", &range], Some(&change.path)).await?;
                    let is_removed = |hunk: &Hunk| {
                        hunk.added.is_empty()
                            && !hunk.removed.is_empty()
                            && own.iter().any(|own| hunk.removed.iter().all(|line| own.removed.contains(line)))
                    };
                    is_made = stashed.iter().any(is_removed) || self.blob_at(head, &change.path).await? == change.new;
                }
                if is_made {
                    found.push(change.path);
                }
            }
        }
        Ok(found)
    }
}
