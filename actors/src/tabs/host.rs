//! The interface to the place where a tab runs: this machine, or a peer.

use std::{io, path::Path};

use nightcrew_core::state::{Receipt, ShellOrder};
use nightcrew_workers::checkout::Checkout;

use super::{facts::FactSender, launch::Launch};

pub enum Launched {
    Started,
    /// The host runs as many agents as it may.
    NoRoom,
}

/// One launch of a tab, at the place where it runs.
///
/// Effects run at least once, so every method must be safe to call again. No method has a default, so that each host
/// has to say what it does for a new action.
pub trait TabHost {
    /// Starts the holder, unless the launch has or has had one. The files of the launch that it replaces are removed.
    async fn launch(&self, launch: Launch<'_>) -> io::Result<Launched>;

    /// Gives the agent a message. The holder takes each `id` only once.
    async fn deliver(&self, id: String, text: String, as_user: bool) -> io::Result<()>;

    async fn interrupt(&self) -> io::Result<()>;

    /// Answers the agent's request for permission.
    async fn permit(&self, question: String, allows: bool) -> io::Result<()>;

    /// The end of the tab's screen.
    async fn last_output(&self) -> io::Result<String>;

    /// A number that changes whenever the agent makes progress, or `None` if the host got none.
    async fn pulse(&self) -> io::Result<Option<u64>>;

    /// Fails unless the agent has full access and asks for no approval.
    async fn check_access(&self) -> io::Result<()>;

    /// Returns once the holder and all of its processes are gone.
    async fn stop(&self) -> io::Result<()>;

    /// Gives a utility shell its next command, or its time limit.
    async fn order_shell(&self, order: ShellOrder) -> io::Result<()>;

    /// Tries a dev server's health check once. `check` is a URL, or a command to run in `folder` of `checkout`.
    async fn check_health(&self, checkout: Checkout, check: String, folder: &Path) -> io::Result<()>;

    /// Binds the launch to the Team that it is being transferred to. Returns `None` if there is no such transfer.
    async fn rebind(&self, transfer: String, from: u64) -> io::Result<Option<Receipt>>;

    /// Removes the checkout that was made on `peer` for a Worker without a lane.
    async fn vacate(&self, peer: &str, reading: &str) -> io::Result<()>;

    /// Where the launch's guard against pushes is kept. `None` on a peer, whose copy of the repository has no remote.
    fn push_guard(&self) -> Option<nightcrew_workers::git::PushGuard>;

    /// Sends the launch's facts to the Team, in order, up to and including its end.
    async fn follow(self, facts: FactSender);
}
