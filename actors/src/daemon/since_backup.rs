//! Finds out from git, the disk and the running holders what has happened since a backup was made.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::PathBuf,
};

use futures_util::future::try_join_all;
use jiff::Timestamp;
use nightcrew_core::{
    ids::{TaskId, TeamId},
    registry::{SinceBackup, branches_to_look_for},
    state::{LANDING_TRAILER, Landing, Status, Team},
};
use nightcrew_workers::{
    git::{Git, GitError, MarkedCommit},
    holder_client,
    home::Home,
    process::ownership::live_launches,
};

use super::closing::look_at_disk;
use crate::{checkouts::git_for, hosting::GUEST};

/// Ends the holders that `is_known` does not accept, given their Team and their launch. No Team would ever read their
/// journals, and each would work in a lane beside the agent that replaces it. Returns how many each Team had.
pub async fn end_unknown_holders(
    home: &Home,
    is_known: impl Fn(&TeamId, &str) -> bool,
) -> io::Result<BTreeMap<TeamId, usize>> {
    let (mut ended, mut folders) = (BTreeMap::new(), Vec::new());
    for (folder, token) in live_launches(home) {
        let Some((team, launch)) = token.split_once('.').filter(|(team, _)| *team != GUEST) else { continue };
        if !is_known(&TeamId(team.into()), launch) {
            *ended.entry(TeamId(team.into())).or_default() += 1;
            folders.push(folder);
        }
    }
    try_join_all(folders.iter().map(holder_client::stop)).await.map(|_| ended)
}

/// `all` has every Team of the store, with its archives.
pub async fn look(team: &Team, all: &[&Team], backup_at: Timestamp, events: Option<u64>) -> SinceBackup {
    let (git, mut new_lanes) = (git_for(&team.config), BTreeMap::new());
    for (task, branch) in branches_to_look_for(team) {
        let onto = task.onto().unwrap_or(&team.config.place.destination);
        if let Ok(Some(base)) = git.branch_point(&branch, onto).await {
            new_lanes.insert(task.spec.id.clone(), base);
        }
    }
    let found = new_landings(&git, team, all, backup_at).await.map_err(|GitError(error)| error);
    let sources = found.iter().flatten().filter_map(|(id, made)| Some((id.clone(), made.source.clone()?))).collect();
    let landings = found.map(|found| found.into_iter().map(|(id, made)| (id, made.commit)).collect());
    let is_warm = |(path, _): &(PathBuf, _)| team.config.is_warm_path(path) && path.exists();
    let warm_checkouts = git.checkouts().await.unwrap_or_default().into_iter().filter(is_warm).collect();
    let on_disk = look_at_disk(team).await;
    SinceBackup { backup_at, events, landings, sources, new_lanes, warm_checkouts, on_disk, ended_tabs: 0 }
}

/// Every landing's commit names its Team and its task. An earlier Team may have had the same name, so commits from before
/// this Team was made do not count, and nor do those that the store has on record.
async fn new_landings(
    git: &Git,
    team: &Team,
    all: &[&Team],
    backup_at: Timestamp,
) -> Result<BTreeMap<TaskId, MarkedCommit>, GitError> {
    let recorded = all.iter().flat_map(|team| team.tasks.values()).filter_map(|task| match &task.status {
        Status::Done { landing: Landing::Landed { merge, .. }, .. } => Some(merge),
        _ => None,
    });
    let recorded: BTreeSet<&String> = recorded.collect();
    let runs = team.tasks.current().values().filter_map(|task| task.onto());
    let branches: BTreeSet<&String> = runs.chain([&team.config.place.destination]).collect();
    let (prefix, mut landings) = (format!("{LANDING_TRAILER} {}/", team.config.name), BTreeMap::new());
    for branch in branches {
        if git.find_tip(branch).await?.is_none() {
            continue;
        }
        for merge in git.landings_marked(&prefix, branch, team.config.created_at).await? {
            let id = TaskId(merge.value.clone());
            // The tasks of a Blueprint's earlier runs have been deleted, so only the time tells that they are not new.
            let is_new =
                team.tasks.get(&id).map_or(merge.at.as_second() >= backup_at.as_second(), |task| !task.is_final());
            if is_new && !recorded.contains(&merge.commit) {
                landings.insert(id, merge);
            }
        }
    }
    Ok(landings)
}
