//! A process that was started under tokio: waiting for it up to a deadline, and ending it.

use std::{
    io,
    process::{ExitStatus, Output},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    task::JoinHandle,
};

use super::tree;

/// How a process is ended before its time. Its policy decides.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    /// No signal is sent. A job runner ends its own tree once its stdin closes.
    CloseStdin,
    Kill,
    TerminateGroup,
    /// The process is an anchor. All below it is ended first, and then the anchor.
    EndTree,
}

#[derive(Debug)]
pub(crate) enum RunEnd<T> {
    /// With what was read from the process.
    Exited(ExitStatus, T),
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
}

impl Running {
    pub(super) fn new(mut child: Child, ending: Ending) -> Self {
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        Self { stdin, stdout, stderr, child: Some(child), ending }
    }

    /// Waits for the process and returns what it printed. Past `limit` it is ended, and the error is `TimedOut`.
    pub async fn output(mut self, limit: Option<Duration>) -> io::Result<Output> {
        let (stdout, stderr) = (self.stdout.take(), self.stderr.take());
        let mut reading = std::pin::pin!(async { tokio::try_join!(read_all(stdout), read_all(stderr)) });
        // Lent, so that the pipes stay open while the process is ended and SIGPIPE does not cut its clean-up short.
        match self.finish(&mut reading, limit.unwrap_or(Duration::MAX), std::future::pending()).await? {
            RunEnd::Exited(status, (stdout, stderr)) => Ok(Output { status, stdout, stderr }),
            RunEnd::TimedOut | RunEnd::Cancelled => Err(io::ErrorKind::TimedOut.into()),
        }
    }

    /// Waits for `reading` and then for the exit. If `limit` passes or `cancelled` completes first, ends the process.
    /// A stdin that was not taken stays open until then.
    pub(crate) async fn finish<T>(
        mut self,
        reading: impl Future<Output = io::Result<T>>,
        limit: Duration,
        cancelled: impl Future<Output = ()>,
    ) -> io::Result<RunEnd<T>> {
        let child = self.child.as_mut().expect("only ending takes the child");
        let exit = async {
            let read = reading.await?;
            io::Result::Ok(RunEnd::Exited(child.wait().await?, read))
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
            Ending::CloseStdin => {}
            Ending::Kill => _ = child.start_kill(),
            Ending::TerminateGroup => _ = killpg(pid, Signal::SIGTERM),
            Ending::EndTree => {
                // A runtime that is shutting down never polls this task. So a daemon that stops lets its git finish,
                // and leaves no checkout half written.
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

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}
