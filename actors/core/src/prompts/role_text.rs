//! The standing instructions of each role, for an agent's system prompt.

use std::collections::BTreeSet;

use serde_json::json;

use super::{render, worker_kinds};
use crate::state::{Permissions, PlanState, ProviderKind, Role, Tab, Team};

pub(crate) fn role(team: &Team, tab: &Tab) -> String {
    let (config, settings, provider) = (&team.config, &team.config.settings, team.provider_of(tab));
    let answerers = settings.providers.iter().filter(|(_, provider)| !provider.tools).map(|(name, _)| name);
    let available = config.sources.as_ref().map(|sources| sources.available.clone()).unwrap_or_default();
    let worker_provider = settings.provider_for(Role::Worker, None).0;
    let providers: BTreeSet<&String> = available.providers.iter().chain([&worker_provider]).collect();
    let chosen = [Role::Orchestrator, Role::Planner, Role::Worker].map(|role| settings.provider_for(role, None));
    let configured =
        providers.iter().map(|name| ((*name).clone(), settings.providers.get(*name).and_then(|own| own.model.clone())));
    let models: BTreeSet<String> = chosen
        .into_iter()
        .chain(configured)
        .filter_map(|(provider, model)| Some(format!("{} of {provider}", model?)))
        .collect();
    // A builder on a peer has no lane, so it is not told to build.
    let kind = tab
        .taskless
        .as_ref()
        .and_then(|work| work.kind.as_ref().filter(|kind| *kind != "builder" || work.lane.is_some()));
    let values = json!({
        "providers": providers, "models": models, "skills": available.skills,
        "confirm_plan": settings.confirm_plan, "is_approved": team.plan.state != PlanState::Draft,
        "team": config.name,
        "tab": tab.name,
        "destination": config.place.destination,
        "max_workers": settings.max_workers,
        "gates": settings.gates.keys().collect::<Vec<_>>(),
        "is_claude": provider.kind == ProviderKind::Claude,
        "is_in_codex_sandbox": provider.kind == ProviderKind::Codex && settings.permissions != Permissions::Full && !settings.sandbox.enabled,
        "sandbox": settings.sandbox,
        "base": team.pull_request.as_ref().map(|own| &own.forge.base), "has_an_issue": team.pull_request.as_ref().is_some_and(|own| own.issue.is_some()),
        "writes": tab.role.takes_tasks() || tab.role == Role::Challenger,
        "answerers": answerers.collect::<Vec<_>>(),
        "worker_provider": worker_provider,
        "has_planner": team.open_tab_with_role(Role::Planner).is_some(),
        "kinds": worker_kinds::names(settings),
        "kind": kind.and_then(|kind| worker_kinds::text(settings, kind)),
        "parent": tab.taskless.as_ref().map(|taskless| taskless.parent.to_string()),
        "builds": tab.builders_lane().is_some(),
        "contracts": settings.contracts,
        "lacks_shells": tab.remote.as_ref().is_some_and(|remote| team.offer_of(&remote.peer).is_some_and(|offer| !offer.runs_commands)),
        "peers": team.peers_and_pools().filter(|name| team.times_of_pool(name).is_none()).collect::<Vec<_>>(),
    "pools": team.peers_and_pools().filter(|name| team.times_of_pool(name).is_some()).collect::<Vec<_>>(),
        "suggestion": crate::limits::SUGGESTION,
        "setup": settings.setup, "check": settings.check, "subfolder": config.place.subfolder,
    });
    let text = match () {
        () if !provider.tools && !tab.role.only_answers() => render("answerer", &values),
        () if tab.taskless.is_some() => render("helper", &values),
        () => render(&tab.role.to_string(), &values),
    };
    let has_tools = provider.tools && !tab.role.only_answers();
    if has_tools && settings.sandbox.enabled { format!("{text}\n\n{}", render("sandbox", &values)) } else { text }
}
