//! Plain-text building blocks: escaping, indenting, shortening, tables and sizes.

use indicatif::HumanBytes;
pub use nightcrew_core::escape_controls;
use textwrap::core::display_width;

pub fn indented(text: &str, spaces: usize) -> String {
    text.lines().map(|line| format!("{:spaces$}{line}\n", "")).collect()
}

/// The first line, cut to fit a table.
pub fn first_line(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    if line.chars().count() > 90 || line.len() < text.trim_end().len() {
        format!("{line:.90}...")
    } else {
        line.to_owned()
    }
}

/// Aligned columns. A column that is empty in every row takes no room.
pub fn table<const COLUMNS: usize>(rows: impl IntoIterator<Item = [String; COLUMNS]>) -> String {
    let rows: Vec<[String; COLUMNS]> = rows.into_iter().collect();
    let widths: Vec<usize> = (0..COLUMNS)
        .map(|column| rows.iter().map(|row| display_width(&escape_controls(&row[column]))).max().unwrap_or(0))
        .collect();
    let line = |row: &[String; COLUMNS]| {
        let cells = row
            .iter()
            .zip(&widths)
            .filter(|(_, width)| **width > 0)
            .map(|(cell, width)| format!("{cell}{:1$}", "", width + 2 - display_width(&escape_controls(cell))));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A size to put after a path, such as " (50.78 KiB)". It is empty if the size is unknown.
pub fn size_suffix(bytes: Option<u64>) -> String {
    bytes.map(|bytes| format!(" ({})", HumanBytes(bytes))).unwrap_or_default()
}

pub fn enabled_or_disabled(is_enabled: bool) -> &'static str {
    if is_enabled { "enabled" } else { "disabled" }
}
