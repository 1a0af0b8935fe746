//! The actors' one door. It works out who is calling, finds the Team, and takes the request there.

mod cleaning;
mod closing;
mod peering;
mod reading;

use std::sync::Arc;

use actix::{Addr, MailboxError};
use jiff::Timestamp;
use nightcrew_core::{
    Caller,
    api::{Call, Code, MapOrder, Refusal, Reply, Request, query, view::DaemonView},
    authorize,
    ids::{Nonce, TeamId},
    input::Input,
    registry,
    state::{Scope, Team},
};
use nightcrew_schedules::Moment;
use nightcrew_workers::{home::Home, process::keeper::Keeper};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::{
    effects::{context, git_for},
    peers::{self, hosting::GUEST},
    root::{Find, Order, Root},
    shared::Shared,
    store::{Store, StoreError, with_archives},
    team::{Apply, Installation, Look, Snapshot, TeamActor},
};

/// A reply as text. A large view would take ten times the memory as a tree of values.
pub type Answer = Result<Box<RawValue>, Refusal>;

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
    pub async fn start(home: Home, installation: Installation) -> Result<Self, StoreError> {
        let store = Store::open(home.store()).await?;
        let (shared, mut teams) = (Shared::new(home, store.clone(), store.registry().await?, installation), Vec::new());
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
        let dial = peers::keep_links(&shared);
        let daemon = Self { root: Root::start(shared.clone(), teams), store, shared };
        dial(daemon.clone());
        Ok(daemon)
    }

    /// Reads every Team of a store that no daemon has open. Returns how many there are, and what is wrong with any.
    pub async fn examine(home: &Home) -> Result<(usize, Vec<String>), StoreError> {
        let store = Store::open(home.store()).await?;
        store.registry().await?;
        let (ids, mut faults) = (store.read(|database| database.team_ids()).await?, Vec::new());
        for id in &ids {
            let whole = async {
                store.team(id.clone()).await.map(|(team, _)| team.tasks.values().count() + team.tabs.values().count())
            };
            faults.extend(
                with_archives(whole).await.flatten().err().map(|error| format!("Team {id} cannot be read: {error}")),
            );
        }
        Ok((ids.len(), faults))
    }

    /// `keeper` is the one above the calling process. The answer may come with the owner's wish to stop.
    pub async fn call(&self, call: Call, keeper: Option<Keeper>) -> (Answer, Option<Shutdown>) {
        let shutdown = match call.request {
            Request::DaemonStop { all } => Some(if all { Shutdown::EndTabs } else { Shutdown::LeaveTabs }),
            _ => None,
        };
        let reply = with_archives(self.answer(call, keeper)).await.unwrap_or_else(|error| Err(error.into()));
        let shutdown = shutdown.filter(|_| reply.is_ok());
        (reply, shutdown)
    }

    async fn answer(&self, call: Call, keeper: Option<Keeper>) -> Answer {
        let origin = Origin::of(keeper, call.token.clone())?;
        if let Origin::Tab(team, launch) = &origin
            && team.0 == GUEST
        {
            return text(self.shared.guests.relay(launch, call).await?);
        }
        let owner = || origin.toward(None).require_owner();
        let reply = match &call.request {
            Request::PeerServe(_) => owner().and_then(json),
            Request::PeerAdd(peer) => {
                owner()?;
                self.add_peer(&call, peer).await
            }
            Request::PeerRemove { name, confirmed } => {
                owner()?;
                self.rule(&call, Order::RemovePeer(name.clone(), *confirmed)).await
            }
            Request::PeerStatus { name } => {
                owner()?;
                self.shared
                    .links
                    .ask_once(&name.to_lowercase(), &peers::protocol::Ask::Status, &[])
                    .await
                    .map(|(status, _)| status)
            }
            Request::PeerList => self.list_peers(&origin, &call).await,
            Request::WorkerTransfer { tab, to } => self.transfer(&origin, &call, tab, to).await,
            Request::DaemonStatus => json(self.view()),
            Request::DaemonStop { .. } => owner().and_then(|()| json(self.view())),
            Request::Run(new) => {
                owner()?;
                self.rule(&call, Order::Found(new.clone())).await
            }
            Request::WorkspaceArrange { folder, layout } => {
                owner()?;
                self.rule(&call, Order::Arrange(folder.clone(), layout.clone())).await
            }
            Request::TeamClose(closing) => self.close(&origin, &call, Scope::Team, closing).await,
            Request::WorkspaceClose(closing) => self.close(&origin, &call, Scope::Workspace, closing).await,
            Request::Closed => owner().and_then(|()| json(self.registry().recently_closed().collect::<Vec<_>>())),
            Request::Restore { id } => {
                owner()?;
                self.restore(&call, |registry| registry::named(registry, id)).await
            }
            Request::Undo { id } => {
                owner()?;
                self.restore(&call, |registry| registry::undoable(registry, id.as_deref(), Timestamp::now())).await
            }
            &Request::LaneClean { confirmed } => self.clean(&origin, &call, confirmed).await,
            _ if call.request.changes_a_team() => {
                let (id, team) = self.find(&origin, &call).await?.remove(0);
                self.require_context(&id, &origin, &call.request).await?;
                if let Request::ConfigReload = call.request {
                    team.send(Look).await.map_err(restarted)?;
                }
                let input = Input::Request { caller: origin.toward(Some(&id)), request: call.request };
                team.send(Apply { request: Some(call.id), input }).await.map_err(restarted)?
            }
            _ => return self.read(&origin, call).await,
        };
        text(reply?)
    }

    /// Git is asked here, beforehand, so that a brief which cannot be put together costs no attempt.
    async fn require_context(&self, id: &TeamId, origin: &Origin, request: &Request) -> Result<(), Refusal> {
        let Some(team) = self.shared.team(id) else { return Ok(()) };
        let Some((task, branch)) = query::context_needed(&team, request) else { return Ok(()) };
        authorize(&team, &origin.toward(Some(id)), request)?;
        let gathering = async {
            let skills = context::skills(&team.charter, &team.charter.canonical(), &task.skills)?;
            context::attachments(&git_for(&team.charter), branch, (&task.edit, &task.read), &skills).await
        };
        gathering.await.map(drop).map_err(|error| {
            Code::BadContext.because(
                format!("The Worker of {} would have no tools, and cannot be given its files: {error}.", task.id),
                format!(
                    "Name others with `nightcrew task edit {} --edit PATH --read PATH`, or give it another --provider.",
                    task.id
                ),
            )
        })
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
            (None, _) => match &call.request {
                Request::MapDraw(MapOrder { git_folder: Some(folder), .. }) => Find::ForTheMap(folder.clone()),
                _ => Find::At(call.folder.clone()),
            },
        };
        self.root.send(find).await.map_err(restarted)?
    }

    /// The committed state of each Team that the call is for, with its time.
    async fn snapshots(&self, origin: &Origin, call: &Call) -> Result<Vec<(Arc<Team>, Moment)>, Refusal> {
        let mut teams = Vec::new();
        for (_, actor) in self.find(origin, call).await? {
            actor.do_send(Look);
            teams.push(actor.send(Snapshot).await.map_err(restarted)?);
        }
        Ok(teams)
    }
}

fn is_overview(request: &Request) -> bool {
    matches!(
        request,
        Request::Status
            | Request::Glance
            | Request::Why { task: None }
            | Request::Recap { .. }
            | Request::Events { .. }
            | Request::Inbox
            | Request::CronList
            | Request::BlueprintList
            | Request::NoticeList
            | Request::LaneList
            | Request::LaneClean { .. }
    )
}

fn json(view: impl Serialize) -> Reply {
    serde_json::to_value(view).map_err(unwritable)
}

fn text(view: impl Serialize) -> Answer {
    to_raw_value(&view).map_err(unwritable)
}

fn unwritable(error: serde_json::Error) -> Refusal {
    Code::Internal.because(error.to_string(), "`nightcrew daemon status` names the log.")
}

fn restarted(_: MailboxError) -> Refusal {
    Code::Internal.because(
        "The daemon hit a bug while it handled this request, and has restarted that part of itself.",
        "See whether the request took effect with `nightcrew status`. `nightcrew daemon status` names the log.",
    )
}
