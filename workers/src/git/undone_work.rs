//! Finds where a lane undoes what the destination gained after the lane began. That happens when a Worker merges or
//! rebases and keeps only its own side, or commits its old files on top of the new tip.
//!
//! A gain is undone if its place is again as it was at the lane's base, or as the lane had it before it got the gain.
//! Changing those lines further, or moving them, is not undoing them. Neither is choosing a side, in a conflict that the
//! Worker has met, where both sides have rewritten the same lines and only one version can stay.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Git, LaneHistory, Result,
    line_changes::{Hunk, with_words},
    path_boundary::Change,
};

/// The most files whose lines are compared. Any number of files are compared as a whole.
const MOST_FILES: usize = 200;
/// How many of the lane's earlier commits are looked at.
const MOST_EARLIER: usize = 5;

/// `own` is what the lane has changed in the file, and `earlier` is a version of it without the gain.
fn is_lost(gain: &Hunk, own: &[Hunk], earlier: &str) -> bool {
    let earlier: BTreeSet<&str> = earlier.lines().map(str::trim).collect();
    let was_there = |line: &String| earlier.contains(line.as_str());
    let goes_back = |hunk: &&Hunk| with_words(&hunk.added).all(was_there) && !with_words(&hunk.removed).any(was_there);
    let reversals: Vec<&Hunk> = own.iter().filter(goes_back).collect();
    let mut new = with_words(&gain.added).filter(|line| !was_there(line)).peekable();
    let mut deleted = with_words(&gain.removed).peekable();
    if new.peek().is_some() {
        return new.all(|line| reversals.iter().any(|hunk| hunk.removed.contains(line)));
    }
    let is_reversed = |hunk: &Hunk| hunk.removed == gain.added && hunk.added == gain.removed;
    (gain.added != gain.removed && own.iter().any(is_reversed))
        || (gain.added.is_empty()
            && deleted.peek().is_some()
            && deleted.all(|line| reversals.iter().any(|hunk| hunk.added.contains(line))))
}

/// The commits that are compared.
struct Sides<'a> {
    base: &'a str,
    /// The newest commit of the destination that the lane has.
    shared: &'a str,
    head: &'a str,
    /// The base, and commits of the lane from before it had `shared`.
    earlier: Vec<String>,
    /// Whether git has stopped at a conflict, which the Worker has then resolved.
    has_resolved: bool,
    /// Every line that the lane adds, in any file.
    added: BTreeSet<String>,
}

impl Git {
    /// The files in which `head` takes back a change that the destination got after `base`.
    pub async fn undone_by(&self, lane: &LaneHistory<'_>, head: &str, base: &str) -> Result<Vec<String>> {
        let shared = &self.merge_base(lane.destination, head).await?;
        if shared == base || !self.has_commit(base).await? {
            return Ok(Vec::new());
        }
        let own: BTreeMap<String, Change> =
            self.changes(shared, head).await?.into_iter().map(|change| (change.path.clone(), change)).collect();
        let mut gains = self.changes(base, shared).await?;
        gains.retain(|gain| own.contains_key(&gain.path));
        if gains.is_empty() {
            return Ok(Vec::new());
        }
        let still_changed: BTreeSet<String> =
            self.changes(base, head).await?.into_iter().map(|change| change.path).collect();
        let moves =
            self.entries(&["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", shared, head]).await?;
        let added = self.hunks(&["diff", shared, head], None).await?.into_iter().flat_map(|hunk| hunk.added).collect();
        let (earlier, has_resolved) = (self.commits_before(lane, shared, base).await?, self.has_resolved(lane).await?);
        let sides = Sides { base, shared, head, earlier, has_resolved, added };
        let mut undone = Vec::new();
        for (index, gain) in gains.iter().enumerate() {
            let (own, is_as_at_base) = (&own[&gain.path], !still_changed.contains(&gain.path));
            let is_mode_undone = gain.old.is_some()
                && gain.new.is_some()
                && gain.modes[0] != gain.modes[1]
                && own.modes[1] == gain.modes[0];
            let is_undone = match moves.chunks_exact(3).any(|moved| moved[1] == gain.path) {
                // A file that is moved back to where it was is listed under that name.
                true => false,
                false if is_mode_undone => true,
                false if index >= MOST_FILES => is_as_at_base,
                false => self.undoes_content(gain, own, &sides, is_as_at_base).await?,
            };
            // After a rewrite, the lane's base can have a change that the destination has got again under another commit.
            let is_on_the_destination = is_undone
                && own.new.is_some()
                && own.old != own.new
                && self.blob_at(lane.destination, &gain.path).await? == own.new;
            undone.extend((is_undone && !is_on_the_destination).then(|| gain.path.clone()));
        }
        Ok(undone)
    }

    async fn has_resolved(&self, lane: &LaneHistory<'_>) -> Result<bool> {
        let moves = self.at(lane.path).run(&["log", "--walk-reflogs", "--format=%gs", "HEAD", "--"]).await?;
        let has = |start: &str| moves.lines().any(|why| why.starts_with(start));
        // The reflog of a lane that is worked on by a peer shows no commits, and so cannot tell.
        Ok(has("commit (merge)") || has("rebase (continue)") || !has("commit"))
    }

    /// `base`, and where the lane stood each time that it took more of the destination in.
    async fn commits_before(&self, lane: &LaneHistory<'_>, shared: &str, base: &str) -> Result<Vec<String>> {
        let moves = self.moves_of(lane.branch).await?;
        let is_plain = |why: &str| why.starts_with("commit:") || why.starts_with("commit (amend)");
        let mut earlier = vec![base.to_owned()];
        for pair in moves.windows(2).filter(|pair| !is_plain(&pair[0].1)) {
            if earlier.len() <= MOST_EARLIER
                && !earlier.contains(&pair[1].0)
                && !self.is_ancestor(shared, &pair[1].0).await?
            {
                earlier.push(pair[1].0.clone());
            }
        }
        // A lane on a peer arrives without its reflog.
        let merges = [
            "log",
            "--merges",
            "--format=%P",
            &format!("--max-count={MOST_EARLIER}"),
            lane.branch,
            "--not",
            shared,
            "--",
        ];
        earlier
            .extend(self.run(&merges).await?.lines().filter_map(|parents| Some(parents.split_once(' ')?.0.to_owned())));
        Ok(earlier)
    }

    async fn undoes_content(
        &self,
        gain: &Change,
        own: &Change,
        sides: &Sides<'_>,
        is_as_at_base: bool,
    ) -> Result<bool> {
        let file = gain.path.as_str();
        let gained = self.hunks(&["diff", sides.base, sides.shared], Some(file)).await?;
        let is_moved = |gain: &Hunk| !gain.added.is_empty() && gain.added.iter().all(|line| sides.added.contains(line));
        if is_as_at_base {
            return Ok(gained.is_empty() || !gained.iter().all(is_moved));
        }
        let hunks = self.hunks(&["diff", sides.shared, sides.head], Some(file)).await?;
        // A deleted file and a binary one can only be compared as a whole.
        let is_a_choice = |hunk: &Hunk| {
            sides.has_resolved && (1..=hunk.removed.len() + usize::from(gain.old.is_none())).contains(&hunk.added.len())
        };
        let is_whole = gain.new.is_none() || (gained.is_empty() && gain.old != gain.new);
        for commit in &sides.earlier {
            let is_undone = match is_whole {
                true => own.old != own.new && self.blob_at(commit, file).await? == own.new,
                false => {
                    let earlier = self.text_at(commit, file).await?;
                    gained.iter().any(|gain| !is_moved(gain) && !is_a_choice(gain) && is_lost(gain, &hunks, &earlier))
                }
            };
            if is_undone {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
