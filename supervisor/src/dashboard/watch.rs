//! The terminal of the selected tab.

use std::{
    os::fd::{AsFd, BorrowedFd},
    thread,
    time::{Duration, Instant},
};

use nightcrew_core::ids::Nonce;
use nightcrew_workers::holder::{client::read_screen, mirror::Mirror, protocol::Size};
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::{Color, Modifier, Style},
    widgets::Widget,
};

use super::{
    feed::{Feed, News},
    text::Text,
};

/// However much a tab prints, its picture changes no more often.
const FRAME: Duration = Duration::from_millis(33);
/// A tab is not squeezed below this; a smaller pane shows a part of it.
const SMALLEST: Size = Size { columns: 40, rows: 10 };

pub enum Picture {
    Live(Box<Mirror>),
    /// The last lines of a launch that has ended.
    Last(String),
}

#[derive(Default)]
pub struct Watch {
    /// With whether the daemon takes it to be running, since a launch has a name before it has a holder.
    launch: Option<(Nonce, bool)>,
    picture: Option<Picture>,
    read_at: Option<Instant>,
    is_broken: bool,
}

impl Watch {
    pub fn picture(&self) -> Option<&Picture> {
        self.picture.as_ref()
    }

    pub fn follow(&mut self, wanted: Option<((Nonce, bool), Rect)>, feed: &Feed) {
        let Some((launch, pane)) = wanted else { return *self = Self::default() };
        let size = Size { columns: pane.width.max(SMALLEST.columns), rows: pane.height.max(SMALLEST.rows) };
        if let Some(Picture::Live(mirror)) = &mut self.picture {
            self.is_broken |= mirror.resize(size).is_err();
        }
        if self.launch.as_ref() == Some(&launch) && !self.is_broken {
            return;
        }
        let (nonce, line) = (launch.0.clone(), feed.line.clone());
        *self = Self { launch: Some(launch), ..Self::default() };
        thread::spawn(move || {
            let folder = line.client.home.launch(&nonce.0);
            let last = |_| Picture::Last(read_screen(&folder, size.rows.into()).unwrap_or_default());
            line.tell(News::Picture(nonce, Mirror::open(&folder, size).map(Box::new).map_or_else(last, Picture::Live)));
        });
    }

    pub fn arrived(&mut self, launch: &Nonce, picture: Picture) {
        if self.launch.as_ref().is_some_and(|(wanted, _)| wanted == launch)
            && !matches!(self.picture, Some(Picture::Live(_)))
        {
            self.picture = Some(picture);
        }
    }

    /// What to wait on for more of the picture, or else for how long to leave it.
    pub fn source(&self, now: Instant) -> (Option<BorrowedFd<'_>>, Option<Duration>) {
        match (&self.picture, self.read_at.and_then(|at| (at + FRAME).checked_duration_since(now))) {
            (Some(Picture::Live(mirror)), None) => (Some(mirror.as_fd()), None),
            (_, rest) => (None, rest),
        }
    }

    pub fn catch_up(&mut self) {
        if let Some(Picture::Live(mirror)) = &mut self.picture {
            (self.is_broken, self.read_at) = (mirror.catch_up().is_err(), Some(Instant::now()));
        }
    }
}

impl Widget for &Picture {
    fn render(self, area: Rect, buffer: &mut Buffer) {
        match self {
            Picture::Live(mirror) => cells(&mirror.terminal, area, buffer),
            Picture::Last(text) => {
                let lines = Text::plain(text).wrapped(area.width, usize::MAX);
                let shown = &lines[lines.len().saturating_sub(area.height.into())..];
                shown.iter().zip(area.rows()).for_each(|(line, row)| line.render(row, buffer));
            }
        }
    }
}

/// A mirror's last row is the holder's footer, and is left out.
fn cells(terminal: &avt::Terminal, area: Rect, buffer: &mut Buffer) {
    let rows: Vec<_> = terminal.screen().visible_rows().collect();
    let top = (terminal.cursor().row + 1).saturating_sub(area.height.into());
    for (row, y) in rows[..rows.len() - 1].iter().skip(top).zip(area.top()..area.bottom()) {
        for (cell, x) in row.cells().iter().zip(area.left()..area.right()).filter(|(cell, _)| cell.width() > 0) {
            buffer.set_stringn(
                x,
                y,
                cell.char().encode_utf8(&mut [0; 4]),
                (area.right() - x).into(),
                style(cell.pen()),
            );
        }
    }
}

fn style(pen: &avt::Pen) -> Style {
    let colour = |colour: Option<avt::Color>| match colour {
        None => Color::Reset,
        Some(avt::Color::Indexed(index)) => Color::Indexed(index),
        Some(avt::Color::RGB(rgb)) => Color::Rgb(rgb.r, rgb.g, rgb.b),
    };
    let flags = [
        (pen.is_bold(), Modifier::BOLD),
        (pen.is_faint(), Modifier::DIM),
        (pen.is_italic(), Modifier::ITALIC),
        (pen.is_underline(), Modifier::UNDERLINED),
        (pen.is_inverse(), Modifier::REVERSED),
        (pen.is_strikethrough(), Modifier::CROSSED_OUT),
    ];
    let flags: Modifier = flags.into_iter().filter(|(on, _)| *on).map(|(_, flag)| flag).collect();
    Style::new().fg(colour(pen.foreground())).bg(colour(pen.background())).add_modifier(flags)
}
