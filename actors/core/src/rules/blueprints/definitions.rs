//! Adding, enabling and removing a Blueprint.

use std::collections::BTreeSet;

use super::{
    KEY,
    runs::{delete_earlier_runs, require_no_run},
};
use crate::{
    api::{EventKind, PlanFile, view::BlueprintView},
    ids::is_plain_name,
    limits,
    refusal::{Code, Refusal},
    rules::{
        notices, plan,
        step::{Answer, Step, json},
    },
    state::{Author, Blueprint, CronAction, Subject, TaskSpec},
};

/// The file's own acceptance command, or else the tests of the tasks that no other task needs.
fn acceptance_command(file: &PlanFile, specs: &[TaskSpec]) -> Option<String> {
    if let Some(command) = &file.acceptance {
        return Some(command.clone()).filter(|command| !command.trim().is_empty());
    }
    let needed: BTreeSet<String> =
        specs.iter().flat_map(|spec| &spec.needs).map(|need| need.0.to_lowercase()).collect();
    let last = specs.iter().filter(|spec| !needed.contains(&spec.id.0.to_lowercase()));
    let tests =
        last.map(|spec| Some(spec.test.as_str()).filter(|test| !test.trim().is_empty() && !spec.criteria.is_empty()));
    match tests.collect::<Option<Vec<&str>>>()?[..] {
        [only] => Some(only.to_owned()),
        ref all => Some(all.iter().map(|test| format!("(\n{test}\n)")).collect::<Vec<_>>().join(" && ")),
    }
}

/// Replaces a Blueprint of the same name, and keeps whether it is enabled.
pub(super) fn add(step: &mut Step, by: &Author, name: String, file: &PlanFile) -> Result<Answer, Refusal> {
    file.require_within_limits()?;
    let (key, tasks) = (name.to_lowercase(), file.specs());
    if !is_plain_name(&name) || key == plan::MAP_PREFIX {
        let reason = format!("A Blueprint's name has up to {} letters, digits, - and _, and is not map.", limits::NAME);
        return Err(Code::BadName.because(reason, "Try `nightcrew blueprint add nightly FILE`."));
    }
    let old = step.team.blueprints.get(&key);
    old.map_or(Ok(()), require_no_run)?;
    if old.is_none() && step.team.blueprints.len() >= limits::BLUEPRINTS {
        let reason = format!("A Team has at most {} Blueprints.", limits::BLUEPRINTS);
        return Err(Code::TooLarge.because(reason, "See `nightcrew blueprint list`."));
    }
    let mut faults: Vec<String> = plan::field_faults(&tasks).into_iter().map(|fault| fault.text).collect();
    faults.extend(plan::graph_faults(&tasks.iter().collect::<Vec<_>>(), &[], &step.team.config.settings));
    let (goal, spec) = (file.goal.clone().unwrap_or_default(), file.spec.clone().unwrap_or_default());
    let acceptance = acceptance_command(file, &tasks).unwrap_or_else(|| {
        faults.push(
            "it has no acceptance criterion; above its tasks, give a command, like acceptance = \"npm test\"".into(),
        );
        String::new()
    });
    faults.extend(
        (acceptance.len() > limits::COMMAND).then(|| "its acceptance is over 64 KiB; move it into a script".into()),
    );
    faults.extend((goal.len().max(spec.len()) > limits::TEXT).then(|| "its goal or its spec is over 256 KiB".into()));
    plan::refuse_faults(faults).map_err(|refusal| Refusal {
        hint: format!("Mend them all, and run `nightcrew blueprint add {name} FILE` again."),
        ..refusal
    })?;
    let (is_enabled, last) = old.map_or((true, None), |old| (old.is_enabled, old.last.clone()));
    step.event(EventKind::BlueprintChanged, format!("Blueprint {name} is written by {by}"));
    step.team
        .blueprints_mut(KEY)
        .insert(key.clone(), Blueprint { name, goal, spec, tasks, acceptance, is_enabled, running: None, last });
    Ok(Answer::Blueprint(key))
}

pub(super) fn blueprint_key(step: &Step, name: &str) -> Result<String, Refusal> {
    Ok(step.team.blueprint_named(name)?.name.to_lowercase())
}

/// Disabling a Blueprint does not stop its run in progress.
pub(super) fn set_enabled(step: &mut Step, by: &Author, name: &str, is_enabled: bool) -> Result<Answer, Refusal> {
    let key = blueprint_key(step, name)?;
    if std::mem::replace(&mut step.team.blueprints_mut(KEY)[&key].is_enabled, is_enabled) != is_enabled {
        step.event(
            EventKind::BlueprintChanged,
            format!("Blueprint {name} is {} by {by}", if is_enabled { "enabled" } else { "disabled" }),
        );
    }
    Ok(Answer::Blueprint(key))
}

pub(super) fn remove(step: &mut Step, by: &Author, name: &str) -> Result<Answer, Refusal> {
    let blueprint = step.team.blueprint_named(name)?;
    require_no_run(blueprint)?;
    let (key, view) = (blueprint.name.to_lowercase(), BlueprintView::new(&step.team.config.name, blueprint));
    let starts_it =
        |action: &CronAction| matches!(action, CronAction::Blueprint { name } if name.eq_ignore_ascii_case(&key));
    if let Some(cron) = step.team.crons.keys_where(|cron| starts_it(&cron.spec.action)).first() {
        return Err(Code::WrongStatus
            .because(format!("The cron {cron} starts {name}."), format!("Use `nightcrew cron remove {cron}` first.")));
    }
    step.team.blueprints_mut(KEY).remove(&key);
    delete_earlier_runs(step, &key);
    notices::close(step, &Subject::Blueprint(key));
    step.event(EventKind::BlueprintChanged, format!("Blueprint {name} is removed by {by}"));
    Ok(Answer::Value(json(view)))
}
