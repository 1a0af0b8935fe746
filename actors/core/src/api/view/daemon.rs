//! Views of what belongs to no one Team: the daemon, its store, workspaces, peers, closes and parked Teams.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{NoticeView, TeamView, WaitView};
use crate::{
    ids::TeamId,
    state::{CheckoutFate, ClosedLane, PeerAccess},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatusView {
    pub daemon: DaemonView,
    pub teams: Vec<TeamView>,
    pub parked: Vec<ParkedView>,
    pub workspaces: Vec<WorkspaceView>,
    /// How many entries Recently Closed has.
    pub closed: usize,
    #[serde(default)]
    pub intakes: Vec<super::IntakeView>,
    /// These two are only in the owner's view of all Teams, and only while they are in use.
    #[serde(default)]
    pub phone: Option<super::PhoneView>,
    #[serde(default)]
    pub web: Option<super::WebView>,
    /// The Workers that this machine runs for others. Only in the owner's view of all Teams.
    #[serde(default)]
    pub guests: Vec<GuestView>,
}

impl StatusView {
    /// The notices that are in no Team's rows: those of parked Teams, intakes, the phone and the web page.
    pub fn other_notices(&self) -> impl Iterator<Item = NoticeView> {
        self.parked
            .iter()
            .map(ParkedView::as_notice)
            .chain(self.intakes.iter().filter_map(super::IntakeView::as_notice))
            .chain(self.phone.iter().filter_map(super::PhoneView::as_notice))
            .chain(self.web.iter().filter_map(super::WebView::as_notice))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DaemonView {
    pub pid: u32,
    pub version: String,
    /// The number of the newest event. Following the log from here misses no change after this view.
    pub seq: u64,
    /// `None` from a daemon that has no sandbox.
    #[serde(default)]
    pub sandbox: Option<EnforcementView>,
    /// False for a daemon that would make a Team without its pull request.
    #[serde(default)]
    pub knows_forges: bool,
    /// False for a daemon that leaves no word of its build in the state folder.
    #[serde(default)]
    pub names_its_build: bool,
}

/// What the sandbox can enforce on the daemon's machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EnforcementView {
    pub enforced: Vec<String>,
    /// Each with the reason.
    pub not_enforced: Vec<String>,
}

/// A store whose file is whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoreView {
    pub path: PathBuf,
    /// False until the first daemon has made it.
    pub exists: bool,
    pub teams: usize,
    pub events: u64,
    /// One text for each Team, or kind of row, that cannot be read.
    pub faults: Vec<String>,
    /// Newest first.
    pub backups: Vec<BackupView>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BackupView {
    pub path: PathBuf,
    pub at: Timestamp,
    /// How many events the store had logged by then.
    pub events: u64,
    /// What is known to be wrong with it.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RestoredStoreView {
    /// False if the store was sound, and has been left as it is.
    pub restored: bool,
    /// The backup that has replaced the whole store. `None` if there was none, or if only some Teams were replaced.
    pub backup: Option<BackupView>,
    /// Where the store that was replaced is kept.
    pub set_aside: Option<PathBuf>,
    /// How many events were logged after that backup, if that is known.
    pub lost_events: Option<u64>,
    pub teams: Vec<RestoredTeamView>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RestoredTeamView {
    pub name: String,
    /// The time of the backup that the Team comes from.
    pub as_of: Timestamp,
    /// What was found to have happened since, and what was done about it.
    pub findings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceView {
    pub folders: Vec<PathBuf>,
    pub teams: Vec<TeamId>,
    /// The id of every tab of those Teams, in the owner's order.
    pub tab_order: Vec<String>,
    pub panels: std::collections::BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RestoredView {
    pub id: String,
    /// The restored Teams' current names. Empty if the close had been restored already.
    pub teams: Vec<String>,
    pub stopped_shells: Vec<String>,
    /// One warning for each thing that did not come back as it was.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CleanView {
    /// False for a preview.
    pub applied: bool,
    pub lanes: Vec<ClosedLane>,
    /// The checkouts that closed Teams had made of their destinations.
    pub checkouts: Vec<CheckoutFate>,
    /// Entries in the lanes folder that belong to no worktree.
    pub strays: Vec<CheckoutFate>,
}

/// A Team that cannot go on because of a fault in the daemon or its store. Its agents are left running.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParkedView {
    pub id: TeamId,
    pub name: String,
    pub since: Timestamp,
    pub reason: String,
}

impl ParkedView {
    fn text(&self) -> String {
        format!("Team {} is parked, and its agents and lanes are left as they are: {}", self.name, self.reason)
    }

    /// The notice has no choices: it disappears when its cause does.
    pub fn as_notice(&self) -> NoticeView {
        NoticeView {
            id: format!("{}.parked", self.name),
            team: self.name.clone(),
            at: self.since,
            text: self.text(),
            ..NoticeView::default()
        }
    }

    pub fn as_wait(&self) -> WaitView {
        WaitView {
            team: self.name.clone(),
            task: None,
            tab: None,
            text: self.text(),
            waits_for: Some("owner".into()),
            until: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PeerView {
    pub name: String,
    pub command: String,
    pub reachable: bool,
    /// Why the peer is unreachable.
    pub error: Option<String>,
    /// This field and those below are known only while the peer is reachable.
    pub access: Option<PeerAccess>,
    pub knows_us_as: Option<String>,
    pub version: Option<String>,
    pub program: Option<PathBuf>,
    pub free: Option<usize>,
    pub providers: Vec<String>,
}

/// A Worker or a shell that runs here for another machine. Its names are those that it has there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GuestView {
    pub caller: String,
    pub team: String,
    pub tab: String,
    pub task: Option<String>,
    pub provider: String,
}
