//! A process that was started under tokio: waiting for it up to a deadline, and ending it.

use std::{
    io,
    os::fd::AsFd,
    process::{ExitStatus, Output},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    task::JoinHandle,
};

use super::tree;

/// The most bytes that a pipe can be made to hold.
const LARGEST_PIPE: usize = 1 << 20;
/// A hook can print errors without end.
const KEPT_ERRORS: usize = 16 << 20;
/// A process that has got away, or a service that was handed the pipe, may keep it open for good.
const READING_AFTER_EXIT: Duration = Duration::from_secs(3);

/// How a process is ended before its time. Its policy decides.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    /// A job runner ends its own tree once its stdin closes. It is only resumed, in case it was suspended.
    CloseStdin,
    Kill,
    TerminateGroup,
    /// The process is an anchor. All below it is ended first, and then the anchor.
    EndTree,
}

#[derive(Debug)]
pub(crate) enum RunEnd {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

/// A started process. Dropping it ends the process as its policy says, so dropping a future that holds it cancels it.
pub struct Running {
    /// Each is there if it was piped, until the caller takes it.
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    /// `None` once its ending has begun. Until the child is reaped, no other process can get its pid.
    child: Option<Child>,
    ending: Ending,
    kept_output: usize,
}

impl Running {
    pub(super) fn new(mut child: Child, ending: Ending) -> Self {
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        Self { stdin, stdout, stderr, child: Some(child), ending, kept_output: usize::MAX }
    }

    /// What the process prints beyond this many bytes is read, and dropped.
    pub(crate) fn keeping_at_most(mut self, bytes: usize) -> Self {
        self.kept_output = bytes;
        self
    }

    pub(super) fn pid(&self) -> Option<i32> {
        self.child.as_ref()?.id()?.try_into().ok()
    }

    /// Waits for the process and returns what it printed. Past `limit` it is ended, and the error is `TimedOut`.
    pub async fn output(self, limit: Option<Duration>) -> io::Result<Output> {
        let deadline = tokio::time::sleep(limit.unwrap_or(Duration::MAX));
        self.output_unless(deadline).await?.map_err(|()| io::ErrorKind::TimedOut.into())
    }

    /// Waits for the exit and returns what was printed until then, even if a background child keeps the pipes open.
    /// If `stop` completes first, ends the process and returns the result of `stop`.
    pub(crate) async fn output_unless<T>(mut self, stop: impl Future<Output = T>) -> io::Result<Result<Output, T>> {
        // The pipes stay open while the process is ended, so that SIGPIPE does not cut its clean-up short.
        let (mut stdout, mut stderr) =
            (Pipe::new(self.stdout.take(), self.kept_output), Pipe::new(self.stderr.take(), KEPT_ERRORS));
        let child = self.child.as_mut().expect("only ending takes the child");
        let stopped = tokio::select! {
            status = child.wait() => {
                return Ok(Ok(Output { status: status?, stdout: stdout.drain(), stderr: stderr.drain() }));
            }
            error = stdout.keep_reading() => return Err(error),
            error = stderr.keep_reading() => return Err(error),
            stopped = stop => stopped,
        };
        if let Some(ending) = self.begin_ending() {
            ending.await?;
        }
        Ok(Err(stopped))
    }

    /// Waits for `reading` and then for the exit. If `limit` passes or `cancelled` completes first, ends the process.
    /// A stdin that was not taken stays open until then.
    pub(crate) async fn finish(
        mut self,
        reading: impl Future<Output = io::Result<()>>,
        limit: Duration,
        cancelled: impl Future<Output = ()>,
    ) -> io::Result<RunEnd> {
        let child = self.child.as_mut().expect("only ending takes the child");
        let exit = async {
            let mut reading = std::pin::pin!(reading);
            tokio::select! {
            read = &mut reading => read?,
            _ = child.wait() => tokio::time::timeout(READING_AFTER_EXIT, reading).await.unwrap_or(Ok(()))?,
            }
            io::Result::Ok(RunEnd::Exited(child.wait().await?))
        };
        let end = tokio::select! {
            exited = exit => return exited,
            () = tokio::time::sleep(limit) => RunEnd::TimedOut,
            () = cancelled => RunEnd::Cancelled,
        };
        if let Some(ending) = self.begin_ending() {
            ending.await?;
        }
        Ok(end)
    }

    /// Does nothing to a process that has been reaped. Ending a tree takes time, so that is a task, which is returned.
    fn begin_ending(&mut self) -> Option<JoinHandle<()>> {
        self.stdin = None;
        let mut child = self.child.take()?;
        let pid = Pid::from_raw(child.id()?.try_into().ok()?);
        match self.ending {
            Ending::CloseStdin => _ = kill(pid, Signal::SIGCONT),
            Ending::Kill => _ = child.start_kill(),
            Ending::TerminateGroup => _ = killpg(pid, Signal::SIGTERM),
            Ending::EndTree => {
                // A runtime that is shutting down never polls this task. `end_git_commands` does the work then.
                return Some(tokio::runtime::Handle::try_current().ok()?.spawn(async move {
                    let _ = tokio::task::spawn_blocking(move || tree::end_anchored(pid)).await;
                    let _ = child.wait().await;
                }));
            }
        }
        // tokio reaps a child that is dropped.
        None
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.begin_ending();
    }
}

/// One of a process's output streams, and what has been read from it.
struct Pipe<T> {
    stream: Option<T>,
    bytes: Vec<u8>,
    most: usize,
}

impl<T: AsyncRead + AsFd + Unpin> Pipe<T> {
    fn new(stream: Option<T>, most: usize) -> Self {
        Self { stream, bytes: Vec::new(), most }
    }

    /// Completes only if reading fails.
    async fn keep_reading(&mut self) -> io::Error {
        while let Some(stream) = &mut self.stream {
            self.bytes.reserve(8 << 10);
            match stream.read_buf(&mut self.bytes).await {
                Ok(0) => self.stream = None,
                Ok(_) => self.bytes.truncate(self.most),
                Err(error) => return error,
            }
        }
        std::future::pending().await
    }

    /// Adds what the pipe holds now. It does not block, and it ends even if someone keeps filling the pipe.
    fn drain(mut self) -> Vec<u8> {
        if let Some(stream) = &self.stream {
            let (mut piece, enough) = ([0; 16 << 10], self.bytes.len() + LARGEST_PIPE);
            while self.bytes.len() < enough
                && let Ok(count @ 1..) = nix::unistd::read(stream, &mut piece)
            {
                self.bytes.extend(&piece[..count]);
            }
            self.bytes.truncate(self.most);
        }
        self.bytes
    }
}
