//! After an upgrade the daemon is still the old binary. A command says so, and at a terminal offers the restart.

use std::fs;

use nightcrew_core::api::{DaemonRequest, view::DaemonView};

use super::{context::CommandContext, daemon};
use crate::{
    error::Result,
    output::print_stderr,
    release::{Build, VERSION},
};

pub fn offer_restart(context: &CommandContext) -> Result<()> {
    let (client, theirs) = (&context.client, Build::of_the_daemon(&context.client.home));
    let is_outdated = client.token.is_none()
        && theirs < Build::this()
        && client.home.socket().exists()
        && client.require_owner().is_ok();
    // A daemon of this build knows its own, also if someone has deleted its file.
    let answer =
        is_outdated.then(|| client.call_if_running::<DaemonView>(DaemonRequest::DaemonStatus).ok().flatten()).flatten();
    if answer.is_none_or(|view| view.names_its_build && !client.home.daemon_build().exists()) {
        return Ok(());
    }
    let news = format!("The daemon is {}, and this is {VERSION}.", theirs.name);
    let declined = client.home.daemon_build().with_extension("declined");
    if context.can_ask() && !fs::read_to_string(&declined).is_ok_and(|version| version == VERSION) {
        if context.ask_to_confirm(&format!("{news} It can be restarted now, while the agents go on working. ")) {
            return daemon::restart(client).map(drop);
        }
        // The question only comes again if this fails.
        let _ = fs::write(declined, VERSION);
    }
    print_stderr(&format!("note: {news} `nightcrew daemon restart` replaces it, while the agents go on working."));
    Ok(())
}
