//! Blueprints. A run is a set of the Team's tasks that the rules orchestrate, and that land on a branch of the run's
//! own. Its last task tests that branch against the acceptance command, and is the only one to land on the destination.

use std::collections::BTreeSet;

use super::{
    Answer, json,
    planning::refuse_faults,
    step::{Step, Transition},
    validation::{field_faults, graph_faults},
};
use crate::{
    api::{Code, EventKind, PlanFile, Refusal, blueprints, view::TaskStatus},
    ids::{TaskId, is_plain_name},
    limits, prompts,
    state::{
        Author, Blueprint, CronAction, Landing, Lane, MessageKind, Origin, Record, RunEnd, RunRecord, RunState,
        Running, Status, Subject, Task, TaskSpec, Wanted, WaveStep,
    },
};

/// The file's own, or else the tests of the tasks that no other needs.
fn acceptance(file: &PlanFile, specs: &[TaskSpec]) -> Option<String> {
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

impl Step {
    /// One of the same name is replaced, and stays enabled or disabled.
    pub(super) fn add_blueprint(&mut self, by: &Author, name: String, file: &PlanFile) -> Result<Answer, Refusal> {
        let (key, tasks) = (name.to_lowercase(), file.specs());
        if !is_plain_name(&name) || key == super::map::PREFIX {
            let reason =
                format!("A Blueprint's name has up to {} letters, digits, - and _, and is not map.", limits::NAME);
            return Err(Code::BadName.because(reason, "Try `nightcrew blueprint add nightly FILE`."));
        }
        let old = self.team.blueprints.get(&key);
        old.map_or(Ok(()), require_no_run)?;
        if (old.is_none() && self.team.blueprints.len() >= limits::BLUEPRINTS) || tasks.len() > limits::TASKS {
            let reason = format!(
                "A Team has at most {} Blueprints, of at most {} tasks each.",
                limits::BLUEPRINTS,
                limits::TASKS
            );
            return Err(Code::TooLarge.because(reason, "See `nightcrew blueprint list`."));
        }
        let mut faults: Vec<String> = field_faults(&tasks).into_iter().map(|fault| fault.text).collect();
        faults.extend(graph_faults(&tasks.iter().collect::<Vec<_>>(), &[], &self.team.charter.settings));
        let (goal, spec) = (file.goal.clone().unwrap_or_default(), file.spec.clone().unwrap_or_default());
        let acceptance = acceptance(file, &tasks).unwrap_or_else(|| {
            faults.push(
                "it has no acceptance criterion; above its tasks, give a command, like acceptance = \"npm test\""
                    .into(),
            );
            String::new()
        });
        faults.extend(
            (acceptance.len() > limits::COMMAND).then(|| "its acceptance is over 64 KiB; move it into a script".into()),
        );
        faults
            .extend((goal.len().max(spec.len()) > limits::TEXT).then(|| "its goal or its spec is over 256 KiB".into()));
        refuse_faults(faults).map_err(|refusal| Refusal {
            hint: format!("Mend them all, and run `nightcrew blueprint add {name} FILE` again."),
            ..refusal
        })?;
        let (is_enabled, last) = old.map_or((true, None), |old| (old.is_enabled, old.last.clone()));
        self.event(EventKind::BlueprintChanged, format!("Blueprint {name} is written by {by}"));
        self.team
            .blueprints
            .insert(key.clone(), Blueprint { name, goal, spec, tasks, acceptance, is_enabled, running: None, last });
        Ok(Answer::Blueprint(key))
    }

    fn blueprint_key(&self, name: &str) -> Result<String, Refusal> {
        Ok(self.team.blueprint_named(name)?.name.to_lowercase())
    }

    /// A run in progress goes on.
    pub(super) fn switch_blueprint(&mut self, by: &Author, name: &str, is_enabled: bool) -> Result<Answer, Refusal> {
        let key = self.blueprint_key(name)?;
        if std::mem::replace(&mut self.team.blueprints[&key].is_enabled, is_enabled) != is_enabled {
            self.event(
                EventKind::BlueprintChanged,
                format!("Blueprint {name} is {} by {by}", if is_enabled { "enabled" } else { "disabled" }),
            );
        }
        Ok(Answer::Blueprint(key))
    }

    pub(super) fn remove_blueprint(&mut self, by: &Author, name: &str) -> Result<Answer, Refusal> {
        let blueprint = self.team.blueprint_named(name)?;
        require_no_run(blueprint)?;
        let (key, view) = (blueprint.name.to_lowercase(), blueprints::view(&self.team, blueprint));
        let starts_it =
            |action: &CronAction| matches!(action, CronAction::Blueprint { name } if name.eq_ignore_ascii_case(&key));
        if let Some(cron) = self.team.crons.keys_where(|cron| starts_it(&cron.spec.action)).first() {
            return Err(Code::WrongStatus.because(
                format!("The cron {cron} starts {name}."),
                format!("Use `nightcrew cron remove {cron}` first."),
            ));
        }
        self.team.blueprints.remove(&key);
        self.forget_runs(&key);
        self.close_notice(&Subject::Blueprint(key));
        self.event(EventKind::BlueprintChanged, format!("Blueprint {name} is removed by {by}"));
        Ok(Answer::Value(json(view)))
    }

    pub(super) fn require_runnable(&self, name: &str) -> Result<String, Refusal> {
        let blueprint = self.team.blueprint_named(name)?;
        require_no_run(blueprint)?;
        if !blueprint.is_enabled {
            return Err(Code::BlueprintDisabled.because(
                format!("Blueprint {name} is disabled."),
                format!("Use `nightcrew blueprint enable {name}` first."),
            ));
        }
        self.require_unpaused()?;
        Ok(blueprint.name.to_lowercase())
    }

    pub(super) fn run_blueprint(&mut self, by: Author, name: &str) -> Result<Answer, Refusal> {
        let key = self.require_runnable(name)?;
        self.forget_runs(&key);
        self.team.counter.runs += 1;
        let (number, blueprint) = (self.team.counter.runs, self.team.blueprints[&key].clone());
        // No id of a plan's has a dot.
        let (last, own) = (TaskId(format!("{key}.{number}")), |id: &TaskId| {
            TaskId(format!("{key}.{number}-{}", id.0.to_lowercase()))
        });
        let branch = self.team.charter.lane_branch(&last);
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
                Origin::Run { blueprint: key.clone(), number, branch: branch.clone(), is_acceptance: spec.id == last };
            let task = Task::new(spec, self.number(), origin);
            self.team.tasks.insert(task);
        }
        self.event(
            EventKind::BlueprintStarted,
            format!("run {number} of Blueprint {} is started by {by}", blueprint.name),
        );
        self.team.blueprints[&key].running =
            Some(Running { number, by, started_at: self.now, branch, began: self.number() });
        Ok(Answer::Blueprint(key))
    }

    /// Earlier runs have their records. Their tasks stay only for as long as something of them is left.
    fn forget_runs(&mut self, key: &String) {
        let is_spent = |task: &Task| {
            matches!(&task.origin, Origin::Run { blueprint, .. } if blueprint == key)
                && task.lane.is_none()
                && !self.team.has_effect(|effect| effect.is_for_lane(&task.spec.id))
        };
        for id in self.team.tasks.current().keys_where(is_spent) {
            self.team.tasks.remove(&id);
            for tab in self
                .team
                .tabs
                .current()
                .keys_where(|tab| tab.meter.attempt.as_ref().is_some_and(|(task, _)| *task == id))
            {
                let tab = &mut self.team.tabs[&tab];
                (tab.task, tab.meter.attempt) = (None, None);
            }
        }
    }

    pub(super) fn cancel_run(&mut self, by: &Author, name: &str) -> Result<Answer, Refusal> {
        let key = self.blueprint_key(name)?;
        let hint = format!("See `nightcrew blueprint history {name}`.");
        match self.team.blueprints[&key].running.as_ref().map(|running| running.number) {
            None => Err(Code::WrongStatus.because(format!("Blueprint {name} is not running."), hint)),
            Some(number) if self.is_advancing(number) => {
                Err(Code::WrongStatus.because("A part of its run is landing at this moment.", hint))
            }
            Some(_) => {
                self.end_run(&key, RunState::Cancelled, format!("by {by}"));
                Ok(Answer::Blueprint(key))
            }
        }
    }

    fn is_advancing(&self, number: u64) -> bool {
        let mut wave = self.team.waves.queue.front().into_iter().flatten();
        matches!(self.team.waves.step, WaveStep::Advancing { .. })
            && wave.any(|id| self.team.tasks[id].run_number() == Some(number))
    }

    pub(super) fn settle_runs(&mut self) {
        for key in self.team.blueprints.keys_where(|blueprint| blueprint.running.is_some()) {
            let number = self.team.blueprints[&key].running.as_ref().map_or(0, |running| running.number);
            let end = self.team.tasks_of_run(number).into_iter().find_map(|task| {
                let id = &task.spec.id;
                Some(match &task.status {
                    Status::Failed { reason } if task.is_acceptance() => {
                        (RunState::Failed, format!("its acceptance failed: {reason}"))
                    }
                    Status::Failed { reason } => (RunState::Failed, format!("{id} failed: {reason}")),
                    Status::Cancelled => (RunState::Cancelled, format!("{id} was cancelled")),
                    Status::Pending => {
                        (RunState::Cancelled, format!("the work of {} will never land", self.team.dead_need(task)?))
                    }
                    _ if !task.is_acceptance() => return None,
                    Status::Done { landing: Landing::Nothing { .. }, .. } => {
                        (RunState::Accepted, "it changed nothing".into())
                    }
                    _ if task.has_delivered() => (RunState::Accepted, prompts::status_detail(&self.team, task)),
                    _ => return None,
                })
            });
            if let Some((state, detail)) = end.filter(|_| !self.is_advancing(number)) {
                self.end_run(&key, state, detail);
            }
        }
    }

    fn end_run(&mut self, key: &String, state: RunState, detail: String) {
        let blueprint = &self.team.blueprints[key];
        let (Some(record), Some(Running { number, by, .. })) =
            (blueprints::running(&self.team, blueprint), blueprint.running.clone())
        else {
            return;
        };
        let text = format!("run {number} of Blueprint {}: {state}; {detail}", blueprint.name);
        let mut record = RunRecord { state, detail, ended_at: Some(self.now), ..record };
        for phase in
            record.phases.iter_mut().filter(|phase| !matches!(phase.status, TaskStatus::Done | TaskStatus::Failed))
        {
            let detail = if phase.attempts == 0 {
                "it was never started".into()
            } else {
                format!("it was {} when the run ended: {}", phase.status, phase.detail)
            };
            (phase.status, phase.detail, phase.stopped_at) =
                (TaskStatus::Cancelled, detail, phase.started_at.map(|_| self.now));
        }
        self.records.push(Record::Run(record));
        self.list_run_branches(|run| run == number && state != RunState::Accepted);
        for id in self.team.tasks.current().keys_where(|task| task.run_number() == Some(number) && !task.is_final()) {
            let _ = self.leave_waves(&id);
            self.transition(&id, Transition::to(Status::Cancelled, EventKind::TaskCancelled, "its run has ended"));
            self.finalize_attempt(&id, Wanted::Closed);
        }
        let blueprint = &mut self.team.blueprints[key];
        (blueprint.running, blueprint.last) = (None, Some(RunEnd { number, state, at: self.now }));
        self.event(EventKind::BlueprintEnded, &text);
        self.close_notice(&Subject::Blueprint(key.clone()));
        if state == RunState::Failed {
            self.raise_notice(Subject::Blueprint(key.clone()), prompts::run_failed(&self.team, key, &text));
        }
        match &by {
            Author::Cron(cron) => self.cron_ended(cron, state.to_string()),
            Author::Tab(_) => {
                _ = self.tell_author(&by, Author::Host, MessageKind::Blueprint, None, prompts::clipped(&text, 4000))
            }
            Author::Owner | Author::Host => {}
        }
    }

    /// Makes the branch of each such run in progress a lane, so that it is judged and listed as any other is.
    pub(super) fn list_run_branches(&mut self, is_wanted: impl Fn(u64) -> bool) {
        let runs = self.team.blueprints.values().filter_map(|blueprint| blueprint.running.clone());
        for Running { number, branch, began, .. } in runs.filter(|run| is_wanted(run.number)).collect::<Vec<_>>() {
            for id in self
                .team
                .tasks
                .current()
                .keys_where(|task| task.is_acceptance() && task.run_number() == Some(number) && !task.is_final())
            {
                let lane = Lane::new(self.team.charter.lane_path(&id), branch.clone(), began);
                self.team.tasks[&id].lane.get_or_insert(lane);
            }
        }
    }
}

fn require_no_run(blueprint: &Blueprint) -> Result<(), Refusal> {
    blueprint.running.as_ref().map_or(Ok(()), |Running { number, .. }| {
        let name = &blueprint.name;
        Err(Code::BlueprintRunning.because(
            format!("Run {number} of Blueprint {name} has not ended."),
            format!("See `nightcrew blueprint history {name}`, or end it with `nightcrew blueprint cancel {name}`."),
        ))
    })
}
