//! Answers the requests that read all Teams, from their committed state and the store's records.

use std::sync::Arc;

use jiff::Timestamp;
use nightcrew_core::{
    api::{
        Call, Overview, Refusal,
        view::{
            CronView, IntakeView, LaneState, LaneView, NoticeView, ParkedView, PhoneView, RecapView, StatusView,
            TeamRecap, WebView,
        },
    },
    authorize,
    ids::TeamId,
    require_open,
    state::{InboxEntry, Record, Team},
    views,
};
use nightcrew_schedules::Moment;

use super::{Answer, Daemon, Origin, is_overview, text};

/// The most plans of one pair in a recap, besides its present one.
const EARLIER_PLANS: usize = 1000;

/// The Teams that one overview is about.
struct Shown {
    /// Each with the reading of its clock.
    teams: Vec<(Arc<Team>, Moment)>,
    parked: Vec<ParkedView>,
    /// Whether the owner has asked about all Teams.
    is_all: bool,
    /// These three are empty unless `is_all`.
    intakes: Vec<IntakeView>,
    phone: Option<PhoneView>,
    web: Option<WebView>,
}

impl Shown {
    fn notices_of_phone_and_web(&self) -> impl Iterator<Item = NoticeView> {
        self.phone.iter().filter_map(PhoneView::as_notice).chain(self.web.iter().filter_map(WebView::as_notice))
    }
}

impl Daemon {
    pub(super) async fn overview(&self, origin: &Origin, call: &Call, request: &Overview) -> Answer {
        let daemon = self.view();
        let mut shown = self.shown(origin, call, request).await?;
        let teams: Vec<Arc<Team>> = shown.teams.iter().map(|(team, _)| team.clone()).collect();
        match request {
            Overview::Status | Overview::Glance => {
                let view = if matches!(request, Overview::Glance) { views::glance } else { views::team };
                let (registry, teams) = (self.registry(), teams.iter().map(Arc::as_ref).collect::<Vec<_>>());
                let workspaces = registry.workspaces.values().map(|workspace| views::workspace(workspace, &teams));
                let workspaces = workspaces.filter(|workspace| shown.is_all || !workspace.teams.is_empty()).collect();
                let teams = self.view_each(&mut shown, view).await?;
                text(StatusView {
                    daemon,
                    teams,
                    parked: shown.parked,
                    workspaces,
                    closed: registry.recently_closed().count(),
                    intakes: shown.intakes,
                    phone: shown.phone,
                    web: shown.web,
                    guests: if shown.is_all { crate::hosting::guests(&self.home) } else { Vec::new() },
                })
            }
            Overview::Why { task } => {
                let why = |team: &Team, awake| {
                    views::why(team, task.as_deref(), &self.capacity.context_for(&team.config.id, awake))
                };
                let waits = self.view_each(&mut shown, why).await?.into_iter().collect::<Result<Vec<_>, _>>()?;
                text(
                    shown
                        .parked
                        .iter()
                        .map(ParkedView::as_wait)
                        .chain(shown.intakes.iter().map(IntakeView::as_wait))
                        .chain(shown.phone.iter().filter_map(PhoneView::as_wait))
                        .chain(shown.web.iter().filter_map(WebView::as_wait))
                        .chain(waits.concat())
                        .collect::<Vec<_>>(),
                )
            }
            &Overview::Recap { since } => self.recap(shown, since).await,
            &Overview::Events { after, wait } => {
                self.events(after, wait, (!shown.is_all).then(|| teams[0].config.id.clone())).await
            }
            Overview::Inbox => self.inbox(&teams).await,
            Overview::CronList => {
                let of = |team: &Arc<Team>| {
                    team.crons.values().map(|cron| CronView::new(&team.config.name, cron)).collect::<Vec<_>>()
                };
                text(teams.iter().flat_map(of).collect::<Vec<_>>())
            }
            Overview::BlueprintList => text(teams.iter().flat_map(|team| views::blueprints(team)).collect::<Vec<_>>()),
            Overview::NoticeList => {
                let stored = teams.iter().flat_map(|team| views::notices(team));
                text(
                    shown
                        .parked
                        .iter()
                        .map(ParkedView::as_notice)
                        .chain(shown.intakes.iter().filter_map(IntakeView::as_notice))
                        .chain(shown.notices_of_phone_and_web())
                        .chain(stored)
                        .collect::<Vec<_>>(),
                )
            }
            Overview::LaneList => {
                text(teams.iter().flat_map(|team| views::lanes(team)).filter(still_exists).collect::<Vec<_>>())
            }
        }
    }

    async fn shown(&self, origin: &Origin, call: &Call, request: &Overview) -> Result<Shown, Refusal> {
        let is_all = call.team.is_none() && matches!(origin, Origin::Owner) && is_overview(&call.request);
        // What a closed Team has left behind is still the owner's to see.
        let outlasts_close =
            matches!(request, Overview::Events { .. } | Overview::Inbox | Overview::LaneList | Overview::Recap { .. });
        let mut teams = Vec::new();
        for (team, awake) in self.snapshots(origin, call).await? {
            authorize(&team, &origin.toward(Some(&team.config.id)), request.kind())?;
            match require_open(&team) {
                Err(_) if outlasts_close => {}
                Err(_) if is_all => continue,
                other => other?,
            }
            teams.push((team, awake));
        }
        let mut parked = self.parked.list();
        parked.retain(|parked| is_all || teams.iter().any(|(team, _)| team.config.id == parked.id));
        Ok(Shown {
            teams,
            parked,
            is_all,
            phone: self.phone.view.borrow().clone().filter(|_| is_all),
            web: Some(self.page.view()).filter(|web| is_all && web.listen.is_some()),
            intakes: if is_all { self.intake_views() } else { Vec::new() },
        })
    }

    /// Takes the Teams one at a time, so that only one archive is in memory. Two at once would also be slower: the
    /// daemon's threads share one heap, and would wait for its lock. Among all Teams, one whose archive cannot be read
    /// is listed as parked, so that it hides no other.
    async fn view_each<T>(&self, shown: &mut Shown, view: impl Fn(&Team, Moment) -> T) -> Result<Vec<T>, Refusal> {
        let mut views = Vec::new();
        for (team, awake) in &shown.teams {
            match self.store.with_archives(team, |team| view(team, *awake)).await {
                Ok(view) => views.push(view),
                Err(error) if !shown.is_all => return Err(error.into()),
                Err(_) if shown.parked.iter().any(|parked| parked.id == team.config.id) => {}
                Err(error) => shown.parked.push(ParkedView {
                    id: team.config.id.clone(),
                    name: team.config.name.clone(),
                    since: Timestamp::now(),
                    reason: format!("its finished tasks or tabs cannot be read: {error}"),
                }),
            }
        }
        Ok(views)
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

    async fn recap(&self, mut shown: Shown, since: Timestamp) -> Answer {
        let events = self.store.read(move |database| database.events_since(since, views::recap_ignores)).await?;
        let until = Timestamp::now();
        let of = |team: &Team, awake: Moment| {
            let mut recap =
                views::recap(team, awake, events.get(&team.config.id).map_or(&[], Vec::as_slice), (since, until))?;
            recap.debt.retain(still_exists);
            recap.quotations().for_each(|text| *text = team.config.redacted(text, nightcrew_workers::secrets::redact));
            Some(recap)
        };
        let mut teams: Vec<TeamRecap> = self.view_each(&mut shown, of).await?.into_iter().flatten().collect();
        for team in teams.iter_mut().filter(|team| team.pair) {
            let id = team.id.clone();
            team.earlier_plans =
                self.store.read(move |database| database.records(&id, Record::PLANS, EARLIER_PLANS)).await?;
            team.earlier_plans.retain(|plan| plan.ended_at >= since);
        }
        let faults = shown.notices_of_phone_and_web().collect();
        text(RecapView { since, until, teams, faults, parked: shown.parked, intakes: shown.intakes })
    }

    async fn inbox(&self, teams: &[Arc<Team>]) -> Answer {
        let mut all: Vec<InboxEntry> = Vec::new();
        for id in teams.iter().map(|team| team.config.id.clone()) {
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
