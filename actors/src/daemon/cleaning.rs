//! `lane clean`: another look at the lanes that were kept, and at what lies beside them.

use std::{path::PathBuf, sync::Arc};

use actix::Addr;
use nightcrew_core::{
    api::{Call, Refusal, Reply, view::CleanView},
    effect::{Effect, LaneAction},
    input::Input,
    inventory,
    registry::checkout_in_use,
    state::{Charter, LaneOutcome, Remains, Team},
};
use nightcrew_workers::strays::{Stray, children, sweep};

use super::{Daemon, Origin, closing::judge, json, restarted};
use crate::{
    effects::{git_for, removal},
    team::{Apply, Snapshot, TeamActor},
};

impl Daemon {
    pub(super) async fn clean(&self, origin: &Origin, call: &Call, applied: bool) -> Reply {
        origin.toward(None).require_owner()?;
        // Listed before the Teams are read, so that a lane which is made meanwhile is in neither or in both.
        let folders = children(&self.shared.home.teams()).unwrap_or_default();
        let entries: Vec<PathBuf> =
            folders.iter().flat_map(|folder| children(&folder.join(Charter::LANES)).unwrap_or_default()).collect();
        let (mut view, mut teams) =
            (CleanView { applied, lanes: Vec::new(), checkouts: Vec::new(), strays: Vec::new() }, Vec::new());
        for (_, actor) in self.find(origin, call).await? {
            let (mut team, _) = actor.send(Snapshot).await.map_err(restarted)?;
            let mut lanes = inventory::lanes(&team, true);
            let known = self.shared.teams();
            let checkout = team.closure().is_some_and(|closure| closure.kept_checkout.is_some())
                && checkout_in_use(&team, &known.iter().map(Arc::as_ref).collect::<Vec<_>>()).is_none();
            if applied && (checkout || !lanes.is_empty()) {
                team = self.remove_kept_lanes(&actor, checkout).await?;
            }
            if checkout && applied {
                view.checkouts.push(inventory::checkout_fate(&team));
            } else if checkout {
                let outcome = removal(&git_for(&team.charter), &team.charter, &Effect::RemoveCanonical, false).await;
                view.checkouts.push(inventory::remains(team.charter.canonical(), outcome));
            }
            for lane in &mut lanes {
                match applied {
                    true => lane.remains = inventory::fate(&team, &lane.task, lane.remains.path.clone()),
                    false => judge(&team, lane).await,
                }
            }
            view.lanes.extend(lanes);
            teams.push(team);
        }
        let unreadable: Vec<PathBuf> =
            self.shared.parked().iter().map(|parked| self.shared.home.team(&parked.id.0)).collect();
        for entry in entries.into_iter().filter(|entry| !unreadable.iter().any(|folder| entry.starts_with(folder))) {
            let is_stray = match teams.iter().find(|team| entry.starts_with(&team.charter.folder)) {
                Some(team) => is_stray_of(team, &entry).await,
                None => call.team.is_none(),
            };
            if is_stray && entry.symlink_metadata().is_ok() {
                let found = tokio::task::spawn_blocking(move || sweep(&entry, applied)).await.unwrap_or_default();
                let is_listed = |stray: &Stray| {
                    stray.kept.is_some() && view.lanes.iter().any(|lane| lane.remains.path == stray.path)
                };
                let found: Vec<Remains> = found.into_iter().filter(|stray| !is_listed(stray)).map(remains).collect();
                view.strays.extend(found);
            }
        }
        json(view)
    }

    /// Returns the Team once every removal has ended. Each ends with an event.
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

/// Only git's own word that it is no worktree counts.
async fn is_stray_of(team: &Team, entry: &std::path::Path) -> bool {
    let is_in_use = team
        .tasks
        .current()
        .values()
        .filter_map(|task| task.lane.as_ref())
        .any(|lane| lane.path == entry && lane.cleanup.is_none());
    !is_in_use && matches!(git_for(&team.charter).is_worktree(entry).await, Ok(false))
}

fn remains(Stray { path, bytes, kept }: Stray) -> Remains {
    let outcome = if kept.is_some() { LaneOutcome::Retained } else { LaneOutcome::Removed };
    Remains { path, outcome, reason: kept.unwrap_or_else(|| "it is only build output".into()), bytes: Some(bytes) }
}
