//! Answers the requests that change nothing, from the Teams' committed state and the store's records.

use std::sync::Arc;

use jiff::Timestamp;
use nightcrew_core::{
    api::{
        Call, Caller, Code, Request,
        view::{CronView, DiffView, GoView, LaneState, LaneView, ParkedView, RecapView, StatusView},
    },
    authorize,
    ids::TeamId,
    limits, require_open,
    state::{InboxEntry, Record, RoundRecord, RunRecord, Team, Turn},
    views,
};

use nightcrew_schedules::Moment;

use super::{Answer, Daemon, Origin, is_overview, text};
use crate::checkouts::git_for;

impl Daemon {
    pub(super) async fn read(&self, origin: &Origin, call: Call) -> Answer {
        let (daemon, mut teams, mut waits, mut clocks) = (self.view(), Vec::new(), Vec::new(), Vec::new());
        let is_all = call.team.is_none() && matches!(origin, Origin::Owner) && is_overview(&call.request);
        // What a closed Team has left behind is still the owner's to see.
        let outlasts_close =
            matches!(call.request, Request::Events { .. } | Request::Inbox | Request::LaneList | Request::Recap { .. });
        for (team, awake) in self.snapshots(origin, &call).await? {
            authorize(&team, &origin.toward(Some(&team.charter.id)), &call.request)?;
            match require_open(&team) {
                Err(_) if outlasts_close => {}
                Err(_) if is_all => continue,
                other => other?,
            }
            if let Request::Why { task } = &call.request {
                waits.extend(views::why(&team, task.as_deref(), &self.capacity.context_for(&team.charter.id, awake))?);
            }
            clocks.push(awake);
            teams.push(team);
        }
        let mut parked = self.parked.list();
        parked.retain(|parked| is_all || teams.iter().any(|team| team.charter.id == parked.id));
        match call.request {
            Request::Status | Request::Glance => {
                let view = if matches!(call.request, Request::Glance) { views::glance } else { views::team };
                let (registry, shown) = (self.registry(), teams.iter().map(Arc::as_ref).collect::<Vec<_>>());
                let workspaces = registry.workspaces.values().map(|workspace| views::workspace(workspace, &shown));
                let workspaces = workspaces.filter(|workspace| is_all || !workspace.teams.is_empty()).collect();
                text(StatusView {
                    daemon,
                    // Each Team is dropped once its view is made, so only one archive is in memory at a time.
                    teams: teams.into_iter().zip(clocks).map(|(team, awake)| view(&team, awake)).collect(),
                    parked,
                    workspaces,
                    closed: registry.recently_closed().count(),
                })
            }
            Request::Events { after, wait } => {
                self.events(after, wait, (!is_all).then(|| teams[0].charter.id.clone())).await
            }
            Request::Recap { since } => self.recap(teams.into_iter().zip(clocks).collect(), parked, since).await,
            Request::CronList => text(
                teams
                    .iter()
                    .flat_map(|team| team.crons.values().map(|cron| CronView::new(&team.charter.name, cron)))
                    .collect::<Vec<_>>(),
            ),
            Request::BlueprintList => text(teams.iter().flat_map(|team| views::blueprints(team)).collect::<Vec<_>>()),
            Request::Inbox => self.inbox(&teams).await,
            Request::Why { .. } => text(parked.iter().map(ParkedView::as_wait).chain(waits).collect::<Vec<_>>()),
            Request::NoticeList => {
                let stored = teams.iter().flat_map(|team| views::notices(team));
                text(parked.iter().map(ParkedView::as_notice).chain(stored).collect::<Vec<_>>())
            }
            Request::LaneList => {
                let lanes = teams.iter().flat_map(|team| views::lanes(team));
                text(lanes.filter(still_exists).collect::<Vec<_>>())
            }
            request => self.read_team(&teams[0], &origin.toward(Some(&teams[0].charter.id)), request).await,
        }
    }

    async fn read_team(&self, team: &Team, caller: &Caller, request: Request) -> Answer {
        match request {
            Request::Standing => text(views::standing(team, caller)?),
            Request::ConfigShow => text(views::config(team)),
            Request::PlanShow => text(views::plan(team)),
            Request::PlanExport => text(views::plan_file(team)),
            Request::TaskShow { id } => text(views::task_detail(team, &id)?),
            Request::TaskDiff { id } => diff(team, &id).await,
            Request::TabShow { tab } => text(views::tab(team, team.tab_named(&tab)?)),
            Request::CuratorRounds { last } => {
                let (id, last) = (team.charter.id.clone(), last.min(limits::TURNS));
                let past = self.store.read(move |database| database.records::<RoundRecord>(&id, Record::ROUNDS, last));
                let running = team.curator.round.iter().map(|round| round.record.clone());
                text(past.await?.into_iter().chain(running).collect::<Vec<_>>())
            }
            Request::ChecklistShow { of } => text(nightcrew_core::checklist(team, caller, of.as_deref())?),
            Request::GoalShow { tab } => text(views::goal_view(team, views::steerable_agent(team, &tab)?)?),
            Request::NextShow { tab } => text(views::suggestion(team, views::steerable_agent(team, &tab)?)),
            Request::GoList => text(team.gos.values().map(GoView::from).collect::<Vec<_>>()),
            Request::BlueprintHistory { name, last } => {
                let running = views::run_so_far(team, team.blueprint_named(&name)?);
                let (id, shelf, last) = (team.charter.id.clone(), Record::runs_of(&name), last.min(limits::TURNS));
                let mut runs =
                    self.store.read(move |database| database.records::<RunRecord>(&id, &shelf, last)).await?;
                // The run may have ended since the snapshot, and then is among the records already.
                runs.extend(running.filter(|running| runs.iter().all(|run| run.number != running.number)));
                text(&runs[runs.len().saturating_sub(last)..])
            }
            Request::TabTurns { tab, last } => {
                let (id, shelf) = (team.charter.id.clone(), Record::turns_of(team.tab_named(&tab)?.id));
                text(
                    self.store
                        .read(move |database| database.records::<Turn>(&id, &shelf, last.min(limits::TURNS)))
                        .await?,
                )
            }
            _ => Err(Code::BadRequest.because("That request reads no Team.", "See `nightcrew --help`.")),
        }
    }

    async fn events(&self, mut after: u64, wait: bool, team: Option<TeamId>) -> Answer {
        let mut newest = self.store.newest_event.clone();
        loop {
            let (searched, team) = (*newest.borrow_and_update(), team.clone());
            let page = self.store.read(move |database| database.events(after, team.as_ref())).await?;
            if !page.is_empty() || !wait || newest.changed().await.is_err() {
                return text(page);
            }
            after = after.max(searched);
        }
    }

    async fn recap(&self, teams: Vec<(Arc<Team>, Moment)>, parked: Vec<ParkedView>, since: Timestamp) -> Answer {
        let events = self.store.read(move |database| database.events_since(since, views::recap_ignores)).await?;
        let until = Timestamp::now();
        let of = |(team, awake): (Arc<Team>, Moment)| {
            let mut recap =
                views::recap(&team, awake, events.get(&team.charter.id).map_or(&[], Vec::as_slice), (since, until))?;
            recap.debt.retain(still_exists);
            Some(recap)
        };
        text(RecapView { since, until, teams: teams.into_iter().filter_map(of).collect(), parked })
    }

    async fn inbox(&self, teams: &[Arc<Team>]) -> Answer {
        let mut all: Vec<InboxEntry> = Vec::new();
        for id in teams.iter().map(|team| team.charter.id.clone()) {
            all.extend(
                self.store.read(move |database| database.records::<InboxEntry>(&id, Record::INBOX, usize::MAX)).await?,
            );
        }
        if teams.len() > 1 {
            all.sort_by_key(|entry| entry.at);
        }
        text(all)
    }
}

/// Leaves out a lane that was kept as debt, if the owner has removed it by hand.
fn still_exists(lane: &LaneView) -> bool {
    lane.state != LaneState::Debt || lane.path.exists()
}

async fn diff(team: &Team, id: &str) -> Answer {
    let (from, to) = views::diff_range(team, id)?;
    let git = git_for(&team.charter);
    let failed =
        |error| Code::GitFailed.because(format!("{error}"), "See whether the lane is ready: `nightcrew lane list`.");
    let mut diff = git.diff(&from, &to).await.map_err(failed)?;
    let cut = diff.len() > limits::FILE;
    diff.truncate(diff.floor_char_boundary(limits::FILE));
    text(DiffView { from, to, diff, cut })
}
