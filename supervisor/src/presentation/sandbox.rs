//! Whether a Team has a sandbox, and what of it holds.

use nightcrew_core::api::view::{EnforcementView, SandboxView};

pub fn in_short(sandbox: &SandboxView) -> String {
    match &sandbox.network {
        _ if !sandbox.enabled => "No sandbox: agents and tests can do all that you can.".into(),
        None => "In a sandbox, with an open network.".into(),
        Some(hosts) if hosts.is_empty() => "In a sandbox, which reaches only the provider.".into(),
        Some(hosts) => format!("In a sandbox, which reaches only the provider and {}.", hosts.join(", ")),
    }
}

pub fn describe(sandbox: &SandboxView, machine: Option<&EnforcementView>) -> String {
    let mut text = in_short(sandbox);
    if let Some(EnforcementView { enforced, not_enforced }) = machine.filter(|_| sandbox.enabled) {
        text.extend(
            (!enforced.is_empty()).then(|| format!(" This machine enforces the limits on {}.", enforced.join(", "))),
        );
        text.extend(not_enforced.iter().map(|gap| format!(" Not enforced: {gap}.")));
    }
    if !sandbox.outdated.is_empty() {
        text += &format!(" Under the earlier settings until it is at rest: {}.", sandbox.outdated.join(", "));
    }
    text
}
