//! Starting, cancelling and ending a run.

use super::{KEY, definitions::blueprint_key, records::run_so_far};
use crate::{
    api::EventKind,
    ids::TaskId,
    prompts,
    refusal::{Code, Refusal},
    rules::{
        landing, messages, notices,
        preconditions::require_unpaused,
        step::{Answer, Signal, Step},
        tasks,
        tasks::Transition,
    },
    state::{
        ActiveRun, Author, Blueprint, Landing, MessageKind, Record, RunEnd, RunRecord, RunState, Status, Subject, Task,
        TaskOrigin, TaskSpec, TaskStatus, Wanted, WaveStep,
    },
    text::clipped,
};

pub fn require_runnable(step: &Step, name: &str) -> Result<String, Refusal> {
    let blueprint = step.team.blueprint_named(name)?;
    require_no_run(blueprint)?;
    if !blueprint.is_enabled {
        return Err(Code::BlueprintDisabled.because(
            format!("Blueprint {name} is disabled."),
            format!("Use `nightcrew blueprint enable {name}` first."),
        ));
    }
    require_unpaused(step)?;
    Ok(blueprint.name.to_lowercase())
}

pub(super) fn require_no_run(blueprint: &Blueprint) -> Result<(), Refusal> {
    blueprint.running.as_ref().map_or(Ok(()), |ActiveRun { number, .. }| {
        let name = &blueprint.name;
        Err(Code::BlueprintRunning.because(
            format!("Run {number} of Blueprint {name} has not ended."),
            format!("See `nightcrew blueprint history {name}`, or end it with `nightcrew blueprint cancel {name}`."),
        ))
    })
}

pub fn start_run(step: &mut Step, by: Author, name: &str) -> Result<Answer, Refusal> {
    let key = require_runnable(step, name)?;
    delete_earlier_runs(step, &key);

    let (number, blueprint) = (step.count(|counter| &mut counter.runs), step.team.blueprints[&key].clone());
    // A dot keeps these ids apart from a plan's, which cannot have one.
    let (last, own) =
        (TaskId(format!("{key}.{number}")), |id: &TaskId| TaskId(format!("{key}.{number}-{}", id.0.to_lowercase())));
    let branch = step.team.config.lane_branch(&last);
    let mut specs: Vec<TaskSpec> = blueprint
        .tasks
        .iter()
        .map(|spec| TaskSpec {
            id: own(&spec.id),
            title: if spec.title.trim().is_empty() { spec.id.0.clone() } else { spec.title.clone() },
            needs: spec.needs.iter().map(own).collect(),
            ..spec.clone()
        })
        .collect();
    specs.push(TaskSpec {
        id: last.clone(),
        title: if blueprint.goal.is_empty() { blueprint.name.clone() } else { blueprint.goal.clone() },
        test: blueprint.acceptance.clone(),
        needs: specs.iter().map(|spec| spec.id.clone()).collect(),
        run: Some("true".into()),
        commits: false,
        ..TaskSpec::default()
    });
    for spec in specs {
        let origin =
            TaskOrigin::Run { blueprint: key.clone(), number, branch: branch.clone(), is_acceptance: spec.id == last };
        tasks::create(step, spec, origin);
    }
    step.event(EventKind::BlueprintStarted, format!("run {number} of Blueprint {} is started by {by}", blueprint.name));
    step.team.blueprints_mut(KEY)[&key].running =
        Some(ActiveRun { number, by, started_at: step.now, branch, began: step.next_number() });
    Ok(Answer::Blueprint(key))
}

/// Deletes the tasks of earlier runs, whose records remain. A task that still has a lane is kept.
pub(super) fn delete_earlier_runs(step: &mut Step, key: &String) {
    let is_spent = |task: &Task| {
        matches!(&task.origin, TaskOrigin::Run { blueprint, .. } if blueprint == key)
            && task.lane.is_none()
            && !step.team.has_effect(|effect| effect.is_for_lane(&task.spec.id))
    };
    for id in step.team.tasks.current().keys_where(is_spent) {
        tasks::delete(step, &id);
    }
}

pub(super) fn cancel_run(step: &mut Step, by: &Author, name: &str) -> Result<Answer, Refusal> {
    let key = blueprint_key(step, name)?;
    let hint = format!("See `nightcrew blueprint history {name}`.");
    match step.team.blueprints[&key].running.as_ref().map(|running| running.number) {
        None => Err(Code::WrongStatus.because(format!("Blueprint {name} is not running."), hint)),
        Some(number) if is_advancing(step, number) => {
            Err(Code::WrongStatus.because("A part of its run is landing at this moment.", hint))
        }
        Some(_) => {
            end_run(step, &key, RunState::Cancelled, format!("by {by}"));
            Ok(Answer::Blueprint(key))
        }
    }
}

fn is_advancing(step: &Step, number: u64) -> bool {
    let mut wave = step.team.waves.queue.front().into_iter().flatten();
    matches!(step.team.waves.step, WaveStep::Advancing { .. })
        && wave.any(|id| step.team.tasks[id].run_number() == Some(number))
}

pub fn end_finished_runs(step: &mut Step) {
    for key in step.team.blueprints.keys_where(|blueprint| blueprint.running.is_some()) {
        let number = step.team.blueprints[&key].running.as_ref().map_or(0, |running| running.number);
        let end = step.team.tasks_of_run(number).into_iter().find_map(|task| {
            let id = &task.spec.id;
            Some(match &task.status {
                Status::Failed { reason } if task.is_acceptance() => {
                    (RunState::Failed, format!("its acceptance failed: {reason}"))
                }
                Status::Failed { reason } => (RunState::Failed, format!("{id} failed: {reason}")),
                Status::Cancelled => (RunState::Cancelled, format!("{id} was cancelled")),
                Status::Pending => {
                    (RunState::Cancelled, format!("the work of {} will never land", step.team.dead_need(task)?))
                }
                _ if !task.is_acceptance() => return None,
                Status::Done { landing: Landing::Nothing { .. }, .. } => {
                    (RunState::Accepted, "it changed nothing".into())
                }
                _ if task.has_delivered() => (RunState::Accepted, prompts::status_detail(&step.team, task)),
                _ => return None,
            })
        });
        if let Some((state, detail)) = end.filter(|_| !is_advancing(step, number)) {
            end_run(step, &key, state, detail);
        }
    }
}

fn end_run(step: &mut Step, key: &String, state: RunState, detail: String) {
    let blueprint = &step.team.blueprints[key];
    let (Some(record), Some(ActiveRun { number, by, .. })) =
        (run_so_far(&step.team, blueprint), blueprint.running.clone())
    else {
        return;
    };
    let text = format!("run {number} of Blueprint {}: {state}; {detail}", blueprint.name);
    let mut record = RunRecord { state, detail, ended_at: Some(step.now), ..record };
    for phase in record.phases.iter_mut().filter(|phase| !matches!(phase.status, TaskStatus::Done | TaskStatus::Failed))
    {
        let detail = if phase.attempts == 0 {
            "it was never started".into()
        } else {
            format!("it was {} when the run ended: {}", phase.status, phase.detail)
        };
        (phase.status, phase.detail, phase.stopped_at) =
            (TaskStatus::Cancelled, detail, phase.started_at.map(|_| step.now));
    }
    step.record(Record::Run(record));
    tasks::give_run_branches_a_lane(step, |run| run == number && state != RunState::Accepted);
    for id in step.team.tasks.current().keys_where(|task| task.run_number() == Some(number) && !task.is_final()) {
        let _ = landing::leave_queue(step, &id);
        tasks::transition(step, &id, Transition::to(Status::Cancelled, EventKind::TaskCancelled, "its run has ended"));
        tasks::finish_attempt(step, &id, Wanted::Closed);
    }
    let blueprint = &mut step.team.blueprints_mut(KEY)[key];
    (blueprint.running, blueprint.last) = (None, Some(RunEnd { number, state, at: step.now }));
    step.event(EventKind::BlueprintEnded, &text);
    notices::close(step, &Subject::Blueprint(key.clone()));
    if state == RunState::Failed {
        notices::raise(step, Subject::Blueprint(key.clone()), prompts::run_failed(&step.team, key, &text));
    }
    match &by {
        Author::Cron(cron) => step.signal(Signal::CronRunEnded { cron: cron.clone(), outcome: state.to_string() }),
        Author::Tab(_) => {
            _ = messages::tell_author(step, &by, Author::Host, MessageKind::Blueprint, None, clipped(&text, 4000))
        }
        Author::Owner | Author::Host => {}
    }
}
