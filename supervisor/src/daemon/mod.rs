//! The daemon's process: takes the lock, starts the actors, serves the socket, and shuts down.
//!
//! At most one daemon runs for a state folder. It takes the folder's lock before it opens the store, and holds it
//! until it exits.

mod log;
mod own_files;
pub mod service;
pub mod stopping;

use std::{
    collections::BTreeSet,
    env, fs,
    io::{self, Write},
    thread,
    time::Duration,
};

use nightcrew_actors::{Daemon, Installation, Shutdown, StoreError};
use nightcrew_core::api::{Code, Refusal};
use nightcrew_workers::{
    holder_client,
    home::{Home, LaunchFolder},
    process::{anchors, crash_recovery, finding, locks::DaemonLock, ownership, ownership::ProcessOwner},
    program::Program,
    socket,
};
use tokio::{
    net::UnixListener,
    signal::unix::{SignalKind, signal},
    sync::mpsc,
    task::JoinSet,
};

use self::own_files::OwnFiles;
use crate::{
    error::{Result, io_failure},
    files::config,
    web,
    wire::server,
};

/// How long a daemon that is stopping waits for its last backup.
const LAST_BACKUP_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartedBy {
    Owner,
    Service,
    /// A holder or the sentinel, which found that the daemon had crashed.
    Revival,
}

/// Runs the daemon in this process. It prints one line on stdout, which `wire::autostart::spawn_daemon` reads.
pub fn run(home: &Home, started_by: StartedBy, new_team: web::MakeTeam) -> Result<()> {
    close_inherited_files();
    nightcrew_workers::platform::allow_more_open_files();
    nightcrew_workers::platform::keep_heap_small();
    // This fails harmlessly if a service manager has made the process a session leader already.
    let _ = nix::unistd::setsid();
    let result = actix::System::new().block_on(serve_until_stopped(home, started_by, new_team));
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

async fn serve_until_stopped(home: &Home, started_by: StartedBy, new_team: web::MakeTeam) -> Result<()> {
    if started_by == StartedBy::Revival && !crash_recovery::is_wanted(home) {
        return Ok(());
    }
    let unusable = || io_failure(format!("The state folder {} cannot be used", home.path().display()));
    let home = home.create().map_err(unusable())?;
    let Some(lock) = DaemonLock::take(&home).map_err(unusable())? else {
        announce(&Ok(false));
        return Ok(());
    };
    // Checked again with the lock held. A stop waits for the lock, so it cannot miss this daemon.
    if started_by == StartedBy::Revival && !crash_recovery::is_wanted(&home) {
        return Ok(());
    }
    log::start(&home);
    // A full disk must not keep the daemon from starting.
    let _ = crate::release::Build::note_as_the_daemons(&home);
    let program = Program::install(&home).map_err(unusable())?;
    let installation = Installation {
        program,
        config_files: config::files_of,
        read_config: config::read_for,
        read_login: crate::files::forge::read_login,
        read_ntfy: crate::files::ntfy::read,
    };
    let registration = ownership::register(&home, ProcessOwner::Daemon).map_err(unusable())?;
    let (page, requests_of_page) = web::WebService::new(&home, new_team);
    let daemon =
        Daemon::start(home.clone(), installation, page.clone()).await.map_err(|error| give_up(&home, error))?;
    actix::spawn(requests_of_page.answer(daemon.clone()));
    page.resume();
    let _ = fs::remove_file(home.store_damage());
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

    let ((listeners, replacements), is_managed) = (mpsc::unbounded_channel(), started_by == StartedBy::Service);
    let mut files = OwnFiles { home: home.clone(), lock, registration, is_managed, listeners };
    let end = tokio::select! {
        shutdown = server::serve(listener, replacements, daemon.clone(), home.clone()) => Ok(shutdown),
        _ = terminate.recv() => Ok(Shutdown::LeaveTabs),
        () = files.keep(&daemon) => Ok(Shutdown::EndTabs),
        Some(damage) = daemon.store_damage() => Err(give_up(&home, damage)),
    };
    tracing::info!(?end, "stopping");
    page.close_port();
    if let Err(damage) = &end {
        daemon.sound_alarm(&format!("The daemon has stopped. {} {}", damage.message, damage.hint)).await;
    } else if !files.is_removed() {
        let _ = tokio::time::timeout(LAST_BACKUP_TIME, daemon.secure_store()).await;
    }
    clean_up(&files, end.as_ref().ok().copied());
    // The store stays open until the process exits, so the lock must be held until then too.
    std::mem::forget(files.lock);
    end.map(drop)
}

/// Without a `shutdown`, the daemon ends against its will, and so is still wanted.
fn clean_up(files: &OwnFiles, shutdown: Option<Shutdown>) {
    // Another daemon may have a new folder at this path already. The holders notice by themselves that theirs is gone.
    let (home, has_its_folder) = (files.home.clone(), files.lock.has_its_folder());
    if has_its_folder {
        let _ = shutdown.map(|_| crash_recovery::mark_daemon_stopped(&home));
        let _ = fs::remove_file(home.socket());
    }
    anchors::end_git_commands(&home);
    if !has_its_folder {
        return anchors::end_hook_leftovers(&home);
    }
    ownership::note_clean_stop(&home);
    if shutdown == Some(Shutdown::EndTabs) {
        // The actors run on this thread. Blocking it keeps them from restarting the tabs that are being ended.
        let _ = thread::spawn(move || end_tabs(&home)).join();
    }
}

/// Leaves word of a damaged store for the clients that only wait for a daemon, and so would never hear of it.
fn give_up(home: &Home, error: StoreError) -> Refusal {
    let is_damaged = matches!(error, StoreError::Damaged(_));
    let refusal = cannot_open(home, error);
    if is_damaged {
        let _ = fs::write(home.store_damage(), serde_json::json!(refusal).to_string());
    }
    refusal
}

pub fn cannot_open(home: &Home, error: StoreError) -> Refusal {
    let reason = format!("{} cannot be opened: {error}.", home.store().display());
    match error {
        StoreError::Newer(_) => {
            Code::VersionMismatch.because(reason, "Install the newer nightcrew again. The store was not touched.")
        }
        StoreError::Damaged(ref how) => {
            let reason = format!("The store {} {how}. Agents and lanes are left as they are.", home.store().display());
            Refusal { message: reason, ..error.into() }
        }
        StoreError::Failed(_) => Code::StoreFailed
            .because(reason, "Mend that, or make room on the disk if it is full. Then run `nightcrew daemon start`."),
    }
}

/// Stops every launch in the state folder, all at once, and what git hooks have left running. No daemon may be running
/// its actors meanwhile.
pub fn end_tabs(home: &Home) -> io::Result<()> {
    anchors::end_hook_leftovers(home);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let folders = fs::read_dir(home.launches()).into_iter().flatten().flatten().map(|entry| entry.file_name());
        // A holder's folder may have been deleted.
        let held = finding::holders(home).into_iter().filter_map(|(_, launch)| Some(launch.0.file_name()?.to_owned()));
        let names: BTreeSet<_> = folders.chain(held).collect();
        let launches = names.into_iter().map(|name| LaunchFolder(home.launches().join(name)));
        let stops: JoinSet<_> = launches.map(|launch| async move { holder_client::stop(&launch).await }).collect();
        stops.join_all().await.into_iter().collect()
    })
}
