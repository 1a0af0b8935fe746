//! Checking a Worker's result: what git says of its lane, its gates, and whose fault a red one is.

use std::{path::Path, time::SystemTime};

use nightcrew_core::{
    blame::Failure,
    effect::{LANDING_TRAILER, LaneFacts, Outcome},
    state::{Cause, Check},
};
use nightcrew_workers::{
    checkout::Usage,
    git::{Changes, GitError, LaneState, Leftovers, Result},
    map::Map,
};

use super::{Workshop, commands::GateResult, diagnosis::Case, lanes::Site};

/// What a lane is checked against.
pub(super) struct Demands<'a> {
    pub base: Option<&'a str>,
    pub baseline: Option<&'a str>,
    pub files: &'a [String],
    /// Each a gate's name and its command.
    pub gates: &'a [(String, String)],
    pub contracts: Option<&'a str>,
}

impl Workshop {
    pub(super) async fn check_lane(&self, site: Site<'_>, demands: Demands<'_>) -> Result<Outcome> {
        loop {
            let unready = if site.is_in_place() { None } else { self.make_ready(site.path, Usage::Lane).await? };
            let mut lane = self.lane_facts(site, demands.base, demands.files).await?;
            let is_ready = unready.is_none();
            let results = match unready {
                Some(failed) => vec![failed],
                None => self.run_gates(site, &mut lane, demands.gates).await?,
            };
            let mut commands: Vec<Check> = results.iter().map(|result| result.check.clone()).collect();
            commands.extend(demands.contracts.map(|folder| check_contracts(site.path, folder)));
            let Some(red) = results.iter().find(|result| !result.check.ok) else {
                return Ok(Outcome::Checked { lane, commands });
            };
            let against = self.against(site).await?;
            let destination = self.git.merge_base(&against, &lane.head).await?;
            let failure = if is_ready { Failure::Own(&red.check.item) } else { Failure::Preparation };
            let case = Case {
                red,
                failure,
                folder: site.path,
                head: &lane.head,
                destination: &destination,
                baseline: demands.baseline,
            };
            let Some(blame) = self.diagnose(case).await? else { return Ok(Outcome::Checked { lane, commands }) };
            // The lane holds the destination's fault, and the mend may be among the commits that it lacks.
            let tip = self.git.find_ref(&against).await?.filter(|tip| *tip != destination);
            let may_help = blame.cause == Cause::Destination || failure == Failure::Preparation;
            let Some(tip) = tip.filter(|_| may_help && lane.dirty.is_empty() && !site.is_in_place()) else {
                return Ok(Outcome::HeldUp(blame));
            };
            self.git.drop_leftovers(site.path).await?;
            let message = format!("Merge {} into the lane", against.trim_start_matches("refs/heads/"));
            if let Err(files) = self.git.merge(site.path, &tip, &message).await? {
                let note = format!("merge it, and resolve the conflicts in {}", files.join(", "));
                commands.push(Check::new("test", "the lane has the destination's newest commits", false, note));
                return Ok(Outcome::Checked { lane, commands });
            }
        }
    }

    /// Takes back what the gates leave in a lane. Canonical's files may be the owner's, so there it is only noted.
    async fn run_gates(
        &self,
        site: Site<'_>,
        lane: &mut LaneFacts,
        gates: &[(String, String)],
    ) -> Result<Vec<GateResult>> {
        let may_have_output = !lane.dirty.is_empty() && !site.is_in_place();
        let new_files = if may_have_output { self.git.new_work_in(site.path).await? } else { Vec::new() };
        let written = || -> Vec<Option<SystemTime>> {
            new_files
                .iter()
                .map(|file| site.path.join(file).metadata().and_then(|found| found.modified()).ok())
                .collect()
        };
        let before = written();
        self.git
            .begin_host_command(site.path, if site.is_in_place() { Leftovers::Stay } else { Leftovers::Go })
            .await?;
        let mut results = Vec::new();
        for (gate, command) in gates {
            results.push(self.gate(site.path, gate, command).await);
        }
        let may_be_output = written() != before && !self.is_cancelled();
        let output = if may_be_output { self.made_by_gates(site.path, &new_files, gates).await? } else { Vec::new() };
        self.git.end_host_command(site.path).await?;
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

    /// A Worker that ran its test has the test's report lying about. Those of `files` that the gates make again when they
    /// are taken away are such output, and no work. The command in progress puts all of them back when it ends.
    async fn made_by_gates(&self, lane: &Path, files: &[String], gates: &[(String, String)]) -> Result<Vec<String>> {
        self.git.drop_files(lane, files).await?;
        for (gate, command) in gates {
            self.gate_once(lane, gate, command).await;
        }
        Ok(files.iter().filter(|file| lane.join(file).exists()).cloned().collect())
    }

    pub(super) async fn lane_facts(&self, site: Site<'_>, base: Option<&str>, files: &[String]) -> Result<LaneFacts> {
        let (git, against) = (&self.git, self.against(site).await?);
        let LaneState { head, ahead, dirty } = git.lane_state(site.path, &against).await?;
        let (leaked, missing) = (git.leaked_by(&head, &against).await?, git.missing_from(&head, files).await?);
        let strays = match base {
            Some(base) => git.commits_without(LANDING_TRAILER, base, &against).await?,
            None => Vec::new(),
        };
        let Changes { changes_files, unshared } = git.changes_of(site.path, &head, &against).await?;
        let (published, canonical) = (git.published(&head, site.branch, &against).await?, self.traces().await);
        Ok(LaneFacts { head, ahead, dirty, leaked, changes_files, unshared, missing, strays, canonical, published })
    }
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
