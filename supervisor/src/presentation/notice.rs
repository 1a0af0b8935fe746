//! Notices, which ask something of the owner.

use nightcrew_core::api::view::NoticeView;

use super::{text::indented, time::local_time};

pub fn describe(notice: &NoticeView) -> String {
    let choices =
        if notice.choices.is_empty() { String::new() } else { format!("; choices: {}", notice.choices.join(", ")) };
    let at = local_time(notice.at, "%F %T");
    format!("{} ({at}{choices})\n{}", notice.id, indented(&notice.text, 2))
}

/// The headline for this many notices and moves, with no full stop.
pub fn needs_you(count: usize) -> String {
    match count {
        0 => "Nothing needs you".into(),
        1 => "1 thing needs you".into(),
        _ => format!("{count} things need you"),
    }
}
