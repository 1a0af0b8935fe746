//! A tab whose holder is on a peer. Its orders wait out a link that is down, and its journal stays there until it has been read.

use std::{fs, sync::Arc};

use nightcrew_core::{
    api::{Code, Refusal},
    effect::{LaunchOrder, Outcome, TabAction},
    ids::{Nonce, TabId},
    input::{Fact, LaunchEnd, Output},
    state::{Charter, Remote},
};
use nightcrew_workers::{holder::protocol::Ask as HolderAsk, home::private_folder};

use super::{
    facts::{self, Follower},
    launch::Casting,
};
use crate::{
    effects::{
        git_for,
        remote::{Copy, spot_for_reading, spot_of_lane},
    },
    peers::{
        protocol::{Ask, Facts, GuestOrder},
        viewing,
    },
    shared::Shared,
    supervision::pause,
};

#[derive(Clone)]
pub(super) struct Member {
    pub shared: Shared,
    pub charter: Arc<Charter>,
    pub tab: TabId,
    pub launch: Nonce,
}

impl Member {
    /// As it is now. There is none once the tab has gone to another Team.
    fn remote(&self) -> Option<Remote> {
        self.shared.team(&self.charter.id)?.tabs.get(&self.tab)?.remote.clone()
    }

    /// The peer may have a newer binding than this Team has stored yet, so that refusal passes.
    async fn order(&self, launch: &Nonce, order: GuestOrder) -> Result<String, Refusal> {
        for failures in 1.. {
            let Some(Remote { peer, binding, .. }) = self.remote() else { break };
            let is_rebinding = || self.remote().is_some_and(|now| now.transfer.is_some() || now.binding != binding);
            match self
                .shared
                .links
                .ask(&peer, &Ask::Guest { launch: launch.clone(), binding, order: order.clone() })
                .await
            {
                Err(refusal)
                    if refusal.code == Code::ReadOnlyPeer || (refusal.code == Code::StaleBinding && is_rebinding()) =>
                {
                    pause(failures).await
                }
                answer => return answer,
            }
        }
        Err(Code::StaleBinding.because("The tab has gone to another Team.", ""))
    }

    pub async fn act(self, action: TabAction, casting: Option<Casting>) -> Outcome {
        let holder = async |ask| self.order(&self.launch, GuestOrder::Holder(ask)).await;
        let done = match (action, casting) {
            (TabAction::Launch(order), Some(casting)) => match self.launch(order, casting).await {
                Err(refusal) if refusal.code == Code::AtCapacity => return Outcome::NoRoom,
                started => started,
            },
            (TabAction::Deliver { id, text }, _) => {
                self.order(&self.launch, GuestOrder::Deliver { id: id.0, text }).await.map(drop)
            }
            (TabAction::Stop, _) => self.order(&self.launch, GuestOrder::Stop).await.map(drop),
            (TabAction::Interrupt, _) => holder(HolderAsk::Interrupt).await.map(drop),
            (TabAction::Permit { question, allows }, _) => {
                holder(HolderAsk::Permit { question, allows }).await.map(drop)
            }
            (TabAction::ReadOutput, _) => {
                return Outcome::Output(facts::output(
                    holder(HolderAsk::LastOutput).await.map_err(|refusal| std::io::Error::other(refusal.message)),
                ));
            }
            (TabAction::Probe, _) => {
                return holder(HolderAsk::Pulse)
                    .await
                    .ok()
                    .and_then(|pulse| pulse.parse().ok())
                    .map_or(Outcome::Done, Outcome::Pulse);
            }
            (TabAction::Rebind { transfer, from }, _) => return self.rebind(transfer, from).await,
            (TabAction::Vacate { peer, reading }, _) => {
                self.shared.links.ask(&peer, &Ask::Discard { spot: spot_for_reading(&reading), state: None }).await
            }
            _ => Ok(()),
        };
        done.map_or_else(|refusal| Outcome::Failed(refusal.message), |()| Outcome::Done)
    }

    async fn launch(&self, order: LaunchOrder, casting: Casting) -> Result<(), Refusal> {
        let (Some(remote), Some(team)) = (self.remote(), self.shared.team(&self.charter.id)) else { return Ok(()) };
        let (links, git) = (&self.shared.links, git_for(&self.charter));
        let lane = order.task.as_ref().and_then(|task| team.tasks.get(task)?.lane.as_ref());
        let spot = remote
            .reading
            .as_deref()
            .map(spot_for_reading)
            .or(lane.map(|lane| spot_of_lane(&self.charter, &lane.branch)));
        let spot = spot.ok_or_else(|| crate::peers::failed("it has no lane there"))?;
        if remote.reading.is_some() {
            let copy = Copy { links, git: &git, charter: &self.charter, peer: &remote.peer, spot: spot.clone() };
            copy.push_for_reading().await.map_err(crate::peers::failed)?;
        }
        if let Some(replaced) = &order.replaces {
            let _ = (
                self.order(replaced, GuestOrder::Forget).await,
                fs::remove_dir_all(self.shared.home.launch(&replaced.0).0),
            );
        }
        let order = Box::new(LaunchOrder { folder: Default::default(), ..order });
        let started = links
            .ask(
                &remote.peer,
                &Ask::Launch {
                    launch: self.launch.clone(),
                    binding: remote.binding,
                    provider: remote.provider_name,
                    spot,
                    casting,
                    order,
                },
            )
            .await;
        links.spend_room(&remote.peer);
        started
    }

    /// Only a refusal that shows that this transfer has not happened, or no longer matters, ends the asking.
    async fn rebind(&self, transfer: String, from: u64) -> Outcome {
        let ask = Ask::Rebind { launch: self.launch.clone(), from, transfer };
        for failures in 1.. {
            let Some(Remote { peer, transfer: Some(intent), .. }) = self.remote() else { break };
            match self.shared.links.ask(&peer, &ask).await {
                Ok(receipt) if receipt == intent.expected => return Outcome::Rebound(receipt),
                Err(Refusal {
                    code: Code::UnknownSession | Code::StaleBinding | Code::UnknownPeer, message, ..
                }) => return Outcome::Failed(message),
                _ => pause(failures).await,
            }
        }
        Outcome::Done
    }

    pub async fn follow(self, mut follower: Follower) {
        let Some(Remote { peer, .. }) = self.remote() else { return };
        let viewers = async {
            for failures in 1.. {
                if let Err(error) = viewing::serve(&self.shared.home, &self.shared.links, &peer, &self.launch).await {
                    tracing::warn!(%error, launch = %self.launch, "a remote tab cannot be shown");
                }
                pause(failures).await;
            }
        };
        let has_ended =
            tokio::select! { () = viewers => false, has_ended = self.pass_facts(&peer, &mut follower) => has_ended };
        if has_ended {
            let folder = self.shared.home.launch(&self.launch.0);
            let _ = fs::remove_file(folder.socket());
            if let Ok(screen) = self
                .order(&self.launch, GuestOrder::Forget)
                .await
                .map_err(drop)
                .and_then(|screen| folder.0.exists().then_some(screen).ok_or(()))
            {
                let _ = private_folder(&folder.0).and_then(|()| fs::write(folder.last_screen(), screen));
            }
            self.shared.links.stale.notify_waiters();
        }
    }

    /// False if the tab has gone to another Team, which follows it from its own cursor.
    async fn pass_facts(&self, peer: &str, follower: &mut Follower) -> bool {
        let mut failures = 0;
        while self.remote().is_some() {
            let answer = self
                .shared
                .links
                .ask::<Facts>(peer, &Ask::Facts { launch: self.launch.clone(), cursor: follower.cursor })
                .await;
            let end = match answer {
                Ok(Facts { entries, vanished: None }) => match follower.pass_on_entries(entries).await {
                    true => return true,
                    false => continue,
                },
                Ok(Facts { vanished: Some(false), .. }) => LaunchEnd::Halted,
                Ok(_) => LaunchEnd::Died { how: "lost its holder".into() },
                Err(refusal) if refusal.code == Code::UnknownPeer => {
                    LaunchEnd::Died { how: format!("was given up with its peer {peer}") }
                }
                Err(refusal) if refusal.code == Code::UnknownSession => {
                    LaunchEnd::Died { how: format!("is no longer known to its peer {peer}") }
                }
                Err(_) => {
                    failures += 1;
                    pause(failures).await;
                    continue;
                }
            };
            follower.cursor += 1;
            follower.tell(None, Fact::Ended { end, output: Output::Unreadable("its holder is gone".into()) }).await;
            return true;
        }
        false
    }
}
