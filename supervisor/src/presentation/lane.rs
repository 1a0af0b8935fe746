//! Lanes, and what a clean-up removes.

use nightcrew_core::{
    api::view::{CleanView, LaneState, LaneView},
    state::LaneFate,
};

use super::{
    close,
    text::{indented, size_suffix},
};

pub fn describe(lane: &LaneView) -> String {
    if lane.state == LaneState::Warm {
        let reason = lane.reason.as_ref().map(|reason| format!("; {reason}")).unwrap_or_default();
        let (team, path, size) = (&lane.team, lane.path.display(), size_suffix(lane.bytes));
        return format!(
            "{team}: warm, for the next task{reason}\n  Its build output{size} is put aside, to go back to {path}\n"
        );
    }
    let mut text = format!("{} {}: {}, on branch {}\n", lane.team, lane.task, lane.state, lane.branch);
    if lane.path.exists() {
        text += &format!("  {}{}\n", lane.path.display(), size_suffix(lane.bytes));
    }
    if let (Some(reason), Some(command)) = (&lane.reason, &lane.command) {
        text += &format!("  Kept because {reason}\n  To delete it, with that work: {command}\n");
    }
    text
}

pub fn clean_up(view: &CleanView) -> String {
    let lanes = view.lanes.iter().map(|lane| format!("Team {}, {}", lane.team, close::lane(lane)));
    let checkouts = view.checkouts.iter().map(|checkout| close::remains("A closed Team's checkout", checkout));
    let body: String =
        lanes.chain(checkouts).chain(view.strays.iter().map(|stray| close::remains("Stray folder", stray))).collect();
    match view.applied {
        _ if body.is_empty() => "There is nothing to clean.\n".into(),
        true => body,
        false => format!("Cleaning would do this:\n{}", indented(&body, 2)),
    }
}

/// Whether this is the preview of a clean-up that would remove something.
pub fn needs_confirmation(view: &CleanView) -> bool {
    let mut outcomes = view.lanes.iter().map(|lane| &lane.remains).chain(&view.checkouts).chain(&view.strays);
    !view.applied
        && outcomes.any(|remains| {
            remains.outcome == LaneFate::Removed || (remains.outcome == LaneFate::BranchOnly && remains.path.exists())
        })
}
