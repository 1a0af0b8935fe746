//! The pseudo-terminal. Both ends stay open for the holder's life, so one program after another can run on it.

use std::{
    fs::File,
    io,
    os::{fd::BorrowedFd, unix::fs::OpenOptionsExt},
    path::PathBuf,
};

use nix::{
    errno::Errno,
    fcntl::{FcntlArg, OFlag, fcntl},
    sys::termios::{self, SetArg, Termios},
};
use portable_pty::{PtyPair, PtySize, native_pty_system};

use crate::{process::ProcessSpec, terminal::Size};

/// The most bytes of input that are queued for a program that does not read. More is dropped.
const UNREAD_INPUT: usize = 1 << 20;

pub(crate) struct Pty {
    pair: PtyPair,
    input: Vec<u8>,
    modes: Option<Termios>,
    /// Stands in for the pair's own end after macOS has revoked that. With neither, the master would always be readable.
    reopened: Option<File>,
}

fn pty_size(size: Size) -> PtySize {
    PtySize { rows: size.rows, cols: size.columns, ..PtySize::default() }
}

impl Pty {
    pub fn open(size: Size) -> io::Result<Self> {
        let pair = native_pty_system().openpty(pty_size(size)).map_err(io::Error::other)?;
        let mut pty = Self { pair, input: Vec::new(), modes: None, reopened: None };
        fcntl(pty.fd(), FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        pty.modes = termios::tcgetattr(pty.fd()).ok();
        Ok(pty)
    }

    /// Restores the terminal's original modes, and discards waiting input.
    pub fn reset(&mut self) {
        self.input.clear();
        if let Some(modes) = &self.modes {
            let _ = termios::tcsetattr(self.fd(), SetArg::TCSAFLUSH, modes);
        }
    }

    /// The master's descriptor. `portable-pty`'s own writer is not used, because dropping it types a newline and
    /// Ctrl-D.
    pub fn fd(&self) -> BorrowedFd<'_> {
        let raw = self.pair.master.as_raw_fd().expect("a Unix terminal has a descriptor");
        // SAFETY: the master owns the descriptor, and lives at least as long as this borrow of `self`.
        unsafe { BorrowedFd::borrow_raw(raw) }
    }

    /// Returns the pid.
    pub fn spawn(&self, process: ProcessSpec) -> io::Result<u32> {
        process.start_on(&self.name())
    }

    pub fn name(&self) -> PathBuf {
        self.pair.master.tty_name().unwrap_or_default()
    }

    pub fn resize(&self, size: Size) {
        // This fails only on a closed terminal, and this one stays open.
        let _ = self.pair.master.resize(pty_size(size));
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> usize {
        let read = nix::unistd::read(self.fd(), buffer);
        if matches!(read, Ok(0) | Err(Errno::EIO)) {
            self.reopened =
                File::options().read(true).write(true).custom_flags(OFlag::O_NOCTTY.bits()).open(self.name()).ok();
        }
        read.unwrap_or(0)
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if self.input.len() + bytes.len() <= UNREAD_INPUT {
            self.input.extend_from_slice(bytes);
        }
        if self.has_input() {
            let written = nix::unistd::write(self.fd(), &self.input).unwrap_or(0);
            self.input.drain(..written);
        }
    }

    pub fn has_input(&self) -> bool {
        !self.input.is_empty()
    }
}
