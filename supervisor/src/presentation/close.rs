//! Closing and restoring: what a close ends and keeps, and how to bring it back.

use nightcrew_core::{
    api::view::RestoredView,
    state::{CheckoutFate, CloseState, ClosedLane, ClosedTeam, Inventory, KilledWorker, LaneFate, Scope},
};

use super::{
    text::{indented, size_suffix},
    time::local_time,
};

/// What is closed: a Team, or a workspace with its Teams.
pub fn subject(inventory: &Inventory) -> String {
    let names = inventory.teams.iter().map(|team| team.name.as_str()).collect::<Vec<_>>().join(", ");
    match (inventory.scope, inventory.workspace.folders.first()) {
        (Scope::Workspace, Some(folder)) if names.is_empty() => format!("the workspace {}", folder.display()),
        (Scope::Workspace, Some(folder)) => format!("the workspace {} ({names})", folder.display()),
        _ => format!("Team {names}"),
    }
}

pub fn describe(inventory: &Inventory) -> String {
    let (subject, id) = (subject(inventory), &inventory.id);
    let opening = match inventory.state {
        CloseState::Preview => format!("Closing {subject} would do this:\n"),
        CloseState::Closing => format!("Closing {subject}, as {id}.\n"),
        _ => format!("Closed {subject}, as {id}.\n"),
    };
    inventory.teams.iter().fold(opening, |text, closed| match inventory.scope {
        Scope::Team => text + &indented(&team(inventory, closed), 2),
        Scope::Workspace => text + &format!("  Team {}\n", closed.name) + &indented(&team(inventory, closed), 4),
    })
}

pub fn how_to_restore(inventory: &Inventory) -> String {
    let restore = format!("`nightcrew restore {}`", inventory.id);
    match inventory.undo_until > jiff::Timestamp::now() {
        true => format!(
            "To bring it back: `nightcrew undo` until {}, or {restore} later.\n",
            local_time(inventory.undo_until, "%T")
        ),
        false => format!("To bring it back: {restore}\n"),
    }
}

/// One entry of Recently Closed.
pub fn list_entry(inventory: &Inventory) -> String {
    let details = describe(inventory).split_once('\n').map(|(_, rest)| rest.to_owned()).unwrap_or_default();
    let (at, subject) = (local_time(inventory.closed_at, "%F %T"), subject(inventory));
    let how = indented(&how_to_restore(inventory), 2);
    format!("{}: {subject}, {} by the {} at {at}\n{details}{how}", inventory.id, inventory.state, inventory.closed_by)
}

pub fn restored(restored: &RestoredView) -> String {
    let opening = match &restored.teams[..] {
        [] => format!("{} is restored. No Team had to be brought back.\n", restored.id),
        teams => format!("Restored {}: {}.\n", restored.id, teams.join(", ")),
    };
    let opening = match &restored.stopped_shells[..] {
        [] => opening,
        shells => format!("{opening}Stopped until `nightcrew shell rerun NAME`: {}\n", shells.join(", ")),
    };
    restored.warnings.iter().fold(opening, |text, warning| text + &format!("warning: {warning}\n"))
}

fn team(inventory: &Inventory, team: &ClosedTeam) -> String {
    let killed = |KilledWorker { worker, task, .. }: &KilledWorker| {
        task.as_ref().map_or(worker.clone(), |task| format!("{worker} (task {task})"))
    };
    let unfinished: Vec<&str> = team.plan.unfinished.iter().take(20).map(|task| task.0.as_str()).collect();
    let plan = match team.plan.unfinished.len() {
        _ if team.plan.archived => "complete, and archived".to_owned(),
        0 => format!("stays {}", team.plan.state),
        count @ ..=20 => format!("stays {}, with {count} unfinished: {}", team.plan.state, unfinished.join(", ")),
        count => format!("stays {}, with {count} unfinished: {}, ...", team.plan.state, unfinished.join(", ")),
    };
    let lists: [(&str, Vec<String>); 8] = [
        ("Killed", inventory.killed.iter().filter(|killed| killed.team == team.name).map(killed).collect()),
        ("Agents", team.members.iter().map(|member| member.name.clone()).collect()),
        ("Shells", team.shells.clone()),
        ("Crons", team.crons.iter().map(|cron| cron.name.clone()).collect()),
        ("Blueprints", team.blueprints.iter().map(|blueprint| blueprint.name.clone()).collect()),
        (
            "Waiting",
            Vec::from_iter((team.queued > 0).then(|| format!("{} to be delivered after a restore", team.queued))),
        ),
        ("Plan", vec![plan]),
        (
            "Export",
            Vec::from_iter(
                (!team.plan.unfinished.is_empty())
                    .then(|| format!("`nightcrew plan export --team {}` gives another Team what is left", team.id)),
            ),
        ),
    ];
    let lists = lists
        .iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(title, items)| format!("{:8} {}\n", format!("{title}:"), items.join(", ")));
    let lanes = inventory.lanes.iter().filter(|lane| lane.team == team.name).map(lane);
    lists.chain(lanes).chain(team.checkout.iter().map(|checkout| remains("Its own checkout", checkout))).collect()
}

pub fn lane(lane: &ClosedLane) -> String {
    match lane.remains.outcome {
        LaneFate::BranchOnly => format!("Lane {}: only its branch is kept, {}\n", lane.task, lane.branch),
        _ => remains(&format!("Lane {}", lane.task), &lane.remains),
    }
}

/// Whether a folder was removed or kept, and why.
pub fn remains(name: &str, remains: &CheckoutFate) -> String {
    let size = size_suffix(remains.bytes);
    match remains.outcome {
        LaneFate::Removed if size.is_empty() => format!("{name}: removed, with its ignored files\n"),
        LaneFate::Removed => format!("{name}: removed, {}{size}\n", remains.path.display()),
        _ => format!("{name}: kept, because {}\n  {}{size}\n", remains.reason, remains.path.display()),
    }
}

/// What goes above a close's preview, and what to call the close.
pub fn warning_and_verb(is_forced: bool) -> (&'static str, &'static str) {
    match is_forced {
        true => ("Workers are at work. They would be killed, and their tasks return to pending.\n\n", "kill and close"),
        false => ("", "close"),
    }
}

/// A Team's preview for a narrow screen, with no columns and no commands.
pub fn in_plain_words(inventory: &Inventory) -> String {
    let details = describe(inventory);
    let lines = details.lines().skip(1).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let lines: Vec<String> = lines
        .filter(|line| !line.starts_with("Export:"))
        .map(|line| line.replacen("Plan: stays", "Plan: is kept as", 1))
        .collect();
    format!(
        "The agents, shells and schedules of {} are stopped. Recently Closed can bring them back.\n\n{}",
        subject(inventory),
        lines.join("\n")
    )
}
