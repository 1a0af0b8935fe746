//! The actors' one door. It works out who is calling, finds the Team, and takes the request there.

use std::sync::Arc;

use actix::{Addr, MailboxError};
use nightcrew_core::{
    Caller,
    api::{
        Call, Code, Refusal, Reply, Request, query,
        view::{DaemonView, DiffView, LaneState, ParkedView, StatusView},
        why::why,
    },
    authorize,
    ids::{Nonce, TeamId},
    input::Input,
    limits,
    state::{InboxEntry, Record, RoundRecord, Team, Turn},
};
use nightcrew_workers::{home::Home, process::keeper::Keeper};
use serde::Serialize;
use serde_json::Value;

use crate::{
    root::{Find, Found, Root},
    shared::Shared,
    store::{Store, StoreError},
    team::{Apply, Snapshot, TeamActor},
};

/// What the owner asked of the daemon's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shutdown {
    LeaveTabs,
    EndTabs,
}

#[derive(Clone)]
pub struct Daemon {
    root: Addr<Root>,
    store: Store,
    shared: Shared,
}

enum Origin {
    Owner,
    Tab(TeamId, Nonce),
    Job,
}

impl Origin {
    /// Where a process stands in the tree outweighs its token, which it can drop or swap.
    fn of(keeper: Option<Keeper>, token: Option<String>) -> Result<Self, Refusal> {
        match (keeper, token) {
            (Some(Keeper::Job | Keeper::Daemon), _) => Ok(Self::Job),
            (Some(Keeper::Launch(token)), _) | (None, Some(token)) => {
                let (team, nonce) = token.split_once('.').ok_or_else(Caller::launch_ended)?;
                Ok(Self::Tab(TeamId(team.into()), Nonce(nonce.into())))
            }
            (None, None) => Ok(Self::Owner),
        }
    }

    fn toward(&self, team: Option<&TeamId>) -> Caller {
        match self {
            Self::Owner => Caller::Owner,
            Self::Tab(own, nonce) if Some(own) == team => Caller::Launch(nonce.clone()),
            Self::Tab(..) => Caller::Stranger,
            Self::Job => Caller::Job,
        }
    }
}

impl Daemon {
    /// Loads every Team. Each then ticks, follows its holders and runs its pending effects, as after any input.
    pub async fn start(home: Home) -> Result<Self, StoreError> {
        let store = Store::open(home.store()).await?;
        let (shared, mut teams) = (Shared::new(home, store.clone()), Vec::new());
        for id in store.read(|database| database.team_ids()).await? {
            match store.team(id.clone()).await {
                Ok(team) => teams.push(team),
                Err(error) => {
                    let name = store.name_of(id.clone()).await.unwrap_or_else(|| id.to_string());
                    shared.set_stuck(
                        &id,
                        Some(shared.trouble(&id, &name, format!("its record cannot be read: {error}"))),
                    );
                }
            }
        }
        Ok(Self { root: Root::start(shared.clone(), teams), store, shared })
    }

    /// `keeper` is the one above the calling process. The answer may come with the owner's wish to stop.
    pub async fn call(&self, call: Call, keeper: Option<Keeper>) -> (Reply, Option<Shutdown>) {
        let shutdown = match call.request {
            Request::DaemonStop { all } => Some(if all { Shutdown::EndTabs } else { Shutdown::LeaveTabs }),
            _ => None,
        };
        let reply = self.answer(call, keeper).await;
        let shutdown = shutdown.filter(|_| reply.is_ok());
        (reply, shutdown)
    }

    async fn answer(&self, call: Call, keeper: Option<Keeper>) -> Reply {
        let origin = Origin::of(keeper, call.token.clone())?;
        match call.request {
            Request::DaemonStatus => json(self.view()),
            Request::DaemonStop { .. } => origin.toward(None).require_owner().and_then(|()| json(self.view())),
            Request::Run(new) => {
                origin.toward(None).require_owner()?;
                self.root.send(Found { request: call.id, new }).await.map_err(restarted)?
            }
            _ if call.request.changes_a_team() => {
                let (id, team) = self.find(&origin, &call).await?.remove(0);
                let input = Input::Request { caller: origin.toward(Some(&id)), request: call.request };
                team.send(Apply { request: Some(call.id), input }).await.map_err(restarted)?
            }
            _ => self.read(&origin, call).await,
        }
    }

    fn view(&self) -> DaemonView {
        DaemonView {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            seq: *self.store.newest_event.borrow(),
        }
    }

    /// Exactly one Team, except where the owner asks for an overview and names none.
    async fn find(&self, origin: &Origin, call: &Call) -> Result<Vec<(TeamId, Addr<TeamActor>)>, Refusal> {
        let of_notice = match &call.request {
            Request::NoticeAnswer { id, .. } => id.rsplit_once('.').map(|(team, _)| team.to_owned()),
            _ => None,
        };
        let find = match (of_notice.or(call.team.clone()), origin) {
            (_, Origin::Job) => return Err(Caller::not_a_member()),
            (Some(name), _) => Find::Named(name),
            (None, Origin::Tab(own, _)) => {
                return self.root.send(Find::Named(own.0.clone())).await.map_err(restarted)?.map_err(|refusal| {
                    if refusal.code == Code::UnknownTeam { Caller::launch_ended() } else { refusal }
                });
            }
            (None, _) if is_overview(&call.request) => Find::All,
            (None, _) => Find::At(call.folder.clone()),
        };
        self.root.send(find).await.map_err(restarted)?
    }

    async fn read(&self, origin: &Origin, call: Call) -> Reply {
        let (daemon, mut teams, mut waits) = (self.view(), Vec::new(), Vec::new());
        for (id, actor) in self.find(origin, &call).await? {
            let (team, awake) = actor.send(Snapshot).await.map_err(restarted)?;
            authorize(&team, &origin.toward(Some(&id)), &call.request)?;
            if let Request::Why { task } = &call.request {
                waits.extend(why(&team, task.as_deref(), &self.shared.context_for(&id, awake))?);
            }
            teams.push(team);
        }
        let is_all = call.team.is_none() && matches!(origin, Origin::Owner) && is_overview(&call.request);
        let mut parked = self.shared.parked();
        parked.retain(|parked| is_all || teams.iter().any(|team| team.charter.id == parked.id));
        match call.request {
            Request::Status => {
                json(StatusView { daemon, teams: teams.iter().map(|team| query::team(team)).collect(), parked })
            }
            Request::Events { after, wait } => {
                self.events(after, wait, (!is_all).then(|| teams[0].charter.name.clone())).await
            }
            Request::CronList => json(
                teams
                    .iter()
                    .flat_map(|team| team.crons.values().map(|cron| query::cron(team, cron)))
                    .collect::<Vec<_>>(),
            ),
            Request::Inbox => self.inbox(&teams).await,
            Request::Why { .. } => json(parked.iter().map(ParkedView::as_wait).chain(waits).collect::<Vec<_>>()),
            Request::NoticeList => {
                let stored = teams.iter().flat_map(|team| query::notices(team));
                json(parked.iter().map(ParkedView::as_notice).chain(stored).collect::<Vec<_>>())
            }
            Request::LaneList => {
                // Debt that the owner has cleared by hand is debt no longer.
                let lanes = teams.iter().flat_map(|team| query::lanes(team));
                json(lanes.filter(|lane| lane.state != LaneState::Debt || lane.path.exists()).collect::<Vec<_>>())
            }
            request => self.read_team(&teams[0], &origin.toward(Some(&teams[0].charter.id)), request).await,
        }
    }

    async fn read_team(&self, team: &Team, caller: &Caller, request: Request) -> Reply {
        match request {
            Request::Standing => json(query::standing(team, caller)?),
            Request::PlanShow => json(query::plan(team)),
            Request::PlanExport => json(query::plan_file(team)),
            Request::TaskShow { id } => json(query::task_detail(team, &id)?),
            Request::TaskDiff { id } => diff(team, &id).await,
            Request::TabShow { tab } => json(query::tab(team, team.tab_named(&tab)?)),
            Request::CuratorRounds { last } => {
                let (id, last) = (team.charter.id.clone(), last.min(limits::TURNS));
                let past = self.store.read(move |database| database.records::<RoundRecord>(&id, Record::ROUNDS, last));
                let running = team.curator.round.iter().map(|round| round.record.clone());
                json(past.await?.into_iter().chain(running).collect::<Vec<_>>())
            }
            Request::TabTurns { tab, last } => {
                let (id, shelf) = (team.charter.id.clone(), Record::turns_of(team.tab_named(&tab)?.id));
                json(
                    self.store
                        .read(move |database| database.records::<Turn>(&id, &shelf, last.min(limits::TURNS)))
                        .await?,
                )
            }
            _ => Err(Code::BadRequest.because("That request reads no Team.", "See `nightcrew --help`.")),
        }
    }

    async fn events(&self, mut after: u64, wait: bool, team: Option<String>) -> Reply {
        let mut newest = self.store.newest_event.clone();
        loop {
            let (searched, team) = (*newest.borrow_and_update(), team.clone());
            let page = self.store.read(move |database| database.events(after, team.as_deref())).await?;
            if !page.is_empty() || !wait || newest.changed().await.is_err() {
                return json(page);
            }
            after = after.max(searched);
        }
    }

    async fn inbox(&self, teams: &[Arc<Team>]) -> Reply {
        let mut all: Vec<InboxEntry> = Vec::new();
        for id in teams.iter().map(|team| team.charter.id.clone()) {
            all.extend(
                self.store.read(move |database| database.records::<InboxEntry>(&id, Record::INBOX, usize::MAX)).await?,
            );
        }
        if teams.len() > 1 {
            all.sort_by_key(|entry| entry.at);
        }
        json(all)
    }
}

fn is_overview(request: &Request) -> bool {
    matches!(
        request,
        Request::Status
            | Request::Why { task: None }
            | Request::Events { .. }
            | Request::Inbox
            | Request::CronList
            | Request::NoticeList
            | Request::LaneList
    )
}

async fn diff(team: &Team, id: &str) -> Reply {
    let (from, to) = query::diff_range(team, id)?;
    let git = crate::effects::git_for(&team.charter);
    let failed =
        |error| Code::GitFailed.because(format!("{error}"), "See whether the lane is ready: `nightcrew lane list`.");
    let mut diff = git.diff(&from, &to).await.map_err(failed)?;
    let cut = diff.len() > limits::FILE;
    diff.truncate(diff.floor_char_boundary(limits::FILE));
    json(DiffView { from, to, diff, cut })
}

fn json(view: impl Serialize) -> Result<Value, Refusal> {
    serde_json::to_value(view)
        .map_err(|error| Code::Internal.because(error.to_string(), "`nightcrew daemon status` names the log."))
}

fn restarted(_: MailboxError) -> Refusal {
    Code::Internal.because(
        "The daemon hit a bug while it handled this request, and has restarted that part of itself.",
        "See whether the request took effect with `nightcrew status`. `nightcrew daemon status` names the log.",
    )
}
