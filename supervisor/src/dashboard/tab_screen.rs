//! A tab's screen, drawn inside the dashboard.

use nightcrew_workers::holder_client::mirror::Mirror;
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::{Color, Modifier, Style},
    widgets::Widget,
};

use super::text::Text;

pub enum TabScreen {
    Live(Box<Mirror>),
    /// The last lines of a launch that has ended.
    Last(String),
}

impl Widget for &TabScreen {
    fn render(self, area: Rect, buffer: &mut Buffer) {
        match self {
            TabScreen::Live(mirror) => cells(&mirror.terminal, area, buffer),
            TabScreen::Last(text) => {
                let lines = Text::plain(text).wrapped(area.width, usize::MAX);
                let shown = &lines[lines.len().saturating_sub(area.height.into())..];
                shown.iter().zip(area.rows()).for_each(|(line, row)| line.render(row, buffer));
            }
        }
    }
}

/// Copies the terminal's cells. Its last row is the holder's footer, and is left out.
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
