//! Answers the requests to close and to restore. Git is asked here, beforehand, so that the Root never waits for it.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use nightcrew_core::{
    FoundOnDisk, LaneOnDisk,
    api::{Call, Caller, Closing, Refusal, Reply},
    registry::{self, CloseOrder, remains},
    require_open,
    state::{Canonical, CloseState, ClosedLane, Inventory, Registry, Scope, Team},
};

use super::{Daemon, Origin, json, restarted};
use crate::{
    checkouts::git_for,
    effects::CheckoutToRemove,
    root::{RegistryChange, WriteRegistry},
};

impl Daemon {
    pub(super) fn registry(&self) -> Arc<Registry> {
        self.registry.borrow().clone()
    }

    pub(super) async fn write_registry(&self, call: &Call, change: RegistryChange) -> Reply {
        self.root.send(WriteRegistry { request: Some(call.id.clone()), change }).await.map_err(restarted)?
    }

    /// The answer to an earlier try of this call, whose Team or workspace may be gone by now.
    pub(super) async fn receipt(&self, call: &Call) -> Result<Option<Reply>, Refusal> {
        let id = call.id.clone();
        Ok(self.store.read(move |database| database.receipt(&id)).await?)
    }

    pub(super) async fn close(&self, origin: &Origin, call: &Call, scope: Scope, closing: &Closing) -> Reply {
        let stored = match self.receipt(call).await? {
            Some(reply) => reply?,
            None => {
                let (order, team) = self.close_order(origin, call, scope, closing).await?;
                let only = team.filter(|_| scope == Scope::Team).map(|team| team.config.id.clone());
                let known = self.directory.all();
                let all: Vec<&Team> = known.iter().map(Arc::as_ref).collect();
                let teams = registry::teams_to_close(&order, only.as_ref(), &all);
                teams
                    .iter()
                    .try_for_each(|team| nightcrew_core::authorize(team, &order.caller, call.request.kind()))?;
                self.require_remote_tabs_stoppable(&teams, &all).await?;
                if !closing.confirmed && order.caller == Caller::Owner {
                    return json(predict_inventory(&order, &teams, &all).await?);
                }
                self.write_registry(call, RegistryChange::Close(order, only)).await?
            }
        };
        // Only the owner waits for the close to finish. An Orchestrator is stopped by it.
        match (origin, stored["number"].as_u64()) {
            (Origin::Owner, Some(number)) => self.finished(number).await.map_or(Ok(stored), json),
            _ => Ok(stored),
        }
    }

    async fn close_order(
        &self,
        origin: &Origin,
        call: &Call,
        scope: Scope,
        closing: &Closing,
    ) -> Result<(CloseOrder, Option<Arc<Team>>), Refusal> {
        if scope == Scope::Workspace {
            origin.toward(None).require_owner()?;
        }
        let team = match (scope, &call.team) {
            (Scope::Workspace, None) => None,
            _ => Some(self.snapshots(origin, call).await?.remove(0).0),
        };
        team.as_deref().map_or(Ok(()), require_open)?;
        let (registry, folder) =
            (self.registry(), team.as_ref().map(|team| &team.config.place.repository).or(call.folder.as_ref()));
        let workspace = registry::workspace_at(&registry, folder.map(AsRef::as_ref))?.clone();
        let caller = origin.toward(team.as_ref().map(|team| &team.config.id));
        Ok((CloseOrder { caller, scope, force: closing.force, agreed: closing.agreed.clone(), workspace }, team))
    }

    /// Waits until the close is over, and returns its inventory.
    async fn finished(&self, number: u64) -> Option<Inventory> {
        let is_over = |registry: &Arc<Registry>| {
            registry.closes.get(&number).is_none_or(|inventory| inventory.state != CloseState::Closing)
        };
        self.registry.clone().wait_for(is_over).await.ok()?.closes.get(&number).cloned()
    }

    pub(super) async fn restore(
        &self,
        call: &Call,
        pick: impl FnOnce(&Registry) -> Result<&Inventory, Refusal>,
    ) -> Reply {
        if let Some(reply) = self.receipt(call).await? {
            return reply;
        }
        let inventory = pick(&self.registry())?.clone();
        self.finished(inventory.number).await;
        let mut found = BTreeMap::new();
        for team in self.directory.all().iter().filter(|team| inventory.has(&team.config.id) && !team.is_open()) {
            found.insert(team.config.id.clone(), look_at_disk(team).await);
        }
        self.write_registry(call, RegistryChange::Restore(inventory.id, found)).await
    }
}

/// The inventory that a close would end with, if nothing changed meanwhile.
async fn predict_inventory(order: &CloseOrder, teams: &[&Team], all: &[&Team]) -> Result<Inventory, Refusal> {
    let mut inventory = registry::preview_close(order, teams, Timestamp::now())?;
    for (team, closed) in teams.iter().zip(&mut inventory.teams) {
        for lane in inventory.lanes.iter_mut().filter(|lane| lane.team == closed.name) {
            predict_removal(team, lane).await;
        }
        if let Some(checkout) = &mut closed.checkout {
            let (path, config) = (checkout.path.clone(), &team.config);
            *checkout = match registry::checkout_in_use(team, all) {
                Some(reason) => registry::kept(path, reason),
                None => remains(path, CheckoutToRemove::canonical(config).preview(&git_for(config), config).await),
            };
        }
    }
    Ok(inventory)
}

/// Records in `lane` what a removal would do with it, and removes nothing.
pub(super) async fn predict_removal(team: &Team, lane: &mut ClosedLane) {
    let task = &team.tasks[&lane.task];
    let path = lane.remains.path.clone();
    let checkout = CheckoutToRemove::lane(
        path.clone(),
        lane.branch.clone(),
        task.target(),
        task.may_keep_unmerged_branch(),
        &team.squashes_of(task),
    );
    lane.remains = remains(path, checkout.preview(&git_for(&team.config), &team.config).await);
}

/// What git and the disk still have of a Team. If git fails, a branch counts as present, so that no lane is
/// forgotten because of an error.
pub(super) async fn look_at_disk(team: &Team) -> FoundOnDisk {
    let (place, git, mut lanes) = (&team.config.place, git_for(&team.config), BTreeMap::new());
    for (id, lane) in team.tasks.current().iter().filter_map(|(id, task)| Some((id, task.lane.as_ref()?))) {
        let has_branch = !matches!(git.find_tip(&lane.branch).await, Ok(None));
        lanes.insert(id.clone(), LaneOnDisk { has_folder: lane.path.join(".git").exists(), has_branch });
    }
    let needed = match &place.canonical {
        Canonical::At(checkout) => checkout,
        Canonical::Own { .. } => &place.git_folder,
    };
    FoundOnDisk {
        missing_folder: Some(needed.clone()).filter(|folder| !folder.is_dir()),
        lacks_destination: matches!(git.find_tip(&place.destination).await, Ok(None)),
        checkout: git.checkout_of(&place.destination).await.unwrap_or_default(),
        lanes,
    }
}
