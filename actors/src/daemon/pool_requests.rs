//! Answers the requests about pools.

use nightcrew_core::{
    api::{Call, Reply},
    registry,
    state::{LinkState, PoolOrder, Team},
    views,
};
use serde_json::json;

use super::{Daemon, json};
use crate::{pools, root::RegistryChange};

impl Daemon {
    fn teams_with_links(&self) -> Vec<Team> {
        self.directory.all().iter().map(|team| Team { peers: self.links.peers(), ..Team::clone(team) }).collect()
    }

    /// Stores the pool only if its trial passes. The reply waits until the Teams can see it.
    pub(super) async fn add_pool(&self, call: &Call, order: PoolOrder) -> Reply {
        let order = pools::pin_cluster(order).await;
        registry::require_sound_pool(&self.registry(), &order, &self.teams_with_links().iter().collect::<Vec<_>>())?;
        let label = self.registry().pools.get(&order.name).map(|old| old.label.clone());
        let (pool, warnings) = pools::try_pool(&self.home, order, label).await?;
        self.write_registry(call, RegistryChange::AddPool(Box::new(pool.clone()))).await?;
        let is_there = |peers: &std::sync::Arc<nightcrew_core::state::Peers>| {
            matches!(peers.get(&pool.order.name), Some(LinkState::Pool { .. }))
        };
        let _ = self.links.subscribe().wait_for(is_there).await;
        json(nightcrew_core::api::view::PoolView { warnings, ..views::pool(&pool, &self.teams_with_links()) })
    }

    pub(super) fn list_pools(&self) -> Reply {
        let teams = self.teams_with_links();
        json(self.registry().pools.values().map(|pool| views::pool(pool, &teams)).collect::<Vec<_>>())
    }

    /// The pool goes even if its cluster cannot be reached. Its pods then end by themselves.
    pub(super) async fn remove_pool(&self, call: &Call, name: &str, confirmed: bool) -> Reply {
        let name = name.to_lowercase();
        let pool = self.registry().pools.get(&name).cloned();
        self.write_registry(call, RegistryChange::RemovePool { name: name.clone(), confirmed }).await?;
        let _ =
            self.links.subscribe().wait_for(|peers| !matches!(peers.get(&name), Some(LinkState::Pool { .. }))).await;
        let error = match pool {
            Some(pool) => pools::delete_all_pods(&self.home, &pool).await.err(),
            None => None,
        };
        Ok(json!({"name": name, "not_deleted": error}))
    }
}
