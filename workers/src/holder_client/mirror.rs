//! Keeps a live copy of a tab's screen, for the dashboard or the web page to draw.

use std::{
    io::{self, ErrorKind, Read, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
};

use super::ask_blocking;
use crate::{
    home::LaunchFolder,
    protocol::HolderRequest,
    terminal::{Decoder, Size},
};

/// Larger than the socket's buffer, so that one read catches up with a flood of output.
const ONE_READ: usize = 512 << 10;

pub struct Mirror {
    holder: UnixStream,
    decoder: Decoder,
    size: Size,
    pub terminal: avt::Terminal,
}

/// Adds a row, because the holder uses a viewer's last row for a footer.
fn with_footer(size: Size) -> Size {
    Size { rows: size.rows.saturating_add(1), ..size }.bounded()
}

fn blank(size: Size) -> avt::Terminal {
    let size = with_footer(size);
    avt::Terminal::new(size.columns.into(), size.rows.into()).expect("sizes are bounded from below")
}

impl Mirror {
    /// The tab takes this size for as long as the mirror lives.
    pub fn open(folder: &LaunchFolder, size: Size) -> io::Result<Self> {
        Self::connect(folder, size, true)
    }

    /// The tab keeps its size, and the mirror has as much of it as fits into `size`.
    pub fn watch(folder: &LaunchFolder, size: Size) -> io::Result<Self> {
        Self::connect(folder, size, false)
    }

    fn connect(folder: &LaunchFolder, size: Size, fits: bool) -> io::Result<Self> {
        let view = HolderRequest::View { size: with_footer(size), footer: String::new(), typing: false, fits };
        let (_, reader) = ask_blocking(folder, view)?;
        let (mut decoder, mut terminal) = (Decoder::default(), blank(size));
        terminal.feed(&*decoder.decode(reader.buffer()));
        let holder = reader.into_inner();
        holder.set_nonblocking(true)?;
        Ok(Self { holder, decoder, size, terminal })
    }

    /// Applies the output that has arrived. Fails once the launch has ended.
    pub fn catch_up(&mut self) -> io::Result<()> {
        let mut buffer = vec![0; ONE_READ];
        match self.holder.read(&mut buffer) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(length) => self.terminal.feed(&*self.decoder.decode(&buffer[..length])),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn resize(&mut self, size: Size) -> io::Result<()> {
        if std::mem::replace(&mut self.size, size) != size {
            self.terminal = blank(size);
            self.holder.write_all(&HolderRequest::Resize(with_footer(size)).encoded()?)?;
        }
        Ok(())
    }
}

impl AsFd for Mirror {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.holder.as_fd()
    }
}
