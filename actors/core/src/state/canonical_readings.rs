//! Readings of canonical's uncommitted files, which show whether an agent has touched them.

use std::{collections::BTreeMap, path::Path};

use super::Team;

/// One reading: each path, with a text that changes when the path is written or deleted.
pub type DirtyFiles = BTreeMap<String, String>;

/// The one key of a reading that is no path. Its value is only for the effect that takes the next reading.
pub const WHEN_READ: &str = "";

pub fn touched_paths<'a>(before: &DirtyFiles, now: &'a DirtyFiles) -> Vec<&'a String> {
    now.keys().filter(|path| *path != WHEN_READ && before.get(*path) != now.get(*path)).collect()
}

impl Team {
    /// The reading with which one after the work in this lane is compared.
    pub fn canonical_before_work_in(&self, path: &Path) -> Option<&DirtyFiles> {
        let mut tasks = self.tasks.current().values();
        let task = tasks.find(|task| task.lane.as_ref().is_some_and(|lane| lane.path == path))?;
        if task.is_a_builders_lane() {
            let mut lanes = self.open_tabs().filter_map(|tab| tab.builders_lane());
            return Some(&lanes.find(|lane| lane.holder == task.spec.id)?.canonical);
        }
        Some(&task.attempt.as_ref()?.watch.canonical)
    }
}
