//! Reads what Kubernetes says of a pod, or of the attempt to make one.

use nightcrew_core::state::{PodStatus, WORKERS_CONTAINER};
use nightcrew_workers::pod::{ORPHANED, OUT_OF_MEMORY};
use serde_json::Value;

/// A container that waits for one of these reasons needs a person.
const NEEDS_MENDING: [&str; 7] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "ImageInspectError",
    "CreateContainerConfigError",
    "CreateContainerError",
];

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn gone(why: impl Into<String>) -> PodStatus {
    PodStatus::Gone { why: why.into(), is_out_of_memory: false }
}

/// `None` for a pod that runs. One that ends by itself before it `was_used` would only do so again.
pub(super) fn status_of(pod: &Value, was_used: bool) -> Option<PodStatus> {
    let status = &pod["status"];
    let condition = |kind: &str, state: &str| {
        items(&status["conditions"]).find(|own| own["type"] == kind && own["status"] == state)
    };
    let worker = items(&status["containerStatuses"])
        .find(|own| own["name"] == WORKERS_CONTAINER)
        .map_or(&Value::Null, |own| &own["state"]);
    let (end, image) =
        (&worker["terminated"], items(&pod["spec"]["containers"]).find(|own| own["name"] == WORKERS_CONTAINER));
    let mut all = items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    let stuck = all.find(|own| NEEDS_MENDING.contains(&text(&own["state"]["waiting"]["reason"])));
    Some(match text(&status["reason"]) {
        _ if let Some(cause) = condition("DisruptionTarget", "True")
            && (pod["metadata"]["deletionTimestamp"].is_string() || status["phase"] == "Failed") =>
        {
            gone(format!("was evicted ({})", text(&cause["message"])))
        }
        _ if pod["metadata"]["deletionTimestamp"].is_string() => gone("was deleted"),
        "DeadlineExceeded" => gone("reached its deadline (--deadline)"),
        reason if status["phase"] == "Failed" && !reason.is_empty() => {
            gone(format!("was ended by its node ({reason}: {})", text(&status["message"])))
        }
        _ if end["reason"] == "OOMKilled" || end["message"] == OUT_OF_MEMORY => {
            let limit = image.map_or("", |own| text(&own["resources"]["limits"]["memory"]));
            PodStatus::Gone {
                why: format!("ran out of memory, at its limit of {limit} (--memory)"),
                is_out_of_memory: true,
            }
        }
        _ if end["message"] == ORPHANED => gone(
            "ended by itself, with any work that had not come home, since it had not heard from this daemon (--orphaned)",
        ),
        _ if end.is_object() && was_used => gone(format!("ended with the code {}", end["exitCode"])),
        _ if end.is_object() => PodStatus::Refused(format!(
            "nightcrew does not start in the image, which needs this release on its PATH: {}",
            text(&end["message"])
        )),
        _ if status["phase"] == "Failed" => PodStatus::Refused("an init container has failed".into()),
        _ if worker["running"].is_object() => return None,
        _ if let Some(stuck) = stuck => {
            let waiting = &stuck["state"]["waiting"];
            // A pull goes back and forth between two reasons, which must not look like news.
            PodStatus::Refused(match text(&waiting["reason"]) {
                reason if reason.contains("Image") => format!("the image {} cannot be pulled", text(&stuck["image"])),
                reason => format!("{reason}: {}", text(&waiting["message"])),
            })
        }
        _ if let Some(cause) = condition("PodScheduled", "False") => {
            PodStatus::Waiting(format!("no node has room for it: {}", text(&cause["message"])))
        }
        _ => PodStatus::Waiting("it is starting".into()),
    })
}

/// What a failed `kubectl` means for the pods that are waited for.
pub(super) fn status_after(error: &str) -> PodStatus {
    let is_for_good =
        ["forbidden", "unauthorized", "is invalid", "not found", "not on the path", "logged in", "denied the request"];
    match error.to_lowercase() {
        lower if lower.contains("exceeded quota") => PodStatus::Waiting(format!(
            "the namespace is over its quota: {}",
            error.rsplit("exceeded quota: ").next().unwrap_or(error)
        )),
        _ if let Some((_, right)) = error.split_once("\" cannot ") => {
            PodStatus::Refused(format!("this account cannot {right}. workers/rights.yaml has what it needs"))
        }
        lower if is_for_good.iter().any(|words| lower.contains(words)) => PodStatus::Refused(error.into()),
        _ => PodStatus::Waiting(format!("the cluster does not answer: {error}")),
    }
}
