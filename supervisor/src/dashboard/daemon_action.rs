//! What the owner can ask of the daemon from the dashboard. `background::perform` carries it out.

use std::path::PathBuf;

use nightcrew_core::{
    api::{Closing, Request, view::TeamView},
    ids::{Nonce, TeamId},
};

#[derive(Clone)]
pub enum DaemonAction {
    /// One request. `done` is what the footer says afterwards.
    Call {
        team: Option<TeamId>,
        request: Request,
        done: String,
    },
    /// Without confirmation, it opens a dialog that asks for it.
    Close {
        team: Option<TeamId>,
        folder: PathBuf,
        closing: Closing,
    },
    Restore(Request),
    Clean {
        confirmed: bool,
    },
    Diff {
        team: TeamId,
        task: String,
    },
    History {
        launch: Nonce,
        name: String,
    },
    Runs {
        team: TeamId,
        name: String,
    },
    Recap,
    Start {
        goal: String,
        folder: PathBuf,
        flags: Vec<String>,
    },
}

/// A close that only asks what would be closed.
pub const UNCONFIRMED: Closing = Closing { force: false, confirmed: false, agreed: None };

/// One request to a Team. `done` is what the footer says afterwards.
pub fn call(team: &TeamView, request: Request, done: impl Into<String>) -> DaemonAction {
    DaemonAction::Call { team: Some(team.id.clone()), request, done: done.into() }
}
