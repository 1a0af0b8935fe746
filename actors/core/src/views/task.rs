//! Builds the views of a task, its diff and its lane.

use crate::{
    api::{
        DispatchRequest,
        view::{
            AttemptUsage, Dependent, LanePlace, LaneState, LaneView, RevertState, RevertView, TaskDetail, TaskView,
        },
    },
    prompts,
    refusal::{Code, Refusal},
    state::{Acknowledgement, Cleanup, InPlace, ItemState, Landing, Lane, Role, Status, Task, TaskSpec, Team, Usage},
    text::quoted,
};

pub fn task(team: &Team, task: &Task) -> TaskView {
    let (merge, overridden) = match &task.status {
        Status::Done { landing: Landing::Landed { merge, .. }, overridden } => {
            (Some(merge.clone()), overridden.clone())
        }
        Status::Done { overridden, .. } => (None, overridden.clone()),
        _ => (None, None),
    };
    TaskView {
        id: task.spec.id.clone(),
        title: task.spec.title.clone(),
        status: task.status.kind(),
        stage: prompts::pair_stage(team, task),
        detail: prompts::status_detail(team, task),
        landed: task.has_delivered(),
        ready: team.workflow().dispatches_tasks && team.is_ready(task),
        unconfirmed: task.attempt.as_ref().is_some_and(|attempt| attempt.acknowledgement == Acknowledgement::Overdue),
        held: team.is_task_held_by_pause(task),
        held_up_by: task.holdup.as_ref().map(|holdup| holdup.blame.cause),
        flaky: task.checks.iter().filter(|check| check.flaky).map(|check| check.item.clone()).collect(),
        needs: task.spec.needs.clone(),
        attempts: task.attempts,
        worker: task.attempt.as_ref().map(|attempt| team.tabs[&attempt.worker].name.clone()),
        lane: task.lane.as_ref().map(|lane| LanePlace { path: lane.path.clone(), branch: lane.branch.clone() }),
        canonical: task.in_place.is_some(),
        ruled: team.is_run_by_rules(task),
        open_criteria: task
            .checklist_items()
            .into_iter()
            .filter(|item| item.criterion && team.workflow().keeps_checklists && item.state != ItemState::Done)
            .map(|item| item.id)
            .collect(),
        unreviewed_proposal: task.checklist.own.iter().any(|item| item.unreviewed),
        merge,
        revert: team.revert_of(task).map(|revert| revert_view(team, task, revert)),
        overridden,
        weakenings: task.weakenings.clone(),
        warnings: prompts::warnings_of(task),
        without_work: prompts::is_done_without_work(task),
        starting: team
            .has_effect(|effect| matches!(effect, crate::state::Effect::Snapshot { task: id } if *id == task.spec.id)),
        usage: task.usage.values().copied().sum::<Usage>().into(),
        usage_by_attempt: task
            .usage
            .iter()
            .map(|(&attempt, &usage)| AttemptUsage { attempt, usage: usage.into() })
            .collect(),
        started_at: task.started_at,
        stopped_at: task.stopped_at,
    }
}

fn revert_view(team: &Team, task: &Task, revert: &Task) -> RevertView {
    let is_queued = team.waves.holds(&revert.spec.id);
    let state = match revert.status {
        _ if revert.is_final() => RevertState::Reverted,
        Status::Blocked { .. } | Status::Failed { .. } => RevertState::Blocked,
        _ if is_queued && team.waves.obstacle().is_none() => RevertState::Landing,
        Status::Done { .. } if is_queued || revert.is_held_up() || revert.is_made_by_host() => RevertState::Waiting,
        _ => RevertState::WithWorker,
    };
    let dependent =
        |task: &Task| Dependent { id: task.spec.id.clone(), status: task.status.kind(), landed: task.is_merged() };
    RevertView {
        task: revert.spec.id.clone(),
        state,
        detail: prompts::status_detail(team, revert),
        commit: revert.landing().map(|(commit, _)| commit.to_owned()),
        reason: revert.reverts().and_then(|revert| revert.reason.clone()),
        needed_by: team.dependents_of(&task.spec.id).into_iter().map(dependent).collect(),
    }
}

pub fn task_detail(team: &Team, id: &str) -> Result<TaskDetail, Refusal> {
    let found = team.task_named(id)?;
    Ok(TaskDetail {
        task: task(team, found),
        spec: found.spec.clone(),
        checklist: found.checklist_items(),
        checks: found.checks.clone(),
        report: found.report.clone(),
        claim: found.open_claim().cloned(),
        history: found.history.clone(),
    })
}

/// The revisions between which a task's changes are shown.
pub struct DiffRange {
    pub from: String,
    pub to: String,
    /// The task's lane, even if it has been removed. `None` for work in canonical, and for a squash.
    pub lane: Option<Lane>,
    /// The full ref of the branch that the work goes to.
    pub destination: String,
}

/// The files whose changes a reviewer is to read first: the tests that the task declares it rewrites.
pub fn read_first(team: &Team, id: &str) -> Result<Vec<String>, Refusal> {
    Ok(team.task_named(id)?.spec.rewrites_tests.clone())
}

pub fn diff_range(team: &Team, id: &str) -> Result<DiffRange, Refusal> {
    let task = team.task_named(id)?;
    let destination =
        format!("refs/heads/{}", task.onto().filter(|_| !task.is_final()).unwrap_or(&team.config.place.destination));
    let reviewed = task.report.as_ref().and_then(|report| report.commit.clone());
    if let Some(InPlace { base: Some(base) }) = &task.in_place {
        let to = reviewed.filter(|_| task.status != Status::InProgress).unwrap_or(destination.clone());
        return Ok(DiffRange { from: base.clone(), to, lane: None, destination });
    }
    // Git prunes the commits of a squashed lane in time, so the squash itself is shown.
    if let Some((commit, _)) = task.landing().filter(|_| task.squash.is_some()) {
        return Ok(DiffRange { from: format!("{commit}^"), to: commit.to_owned(), lane: None, destination });
    }
    let (from, to) = match (&task.status, reviewed, &task.lane) {
        (Status::Done { landing: Landing::Landed { merge, .. }, .. }, Some(commit), _) => {
            (format!("{merge}^1"), commit)
        }
        (Status::InReview { .. } | Status::Done { landing: Landing::Accepted { .. }, .. }, Some(commit), _) => {
            (destination.clone(), commit)
        }
        (_, _, Some(lane)) => (destination.clone(), format!("refs/heads/{}", lane.branch)),
        _ => {
            return Err(Code::NoLane.because(
                format!("Task {} has no lane, so it has no changes.", task.spec.id),
                format!("See where it stands with `nightcrew task show {}`.", task.spec.id),
            ));
        }
    };
    let removed = || Lane::new(team.config.lane_path(&task.spec.id), String::new(), 0);
    Ok(DiffRange { from, to, lane: Some(task.lane.clone().unwrap_or_else(removed)), destination })
}

pub fn lanes(team: &Team) -> Vec<LaneView> {
    let git = format!("git -C {}", quoted(&team.config.place.repository));
    let view = |task: &Task| {
        let lane = task.lane.as_ref()?;
        let drop_branch = format!("{git} branch -D {}", lane.branch);
        let (state, reason, bytes, command) = match &lane.cleanup {
            None => (LaneState::Active, None, None, None),
            Some(Cleanup::BranchOnly) => {
                (LaneState::BranchOnly, Some("its commits are not merged".into()), None, Some(drop_branch))
            }
            Some(Cleanup::Debt { reason, bytes }) => {
                // Git may have locked the worktree, or have forgotten it half-way through a removal.
                let path = quoted(&lane.path);
                let command =
                    format!("rm -rf -- {path} && {git} worktree remove -ff {path} 2>/dev/null; {drop_branch}");
                (LaneState::Debt, Some(reason.clone()), Some(*bytes), Some(command))
            }
        };
        let (team, task) = (team.config.name.clone(), task.spec.id.clone());
        Some(LaneView {
            team,
            task,
            path: lane.path.clone(),
            branch: lane.branch.clone(),
            state,
            reason,
            bytes,
            command,
        })
    };
    let warm = team.warm.idle.iter().map(|(path, bytes)| LaneView {
        team: team.config.name.clone(),
        task: crate::ids::TaskId(String::new()),
        path: path.clone(),
        branch: String::new(),
        state: LaneState::Warm,
        reason: team.is_tending(path).then(|| "it is being set up".into()),
        bytes: (!team.is_tending(path)).then_some(*bytes),
        command: None,
    });
    team.current_tasks_in_order().into_iter().filter_map(view).chain(warm).collect()
}

/// The task that a request would give to a Worker without tools, and the branch that holds its files.
pub fn toolless_task_to_start<'a>(team: &'a Team, request: &DispatchRequest) -> Option<(&'a TaskSpec, &'a str)> {
    use DispatchRequest::{TaskDispatch, TaskReassign, TaskRespawn};
    let (TaskDispatch { id, .. } | TaskRespawn { id, .. } | TaskReassign { id, .. }) = request else { return None };
    let (task, settings) = (team.find_task(id)?, &team.config.settings);
    let provider = match (request, &task.attempt) {
        (TaskReassign { tab, .. }, _) => team.open_agent_named(tab).ok()?.provider.clone(),
        (TaskRespawn { .. }, Some(attempt)) => team.tabs[&attempt.worker].provider.clone(),
        _ => settings.provider_for(Role::Worker, Some(&task.spec)).0,
    };
    let branch = task
        .lane
        .as_ref()
        .filter(|lane| lane.base.is_some())
        .map_or(&team.config.place.destination, |lane| &lane.branch);
    let could_start = team.peer_for(&task.spec).is_none()
        && matches!(task.status, Status::Pending | Status::Blocked { .. } | Status::Failed { .. })
        && team.unmet_needs(task).next().is_none();
    (could_start && !settings.providers.get(&provider)?.tools).then_some((&task.spec, branch))
}
