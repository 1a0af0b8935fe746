//! Checks a Worker's result: reads its lane's state from git, runs its gates, and has a red one diagnosed.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    time::SystemTime,
};

use nightcrew_core::{
    blame::Failure,
    input::{Checked, LaneFacts},
    state::{Blame, Cause, Check, EvidenceOrder, LANDING_TRAILER},
};
use nightcrew_workers::{
    checkout::Usage,
    git::{Changes, GitError, LaneHistory, LaneState, Leftovers, Result},
    map::Map,
};

use super::{commands::GateResult, diagnosis::Case, lanes::Site, runner::EffectRunner};
use crate::blocking::off_thread;

/// What a lane is checked against.
pub(super) struct LaneCheck<'a> {
    pub base: Option<&'a str>,
    pub baseline: Option<&'a str>,
    pub mends: Option<&'a str>,
    pub files: &'a [String],
    /// Each gate's name and command.
    pub gates: &'a [(String, String)],
    /// The folder of the contracts, if they are to be checked.
    pub contracts: Option<&'a str>,
    /// Whether to merge the destination first, because it was red when the lane was last checked.
    pub catches_up: bool,
    pub wants_diff: bool,
    pub evidence: Option<&'a EvidenceOrder>,
}

impl EffectRunner {
    /// The inner error is a red result whose cause is not the work.
    pub(super) async fn check_lane(&self, site: Site<'_>, wanted: LaneCheck<'_>) -> Result<Result<Checked, Blame>> {
        if let Some(fork) = self.follow_rewrite(site, wanted.base).await? {
            let LaneState { head, ahead, .. } = self.git.lane_state(site.path, &fork).await?;
            let lane = LaneFacts { head, ahead, fork: Some(fork), ..LaneFacts::default() };
            return Ok(Ok(Checked { lane, ..Checked::default() }));
        }
        if wanted.catches_up && self.git.lane_state(site.path, "HEAD").await?.dirty.is_empty() {
            // A conflict leaves the lane unchanged, and its gates run on it as it is.
            let _conflicts = self.merge_destination(site).await?;
        }
        let mut was_red_when_warm = None;
        loop {
            let unready = if site.is_in_place() { None } else { self.make_ready(site.path, Usage::Lane).await? };
            let mut lane = self.lane_facts(site, wanted.base, wanted.files).await?;
            self.find_undone_work(site, &mut lane, &wanted).await?;
            let is_ready = unready.is_none();
            let results = match unready {
                Some(failed) => vec![failed],
                None => self.run_gates(site, &mut lane, wanted.gates).await?,
            };
            if let Some(red) = results.iter().find(|result| !result.check.ok)
                && self.make_cold(site.path).await?
            {
                was_red_when_warm = Some(red.check.item.clone());
                continue;
            }
            // This comes after the gates, since other work may land while they run.
            lane.collision = self.collision_of(site, &lane.head).await;
            self.find_publishing(site, &mut lane).await?;
            let mut commands: Vec<Check> = results.iter().map(|result| result.check.clone()).collect();
            for check in commands.iter_mut().filter(|check| check.ok && was_red_when_warm.as_ref() == Some(&check.item))
            {
                check.note += ". It was red until the build output of an earlier lane was deleted.";
            }
            if let Some(folder) = wanted.contracts {
                let (path, folder) = (site.path.to_owned(), folder.to_owned());
                commands.push(off_thread(move || check_contracts(&path, &folder)).await);
            }
            let Some(red) = results.iter().find(|result| !result.check.ok) else {
                let tally = results.iter().find(|result| result.check.gate == "test").and_then(|result| result.tally);
                return self.add_evidence(site, &wanted, Checked { lane, commands, ..Checked::default() }, tally).await;
            };
            let against = self.compared_with(site).await?;

            let destination = self.git.merge_base(&against, &lane.head).await?;
            let failure = if is_ready { Failure::Own(&red.check.item) } else { Failure::Preparation };
            let case = Case {
                red,
                failure,
                folder: site.path,
                head: &lane.head,
                destination: &destination,
                baseline: wanted.baseline,
            };
            let Some(blame) = self.diagnose(case).await? else {
                return Ok(Ok(Checked { lane, commands, ..Checked::default() }));
            };
            // If the lane has inherited the fault from the destination, the fix may be among the commits that it lacks.
            let is_behind = self.git.find_ref(&against).await?.is_some_and(|tip| tip != destination);
            let may_help = blame.cause == Cause::Destination || failure == Failure::Preparation;
            if !(is_behind && may_help && lane.dirty.is_empty()) || site.is_in_place() {
                return Ok(Err(blame));
            }
            if let Some(files) = self.merge_destination(site).await? {
                let note = format!("merge it, and resolve the conflicts in {}", files.join(", "));
                commands.push(Check::new("test", "the lane has the destination's newest commits", false, note));
                return Ok(Ok(Checked { lane, commands, ..Checked::default() }));
            }
        }
    }

    /// This comes after the gates, which run the Worker's code. Only `strict` asks remotes over the network.
    async fn find_publishing(&self, site: Site<'_>, lane: &mut LaneFacts) -> Result<()> {
        let found =
            self.git.publishing_by(site.path, &self.compared_with(site).await?, self.config.settings.strict).await?;
        let more: Vec<String> = found.tagged.into_iter().filter(|tag| !lane.published.contains(tag)).collect();
        lane.published.extend(more);
        (lane.pushed, lane.unclaimed_tags) = (found.pushed, found.unclaimed_tags);
        Ok(())
    }

    /// Adds what the lane takes back of the destination's commits, and of its rewrites.
    async fn find_undone_work(&self, site: Site<'_>, lane: &mut LaneFacts, wanted: &LaneCheck<'_>) -> Result<()> {
        let Some(base) = wanted.base.filter(|_| !site.is_in_place()) else { return Ok(()) };
        let destination = &self.compared_with(site).await?;
        let history = LaneHistory { path: site.path, branch: site.branch, destination, base: Some(base) };
        let since = match wanted.mends {
            Some(red) if self.git.has_commit(red).await? => self.git.merge_base(red, &lane.head).await?,
            _ => base.to_owned(),
        };
        lane.undone = self.git.undone_by(&history, &lane.head, &since).await?;
        lane.dropped = self.git.dropped_content_in(&history, &lane.head).await?;
        Ok(())
    }

    /// Merges the destination into a clean lane that lacks some of it. Returns the files that conflict, if any do.
    async fn merge_destination(&self, site: Site<'_>) -> Result<Option<Vec<String>>> {
        let against = self.compared_with(site).await?;
        let shared = self.git.merge_base(&against, &format!("refs/heads/{}", site.branch)).await?;
        let Some(tip) = self.git.find_ref(&against).await?.filter(|tip| *tip != shared) else { return Ok(None) };
        self.git.drop_leftovers(site.path).await?;
        let message = format!("Merge {} into the lane", against.trim_start_matches("refs/heads/"));
        Ok(self.git.merge(site.path, &tip, &message).await?.err())
    }

    async fn run_gates(
        &self,
        site: Site<'_>,
        lane: &mut LaneFacts,
        gates: &[(String, String)],
    ) -> Result<Vec<GateResult>> {
        let may_have_output = !lane.dirty.is_empty() && !site.is_in_place();
        let new_files = if may_have_output { self.git.new_work_in(site.path).await? } else { Vec::new() };
        let before = modified_times(site.path, &new_files).await;
        let mut results = Vec::new();
        for (gate, command) in gates {
            results.push(self.gate(site.path, gate, command).await);
        }
        // The times here do not show what a gate has written on a peer.
        let is_remote = !new_files.is_empty() && self.elsewhere(site.path).await.is_some();
        let may_be_output =
            (is_remote || modified_times(site.path, &new_files).await != before) && !self.is_cancelled();
        let output = if may_be_output { self.made_by_gates(site.path, &new_files, gates).await? } else { Vec::new() };
        if !output.is_empty() {
            self.git.drop_files(site.path, &output).await?;
        }
        let now = self.git.lane_state(site.path, "HEAD").await?;
        if now.head != lane.head {
            return Err(GitError("the lane got a new commit while its gates ran, so they prove nothing".into()));
        }
        if site.is_in_place() && self.git.tip(site.branch).await? != lane.head {
            return Err(GitError(format!("canonical is no longer on the branch {}", site.branch)));
        }
        if !output.is_empty() {
            lane.dirty = now.dirty;
        }
        Ok(results)
    }

    /// Finds which of the uncommitted `files` are test output and not work, by removing them and running the gates
    /// again. A file is output if it comes back. In a folder that the gates create, it is enough that a file with the
    /// same extension appears, because a report's name often has the time in it.
    async fn made_by_gates(&self, lane: &Path, files: &[String], gates: &[(String, String)]) -> Result<Vec<String>> {
        self.git.begin_host_command(lane, Leftovers::Go).await?;
        self.git.drop_files(lane, files).await?;
        let paths: Vec<PathBuf> = files.iter().map(|file| lane.join(file)).collect();
        let is_in_a_new_folder = |path: &PathBuf| path.parent().is_some_and(|folder| !folder.exists());
        let in_new_folders: Vec<bool> = off_thread(move || paths.iter().map(is_in_a_new_folder).collect()).await;
        for (_, command) in gates {
            self.run_command(lane, command).await;
        }
        let made = self.git.new_work_in(lane).await?;
        self.git.end_host_command(lane).await?;
        let kind = |file: &String| {
            (Path::new(file).parent().map(Path::to_owned), Path::new(file).extension().map(OsStr::to_owned))
        };
        let is_output = |(file, is_in_a_new_folder): &(&String, bool)| {
            made.iter().any(|new| new == *file || (*is_in_a_new_folder && kind(new) == kind(file)))
        };
        Ok(files.iter().zip(in_new_folders).filter(is_output).map(|(file, _)| file.clone()).collect())
    }

    pub(super) async fn lane_facts(&self, site: Site<'_>, base: Option<&str>, files: &[String]) -> Result<LaneFacts> {
        let (git, against) = (&self.git, self.compared_with(site).await?);
        let LaneState { head, ahead, dirty } = git.lane_state(site.path, &against).await?;
        let (leaked, missing) = (git.leaked_by(&head, &against).await?, git.missing_from(&head, files).await?);
        let strays = match base {
            Some(base) => git.commits_without(LANDING_TRAILER, base, &against).await?,
            None => Vec::new(),
        };
        let Changes { changes_files, unshared } = git.changes_of(site.path, &head, &against).await?;
        let published = git.published(&head, site.branch, &against).await?;
        let canonical = self.canonical_after_work(site.path).await;
        let conflicted = git.new_conflict_markers(site.path, &head, &against).await?;
        let stashed = git.stash_content_in(site.path, &head, &against).await?;

        Ok(LaneFacts {
            head,
            ahead,
            dirty,
            leaked,
            changes_files,
            unshared,
            missing,
            strays,
            canonical,
            published,
            conflicted,
            stashed,
            ..LaneFacts::default()
        })
    }
}

/// When each file and its folder were last written. A folder's time changes when a gate writes another file into it.
async fn modified_times(lane: &Path, files: &[String]) -> Vec<Option<SystemTime>> {
    let places =
        files.iter().flat_map(|file| Path::new(file).ancestors().take(2)).filter(|path| *path != Path::new(""));
    let places: Vec<PathBuf> = places.map(|path| lane.join(path)).collect();
    off_thread(move || places.iter().map(|path| path.metadata().and_then(|found| found.modified()).ok()).collect())
        .await
}

fn check_contracts(lane: &Path, folder: &str) -> Check {
    let map = Map::of(lane, folder);
    let (ok, note) = match map.flags() {
        flags if !flags.is_empty() => (false, flags[..flags.len().min(30)].join("\n")),
        _ => (
            !map.contracts.is_empty(),
            format!("{folder} has {}", nightcrew_core::counted(map.contracts.len(), "contract")),
        ),
    };
    Check::new("contracts", "each can be read, and its entry points exist", ok, note)
}
