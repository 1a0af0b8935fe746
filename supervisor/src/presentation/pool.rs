//! Pools, and the state of each pod.

use nightcrew_core::{
    api::view::{PodState, PodView, PoolView},
    counted,
};

use super::text::{first_line, indented, table};

/// A few words, such as "pod pending".
pub fn pod_state(pod: &PodView) -> String {
    if pod.state == PodState::Released { "no pod".into() } else { format!("pod {}", pod.state) }
}

/// The pod's name and state, and why it does not run.
pub fn pod(pod: &PodView) -> String {
    let name = pod.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let detail = pod.detail.as_ref().map(|detail| format!(": {}", first_line(detail))).unwrap_or_default();
    format!("{}{name}{detail}", pod_state(pod))
}

fn heading(pool: &PoolView) -> String {
    let place: Vec<&str> = [&pool.context, &pool.namespace].into_iter().flatten().map(String::as_str).collect();
    let place = if place.is_empty() { "this cluster".into() } else { place.join("/") };
    let providers = if pool.providers.is_empty() { "none".into() } else { pool.providers.join(", ") };
    let limit = |name: &str| pool.resources["limits"][name].as_str().unwrap_or("any").to_owned();
    let (cpu, memory, secret) = (limit("cpu"), limit("memory"), pool.secret.as_deref().unwrap_or("none"));
    format!(
        "{}: {} in {place}, up to {}\n  providers: {providers}; cpu: {cpu}; memory: {memory}; secret: {secret}\n",
        pool.name,
        pool.image,
        counted(pool.max, "pod")
    )
}

pub fn added(pool: &PoolView) -> String {
    let warnings: String = pool.warnings.iter().map(|warning| format!("Warning: {warning}\n")).collect();
    let name = &pool.name;
    format!(
        "{}{warnings}The trial pod has run. Give a task peer = \"{name}\", or all of them worker_peer = \"{name}\" in your config.",
        heading(pool)
    )
}

pub fn list(pools: &[PoolView]) -> String {
    if pools.is_empty() {
        return "There is no pool. Add one with `nightcrew pool add NAME --image IMAGE`.".into();
    }
    let pods = |pool: &PoolView| match pool.pods.is_empty() {
        true => "No Worker has a pod.".into(),
        false => table(pool.pods.iter().map(|own| [own.team.clone(), own.tab.clone(), pod(own)])),
    };
    pools.iter().map(|pool| format!("{}{}\n", heading(pool), indented(pods(pool).trim_end(), 2))).collect()
}
