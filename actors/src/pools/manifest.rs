//! What a pool's pods are made from.

use nightcrew_core::state::{PoolOrder, WORKERS_CONTAINER};
use nightcrew_workers::{home::Home, pod};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::kubectl::Kubectl;

pub(super) const OWNER_LABEL: &str = "nightcrew/owner";
/// Has a digest of the manifest, which tells a pod that was made before the pool changed.
pub(super) const MANIFEST_ANNOTATION: &str = "nightcrew/manifest";
/// The `node` and `ubuntu` images have this user, and so has the image in `workers/`.
const USER: u32 = 1000;

pub(super) fn digest(text: impl AsRef<[u8]>) -> String {
    Sha256::digest(text).iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}

/// The state folder is part of it, so that the daemon of a copied folder takes no pod of the original for its own.
pub(super) fn owner_label(home: &Home, label: &str) -> String {
    digest(format!("{label}{}", home.path().display()))
}

fn default_manifest(order: &PoolOrder) -> Value {
    let amounts = |cpu: &str, memory: &str| json!({"cpu": order.cpu.as_deref().unwrap_or(cpu), "memory": order.memory.as_deref().unwrap_or(memory)});
    let secrets: Vec<Value> = order.secret.iter().map(|name| json!({"secretRef": {"name": name}})).collect();
    let seconds = |wait: nightcrew_schedules::Wait| (wait.as_millis() / 1000).max(1);
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": "nightcrew",
            "labels": {"app.kubernetes.io/managed-by": "nightcrew", "app.kubernetes.io/name": "nightcrew-worker"},
        },
        "spec": {
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "activeDeadlineSeconds": seconds(order.times.deadline),
            "terminationGracePeriodSeconds": 5,
            "securityContext": {"runAsNonRoot": true, "runAsUser": USER, "runAsGroup": USER, "fsGroup": USER, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [{
                "name": WORKERS_CONTAINER,
                "image": order.image,
                "command": ["nightcrew", pod::SUBCOMMAND, seconds(order.times.orphaned).to_string()],
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "env": [{"name": "XDG_STATE_HOME", "value": "/nightcrew"}],
                "envFrom": secrets,
                "resources": {"requests": amounts("100m", "256Mi"), "limits": amounts("2", "4Gi")},
                "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
                "volumeMounts": [{"name": "nightcrew", "mountPath": "/nightcrew"}, {"name": "nightcrew-tmp", "mountPath": "/tmp"}],
            }],
            "volumes": [{"name": "nightcrew", "emptyDir": {}}, {"name": "nightcrew-tmp", "emptyDir": {}}],
        },
    })
}

/// `kubectl` lays the template over the default, by the rules that its users know: lists are merged by their names.
pub(super) async fn manifest_of(order: &PoolOrder) -> Result<Value, String> {
    let manifest = default_manifest(order);
    let Some(template) = order.template.as_deref().map(|text| text.trim_start_matches('\u{feff}')) else {
        return Ok(manifest);
    };
    let merging = ["patch", "--local", "--type=strategic", "--filename=-", &format!("--patch={template}")];
    let merged = Kubectl(order).json(&merging, &manifest.to_string()).await?;
    match merged["kind"].as_str() {
        Some("Pod") => Ok(merged),
        other => Err(format!("it describes a {}, and has to describe a Pod", other.unwrap_or("thing without a kind"))),
    }
}

/// No template can change what is set here. A container that started again would have lost its Worker in silence.
pub(super) fn pod_named(manifest: &Value, name: &str, owner: &str) -> Value {
    let mut pod = manifest.clone();
    pod["metadata"]["annotations"][MANIFEST_ANNOTATION] = digest(manifest.to_string()).into();
    pod["metadata"]["name"] = name.into();
    pod["metadata"]["labels"][OWNER_LABEL] = owner.into();
    pod["metadata"].as_object_mut().map(|metadata| metadata.remove("namespace"));
    pod["spec"]["restartPolicy"] = "Never".into();
    pod
}
