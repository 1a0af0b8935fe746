//! Changing the settings of a running Team. Agents can write to the config files, so only the owner's word applies them.

use std::{path::PathBuf, sync::Arc};

use super::{Answer, checks, json, planning::refuse_faults, step::Step, validation::plan_faults};
use crate::{
    api::{
        Code, EventKind, Refusal,
        config::{Change, Reloaded, changes},
    },
    limits, prompts,
    state::{Author, Config, Measure, MessageKind, Phase, Seat, Settings, Status, Subject, TakenSetup, Task},
};

impl Step {
    pub(super) fn observe_surroundings(
        &mut self,
        config: Result<Box<Config>, Refusal>,
        missing_program: Option<PathBuf>,
    ) {
        self.team.surroundings.missing_program = missing_program;
        let changed = match config.map(|config| self.fit_to_team(config)) {
            Ok(config) if self.team.charter.sources.as_ref().is_some_and(|own| own.digest == config.sources.digest) => {
                None
            }
            Ok(config) if config.settings == self.team.charter.settings => {
                Arc::make_mut(&mut self.team.charter).sources = Some(config.sources);
                None
            }
            other => Some(other),
        };
        // The owner takes what the notice showed, so another change gets another notice.
        let settings = |config: &Result<Box<Config>, Refusal>| config.clone().map(|config| config.settings);
        if changed.as_ref().map(settings) != self.team.surroundings.changed_config.as_ref().map(settings) {
            self.team.surroundings.is_change_dismissed = false;
            self.close_notice(&Subject::Config);
        }
        self.team.surroundings.changed_config = changed;
    }

    /// Keeps what the Team cannot give up: the providers of its tabs, and a `setup` that the owner has taken.
    fn fit_to_team(&self, mut config: Box<Config>) -> Box<Config> {
        for (name, provider) in &self.team.charter.settings.providers {
            config.settings.providers.entry(name.clone()).or_insert_with(|| provider.clone());
        }
        let taken = self.team.surroundings.taken_setup.as_ref();
        if let Some(taken) = taken.filter(|taken| taken.in_the_files == config.settings.setup) {
            config.settings.setup = Some(taken.command.clone());
        }
        config
    }

    pub(super) fn settle_surroundings(&mut self) {
        let (team, seen) = (&self.team, &self.team.surroundings);
        let is_running = !team.plan.state.has_ended() || !team.blueprints.is_empty() || !team.crons.is_empty();
        let config = seen.changed_config.as_ref().filter(|_| is_running && !seen.is_change_dismissed);
        let config = config.map(|config| prompts::config_changed(team, config.as_deref()));
        let program = seen.missing_program.as_deref().filter(|_| is_running).map(prompts::program_missing);
        self.keep_notice(Subject::Config, config);
        self.keep_notice(Subject::Program, program);
    }

    pub(super) fn reload_config(&mut self) -> Result<Answer, Refusal> {
        let mut changes = Vec::new();
        if let Some(config) = self.team.surroundings.changed_config.take() {
            let Config { settings, sources } = *config?;
            self.team.surroundings.taken_setup.take_if(|taken| settings.setup.as_ref() != Some(&taken.command));
            Arc::make_mut(&mut self.team.charter).sources = Some(sources);
            changes = self.apply_settings(settings, false)?;
        }
        self.retry_holdups(|_| true);
        Ok(Answer::Value(json(Reloaded { team: self.team.charter.name.clone(), changes })))
    }

    pub(super) fn propose_setup(
        &mut self,
        by: &Author,
        setup: String,
        reason: Option<String>,
    ) -> Result<Answer, Refusal> {
        let retry = "`nightcrew config propose --setup COMMAND`";
        limits::require_line("command", &setup, retry)?;
        reason.iter().try_for_each(|reason| limits::require_line("reason", reason, retry))?;
        if self.team.charter.settings.setup.as_ref() == Some(&setup) {
            return Err(Code::WrongStatus.because("That is the Team's setup already.", "See `nightcrew why`."));
        }
        self.close_notice(&Subject::Setup);
        let text = prompts::setup_proposed(&self.next_notice_name(), by, &setup, reason.as_deref());
        self.raise_notice(Subject::Setup, text);
        self.team.surroundings.proposed_setup = Some(setup);
        let notice = self.team.notices.values().find(|notice| notice.subject == Subject::Setup);
        Ok(Answer::Value(json(notice.map(|notice| crate::api::view::NoticeView::new(&self.team.charter.name, notice)))))
    }

    pub(super) fn answer_proposal(&mut self, is_taken: bool) -> Result<(), Refusal> {
        let Some(command) = self.team.surroundings.proposed_setup.take() else { return Ok(()) };
        if !is_taken {
            self.tell_managers(format!(
                "The owner has denied the setup that was proposed:\n{}",
                prompts::set_off(&command)
            ));
            return Ok(());
        }
        let (own, seen) = (self.team.charter.settings.clone(), &mut self.team.surroundings);
        let in_the_files = seen.taken_setup.take().map_or(own.setup.clone(), |taken| taken.in_the_files);
        for waiting in seen.changed_config.iter_mut().flatten().filter(|waiting| waiting.settings.setup == own.setup) {
            waiting.settings.setup = Some(command.clone());
        }
        seen.taken_setup = Some(TakenSetup { command: command.clone(), in_the_files });
        self.apply_settings(Settings { setup: Some(command), ..own }, true)?;
        self.retry_holdups(|_| true);
        Ok(())
    }

    /// `was_proposed` says that a manager waits to hear of it.
    fn apply_settings(&mut self, new: Settings, was_proposed: bool) -> Result<Vec<Change>, Refusal> {
        let known_faults = plan_faults(&self.team);
        let old = std::mem::replace(&mut Arc::make_mut(&mut self.team.charter).settings, new.clone());
        let faults = plan_faults(&self.team).into_iter().filter(|fault| !known_faults.contains(fault));
        refuse_faults(faults.collect()).map_err(|refusal| Refusal {
            hint: "The plan needs what these settings take away. Put it back, and run `nightcrew config reload`."
                .into(),
            ..refusal
        })?;
        let changes = changes(&old, &new);
        self.event(EventKind::SettingsChanged, format!("settings changed: {}", prompts::listed(&changes)));

        let budgets = Measure::ALL.into_iter().filter(|measure| old.budget.get(*measure) != new.budget.get(*measure));
        self.set_budget(&budgets.map(|measure| (measure, new.budget.get(measure))).collect::<Vec<_>>())?;
        if old.curator != new.curator {
            self.set_oversight(new.curator.mode, Some(new.curator.every))?;
        }
        if old.release_gate != new.release_gate && !self.team.plan.state.has_ended() {
            self.team.plan.release = None;
        }
        let has_other_setup = (&old.setup, &old.setup_inputs) != (&new.setup, &new.setup_inputs);
        self.renew_evidence(&old, has_other_setup);
        let is_blocked = |task: &Task| matches!(task.status, Status::Blocked { .. }) && task.holdup.is_none();
        if was_proposed || (has_other_setup && self.team.currently_planned().any(is_blocked)) {
            self.tell_managers(prompts::setup_changed(&self.team));
        }
        Ok(changes)
    }

    /// Runs again whatever was judged with commands that have changed, and has not landed.
    fn renew_evidence(&mut self, old: &Settings, has_other_setup: bool) {
        let new = self.team.charter.settings.clone();
        if has_other_setup || old.check != new.check || old.merge_subject != new.merge_subject {
            self.start_wave_over();
        }
        if old.check != new.check || old.gates != new.gates {
            self.test_pair_again();
        }
        for id in
            self.team.tasks.current().keys_where(|task| task.attempt.is_some() && task.accepted_commit().is_none())
        {
            let task = &self.team.tasks[&id];
            let has_other_gates = checks::commands(&task.spec, old) != checks::commands(&task.spec, &new)
                || (task.in_place.is_some() && old.check != new.check)
                || (has_other_setup && matches!(task.status, Status::InReview { .. }) && !task.is_green());
            let is_at_rest = task.attempt.as_ref().is_some_and(|attempt| {
                attempt.phase != Phase::Preparing && !self.team.tabs[&attempt.worker].is_in_a_turn()
            });
            if has_other_gates {
                self.check_again(&id);
            }
            // The look at a lane ends with its setup. A Worker in a turn gets that when the turn has ended.
            if has_other_setup && is_at_rest {
                self.watch(&id);
            }
        }
    }

    /// An owner who has the seat knows already.
    fn tell_managers(&mut self, text: String) {
        if self.team.seat() == Seat::Agent {
            self.tell_seat(Author::Host, MessageKind::Settings, None, text);
        }
    }
}
