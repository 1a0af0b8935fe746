//! `nightcrew store`: checks the store, and brings it back from its backups.

use std::{fs, path::PathBuf, process::ExitCode};

use clap::Subcommand;
use nightcrew_actors::{RestoreOrder, check_backups, check_store, restore_store};
use nightcrew_core::api::{
    Code, DaemonRequest,
    view::{RestoredStoreView, StoreView},
};
use nightcrew_workers::{
    home::Home,
    process::{crash_recovery, locks::DaemonLock},
};

use super::{context::CommandContext, daemon};
use crate::{
    daemon::cannot_open,
    error::{Result, io_failure},
    output::print_stderr,
    presentation,
    wire::client::Client,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum StoreCommand {
    /// Verify the store and its backups; the exit code is 1 if the store is damaged
    Check,
    /// Replace a damaged store with its newest usable backup, catch up with git and the agents, and say what was lost
    Restore {
        /// Use this backup, even in place of a sound store
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
}

impl StoreCommand {
    pub fn run(self, context: &CommandContext) -> Result<ExitCode> {
        context.client.require_owner()?;
        let Self::Restore { from } = self else {
            let mut view = check(&context.client)?;
            check_backups(&mut view);
            context.output.show(&view, presentation::store::checked);
            return Ok(if view.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        };
        let from = from.map(|file| file.canonicalize().map_err(io_failure(file.display()))).transpose()?;
        if let Some(file) = from.as_ref().filter(|file| !file.is_file()) {
            let reason = format!("{} is not a regular file.", file.display());
            return Err(Code::BadFile.because(reason, "`nightcrew store check` lists the backups."));
        }
        context.output.show(&restore(context, from)?, presentation::store::restored);
        Ok(ExitCode::SUCCESS)
    }
}

/// Starts no daemon. One that runs has the store open, and so has to do the checking.
fn check(client: &Client) -> Result<StoreView> {
    client.call_if_running(DaemonRequest::StoreCheck)?.map_or_else(|| check_without_daemon(&client.home), Ok)
}

pub fn check_without_daemon(home: &Home) -> Result<StoreView> {
    let _lock = home.path().exists().then(|| lock(home)).transpose()?;
    check_store(home).map_err(|error| cannot_open(home, error))
}

/// Keeps daemons away from the store. One that a holder has just started finds a damaged store and exits, so this waits
/// a moment for it.
fn lock(home: &Home) -> Result<DaemonLock> {
    const TRIES: usize = 100;
    let lock = (0..TRIES).find_map(|_| DaemonLock::take(home).transpose()).transpose();
    lock.map_err(io_failure(home.lock().display()))?.ok_or_else(|| {
        Code::DaemonUnavailable.because("Another nightcrew process is using the store.", "Run the command again.")
    })
}

fn restore(context: &CommandContext, from: Option<PathBuf>) -> Result<RestoredStoreView> {
    let (client, home) = (&context.client, &context.client.home);
    let is_sound = || check(client).is_ok_and(|view| view.faults.is_empty());
    match &from {
        None if is_sound() => return Ok(RestoredStoreView::default()),
        Some(_) if !context.confirmed && is_sound() => {
            let reason = "The store is sound, and restoring a backup loses what has happened since.";
            if !context.ask_to_confirm(&format!("{reason}\n")) {
                return Err(Code::NeedsConfirmation.because(reason, "Confirm with --yes."));
            }
        }
        _ => {}
    }
    let (was_wanted, was_managed) = (crash_recovery::is_wanted(home), crash_recovery::is_managed(home));
    daemon::stop(client, false)?;
    let restored = match restore_alone(home, &RestoreOrder { from: from.clone(), confirmed: context.confirmed }) {
        Err(refusal)
            if refusal.code == Code::NeedsConfirmation && context.ask_to_confirm(&format!("{}\n", refusal.message)) =>
        {
            restore_alone(home, &RestoreOrder { from, confirmed: true })
        }
        restored => restored,
    };
    // A failed restore must not leave the Teams that could run without their daemon.
    if (restored.is_ok() || was_wanted)
        && let Err(refusal) = daemon::start_again(client, was_managed)
        && restored.is_ok()
    {
        print_stderr(&format!("The daemon did not start: {} {}", refusal.message, refusal.hint));
    }
    restored
}

fn restore_alone(home: &Home, order: &RestoreOrder) -> Result<RestoredStoreView> {
    let home = home.create().map_err(io_failure("The state folder cannot be used"))?;
    let _lock = lock(&home)?;
    let restored = actix::System::new().block_on(restore_store(&home, order))?;
    let _ = fs::remove_file(home.store_damage());
    Ok(restored)
}
