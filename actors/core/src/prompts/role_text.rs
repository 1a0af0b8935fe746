//! The standing instructions of each role, for an agent's system prompt.

use serde_json::json;

use super::{render, worker_kinds};
use crate::state::{Permissions, ProviderKind, Role, Tab, Team};

pub(crate) fn role(team: &Team, tab: &Tab) -> String {
    let (config, settings, provider) = (&team.config, &team.config.settings, team.provider_of(tab));
    let answerers = settings.providers.iter().filter(|(_, provider)| !provider.tools).map(|(name, _)| name);
    let values = json!({
        "team": config.name,
        "tab": tab.name,
        "destination": config.place.destination,
        "max_workers": settings.max_workers,
        "gates": settings.gates.keys().collect::<Vec<_>>(),
        "is_claude": provider.kind == ProviderKind::Claude,
        "is_sandboxed": provider.kind == ProviderKind::Codex && settings.permissions != Permissions::Full,
        "answerers": answerers.collect::<Vec<_>>(),
        "worker_provider": settings.provider_for(Role::Worker, None).0,
        "has_planner": team.open_tab_with_role(Role::Planner).is_some(),
        "kinds": worker_kinds::names(settings),
        "kind": tab.taskless.as_ref().and_then(|taskless| worker_kinds::text(settings, taskless.kind.as_ref()?)),
        "parent": tab.taskless.as_ref().map(|taskless| taskless.parent.to_string()),
        "contracts": settings.contracts,
        "is_remote": tab.remote.is_some(),
        "peers": team.peers.keys().collect::<Vec<_>>(),
        "suggestion": crate::limits::SUGGESTION,
        "setup": settings.setup, "check": settings.check, "subfolder": config.place.subfolder,
    });
    match () {
        () if !provider.tools && tab.role != Role::Advisor => render("answerer", &values),
        () if tab.taskless.is_some() => render("helper", &values),
        () => render(&tab.role.to_string(), &values),
    }
}
