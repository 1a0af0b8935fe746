//! Finds where a lane undoes what the destination gained after the lane began. That happens when a Worker merges the
//! destination and keeps only its own side, or commits its old files on top of the new tip.
//!
//! Changing those lines further, or moving them, is not undoing them.

use std::collections::BTreeSet;

use super::{Git, Result, line_changes::Hunk};

/// The most files whose lines are compared. Any number of files are compared as a whole.
const MOST_FILES: usize = 200;

impl Git {
    /// The files in which `head` takes back a change that `against` got after `base`.
    pub async fn undone_by(&self, head: &str, base: &str, against: &str) -> Result<Vec<String>> {
        let shared = self.merge_base(against, head).await?;
        if shared == base || !self.has_commit(base).await? {
            return Ok(Vec::new());
        }
        let names = async |from: &str, to: &str, filter: &str| -> Result<BTreeSet<String>> {
            let words = ["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", filter, from, to, "--"];
            Ok(self.entries(&words).await?.into_iter().collect())
        };
        let on_both_sides =
            &names(base, &shared, "--no-renames").await? & &names(&shared, head, "--no-renames").await?;
        if on_both_sides.is_empty() {
            return Ok(Vec::new());
        }
        let still_changed = names(base, head, "--no-renames").await?;
        let moves =
            self.entries(&["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", &shared, head]).await?;
        let mut undone = Vec::new();
        for (index, file) in on_both_sides.into_iter().enumerate() {
            // A file that is moved back to where it was is listed under that name.
            let is_moved = moves.chunks_exact(3).any(|moved| moved[1] == file);
            let is_undone = match still_changed.contains(&file) {
                _ if is_moved => false,
                false => true,
                true => index < MOST_FILES && self.undoes_lines(&file, [base, &shared, head]).await?,
            };
            undone.extend(is_undone.then_some(file));
        }
        Ok(undone)
    }

    async fn undoes_lines(&self, file: &str, [base, shared, head]: [&str; 3]) -> Result<bool> {
        let gained = self.hunks(&["diff", base, shared], Some(file)).await?;
        let own = self.hunks(&["diff", shared, head], Some(file)).await?;
        let kept_its_side =
            self.blob_at(base, file).await?.is_some() && self.is_as_before_a_merge(file, shared, head).await?;
        let is_lost = |gain: &&Hunk| {
            let is_reversed = |hunk: &Hunk| hunk.removed == gain.added && hunk.added == gain.removed;
            let is_dropped = |hunk: &Hunk| gain.added.iter().all(|line| hunk.removed.contains(line));
            let is_blank = gain.added.is_empty() && gain.removed.is_empty();
            !is_blank
                && (own.iter().any(is_reversed)
                    || (kept_its_side && gain.removed.is_empty() && own.iter().any(is_dropped)))
        };
        let lost: Vec<&Hunk> = gained.iter().filter(is_lost).collect();
        if lost.is_empty() {
            return Ok(false);
        }
        let everywhere = self.hunks(&["diff", shared, head], None).await?;
        let added: BTreeSet<&String> = everywhere.iter().flat_map(|hunk| &hunk.added).collect();
        Ok(lost.iter().any(|gain| gain.added.is_empty() || !gain.added.iter().all(|line| added.contains(line))))
    }

    /// Whether the file is just as the lane had it before one of its merges.
    async fn is_as_before_a_merge(&self, file: &str, shared: &str, head: &str) -> Result<bool> {
        let present = self.blob_at(head, file).await?;
        for merge in self.run(&["rev-list", "--merges", "--max-count=20", head, "--not", shared, "--"]).await?.lines() {
            if self.blob_at(&format!("{merge}^1"), file).await? == present {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
