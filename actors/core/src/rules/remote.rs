//! Workers on peers. Their Team is here and decides everything; a peer only runs their processes, in copies of their
//! lanes. While its link is down a Worker is neither dead nor done, and none of its deadlines runs.

use nightcrew_schedules::Wait;

use super::step::Step;
use crate::{
    api::{Code, EventKind, Refusal},
    effect::{Effect, LaneAction, Outcome, TabAction},
    ids::{Nonce, TabId, TaskId},
    input::{LaunchEnd, Output},
    prompts::listed,
    state::{
        Acknowledgement, Down, Offer, PeerAccess, Pulse, RUNNER, Reach, Remote, Role, Subject, Tab, TaskSpec, Wanted,
    },
};

pub(crate) const ANY: &str = "any";
const ASK_FOR_ROOM_AGAIN: Wait = Wait::seconds(2);

impl Step {
    /// Room on a peer, less what this Team is about to take of it.
    fn room_on(&self, peer: &str, offer: &Offer) -> usize {
        let is_coming = |tab: &&Tab| {
            tab.remote.as_ref().is_some_and(|remote| remote.peer == peer)
                && tab.down.is_none()
                && tab.launch.as_ref().is_none_or(|launch| !launch.held)
        };
        offer.free.saturating_sub(self.team.open_tabs().filter(is_coming).count())
    }

    /// A peer that is gone counts as having room, so that the launch fails and says so.
    pub(super) fn has_room_for(&self, tab: TabId) -> bool {
        let peer = self.team.tabs[&tab].remote.as_ref().map_or("", |remote| &remote.peer);
        self.team.offer_of(peer).is_none_or(|offer| self.room_on(peer, offer) > 0)
    }

    /// Someone else took the peer's last seat after its offer was read. Nothing was started, so nothing has failed.
    pub(super) fn wait_for_room(&mut self, id: TabId) {
        self.launch_ended(id, &LaunchEnd::Halted, &Output::Empty);
        if self.team.is_open() && self.team.tabs[&id].wanted != Wanted::Closed {
            self.team.tabs[&id].down = Some(Down::AwaitsRoom(ASK_FOR_ROOM_AGAIN.after(self.awake)));
            self.tab_event(id, EventKind::TaskHeldUp, "waits for room on its peer");
        }
    }

    pub(super) fn full_access_to(&self, peer: &str) -> Result<&Offer, Refusal> {
        let hint = "See `nightcrew peer list`.";
        match self.team.peers.get(peer) {
            None => Err(Code::UnknownPeer.because(
                format!("There is no peer {peer:.80}. Peers: {}.", listed(self.team.peers.keys())),
                "The owner adds one with `nightcrew peer add NAME --ssh HOST`. To move a task: `nightcrew task edit ID --peer NAME`, where an empty name is this machine.",
            )),
            Some(Reach::Dialling) => Err(Code::NotReady.because(format!("The link to {peer} is being made."), hint)),
            Some(Reach::Down(why)) => {
                Err(Code::PeerUnreachable.because(format!("The peer {peer} is unreachable: {why}"), hint))
            }
            Some(Reach::Up(offer)) if offer.access != PeerAccess::Full => {
                Err(Code::ReadOnlyPeer.because(format!("The link to {peer} is read-only."), hint))
            }
            Some(Reach::Up(offer)) => Ok(offer),
        }
    }

    fn place_on(&self, peer: &str, spec: &TaskSpec) -> Result<(usize, Remote), Refusal> {
        let offer = self.full_access_to(peer)?;
        let name = if spec.run.is_some() {
            RUNNER.into()
        } else {
            spec.provider.as_ref().unwrap_or(&offer.default_provider).to_lowercase()
        };
        let provider =
            if name == RUNNER { Some(self.team.charter.settings.provider(RUNNER)) } else { offer.providers.get(&name) };
        let provider = provider.cloned().ok_or_else(|| {
            let reason = format!(
                "The peer {peer} has no provider {name:.80} installed. It has: {}.",
                listed(offer.providers.keys())
            );
            Code::UnknownProvider
                .because(reason, "Name one of those, or see what it lacks with `nightcrew doctor` there.")
        })?;
        match self.room_on(peer, offer) {
            0 => Err(Code::AtCapacity.because(
                format!("The peer {peer} is at its max_agents."),
                "Landing closes Workers: `nightcrew task land`.",
            )),
            room => Ok((
                room,
                Remote {
                    peer: peer.into(),
                    provider_name: name,
                    provider,
                    reading: None,
                    binding: 0,
                    transfer: None,
                    cut_off_since: None,
                },
            )),
        }
    }

    /// For `any`, the peer that has the lane, or else the one with the most room. `None` is this machine.
    pub(super) fn place_for(&self, spec: &TaskSpec) -> Result<Option<Remote>, Refusal> {
        let Some(wanted) = spec.peer.as_ref().filter(|name| !name.is_empty()).map(|name| name.to_lowercase()) else {
            return Ok(None);
        };
        let holder = self
            .team
            .tasks
            .get(&spec.id)
            .and_then(|task| task.lane.as_ref()?.peer.clone())
            .filter(|peer| self.team.peers.contains_key(peer));
        if let Some(peer) = if wanted == ANY { holder } else { Some(wanted.clone()) } {
            return self.place_on(&peer, spec).map(|(_, remote)| Some(remote));
        }
        let (places, mut refusals): (Vec<_>, Vec<_>) =
            self.team.peers.keys().map(|peer| self.place_on(peer, spec)).partition(Result::is_ok);
        // One that will pass by itself says the most.
        refusals.sort_by_key(|refusal| {
            refusal.as_ref().err().map(|refusal| {
                [Code::PeerUnreachable, Code::NotReady, Code::AtCapacity].iter().position(|code| *code == refusal.code)
            })
        });
        match (places.into_iter().flatten().max_by_key(|(room, _)| *room), refusals.pop()) {
            (Some((_, remote)), _) => Ok(Some(remote)),
            (None, Some(Err(refusal))) => {
                Err(Refusal { message: format!("No peer can take it. {}", refusal.message), ..refusal })
            }
            _ => self.full_access_to(ANY).map(|_| None),
        }
    }

    /// One without tools needs no lane there, since the host writes its files here.
    pub(super) fn open_remote_worker(&mut self, mut remote: Remote, model: Option<String>, has_task: bool) -> TabId {
        let provider = if remote.provider_name == RUNNER {
            RUNNER.into()
        } else {
            format!("{}@{}", remote.provider_name, remote.peer)
        };
        remote.reading = (!has_task || !remote.provider.tools)
            .then(|| format!("{}-{}", self.team.charter.place.fingerprint(), self.random_mark()));
        let id = self.open_tab(
            Role::Worker,
            provider,
            model.or(remote.provider.model.clone()),
            self.team.charter.canonical(),
        );
        self.team.tabs[&id].remote = Some(remote);
        id
    }

    /// Where the attempt's Worker needs a copy of the lane.
    pub(super) fn peer_of_attempt(&self, id: &TaskId) -> Option<String> {
        let remote = self.team.tabs[&self.team.tasks[id].attempt.as_ref()?.worker].remote.as_ref()?;
        remote.reading.is_none().then(|| remote.peer.clone())
    }

    /// What could not be brought home stays on the peer, and the owner is told where.
    pub(super) fn recalled(&mut self, id: &TaskId, then_remove: bool, outcome: Outcome) {
        let peer = self.team.tasks[id].lane.as_mut().and_then(|lane| lane.peer.take()).unwrap_or_default();
        if let Outcome::Failed(why) = outcome {
            let text = format!(
                "the copy of its lane stays on {peer}, under guests in the state folder there, with any work since its last turn: {why}"
            );
            self.note(id, EventKind::LaneRetained, &text);
            self.raise_notice(Subject::Task(id.clone()), format!("Task {id}: {text}"));
        }
        if then_remove {
            self.start_in_lane(id, self.team.tasks[id].lane_removal());
        }
    }

    pub(super) fn removal_of(&self, id: &TaskId) -> LaneAction {
        let task = &self.team.tasks[id];
        if task.lane.as_ref().is_some_and(|lane| lane.peer.is_some()) {
            LaneAction::Recall { then_remove: true }
        } else {
            task.lane_removal()
        }
    }

    pub(super) fn vacate(&mut self, tab: TabId) {
        if let Some(Remote { peer, reading: Some(reading), .. }) = self.team.tabs[&tab].remote.clone() {
            self.start(Effect::Tab { tab, launch: Nonce(String::new()), action: TabAction::Vacate { peer, reading } });
        }
    }

    pub(super) fn settle_peers(&mut self) {
        let mut overdue = Vec::new();
        for id in self.team.tabs.current().keys_where(|tab| tab.remote.is_some() && !tab.is_gone()) {
            let tab = &self.team.tabs[&id];
            let Some(Remote { peer, cut_off_since, .. }) = tab.remote.clone() else { continue };
            match (self.team.is_cut_off(tab), cut_off_since) {
                (true, None) => self.cut_off(
                    id,
                    Some(self.awake),
                    EventKind::PeerUnreachable,
                    format!("its peer {peer} is unreachable"),
                ),
                (true, Some(since)) if self.is_due(self.team.charter.settings.timeouts.unreachable.after(since)) => {
                    overdue.push(peer)
                }
                (false, Some(_)) => {
                    self.cut_off(id, None, EventKind::PeerReachable, format!("its peer {peer} is no longer waited for"))
                }
                _ => {}
            }
            self.settle_transfer(id);
        }
        let is_past = |subject: &Subject| matches!(subject, Subject::Peer(peer) if self.team.offer_of(peer).is_some() || !overdue.contains(peer));
        let past: Vec<Subject> =
            self.team.notices.values().map(|notice| notice.subject.clone()).filter(is_past).collect();
        past.iter().for_each(|subject| self.close_notice(subject));
        for peer in overdue {
            let why = if let Some(Reach::Down(why)) = self.team.peers.get(&peer) {
                why.as_str()
            } else {
                "it does not answer"
            };
            let text = format!(
                "The peer {peer} has been unreachable for {}: {why}\nIts Workers may be at work, and go on when it is back. To give them up: `nightcrew peer remove {peer}`",
                self.team.charter.settings.timeouts.unreachable
            );
            self.raise_notice(Subject::Peer(peer), text);
        }
    }

    /// The owner knows, and is told again after as long.
    pub(super) fn put_off_peer_notice(&mut self, peer: &str) {
        for id in self.team.tabs.current().keys_where(|tab| {
            tab.remote.as_ref().is_some_and(|remote| remote.peer == peer && remote.cut_off_since.is_some())
        }) {
            self.team.tabs[&id].remote.iter_mut().for_each(|remote| remote.cut_off_since = Some(self.awake));
        }
    }

    /// Either way its deadlines begin anew. A command keeps its own, since it has gone on meanwhile.
    fn cut_off(&mut self, id: TabId, since: Option<nightcrew_schedules::Moment>, kind: EventKind, text: String) {
        let (now, tab) = (self.awake, &mut self.team.tabs[&id]);
        let is_runner = tab.is_runner();
        tab.remote.iter_mut().for_each(|remote| remote.cut_off_since = since);
        tab.launch
            .iter_mut()
            .filter(|_| !is_runner)
            .for_each(|launch| (launch.since, launch.pulse) = (now, Pulse::default()));
        let task = self.team.task_held_by(&self.team.tabs[&id]);
        let is_awaited = |task: &&crate::state::Task| {
            task.attempt
                .as_ref()
                .is_some_and(|attempt| matches!(attempt.acknowledgement, Acknowledgement::Awaited { since: Some(_) }))
        };
        if let Some(task) = task.filter(is_awaited).map(|task| task.spec.id.clone()) {
            self.acknowledge(&task, Acknowledgement::Awaited { since: Some(now) });
        }
        self.tab_event(id, kind, text);
    }
}
