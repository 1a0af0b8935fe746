//! The arguments of requests that have many.

use std::path::PathBuf;

use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use super::PlanFile;
use crate::state::{Environment, Forge, IssueText, PeerAccess, Place, Seat, Settings};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewShell {
    pub name: String,
    pub program: String,
    pub bound: Option<Wait>,
    pub folder: PathBuf,
}

/// A Worker without a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewWorker {
    /// Gives it a lane to build in. The kind `builder` always gets one.
    #[serde(default)]
    pub lane: bool,
    pub peer: Option<String>,
    pub text: String,
    pub kind: Option<String>,
    pub provider: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Amendment {
    /// An item's id, and its new text.
    pub reword: Vec<(String, String)>,
    pub remove: Vec<String>,
    pub add: Vec<String>,
}

/// The access and settings with which this machine serves a peer link. None of it comes from the other machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hosting {
    pub name: String,
    pub access: PeerAccess,
    pub program: PathBuf,
    /// This machine's settings, with only the providers that are installed.
    pub settings: Settings,
    pub environment: Environment,
}

/// A job for the Cartographer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MapOrder {
    pub is_refresh: bool,
    pub focus: Vec<String>,
    pub description: Option<String>,
    pub provider: Option<String>,
    pub model: Option<String>,
    /// Identifies the workspace from which a Team is picked, if none is named.
    pub git_folder: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PullRequestOrder {
    /// The branch that it goes into, if that is not the usual one.
    pub base: Option<String>,
    pub issue: Option<u64>,
    /// What the daemon has found out for the two above. No request can set it.
    #[serde(skip)]
    pub found: Option<(Forge, Option<IssueText>)>,
}

/// Everything needed to create a Team.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewTeam {
    pub name: Option<String>,
    pub goal: Option<String>,
    pub plan: Option<PlanFile>,
    pub seat: Seat,
    pub planner: bool,
    /// The owner has agreed that a pair's challenger gets full access.
    #[serde(default)]
    pub full_access: bool,
    /// The Cartographer's job, if the Team is created for that instead of a goal.
    pub map: Option<MapOrder>,
    pub place: Place,
    /// The destination's tip.
    #[serde(default)]
    pub tip: Option<String>,
    /// Set for a Team that delivers a pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequestOrder>,
    pub settings: Settings,
    #[serde(default)]
    pub sources: Option<crate::state::ConfigSources>,
    pub environment: Environment,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closing {
    pub force: bool,
    /// If false, the owner gets only a preview of the close.
    pub confirmed: bool,
    /// The `Inventory::affected` of the preview that was confirmed. A close that would end more than these is refused.
    pub agreed: Option<Vec<String>>,
}

/// Where to serve the web page. With neither address, a page that is served stays as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WebOrder {
    pub listen: Option<std::net::SocketAddr>,
    /// The address under which a proxy offers the page.
    pub url: Option<String>,
    /// The owner has agreed to plain HTTP beyond this machine.
    pub confirmed: bool,
    /// How long the login link works.
    pub valid: Wait,
}
