//! Finds the **dropped** commits that a lane has held: those that the owner has amended, reset or rebased off the
//! destination. A Worker's own `git rebase` copies them, so a commit with the same author, date and subject counts too.

use std::{collections::BTreeSet, path::Path};

use serde::{Deserialize, Serialize};

use super::{Git, Result, lane_records::Record};

pub struct LaneHistory<'a> {
    pub path: &'a Path,
    pub branch: &'a str,
    /// The destination's full ref.
    pub destination: &'a str,
    /// The destination's tip when the lane began.
    pub base: Option<&'a str>,
}

/// Kept besides the destination's reflog, which the owner may empty in order to be rid of a secret.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Inherited {
    /// Commits of the destination that the lane was seen to hold.
    pub commits: BTreeSet<String>,
    /// Where the host has last moved the lane.
    pub carried_to: Option<String>,
}

impl Record for Inherited {
    const NAME: &str = "nightcrew-inherited.json";
}

/// A commit that the lane has, or once had, and that the destination lacks.
pub(super) struct Held {
    pub id: String,
    pub parents: Vec<String>,
    /// What a rebase keeps: the author, the date and the subject.
    identity: String,
    pub is_dropped: bool,
}

impl Held {
    fn parse(line: &str) -> Option<Self> {
        let (ids, identity) = line.split_once('\t')?;
        let mut ids = ids.split_whitespace().map(str::to_owned);
        Some(Self { id: ids.next()?, parents: ids.collect(), identity: identity.to_owned(), is_dropped: false })
    }
}

/// `held` is oldest first. A commit on top of one of the lane's own is its own too.
fn mark_dropped(held: &mut [Held], never_there: &BTreeSet<&str>, made_here: &BTreeSet<&str>) {
    let identities = |is_chosen: &dyn Fn(&str) -> bool| -> BTreeSet<String> {
        held.iter().filter(|commit| is_chosen(&commit.id)).map(|commit| commit.identity.clone()).collect()
    };
    let of_dropped = &identities(&|id| !never_there.contains(id)) - &identities(&|id| made_here.contains(id));
    let mut own = BTreeSet::new();
    for commit in held {
        let was_there = !never_there.contains(&*commit.id) || of_dropped.contains(&commit.identity);
        // The owner may have tried the lane's work on the destination, and taken it off again.
        let is_own = made_here.contains(&*commit.id) || commit.parents.iter().any(|parent| own.contains(parent));
        commit.is_dropped = was_there && !is_own;
        own.extend((!commit.is_dropped).then(|| commit.id.clone()));
    }
}

impl Git {
    /// Remembers how much of the destination the lane holds now, and returns the newest commit of that.
    pub(super) async fn note_inherited(&self, lane: &LaneHistory<'_>) -> Result<Option<String>> {
        let shared = self.answer(&["merge-base", lane.destination, &format!("refs/heads/{}", lane.branch)]).await?;
        let mut record = Inherited::read(lane.path);
        if shared.clone().is_some_and(|commit| record.commits.insert(commit)) {
            record.write(lane.path)?;
        }
        Ok(shared)
    }

    /// The commits that the lane's branch has pointed at, newest first, each with the reflog's reason.
    pub(super) async fn moves_of(&self, branch: &str) -> Result<Vec<(String, String)>> {
        let reference = format!("refs/heads/{branch}");
        let log =
            ["log", "--walk-reflogs", "--max-count=1000", "--ignore-missing", "--format=%H %gs", &reference, "--"];
        let moves = self.run(&log).await?;
        Ok(moves.lines().filter_map(|line| line.split_once(' ')).map(|(id, why)| (id.into(), why.into())).collect())
    }

    /// Oldest first. `commit` is the lane's present commit, or the one that was reviewed.
    pub(super) async fn commits_held(&self, lane: &LaneHistory<'_>, commit: &str) -> Result<Vec<Held>> {
        let (moves, record) = (self.moves_of(lane.branch).await?, Inherited::read(lane.path));
        let is_an_id = |id: &&str| id.bytes().all(|digit| digit.is_ascii_hexdigit());
        let noted: Vec<&str> = record.commits.iter().map(String::as_str).filter(is_an_id).chain(lane.base).collect();
        let tips: Vec<&str> = moves.iter().map(|(id, _)| id.as_str()).chain([commit]).collect();
        let range = [&["--ignore-missing"], &tips[..], &noted, &["--not", lane.destination]].concat();
        let log = ["log", "--topo-order", "--reverse", "--format=%H %P%x09%ae %at %s"];
        let mut held: Vec<Held> =
            self.run(&[&log[..], &range, &["--"]].concat()).await?.lines().filter_map(Held::parse).collect();
        if held.is_empty() {
            return Ok(held);
        }
        let former_tips = self.run(&["rev-list", "--walk-reflogs", "--max-count=1000", lane.destination, "--"]).await?;
        let merge =
            format!(" Merge branch '{}' into {}", lane.destination.trim_start_matches("refs/heads/"), lane.branch);
        let merged =
            held.iter().filter(|commit| commit.identity.ends_with(&merge)).filter_map(|commit| commit.parents.get(1));
        let there: Vec<&str> = former_tips.lines().chain(merged.map(String::as_str)).chain(noted).collect();
        let never_there = self.run(&[&["rev-list"], &range[..], &there, &["--"]].concat()).await?;
        let made_here = moves.iter().filter(|(_, why)| why.starts_with("commit")).map(|(id, _)| id.as_str());
        mark_dropped(&mut held, &never_there.lines().collect(), &made_here.collect());
        Ok(held)
    }

    /// The files of which some commit of the lane has a version that came with a dropped commit. That happens when the
    /// Worker has amended or squashed such a commit into its own.
    pub async fn dropped_content_in(&self, lane: &LaneHistory<'_>, head: &str) -> Result<Vec<String>> {
        let held = self.commits_held(lane, head).await?;
        let dropped: String =
            held.iter().filter(|commit| commit.is_dropped).flat_map(|commit| [&commit.id, "\n"]).collect();
        if dropped.is_empty() {
            return Ok(Vec::new());
        }
        let theirs = self.fed(dropped.as_bytes()).versions_in(&["--no-walk", "--stdin"]).await?;
        let mut files = BTreeSet::new();
        for (file, blob) in &theirs & &self.versions_in(&[head, "--not", lane.destination]).await? {
            if self.blob_at(lane.destination, &file).await?.as_ref() != Some(&blob) {
                files.insert(file);
            }
        }
        Ok(files.into_iter().collect())
    }

    /// Each path that the commits add or change, with its new blob.
    async fn versions_in(&self, commits: &[&str]) -> Result<BTreeSet<(String, String)>> {
        let log = ["log", "-z", "--format=", "--raw", "--root", "--no-abbrev", "--no-renames", "--diff-filter=AMT"];
        let raw = self.entries(&[&log[..], commits, &["--"]].concat()).await?;
        Ok(raw
            .chunks_exact(2)
            .filter_map(|pair| Some((pair[1].clone(), pair[0].split(' ').nth(3)?.to_owned())))
            .collect())
    }
}
