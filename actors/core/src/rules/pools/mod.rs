//! Workers in pods. The Team says which pods it wants, and the daemon has Kubernetes make them.
//!
//! Owns: the seat and the `pod` of each Worker in a pool.
//!
//! - A Worker has at most one pod. It gets the next only when nothing of its task is left in the last.
//! - Waiting for a pod, or losing one, costs a task no attempt and no retry.
//! - Only Kubernetes can say that a pod is lost. A link that is down is waited for.

mod losses;
mod seating;
mod troubles;

pub use self::{
    losses::{follow_losses, give_up_pods},
    seating::tend_pods,
    troubles::{sync_notices, try_again},
};
use crate::{ids::TabId, rules::step::Step, state::PodStage};

super::step::write_key!(Pools);

fn workers_in_pods(step: &Step) -> Vec<TabId> {
    step.team.tabs.current().keys_where(|tab| tab.pod().is_some() && !tab.is_gone())
}

fn set_stage(step: &mut Step, id: TabId, stage: PodStage) {
    if step.team.tabs[&id].pod().is_some_and(|pod| pod.stage != stage) {
        step.team.seated_mut(KEY, id).pod.iter_mut().for_each(|pod| pod.stage = stage.clone());
    }
}
