//! A Worker's checklist.

use nightcrew_core::state::{Item, ItemState};

pub fn describe(items: &[Item]) -> String {
    let line = |item: &Item| {
        let mark = match item.state {
            ItemState::Open => ' ',
            ItemState::Doing => '>',
            ItemState::Done => 'x',
        };
        let proposed = if item.unreviewed { " (unreviewed)" } else { "" };
        format!("[{mark}] {}{proposed}: {}\n", item.id, item.text.replace('\n', "\n    "))
    };
    items.iter().map(line).collect()
}
