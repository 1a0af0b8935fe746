//! Tries a pool before it is added: the cluster, the rights, and the image in a pod.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use nightcrew_core::{
    api::{Code, Refusal},
    state::{PeerOffer, PodStatus, Pool, PoolOrder, WORKERS_CONTAINER},
};
use nightcrew_workers::home::Home;
use serde_json::Value;

use super::{
    kubectl::Kubectl,
    manifest::{manifest_of, owner_label, pod_named},
    pod_status::{status_after, status_of},
};
use crate::peers::fetch_offer;

pub(super) const TRIAL_PREFIX: &str = "nightcrew-trial-";
/// A large image takes minutes to pull, and a cluster that adds a node as long.
const LONGEST: Duration = Duration::from_secs(10 * 60);
const LONGEST_WITHOUT_A_NODE: Duration = Duration::from_secs(3 * 60);
const LONGEST_END: Duration = Duration::from_secs(20);
const RIGHTS: [&[&str]; 5] = [
    &["create", "pods"],
    &["get", "pods"],
    &["list", "pods"],
    &["delete", "pods"],
    &["create", "pods", "--subresource=exec"],
];
const IMAGE_HINT: &str = "workers/Containerfile shows what an image needs.";

fn refusal(order: &PoolOrder, why: impl std::fmt::Display, hint: &str) -> Refusal {
    Code::PeerUnreachable.because(format!("{} is not added: {why}", order.name), hint)
}

/// Fills in the context and the namespace that `kubectl` uses now. Inside a cluster there is no context.
pub async fn pin_cluster(mut order: PoolOrder) -> PoolOrder {
    let config = Kubectl(&order).json(&["config", "view", "--minify"], "").await.unwrap_or_default();
    if let Some(context) = config["contexts"][0]["name"].as_str() {
        order.context.get_or_insert(context.into());
        order
            .namespace
            .get_or_insert(config["contexts"][0]["context"]["namespace"].as_str().unwrap_or("default").into());
    }
    order
}

async fn require_rights(order: &PoolOrder) -> Result<(), Refusal> {
    let ask = async |right: &[&str]| Kubectl(order).run(&[&["auth", "can-i"], right].concat(), "").await;
    let mut missing = Vec::new();
    for (right, answer) in RIGHTS.iter().zip(join_all(RIGHTS.map(ask)).await) {
        match answer {
            Ok(_) => {}
            Err(said) if said.starts_with("no") && !said.starts_with("not") => {
                missing.push(right.join(" ").replace(" --subresource=", "/"))
            }
            Err(said) => {
                return Err(refusal(
                    order,
                    format!("the cluster cannot be asked: {said}"),
                    "`kubectl get pods` has to work in this shell. --context names another cluster.",
                ));
            }
        }
    }
    let namespace = order.namespace.as_deref().unwrap_or("of this pod");
    let why = format!("in the namespace {namespace}, this account may not: {}", missing.join(", "));
    if missing.is_empty() {
        Ok(())
    } else {
        Err(refusal(order, why, "workers/rights.yaml has a Role with all that is needed."))
    }
}

/// Returns the pool, and warnings about its image. `label` is that of the pool which this one replaces.
pub async fn try_pool(home: &Home, order: PoolOrder, label: Option<String>) -> Result<(Pool, Vec<String>), Refusal> {
    require_rights(&order).await?;
    let hint = "A template is a part of a Pod's manifest. The Worker's container is named worker.";
    let manifest = manifest_of(&order)
        .await
        .map_err(|why| refusal(&order, format!("the template cannot be used: {why}"), hint))?;
    let label = label.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
    // The name is the same for each try, so that one which was cut short leaves nothing that the next does not remove.
    let name = format!("{TRIAL_PREFIX}{:.12}", owner_label(home, &order.name));
    let mut pod = pod_named(&manifest, &name, &owner_label(home, &label));
    pod["spec"]["activeDeadlineSeconds"] = (2 * LONGEST.as_secs()).into();
    let _ = delete_and_wait(&order, &name).await;
    let tried = try_pod(&order, &name, &pod).await;
    let deleted = delete_and_wait(&order, &name).await;
    let (offer, mut warnings) = tried?;
    warnings.extend(deleted.err().map(|why| format!("The trial pod {name} cannot be deleted: {why}")));
    Ok((Pool { order, label, manifest, offer }, warnings))
}

/// `kubectl` would need one more right to wait by itself. Until the pod is gone it counts against a quota.
async fn delete_and_wait(order: &PoolOrder, name: &str) -> Result<(), String> {
    if Kubectl(order).run(&["delete", "pods", "--wait=false", "--ignore-not-found", name], "").await?.is_empty() {
        return Ok(());
    }
    let began = Instant::now();
    while began.elapsed() < LONGEST_END && Kubectl(order).json(&["get", "pods", name], "").await.is_ok() {
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    Ok(())
}

/// Only a pod's events say why its container is not being made. One such warning can pass, so it counts once it repeats.
async fn lasting_warning(order: &PoolOrder, pod: &Value) -> Option<String> {
    let selector = format!("--field-selector=type=Warning,involvedObject.uid={}", pod["metadata"]["uid"].as_str()?);
    let events = Kubectl(order).json(&["get", "events", &selector], "").await.ok()?;
    let stops =
        |event: &&Value| ["FailedMount", "FailedCreatePodSandBox"].iter().any(|reason| event["reason"] == *reason);
    let warnings: Vec<&Value> = events["items"].as_array()?.iter().filter(stops).collect();
    let count: u64 = warnings.iter().map(|event| event["count"].as_u64().unwrap_or(1)).sum();
    Some(warnings.last().filter(|_| count >= 4)?["message"].as_str()?.to_owned())
}

fn hint_for(why: &str) -> &'static str {
    match why {
        _ if why.contains("secret ") => {
            "Make it in the pool's namespace: kubectl create secret generic NAME --from-file=KEY=FILE"
        }
        _ if why.contains("cannot be pulled") => {
            "Check its name, and that it is pushed. A private registry needs imagePullSecrets in a template."
        }
        _ if why.contains("].image: Required") => {
            "In a template, the Worker's container has to be named worker. Any other needs an image."
        }
        _ if why.contains("no node has room") => {
            "Check the template's nodeSelector and tolerations, or ask for less with --cpu and --memory."
        }
        _ if why.contains("does not start in the image") => IMAGE_HINT,
        _ => {
            "Check the flags, the template, and the namespace's quota and policies. `kubectl get events` may say more."
        }
    }
}

async fn await_start(order: &PoolOrder, name: &str) -> Result<(), Refusal> {
    let began = Instant::now();
    loop {
        let pod = Kubectl(order).json(&["get", "pods", name], "").await;
        let is_placed = pod.as_ref().is_ok_and(|pod| pod["spec"]["nodeName"].is_string());
        if let Some(pod) = pod.as_ref().ok().filter(|_| is_placed && began.elapsed() > Duration::from_secs(3))
            && let Some(why) = lasting_warning(order, pod).await
        {
            return Err(refusal(order, format!("its trial pod does not start: {why}"), hint_for(&why)));
        }
        match pod.map_or_else(|error| Some(status_after(&error)), |pod| status_of(&pod, false)) {
            None => return Ok(()),
            Some(PodStatus::Waiting(_))
                if began.elapsed() < if is_placed { LONGEST } else { LONGEST_WITHOUT_A_NODE } => {}
            Some(PodStatus::Waiting(why)) => {
                return Err(refusal(order, format!("its trial pod does not start: {why}"), hint_for(&why)));
            }
            Some(PodStatus::Refused(why)) => return Err(refusal(order, &why, hint_for(&why))),
            Some(PodStatus::Gone { why, .. }) => {
                return Err(refusal(order, format!("its trial pod {why}"), hint_for(&why)));
            }
        }
        tokio::time::sleep((began.elapsed() / 4).clamp(Duration::from_millis(300), Duration::from_secs(5))).await;
    }
}

async fn try_pod(order: &PoolOrder, name: &str, pod: &Value) -> Result<(PeerOffer, Vec<String>), Refusal> {
    let kubectl = Kubectl(order);
    let made = kubectl.run(&["create", "--filename=-"], &pod.to_string()).await;
    made.map_err(|why| refusal(order, format!("the cluster refuses its trial pod: {why}"), hint_for(&why)))?;
    await_start(order, name).await?;
    let inside = async |script: &str| {
        kubectl.run(&["exec", name, "-c", WORKERS_CONTAINER, "--", "/bin/sh", "-c", script], "").await
    };
    let script = r#"git --version >/dev/null 2>&1 && echo git; [ -w "$HOME" ] && echo writable; echo "home $HOME""#;
    let found = inside(script)
        .await
        .map_err(|why| refusal(order, format!("/bin/sh does not run in its image: {why}"), IMAGE_HINT))?;
    if !found.lines().any(|line| line == "git") {
        return Err(refusal(order, "its image has no git", IMAGE_HINT));
    }
    let offer = fetch_offer(&kubectl.peer(order.name.clone(), name)).await;
    let offer =
        offer.map_err(|own| refusal(order, format!("its trial pod gives no link: {}", own.message), IMAGE_HINT))?;
    let folder = found.lines().find_map(|line| line.strip_prefix("home ")).unwrap_or_default();
    let mut warnings = Vec::new();
    if !found.lines().any(|line| line == "writable") {
        warnings.push(format!("The pod's user cannot write to its home folder {folder}, which agent programs need. Give the image a user 1000, or set runAsUser in a template."));
    }
    if !offer.providers.contains_key(&offer.default_provider) {
        let config = format!("{}/.config/nightcrew/config.toml", folder.trim_end_matches('/'));
        warnings.push(format!("The image lacks the program of its default provider, {}. Install that, name another in its {config}, or give each task a provider.", offer.default_provider));
    }
    if offer.version != env!("CARGO_PKG_VERSION") {
        warnings.push(format!(
            "The image has nightcrew {}, and this machine {}.",
            offer.version,
            env!("CARGO_PKG_VERSION")
        ));
    }
    Ok((offer, warnings))
}
