//! Drawing routines that several parts of the screen share.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::{Color, Style},
    text::{Line, Span},
    widgets::{Block, BorderType, Widget},
};

use crate::dashboard::text::{BUSY, FAINT, PLAIN, STRONG, span};

/// Draws a border with a title, and returns the area inside.
pub fn frame(title: &str, style: Style, area: Rect, buffer: &mut Buffer) -> Rect {
    let title = if title.is_empty() { Span::default() } else { span(format!(" {title} "), STRONG.not_dim()) };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(style).title(title);
    let inside = block.inner(area);
    block.render(area, buffer);
    inside
}

/// A line that is too long ends in an ellipsis, so that it is not taken for whole.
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

/// The first line to show: as near to `top` as keeps the `lines` lines from `selected` on in view.
pub fn scroll_offset(top: usize, (selected, lines): (usize, usize), count: usize, height: usize) -> usize {
    top.max((selected + lines).saturating_sub(height)).min(selected).min(count.saturating_sub(height))
}

/// Marks the selection without colour: reversed in the part that has the focus, and otherwise with a sign to its left.
pub fn mark_selected(has_focus: bool, area: Rect, buffer: &mut Buffer) {
    match has_focus {
        true => buffer.set_style(area, PLAIN.fg(Color::Reset).not_dim().reversed()),
        false => buffer.set_string(area.x - 1, area.y, "›", BUSY.bold().not_dim()),
    }
}
