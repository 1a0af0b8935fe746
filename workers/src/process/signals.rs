//! Turns signals into file descriptors, and waits for descriptors with `poll`.

use std::{
    ffi::c_int,
    io::{self, Read},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    time::Duration,
};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
pub(crate) use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGURG, SIGWINCH};

pub struct Signals(UnixStream, Vec<signal_hook::SigId>);

impl Drop for Signals {
    fn drop(&mut self) {
        self.1.iter().for_each(|id| _ = signal_hook::low_level::unregister(*id));
    }
}

impl Signals {
    pub fn catch(signals: &[c_int]) -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        let register = |signal: &c_int| signal_hook::low_level::pipe::register(*signal, writer.try_clone()?);
        Ok(Self(reader, signals.iter().map(register).collect::<io::Result<_>>()?))
    }

    /// Whether any of the signals arrived since the last call.
    pub fn take(&self) -> bool {
        matches!((&self.0).read(&mut [0; 256]), Ok(1..))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Sleeps until one of the descriptors is ready, and says of each whether it is.
pub fn wait_for(wanted: &[(BorrowedFd<'_>, PollFlags)], longest: Option<Duration>) -> io::Result<Vec<bool>> {
    let mut polled: Vec<PollFd<'_>> = wanted.iter().map(|(fd, flags)| PollFd::new(*fd, *flags)).collect();
    // Rounded up, or the caller would wake just before its time and spin.
    let timeout =
        longest.map(|wait| PollTimeout::try_from(wait + Duration::from_millis(1)).unwrap_or(PollTimeout::MAX));
    match poll(&mut polled, timeout.unwrap_or(PollTimeout::NONE)) {
        Ok(_) | Err(Errno::EINTR) => Ok(polled.iter().map(|fd| fd.any().unwrap_or(true)).collect()),
        Err(error) => Err(error.into()),
    }
}
