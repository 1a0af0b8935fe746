//! Changing the settings of a running Team: by `config reload` or `next model`, or by taking a `setup` that a
//! manager has proposed.

use std::path::PathBuf;

use super::KEY;
use crate::{
    api::{
        EventKind,
        view::{NoticeView, Reloaded},
    },
    limits, prompts,
    refusal::{Code, Refusal},
    rules::{
        gates, landing, messages, notices, oversight, plan,
        preconditions::known_provider,
        spending, steering,
        step::{Answer, Step, json},
        tasks,
    },
    state::{
        Author, LoadedConfig, Measure, MessageKind, Phase, ProviderChoice, Seat, SettingChange, Settings, Status,
        Subject, TakenSetup, Task,
    },
    text::{block_quoted, listed},
};

/// Stores what the config files give now, if that differs from the Team's settings.
pub fn observe_surroundings(
    step: &mut Step,
    config: Result<Box<LoadedConfig>, Refusal>,
    missing_program: Option<PathBuf>,
) {
    step.team.surroundings_mut(KEY).missing_program = missing_program;
    let changed = match config.map(|config| fit_to_team(step, config)) {
        Ok(config) if step.team.config.sources.as_ref().is_some_and(|own| own.digest == config.sources.digest) => None,
        Ok(config) if config.settings == step.team.config.settings => {
            step.team.config_mut(KEY).sources = Some(config.sources);
            None
        }
        other => Some(other),
    };
    // The owner agrees to what the notice showed, so a further change gets a new notice.
    let settings = |config: &Result<Box<LoadedConfig>, Refusal>| config.clone().map(|config| config.settings);
    if changed.as_ref().map(settings) != step.team.surroundings.changed_config.as_ref().map(settings) {
        step.team.surroundings_mut(KEY).is_change_dismissed = false;
        notices::close(step, &Subject::Config);
    }
    step.team.surroundings_mut(KEY).changed_config = changed;
}

/// Keeps what the Team cannot give up: the providers of its tabs, and the `setup` and the model for suggestions that
/// the owner has chosen.
fn fit_to_team(step: &Step, mut config: Box<LoadedConfig>) -> Box<LoadedConfig> {
    for (name, provider) in &step.team.config.settings.providers {
        config.settings.providers.entry(name.clone()).or_insert_with(|| provider.clone());
    }
    let taken = step.team.surroundings.taken_setup.as_ref();
    if let Some(taken) = taken.filter(|taken| taken.in_the_files == config.settings.setup) {
        config.settings.setup = Some(taken.command.clone());
    }
    let chosen = step.team.surroundings.chosen_suggestions.as_ref();
    if let Some(chosen) = chosen.filter(|chosen| chosen.in_the_files == config.settings.suggestions) {
        config.settings.suggestions.clone_from(&chosen.choice);
    }
    config
}

pub fn sync_config_notices(step: &mut Step) {
    let (team, seen) = (&step.team, &step.team.surroundings);
    let is_running = !team.plan.state.has_ended() || !team.blueprints.is_empty() || !team.crons.is_empty();
    let config = seen.changed_config.as_ref().filter(|_| is_running && !seen.is_change_dismissed);
    let config = config.map(|config| prompts::config_changed(team, config.as_deref()));
    let program = seen.missing_program.as_deref().filter(|_| is_running).map(prompts::program_missing);
    notices::keep_in_sync(step, Subject::Config, config);
    notices::keep_in_sync(step, Subject::Program, program);
}

pub fn dismiss_config_change(step: &mut Step) {
    step.team.surroundings_mut(KEY).is_change_dismissed = true;
}

pub fn reload_config(step: &mut Step) -> Result<Answer, Refusal> {
    let mut changes = Vec::new();
    if let Some(config) = step.team.surroundings_mut(KEY).changed_config.take() {
        let LoadedConfig { settings, sources } = *config?;
        step.team.surroundings_mut(KEY).taken_setup.take_if(|taken| settings.setup.as_ref() != Some(&taken.command));
        step.team.surroundings_mut(KEY).chosen_suggestions.take_if(|chosen| settings.suggestions != chosen.choice);
        step.team.config_mut(KEY).sources = Some(sources);
        changes = apply_settings(step, settings, false)?;
    }
    tasks::retry_holdups(step, |_| true);
    Ok(Answer::Value(json(Reloaded { team: step.team.config.name.clone(), changes })))
}

/// With neither a provider nor a model, suggestions stop. The answer is the choice that is now in force.
pub fn choose_suggestion_model(
    step: &mut Step,
    provider: Option<String>,
    model: Option<String>,
) -> Result<Answer, Refusal> {
    let retry = "`nightcrew next model MODEL --provider NAME`";
    let with_hint = |refusal| Refusal { hint: format!("Name one: {retry}."), ..refusal };
    let provider = provider.map(|name| known_provider(step, &name).map_err(with_hint)).transpose()?;
    model.iter().try_for_each(|model| limits::require_line("model", model, retry))?;
    let own = step.team.config.settings.clone();
    let choice = (provider.is_some() || model.is_some()).then(|| {
        let kept = own.suggestions.clone().unwrap_or_default();
        let provider = provider.or(kept.provider).unwrap_or_else(|| own.provider.clone());
        let fallback = kept.fallback.into_iter().filter(|name| *name != provider).collect();
        ProviderChoice { provider: Some(provider), model, fallback }
    });
    step.team.surroundings_mut(KEY).choose_suggestions(own.suggestions.clone(), choice.clone());
    apply_settings(step, Settings { suggestions: choice.clone(), ..own }, false)?;
    Ok(Answer::Value(json(choice.unwrap_or_default())))
}

pub fn propose_setup(step: &mut Step, by: &Author, setup: String, reason: Option<String>) -> Result<Answer, Refusal> {
    let retry = "`nightcrew config propose --setup COMMAND`";
    limits::require_line("command", &setup, retry)?;
    reason.iter().try_for_each(|reason| limits::require_line("reason", reason, retry))?;
    if step.team.config.settings.setup.as_ref() == Some(&setup) {
        return Err(Code::WrongStatus.because("That is the Team's setup already.", "See `nightcrew why`."));
    }
    notices::close(step, &Subject::Setup);
    let text = prompts::setup_proposed(&notices::next_name(step), by, &setup, reason.as_deref());
    notices::raise(step, Subject::Setup, text);
    step.team.surroundings_mut(KEY).proposed_setup = Some(setup);
    let notice = step.team.notices.values().find(|notice| notice.subject == Subject::Setup);
    Ok(Answer::Value(json(notice.map(|notice| NoticeView::new(&step.team.config.name, notice)))))
}

pub fn answer_proposal(step: &mut Step, is_taken: bool) -> Result<(), Refusal> {
    let Some(command) = step.team.surroundings_mut(KEY).proposed_setup.take() else { return Ok(()) };
    if !is_taken {
        tell_managers(step, format!("The owner has denied the setup that was proposed:\n{}", block_quoted(&command)));
        return Ok(());
    }
    let (own, seen) = (step.team.config.settings.clone(), step.team.surroundings_mut(KEY));
    let in_the_files = seen.taken_setup.take().map_or(own.setup.clone(), |taken| taken.in_the_files);
    for waiting in seen.changed_config.iter_mut().flatten().filter(|waiting| waiting.settings.setup == own.setup) {
        waiting.settings.setup = Some(command.clone());
    }
    seen.taken_setup = Some(TakenSetup { command: command.clone(), in_the_files });
    apply_settings(step, Settings { setup: Some(command), ..own }, true)?;
    tasks::retry_holdups(step, |_| true);
    Ok(())
}

/// `was_proposed` means that a manager proposed the change, and waits to hear the result.
fn apply_settings(step: &mut Step, new: Settings, was_proposed: bool) -> Result<Vec<SettingChange>, Refusal> {
    let known_faults = plan::plan_faults(&step.team);
    let old = std::mem::replace(&mut step.team.config_mut(KEY).settings, new.clone());
    let faults = plan::plan_faults(&step.team).into_iter().filter(|fault| !known_faults.contains(fault));
    plan::refuse_faults(faults.collect()).map_err(|refusal| Refusal {
        hint: "The plan needs what these settings take away. Put it back, and run `nightcrew config reload`.".into(),
        ..refusal
    })?;
    let changes = Settings::changes(&old, &new);
    step.event(EventKind::SettingsChanged, format!("settings changed: {}", listed(&changes)));

    let budgets = Measure::ALL.into_iter().filter(|measure| old.budget.get(*measure) != new.budget.get(*measure));
    spending::set_budget(step, &budgets.map(|measure| (measure, new.budget.get(measure))).collect::<Vec<_>>())?;
    if old.suggestions.is_some() && new.suggestions.is_none() {
        steering::stop_suggestions(step);
    }
    if old.curator != new.curator {
        oversight::set_mode(step, new.curator.mode, Some(new.curator.every))?;
    }
    if old.release_gate != new.release_gate && !step.team.plan.state.has_ended() {
        landing::forget_release(step);
    }
    let has_other_setup = (&old.setup, &old.setup_inputs) != (&new.setup, &new.setup_inputs);
    renew_evidence(step, &old, has_other_setup);
    if old.sandbox != new.sandbox {
        tasks::retry_holdups(step, |_| true);
    }
    let is_blocked = |task: &Task| matches!(task.status, Status::Blocked { .. }) && task.holdup.is_none();
    if was_proposed || (has_other_setup && step.team.currently_planned().any(is_blocked)) {
        tell_managers(step, prompts::setup_changed(&step.team));
    }
    Ok(changes)
}

/// Reruns the checks of work that has not landed, if the commands that checked it have changed.
fn renew_evidence(step: &mut Step, old: &Settings, has_other_setup: bool) {
    let new = step.team.config.settings.clone();
    if has_other_setup || old.check != new.check || old.merge_subject != new.merge_subject || old.merge != new.merge {
        landing::start_wave_over(step);
    }
    if old.check != new.check || old.gates != new.gates || old.strict != new.strict {
        plan::test_pair_again(step);
    }
    for id in step.team.tasks.current().keys_where(|task| task.attempt.is_some() && task.accepted_commit().is_none()) {
        let task = &step.team.tasks[&id];
        let has_other_gates = gates::commands(&task.spec, old) != gates::commands(&task.spec, &new)
            || (task.in_place.is_some() && old.check != new.check)
            || (old.strict, &old.test_files, old.second_review) != (new.strict, &new.test_files, new.second_review)
            || (has_other_setup && matches!(task.status, Status::InReview { .. }) && !task.is_green());
        let is_at_rest = task.attempt.as_ref().is_some_and(|attempt| {
            attempt.phase != Phase::Preparing && !step.team.tabs[&attempt.worker].is_in_a_turn()
        });
        if has_other_gates {
            tasks::check_again(step, &id);
        }
        // The boundary check also runs `setup` where it is needed. A Worker in a turn gets that check when the turn
        // ends.
        if has_other_setup && is_at_rest {
            tasks::request_boundary_check(step, &id);
        }
    }
}

/// Tells an agent Orchestrator. An owner in that seat made the change, and knows of it.
fn tell_managers(step: &mut Step, text: String) {
    if step.team.seat() == Seat::Agent {
        messages::tell_seat(step, Author::Host, MessageKind::Settings, None, text);
    }
}
