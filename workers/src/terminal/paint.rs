//! Draws a screen on a viewer's terminal from its cells, sending only the rows that changed.

use std::collections::BTreeSet;

use avt::{Color, Pen, Row};

use super::{Screen, Size, scanner::INPUT_MODES};

/// Undoes all that a painter can have done to a terminal.
pub(crate) const RESTORE: &str = "\x1b[?1;1000;1002;1003;1004;1006;2004l\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

pub(crate) struct Painter {
    /// The viewer's terminal. Its last row is the footer's.
    size: Size,
    footer: String,
    forwards_input: bool,
    rows: Vec<String>,
    modes: BTreeSet<u16>,
    revision: u64,
    /// The screen row that is shown at the top of the viewer.
    top: usize,
}

impl Painter {
    pub fn new(size: Size, footer: &str, forwards_input: bool) -> Self {
        let footer = footer.replace(char::is_control, " ");
        Self {
            size: size.bounded(),
            footer,
            forwards_input,
            rows: Vec::new(),
            modes: BTreeSet::new(),
            revision: 0,
            top: 0,
        }
    }

    pub fn resize(&mut self, size: Size) {
        (self.size, self.rows, self.revision) = (size.bounded(), Vec::new(), 0);
    }

    /// The part of the viewer's terminal that shows the tab.
    pub fn area(&self) -> Size {
        Size { rows: self.size.rows - 1, ..self.size }
    }

    /// The escape sequences that bring the viewer up to date, or `None` if it is.
    pub fn paint(&mut self, screen: &Screen) -> Option<String> {
        let known = std::mem::replace(&mut self.revision, screen.revision);
        if known == screen.revision {
            return None;
        }
        let (width, height) = (usize::from(self.size.columns), usize::from(self.area().rows));
        let mut out = String::from("\x1b[?25l");
        if self.rows.is_empty() {
            out += &format!("\x1b[?7l\x1b[0m\x1b[2J\x1b[{}H\x1b[7m{:width$.width$}", height + 1, self.footer);
            self.rows = vec![String::new(); height];
        }
        let cursor = screen.terminal.cursor();
        // A viewer with fewer rows than the tab sees those up to the cursor.
        let top = (cursor.row + 1).saturating_sub(height);
        let has_moved = std::mem::replace(&mut self.top, top) != top;
        let is_stale =
            |index: usize| has_moved || screen.touched.get(top + index).is_none_or(|touched| *touched > known);
        for (index, shown) in self.rows.iter_mut().enumerate().filter(|(index, _)| is_stale(*index)) {
            let wanted = screen.terminal.screen().row(top + index).map(|row| styled(row, width)).unwrap_or_default();
            if *shown != wanted {
                out += &format!("\x1b[{}H\x1b[0m\x1b[K{wanted}", index + 1);
                *shown = wanted;
            }
        }
        if self.forwards_input {
            out += &self.follow_modes(screen.scanner.modes());
        }
        out += &format!(
            "\x1b[{};{}H{}",
            cursor.row - top + 1,
            cursor.col + 1,
            if cursor.visible { "\x1b[?25h" } else { "" }
        );
        Some(out)
    }

    fn follow_modes(&mut self, wanted: &BTreeSet<u16>) -> String {
        let changed = INPUT_MODES.iter().filter(|mode| wanted.contains(mode) != self.modes.contains(mode));
        let switches =
            changed.map(|mode| format!("\x1b[?{mode}{}", if wanted.contains(mode) { 'h' } else { 'l' })).collect();
        self.modes.clone_from(wanted);
        switches
    }
}

fn styled(row: &Row, width: usize) -> String {
    let cells = &row.cells()[..row.len().min(width)];
    let used = cells.iter().rposition(|cell| cell.char() != ' ' || !cell.pen().is_default()).map_or(0, |last| last + 1);
    let (mut out, mut pen) = (String::new(), Pen::default());
    for cell in cells[..used].iter().filter(|cell| cell.width() > 0) {
        if *cell.pen() != pen {
            pen = *cell.pen();
            out += &select(&pen);
        }
        out.push(if cell.char().is_control() { ' ' } else { cell.char() });
    }
    out
}

fn select(pen: &Pen) -> String {
    let flags = [
        (pen.is_bold(), ";1"),
        (pen.is_faint(), ";2"),
        (pen.is_italic(), ";3"),
        (pen.is_underline(), ";4"),
        (pen.is_blink(), ";5"),
        (pen.is_inverse(), ";7"),
        (pen.is_strikethrough(), ";9"),
    ];
    let flags: String = flags.into_iter().filter(|(on, _)| *on).map(|(_, code)| code).collect();
    format!("\x1b[0{flags}{}{}m", colour(pen.foreground(), 30), colour(pen.background(), 40))
}

fn colour(colour: Option<Color>, base: u8) -> String {
    match colour {
        None => String::new(),
        Some(Color::Indexed(index @ 0..8)) => format!(";{}", base + index),
        Some(Color::Indexed(index)) => format!(";{};5;{index}", base + 8),
        Some(Color::RGB(rgb)) => format!(";{};2;{};{};{}", base + 8, rgb.r, rgb.g, rgb.b),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_viewer_ends_up_with_the_same_cells_and_gets_no_sequence_of_the_program() {
        let size = Size { columns: 20, rows: 5 };
        let mut painter = Painter::new(size, "footer", true);
        let (mut screen, mut viewer) = (Screen::new(), Screen::new());
        screen.resize(painter.area());
        viewer.resize(size);
        for output in
            ["\x1b[1;31mred\x1b[0m 世界\r\n", "\x1b]52;c;c2VjcmV0\x07\x1b[?2004h", "a\r\nb\r\n\x1b[48;2;1;2;3mc\r\nd"]
        {
            screen.feed(output);
            let painted = painter.paint(&screen).unwrap();
            assert!(!painted.contains("\x1b]"));
            viewer.feed(&painted);
            for row in 0..4 {
                assert_eq!(
                    viewer.terminal.screen().row(row).unwrap().cells(),
                    screen.terminal.screen().row(row).unwrap().cells()
                );
            }
            assert_eq!(viewer.terminal.cursor(), screen.terminal.cursor());
        }
        assert!(viewer.accepts_paste() && viewer.text(1) == "footer\n");
        assert_eq!(painter.paint(&screen), None);
    }
}
