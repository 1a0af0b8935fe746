//! Restarts a daemon that crashed. Such a restart is called a revival.
//!
//! A daemon writes the watch file when it starts, and removes it when it is stopped. So a watch file without a daemon
//! means a crash, and whichever holder, sentinel or command notices starts a new one. The file also counts those
//! starts, for all of them together, so that the waits between them grow.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::FileExt,
    process::{Child, Stdio},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::spec::{Lifetime, Policy, ProcessSpec};
use crate::{home::Home, platform};

/// The name of the hidden subcommand that runs the daemon.
pub const SUBCOMMAND: &str = super::finding::DAEMON;
/// That subcommand's flag for a restart after a crash.
pub const REVIVED: &str = "revived";

/// The name of the hidden subcommand that calls [`run_sentinel`].
pub const SENTINEL: &str = "__sentinel";

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// Once a daemon has lived this long, it is not in a crash loop, and the waits start over.
const HEALTHY: Duration = Duration::from_secs(600);
/// The file is rewritten in place at this fixed size, so that writing it works on a full disk.
const FILE_BYTES: usize = 200;

#[derive(Debug, Default, Serialize, Deserialize)]
struct WatchFile {
    /// A service manager runs the daemon, and restarts it too.
    managed: bool,
    revivals: u32,
    last: Option<SystemTime>,
}

impl WatchFile {
    fn read(mut file: &File) -> Self {
        let mut text = String::new();
        // A watch file that cannot be read still means that the daemon is wanted.
        file.read_to_string(&mut text).ok().and_then(|_| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    fn write(&self, file: &File) -> io::Result<()> {
        file.write_all_at(format!("{:FILE_BYTES$}", serde_json::to_string(self)?).as_bytes(), 0)
    }

    /// Counts a revival, if one is due.
    fn begin_revival(&mut self, now: SystemTime) -> bool {
        let since = self.last.and_then(|last| now.duration_since(last).ok()).unwrap_or(HEALTHY);
        let wait = (FIRST_WAIT * 2u32.pow(self.revivals.saturating_sub(1).min(16))).min(LONGEST_WAIT);
        let is_due = !self.managed && since >= wait;
        if is_due {
            (self.revivals, self.last) = (if since >= HEALTHY { 1 } else { self.revivals + 1 }, Some(now));
        }
        is_due
    }
}

/// Writes the watch file, for a daemon that the owner or a service manager started.
pub fn mark_daemon_wanted(home: &Home, managed: bool) -> io::Result<()> {
    WatchFile { managed, ..WatchFile::default() }
        .write(&File::options().create(true).write(true).truncate(false).open(home.watch())?)
}

pub fn is_wanted(home: &Home) -> bool {
    home.watch().exists()
}

pub fn is_managed(home: &Home) -> bool {
    File::open(home.watch()).is_ok_and(|file| WatchFile::read(&file).managed)
}

/// Removes the watch file, so that only a command of the owner's starts the daemon again.
pub fn mark_daemon_stopped(home: &Home) -> io::Result<()> {
    fs::remove_file(home.watch())
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// A process that waits for its daemon to die and then restarts it, in case no holder is there to notice.
pub struct Sentinel(Child);

impl Sentinel {
    pub fn start(home: &Home) -> io::Result<Self> {
        let sentinel = ProcessSpec::new(home.program(), Policy::Host(Lifetime::Supervised));
        sentinel.arg(SENTINEL).arg(home.path()).folder("/").stdin(Stdio::piped()).start_blocking().map(Self)
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        // After a panic the sentinel must stay, to restart the daemon.
        if !std::thread::panicking() {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
}

/// The sentinel's `main`. Its stdin closes when the daemon dies. It exits once a daemon runs, which starts its own.
pub fn run_sentinel(home: &Home) -> io::Result<()> {
    io::copy(&mut io::stdin(), &mut io::sink())?;
    loop {
        std::thread::sleep(FIRST_WAIT / 4);
        if !is_wanted(home) || crate::socket::connect(&home.socket()).is_ok() {
            return Ok(());
        }
        let _ = revive_if_crashed(home);
    }
}

/// Starts a daemon if the last one crashed and its wait is over.
pub fn revive_if_crashed(home: &Home) -> io::Result<()> {
    let Ok(file) = File::options().read(true).write(true).open(home.watch()) else { return Ok(()) };
    if file.try_lock().is_err() || crate::socket::connect(&home.socket()).is_ok() {
        return Ok(());
    }
    let mut watch = WatchFile::read(&file);
    if !watch.begin_revival(SystemTime::now()) {
        return Ok(());
    }
    watch.write(&file)?;
    // The shell exits at once and orphans the daemon. This process must not adopt it, or it would end with this tab.
    let shell = ProcessSpec::new("/bin/sh", Policy::Host(Lifetime::Detached))
        .args(["-c", r#""$@" &"#, "nightcrew"])
        .arg(home.program())
        .args([SUBCOMMAND, &format!("--{REVIVED}")])
        .arg(home.path())
        .folder("/");
    platform::without_adopting(|| shell.start_blocking()?.wait())?.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_of_revivals(mut watch: WatchFile, seconds: impl Iterator<Item = u64>) -> Vec<u64> {
        seconds.filter(|second| watch.begin_revival(SystemTime::UNIX_EPOCH + Duration::from_secs(*second))).collect()
    }

    #[test]
    fn waits_grow_while_the_daemon_keeps_crashing_and_start_over_once_it_has_lived() {
        assert_eq!(seconds_of_revivals(WatchFile::default(), 0..400), [0, 1, 3, 7, 15, 31, 63, 127, 247, 367]);
        assert_eq!(seconds_of_revivals(WatchFile::default(), (0..8).chain(1000..1002)), [0, 1, 3, 7, 1000, 1001]);
    }

    #[test]
    fn a_managed_daemon_is_left_to_its_manager() {
        assert!(seconds_of_revivals(WatchFile { managed: true, ..WatchFile::default() }, 0..1000).is_empty());
    }
}
