//! Answers `lane clean`: tries again to remove the lanes that were kept, and sweeps the stray folders beside them.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use actix::Addr;
use nightcrew_core::{
    api::{Call, Refusal, Reply, view::CleanView},
    input::Input,
    registry::{self, checkout_in_use},
    state::{CheckoutFate, Effect, LaneAction, LaneFate, Team, TeamConfig},
};
use nightcrew_workers::stray_output_cleanup::{Stray, children, sweep};

use super::{Daemon, Origin, closing::predict_removal, json, restarted};
use crate::{
    blocking::off_thread,
    checkouts::git_for,
    effects::CheckoutToRemove,
    inputs::Apply,
    team::{Snapshot, TeamActor},
};

impl Daemon {
    pub(super) async fn clean(&self, origin: &Origin, call: &Call, applied: bool) -> Reply {
        origin.toward(None).require_owner()?;
        // The folders are listed before the Teams are read, so that a lane which is made meanwhile is not taken for a
        // stray.
        let teams_folder = self.home.teams();
        let entries = off_thread(move || lane_folders(&teams_folder)).await;
        let (mut view, mut teams) =
            (CleanView { applied, lanes: Vec::new(), checkouts: Vec::new(), strays: Vec::new() }, Vec::new());
        for (_, actor) in self.find(origin, call).await? {
            let (mut team, _) = actor.send(Snapshot).await.map_err(restarted)?;
            let mut lanes = registry::lanes_of(&team, true);
            let known = self.directory.all();
            let checkout = team.closure().is_some_and(|closure| closure.kept_checkout.is_some())
                && checkout_in_use(&team, &known.iter().map(Arc::as_ref).collect::<Vec<_>>()).is_none();
            if applied && (checkout || !lanes.is_empty()) {
                team = self.remove_kept_lanes(&actor, checkout).await?;
            }
            if checkout && applied {
                view.checkouts.push(registry::checkout_fate(&team));
            } else if checkout {
                let removal =
                    CheckoutToRemove::canonical(&team.config).preview(&git_for(&team.config), &team.config).await;
                view.checkouts.push(registry::remains(team.config.canonical(), removal));
            }
            for lane in &mut lanes {
                match applied {
                    true => lane.remains = registry::lane_fate(&team, &lane.task, lane.remains.path.clone()),
                    false => predict_removal(&team, lane).await,
                }
            }
            view.lanes.extend(lanes);
            teams.push(team);
        }
        let unreadable: Vec<PathBuf> = self.parked.list().iter().map(|parked| self.home.team(&parked.id.0)).collect();
        for entry in entries.into_iter().filter(|entry| !unreadable.iter().any(|folder| entry.starts_with(folder))) {
            let is_stray = match teams.iter().find(|team| entry.starts_with(&team.config.folder)) {
                Some(team) => is_stray_of(team, &entry).await,
                None => call.team.is_none(),
            };
            if is_stray && entry.symlink_metadata().is_ok() {
                let found = off_thread(move || sweep(&entry, applied)).await;
                let is_listed = |stray: &Stray| {
                    stray.kept.is_some() && view.lanes.iter().any(|lane| lane.remains.path == stray.path)
                };
                let found: Vec<CheckoutFate> =
                    found.into_iter().filter(|stray| !is_listed(stray)).map(remains).collect();
                view.strays.extend(found);
            }
        }
        json(view)
    }

    /// Returns the Team once every removal has ended. Each ends with an event, so this waits on the event log.
    async fn remove_kept_lanes(&self, actor: &Addr<TeamActor>, checkout: bool) -> Result<Arc<Team>, Refusal> {
        let mut newest = self.store.newest_event.clone();
        actor.send(Apply { request: None, input: Input::CleanLanes { checkout } }).await.map_err(restarted)??;
        loop {
            newest.mark_unchanged();
            let (team, _) = actor.send(Snapshot).await.map_err(restarted)?;
            let is_removing = team.has_effect(|effect| {
                matches!(
                    effect,
                    Effect::RemoveCanonical
                        | Effect::Lane { action: LaneAction::Remove { .. } | LaneAction::Recall { .. }, .. }
                )
            });
            if !is_removing || newest.changed().await.is_err() {
                return Ok(team);
            }
        }
    }
}

/// All that is in the lanes folder of any Team.
fn lane_folders(teams_folder: &Path) -> Vec<PathBuf> {
    let folders = children(teams_folder).unwrap_or_default();
    folders.iter().flat_map(|folder| children(&folder.join(TeamConfig::LANES)).unwrap_or_default()).collect()
}

/// A folder is a stray only if git says that it is no worktree. If git fails, the folder is left alone.
async fn is_stray_of(team: &Team, entry: &Path) -> bool {
    let is_in_use = team
        .tasks
        .current()
        .values()
        .filter_map(|task| task.lane.as_ref())
        .any(|lane| lane.path == entry && lane.cleanup.is_none());
    !is_in_use && matches!(git_for(&team.config).is_worktree(entry).await, Ok(false))
}

fn remains(Stray { path, bytes, kept }: Stray) -> CheckoutFate {
    let outcome = if kept.is_some() { LaneFate::Retained } else { LaneFate::Removed };
    CheckoutFate { path, outcome, reason: kept.unwrap_or_else(|| "it is only build output".into()), bytes: Some(bytes) }
}
