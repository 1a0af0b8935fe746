//! The holder: one process per launch, which owns the terminal and outlives the daemon.
//!
//! It has one loop around `poll`, and never waits for a client. What its provider observes goes into a journal on disk.
//! The daemon reads that from a stored cursor, so no fact is lost or applied twice, even if the daemon was down.

mod connection;
mod server;

use std::{
    fs::File,
    io::{self, Write},
};

use self::server::Server;
use crate::{
    home::{LaunchFolder, private_folder},
    process::ownership::{ProcessOwner, become_process_owner},
    protocol::{LaunchSpec, STARTED},
};

/// The holder's `main`. Reads a [`LaunchSpec`] on stdin, so that its secrets are never in a file or an argument, and
/// runs that launch to its end.
pub fn hold() -> io::Result<()> {
    let spec: LaunchSpec = serde_json::from_reader(io::stdin().lock())?;
    let folder = spec.home.launch(&spec.nonce);
    let _registration = become_process_owner(&spec.home, ProcessOwner::Launch(spec.token.clone()))?;
    let claim = claim(&folder)?;
    let server = claim.as_ref().map(|_| Server::new(spec, folder)).transpose()?;
    // A failed write is ignored: the daemon may have died since it started this process, and the launch goes on.
    let _ = writeln!(io::stdout(), "{STARTED}");
    server.map_or(Ok(()), Server::serve)
}

/// Takes the launch's lock. Returns `None` if another holder runs or has run the launch, since each happens at most
/// once.
fn claim(folder: &LaunchFolder) -> io::Result<Option<File>> {
    private_folder(&folder.0)?;
    let lock = File::create(folder.lock())?;
    while !folder.journal().exists() {
        match lock.try_lock() {
            Ok(()) => return Ok((!folder.journal().exists()).then_some(lock)),
            // The other holder is about to listen, or to fail.
            Err(std::fs::TryLockError::WouldBlock) => std::thread::sleep(std::time::Duration::from_millis(5)),
            Err(std::fs::TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(None)
}
