//! The effects on one lane, or on canonical for a task that is worked on there.

use std::path::Path;

use nightcrew_core::{
    ids::TaskId,
    input::{Confined, LaneFailure, LaneOutcome, PeerFailure, Preparation, Prepared, UnusableLane},
    paths::Boundary,
    state::{Blame, Cause, Edit, LaneAction, Target, TeamConfig},
};
use nightcrew_workers::{
    checkout::Usage,
    git::{Crossing, Git, GitError, LaneState, Result, RevertBackup},
};

use super::{attachments_and_skills, lane_checks::LaneCheck, runner::EffectRunner};
use crate::peers::lane_copy::{LaneCopy, lane_checkout};

/// Where a task is worked on.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub path: &'a Path,
    pub branch: &'a str,
    pub target: &'a Target,
    /// The peer that has a copy of the lane, if the Worker runs on one.
    pub peer: Option<&'a str>,
}

impl Site<'_> {
    pub fn is_in_place(&self) -> bool {
        matches!(self.target, Target::InPlace { .. })
    }
}

/// The fields of `LaneAction::Prepare`.
struct PrepareOrder<'a> {
    is_unused: bool,
    skills: &'a [String],
    attach: &'a Option<(Vec<String>, Vec<String>)>,
    unless: &'a Option<String>,
    afresh: &'a Option<String>,
}

/// The branch that a lane's work goes to.
pub(super) async fn destination(git: &Git, config: &TeamConfig, target: &Target) -> Result<String> {
    Ok(match target {
        Target::Branch(branch) if git.find_tip(branch).await?.is_some() => branch.clone(),
        _ => config.place.destination.clone(),
    })
}

impl EffectRunner {
    pub(super) async fn in_lane(&self, site: Site<'_>, action: &LaneAction) -> LaneOutcome {
        let unusable = |GitError(error)| {
            self.git.note_if_a_write_failed(&error);
            UnusableLane(error)
        };
        let lane_failure = |error| LaneFailure::Unusable(unusable(error));
        match action {
            LaneAction::Prepare { set_up, skills, attach, unless, afresh } => {
                let order = PrepareOrder { is_unused: *set_up, skills, attach, unless, afresh };
                let result = self.prepare(site, order).await.map_err(lane_failure);
                LaneOutcome::Prepare(result.and_then(|result| result.map_err(LaneFailure::HeldUp)))
            }
            LaneAction::SetUp { is_unused } => LaneOutcome::SetUp(match self.catch_up_with_peer(site).await {
                Ok(_) => self.make_lane(site, *is_unused, None).await.map(drop).map_err(LaneFailure::HeldUp),
                Err(error) => Err(lane_failure(error)),
            }),
            LaneAction::Confine { edit, read, after_setup, recovery, files, merges } => {
                let confining = self.confine(
                    site,
                    (Boundary::new(edit, read), merges.as_deref()),
                    after_setup.as_deref(),
                    files,
                    recovery,
                );
                LaneOutcome::Confine(confining.await.map_err(lane_failure))
            }
            LaneAction::Check {
                base,
                baseline,
                mends,
                catches_up,
                files,
                commands,
                edits,
                commit_all,
                contracts,
                evidence,
                wants_diff,
            } => {
                let (base, baseline, contracts) = (base.as_deref(), baseline.as_deref(), contracts.as_deref());
                let (mends, catches_up) = (mends.as_deref(), *catches_up);
                let wanted = LaneCheck {
                    base,
                    baseline,
                    mends,
                    files,
                    gates: commands,
                    contracts,
                    catches_up,
                    evidence: evidence.as_deref(),
                    wants_diff: *wants_diff,
                };
                let checking = async {
                    if self.elsewhere(site.path).await.is_some() {
                        self.catch_up_with_peer(site).await?;
                    }
                    self.commit_edits(site, edits.as_ref()).await?;
                    // No Worker is there to answer a hook that refuses a command's commit.
                    if let Some(message) = commit_all
                        && let Err(GitError(error)) = self.git.commit_all(site.path, files, message).await
                    {
                        let reason = format!(
                            "{error}\nThe commit's subject is the task's title, which `nightcrew task edit ID --title TEXT` changes."
                        );
                        return Ok(Err(self.blame_git(Cause::Environment, GitError(reason)).await));
                    }
                    self.check_lane(site, wanted).await
                };
                let checked = checking.await;
                if let Some(lane) = self.elsewhere(site.path).await {
                    // The check stands even so. The Worker may then see a gate's output among its files.
                    let _ = self.tidy_copy(lane).await;
                }
                LaneOutcome::Check(checked.map_err(lane_failure).and_then(|result| result.map_err(LaneFailure::HeldUp)))
            }
            LaneAction::Inspect { .. } => {
                let inspecting = async {
                    self.catch_up_with_peer(site).await?;
                    self.lane_facts(site, None, &[]).await
                };
                LaneOutcome::Inspect(inspecting.await.map_err(unusable))
            }
            LaneAction::Fetch => {
                let _ = self.fetch_work(site).await;
                LaneOutcome::Fetch
            }
            LaneAction::Recall { .. } => {
                LaneOutcome::Recall(self.recall(site).await.map_err(|GitError(error)| PeerFailure(error)))
            }
            LaneAction::TryMerge { commit, base } => {
                LaneOutcome::TryMerge(self.try_merge(site, commit, base.as_deref()).await)
            }
            LaneAction::Remove { keep_unmerged_branch, squashes, keeps_output } => {
                self.remove_lane(site, *keep_unmerged_branch, squashes, *keeps_output).await
            }
        }
    }

    pub(super) async fn count_commits(&self, tasks: &[(TaskId, String, Target)]) -> Vec<(TaskId, u32)> {
        let mut counts = Vec::new();
        for (id, branch, target) in tasks {
            let counting = async {
                let against = self.compared_with(Site { path: Path::new(""), branch, target, peer: None }).await?;
                self.git.commits_ahead(&format!("refs/heads/{branch}"), &against).await
            };
            counts.extend(counting.await.ok().map(|count| (id.clone(), count)));
        }
        counts
    }

    fn copy_on_peer<'a>(&'a self, site: Site<'a>) -> Option<LaneCopy<'a>> {
        let checkout = lane_checkout(&self.config, site.branch);
        Some(LaneCopy { links: &self.links, git: &self.git, config: &self.config, peer: site.peer?, checkout })
    }

    /// Pulls the lane's copy from its peer, if it has one, and returns the copy's state. A link may be down for days,
    /// so this ends as soon as the effect is cancelled.
    async fn catch_up_with_peer(&self, site: Site<'_>) -> Result<Option<String>> {
        self.tidy_lane(site).await?;
        match self.copy_on_peer(site).filter(|_| site.path.exists()) {
            Some(copy) => self.unless_cancelled(copy.pull(site.path)).await,
            None => Ok(None),
        }
    }

    /// Like [`Self::catch_up_with_peer`], and from a pod also brings the conversation that goes with the work.
    async fn fetch_work(&self, site: Site<'_>) -> Result<()> {
        let pulled = self.catch_up_with_peer(site).await?;
        if let Some(copy) = self.copy_on_peer(site)
            && let Err(GitError(error)) = self.unless_cancelled(copy.fetch_conversation(pulled.is_some())).await
        {
            tracing::warn!(error, "a conversation cannot be brought home");
        }
        Ok(())
    }

    /// Gives the lane's copy what has changed here since it was pulled.
    async fn update_peer(&self, site: Site<'_>, is_unused: bool) -> Result<()> {
        let Some(copy) = self.copy_on_peer(site) else { return Ok(()) };
        let destination = destination(&self.git, &self.config, site.target).await?;
        self.unless_cancelled(copy.push(site.path, &destination, is_unused)).await
    }

    async fn recall(&self, site: Site<'_>) -> Result<()> {
        self.tidy_lane(site).await?;
        let Some(copy) = self.copy_on_peer(site) else { return Ok(()) };
        copy.recall(site.path).await
    }

    async fn prepare(&self, site: Site<'_>, order: PrepareOrder<'_>) -> Result<Result<Preparation, Blame>> {
        self.catch_up_with_peer(site).await?;
        let making = async {
            match site.is_in_place() {
                true => self.enter_canonical(site, order.is_unused).await.map(Ok),
                false => Ok(self.make_lane(site, order.is_unused, order.afresh.clone()).await),
            }
        };
        let (made, listing) = tokio::join!(making, self.list_canonical(&self.git));
        let base = match made? {
            Ok(base) => base,
            Err(blame) => return Ok(Err(blame)),
        };
        if let Some(command) = order.unless
            && self.gate_once(site.path, "unless", command).await.check.ok
        {
            return Ok(Ok(Preparation::Needless));
        }
        let skills = attachments_and_skills::skills(&self.config, site.path, order.skills).await?;
        let files = match order.attach {
            Some((edit, read)) => {
                attachments_and_skills::attachments(&self.git, site.branch, (edit, read), &skills).await?
            }
            None => Vec::new(),
        };
        let canonical = self.canonical_before_work(listing).await;
        self.update_peer(site, order.is_unused).await?;
        Ok(Ok(Preparation::Ready(Prepared { base, skills, files, canonical })))
    }

    /// Commits the edits of a Worker without tools.
    async fn commit_edits(&self, site: Site<'_>, edits: Option<&(Vec<Edit>, String)>) -> Result<()> {
        self.tidy_lane(site).await?;
        if let Some((edits, message)) = edits {
            let files: Vec<_> = edits.iter().map(|edit| (edit.path.as_str(), edit.text.as_deref())).collect();
            self.git.commit_files(site.path, &files, message).await?;
        }

        Ok(())
    }

    /// Checks the lane out and sets it up. Returns the commit that it is based on.
    pub(super) async fn make_lane(
        &self,
        site: Site<'_>,
        is_unused: bool,
        afresh: Option<String>,
    ) -> Result<String, Blame> {
        let making = async {
            let (base, is_new) = self.check_out(site, is_unused, afresh).await?;
            if is_unused && self.config.is_warm_path(site.path) {
                return Ok((base, self.set_up_warm(site.path).await?));
            }
            let usage = if is_new || is_unused { Usage::NewLane } else { Usage::Lane };
            // In a lane that has been worked in, the Worker may have broken setup, and has to be started to fix that.
            Ok((base, self.set_up(site.path, usage).await?.filter(|_| is_unused)))
        };
        match making.await {
            Ok((base, None)) => Ok(base),
            Ok((_, Some(failed))) => Err(self.blame_surroundings(&failed).await),
            Err(GitError(error)) => Err(self.blame(Cause::Host, error).await),
        }
    }

    /// Returns the destination's tip, and whether the worktree had to be made.
    async fn check_out(&self, site: Site<'_>, is_unused: bool, afresh: Option<String>) -> Result<(String, bool)> {
        let (git, lane) = (&self.git, site.path);
        let onto =
            self.ensure_branch(if let Target::Branch(branch) = site.target { Some(branch) } else { None }).await?;
        let tip = git.tip(&onto).await?;
        let is_new = self.repo.queue(git.ensure_checkout(lane, site.branch, &tip)).await?;
        match afresh {
            Some(reference) => git.start_over(lane, &tip, &reference).await?,
            // Whatever fixed a failed setup is probably a commit on the destination.
            None if is_unused && !is_new => git.refresh_lane(lane, &tip).await?,
            None => {}
        }
        // These two change the same record of the lane, so they run one after the other.
        let noting = async {
            git.guard_stash(lane, site.branch).await?;
            git.note_known_tags(lane, self.config.settings.strict).await
        };
        // A failure of one must not cut the other off in the middle of a write.
        let (followed, noted) = tokio::join!(self.follow_rewrite(site, None), noting);
        followed.and(noted)?;
        Ok((tip, is_new))
    }

    /// Returns canonical's head. A Worker cannot tell the owner's uncommitted work from its own, so there must be none
    /// when the task starts.
    async fn enter_canonical(&self, Site { path, branch, .. }: Site<'_>, is_first: bool) -> Result<String> {
        if self.git.checkout_of(branch).await?.as_deref() != Some(path) {
            return Err(GitError(format!("{} is not on the branch {branch}", path.display())));
        }
        match self.git.lane_state(path, "HEAD").await? {
            LaneState { dirty, .. } if is_first && !dirty.is_empty() => Err(GitError(format!(
                "it has uncommitted work, which a Worker could harm: {}",
                dirty[..dirty.len().min(10)].join(", ")
            ))),
            LaneState { head, .. } => Ok(head),
        }
    }

    /// The revision that the work is compared with: the destination, or for work in canonical the commit that it began
    /// at.
    pub(super) async fn compared_with(&self, site: Site<'_>) -> Result<String> {
        Ok(match site.target {
            Target::InPlace { base: Some(base) } => base.clone(),
            target => format!("refs/heads/{}", destination(&self.git, &self.config, target).await?),
        })
    }

    /// Finds the changes outside the task's boundary. In a lane they are also taken out, and kept under `reference`.
    async fn confine(
        &self,
        site: Site<'_>,
        (boundary, merges): (Boundary, Option<&str>),
        after_setup: Option<&str>,
        files: &[String],
        reference: &str,
    ) -> Result<Confined> {
        self.fetch_work(site).await?;
        let against = self.compared_with(site).await?;
        // What such a lane has changed cannot be told. Its checks are red, and its boundary is checked once it is rebased.
        if self.follow_rewrite(site, None).await?.is_some() {
            return self.update_peer(site, false).await.map(|()| Confined::default());
        }
        if !site.is_in_place() {
            if let Some(tree) = after_setup {
                self.git.record_earlier_setup(site.path, &against, tree).await?;
            }
            if self.config.is_warm_path(site.path) {
                self.checkout(site.path).disown_exposed_output(&self.git, &against).await?;
            }
            self.git.uncommit_leftovers(site.path, &against, files).await?;
        }
        let excused = Git::tree_after_setup(site.path);
        let brought = match merges {
            Some(commit) => self.git.files_changed(&against, commit, &[]).await?,
            None => Vec::new(),
        };
        let allows = |path: &str| boundary.allows(path) || brought.iter().any(|file| file == path);
        let folder = self.config.folder.join("recovered").join(reference.rsplit('/').next().unwrap_or_default());
        let rescue = RevertBackup { reference, folder: &folder, git_folder: &self.config.place.git_folder };
        let rescue = (!site.is_in_place()).then_some(&rescue);
        let Crossing { paths, set_aside } =
            self.git.confine(site.path, &against, allows, excused.as_deref(), rescue).await?;
        // A setup that fails here runs again before the gates, and is diagnosed there.
        if !site.is_in_place() {
            self.set_up(site.path, Usage::Lane).await?;
        }
        self.update_peer(site, false).await?;
        let replaced = match self.copy_on_peer(site) {
            Some(copy) => copy.take_replaced().await?,
            None => None,
        };
        Ok(Confined { paths, set_aside, replaced, elsewhere: Git::take_deeds_elsewhere(site.path)? })
    }
}
