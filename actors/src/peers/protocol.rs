//! What a machine asks of the peer that runs its Workers. Each question may come twice, and then acts once.
//!
//! No question says who asks: the serving side knows that, and looks up every launch and lane among that caller's own.

use nightcrew_core::{api::Call, effect::LaunchOrder, ids::Nonce};
use nightcrew_schedules::Wait;
use nightcrew_workers::{
    git::Likeness,
    holder::{journal::Entry, protocol},
};
use serde::{Deserialize, Serialize};

use crate::tabs::launch::Casting;

/// Begins the branch of a checkout that is only read.
pub const READING: &str = "nightcrew-reading/";

/// A checkout on the peer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spot {
    /// Stands for the caller's repository.
    pub repository: String,
    pub branch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    Offer,
    Status,

    Launch {
        launch: Nonce,
        binding: u64,
        provider: String,
        spot: Spot,
        casting: Casting,
        order: Box<LaunchOrder>,
    },
    /// About a launch that runs, or has run.
    Guest {
        launch: Nonce,
        binding: u64,
        order: GuestOrder,
    },
    /// Answered when there are facts after `cursor`, or after a while.
    Facts {
        launch: Nonce,
        cursor: u64,
    },
    Rebind {
        launch: Nonce,
        from: u64,
        transfer: String,
    },

    /// A viewer's connection to a holder. With it come the bytes to write, and each `Receive` is answered with some to read.
    Send {
        viewer: String,
        launch: Nonce,
    },
    Receive {
        viewer: String,
    },
    Hang {
        viewer: String,
    },

    /// Answered with the commits that the peer's copy has.
    Prepare {
        spot: Spot,
        like: Likeness,
    },
    Put {
        pack: String,
        offset: u64,
    },
    Get {
        pack: String,
        offset: u64,
    },
    Adopt(Box<Adoption>),
    /// Answered with the lane's state, if it exists. Unless that is `known`, the pack has it.
    Collect {
        spot: Spot,
        known: Vec<String>,
        pack: String,
    },
    /// With a state, it is refused unless the lane is still that.
    Discard {
        spot: Spot,
        state: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuestOrder {
    /// Only whether it would be obeyed.
    Check,
    Deliver {
        id: String,
        text: String,
    },
    Holder(protocol::Ask),
    Stop,
    /// Answered with its last screen. Its files go.
    Forget,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adoption {
    pub spot: Spot,
    pub pack: String,
    pub state: String,
    /// The lane is overwritten only if it is still this. With none, it is only made.
    pub expected: Option<String>,
    /// The branch that the lane's work is for, and its tip.
    pub destination: (String, String),
    /// Runs in a new lane, and again when what it depends on has changed.
    pub setup: Option<(String, Wait)>,
    #[serde(default)]
    pub setup_inputs: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub entries: Vec<(u64, Entry)>,
    /// Its holder went without a last word. True if that was seen, and false if it went with the machine.
    pub vanished: Option<bool>,
}

/// The one thing that a peer asks in turn: a command of one of its guests.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relayed {
    pub launch: Nonce,
    pub call: Call,
}
