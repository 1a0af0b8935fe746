//! The words for a check of the store, and for its restore.

use jiff::Timestamp;
use nightcrew_core::{
    api::view::{BackupView, RestoredStoreView, StoreView},
    counted,
};

use super::{text::indented, time::local_time};

fn moment(at: Timestamp) -> String {
    local_time(at, "%Y-%m-%d %H:%M:%S")
}

fn events(count: u64) -> String {
    counted(count.try_into().unwrap_or(usize::MAX), "event")
}

pub fn checked(view: &StoreView) -> String {
    let path = view.path.display();
    let head = match &view.faults[..] {
        _ if !view.exists => return format!("There is no store yet. It will be {path}."),
        [] => format!("The store {path} is sound, and has {}.\n", counted(view.teams, "Team")),
        faults => format!(
            "The store {path} is damaged:\n{}`nightcrew store restore` mends that, and leaves the rest as it is.\n",
            indented(&faults.join("\n"), 2)
        ),
    };
    let line = |backup: &BackupView| {
        let state = match (&backup.fault, view.events.saturating_sub(backup.events)) {
            (Some(fault), _) => fault.clone(),
            (None, 0) => "up to date".into(),
            (None, behind) => format!("{} behind", events(behind)),
        };
        format!("  {}  {}  {state}\n", moment(backup.at), backup.path.display())
    };
    match view.backups.is_empty() {
        true => format!("{head}It has no backup."),
        false => format!("{head}Backups:\n{}", view.backups.iter().map(line).collect::<String>()),
    }
}

pub fn restored(view: &RestoredStoreView) -> String {
    if !view.restored {
        return "The store is sound, so there is nothing to restore. It is left as it is.".into();
    }
    let mut lines = Vec::new();
    if let Some(backup) = &view.backup {
        lines.push(format!("Restored the backup of {}, {}.", moment(backup.at), backup.path.display()));
        let kinds = "messages, reports, reviews, usage, and changes to plans, Teams and peers";
        lines.push(match view.lost_events {
            Some(0) => "Lost: nothing that is known of. No event was logged after it.".into(),
            Some(count) => format!("Lost: the {} after it, with any {kinds} among them.", events(count)),
            None => format!("Lost: any {kinds} from after it."),
        });
    }
    for team in &view.teams {
        lines.push(match view.backup {
            Some(_) => format!("Team {} is back.", team.name),
            None => format!("Team {} is back as of {}. What it stored later is lost.", team.name, moment(team.as_of)),
        });
        lines.extend(team.findings.iter().map(|finding| format!("  {finding}")));
    }
    lines.extend(view.warnings.iter().cloned());
    lines.extend(view.set_aside.iter().map(|path| format!("The old store is set aside as {}.", path.display())));
    lines.join("\n")
}
