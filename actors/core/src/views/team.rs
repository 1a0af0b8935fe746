//! Builds the views of a Team, its plan, its peers and its workspace.

use nightcrew_schedules::Moment;

use super::{
    outcome::closing,
    tab::{tab, tab_id},
    task::task,
    why::owners_moves,
};
use crate::{
    api::{
        Caller,
        view::{
            BlueprintView, CronView, CuratorMode, CuratorView, LimitView, NoticeView, PeerView, PlanView, SandboxView,
            SpendingView, TaskView, TeamView, WorkspaceView,
        },
    },
    prompts,
    refusal::Refusal,
    state::{
        Author, LinkState, Measure, Oversight, PairPhase, Peer, PlanState, ProviderWait, Subject, Tab, Task, Team,
        Workspace,
    },
};

/// A complete plan with more tasks than this is only counted in a glance.
const GLANCED_TASKS: usize = 50;

pub fn team(team: &Team, now: Moment) -> TeamView {
    team_with(team, plan(team), now)
}

/// Like [`team`], but omits the tasks of a large completed plan, so that frequent polling stays cheap.
pub fn glance(team: &Team, now: Moment) -> TeamView {
    match team.plan.state == PlanState::Complete && team.plan_size() > GLANCED_TASKS {
        true => team_with(team, PlanView { unlisted: Some(team.plan_size()), ..plan_with(team, Vec::new()) }, now),
        false => team_with(team, plan(team), now),
    }
}

fn team_with(team: &Team, plan: PlanView, now: Moment) -> TeamView {
    TeamView {
        id: team.config.id.clone(),
        name: team.config.name.clone(),
        repository: team.config.place.repository.clone(),
        destination: team.config.place.destination.clone(),
        git_folder: team.config.place.git_folder.clone(),
        canonical: team.config.canonical(),
        subfolder: team.config.place.subfolder.clone(),
        contracts: team.config.settings.contracts.clone(),
        side_tasks: side_tasks(team),
        blueprints: blueprints(team),
        orchestrator: team.seat(),
        plan,
        tabs: team.tabs.current().values().filter(|each| !each.is_gone()).map(|each| tab(team, each)).collect(),
        crons: team.crons.values().map(|each| CronView::new(&team.config.name, each)).collect(),
        curator: curator(team),
        notices: notices(team),
        moves: owners_moves(team, now),
        spending: spending(team, now),
        sandbox: sandbox(team),
        pull_request: super::forge::pull_request(team),
    }
}

pub(super) fn sandbox(team: &Team) -> SandboxView {
    let settings = Some(&team.config.settings.sandbox).filter(|settings| settings.enabled);
    let is_outdated = |tab: &&Tab| {
        let is_the_owners = tab.shell.as_ref().is_some_and(|shell| shell.opener == Author::Owner);
        !is_the_owners && tab.live().is_some_and(|launch| launch.sandbox.as_ref().map(|own| &own.settings) != settings)
    };
    SandboxView {
        enabled: settings.is_some(),
        network: settings.and_then(|settings| settings.network.clone()),
        outdated: team.open_tabs().filter(is_outdated).map(|tab| tab.name.clone()).collect(),
    }
}

fn side_tasks(team: &Team) -> Vec<TaskView> {
    let runs: Vec<u64> =
        team.blueprints.values().filter_map(|blueprint| Some(blueprint.running.as_ref()?.number)).collect();
    let is_shown = |task: &&Task| {
        !task.is_planned()
            && !task.is_a_builders_lane()
            && task.run_number().map_or(!task.is_final(), |number| runs.contains(&number))
    };
    team.current_tasks_in_order().into_iter().filter(is_shown).map(|each| task(team, each)).collect()
}

pub fn plan(team: &Team) -> PlanView {
    PlanView {
        verdict: team.plan.state.has_ended().then(|| prompts::verdict(team)),
        ..plan_with(team, team.plan_in_order().into_iter().map(|each| task(team, each)).collect())
    }
}

fn plan_with(team: &Team, tasks: Vec<TaskView>) -> PlanView {
    PlanView {
        state: team.plan.state,
        goal: team.plan.goal.clone(),
        spec: team.plan.spec.clone(),
        planner: team.plan.planner.map(|id| team.tabs[&id].name.clone()),
        release: team.plan.release.clone(),
        check: team.config.settings.check.clone(),
        suite: team.plan.suite.clone(),
        error: team
            .plan
            .pair
            .as_ref()
            .and_then(|pair| if let PairPhase::Undelivered { error } = &pair.phase { error.clone() } else { None }),
        tasks,
        closing: closing(team),
        verdict: None,
        unlisted: None,
        awaits_approval: team.plan.awaits_the_owner(),
    }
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

/// Questions come first, and then the rest, oldest first. The word that a plan has ended is only for the notify command.
pub fn notices(team: &Team) -> Vec<NoticeView> {
    let shown = team.notices.values().filter(|notice| notice.subject != Subject::Ended);
    let mut views: Vec<NoticeView> = shown.map(|each| notice(team, each)).collect();
    views.sort_by_key(|view| view.asker.is_none());
    views
}

fn notice(team: &Team, notice: &crate::state::Notice) -> NoticeView {
    let (task, tab) = notice.subject.task_and_tab();
    let tab = tab.and_then(|id| team.tabs.current().get(&id));
    NoticeView {
        task: task.or(tab.and_then(|tab| tab.task.as_ref())).cloned(),
        tab: tab.map(|tab| tab.name.clone()),
        ..NoticeView::new(&team.config.name, notice)
    }
}

pub fn blueprints(team: &Team) -> Vec<BlueprintView> {
    team.blueprints.values().map(|blueprint| BlueprintView::new(&team.config.name, blueprint)).collect()
}

pub fn spending(team: &Team, now: Moment) -> SpendingView {
    let spending = &team.spending;
    let limit = |(provider, wait): (&String, &ProviderWait)| {
        Some(LimitView { provider: provider.clone(), until: wait.until?, trouble: wait.trouble })
    };
    SpendingView {
        usage: spending.total().into(),
        usage_by_role: spending.by_role.iter().map(|(role, usage)| (*role, (*usage).into())).collect(),
        elapsed_ms: spending.used(Measure::Time, now),
        budget: spending.budget,
        budget_spent: spending.is_spent,
        limits: spending.limits.iter().filter_map(limit).collect(),
    }
}

pub fn peer(peer: &Peer, reach: &LinkState) -> PeerView {
    let offer = if let LinkState::Up(offer) = reach { Some(offer) } else { None };
    PeerView {
        name: peer.name.clone(),
        command: peer.command.clone(),
        reachable: offer.is_some(),
        error: if let LinkState::Down(error) = reach { Some(error.clone()) } else { None },
        access: offer.map(|offer| offer.access),
        knows_us_as: offer.map(|offer| offer.knows_us_as.clone()),
        version: offer.map(|offer| offer.version.clone()),
        program: offer.map(|offer| offer.program.clone()),
        free: offer.map(|offer| offer.free),
        providers: offer.iter().flat_map(|offer| offer.providers.keys().cloned()).collect(),
    }
}

pub fn workspace(workspace: &Workspace, teams: &[&Team]) -> WorkspaceView {
    let own = teams.iter().filter(|team| team.is_open() && team.config.place.git_folder == workspace.git_folder);
    let tabs = |team: &&Team| -> Vec<String> {
        team.tabs.current().values().filter(|tab| !tab.is_gone()).map(|tab| tab_id(team, tab)).collect()
    };
    let (mut tab_order, wanted): (Vec<String>, _) = (own.clone().flat_map(tabs).collect(), &workspace.layout.tab_order);
    tab_order.sort_by_key(|id| wanted.iter().position(|placed| placed == id).unwrap_or(usize::MAX));
    WorkspaceView {
        folders: workspace.folders.clone(),
        teams: own.map(|team| team.config.id.clone()).collect(),
        tab_order,
        panels: workspace.layout.panels.clone(),
    }
}

/// The caller's role and where its work stands.
pub fn standing(team: &Team, caller: &Caller) -> Result<String, Refusal> {
    Ok(match caller.tab(team)? {
        Some(tab) => prompts::standing(team, tab),
        None => prompts::board(team),
    })
}
