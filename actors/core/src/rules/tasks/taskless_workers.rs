//! Workers without a task. Such a Worker answers whoever started it. Unless it has a lane, it runs in canonical and
//! changes nothing.

use super::KEY;
use crate::{
    api::NewWorker,
    limits, prompts,
    refusal::{Code, Refusal},
    rules::{
        messages, peers,
        preconditions::{known_provider, require_agent_capacity, require_budget},
        step::{Answer, Step},
        tabs,
    },
    state::{Author, MessageKind, Role, TaskSpec, TasklessWork},
};

pub(super) fn start_worker(
    step: &mut Step,
    parent: Author,
    NewWorker { text, kind, provider, model, peer, lane }: NewWorker,
) -> Result<Answer, Refusal> {
    let retry = "`nightcrew worker start TEXT --kind reviewer`";
    limits::require_text("request", &text, retry)?;
    let settings = &step.team.config.settings;
    if let Some(fault) = kind.as_deref().and_then(|kind| prompts::unknown_kind(settings, kind)) {
        return Err(Code::UnknownKind.because(format!("That is an {fault}."), format!("Name one of those: {retry}.")));
    }
    if lane && peer.is_some() {
        let reason = "A Worker without a task gets no lane on a peer.";
        return Err(Code::NotOnAPeer.because(reason, "Give it a task with a `peer`: `nightcrew plan import FILE`."));
    }
    let builds = lane || (peer.is_none() && kind.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("builder")));
    let spec = TaskSpec { provider, model, peer, ..TaskSpec::default() };
    let (remote, (provider, model)) =
        (peers::place_for(step, &spec)?, settings.provider_for(Role::Worker, Some(&spec)));
    if remote.as_ref().is_some_and(|remote| remote.pod.is_some()) {
        return Err(Code::NotOnAPeer.because(
            "A pool runs only Workers that have a task.",
            "Give it a task with a `peer`: `nightcrew plan import FILE`.",
        ));
    }
    let provider =
        remote.as_ref().map_or_else(|| known_provider(step, &provider), |remote| Ok(remote.provider_name.clone()))?;
    if !remote.as_ref().map_or_else(|| settings.provider(&provider), |remote| &remote.provider).tools {
        let reason = format!("The provider {provider} has no tools, and only a task names files to show it.");
        return Err(Code::NeedsTools.because(reason, "Name another: `nightcrew worker start TEXT --provider NAME`."));
    }
    require_budget(step)?;
    let id = match remote {
        Some(remote) => peers::open_worker(step, remote, spec.model, false),
        None => {
            require_agent_capacity(step)?;
            tabs::open(step, Role::Worker, provider, model, step.team.config.canonical())
        }
    };
    let kind = kind.map(|kind| kind.to_lowercase());
    let lane = builds.then(|| super::builders::add_lane(step, id, &text)).transpose()?;
    *step.team.taskless_mut(KEY, id) =
        Some(TasklessWork { parent: parent.clone(), kind, checklist: Default::default(), lane });
    messages::queue(step, parent, id, MessageKind::Message, None, text);
    Ok(Answer::Tab(id))
}
