//! Pools: Kubernetes namespaces in which each task's Worker gets a pod of its own.
//!
//! A pod is a peer that exists only while a Team wants it. Its name as a peer is a **seat**: the pool's name, a slash, and
//! the pod's name. No seat is used twice, so a pod that was given up can never speak for its Worker again.

use std::collections::BTreeMap;

use nightcrew_schedules::{Moment, Wait};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Environment, LinkState, PeerOffer, Tab, Team};

/// A pool as the owner has described it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PoolOrder {
    pub name: String,
    pub image: String,
    /// These two are filled in when the pool is added, so that a later `kubectl config use-context` moves no pod.
    pub namespace: Option<String>,
    pub context: Option<String>,
    /// A part of a pod's manifest, in YAML or JSON, which is laid over the default one.
    pub template: Option<String>,
    pub max: usize,
    /// These two are Kubernetes quantities, and are both requested and the limit.
    pub cpu: Option<String>,
    pub memory: Option<String>,
    /// The Secret whose keys become the pod's variables.
    pub secret: Option<String>,
    /// Further paths in the pod's home folder that hold a conversation.
    pub carry: Vec<String>,
    pub times: PodTimes,
    /// For `kubectl`.
    pub environment: Environment,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PodTimes {
    /// How long a pod stays after its Worker has nothing left to do, in case the result is sent back.
    pub linger: Wait,
    /// How often the work of a turn that is under way is brought home.
    pub save_every: Wait,
    /// A pod ends by itself when it has not heard from its daemon for this long.
    pub orphaned: Wait,
    /// The longest that a pod lives.
    pub deadline: Wait,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pool {
    #[serde(flatten)]
    pub order: PoolOrder,
    /// The value of the label by which this daemon knows the pool's pods from all others.
    pub label: String,
    /// What every pod is made from.
    pub manifest: Value,
    /// What the trial pod offered.
    pub offer: PeerOffer,
}

/// The name of the container that a Worker runs in. A template may add others.
pub const WORKERS_CONTAINER: &str = "worker";

impl Pool {
    pub fn container(&self) -> &Value {
        let mut containers = self.manifest["spec"]["containers"].as_array().into_iter().flatten();
        containers.find(|container| container["name"] == WORKERS_CONTAINER).unwrap_or(&Value::Null)
    }
}

/// Why a seat has no link.
#[derive(Clone, Debug, PartialEq)]
pub enum PodStatus {
    /// The pod will come without anyone's help.
    Waiting(String),
    /// The owner has to mend something, such as the image or a right.
    Refused(String),
    Gone {
        why: String,
        is_out_of_memory: bool,
    },
}

/// The part of a remote Worker that is about its pod. The seat is the `peer` beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pod {
    pub pool: String,
    pub stage: PodStage,
    /// How many pods the Worker has lost since the owner last asked for a retry, and how many of them to their memory limit.
    pub losses: u32,
    pub out_of_memory: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PodStage {
    /// The Worker needs no pod. Its last one stays until its processes have ended and its lane is home.
    Away,
    Asked {
        since: Moment,
    },
    Running {
        rests_since: Option<Moment>,
        next_save: Option<Moment>,
    },
    /// Too many pods were lost, the last for this reason. The next waits for the owner's word.
    Halted {
        why: String,
    },
}

/// The pool and the pod that a seat names. `None` for a plain peer.
pub fn pool_and_pod(peer: &str) -> Option<(&str, &str)> {
    peer.split_once('/')
}

impl Tab {
    pub fn pod(&self) -> Option<&Pod> {
        self.remote.as_ref()?.pod.as_ref()
    }

    /// Whether the tab runs in pods, and has none that it could use.
    pub fn lacks_its_pod(&self) -> bool {
        self.pod().is_some_and(|pod| !matches!(pod.stage, PodStage::Running { .. }))
    }

    pub fn is_on(&self, peer: &str) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.peer == peer)
    }
}

impl Team {
    /// The seats whose pods have to exist, each with whether its pod has been in use. One that has is never made again.
    pub fn seats(&self) -> BTreeMap<&str, bool> {
        let of_tabs = self.tabs.current().values().filter(|tab| !tab.is_gone()).filter_map(|tab| {
            let peer = tab.remote.as_ref()?.peer.as_str();
            match tab.pod().map(|pod| &pod.stage) {
                Some(PodStage::Asked { .. }) => Some((peer, false)),
                Some(PodStage::Running { .. }) => Some((peer, true)),
                _ => tab.launch.is_some().then_some((peer, true)),
            }
        });
        let of_lanes = self.tasks.current().values().filter_map(|task| task.lane.as_ref()?.peer.as_deref());
        of_tabs.chain(of_lanes.map(|peer| (peer, true))).filter(|(peer, _)| pool_and_pod(peer).is_some()).collect()
    }

    /// The names that a task's `peer` can have.
    pub fn peers_and_pools(&self) -> impl Iterator<Item = &String> {
        self.peers.keys().filter(|name| pool_and_pod(name).is_none())
    }

    pub fn times_of_pool(&self, pool: &str) -> Option<PodTimes> {
        if let LinkState::Pool { times, .. } = self.peers.get(pool)? { Some(*times) } else { None }
    }

    /// What the pod that the tab has asked for is waiting for.
    pub fn wait_of_pod(&self, tab: &Tab) -> Option<String> {
        let remote = tab.remote.as_ref()?;
        Some(match (&tab.pod()?.stage, self.peers.get(&remote.peer)) {
            (PodStage::Halted { why }, _) => format!("its last pod {why}"),
            (PodStage::Away | PodStage::Running { .. }, _) => return None,
            (_, Some(LinkState::Pod(PodStatus::Waiting(why) | PodStatus::Refused(why)))) => why.clone(),
            (_, Some(LinkState::Down(why))) => format!("it runs, and gives no link: {why}"),
            _ => "it is being made".into(),
        })
    }
}
