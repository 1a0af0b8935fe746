//! The daemon's process: how it is started, and how it ends.

mod log;
pub mod service;

use std::{
    env,
    fs::{self, File, TryLockError},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    thread,
    time::Duration,
};

use nightcrew_actors::{Daemon, Installation, Shutdown, StoreError};
use nightcrew_core::api::{Code, Refusal};
use nightcrew_workers::{
    holder,
    home::{Home, LaunchFolder},
    platform,
    process::{
        keeper::{self, Keeper},
        revival,
    },
    program::Program,
    socket,
};
use tokio::{
    net::UnixListener,
    signal::unix::{SignalKind, signal},
    sync::oneshot,
    task::JoinSet,
};

use crate::{
    error::{Result, io_failure},
    files::config,
    wire::server,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starter {
    Owner,
    Service,
    /// A holder or the sentinel, after a crash.
    Revival,
}

/// Calls `ask_to_stop` until no daemon holds the lock.
pub fn stop(home: &Home, ask_to_stop: impl Fn() -> Result<()>) -> Result<()> {
    let Ok(lock) = File::open(home.lock()) else { return Ok(()) };
    while matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        ask_to_stop()?;
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// Runs the daemon in this process. Its one line on stdout is the answer that [`spawn`] returns.
pub fn run(home: &Home, starter: Starter) -> Result<()> {
    close_inherited_files();
    // It fails where a service manager has given this process a session already.
    let _ = nix::unistd::setsid();
    let result = actix::System::new().block_on(live(home, starter));
    if let Err(refusal) = &result {
        tracing::error!(reason = refusal.message, "the daemon cannot run");
        announce(&Err(refusal.clone()));
    }
    result
}

fn announce(result: &Result<bool>) {
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(result));
}

/// A pipe of the shell that ran the first command would otherwise stay open for as long as the daemon lives.
fn close_inherited_files() {
    let listed = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: this runs before the process has opened anything that it goes on using.
        unsafe { nix::libc::close(descriptor) };
    }
}

async fn live(home: &Home, starter: Starter) -> Result<()> {
    if starter == Starter::Revival && !revival::is_wanted(home) {
        return Ok(());
    }
    let unusable = || io_failure(format!("The state folder {} cannot be used", home.path().display()));
    let home = home.create().map_err(unusable())?;
    let lock = File::create(home.lock()).map_err(unusable())?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            announce(&Ok(false));
            return Ok(());
        }
        Err(TryLockError::Error(error)) => return Err(unusable()(error)),
    }
    // Looked at again under the lock, which a stop waits for.
    if starter == Starter::Revival && !revival::is_wanted(&home) {
        return Ok(());
    }
    log::start(&home);
    let program = Program::install(&home).map_err(unusable())?;
    let installation = Installation { program, config_files: config::files_of, read_config: config::read_for };
    let _registration = keeper::register(&home, Keeper::Daemon).map_err(unusable())?;
    let daemon = Daemon::start(home.clone(), installation).await.map_err(|error| cannot_open(&home, error))?;
    fs::set_permissions(home.store(), fs::Permissions::from_mode(0o600)).map_err(unusable())?;
    let _sentinel =
        (starter != Starter::Service).then(|| revival::Sentinel::post(&home)).transpose().map_err(unusable())?;
    let listener = socket::listen(&home.socket()).and_then(UnixListener::from_std).map_err(unusable())?;
    let mut terminate = signal(SignalKind::terminate()).map_err(unusable())?;
    if starter != Starter::Revival {
        revival::want_daemon(&home, starter == Starter::Service).map_err(unusable())?;
    }
    tracing::info!(pid = std::process::id(), ?starter, version = env!("CARGO_PKG_VERSION"), "listening");
    announce(&Ok(true));

    let shutdown = tokio::select! {
        shutdown = server::serve(listener, daemon, home.clone()) => shutdown,
        _ = terminate.recv() => Shutdown::LeaveTabs,
        Ok(()) = removal_of_state(&home) => Shutdown::EndTabs,
    };
    tracing::info!(?shutdown, "stopping");
    let _ = revival::dismiss_daemon(&home);
    let _ = fs::remove_file(home.socket());
    if shutdown == Shutdown::EndTabs {
        // This thread is the actors'. While it waits here, none of them can start a tab again.
        let _ = thread::spawn(move || end_tabs(&home)).join();
    }
    // The lock must outlast the store, which is only let go when the process ends.
    std::mem::forget(lock);
    Ok(())
}

pub fn cannot_open(home: &Home, error: StoreError) -> Refusal {
    let reason = format!("{} cannot be opened: {error}.", home.store().display());
    match error {
        StoreError::Newer(_) => {
            Code::VersionMismatch.because(reason, "Install the newer nightcrew again. The store was not touched.")
        }
        StoreError::Failed(_) => {
            Code::StoreFailed.because(reason, "Make room on the disk if it is full, then run `nightcrew daemon start`.")
        }
    }
}

fn removal_of_state(home: &Home) -> oneshot::Receiver<()> {
    let (removed, removal) = oneshot::channel();
    let lock = home.lock();
    thread::spawn(move || match platform::wait_until_removed(&lock) {
        Ok(()) => drop(removed.send(())),
        Err(error) => tracing::warn!(%error, "the state folder cannot be watched"),
    });
    removal
}

/// Ends every launch in the state folder, side by side. No daemon may be at work meanwhile.
pub fn end_tabs(home: &Home) -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let launches = fs::read_dir(home.launches()).into_iter().flatten().flatten();
        let stops: JoinSet<_> =
            launches.map(|entry| async move { holder::client::stop(&LaunchFolder(entry.path())).await }).collect();
        stops.join_all().await.into_iter().collect()
    })
}
