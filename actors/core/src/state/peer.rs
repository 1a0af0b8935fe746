//! Other machines, and the Workers that run on them.

use std::{collections::BTreeMap, path::PathBuf};

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

use super::{Environment, Provider};
use crate::{
    ids::{Nonce, TeamId},
    refusal::{Code, Refusal},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PeerAccess {
    Read,
    Full,
}

/// A command that gives a pipe to `nightcrew peer serve --access full` on another machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    pub name: String,
    pub command: String,
    pub environment: Environment,
    /// The most that this side uses, whatever the other grants.
    pub access: PeerAccess,
    /// As its offer had it when it was added.
    #[serde(default)]
    pub identity: String,
}

/// What a peer says of itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeerOffer {
    pub version: String,
    /// The same exactly where the same guests are: in one state folder, under one caller's name.
    pub identity: String,
    pub program: PathBuf,
    /// What it takes this machine for, and what it grants it.
    pub knows_us_as: String,
    pub access: PeerAccess,
    /// How many more agents it has room for.
    pub free: usize,
    pub default_provider: String,
    /// Those that are installed there, without their commands and variables.
    pub providers: BTreeMap<String, Provider>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LinkState {
    Dialling,
    Up(PeerOffer),
    /// With the reason.
    Down(String),
}

/// By name.
pub type Peers = BTreeMap<String, LinkState>;

/// A tab's membership on a peer. With the tab's launch and session, it names exactly one process there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub peer: String,
    /// The provider's name there, and what it can do.
    pub provider_name: String,
    pub provider: Provider,
    /// For one without a lane: the name of the checkout that it reads.
    pub reading: Option<String>,
    /// One more with each transfer. The peer obeys only the newest.
    pub binding: u64,
    pub transfer: Option<Transfer>,
    pub cut_off_since: Option<Moment>,
}

/// The stored intent. It is settled once the peer's receipt is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub to: TeamId,
    /// The one receipt that settles it.
    pub expected: Receipt,
    pub has_receipt: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub transfer: String,
    pub launch: Nonce,
    pub binding: u64,
}

/// What a peer keeps of a launch that it runs for another machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guest {
    pub launch: Nonce,
    pub binding: u64,
    /// The one that made this binding.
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

    /// Asking again for the same transfer gives the same receipt, and changes nothing.
    pub fn rebind(&mut self, from: u64, transfer: &str) -> Result<Receipt, Refusal> {
        if self.transfer.as_deref() != Some(transfer) {
            self.obeys(from)?;
            (self.binding, self.transfer) = (from + 1, Some(transfer.to_owned()));
        }
        Ok(Receipt { transfer: transfer.to_owned(), launch: self.launch.clone(), binding: self.binding })
    }
}
