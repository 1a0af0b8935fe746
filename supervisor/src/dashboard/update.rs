//! What the background threads send to the event loop.

use nightcrew_core::ids::Nonce;

use super::{form::Form, overlay::Dialog, row::Row, snapshot::DaemonSnapshot, tab_screen::TabScreen};
use crate::error::Result;

pub enum Update {
    Snapshot(Box<DaemonSnapshot>),
    /// The daemon could not be read, for this reason.
    Stale(String),
    TabScreen(Nonce, TabScreen),
    /// With the form that the action came from, if any.
    ActionEnded(Result<ActionOutcome>, Option<Form>),
}

pub enum ActionOutcome {
    Message(String),
    Dialog(Box<Dialog>),
    Select(Row),
}
