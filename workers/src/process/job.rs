//! Runs one shell command, such as a gate or `setup`, and leaves none of its processes behind.
//!
//! The command runs below a job runner, a subreaper that ends the whole tree when the command exits or when the
//! runner's stdin closes. That pipe closes at the deadline, on cancellation, and when the daemon dies.

use std::{io, os::fd::AsFd, path::Path, process::Stdio, time::Duration};

use nix::{poll::PollFlags, unistd::Pid};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::ChildStdout,
    sync::watch,
};

use super::{
    ownership::{ProcessOwner, become_process_owner},
    running::RunEnd,
    signals::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, Signals, wait_for},
    spec::{Lifetime, Policy, ProcessSpec},
    tree::{self, Exit},
};
use crate::{environment::Environment, home::Home, platform};

/// The name of the hidden subcommand that calls [`run_job_runner`].
pub const SUBCOMMAND: &str = super::finding::JOB_RUNNER;
/// If a job's environment has this variable, its command runs in the sandbox that the value describes.
pub const SANDBOX_VARIABLE: &str = "NIGHTCREW_SANDBOX_ORDER";
const LONGEST_LINE: u64 = 16 << 10;
/// How long output is still read after the runner was told to stop. Only a frozen runner, or an
/// unkillable process, needs all of it.
const DRAIN_LIMIT: Duration = Duration::from_secs(15);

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
        let mut runner = ProcessSpec::new(self.home.program(), Policy::Host(Lifetime::Detached))
            .arg(SUBCOMMAND)
            .arg(self.home.path())
            .args(["--", self.command])
            .folder(self.folder)
            .envs(self.environment)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .start()?;
        let process = runner.pid().and_then(platform::process);
        let mut output = BufReader::new(runner.stdout.take().expect("stdout is piped"));
        let mut unfinished = Vec::new();
        let reading = read_lines(&mut output, &mut unfinished, &mut line);
        let cancelled = async { drop(self.cancelled.wait_for(|cancelled| *cancelled).await) };
        let end = match runner.finish(reading, self.limit, cancelled).await? {
            RunEnd::Exited(status) => return Ok(JobEnd::Exited(status.code().unwrap_or(-1))),
            RunEnd::TimedOut => JobEnd::TimedOut,
            RunEnd::Cancelled => JobEnd::Cancelled,
        };
        // The runner keeps its stdout open until its whole tree is gone.
        let drained = tokio::time::timeout(DRAIN_LIMIT, read_lines(&mut output, &mut unfinished, &mut line)).await;
        if let (Err(_), Some(runner)) = (drained, process)
            && platform::process(runner.pid).as_ref() == Some(&runner)
        {
            tokio::task::spawn_blocking(move || tree::end_anchored(Pid::from_raw(runner.pid))).await?;
        }
        Ok(end)
    }
}

/// Reads to the end. The start of a line is kept in `unfinished`, so that a call can go on where another was dropped.
async fn read_lines(
    output: &mut BufReader<ChildStdout>,
    unfinished: &mut Vec<u8>,
    line: &mut impl FnMut(&str),
) -> io::Result<()> {
    loop {
        (&mut *output).take(LONGEST_LINE).read_until(b'\n', unfinished).await?;
        if unfinished.is_empty() {
            return Ok(());
        }
        line(&String::from_utf8_lossy(unfinished));
        unfinished.clear();
    }
}

/// The job runner's `main`. Returns the exit code that a shell would give for the command.
pub fn run_job_runner(home: &Home, command: &str) -> io::Result<i32> {
    let _registration = become_process_owner(home, ProcessOwner::Job)?;
    let (children, stop) = (Signals::catch(&[SIGCHLD])?, Signals::catch(&[SIGTERM, SIGHUP, SIGINT])?);
    let policy = Policy::Agent(Lifetime::Attached);
    let shell = match std::env::var_os(SANDBOX_VARIABLE) {
        Some(_) => ProcessSpec::new(home.program(), policy).args([super::finding::SANDBOX_WRAPPER, "--", "/bin/sh"]),
        None => ProcessSpec::new("/bin/sh", policy),
    };
    let shell = shell
        .args(["-c", "--", command])
        .envs(std::env::vars_os())
        .stdout(io::stdout())
        .stderr(io::stdout())
        .start_blocking()?
        .id();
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
