//! Drawing routines that several parts of the screen share.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::{Color, Style},
    text::{Line, Span},
    widgets::{Block, BorderType, Widget},
};

use crate::dashboard::text::{BUSY, FAINT, PLAIN, STRONG, span};

/// Draws it, and returns its inside.
pub fn frame(title: &str, style: Style, area: Rect, buffer: &mut Buffer) -> Rect {
    let title = if title.is_empty() { Span::default() } else { span(format!(" {title} "), STRONG.not_dim()) };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(style).title(title);
    let inside = block.inner(area);
    block.render(area, buffer);
    inside
}

/// Cut to the area with a mark, so that no cut text passes for whole.
pub fn render_clipped(line: Line<'_>, area: Rect, buffer: &mut Buffer) {
    if line.width() <= area.width.into() {
        return line.render(area, buffer);
    }
    if !area.is_empty() {
        buffer.set_line(area.x, area.y, &line, area.width - 1);
        buffer.set_string(area.right() - 1, area.y, "…", FAINT);
    }
}

pub fn render_left_and_right(left: Line<'_>, right: Line<'_>, area: Rect, buffer: &mut Buffer) {
    let taken = if right.width() > 0 { right.width() as u16 + 1 } else { 0 };
    render_clipped(left, Rect { width: area.width.saturating_sub(taken), ..area }, buffer);
    right.right_aligned().render(area, buffer);
}

/// The first line that shows, such that `lines` from `selected` on do too.
pub fn scroll_offset(top: usize, (selected, lines): (usize, usize), count: usize, height: usize) -> usize {
    top.max((selected + lines).saturating_sub(height)).min(selected).min(count.saturating_sub(height))
}

/// It shows without colours: reversed where the keys go, and elsewhere by a mark to its left.
pub fn mark_selected(has_focus: bool, area: Rect, buffer: &mut Buffer) {
    match has_focus {
        true => buffer.set_style(area, PLAIN.fg(Color::Reset).not_dim().reversed()),
        false => buffer.set_string(area.x - 1, area.y, "›", BUSY.bold().not_dim()),
    }
}
