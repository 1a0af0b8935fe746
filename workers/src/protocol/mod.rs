//! The holder protocol: how a holder is started, what it is asked, and the facts that it writes in its journal.
//!
//! Holders outlive upgrades, so a newer daemon meets older holders. An addition keeps the version. Any other change
//! raises it, and the daemon must then go on speaking the old version too.

mod facts;
mod requests;
mod spec;

use std::time::Duration;

pub(crate) use self::{
    facts::millionths,
    requests::{decoded, json_line},
};
pub use self::{
    facts::{CommandEnd, End, Fact, Tokens, TurnEnd},
    requests::{Answer, HolderRequest, RequestLine, ShellOrder, VERSION},
    spec::{Access, Agent, Kind, LaunchSandbox, LaunchSpec},
};
pub use crate::terminal::Size;

/// The hidden subcommand that runs a holder.
pub const SUBCOMMAND: &str = crate::process::finding::HOLDER;
/// What a holder prints once it listens.
pub(crate) const STARTED: &str = "started";
/// A system shutdown signals every process, in no order. When an agent dies, its holder waits this long for a signal of
/// its own, so that a shutdown is not taken for a crash.
pub const SHUTDOWN_SPREAD: Duration = Duration::from_millis(300);
