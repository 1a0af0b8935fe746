//! Notices when a Team's config files change or the daemon's binary is removed, and tells the core.
//!
//! Nothing watches the files. They are compared whenever the Team decides or is read, and on a timer while it has work
//! under way, so an idle daemon still sleeps.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use actix::{ActorFutureExt, AsyncContext, AtomicResponse, Context, Handler, Message, WrapFuture};
use nightcrew_core::{
    api::Refusal,
    input::Input,
    state::{LoadedConfig, Tab, TeamConfig},
};
use nightcrew_workers::{program, program::Program};

use super::TeamActor;
use crate::{forge::Login, inputs::Apply};

const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// What the daemon needs from the binary that it runs in, which alone knows the format of config files.
pub struct Installation {
    pub program: Program,
    pub config_files: fn(&TeamConfig) -> [PathBuf; 2],
    pub read_config: fn(&TeamConfig) -> Result<LoadedConfig, Refusal>,
    pub read_login: fn(&Path) -> Result<Login, Refusal>,
    pub read_ntfy: fn(&Path) -> Result<Option<crate::ntfy::Settings>, Refusal>,
}

/// A fingerprint that changes whenever a config file is written, replaced or removed, or the binary goes or returns.
#[derive(PartialEq)]
pub(super) struct Stamp {
    files: [Option<(u64, u64, i64, i64)>; 2],
    missing_program: Option<PathBuf>,
}

impl TeamActor {
    /// The current stamp, or `None` if the core knows it already. This also repairs the state folder's copy of the
    /// binary.
    fn new_stamp(&self) -> Option<Stamp> {
        let installation = self.team.is_open().then_some(&self.services.installation)?;
        installation.program.repair();
        let stamp = |file: PathBuf| {
            file.metadata().ok().map(|found| (found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
        };
        let files = (installation.config_files)(&self.team.config).map(stamp);
        Some(Stamp { files, missing_program: program::missing(&self.services.write_path.home) })
            .filter(|now| Some(now) != self.last_stamp.as_ref())
    }

    pub(super) fn watch_surroundings(&mut self, context: &mut Context<Self>) {
        if self.new_stamp().is_some() {
            context.address().do_send(CheckSurroundings);
        }
        let is_busy = !self.team.effects.is_empty() || self.team.open_tabs().any(Tab::is_in_a_turn);
        if is_busy && !std::mem::replace(&mut self.has_check_timer, true) {
            context.run_later(CHECK_INTERVAL, |actor, context| {
                actor.has_check_timer = false;
                actor.watch_surroundings(context);
            });
        }
    }
}

/// Has the Team compare its config files and the binary. It is answered once any change has been decided on.
pub struct CheckSurroundings;

impl Message for CheckSurroundings {
    type Result = ();
}

impl Handler<CheckSurroundings> for TeamActor {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, _: CheckSurroundings, _: &mut Context<Self>) -> Self::Result {
        let Some(stamp) = self.new_stamp() else { return AtomicResponse::new(Box::pin(actix::fut::ready(()))) };
        let config = (self.services.installation.read_config)(&self.team.config).map(Box::new);
        let input = Input::Surroundings { config, missing_program: stamp.missing_program.clone() };
        let applying = self.apply(Apply { request: None, input });
        AtomicResponse::new(Box::pin(applying.into_actor(self).map(|applied, actor, context| {
            if applied.is_ok() {
                actor.last_stamp = Some(stamp);
            }
            let _ = actor.conclude(applied, context);
        })))
    }
}
