//! Shows a tab on this process's terminal, for `attach` and `watch`, and restores the terminal afterwards.

use std::{
    io::{self, Read, Write},
    os::fd::AsFd,
};

use nix::{
    poll::PollFlags,
    sys::termios::{self, SetArg, Termios},
};

use super::ask_blocking;
use crate::{
    home::LaunchFolder,
    process::signals::{SIGHUP, SIGINT, SIGTERM, SIGWINCH, Signals, wait_for},
    protocol::HolderRequest,
    terminal::{RESTORE, Size},
};

const DETACH: u8 = 0x1d;
const CTRL_C: u8 = 0x03;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Watch,
    Attach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewEnd {
    Detached,
    LaunchEnded,
}

/// Puts the terminal in raw mode and on the alternate screen, until it is dropped.
pub struct RawTerminal(Termios);

impl RawTerminal {
    pub fn new() -> io::Result<Self> {
        let before = termios::tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        termios::cfmakeraw(&mut raw);
        termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &raw)?;
        let taken = Self(before);
        show(b"\x1b[?1049h")?;
        Ok(taken)
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        // These fail only if the terminal is gone.
        let _ = show(RESTORE.as_bytes());
        let _ = termios::tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &self.0);
    }
}

fn show(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes)?;
    out.flush()
}

fn own_size() -> Size {
    let size = terminal_size::terminal_size();
    size.map_or(Size { columns: 80, rows: 24 }, |(width, height)| Size { columns: width.0, rows: height.0 })
}

pub fn view(folder: &LaunchFolder, name: &str, mode: Mode) -> io::Result<ViewEnd> {
    let (resized, stop) = (Signals::catch(&[SIGWINCH])?, Signals::catch(&[SIGTERM, SIGHUP, SIGINT])?);
    let (footer, leave_keys): (String, &[u8]) = match mode {
        Mode::Attach => (format!(" Ctrl-] detaches | {name}"), &[DETACH]),
        Mode::Watch => (format!(" Ctrl-] or q leaves | {name} (read-only)"), &[DETACH, CTRL_C, b'q']),
    };
    let (_, reader) = ask_blocking(
        folder,
        HolderRequest::View { size: own_size(), footer, typing: mode == Mode::Attach, fits: false },
    )?;
    let _terminal = RawTerminal::new()?;
    show(reader.buffer())?;
    let (mut holder, keyboard, mut buffer) = (reader.into_inner(), io::stdin(), [0; 16 << 10]);
    loop {
        let sources = [holder.as_fd(), keyboard.as_fd(), resized.as_fd(), stop.as_fd()];
        let ready = wait_for(&sources.map(|fd| (fd, PollFlags::POLLIN)), None)?;
        if ready[0] {
            match holder.read(&mut buffer) {
                Ok(0) | Err(_) => return Ok(ViewEnd::LaunchEnded),
                Ok(length) => show(&buffer[..length])?,
            }
        }
        if ready[1] {
            let length = nix::unistd::read(&keyboard, &mut buffer)?;
            let leave = buffer[..length].iter().position(|key| leave_keys.contains(key));
            if mode == Mode::Attach {
                holder.write_all(&HolderRequest::Keys(buffer[..leave.unwrap_or(length)].to_vec()).encoded()?)?;
            }
            if leave.is_some() || length == 0 {
                return Ok(ViewEnd::Detached);
            }
        }
        if ready[2] && resized.take() {
            holder.write_all(&HolderRequest::Resize(own_size()).encoded()?)?;
        }
        if ready[3] && stop.take() {
            return Ok(ViewEnd::Detached);
        }
    }
}
