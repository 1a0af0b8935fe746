//! The files in the backups folder: what their names say, and which of them are kept.

use std::{cmp::Reverse, path::Path};

use nightcrew_core::api::view::BackupView;
use nightcrew_workers::home::Home;

const NEWEST_KEPT: usize = 3;
/// The basic form of ISO 8601, which has no hyphens.
pub(super) const TIME_IN_NAME: &str = "%Y%m%dT%H%M%S%.3fZ";
/// Ends the name of a backup of a store that had rows which cannot be read.
pub(super) const FAULTY: &str = "faulty";

/// The backups in the state folder, newest first. Only their names are read.
pub fn list(home: &Home) -> Vec<BackupView> {
    let entries = home.backups().read_dir().into_iter().flatten().flatten();
    let mut backups: Vec<BackupView> = entries.filter_map(|entry| from_name(&entry.path())).collect();
    // The number of events never goes back, whereas the clock may.
    backups.sort_by_key(|backup| Reverse((backup.events, backup.at)));
    backups
}

pub fn from_name(path: &Path) -> Option<BackupView> {
    let (at, events) = path.file_stem()?.to_str()?.strip_prefix("store-")?.split_once('-')?;
    let at = at.parse().ok()?;
    let fault = (path.extension()? == FAULTY).then(|| "it has rows that cannot be read".to_owned());
    Some(BackupView { path: path.to_owned(), at, events: events.parse().ok()?, fault })
}

/// All but the newest few, the last of an earlier hour and of an earlier day, and the last that has no fault.
pub(super) fn surplus(newest_first: &[BackupView]) -> Vec<&Path> {
    let last_before_this = |seconds: i64| {
        let period = |backup: &BackupView| backup.at.as_second() / seconds;
        newest_first.iter().find(|backup| period(backup) != period(&newest_first[0]))
    };
    let sound = newest_first.iter().find(|backup| backup.fault.is_none());
    let kept = [last_before_this(3600), last_before_this(24 * 3600), sound];
    let older = newest_first.iter().skip(NEWEST_KEPT);
    older.filter(|backup| !kept.contains(&Some(backup))).map(|backup| backup.path.as_path()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_three_are_kept_with_one_of_an_earlier_hour_and_day_and_the_last_sound_one() {
        let names = [
            "store-20300102T120500.000Z-9.faulty",
            "store-20300102T120400.000Z-8.faulty",
            "store-20300102T120300.000Z-7.faulty",
            "store-20300102T120200.000Z-6.faulty",
            "store-20300102T120100.000Z-5.redb",
            "store-20300102T115900.000Z-4.redb",
            "store-20300102T115800.000Z-3.redb",
            "store-20300101T235900.000Z-2.redb",
            "store-20300101T235800.000Z-1.redb",
        ];
        let backups = names.map(|name| from_name(Path::new(name)).unwrap());
        assert_eq!(surplus(&backups), [3, 6, 8].map(|index| Path::new(names[index])));
    }
}
