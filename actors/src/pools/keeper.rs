//! Keeps each pool's pods in line with the seats that the Teams want.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, future::LocalBoxFuture, stream};
use nightcrew_core::{
    api::Reply,
    state::{LinkState, PodStatus, Pool, Registry, pool_and_pod},
};
use nightcrew_workers::home::Home;
use serde_json::Value;
use tokio::{sync::watch, task::JoinHandle};

use super::{
    kubectl::Kubectl,
    manifest::{MANIFEST_ANNOTATION, OWNER_LABEL, digest, owner_label, pod_named},
    pod_status::{gone, status_after, status_of},
    trial::TRIAL_PREFIX,
};
use crate::{
    directory::TeamDirectory,
    parked::ParkedTeams,
    peers::{Links, keep_linked},
};

/// The pods are read again after a quarter of the time for which nothing has changed, within these bounds.
const SOONEST: Duration = Duration::from_millis(500);
const LATEST: Duration = Duration::from_secs(15);
/// The longest wait while no pod is wanted, and some may still have to be deleted.
const LATEST_WHEN_IDLE: Duration = Duration::from_secs(30 * 60);
/// Each `kubectl` takes some 50 MB.
const MADE_AT_ONCE: usize = 4;

/// Answers what a pod sends, given its seat.
pub type OnRequest = Rc<dyn Fn(String, Value) -> LocalBoxFuture<'static, Reply>>;

#[derive(Clone)]
pub struct Keepers {
    pub home: Home,
    pub links: Links,
    pub directory: TeamDirectory,
    pub parked: ParkedTeams,
    pub registry: watch::Receiver<Arc<Registry>>,
    pub on_request: OnRequest,
}

struct Seat {
    asked_at: Instant,
    /// The pod has been seen or made, so that its absence is a loss.
    has_existed: bool,
    was_used: bool,
    is_gone: bool,
    link: Option<JoinHandle<()>>,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.link.iter().for_each(JoinHandle::abort);
    }
}

struct Keeper {
    shared: Keepers,
    name: String,
    /// By the pod's name.
    seats: BTreeMap<String, Seat>,
    may_have_pods: bool,
    changed_at: Instant,
}

impl Keepers {
    /// The pools and their seats are in `links` when this returns, so that no Team's first tick takes one for removed.
    pub fn start(mut self) {
        let mut running: BTreeMap<String, JoinHandle<()>> = BTreeMap::new();
        self.start_missing(&mut running);
        actix::spawn(async move {
            while self.registry.changed().await.is_ok() {
                self.start_missing(&mut running);
            }
        });
    }

    fn start_missing(&mut self, running: &mut BTreeMap<String, JoinHandle<()>>) {
        running.retain(|_, task| !task.is_finished());
        let registry = self.registry.borrow_and_update().clone();
        for (name, pool) in registry.pools.iter() {
            let (offer, times, carry) = (pool.offer.clone(), pool.order.times, pool.order.carry.clone());
            self.links.mark_down(name, Some(LinkState::Pool { offer, times, carry }));
            running.entry(name.clone()).or_insert_with(|| {
                let mut keeper = Keeper {
                    shared: self.clone(),
                    name: name.clone(),
                    seats: BTreeMap::new(),
                    may_have_pods: true,
                    changed_at: Instant::now(),
                };
                keeper.follow_teams();
                actix::spawn(keeper.run())
            });
        }
    }
}

pub async fn delete_all_pods(home: &Home, pool: &Pool) -> Result<(), String> {
    Kubectl(&pool.order).delete(&[&format!("--selector={OWNER_LABEL}={}", owner_label(home, &pool.label))]).await
}

/// A link that Kubernetes refuses needs the owner. After any other failure the pod's status tells more.
fn link_is_down(why: String) -> LinkState {
    if why.contains("Forbidden") { LinkState::Pod(status_after(&why)) } else { LinkState::Down(why) }
}

impl Keeper {
    fn pool(&self) -> Option<Pool> {
        self.shared.registry.borrow().pools.get(&self.name).cloned()
    }

    fn seat_of(&self, pod: &str) -> String {
        format!("{}/{pod}", self.name)
    }

    /// Returns whether a seat has come or gone.
    fn follow_teams(&mut self) -> bool {
        let teams = self.shared.directory.all();
        let seats = teams
            .iter()
            .flat_map(|team| team.seats())
            .filter_map(|(seat, was_used)| Some((pool_and_pod(seat)?, was_used)));
        let wanted: BTreeMap<&str, bool> =
            seats.filter(|((pool, _), _)| *pool == self.name).map(|((_, pod), was_used)| (pod, was_used)).collect();
        let dropped: Vec<(String, Seat)> =
            self.seats.extract_if(.., |pod, _| !wanted.contains_key(pod.as_str())).collect();
        dropped.iter().for_each(|(pod, _)| self.shared.links.mark_down(&self.seat_of(pod), None));
        let before = self.seats.len();
        for (pod, was_used) in wanted {
            if !self.seats.contains_key(pod) {
                self.shared.links.mark_down(&self.seat_of(pod), Some(LinkState::Dialling));
            }
            let seat = self.seats.entry(pod.into()).or_insert_with(|| Seat {
                asked_at: Instant::now(),
                has_existed: was_used,
                was_used,
                is_gone: false,
                link: None,
            });
            seat.was_used |= was_used;
        }
        !dropped.is_empty() || self.seats.len() != before
    }

    fn cut_links(&self) -> BTreeSet<String> {
        let peers = self.shared.links.peers();
        self.seats
            .keys()
            .filter(|pod| matches!(peers.get(&self.seat_of(pod)), Some(LinkState::Down(_))))
            .cloned()
            .collect()
    }

    async fn run(mut self) {
        let (mut teams, mut links, mut registry) =
            (self.shared.directory.subscribe(), self.shared.links.subscribe(), self.shared.registry.clone());
        while let Some(pool) = self.pool() {
            let cut = self.cut_links();
            if self.may_have_pods || !self.seats.is_empty() {
                self.reconcile(&pool).await;
            }
            let wait = (self.changed_at.elapsed() / 4)
                .clamp(SOONEST, if self.seats.is_empty() { LATEST_WHEN_IDLE } else { LATEST });
            let (deadline, has_work) =
                (tokio::time::Instant::now() + wait, self.may_have_pods || !self.seats.is_empty());
            loop {
                let has_changed = tokio::select! {
                    () = tokio::time::sleep_until(deadline), if has_work => break,
                    _ = teams.changed() => self.follow_teams(),
                    _ = links.changed() => !self.cut_links().is_subset(&cut),
                    _ = registry.changed() => self.pool().as_ref() != Some(&pool),
                };
                if has_changed {
                    self.changed_at = Instant::now();
                    break;
                }
            }
        }
        for pod in std::mem::take(&mut self.seats).keys() {
            self.shared.links.mark_down(&self.seat_of(pod), None);
        }
        self.shared.links.mark_down(&self.name, None);
    }

    fn publish(&mut self, pod: &str, status: PodStatus) {
        let name = self.seat_of(pod);
        let Some(seat) = self.seats.get_mut(pod) else { return };
        seat.link.take().iter().for_each(JoinHandle::abort);
        seat.is_gone = matches!(status, PodStatus::Gone { .. });
        self.shared.links.mark_down(&name, Some(LinkState::Pod(status)));
    }

    async fn reconcile(&mut self, pool: &Pool) {
        let (kubectl, owner) = (Kubectl(&pool.order), owner_label(&self.shared.home, &pool.label));
        let listing = kubectl.json(&["get", "pods", &format!("--selector={OWNER_LABEL}={owner}")], "").await;
        self.follow_teams();
        let listing = match listing {
            Ok(listing) => listing,
            Err(error) => {
                let unlinked = self.seats.iter().filter(|(_, seat)| seat.link.is_none() && !seat.is_gone);
                return unlinked
                    .map(|(pod, _)| pod.clone())
                    .collect::<Vec<_>>()
                    .iter()
                    .for_each(|pod| self.publish(pod, status_after(&error)));
            }
        };
        let pods = listing["items"].as_array().into_iter().flatten();
        let pods: BTreeMap<&str, &Value> =
            pods.filter_map(|pod| Some((pod["metadata"]["name"].as_str()?, pod))).collect();
        for name in self.seats.keys().cloned().collect::<Vec<_>>() {
            self.follow_pod(pool, &name, pods.get(name.as_str()).copied());
        }
        let spare: Vec<&str> =
            pods.iter().filter(|(name, pod)| self.is_spare(name, pod)).map(|(name, _)| *name).collect();
        let deleted = if spare.is_empty() { Ok(()) } else { kubectl.delete(&spare).await };
        let has_room = self.make_pods(pool, &owner).await;
        self.may_have_pods = !self.seats.is_empty()
            || deleted.inspect_err(|error| tracing::warn!(error, "pods cannot be deleted")).is_err();
        // A pod that is ending counts against a quota until it is gone.
        if !has_room && pods.values().any(|pod| pod["metadata"]["deletionTimestamp"].is_string()) {
            self.changed_at = Instant::now();
        }
    }

    /// The pods of a Team whose record cannot be read may hold work. A trial deletes its own pod, unless it is cut short.
    fn is_spare(&self, name: &str, pod: &Value) -> bool {
        !self.seats.contains_key(name)
            && pod["metadata"]["deletionTimestamp"].is_null()
            && (!name.starts_with(TRIAL_PREFIX) || matches!(status_of(pod, true), Some(PodStatus::Gone { .. })))
            && !self
                .shared
                .parked
                .list()
                .iter()
                .any(|team| name.contains(&team.id.0) && self.shared.directory.get(&team.id).is_none())
    }

    fn follow_pod(&mut self, pool: &Pool, name: &str, pod: Option<&Value>) {
        let peer = Kubectl(&pool.order).peer(self.seat_of(name), name);
        let Some(seat) = self.seats.get_mut(name).filter(|seat| !seat.is_gone) else { return };
        let Some(pod) = pod else {
            return if seat.has_existed {
                self.publish(name, gone("was deleted"))
            };
        };
        seat.has_existed = true;
        let is_outdated = pod["metadata"]["annotations"][MANIFEST_ANNOTATION] != digest(pool.manifest.to_string());
        match status_of(pod, seat.was_used) {
            Some(PodStatus::Waiting(_) | PodStatus::Refused(_)) if is_outdated && !seat.was_used => {
                self.publish(name, gone("was replaced before it ran, since its pool has changed"))
            }
            Some(status) => self.publish(name, status),
            None if seat.link.is_none() => {
                let (links, on_request) = (self.shared.links.clone(), self.shared.on_request.clone());
                seat.link = Some(actix::spawn(keep_linked(
                    peer,
                    links,
                    move |seat, request| on_request(seat, request),
                    link_is_down,
                )));
            }
            None => {}
        }
    }

    /// Makes the pods that have waited longest, as far as the pool has room. Returns false if Kubernetes had none.
    async fn make_pods(&mut self, pool: &Pool, owner: &str) -> bool {
        let mut missing: Vec<(Instant, String)> = self
            .seats
            .iter()
            .filter(|(_, seat)| !seat.has_existed)
            .map(|(pod, seat)| (seat.asked_at, pod.clone()))
            .collect();
        missing.sort();
        let room =
            pool.order.max.saturating_sub(self.seats.values().filter(|seat| seat.has_existed && !seat.is_gone).count());
        for (_, pod) in missing.split_off(room.min(missing.len())) {
            self.publish(
                &pod,
                PodStatus::Waiting(format!(
                    "the pool is full, with {} (--max)",
                    nightcrew_core::counted(pool.order.max, "pod")
                )),
            );
        }
        let mut refusal: Option<PodStatus> = None;
        for some in missing.chunks(MADE_AT_ONCE) {
            let make = |(_, pod): &(Instant, String)| {
                let (manifest, refusal) = (pod_named(&pool.manifest, pod, owner).to_string(), refusal.clone());
                async move {
                    // The others would get the same answer.
                    refusal.map_or(Ok(()), Err)?;
                    match Kubectl(&pool.order).run(&["create", "--validate=false", "--filename=-"], &manifest).await {
                        Err(error) if !error.contains("AlreadyExists") => Err(status_after(&error)),
                        _ => Ok(()),
                    }
                }
            };
            let results: Vec<Result<(), PodStatus>> =
                stream::iter(some.iter().map(make).collect::<Vec<_>>()).buffered(MADE_AT_ONCE).collect().await;
            for ((_, pod), result) in some.iter().zip(results) {
                self.seats.get_mut(pod).into_iter().for_each(|seat| seat.has_existed = result.is_ok());
                match result {
                    Ok(()) => {
                        self.changed_at = Instant::now();
                        self.publish(pod, PodStatus::Waiting("it is starting".into()))
                    }
                    Err(status) => {
                        self.publish(pod, status.clone());
                        refusal = Some(status);
                    }
                }
            }
        }
        refusal.is_none()
    }
}
