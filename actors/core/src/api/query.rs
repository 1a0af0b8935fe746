//! Views of a Team. Nothing here changes one.

use nightcrew_schedules::Moment;

use super::{
    Code, PlanFile, Refusal,
    spending::{AttemptUsage, SpendingView},
    view::{
        CronView, CuratorMode, CuratorView, GoView, LanePlace, LaneState, LaneView, NoticeView, PeerView, PlanView,
        TabView, TaskDetail, TaskView, TeamView, WorkspaceView,
    },
};
use crate::{
    Caller, prompts,
    state::{
        Acknowledgement, Cleanup, Cron, Go, Health, InPlace, ItemState, Landing, Leg, Oversight, Peer, PlanState,
        Reach, Role, Status, Tab, Task, TaskSpec, Team, Usage, Workspace,
    },
};

/// A complete plan with more tasks than this is only counted in a glance.
const GLANCED_TASKS: usize = 50;

pub fn team(team: &Team, now: Moment) -> TeamView {
    team_with(team, plan(team), now)
}

/// What people look at often. Its cost does not grow with what is finished.
pub fn glance(team: &Team, now: Moment) -> TeamView {
    match team.plan.state == PlanState::Complete && team.plan_size() > GLANCED_TASKS {
        true => team_with(team, PlanView { unlisted: Some(team.plan_size()), ..plan_with(team, Vec::new()) }, now),
        false => team_with(team, plan(team), now),
    }
}

fn team_with(team: &Team, plan: PlanView, now: Moment) -> TeamView {
    TeamView {
        id: team.charter.id.clone(),
        name: team.charter.name.clone(),
        repository: team.charter.place.repository.clone(),
        destination: team.charter.place.destination.clone(),
        git_folder: team.charter.place.git_folder.clone(),
        canonical: team.charter.canonical(),
        subfolder: team.charter.place.subfolder.clone(),
        contracts: team.charter.settings.contracts.clone(),
        side_tasks: side_tasks(team),
        blueprints: super::blueprints::all(team),
        orchestrator: team.seat(),
        plan,
        tabs: team.tabs.current().values().filter(|each| !each.is_gone()).map(|each| tab(team, each)).collect(),
        crons: team.crons.values().map(|each| cron(team, each)).collect(),
        curator: curator(team),
        notices: notices(team),
        moves: super::why::owners_moves(team, now),
        spending: SpendingView::of(team, now),
    }
}

fn side_tasks(team: &Team) -> Vec<TaskView> {
    let runs: Vec<u64> =
        team.blueprints.values().filter_map(|blueprint| Some(blueprint.running.as_ref()?.number)).collect();
    let is_shown = |task: &&Task| {
        !task.is_planned() && task.run_number().map_or(!task.is_final(), |number| runs.contains(&number))
    };
    team.current_tasks_in_order().into_iter().filter(is_shown).map(|each| task(team, each)).collect()
}

pub fn peer(peer: &Peer, reach: &Reach) -> PeerView {
    let offer = if let Reach::Up(offer) = reach { Some(offer) } else { None };
    PeerView {
        name: peer.name.clone(),
        command: peer.command.clone(),
        reachable: offer.is_some(),
        error: if let Reach::Down(error) = reach { Some(error.clone()) } else { None },
        access: offer.map(|offer| offer.access),
        knows_us_as: offer.map(|offer| offer.knows_us_as.clone()),
        version: offer.map(|offer| offer.version.clone()),
        program: offer.map(|offer| offer.program.clone()),
        free: offer.map(|offer| offer.free),
        providers: offer.iter().flat_map(|offer| offer.providers.keys().cloned()).collect(),
    }
}

pub fn go(go: &Go) -> GoView {
    let Go { number, what, asker, task, state, at } = go.clone();
    GoView { number, what, asker: asker.to_string(), task, state, at }
}

pub fn workspace(workspace: &Workspace, teams: &[&Team]) -> WorkspaceView {
    let own = teams.iter().filter(|team| team.is_open() && team.charter.place.git_folder == workspace.git_folder);
    let tabs = |team: &&Team| -> Vec<String> {
        team.tabs.current().values().filter(|tab| !tab.is_gone()).map(|tab| tab_id(team, tab)).collect()
    };
    let (mut tab_order, wanted): (Vec<String>, _) = (own.clone().flat_map(tabs).collect(), &workspace.layout.tab_order);
    tab_order.sort_by_key(|id| wanted.iter().position(|placed| placed == id).unwrap_or(usize::MAX));
    WorkspaceView {
        folders: workspace.folders.clone(),
        teams: own.map(|team| team.charter.id.clone()).collect(),
        tab_order,
        panels: workspace.layout.panels.clone(),
    }
}

fn tab_id(team: &Team, tab: &Tab) -> String {
    format!("{}-{}", team.charter.id, tab.id)
}

pub fn curator(team: &Team) -> CuratorView {
    let curator = &team.curator;
    let (mode, next_at) = match curator.settings.mode {
        Oversight::Heartbeat => (CuratorMode::Heartbeat, curator.beat_due),
        Oversight::Curator if curator.has_failed => (CuratorMode::Fallback, curator.round_due),
        Oversight::Curator => (CuratorMode::Curator, curator.round_due),
    };
    CuratorView {
        mode,
        next_at: next_at.filter(|_| curator.is_on_duty),
        heartbeat_at: curator.beat_due.filter(|_| curator.is_on_duty),
        cadence: curator.cadence.wait(),
        every: curator.settings.every,
        running: curator.round.as_ref().map(|round| round.record.number),
    }
}

pub fn plan(team: &Team) -> PlanView {
    plan_with(team, team.plan_in_order().into_iter().map(|each| task(team, each)).collect())
}

fn plan_with(team: &Team, tasks: Vec<TaskView>) -> PlanView {
    PlanView {
        state: team.plan.state,
        goal: team.plan.goal.clone(),
        spec: team.plan.spec.clone(),
        planner: team.plan.planner.map(|id| team.tabs[&id].name.clone()),
        release: team.plan.release.clone(),
        check: team.charter.settings.check.clone(),
        suite: team.plan.suite.clone(),
        error: team
            .plan
            .pair
            .as_ref()
            .and_then(|pair| if let Leg::Undelivered { error } = &pair.leg { error.clone() } else { None }),
        tasks,
        unlisted: None,
    }
}

pub fn plan_file(team: &Team) -> PlanFile {
    let kept = team.plan_in_order().into_iter().filter(|task| task.status != Status::Cancelled);
    PlanFile {
        goal: Some(team.plan.goal.clone()),
        spec: Some(team.plan.spec.clone()).filter(|spec| !spec.is_empty()),
        acceptance: None,
        defaults: None,
        tasks: kept.map(|task| task.spec.clone().into()).collect(),
    }
}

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
        status: task.status.word(),
        stage: prompts::pair_stage(team, task),
        detail: prompts::status_detail(team, task),
        landed: task.has_delivered(),
        ready: team.workflow().dispatches_tasks && team.is_ready(task),
        unconfirmed: task.attempt.as_ref().is_some_and(|attempt| attempt.acknowledgement == Acknowledgement::Overdue),
        held_up_by: task.holdup.as_ref().map(|holdup| holdup.blame.cause),
        flaky: task.checks.iter().filter(|check| check.flaky).map(|check| check.item.clone()).collect(),
        needs: task.spec.needs.clone(),
        attempts: task.attempts,
        worker: task.attempt.as_ref().map(|attempt| team.tabs[&attempt.worker].name.clone()),
        lane: task.lane.as_ref().map(|lane| LanePlace { path: lane.path.clone(), branch: lane.branch.clone() }),
        canonical: task.in_place.is_some(),
        ruled: team.is_ruled(task),
        open_criteria: task
            .checklist_items()
            .into_iter()
            .filter(|item| item.criterion && team.workflow().keeps_checklists && item.state != ItemState::Done)
            .map(|item| item.id)
            .collect(),
        unreviewed_proposal: task.checklist.own.iter().any(|item| item.unreviewed),
        merge,
        overridden,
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

/// The two revisions between which a task's changes lie: what was or would be reviewed, and what it left from.
pub fn diff_range(team: &Team, id: &str) -> Result<(String, String), Refusal> {
    let task = team.task_named(id)?;
    let destination =
        format!("refs/heads/{}", task.onto().filter(|_| !task.is_final()).unwrap_or(&team.charter.place.destination));
    let reviewed = task.report.as_ref().and_then(|report| report.commit.clone());
    if let Some(InPlace { base: Some(base) }) = &task.in_place {
        return Ok((base.clone(), reviewed.filter(|_| task.status != Status::InProgress).unwrap_or(destination)));
    }
    match (&task.status, reviewed, &task.lane) {
        (Status::Done { landing: Landing::Landed { merge, .. }, .. }, Some(commit), _) => {
            Ok((format!("{merge}^1"), commit))
        }
        (Status::InReview { .. } | Status::Done { landing: Landing::Accepted { .. }, .. }, Some(commit), _) => {
            Ok((destination, commit))
        }
        (_, _, Some(lane)) => Ok((destination, format!("refs/heads/{}", lane.branch))),
        _ => Err(Code::NoLane.because(
            format!("Task {} has no lane, so it has no changes.", task.spec.id),
            format!("See where it stands with `nightcrew task show {}`.", task.spec.id),
        )),
    }
}

pub fn tab(team: &Team, tab: &Tab) -> TabView {
    let shell = tab.shell.as_ref();
    let current = shell.and_then(|shell| shell.current.as_ref());
    let running = shell.and_then(|shell| shell.typed.as_ref()).or(current.and_then(|current| current.started.as_ref()));
    let (held, duty) = (team.task_held_by(tab), tab.duty.as_ref());
    TabView {
        id: tab_id(team, tab),
        peer: tab.remote.as_ref().map(|remote| remote.peer.clone()),
        reachable: tab.remote.as_ref().map(|remote| team.offer_of(&remote.peer).is_some()),
        transferring: tab.transfer().is_some(),
        code: matches!(tab.role, Role::Lead | Role::Challenger).then(|| team.charter.code()),
        goal: super::steering::goal(team, tab).ok(),
        next: (team.charter.settings.suggestions.is_some() && tab.can_be_steered())
            .then(|| super::steering::next(team, tab)),
        kind: held.map_or_else(|| duty?.kind.clone(), |task| task.spec.kind.clone()),
        checklist: held.map(Task::checklist_items).or_else(|| Some(duty?.checklist.own.clone())).unwrap_or_default(),
        name: tab.name.clone(),
        role: tab.role,
        state: prompts::tab_state(team, tab),
        session: (shell.is_none() && !tab.is_runner()).then(|| tab.session.clone()),
        // One of another machine's would name some other process here.
        pid: tab.launch.as_ref().filter(|_| tab.remote.is_none()).and_then(|launch| launch.pid),
        provider: tab.provider.clone(),
        model: tab.model.clone(),
        task: tab.task.clone(),
        queued: shell.map_or_else(|| team.queued_for(tab.id).count(), |shell| shell.queue.len()),
        launch: team.screen_of(tab).cloned(),
        owner: shell.map(|shell| shell.opener.to_string()),
        timeout: shell.and_then(|shell| shell.bound),
        failure: shell.and_then(|shell| shell.failure.clone()),
        command: running.map(|started| started.command.clone()),
        ready: current.filter(|current| current.run.health.is_some()).map(|current| current.health == Health::Passed),
    }
}

pub fn cron(team: &Team, cron: &Cron) -> CronView {
    let spec = cron.spec.clone();
    CronView {
        team: team.charter.name.clone(),
        name: spec.name,
        line: spec.line,
        zone: spec.zone,
        action: spec.action,
        missed: spec.missed,
        enabled: cron.next_at.is_some(),
        next_at: cron.next_at,
        last: cron.last.clone(),
        skipped: cron.skipped,
    }
}

pub fn notices(team: &Team) -> Vec<NoticeView> {
    team.notices.values().map(|each| NoticeView::new(&team.charter.name, each)).collect()
}

pub fn lanes(team: &Team) -> Vec<LaneView> {
    let git = format!("git -C {}", prompts::quoted(&team.charter.place.repository));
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
                let path = prompts::quoted(&lane.path);
                let command =
                    format!("rm -rf -- {path} && {git} worktree remove -ff {path} 2>/dev/null; {drop_branch}");
                (LaneState::Debt, Some(reason.clone()), Some(*bytes), Some(command))
            }
        };
        let (team, task) = (team.charter.name.clone(), task.spec.id.clone());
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
    team.current_tasks_in_order().into_iter().filter_map(view).collect()
}

/// The task that a request would give to a Worker without tools, and the branch that holds its files.
pub fn context_needed<'a>(team: &'a Team, request: &super::Request) -> Option<(&'a TaskSpec, &'a str)> {
    use super::Request::{TaskDispatch, TaskReassign, TaskRespawn};
    let (TaskDispatch { id, .. } | TaskRespawn { id, .. } | TaskReassign { id, .. }) = request else { return None };
    let (task, settings) = (team.find_task(id)?, &team.charter.settings);
    let provider = match (request, &task.attempt) {
        (TaskReassign { tab, .. }, _) => team.open_agent_named(tab).ok()?.provider.clone(),
        (TaskRespawn { .. }, Some(attempt)) => team.tabs[&attempt.worker].provider.clone(),
        _ => settings.cast(Role::Worker, Some(&task.spec)).0,
    };
    let branch = task
        .lane
        .as_ref()
        .filter(|lane| lane.base.is_some())
        .map_or(&team.charter.place.destination, |lane| &lane.branch);
    let could_start = task.spec.peer.is_none()
        && matches!(task.status, Status::Pending | Status::Blocked { .. } | Status::Failed { .. })
        && team.unmet_needs(task).next().is_none();
    (could_start && !settings.providers.get(&provider)?.tools).then_some((&task.spec, branch))
}

/// The caller's role and where its work stands.
pub fn standing(team: &Team, caller: &Caller) -> Result<String, Refusal> {
    Ok(match caller.tab(team)? {
        Some(tab) => prompts::standing(team, tab),
        None => prompts::board(team),
    })
}
