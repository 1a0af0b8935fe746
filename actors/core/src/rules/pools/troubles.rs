//! One notice for each pool that needs the owner, however many tasks wait for it.

use std::collections::{BTreeMap, BTreeSet};

use super::{KEY, losses::lose_pod, set_stage, workers_in_pods};
use crate::{
    ids::TabId,
    prompts,
    rules::{notices, step::Step},
    state::{LinkState, PodStage, PodStatus, Subject, pool_and_pod},
};

/// The Workers that the owner has to help, each with its pool and the cause.
fn in_trouble(step: &mut Step) -> Vec<(TabId, String, String)> {
    let workers = workers_in_pods(step);
    if workers.is_empty() {
        return Vec::new();
    }
    let (team, patience) = (step.team.clone(), step.team.config.settings.timeouts.unreachable);
    let running = team.peers.iter().filter(|(_, link)| matches!(link, LinkState::Up(_)));
    let at_work: BTreeSet<&str> = running.filter_map(|(seat, _)| Some(pool_and_pod(seat)?.0)).collect();
    let mut troubles = Vec::new();
    for id in workers {
        let tab = &team.tabs[&id];
        let Some((remote, pod)) = tab.remote.as_ref().zip(tab.pod()) else { continue };
        let cause = match (&pod.stage, team.peers.get(&remote.peer), remote.cut_off_since) {
            (PodStage::Halted { why }, ..) => format!("A Worker keeps losing its pods. The last {why}."),
            (_, Some(LinkState::Pod(PodStatus::Refused(why))), _) => format!("It gives no pod: {why}"),
            (_, link, Some(since)) if step.due_or_schedule(patience.after(since)) => {
                let why = if let Some(LinkState::Down(why) | LinkState::Pod(PodStatus::Waiting(why))) = link {
                    why
                } else {
                    "it does not answer"
                };
                format!("A pod has been unreachable for {patience}, and may be at work: {why}")
            }
            // While another pod runs, its end will make room.
            (PodStage::Asked { since }, ..)
                if !at_work.contains(pod.pool.as_str()) && step.due_or_schedule(patience.after(*since)) =>
            {
                format!("No pod has come for {patience}: {}", team.wait_of_pod(tab).unwrap_or_default())
            }
            _ => continue,
        };
        // Kubernetes names the pod in its messages, which would make one cause look like many.
        troubles.push((
            id,
            pod.pool.clone(),
            cause.replace(pool_and_pod(&remote.peer).map_or("\0", |(_, name)| name), "POD"),
        ));
    }
    troubles
}

pub fn sync_notices(step: &mut Step) {
    let mut pools: BTreeMap<String, (Vec<String>, BTreeSet<String>)> = BTreeMap::new();
    for notice in step.team.notices.values() {
        if let Subject::Pool(pool) = &notice.subject {
            pools.entry(pool.clone()).or_default();
        }
    }
    for (id, pool, cause) in in_trouble(step) {
        let (tasks, causes) = pools.entry(pool).or_default();
        tasks.extend(step.team.tabs[&id].task.iter().map(ToString::to_string));
        causes.insert(cause);
    }
    for (pool, (tasks, causes)) in pools {
        let causes: Vec<String> = causes.into_iter().take(5).collect();
        let text =
            (!causes.is_empty() && step.team.knows_peer(&pool)).then(|| prompts::pool_notice(&pool, &tasks, &causes));
        notices::keep_in_sync(step, Subject::Pool(pool), text);
    }
}

/// The owner's retry. A pod that has been unreachable for long is given up.
pub fn try_again(step: &mut Step, pool: &str) {
    for (id, ..) in in_trouble(step).into_iter().filter(|(_, own, _)| own == pool) {
        let seat = step.team.seated_mut(KEY, id).peer.clone();
        if step.team.seats().get(seat.as_str()) == Some(&true) {
            lose_pod(step, &seat, "was given up by the owner", false);
        }
        set_stage(step, id, PodStage::Away);
        step.team
            .seated_mut(KEY, id)
            .pod
            .iter_mut()
            .for_each(|pod| (pod.losses, pod.out_of_memory) = (pod.losses.min(1), 0));
    }
}
