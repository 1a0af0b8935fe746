//! The daemon's process: takes the lock, starts the actors, serves the socket, and shuts down.
//!
//! At most one daemon runs for a state folder. It takes the folder's lock before it opens the store, and holds it
//! until it exits.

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
    holder_client,
    home::{Home, LaunchFolder},
    platform,
    process::{anchors, crash_recovery, ownership, ownership::ProcessOwner},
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
pub enum StartedBy {
    Owner,
    Service,
    /// A holder or the sentinel, which found that the daemon had crashed.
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

/// Runs the daemon in this process. It prints one line on stdout, which `wire::autostart::spawn_daemon` reads.
pub fn run(home: &Home, started_by: StartedBy) -> Result<()> {
    close_inherited_files();
    // This fails harmlessly if a service manager has made the process a session leader already.
    let _ = nix::unistd::setsid();
    let result = actix::System::new().block_on(serve_until_stopped(home, started_by));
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

async fn serve_until_stopped(home: &Home, started_by: StartedBy) -> Result<()> {
    if started_by == StartedBy::Revival && !crash_recovery::is_wanted(home) {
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
    // Checked again with the lock held. A stop waits for the lock, so it cannot miss this daemon.
    if started_by == StartedBy::Revival && !crash_recovery::is_wanted(&home) {
        return Ok(());
    }
    log::start(&home);
    let program = Program::install(&home).map_err(unusable())?;
    let installation = Installation { program, config_files: config::files_of, read_config: config::read_for };
    let _registration = ownership::register(&home, ProcessOwner::Daemon).map_err(unusable())?;
    let daemon = Daemon::start(home.clone(), installation).await.map_err(|error| cannot_open(&home, error))?;
    fs::set_permissions(home.store(), fs::Permissions::from_mode(0o600)).map_err(unusable())?;
    let _sentinel = (started_by != StartedBy::Service)
        .then(|| crash_recovery::Sentinel::start(&home))
        .transpose()
        .map_err(unusable())?;
    let listener = socket::listen(&home.socket()).and_then(UnixListener::from_std).map_err(unusable())?;
    let mut terminate = signal(SignalKind::terminate()).map_err(unusable())?;
    if started_by != StartedBy::Revival {
        crash_recovery::mark_daemon_wanted(&home, started_by == StartedBy::Service).map_err(unusable())?;
    }
    tracing::info!(pid = std::process::id(), starter = ?started_by, version = env!("CARGO_PKG_VERSION"), "listening");
    announce(&Ok(true));

    let shutdown = tokio::select! {
        shutdown = server::serve(listener, daemon, home.clone()) => shutdown,
        _ = terminate.recv() => Shutdown::LeaveTabs,
        Ok(()) = watch_for_removal(&home) => Shutdown::EndTabs,
    };
    tracing::info!(?shutdown, "stopping");
    let _ = crash_recovery::mark_daemon_stopped(&home);
    let _ = fs::remove_file(home.socket());
    anchors::end_git_commands(&home);
    if shutdown == Shutdown::EndTabs {
        // The actors run on this thread. Blocking it keeps them from restarting the tabs that are being ended.
        let _ = thread::spawn(move || end_tabs(&home)).join();
    }
    // The store stays open until the process exits, so the lock must be held until then too.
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

fn watch_for_removal(home: &Home) -> oneshot::Receiver<()> {
    let (removed, removal) = oneshot::channel();
    let lock = home.lock();
    thread::spawn(move || match platform::wait_until_removed(&lock) {
        Ok(()) => drop(removed.send(())),
        Err(error) => tracing::warn!(%error, "the state folder cannot be watched"),
    });
    removal
}

/// Stops every launch in the state folder, all at once, and what git hooks have left running. No daemon may be running
/// its actors meanwhile.
pub fn end_tabs(home: &Home) -> io::Result<()> {
    anchors::end_hook_leftovers(home);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let launches = fs::read_dir(home.launches()).into_iter().flatten().flatten();
        let stops: JoinSet<_> =
            launches.map(|entry| async move { holder_client::stop(&LaunchFolder(entry.path())).await }).collect();
        stops.join_all().await.into_iter().collect()
    })
}
