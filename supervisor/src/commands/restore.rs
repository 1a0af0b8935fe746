//! `nightcrew closed`, `nightcrew restore` and `nightcrew undo`.

use nightcrew_core::{
    api::{Request, view::RestoredView},
    state::Inventory,
};

use super::{Session, close};
use crate::{
    Result,
    output::{indented, local_time},
};

pub fn list(session: &Session) -> Result<()> {
    let entry = |inventory: &Inventory| {
        let rest = close::words(inventory).split_once('\n').map(|(_, rest)| rest.to_owned()).unwrap_or_default();
        let (at, subject) = (local_time(inventory.closed_at, "%F %T"), close::subject(inventory));
        let way_back = indented(&close::way_back(inventory), 2);
        format!(
            "{}: {subject}, {} by the {} at {at}\n{rest}{way_back}",
            inventory.id, inventory.state, inventory.closed_by
        )
    };
    session.show(Request::Closed, |all: &Vec<Inventory>| match all.is_empty() {
        true => "Recently Closed is empty.".into(),
        false => all.iter().map(entry).collect::<Vec<_>>().join("\n"),
    })
}

pub fn run(session: &Session, request: Request) -> Result<()> {
    session.show(request, words)
}

pub fn words(restored: &RestoredView) -> String {
    let opening = match &restored.teams[..] {
        [] => format!("{} is restored. No Team had to be brought back.\n", restored.id),
        teams => format!("Restored {}: {}.\n", restored.id, teams.join(", ")),
    };
    let opening = match &restored.stopped_shells[..] {
        [] => opening,
        shells => format!("{opening}Stopped until `nightcrew shell rerun NAME`: {}\n", shells.join(", ")),
    };
    restored.warnings.iter().fold(opening, |text, warning| text + &format!("warning: {warning}\n"))
}
