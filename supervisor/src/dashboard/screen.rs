//! The owner's terminal while the dashboard is open: writes frames to it, and parses its input.
//!
//! Two libraries share this. Frames go through ratatui's crossterm backend. Input goes through termina's parser,
//! because the event loop polls and reads stdin itself, and crossterm's parser is private. Ratatui's termina backend
//! (0.1) cannot replace crossterm: it needs termina 0.3, which parses a 256 KiB paste 90 times slower than 0.4, and
//! its terminal fails on a size of zero and competes with `RawTerminal` to restore the terminal's mode.

use std::{
    env,
    io::{self, BufWriter, Stdout, Write},
    panic,
    sync::Once,
    thread,
};

use nightcrew_workers::holder_client::viewer::RawTerminal;
use ratatui::{
    backend::{Backend, CrosstermBackend},
    buffer::Buffer,
    layout::{Position, Rect},
    style::Color,
};
use termina::{Event, Parser};

/// Turns on mouse reports and bracketed paste. Turns off line wrapping, in case the terminal takes a character to be
/// wider than ratatui does.
const MODES: &str = "\x1b[?1000h\x1b[?1006h\x1b[?2004h\x1b[?7l";
/// Used when the terminal reports a size of zero, as one does that does not know its size.
const DEFAULT_SIZE: Rect = Rect::new(0, 0, 80, 24);

pub struct Screen {
    backend: CrosstermBackend<BufWriter<Stdout>>,
    shown: (Buffer, Option<Position>),
    parser: Parser,
    has_colour: bool,
    _terminal: RawTerminal,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        // A panic leaves the alternate screen first, or its message would vanish with it. Unwinding restores the rest.
        HOOK.call_once(|| {
            let usual = panic::take_hook();
            panic::set_hook(Box::new(move |panicked| {
                if thread::current().name() == Some("main") {
                    let _ = io::stderr().write_all(b"\x1b[?1049l");
                }
                usual(panicked);
            }));
        });
        let mut screen = Self {
            _terminal: RawTerminal::new()?,
            backend: CrosstermBackend::new(BufWriter::with_capacity(64 << 10, io::stdout())),
            shown: Default::default(),
            parser: Parser::default(),
            has_colour: env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        };
        screen.backend.write_all(MODES.as_bytes())?;
        Ok(screen)
    }

    /// Writes the cells that have changed, and nothing at all if none has.
    pub fn show(&mut self, draw: impl FnOnce(&mut Buffer) -> Option<Position>) -> io::Result<()> {
        let area = Some(Rect::from((Position::ORIGIN, self.backend.size()?)))
            .filter(|area| !area.is_empty())
            .unwrap_or(DEFAULT_SIZE);
        let mut buffer = Buffer::empty(area);
        let cursor = draw(&mut buffer);
        if !self.has_colour {
            buffer.content.iter_mut().for_each(|cell| (cell.fg, cell.bg) = (Color::Reset, Color::Reset));
        }
        if self.shown.0.area != area {
            self.backend.clear()?;
            self.shown.0 = Buffer::empty(area);
        }
        if (&self.shown.0, self.shown.1) != (&buffer, cursor) {
            self.backend.hide_cursor()?;
            self.backend.draw(self.shown.0.diff(&buffer).into_iter())?;
            if let Some(cursor) = cursor {
                self.backend.set_cursor_position(cursor)?;
                self.backend.show_cursor()?;
            }
            self.shown = (buffer, cursor);
        }
        Backend::flush(&mut self.backend)
    }

    /// Makes the next frame redraw everything.
    pub fn invalidate(&mut self) -> io::Result<()> {
        self.shown = Default::default();
        self.backend.write_all(MODES.as_bytes())
    }

    /// Reads and parses the input that is waiting. `None` once the terminal is gone.
    pub fn read_keys(&mut self) -> Option<Vec<Event>> {
        let mut buffer = [0; 1024];
        let length = nix::unistd::read(io::stdin(), &mut buffer).ok().filter(|length| *length > 0)?;
        self.parser.parse(&buffer[..length], length == buffer.len());
        Some(std::iter::from_fn(|| self.parser.pop()).collect())
    }
}
