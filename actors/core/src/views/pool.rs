//! Builds the views of a pool and of a Worker's pod.

use crate::{
    api::view::{PodState, PodView, PoolView},
    state::{LinkState, PodStage, PodStatus, Pool, Tab, Team, pool_and_pod},
};

pub(super) fn pod(team: &Team, tab: &Tab) -> Option<PodView> {
    let (remote, pod) = tab.remote.as_ref().zip(tab.pod()).filter(|_| !tab.is_gone())?;
    let (state, detail) = match (&pod.stage, team.peers.get(&remote.peer)) {
        (PodStage::Away, _) => (PodState::Released, None),
        (PodStage::Halted { .. }, _) | (PodStage::Asked { .. }, Some(LinkState::Pod(PodStatus::Refused(_)))) => {
            (PodState::Refused, team.wait_of_pod(tab))
        }
        (PodStage::Asked { .. }, _) => (PodState::Pending, team.wait_of_pod(tab)),
        (_, Some(LinkState::Up(_))) => (PodState::Running, None),
        (_, Some(LinkState::Down(why) | LinkState::Pod(PodStatus::Waiting(why) | PodStatus::Refused(why)))) => {
            (PodState::Unreachable, Some(why.clone()))
        }
        _ => (PodState::Unreachable, None),
    };
    let has_one = matches!(pod.stage, PodStage::Asked { .. } | PodStage::Running { .. });
    Some(PodView {
        pool: pod.pool.clone(),
        name: pool_and_pod(&remote.peer).filter(|_| has_one).map(|(_, name)| name.to_owned()),
        state,
        detail,
        team: team.config.name.clone(),
        tab: tab.name.clone(),
        lost: pod.losses,
    })
}

pub fn pool(pool: &Pool, teams: &[Team]) -> PoolView {
    let Pool { order, offer, .. } = pool;
    let pods = teams.iter().flat_map(|team| team.tabs.current().values().filter_map(|tab| pod(team, tab)));
    PoolView {
        name: order.name.clone(),
        image: order.image.clone(),
        namespace: order.namespace.clone(),
        context: order.context.clone(),
        max: order.max,
        resources: pool.container()["resources"].clone(),
        warnings: Vec::new(),
        secret: order.secret.clone(),
        providers: offer.providers.keys().cloned().collect(),
        pods: pods.filter(|pod| pod.pool == order.name && pod.state != PodState::Released).collect(),
    }
}
