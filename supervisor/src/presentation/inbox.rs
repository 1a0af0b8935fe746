//! Messages to the owner.

use nightcrew_core::state::InboxEntry;

use super::{text::indented, time::local_time};

pub fn describe(entry: &InboxEntry) -> String {
    format!(
        "{} {}: {} from {}\n{}\n",
        local_time(entry.at, "%F %T"),
        entry.team,
        entry.kind,
        entry.from,
        indented(&entry.text, 4)
    )
}
