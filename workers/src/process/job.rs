//! One shell command that leaves nothing behind.
//!
//! It runs under a job runner, which ends the whole tree when the command exits or when its own stdin closes. That
//! pipe closes at the deadline, on cancellation, and when the daemon dies.

use std::{io, os::fd::AsFd, path::Path, process::Stdio, time::Duration};

use nix::poll::PollFlags;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::Command,
    sync::watch,
};

use super::{
    keeper::{Keeper, become_keeper},
    signals::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, Signals, wait_for},
    tree::{self, Exit},
};
use crate::{Environment, home::Home};

/// The name of the hidden subcommand that calls [`keep`].
pub const SUBCOMMAND: &str = "__job";
const LONGEST_LINE: u64 = 16 << 10;
/// How long output is still read after the runner was told to stop. Only an unkillable process needs all of it.
const LAST_WORDS: Duration = Duration::from_secs(15);

pub struct Job<'a> {
    pub home: &'a Home,
    pub folder: &'a Path,
    pub environment: &'a Environment,
    pub command: &'a str,
    pub limit: Duration,
    /// Turns true when the result is no longer wanted.
    pub cancelled: watch::Receiver<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobEnd {
    Exited(i32),
    TimedOut,
    Cancelled,
}

impl Job<'_> {
    /// Runs the command, and hands each line of its output and its errors to `line`.
    pub async fn run(mut self, mut line: impl FnMut(&str)) -> io::Result<JobEnd> {
        let mut runner = Command::new(self.home.program())
            .arg(SUBCOMMAND)
            .arg(self.home.path())
            .arg("--")
            .arg(self.command)
            .current_dir(self.folder)
            .env_clear()
            .envs(self.environment)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let lifeline = runner.stdin.take();
        let mut output = BufReader::new(runner.stdout.take().expect("stdout is piped"));
        let finish = async {
            let mut bytes = Vec::new();
            while (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await? > 0 {
                line(&String::from_utf8_lossy(&bytes));
                bytes.clear();
            }
            runner.wait().await
        };
        tokio::pin!(finish);
        let end = tokio::select! {
            status = &mut finish => return Ok(JobEnd::Exited(status?.code().unwrap_or(-1))),
            () = tokio::time::sleep(self.limit) => JobEnd::TimedOut,
            _ = self.cancelled.wait_for(|cancelled| *cancelled) => JobEnd::Cancelled,
        };
        drop(lifeline);
        let _ = tokio::time::timeout(LAST_WORDS, finish).await;
        Ok(end)
    }
}

/// The job runner. Returns the exit code that a shell would give for the command.
pub fn keep(home: &Home, command: &str) -> io::Result<i32> {
    let _registration = become_keeper(home, Keeper::Job)?;
    let (children, stop) = (Signals::catch(&[SIGCHLD])?, Signals::catch(&[SIGTERM, SIGHUP, SIGINT])?);
    let mut shell = std::process::Command::new("/bin/sh");
    let shell = shell.args(["-c", "--", command]).stdin(Stdio::null()).stderr(io::stdout()).spawn()?.id();
    let (lifeline, mut code) = (io::stdin(), None);
    while code.is_none() {
        let ready =
            wait_for(&[children.as_fd(), stop.as_fd(), lifeline.as_fd()].map(|fd| (fd, PollFlags::POLLIN)), None)?;
        children.take();
        tree::reap(|pid, exit| match exit {
            _ if pid.unsigned_abs() != shell => {}
            Exit::Code(exited) => code = Some(exited),
            Exit::Signal(signal) => code = Some(128 + signal as i32),
        });
        if ready[1] || ready[2] {
            code.get_or_insert(128 + SIGTERM);
        }
    }
    tree::end_descendants(|| {});
    Ok(code.unwrap_or(1))
}
