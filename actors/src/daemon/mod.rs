//! The entry point to the actors. It starts them, and for each call works out who is calling, finds the Team, and takes
//! the request there.
//!
//! Nothing is changed here: a request that changes a Team goes to its actor, and one that changes the registry to the
//! Root. What has to be asked of git or of a peer is asked here beforehand, so that no actor waits for it.

mod alarm;
mod cleaning;
mod closing;
mod forge_requests;
mod freeing_memory;
mod intakes;
mod overviews;
mod peer_requests;
mod phone;
mod phone_link;
mod pool_requests;
mod queries;
mod since_backup;
mod staying_awake;
mod store_restore;
mod web_page;
mod who_is_calling;

use std::{rc::Rc, sync::Arc};

use actix::{Addr, MailboxError};
use jiff::Timestamp;
use nightcrew_core::{
    api::{
        Call, Caller, Code, DaemonRequest, DispatchRequest, MapOrder, NewTeam, Overview, PlanRequest, Refusal, Reply,
        Request, RequestKind, SettingsRequest, TeamChange,
        view::{DaemonView, EnforcementView},
    },
    authorize_change,
    ids::TeamId,
    input::Input,
    registry,
    state::{IntakeOrder, Registry, Scope, Team, TeamConfig},
    views,
};
use nightcrew_schedules::Moment;
use nightcrew_workers::{home::Home, process::ownership::ProcessOwner, sandbox::Enforcement};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::watch;

use self::who_is_calling::Origin;
pub use self::{
    store_restore::{RestoreOrder, restore_store},
    web_page::WebPage,
};
use crate::{
    capacity::Capacity,
    checkouts::git_for,
    directory::TeamDirectory,
    effects::{GateLocks, attachments_and_skills},
    forge::Forges,
    hosting::{Callers, GUEST},
    inputs::Apply,
    parked::ParkedTeams,
    peers::{
        self, Links,
        handing_over::{self, HandedOver},
        protocol::PeerRequest,
    },
    root::{FindTeams, RegistryChange, Root},
    scheduler::Scheduler,
    store::{Store, StoreError, backups::Backups},
    supervision::supervise,
    team::{CheckSurroundings, Installation, Snapshot, TeamActor, TeamServices, WritePath},
};

/// A reply as JSON text. A large view would take ten times the memory as a tree of values.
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
    home: Home,
    store: Store,
    backups: Backups,
    /// The registry as it was last committed.
    registry: watch::Receiver<Arc<Registry>>,
    directory: TeamDirectory,
    parked: ParkedTeams,
    capacity: Capacity,
    forges: Forges,
    links: Links,
    callers: Callers,
    installation: Rc<Installation>,
    /// The configs of the Teams that could not be loaded.
    unreadable: Rc<[Arc<TeamConfig>]>,
    phone: Rc<phone::PhoneHandle>,
    page: Rc<dyn WebPage>,
}

/// What the large entry points return. An `async fn` would be compiled again in the calling crate, with all that it awaits.
type Boxed<'a, T> = futures_util::future::LocalBoxFuture<'a, T>;

impl Daemon {
    /// Loads every Team. Each then ticks, follows its holders and runs its pending effects, as after any input.
    pub fn start(
        home: Home,
        installation: Installation,
        page: Rc<dyn WebPage>,
    ) -> Boxed<'static, Result<Self, StoreError>> {
        Box::pin(Self::load(home, installation, page))
    }

    async fn load(home: Home, installation: Installation, page: Rc<dyn WebPage>) -> Result<Self, StoreError> {
        let installation = Rc::new(installation);
        let store = Store::open(&home).await?;
        let (registry_sender, registry) = watch::channel(Arc::new(store.registry().await?));
        let (directory, parked, links) = (TeamDirectory::default(), ParkedTeams::default(), Links::default());
        let capacity = Capacity::load(&home, directory.clone(), parked.clone());
        let (teams, unreadable) = load_teams(&store, &parked).await?;
        let forges = Forges::new(&home, installation.read_login);
        let services = TeamServices {
            forges: forges.clone(),
            write_path: WritePath {
                home: home.clone(),
                store: store.clone(),
                directory: directory.clone(),
                capacity: capacity.clone(),
                links: links.clone(),
            },
            parked: parked.clone(),
            scheduler: supervise(Scheduler::default()),
            installation: installation.clone(),
            gate_locks: GateLocks::default(),
            wake_root: Rc::default(),
            landing_moved_on: Rc::default(),
        };
        // Nothing below awaits, so the peers are in `links` before any Team's first tick.
        let root = Root::start(services, registry_sender, teams);
        let backups = Backups::start(home.clone(), store.clone());
        let daemon = Self {
            root,
            home,
            store,
            backups,
            registry,
            directory,
            parked,
            capacity,
            links,
            forges,
            callers: Callers::default(),
            installation,
            unreadable: unreadable.into(),
            phone: Rc::default(),
            page,
        };
        actix::spawn(daemon.clone().run_intakes());
        actix::spawn(daemon.clone().announce_faults());
        actix::spawn(daemon.clone().run_phone());
        actix::spawn(staying_awake::stay_awake_for_work(daemon.directory.clone()));
        actix::spawn(freeing_memory::free_memory_after_work(daemon.directory.clone()));
        let answering = daemon.clone();
        peers::dial_peers(daemon.links.clone(), daemon.registry.clone(), move |peer, request| {
            let daemon = answering.clone();
            async move { daemon.answer_relayed(&peer, request).await }
        });
        let Self { home, links, directory, parked, registry, .. } = daemon.clone();
        let answering = daemon.clone();
        let on_request = Rc::new(move |seat: String, request| {
            let daemon = answering.clone();
            futures_util::FutureExt::boxed_local(async move { daemon.answer_relayed(&seat, request).await })
        });
        crate::pools::Keepers { home, links, directory, parked, registry, on_request }.start();
        Ok(daemon)
    }

    /// Puts the store back if it has been deleted, and makes a backup if the newest is behind or gone.
    pub async fn secure_store(&self) {
        self.put_store_back().await;
        self.backups.catch_up().await;
    }

    /// Puts the store back if it has been deleted or replaced, and verifies it if another program has written to it.
    pub async fn put_store_back(&self) {
        if let Err(error) = self.store.put_back().await {
            tracing::error!(%error, "the store cannot be put back");
        }
    }

    /// Completes once the store is found damaged. The daemon cannot go on then.
    pub async fn store_damage(&self) -> Option<StoreError> {
        self.store.damage.clone().wait_for(Option::is_some).await.ok()?.clone()
    }

    /// Answers one call. `process_owner` is the holder, job or daemon above the calling process, if there is one. The
    /// second value is set if the owner has asked the daemon to stop.
    pub fn call(&self, call: Call, process_owner: Option<ProcessOwner>) -> Boxed<'_, (Answer, Option<Shutdown>)> {
        let shutdown = match call.request {
            Request::Daemon(DaemonRequest::DaemonStop { all }) => {
                Some(if all { Shutdown::EndTabs } else { Shutdown::LeaveTabs })
            }
            _ => None,
        };
        Box::pin(async move {
            let reply = self.answer(call, process_owner).await;
            let shutdown = shutdown.filter(|_| reply.is_ok());
            (reply, shutdown)
        })
    }

    async fn answer(&self, call: Call, process_owner: Option<ProcessOwner>) -> Answer {
        let origin = Origin::of(process_owner, call.token.clone())?;
        if let Origin::Tab(team, launch) = &origin
            && team.0 == GUEST
        {
            return text(self.callers.relay(launch, call).await?);
        }
        if let Origin::Tab(_, launch) = &origin
            && let Some(own) = HandedOver::read(&self.home.launch(&launch.0))
        {
            return text(
                self.callers.relay(&nightcrew_core::ids::Nonce(format!("{}-{launch}", own.caller)), call).await?,
            );
        }
        let answer = match &call.request {
            Request::Daemon(request) => text(self.answer_itself(&origin, &call, request).await?),
            Request::Overview(request) => {
                self.require_whole_store().await?;
                self.overview(&origin, &call, request).await
            }
            Request::Query(request) => self.query(&origin, &call, request).await,
            Request::Change(change) => text(self.change(&origin, &call, change).await?),
        };
        if needs_a_backup_at_once(&call.request) {
            self.backups.hurry().await;
        }
        answer
    }

    async fn change(&self, origin: &Origin, call: &Call, change: &TeamChange) -> Reply {
        let (id, team) = self.find(origin, call).await?.remove(0);
        if let TeamChange::Dispatch(request) = change {
            self.require_attachable_files(&id, origin, request).await?;
        }
        // The Team's effect asks again. This only lets the caller hear of a refusal at once.
        if let TeamChange::Dispatch(DispatchRequest::WorkerLeave { peer, to, .. }) = change {
            self.require_owner_or_seat(origin, call).await?;
            handing_over::ask_for_welcome(&self.home, &self.links, (&peer.to_lowercase(), to), false).await?;
        }
        if let TeamChange::Settings(SettingsRequest::ConfigReload) = change {
            team.send(CheckSurroundings).await.map_err(restarted)?;
        }
        let input = Input::Request { caller: origin.toward(Some(&id)), request: change.clone() };
        team.send(Apply { request: Some(call.id.clone()), input }).await.map_err(restarted)?
    }

    async fn answer_itself(&self, origin: &Origin, call: &Call, request: &DaemonRequest) -> Reply {
        let owner = || origin.toward(None).require_owner();
        match request {
            DaemonRequest::PeerServe(_) => owner().and_then(json),
            DaemonRequest::PeerAdd(peer) => {
                owner()?;
                self.add_peer(call, peer).await
            }
            DaemonRequest::PeerRemove { name, confirmed } => {
                owner()?;
                self.write_registry(call, RegistryChange::RemovePeer { name: name.clone(), confirmed: *confirmed })
                    .await
            }
            DaemonRequest::PeerStatus { name } => {
                owner()?;
                self.links.request_once(&name.to_lowercase(), &PeerRequest::Status, &[]).await.map(|(status, _)| status)
            }
            DaemonRequest::PeerList => self.list_peers(origin, call).await,
            DaemonRequest::PoolAdd(order) => {
                owner()?;
                self.add_pool(call, order.as_ref().clone()).await
            }
            DaemonRequest::PoolRemove { name, confirmed } => {
                owner()?;
                self.remove_pool(call, name, *confirmed).await
            }
            DaemonRequest::PoolList => self.require_owner_or_seat(origin, call).await.and_then(|()| self.list_pools()),
            DaemonRequest::WorkerTransfer { tab, to } => self.transfer(origin, call, tab, to).await,
            DaemonRequest::DaemonStatus => self.require_whole_store().await.and_then(|()| json(self.view())),
            DaemonRequest::StoreCheck => {
                owner()?;
                json(self.store.check(&self.home).await?)
            }
            DaemonRequest::DaemonStop { .. } => owner().and_then(|()| json(self.view())),
            DaemonRequest::Run(new) => {
                owner()?;
                self.make_team(call, NewTeam::clone(new)).await
            }
            DaemonRequest::IntakeAdd(order) => {
                owner()?;
                self.add_intake(call, IntakeOrder::clone(order)).await
            }
            DaemonRequest::IntakeList => owner().and_then(|()| json(self.intake_views())),
            DaemonRequest::IntakeRemove { label, git_folder } => {
                owner()?;
                self.remove_intake(call, label, git_folder.as_deref()).await
            }
            DaemonRequest::ForgeVariables(environment) => owner().and_then(|()| {
                self.remember_forge_variables(environment);
                json(())
            }),
            DaemonRequest::WebStart(order) => owner().and_then(|()| json(self.page.start(order)?)),
            DaemonRequest::WebStop => owner().and_then(|()| self.page.stop()).and_then(|()| json(self.page.view())),
            &DaemonRequest::WebRevoke { session } => {
                owner().and_then(|()| self.page.revoke(session)).and_then(|()| json(self.page.view()))
            }
            DaemonRequest::WebStatus => owner().and_then(|()| json(self.page.view())),
            DaemonRequest::NtfyStatus => {
                owner()?;
                json(self.phone_status().await)
            }
            DaemonRequest::WorkspaceArrange { folder, layout } => {
                owner()?;
                self.write_registry(call, RegistryChange::Arrange(folder.clone(), layout.clone())).await
            }
            DaemonRequest::TeamClose(closing) => self.close(origin, call, Scope::Team, closing).await,
            DaemonRequest::WorkspaceClose(closing) => self.close(origin, call, Scope::Workspace, closing).await,
            DaemonRequest::Closed => owner().and_then(|()| json(self.registry().recently_closed().collect::<Vec<_>>())),
            DaemonRequest::Restore { id } => {
                owner()?;
                self.restore(call, |registry| registry::close_named(registry, id)).await
            }
            DaemonRequest::Undo { id } => {
                owner()?;
                self.restore(call, |registry| registry::undoable(registry, id.as_deref(), Timestamp::now())).await
            }
            &DaemonRequest::LaneClean { confirmed } => self.clean(origin, call, confirmed).await,
        }
    }

    /// Refuses to dispatch a Worker without tools whose files cannot be attached, so that this costs the task no
    /// attempt.
    async fn require_attachable_files(
        &self,
        id: &TeamId,
        origin: &Origin,
        request: &DispatchRequest,
    ) -> Result<(), Refusal> {
        let Some(team) = self.directory.get(id) else { return Ok(()) };
        let needed = |team: &Team| {
            let (task, branch) = views::toolless_task_to_start(team, request)?;
            Some(
                authorize_change(team, &origin.toward(Some(id)), &TeamChange::Dispatch(request.clone()))
                    .map(|()| (task.clone(), branch.to_owned())),
            )
        };
        let Some((task, branch)) = self.store.with_archives(&team, needed).await?.transpose()? else { return Ok(()) };
        let gathering = async {
            let skills = attachments_and_skills::skills(&team.config, &team.config.canonical(), &task.skills).await?;
            attachments_and_skills::attachments(&git_for(&team.config), &branch, (&task.edit, &task.read), &skills)
                .await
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

    /// Most views come from memory, and would look fine over a damaged store. Since this passes through the Store's
    /// thread, a client also notices if that hangs.
    async fn require_whole_store(&self) -> Result<(), Refusal> {
        match self.store.read(|_| Ok(())).await {
            Err(damage @ StoreError::Damaged(_)) => Err(damage.into()),
            _ => Ok(()),
        }
    }

    fn view(&self) -> DaemonView {
        let Enforcement { enforced, not_enforced } = nightcrew_workers::sandbox::enforcement();
        DaemonView {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            seq: *self.store.newest_event.borrow(),
            knows_forges: true,
            names_its_build: true,
            sandbox: Some(EnforcementView { enforced, not_enforced }),
        }
    }

    /// Finds the Teams that the call is for. That is exactly one, except where the owner asks for an overview and names
    /// none.
    async fn find(&self, origin: &Origin, call: &Call) -> Result<Vec<(TeamId, Addr<TeamActor>)>, Refusal> {
        let of_notice = match &call.request {
            Request::Change(TeamChange::Settings(SettingsRequest::NoticeAnswer { id, .. })) => {
                id.rsplit_once('.').map(|(team, _)| team.to_owned())
            }
            _ => None,
        };
        let find = match (of_notice.or(call.team.clone()), origin) {
            (_, Origin::Job) => return Err(Caller::not_a_member()),
            (Some(name), _) => FindTeams::Named(name),
            (None, Origin::Tab(own, _)) => {
                return self.root.send(FindTeams::Named(own.0.clone())).await.map_err(restarted)?.map_err(|refusal| {
                    if refusal.code == Code::UnknownTeam { Caller::launch_ended() } else { refusal }
                });
            }
            (None, _) if is_overview(&call.request) => FindTeams::All,
            (None, _) => match &call.request {
                Request::Change(TeamChange::Plan(PlanRequest::MapDraw(MapOrder {
                    git_folder: Some(folder), ..
                }))) => FindTeams::ForTheMap(folder.clone()),
                _ => FindTeams::At(call.folder.clone()),
            },
        };
        self.root.send(find).await.map_err(restarted)?
    }

    /// The committed state of each Team that the call is for, with the reading of its clock.
    async fn snapshots(&self, origin: &Origin, call: &Call) -> Result<Vec<(Arc<Team>, Moment)>, Refusal> {
        let mut teams = Vec::new();
        for (_, actor) in self.find(origin, call).await? {
            actor.do_send(CheckSurroundings);
            teams.push(actor.send(Snapshot).await.map_err(restarted)?);
        }
        Ok(teams)
    }
}

/// A Team that cannot be read is parked, so that the others still run. The second list has their configs.
async fn load_teams(
    store: &Store,
    parked: &ParkedTeams,
) -> Result<(Vec<(Team, Moment)>, Vec<Arc<TeamConfig>>), StoreError> {
    let (mut teams, mut unreadable) = (Vec::new(), Vec::new());
    for id in store.read(|database| database.team_ids()).await? {
        match store.team(id.clone()).await {
            Ok(team) => teams.push(team),
            Err(error) => {
                let name = store.name_of(id.clone()).await.unwrap_or_else(|| id.to_string());
                parked.park_until_a_tick(&id, &name, format!("its record cannot be read: {error}"));
                unreadable.extend(store.config_of(id).await.map(Arc::new));
            }
        }
    }
    Ok((teams, unreadable))
}

/// Whether the request covers all Teams when the owner names none.
fn is_overview(request: &Request) -> bool {
    match request {
        Request::Overview(Overview::Why { task }) => task.is_none(),
        Request::Overview(_) | Request::Daemon(DaemonRequest::LaneClean { .. }) => true,
        Request::Daemon(_) | Request::Query(_) | Request::Change(_) => false,
    }
}

/// Git can tell a restore what a Team has done since a backup. It cannot tell that a Team was made, or that its work was
/// stopped.
fn needs_a_backup_at_once(request: &Request) -> bool {
    use RequestKind::*;
    matches!(
        request.kind(),
        Run | IntakeAdd | IntakeRemove | PoolAdd | TeamClose | WorkspaceClose | PlanPause | TaskCancel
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
