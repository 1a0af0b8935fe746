//! Which build this is, and which one the daemon is.

use std::{fs, io};

use nightcrew_workers::home::Home;
use serde::{Deserialize, Serialize};

pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (", env!("NIGHTCREW_COMMIT"), ")");

/// Builds are ordered by their release, and then by the time of their commit.
#[derive(Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Build {
    release: Vec<u64>,
    committed: u64,
    pub name: String,
}

impl Build {
    pub fn this() -> Self {
        let release = env!("CARGO_PKG_VERSION").split('.').filter_map(|part| part.parse().ok()).collect();
        Self { release, committed: env!("NIGHTCREW_COMMIT_TIME").parse().unwrap_or(0), name: VERSION.into() }
    }

    /// The daemon leaves this in a file, so that no command has to make a request for it.
    pub fn note_as_the_daemons(home: &Home) -> io::Result<()> {
        // Rewriting a file makes some file systems wait for the disk, and the owner's command is waiting too.
        if Self::of_the_daemon(home) == Self::this() {
            return Ok(());
        }
        fs::write(home.daemon_build(), serde_json::to_vec(&Self::this())?)
    }

    /// That of the last daemon to start. One that has left no file is older than all that do.
    pub fn of_the_daemon(home: &Home) -> Self {
        let noted = fs::read(home.daemon_build()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        noted.unwrap_or(Self { name: "an earlier release".into(), ..Self::default() })
    }
}
