//! Answers the requests about peers and transfers, and those that come over a link.

use std::sync::Arc;

use futures_util::FutureExt;
use nightcrew_core::{
    api::{Call, Caller, Code, DispatchRequest, Hosting, Overview, Refusal, Reply, Request, TeamChange, WIRE_VERSION},
    authorize,
    input::Input,
    registry,
    state::{LinkState, Peer, Remote, Team},
    views,
};
use serde_json::Value;

use tokio::net::UnixStream;

use super::{Daemon, Origin, json, restarted};
use crate::{
    hosting::{OwnTeams, Session},
    inputs::Apply,
    peers::{
        self,
        protocol::{GuestOrder, PeerRequest, RelayedCall},
    },
    root::{FindTeams, RegistryChange},
};

impl Daemon {
    /// Serves another machine's link until it ends. Call it only once [`DaemonRequest::PeerServe`] has been granted.
    pub fn host(&self, grant: Hosting, stream: UnixStream) -> super::Boxed<'static, ()> {
        let (daemon, caller) = (self.clone(), grant.name.clone());
        let own_teams: OwnTeams =
            Box::new(move |request| daemon.clone().answer_peer(caller.clone(), request).boxed_local());
        Session::new(self.home.clone(), self.capacity.clone(), self.callers.clone(), grant, own_teams)
            .serve(stream)
            .boxed_local()
    }

    async fn answer_peer(self, caller: String, request: PeerRequest) -> Reply {
        let find = async |name: String| {
            Ok::<_, Refusal>(self.root.send(FindTeams::Named(name)).await.map_err(restarted)??.remove(0))
        };
        match request {
            PeerRequest::Welcome { identity, to } => {
                let (id, actor) = find(to).await?;
                let team = Team {
                    peers: self.links.peers(),
                    ..Team::clone(&actor.send(crate::team::Snapshot).await.map_err(restarted)?.0)
                };
                json((id, &registry::way_to_join(&team, &identity)?.1.knows_us_as))
            }
            PeerRequest::Join { identity, to, transfer, worker } => {
                // After a restart the link back may still be being made, which is no reason to refuse.
                let _ = self
                    .links
                    .subscribe()
                    .wait_for(|peers| !peers.values().any(|link| *link == LinkState::Dialling))
                    .await;
                let request = TeamChange::Dispatch(DispatchRequest::WorkerJoin { identity, worker });
                let join = Apply {
                    request: Some(format!("join-{transfer}")),
                    input: Input::Request { caller: Caller::Owner, request },
                };
                find(to).await?.1.send(join).await.map_err(restarted)??;
                crate::faults::point(&self.home, || "stored-join".into());
                json(())
            }
            _ => self.status(caller).await,
        }
    }

    /// A caller sees its own guests, and no other's.
    async fn status(self, caller: String) -> Reply {
        let call = Call {
            version: WIRE_VERSION,
            id: String::new(),
            token: None,
            team: None,
            folder: None,
            request: Overview::Status.into(),
        };
        let mut status = json(self.overview(&Origin::Owner, &call, &Overview::Status).await?)?;
        status["guests"].as_array_mut().into_iter().for_each(|guests| guests.retain(|guest| guest["caller"] == caller));
        Ok(status)
    }

    /// Answers a command that a peer passes on. The peer may speak only for a launch that this machine has started on
    /// that very peer, and only with that Worker's authority.
    pub(super) async fn answer_relayed(&self, peer: &str, request: Value) -> Reply {
        let RelayedCall { launch, mut call } = serde_json::from_value(request).map_err(|error| {
            Code::BadRequest.because(
                format!("A peer may only pass on its guests' commands: {error}."),
                "See `nightcrew peer list`.",
            )
        })?;
        let has_it = |team: &Arc<Team>| {
            team.tabs.current().values().any(|tab| {
                tab.remote.as_ref().is_some_and(|remote| remote.peer == peer)
                    && tab.launch.as_ref().is_some_and(|own| own.nonce == launch)
            })
        };
        let Some(team) = self.directory.all().into_iter().find(has_it) else {
            return Err(Code::ForeignSession.because(
                format!("No Worker on {peer} has that session."),
                "Stop working. The owner sees who holds the work with `nightcrew status`.",
            ));
        };
        if let Request::Overview(Overview::Events { wait, .. }) = &mut call.request {
            *wait = false;
        }
        let call = Call { token: Some(format!("{}.{launch}", team.config.id)), team: None, folder: None, ..call };
        json(Box::pin(self.answer(call, None)).await?)
    }

    /// Stores the peer only if it answers. The reply waits until its permanent link is dialled, so that a dispatch may
    /// follow at once.
    pub(super) async fn add_peer(&self, call: &Call, peer: &Peer) -> Reply {
        nightcrew_core::registry::add_peer(&self.registry(), peer.clone(), &[])?;
        let offer = peers::fetch_offer(peer).await.map_err(|refusal| Refusal {
            message: format!("{} is not added: {}", peer.name, refusal.message),
            ..refusal
        })?;
        self.write_registry(
            call,
            RegistryChange::AddPeer(Box::new(Peer { identity: offer.identity.clone(), ..peer.clone() })),
        )
        .await?;
        tokio::task::yield_now().await;
        let _ = self
            .links
            .subscribe()
            .wait_for(|peers| !matches!(peers.get(&peer.name), None | Some(LinkState::Dialling)))
            .await;
        json(views::peer(peer, &LinkState::Up(offer)))
    }

    pub(super) async fn require_owner_or_seat(&self, origin: &Origin, call: &Call) -> Result<(), Refusal> {
        if !matches!(origin, Origin::Owner) {
            let (team, _) = self.snapshots(origin, call).await?.remove(0);
            authorize(&team, &origin.toward(Some(&team.config.id)), call.request.kind())?;
        }
        Ok(())
    }

    pub(super) async fn list_peers(&self, origin: &Origin, call: &Call) -> Reply {
        self.require_owner_or_seat(origin, call).await?;
        let reach = self.links.peers();
        json(
            self.registry()
                .peers
                .values()
                .map(|peer| views::peer(peer, reach.get(&peer.name).unwrap_or(&LinkState::Dialling)))
                .collect::<Vec<_>>(),
        )
    }

    pub(super) async fn transfer(&self, origin: &Origin, call: &Call, tab: &str, to: &str) -> Reply {
        let (from, _) = self.find(origin, call).await?.remove(0);
        let (to, _) = self.root.send(FindTeams::Named(to.into())).await.map_err(restarted)??.remove(0);
        self.write_registry(
            call,
            RegistryChange::Transfer { caller: origin.toward(Some(&from)), from, to, tab: tab.into() },
        )
        .await
    }

    /// Refuses a close unless the peer of each remote tab would obey an order to stop it. A launch or a peer that is
    /// gone is no obstacle.
    pub(super) async fn require_remote_tabs_stoppable(&self, teams: &[&Team], all: &[&Team]) -> Result<(), Refusal> {
        for team in teams {
            registry::require_accounted_for(&Team { peers: self.links.peers(), ..(*team).clone() }, all)?;
            for tab in team.tabs.current().values() {
                let Some((Remote { peer, binding, .. }, launch)) = tab.remote.as_ref().zip(tab.launch.as_ref()) else {
                    continue;
                };
                let check =
                    PeerRequest::Guest { launch: launch.nonce.clone(), binding: *binding, order: GuestOrder::Check };
                match self.links.request_once::<String>(peer, &check, &[]).await {
                    Err(refusal) if !matches!(refusal.code, Code::UnknownSession | Code::UnknownPeer) => {
                        return Err(Refusal {
                            message: format!(
                                "Nothing is closed, since {} on {peer} cannot be stopped. {}",
                                tab.name, refusal.message
                            ),
                            ..refusal
                        });
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
