//! Other machines, and the Workers that run on them.

use std::{collections::BTreeMap, path::PathBuf};

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

use super::{Environment, Provider};
use crate::{
    ids::{Nonce, TeamId},
    refusal::{Code, Refusal},
};

/// In a task's `peer`, keeps the task on this machine whatever `worker_peer` says.
pub const HERE: &str = "here";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PeerAccess {
    Read,
    Full,
}

/// Another machine. `command` opens a pipe to `nightcrew peer serve --access full` there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    pub name: String,
    pub command: String,
    pub environment: Environment,
    /// The most access that this machine uses, even if the peer grants more.
    pub access: PeerAccess,
    /// The [`PeerOffer::identity`] that the peer had when it was added.
    #[serde(default)]
    pub identity: String,
}

/// What a peer reports about itself over its link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeerOffer {
    pub version: String,
    /// Identifies the peer's state folder and our name there. Two links with one identity reach the same Workers.
    pub identity: String,
    pub program: PathBuf,
    /// The name by which the peer knows this machine.
    pub knows_us_as: String,
    pub access: PeerAccess,
    /// How many more agents the peer has room for.
    pub free: usize,
    pub default_provider: String,
    /// The providers installed on the peer, without their commands and environment variables.
    pub providers: BTreeMap<String, Provider>,
    /// False for a release that runs only agents: no `setup` but its first, no gates and no shells.
    #[serde(default)]
    pub runs_commands: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LinkState {
    Dialling,
    Up(PeerOffer),
    /// The link is down, for this reason.
    Down(String),
    /// The name is that of a pool, whose pods make this offer.
    Pool {
        offer: PeerOffer,
        times: super::PodTimes,
        carry: Vec<String>,
    },
    /// The name is a seat whose pod is not running.
    Pod(super::PodStatus),
}

/// The state of each link, by the name of its peer or its seat, and the pools.
pub type Peers = BTreeMap<String, LinkState>;

/// The part of a tab that runs on a peer. With the tab's launch and session, it identifies one process there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub peer: String,
    /// The provider's name on the peer.
    pub provider_name: String,
    pub provider: Provider,
    /// For a Worker without a lane: the name of its read-only checkout on the peer.
    pub reading: Option<String>,
    /// A fencing token that each transfer increments. The peer obeys only orders that carry the current value.
    pub binding: u64,
    pub transfer: Option<Transfer>,
    /// When the link to the peer went down, or the owner last dismissed the notice about that.
    pub cut_off_since: Option<Moment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod: Option<super::Pod>,
    /// For a utility shell: the branch of the lane whose copy it works in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

/// A transfer of the Worker to the Team `to` that has begun. It completes once the peer's receipt has arrived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub to: TeamId,
    /// The only receipt that completes this transfer.
    pub expected: Receipt,
    pub has_receipt: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub transfer: String,
    pub launch: Nonce,
    pub binding: u64,
}

/// A peer's record of a launch that it runs for another machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guest {
    pub launch: Nonce,
    pub binding: u64,
    /// The id of the transfer that set `binding`.
    pub transfer: Option<String>,
}

impl Guest {
    pub fn obeys(&self, binding: u64) -> Result<(), Refusal> {
        if binding == self.binding {
            return Ok(());
        }
        Err(Code::StaleBinding
            .because("That Worker has another parent now.", "See whose it is with `nightcrew status`."))
    }

    /// Moves the launch to its next binding. Idempotent: repeating a transfer returns the same receipt.
    pub fn rebind(&mut self, from: u64, transfer: &str) -> Result<Receipt, Refusal> {
        if self.transfer.as_deref() != Some(transfer) {
            self.obeys(from)?;
            (self.binding, self.transfer) = (from + 1, Some(transfer.to_owned()));
        }
        Ok(Receipt { transfer: transfer.to_owned(), launch: self.launch.clone(), binding: self.binding })
    }
}
