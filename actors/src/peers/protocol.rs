//! The requests that a machine sends to the peer that runs its Workers. Their JSON must stay as it is, because the two
//! machines may run different releases.
//!
//! Every request is idempotent. None says who sends it: the serving side knows its caller, and looks up every launch
//! and lane among that caller's own.

use std::time::Duration;

use nightcrew_core::{
    api::Call,
    ids::Nonce,
    refusal::{Code, Refusal},
    state::{LaunchOrder, SandboxSettings},
};
use nightcrew_schedules::Wait;
use nightcrew_workers::{git::RepositoryProperties, journal::Entry, protocol};
use serde::{Deserialize, Serialize};

use crate::role_profile::RoleProfile;

/// A request that waits for news is answered after this long at the latest, so that none runs for ever after its link
/// has ended.
pub const LONG_POLL: Duration = Duration::from_secs(30);

/// Begins the branch name of a checkout for a Worker without a lane, which only reads.
pub const READING_PREFIX: &str = "nightcrew-reading/";

/// Names a checkout on the peer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PeerCheckout {
    /// The fingerprint of the caller's repository.
    pub repository: String,
    pub branch: String,
    /// The Team's `path` setting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PeerRequest {
    /// A request for a Team that has a sandbox. It is wrapped so that a peer without one refuses it, and does not ignore that.
    Confined {
        sandbox: Box<SandboxSettings>,
        request: Box<PeerRequest>,
    },
    /// Asks which providers and how many free places the peer has.
    Offer,
    /// Asks for the status of the peer's own Teams.
    Status,

    /// Starts a Worker as a guest of the peer. `binding` is a number that grows with each transfer to another Team. The
    /// peer stores it, and refuses orders that carry another.
    Launch {
        launch: Nonce,
        binding: u64,
        provider: String,
        #[serde(rename = "spot")]
        checkout: PeerCheckout,
        #[serde(rename = "casting")]
        profile: RoleProfile,
        order: Box<LaunchOrder>,
    },
    /// An order for a launch that runs, or has run.
    Guest {
        launch: Nonce,
        binding: u64,
        order: GuestOrder,
    },
    /// Answered with [`Facts`], as soon as the journal has any after `cursor`, or else after a while.
    Facts {
        launch: Nonce,
        cursor: u64,
    },
    /// Raises the launch's binding from `from`, for a transfer. Answered with a receipt.
    Rebind {
        launch: Nonce,
        from: u64,
        transfer: String,
    },

    /// Writes the frame's bytes to a viewer's connection to the holder. A viewer's first `Send` opens the connection.
    Send {
        viewer: String,
        launch: Nonce,
    },
    /// Answered with whether that connection is still open, and with the bytes that the holder has written to it.
    Receive {
        viewer: String,
    },
    #[serde(rename = "hang")]
    HangUp {
        viewer: String,
    },

    /// Makes the peer's copy of the repository if it has none. Answered with the commits that the copy has.
    Prepare {
        #[serde(rename = "spot")]
        checkout: PeerCheckout,
        like: RepositoryProperties,
    },
    /// Writes the frame's bytes into a git pack on the peer.
    Put {
        pack: String,
        offset: u64,
    },
    /// Answered with a chunk of a git pack, which is empty at its end.
    Get {
        pack: String,
        offset: u64,
    },
    #[serde(rename = "adopt")]
    UpdateLane(Box<LaneUpdate>),
    /// Answered with the lane's state, if the lane exists. Unless that state is among `known`, the peer writes it to
    /// `pack`.
    Collect {
        #[serde(rename = "spot")]
        checkout: PeerCheckout,
        known: Vec<String>,
        pack: String,
    },
    /// Removes the checkout. If `state` is given, this is refused unless the lane is still in that state.
    Discard {
        #[serde(rename = "spot")]
        checkout: PeerCheckout,
        state: Option<String>,
    },
    // The rest go only to a peer whose offer says that it runs commands.
    /// Starts a Worker's utility shell, in `order.folder` if that is inside the checkout.
    LaunchShell {
        launch: Nonce,
        program: String,
        checkout: PeerCheckout,
        profile: RoleProfile,
        order: Box<LaunchOrder>,
    },
    /// Tries a dev server's health check once.
    Health {
        checkout: PeerCheckout,
        check: String,
        folder: std::path::PathBuf,
    },
    /// Answered with [`Ran`]. The command runs once, however often its id is sent.
    Run(Box<LaneCommand>),
    StopRun {
        checkout: PeerCheckout,
        id: String,
    },
    /// Asks whether the Team `to` would take a Worker of the machine with this identity. Answered with the Team's id, and
    /// the name by which that machine knows the one that answers.
    Welcome {
        identity: String,
        to: String,
    },
    /// Gives the Team with the id `to` a Worker that goes on running on the caller's machine. It acts once for each `transfer`.
    Join {
        identity: String,
        to: String,
        transfer: String,
        worker: Box<nightcrew_core::state::Tab>,
    },
    /// Switches Git LFS on in the copy. Answered with the objects that it has, or with nothing if Git LFS is missing.
    LargeFiles {
        checkout: PeerCheckout,
    },
    /// Writes a parcel of these paths to `pack`.
    Pack {
        checkout: PeerCheckout,
        parcel: Parcel,
        paths: Vec<String>,
        pack: String,
    },
    Unpack {
        checkout: PeerCheckout,
        parcel: Parcel,
        pack: String,
    },
    /// Like `Prepare`, for the submodule at this path.
    PrepareSubmodule {
        checkout: PeerCheckout,
        path: String,
        like: RepositoryProperties,
    },
    TakeSubmodule {
        checkout: PeerCheckout,
        path: String,
        commit: String,
        pack: String,
    },
    /// Writes a commit that was made in the lane's submodule to `pack`.
    CollectSubmodule {
        checkout: PeerCheckout,
        path: String,
        commit: String,
        known: Vec<String>,
        pack: String,
    },
}

impl PeerRequest {
    pub fn under(self, sandbox: &SandboxSettings) -> Self {
        if sandbox.enabled {
            Self::Confined { sandbox: Box::new(sandbox.clone()), request: Box::new(self) }
        } else {
            self
        }
    }
}

/// Words the refusal of a peer whose release has no sandbox.
pub fn in_words(refusal: Refusal) -> String {
    match refusal.code == Code::BadRequest && refusal.message.contains("`confined`") {
        true => "The peer runs a release without a sandbox, and this Team has one. Upgrade nightcrew there.".into(),
        false => refusal.message,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuestOrder {
    /// Does nothing, and so only shows whether an order with this binding would be obeyed.
    Check,
    Deliver {
        id: String,
        text: String,
        /// A peer that does not know this field ignores it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        as_user: bool,
    },
    /// Passed on to the holder, if it is one of the few requests that the peer allows.
    Holder(protocol::HolderRequest),
    Stop,
    /// Stops the launch and removes its files. Answered with its last screen.
    Forget,
}

/// Creates the peer's copy of a lane, or brings it to a new state. A state is a commit on top of the lane's head that
/// holds its uncommitted files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaneUpdate {
    #[serde(rename = "spot")]
    pub checkout: PeerCheckout,
    pub pack: String,
    pub state: String,
    /// An existing copy is overwritten only if it is still in this state. With `None` it is left as it is.
    pub expected: Option<String>,
    /// The branch that the lane's work is for, and its tip.
    pub destination: (String, String),
    /// The `setup` command and its time limit. It runs in a new lane, and again when what it depends on has changed.
    pub setup: Option<(String, Wait)>,
    #[serde(default)]
    pub setup_inputs: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// Journal entries, each with the cursor after it.
    pub entries: Vec<(u64, Entry)>,
    /// Set if the holder is gone and its journal records no end. It is true if the peer's daemon had seen the holder
    /// alive, and false if the holder went with the machine.
    pub vanished: Option<bool>,
}

/// The only request in the other direction: the peer passes on a command that one of its guests has run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RelayedCall {
    pub launch: Nonce,
    pub call: Call,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn requests_whose_rust_names_differ_keep_their_json_names() {
        let spot = json!({"repository": "r", "branch": "b"});
        let choice = json!({"access": "read", "is_sealed": false, "has_tools": true, "variables": {}});
        let order = json!({
            "folder": "", "task": null, "session": "s", "has_past": false, "model": null, "role_text": "",
            "is_in_place": false, "replaces": null,
        });
        let requests = [
            json!({"launch": {"launch": "l", "binding": 1, "provider": "p", "spot": spot, "casting": choice, "order": order}}),
            json!({"hang": {"viewer": "v"}}),
            json!({"prepare": {"spot": spot, "like": {"object_format": "sha1", "name": "n", "email": "e", "shallow": ""}}}),
            json!({"adopt": {
                "spot": spot, "pack": "p", "state": "s", "expected": null, "destination": ["main", "c"], "setup": null,
                "setup_inputs": [],
            }}),
            json!({"collect": {"spot": spot, "known": [], "pack": "p"}}),
            json!({"discard": {"spot": spot, "state": null}}),
        ];
        for request in requests {
            assert_eq!(json!(serde_json::from_value::<PeerRequest>(request.clone()).unwrap()), request);
        }
    }

    #[test]
    fn a_delivery_names_as_user_only_if_it_is_set() {
        for fields in [json!({"id": "i", "text": "t"}), json!({"id": "i", "text": "t", "as_user": true})] {
            let order = json!({"deliver": fields});
            assert_eq!(json!(serde_json::from_value::<GuestOrder>(order.clone()).unwrap()), order);
            assert_eq!(json!(serde_json::from_value::<protocol::HolderRequest>(order.clone()).unwrap()), order);
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parcel {
    LargeFiles,
    /// The files of `.worktreeinclude`. They wait for the lane's next update.
    Included,
    /// An agent program's files, below the home folder.
    Conversation,
}

/// `setup` or a gate, for the copy of a lane. What it changes there is undone, unless the caller's next request about
/// the lane shows that it has that state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaneCommand {
    pub checkout: PeerCheckout,
    /// Also names the pack in which the changes wait.
    pub id: String,
    /// The state that both sides last had. The copy has to be on the same commit.
    pub state: String,
    /// Runs it on this commit instead, and then puts the lane back.
    pub trial_on: Option<String>,
    /// The checkout holds no one's work. Its build output is removed first, and `setup` always runs.
    pub is_scratch: bool,
    /// It is skipped if nothing that it depends on has changed.
    pub setup: Option<(String, Wait)>,
    pub setup_inputs: Vec<String>,
    pub gate: Option<Gate>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gate {
    pub command: String,
    pub limit: Wait,
    /// No other gate runs on the peer meanwhile.
    pub is_alone: bool,
    /// The folder of the repository in which the owner made the Team.
    pub subfolder: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ran {
    pub verdict: nightcrew_workers::command_verdict::Verdict,
    /// The verdict is that of `setup`, which has kept the gate from running.
    pub lacked_setup: bool,
    /// What the peer seems to lack, if the gate is red.
    pub suspicion: Option<nightcrew_workers::checkout::Suspicion>,
    /// The lane's state, if the command has changed it.
    pub state: Option<String>,
}
