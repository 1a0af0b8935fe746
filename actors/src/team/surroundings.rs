//! Notices when a Team's config files change, or the daemon's binary goes, and tells the Team.
//!
//! Nothing watches the files. They are looked at whenever the Team decides or is read, and on a timer while it has work under
//! way, so an idle daemon still sleeps.

use std::{os::unix::fs::MetadataExt, path::PathBuf, time::Duration};

use actix::{ActorFutureExt, AsyncContext, AtomicResponse, Context, Handler, Message, WrapFuture};
use nightcrew_core::{
    api::Refusal,
    input::Input,
    state::{Charter, Config, Tab},
};
use nightcrew_workers::program::{self, Program};

use super::{Apply, TeamActor, write_path::apply};

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

/// What the daemon needs from the binary that it runs in, which alone knows the format of config files.
pub struct Installation {
    pub program: Program,
    pub config_files: fn(&Charter) -> [PathBuf; 2],
    pub read_config: fn(&Charter) -> Result<Config, Refusal>,
}

/// Differs whenever a file has been written, replaced or removed.
#[derive(PartialEq)]
pub(super) struct Stamp {
    files: [Option<(u64, u64, i64, i64)>; 2],
    missing_program: Option<PathBuf>,
}

impl TeamActor {
    /// `None` if nothing has changed since the Team was last told.
    fn new_stamp(&self) -> Option<Stamp> {
        let installation = self.team.is_open().then_some(&self.shared.installation)?;
        installation.program.keep();
        let stamp = |file: PathBuf| {
            file.metadata().ok().map(|found| (found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
        };
        let files = (installation.config_files)(&self.team.charter).map(stamp);
        Some(Stamp { files, missing_program: program::missing(&self.shared.home) })
            .filter(|now| Some(now) != self.seen.as_ref())
    }

    pub(super) fn watch_surroundings(&mut self, context: &mut Context<Self>) {
        if self.new_stamp().is_some() {
            context.address().do_send(Look);
        }
        let is_busy = !self.team.effects.is_empty() || self.team.open_tabs().any(Tab::is_in_a_turn);
        if is_busy && !std::mem::replace(&mut self.will_look, true) {
            context.run_later(BETWEEN_LOOKS, |actor, context| {
                actor.will_look = false;
                actor.watch_surroundings(context);
            });
        }
    }
}

/// Is answered once the Team knows how its surroundings stand.
pub struct Look;

impl Message for Look {
    type Result = ();
}

impl Handler<Look> for TeamActor {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, _: Look, _: &mut Context<Self>) -> Self::Result {
        let Some(stamp) = self.new_stamp() else { return AtomicResponse::new(Box::pin(actix::fut::ready(()))) };
        let config = (self.shared.installation.read_config)(&self.team.charter).map(Box::new);
        let input = Input::Surroundings { config, missing_program: stamp.missing_program.clone() };
        let applying = apply(
            self.shared.clone(),
            self.team.clone(),
            self.clock.now(),
            self.in_doubt,
            Apply { request: None, input },
        );
        AtomicResponse::new(Box::pin(applying.into_actor(self).map(|applied, actor, context| {
            if applied.is_ok() {
                actor.seen = Some(stamp);
            }
            let _ = actor.conclude(applied, context);
        })))
    }
}
