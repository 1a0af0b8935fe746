//! Workers without a task. One sits in canonical, changes nothing, and answers whoever started it.

use super::{Answer, step::Step};
use crate::{
    api::{Code, NewWorker, Refusal},
    limits, prompts,
    state::{Author, Duty, MessageKind, Role, TaskSpec},
};

impl Step {
    pub(super) fn start_worker(
        &mut self,
        parent: Author,
        NewWorker { text, kind, provider, model, peer }: NewWorker,
    ) -> Result<Answer, Refusal> {
        let retry = "`nightcrew worker start TEXT --kind reviewer`";
        limits::require_text("request", &text, retry)?;
        let settings = &self.team.charter.settings;
        if let Some(fault) = kind.as_deref().and_then(|kind| prompts::unknown_kind(settings, kind)) {
            return Err(
                Code::UnknownKind.because(format!("That is an {fault}."), format!("Name one of those: {retry}."))
            );
        }
        let spec = TaskSpec { provider, model, peer, ..TaskSpec::default() };
        let (remote, (provider, model)) = (self.place_for(&spec)?, settings.cast(Role::Worker, Some(&spec)));
        let provider = remote
            .as_ref()
            .map_or_else(|| self.known_provider(&provider), |remote| Ok(remote.provider_name.clone()))?;
        if !remote.as_ref().map_or_else(|| settings.provider(&provider), |remote| &remote.provider).tools {
            let reason = format!("The provider {provider} has no tools, and only a task names files to show it.");
            return Err(
                Code::NeedsTools.because(reason, "Name another: `nightcrew worker start TEXT --provider NAME`.")
            );
        }
        self.require_budget()?;
        let id = match remote {
            Some(remote) => self.open_remote_worker(remote, spec.model, false),
            None => {
                self.require_agent_seat()?;
                self.open_tab(Role::Worker, provider, model, self.team.charter.canonical())
            }
        };
        let kind = kind.map(|kind| kind.to_lowercase());
        self.team.tabs[&id].duty = Some(Duty { parent: parent.clone(), kind, checklist: Default::default() });
        self.queue(parent, id, MessageKind::Message, None, text);
        Ok(Answer::Tab(id))
    }
}
