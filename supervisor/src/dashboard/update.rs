//! What the background threads send to the event loop.

use nightcrew_core::ids::Nonce;

use super::{form::Form, overlay::Dialog, row::Row, snapshot::Snapshot, tab_screen::TabScreen};
use crate::error::Result;

pub enum Update {
    Snapshot(Box<Snapshot>),
    /// Why what is shown may be stale.
    Stale(String),
    TabScreen(Nonce, TabScreen),
    /// With the form that the errand came from.
    ActionEnded(Result<ActionOutcome>, Option<Form>),
}

pub enum ActionOutcome {
    Message(String),
    Dialog(Box<Dialog>),
    Select(Row),
}
