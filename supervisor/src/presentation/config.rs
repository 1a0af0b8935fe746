//! Settings with their sources, and changes to them.

use nightcrew_core::{
    api::view::{ConfigView, Setting},
    state::SettingChange,
};

use super::text::{indented, table};

pub fn changes(changes: &[SettingChange]) -> String {
    changes.iter().map(|change| format!("  {change}\n")).collect()
}

pub fn describe(view: &ConfigView) -> String {
    let whose = view.team.as_ref().map_or("that a new Team would get".into(), |team| format!("of Team {team}"));
    let row = |setting: &Setting| {
        [
            setting.key.clone(),
            format!("= {}  ({})", nightcrew_core::state::setting_in_words(&setting.value), setting.source),
        ]
    };
    let mut text = format!("Settings {whose}\n{}", indented(&table(view.settings.iter().map(row)), 2));
    if !view.pending.is_empty() {
        text += &format!("The files have changed. `nightcrew config reload` would apply:\n{}", changes(&view.pending));
    }
    text + &view
        .error
        .as_ref()
        .map(|error| format!("The files cannot be read now: {}\n", error.message))
        .unwrap_or_default()
}
