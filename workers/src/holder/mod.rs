//! The holder: one process per launch, which owns the terminal and outlives the daemon.
//!
//! It has one loop around `poll`, and never waits for a client. What its provider observes goes into a journal on disk.
//! The daemon reads that from a stored cursor, so no fact is lost or applied twice, even if the daemon was down.

mod connection;
mod own_files;
mod server;

use std::io::{self, Write};

use self::{own_files::OwnFiles, server::Server};
use crate::{
    home::{LaunchFolder, private_folder},
    process::{
        locks::LockFile,
        ownership::{ProcessOwner, become_process_owner},
    },
    protocol::{LaunchSpec, STARTED},
};

/// The holder's `main`. Reads a [`LaunchSpec`] on stdin, so that its secrets are never in a file or an argument, and
/// runs that launch to its end.
pub fn hold() -> io::Result<()> {
    let spec: LaunchSpec = serde_json::from_reader(io::stdin().lock())?;
    let folder = spec.home.launch(&spec.nonce);
    let registration = become_process_owner(&spec.home, ProcessOwner::Launch(spec.token.clone()))?;
    // The socket comes before the journal, whose existence tells others that they can connect.
    let files = claim(&folder)?.map(|lock| OwnFiles::new(&spec.home, &folder, lock, registration)).transpose()?;
    let server = files.map(|files| Server::new(spec, folder, files)).transpose()?;
    // A failed write is ignored: the daemon may have died since it started this process, and the launch goes on.
    let _ = writeln!(io::stdout(), "{STARTED}");
    server.map_or(Ok(()), Server::serve)
}

/// Takes the launch's lock. Returns `None` if another holder runs or has run the launch, since each happens at most
/// once.
fn claim(folder: &LaunchFolder) -> io::Result<Option<LockFile>> {
    private_folder(&folder.0)?;
    // While another holder has the lock and no journal, it is about to listen, or to fail.
    while !folder.journal().exists() {
        if let Some(lock) = LockFile::take(folder.lock())? {
            return Ok((!folder.journal().exists()).then_some(lock));
        }
    }
    Ok(None)
}
