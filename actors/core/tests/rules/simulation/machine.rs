//! A simulated repository, in which a commit is a number, and a merge result is the set of commits that it holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use crate::outcomes::{failure_of, success_of};
use nightcrew_core::{
    ids::TaskId,
    input::{
        AdvanceFailure, Checked, Collision, Confined, LandingOutcome, LaneFacts, LaneOutcome, Merge, Outcome,
        PairResult, Preparation, Released, Removal, StagedWave, TeamOutcome,
    },
    state::{Candidate, Check, Effect, LandingMethod, LaneAction, Target},
};

use super::{history::History, world::World};

#[derive(Default)]
pub struct Repository {
    /// Each lane's commits, oldest first.
    pub lanes: BTreeMap<PathBuf, Vec<usize>>,
    /// The branch that each lane was made for.
    pub branches: BTreeMap<PathBuf, String>,
    /// The warm lanes whose build output is on the disk.
    pub shelves: BTreeSet<PathBuf>,
    /// For each commit, whether it fails its tests.
    commits: Vec<bool>,
    /// Each result that was staged, as the lane tips that it merged.
    staged: Vec<BTreeSet<usize>>,
    /// The lane tips that the destination has merged.
    landed: BTreeSet<usize>,
    /// For each of `staged`, the suite that it was tested with.
    suites: Vec<Option<String>>,
    moves: usize,
    /// For each of `staged`, the tasks that it merged.
    staged_tasks: Vec<Vec<TaskId>>,
    /// The merge that landed each task.
    pub landed_tasks: BTreeMap<TaskId, String>,
    /// The branches of runs that something has landed on.
    run_branches: BTreeSet<String>,
    pub history: History,
    pub hook_changes: usize,
}

impl Repository {
    pub fn commit(&mut self, lane: &Path, is_broken: bool) {
        self.lanes.get_mut(lane).expect("a lane was removed under its Worker").push(self.commits.len());
        self.commits.push(is_broken);
    }

    pub fn commit_as_owner(&mut self) {
        self.moves += 1;
    }

    pub fn tip(&self) -> String {
        self.moves.to_string()
    }

    fn facts(&self, lane: &Path) -> LaneFacts {
        let tip = self.lanes[lane].last().filter(|tip| !self.landed.contains(tip));
        LaneFacts {
            head: tip.map_or("base".into(), usize::to_string),
            ahead: tip.is_some().into(),
            changes_files: tip.is_some(),
            ..LaneFacts::default()
        }
    }
}

fn test(ok: bool) -> Check {
    Check::new("test", "true", ok, String::new())
}

impl World {
    pub fn work_on_repository(&mut self, effect: &Effect) -> Outcome {
        if let Some(held_up) = self.holdup_of(effect) {
            return held_up;
        }
        let (fails, collides, is_flaky) = (self.fault(4), self.fault(15), self.fault(10));
        let repository = &mut self.repository;
        match effect {
            Effect::Advance { head, .. }
                if repository.staged_tasks[head.parse::<usize>().unwrap()]
                    .iter()
                    .all(|id| repository.landed_tasks.contains_key(id)) =>
            {
                success_of(effect)
            }
            Effect::RemoveStage => success_of(effect),
            Effect::GiveUpWarmLanes { paths } => {
                repository.shelves.retain(|path| !paths.contains(path));
                success_of(effect)
            }
            Effect::WarmUp { path } if repository.lanes.contains_key(path) => failure_of(effect, "the path is taken"),
            Effect::Forge(action) => Outcome::Forge(self.ask_forge(action)),
            Effect::ReadTip => Outcome::Landing(LandingOutcome::ReadTip(Ok(repository.tip()))),
            Effect::Test { tasks, .. } => {
                let result = |(id, _): &(TaskId, _)| PairResult {
                    task: id.clone(),
                    checks: vec![test(!collides)],
                    crossed: Some(Vec::from_iter(fails.then(|| "other".into()))),
                    evidence: None,
                    published: Vec::new(),
                };
                Outcome::Team(TeamOutcome::Test(tasks.iter().map(result).collect()))
            }
            Effect::Survey { resting, .. } => {
                Outcome::Team(TeamOutcome::Survey(self.survey(resting.iter().map(|(id, _)| id.clone()))))
            }
            _ if fails => failure_of(effect, "git failed"),
            Effect::WarmUp { path } => {
                repository.shelves.insert(path.clone());
                success_of(effect)
            }
            Effect::Lane { path, branch, target, action, .. } => {
                Outcome::Lane(self.work_on_lane(path, branch, target, action))
            }
            Effect::Stage { lanes, onto, check, .. } => {
                let is_for_it = |lane: &Candidate| lane.task.0.contains('-') == onto.is_some();
                assert!(lanes.iter().all(is_for_it), "a part of a run passes its acceptance by");
                // A revert or a merge that the host makes has no lane, and so no tip.
                let is_revert = lanes
                    .iter()
                    .any(|lane| matches!(lane.method, LandingMethod::Revert { .. } | LandingMethod::Incoming));
                assert!(!is_revert || lanes.len() == 1, "a revert shares its wave");
                let tips: Vec<usize> =
                    lanes.iter().filter(|_| !is_revert).map(|lane| lane.commit.parse().unwrap()).collect();
                // The repository has a single file, which every lane changes.
                let merges_cleanly =
                    |index: usize| lanes[index].reserved.is_empty() && (!collides || index + 1 < lanes.len());
                let merged: BTreeSet<usize> =
                    tips.iter().enumerate().filter(|(index, _)| merges_cleanly(*index)).map(|(_, tip)| *tip).collect();
                let checks = lanes
                    .iter()
                    .zip(&tips)
                    .filter(|(lane, tip)| merged.contains(tip) && !lane.tests.is_empty())
                    .map(|(_, tip)| test(!repository.commits[*tip]))
                    .map(|check| Check { flaky: check.ok && is_flaky, ..check });
                let (checks, head) = (checks.collect(), repository.staged.len().to_string());
                let merges = lanes.iter().enumerate().map(|(index, lane)| {
                    let merge = match lane.reserved.first() {
                        Some(file) => Merge::Reserved(file.clone()),
                        None if merges_cleanly(index) => repository.history.commit(lane, &head),
                        None if is_flaky && lanes.len() > 1 => Merge::Refused,
                        None if is_flaky => Merge::Rewritten("fork".into()),
                        None => Merge::Conflicts(vec!["file".into()]),
                    };
                    (lane.task.clone(), merge)
                });
                let wave = StagedWave { base: repository.moves.to_string(), merges: merges.collect(), head, checks };
                repository.staged.push(merged);
                let made = wave.merges.iter().filter(|(_, merge)| merge.commit().is_some());
                repository.staged_tasks.push(made.map(|(id, _)| id.clone()).collect());
                repository.suites.push(check.clone());
                Outcome::Landing(LandingOutcome::Stage(Ok(wave)))
            }
            Effect::Advance { base, .. } if *base != repository.moves.to_string() => {
                Outcome::Landing(LandingOutcome::Advance(Err(AdvanceFailure::Outdated)))
            }
            Effect::Advance { .. } if collides && is_flaky => {
                Outcome::Landing(LandingOutcome::Advance(Err(AdvanceFailure::HalfWritten("the disk is full".into()))))
            }
            Effect::Advance { .. } if collides => failure_of(effect, "the owner's files are in the way"),
            Effect::Advance { head, onto, .. } => {
                assert!(self.team.in_canonical().is_none(), "the destination moves under a Worker");
                let suite = &repository.suites[head.parse::<usize>().unwrap()];
                assert!(
                    onto.is_some() || suite.is_some() || self.team.config.settings.check.is_none(),
                    "the destination moves unchecked"
                );
                repository.run_branches.extend(onto.clone());
                for id in &repository.staged_tasks[head.parse::<usize>().unwrap()] {
                    assert!(repository.landed_tasks.insert(id.clone(), head.clone()).is_none(), "{id} is merged twice");
                }
                for tip in &repository.staged[head.parse::<usize>().unwrap()] {
                    self.ledger.lands(*tip, repository.commits[*tip]);
                    repository.landed.insert(*tip);
                }
                repository.moves += 1;
                success_of(effect)
            }
            Effect::ReleaseGate { .. } => {
                let released = Released { commit: repository.moves.to_string(), check: test(!collides) };
                Outcome::Landing(LandingOutcome::ReleaseGate(Ok(released)))
            }
            Effect::RemoveCanonical
            | Effect::PrepareCanonical
            | Effect::HandOver { .. }
            | Effect::Forget { .. }
            | Effect::Snapshot { .. }
            | Effect::CountCommits { .. }
            | Effect::Tab { .. }
            | Effect::Notify { .. } => success_of(effect),
        }
    }

    fn work_on_lane(&mut self, path: &Path, branch: &String, target: &Target, action: &LaneAction) -> LaneOutcome {
        let (crosses, is_needless) = (self.fault(10), self.fault(40));
        let found = self.evidence();
        let collision = self.fault(12).then(|| Collision { tip: self.repository.tip(), files: vec!["file".into()] });
        let repository = &mut self.repository;
        if self.team.config.is_warm_path(path) && repository.lanes.contains_key(path) {
            assert_eq!(repository.branches[path], *branch, "a task acts in another's warm lane");
        }
        match action {
            LaneAction::Prepare { unless, .. } => {
                repository.branches.insert(path.into(), branch.clone());
                repository.shelves.remove(path);
                let is_new = repository.lanes.entry(path.into()).or_default().is_empty();
                if is_new && repository.run_branches.contains(branch) {
                    repository.commit(path, false);
                }
                let is_needless = unless.is_some() && is_needless;
                LaneOutcome::Prepare(Ok(if is_needless {
                    Preparation::Needless
                } else {
                    Preparation::Ready(Default::default())
                }))
            }
            LaneAction::Confine { .. } => LaneOutcome::Confine(Ok(Confined {
                paths: Vec::from_iter(crosses.then(|| "other".into())),
                ..Confined::default()
            })),
            LaneAction::Check { edits, commit_all, evidence, wants_diff, .. } => {
                if (edits.is_some() || commit_all.is_some()) && repository.facts(path).ahead == 0 {
                    repository.commit(path, false);
                }
                let is_a_run = branch.contains("nightly.") && *target == Target::Destination;
                let is_broken = repository.lanes[path].last().map_or(!is_a_run, |tip| repository.commits[*tip]);
                let facts = repository.facts(path);
                let collision = collision.filter(|_| facts.ahead > 0 && !matches!(target, Target::InPlace { .. }));
                LaneOutcome::Check(Ok(Checked {
                    lane: LaneFacts { collision, ..facts },
                    commands: vec![test(!is_broken)],
                    evidence: (evidence.is_some() && !is_broken).then(|| found.into()),
                    diff: wants_diff.then(|| Ok("+line".into())),
                }))
            }
            LaneAction::TryMerge { .. } => LaneOutcome::TryMerge(collision),
            LaneAction::Fetch | LaneAction::Recall { .. } => LaneOutcome::Recall(Ok(())),
            LaneAction::SetUp { .. } => LaneOutcome::SetUp(Ok(())),
            LaneAction::Inspect { .. } => LaneOutcome::Inspect(Ok(repository.facts(path))),
            LaneAction::Remove { keep_unmerged_branch, squashes, keeps_output } => {
                assert!(path != self.team.config.canonical(), "canonical is removed as a lane");
                assert!(
                    !self.holders.values().any(|holder| holder.is_alive && holder.folder == path),
                    "a lane is removed with an agent in it"
                );
                let task = self
                    .team
                    .tasks
                    .values()
                    .find(|task| task.lane.as_ref().is_some_and(|lane| lane.path == path && lane.branch == *branch))
                    .unwrap();
                assert!(task.is_final() || !self.team.is_open(), "the lane of an open task is removed");
                repository.shelves.remove(path);
                LaneOutcome::Remove(match repository.lanes.get(path).and_then(|commits| commits.last()) {
                    Some(tip) if !repository.landed.contains(tip) && *keep_unmerged_branch => Removal::BranchKept,
                    Some(tip) if !repository.landed.contains(tip) => {
                        Removal::Retained { reason: "unmerged".into(), bytes: 1 }
                    }
                    tip => {
                        let is_proven = |tip: &usize| repository.history.is_proven(*tip, squashes);
                        assert!(!task.is_merged() || tip.is_none_or(is_proven), "a squashed lane would stay as debt");
                        repository.lanes.remove(path);
                        if *keeps_output {
                            repository.shelves.insert(path.into());
                            return LaneOutcome::KeptWarm(2);
                        }
                        Removal::Removed
                    }
                })
            }
        }
    }
}
