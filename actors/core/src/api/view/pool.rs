//! Views of pools and their pods.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PoolView {
    pub name: String,
    pub image: String,
    pub namespace: Option<String>,
    pub context: Option<String>,
    pub max: usize,
    /// The pod's `requests` and `limits`, as Kubernetes has them.
    pub resources: serde_json::Value,
    pub secret: Option<String>,
    pub providers: Vec<String>,
    /// The pods that Workers have, or have asked for.
    pub pods: Vec<PodView>,
    /// What the trial has found amiss. Only `pool add` has any.
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PodView {
    pub pool: String,
    /// The pod's name in Kubernetes. `None` while the Worker has asked for none.
    pub name: Option<String>,
    pub state: PodState,
    /// Why it does not run.
    pub detail: Option<String>,
    pub team: String,
    pub tab: String,
    /// How many pods the Worker has lost.
    pub lost: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PodState {
    Pending,
    Running,
    Unreachable,
    /// It needs the owner, who has a notice.
    Refused,
    /// The Worker needs no pod for now.
    Released,
}
