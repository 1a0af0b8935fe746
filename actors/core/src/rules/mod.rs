//! The rules. Each file adds the methods for one topic to [`Step`], the decision in the making.
//!
//! An input first changes what is wanted or known. [`Step::settle`] then derives all that follows from the state
//! alone, which is why start-up needs nothing but a tick.

mod answering;
pub(crate) mod authority;
mod blueprints;
mod boundaries;
mod budgets;
mod canonical;
pub(crate) mod checklists;
mod checks;
pub(crate) mod closing;
mod command_tasks;
mod commands;
mod config;
mod conflicts;
pub(crate) mod crons;
mod curator;
mod deaths;
mod delivery;
mod disk;
mod dispatch;
mod duties;
pub(crate) mod founding;
mod go;
mod goals;
mod holdups;
mod landing;
mod lanes;
mod launches;
pub(crate) mod map;
mod messages;
mod metering;
mod notices;
mod pairs;
mod planning;
mod progress;
pub(crate) mod remote;
mod reports;
mod review;
mod ruling;
mod shells;
mod step;
mod suggestions;
pub mod transfer;
mod turns;
pub(crate) mod usage_limits;
pub(crate) mod validation;
pub(crate) mod watchdog;

use jiff::Timestamp;
use nightcrew_schedules::Moment;
use serde_json::Value;

use self::{authority::Caller, step::Step};
use crate::{
    api::{Code, Event, Refusal, Reply, Request, query, steering, view::EditedPlan},
    effect::{Effect, Outcome},
    ids::{EffectId, NoticeId, TabId, TaskId},
    input::Input,
    state::{Claim, GoalState, Record, Team},
};

/// Looks a time zone up by name, which takes the system's database.
pub type Zones = fn(&str) -> Option<jiff::tz::TimeZone>;

/// What a decision may know of the world outside its Team.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    /// For the record, and for crons. No deadline is taken from it.
    pub now: Timestamp,
    pub awake: Moment,
    /// Fresh random bits, from which nonces and session ids are made.
    pub entropy: u128,
    /// Agents of the daemon's other Teams.
    pub other_agents: usize,
    /// On the disk that holds the lanes, in MiB.
    pub free_disk: u64,
    pub zones: Zones,
}

/// To be stored whole, in one transaction, before anyone acts on it.
#[derive(Clone, Debug)]
pub struct Decision {
    /// The next state, with its notices and pending effects.
    pub team: Team,
    pub events: Vec<Event>,
    pub records: Vec<Record>,
    pub reply: Reply,
    /// When the Team next needs a tick.
    pub wake_at: Option<Moment>,
}

/// What a request is answered with. Views are taken once the state has settled.
enum Answer {
    Plan,
    Curator,
    Team,
    Blueprint(String),
    Goal(TabId),
    Next(TabId),
    EditedPlan,
    Spending,
    Task(TaskId),
    Tab(TabId),
    Value(Value),
}

pub fn decide(team: &Team, input: Input, context: Context) -> Result<Decision, Refusal> {
    let mut step = Step::new(team.clone(), context);
    let mut answer = Answer::Value(Value::Null);
    match input {
        Input::Request { caller, request } => {
            let claim = if let Request::Report(claim) = &request { Some(claim.clone()) } else { None };
            match (step.request(&caller, request), claim) {
                (Ok(given), _) => answer = given,
                (Err(refusal), Some(claim)) => {
                    let mut step = Step::new(team.clone(), context);
                    step.keep_refused_report(&caller, claim, &refusal);
                    return Ok(step.finish(Err(refusal)));
                }
                (Err(refusal), None) if refusal.code == Code::BadVerdict => {
                    let mut step = Step::new(team.clone(), context);
                    step.keep_refused_verdict(&refusal);
                    return Ok(step.finish(Err(refusal)));
                }
                // The refusal itself changes nothing, but the owner has to hear of its cause.
                (Err(refusal), None) if refusal.code == Code::LowDisk => {
                    return Ok(Step::new(team.clone(), context).finish(Err(refusal)));
                }
                (Err(refusal), None) => return Err(refusal),
            }
        }
        Input::Done { effect, outcome } => step.effect_done(effect, outcome),
        Input::Fact { tab, launch, cursor, fact } => step.observe(tab, &launch, cursor, fact),
        Input::CleanLanes { checkout } => step.clean_lanes(checkout),
        Input::Surroundings { config, missing_program } => step.observe_surroundings(config, missing_program),
        Input::Tick => {}
    }
    Ok(step.finish(Ok(answer)))
}

impl Step {
    fn request(&mut self, caller: &Caller, request: Request) -> Result<Answer, Refusal> {
        authority::authorize(&self.team, caller, &request)?;
        closing::require_open(&self.team)?;
        let by = caller.author(&self.team)?;
        self.require_own_task(&by, &request)?;
        self.require_fitting(&request)?;
        match request {
            Request::Send { to, text } => self.send(caller, &to, text),
            Request::PlanImport(file) => self.import_plan(caller, &file),
            Request::PlanAdopt => self.adopt_plan(),
            Request::PlanApprove => self.approve_plan(),
            Request::PlanPause => self.pause_plan(&by),
            Request::PlanResume => self.resume_plan(&by),
            Request::TaskAdd(fields) => self.add_task(caller, *fields),
            Request::TaskEdit { id, fields } => self.edit_task(caller, &self.task_id(&id)?, *fields),
            Request::TaskDispatch { id, note, canonical: false } => self.dispatch(self.task_id(&id)?, &by, note),
            Request::TaskDispatch { id, note, canonical: true } => {
                self.dispatch_in_place(self.task_id(&id)?, &by, note)
            }
            Request::TaskRespawn { id, note } => self.respawn(self.task_id(&id)?, &by, note),
            Request::TaskReassign { id, tab } => self.reassign(self.task_id(&id)?, &by, &tab),
            Request::TaskCancel { id } => self.cancel(self.task_id(&id)?, &by),
            Request::TaskBlock { id, reason } => self.block(self.task_id(&id)?, reason),
            Request::TaskComplete { id, note } => self.complete(self.task_id(&id)?, note),
            Request::TaskAccept { id, attempt, overriding } => {
                self.accept(self.task_id(&id)?, &by, attempt, overriding)
            }
            Request::TaskHold { id, reason } => self.hold(self.task_id(&id)?, reason),
            Request::TaskBounce { id, attempt, reason, evidence } => {
                self.bounce(self.task_id(&id)?, attempt, by, &reason, &evidence)
            }
            Request::TaskLand { ids } => self.land(&ids),
            Request::TaskLanding { ids } => self.read_landing(&ids),
            Request::Report(claim) => self.report(caller, Claim { at: None, ..claim }),
            Request::TabClose { tab, confirmed } => self.close_tab(&by, &tab, confirmed),
            Request::ChecklistSet { items, state } => self.set_items(caller, &items, state),
            Request::ChecklistAdd { texts } => self.propose_items(caller, texts),
            Request::ChecklistApprove { of } => self.amend_items(caller, &of, None),
            Request::ChecklistAmend { of, amendment } => self.amend_items(caller, &of, Some(amendment)),
            Request::WorkerStart(new) => self.start_worker(by, new),
            Request::GoAsk { what } => self.ask_for_go(caller, what),
            Request::BlueprintAdd { name, file } => self.add_blueprint(&by, name, &file),
            Request::BlueprintRun { name } => self.run_blueprint(by, &name),
            Request::BlueprintCancel { name } => self.cancel_run(&by, &name),
            Request::BlueprintSwitch { name, enabled } => self.switch_blueprint(&by, &name, enabled),
            Request::BlueprintRemove { name } => self.remove_blueprint(&by, &name),
            Request::TaskStart { id } => self.start_task(self.task_id(&id)?),
            Request::TaskVerify { id, passes, note, overriding } => {
                self.verify(self.task_id(&id)?, &by, passes, note, overriding)
            }
            Request::GoalSet { tab, text, rounds } => self.set_goal(caller, &tab, text, rounds),
            Request::GoalPause { tab } => self.move_goal(caller, &tab, GoalState::Paused),
            Request::GoalResume { tab } => self.move_goal(caller, &tab, GoalState::Active),
            Request::GoalComplete { tab } => self.move_goal(caller, &tab, GoalState::Complete),
            Request::GoalClear { tab } => self.clear_goal(caller, &tab),
            Request::NextRun { tab, text } => self.run_suggestion(&tab, text),
            Request::NextAutorun { tab, on } => self.switch_autorun(&tab, on),
            Request::NextSwitch { tab, on } => self.switch_suggestions(&tab, on),
            Request::MapDraw(order) => self.order_map(by, order),
            Request::TabInterrupt { tab } => self.interrupt(&tab),
            Request::Budget { changes } => self.set_budget(&changes),
            Request::ConfigReload => self.reload_config(),
            Request::ConfigPropose { setup, reason } => self.propose_setup(&by, setup, reason),
            Request::ShellOpen(new) => self.open_shell(&by, new),
            Request::ShellRun { name, command, health, wait } => self.run_in_shell(by, &name, command, health, wait),
            Request::ShellResult { run } => self.read_run(&by, run),
            Request::ShellTimeout { name, bound } => self.set_bound(&by, &name, bound),
            Request::ShellRerun { name } => self.rerun(by, &name),
            Request::ShellClose { name } => self.close_shell(&by, &name),
            Request::CronAdd(spec) => self.add_cron(by, *spec),
            Request::CronSwitch { name, enabled } => self.switch_cron(&by, &name, enabled),
            Request::CronRemove { name } => self.remove_cron(&by, &name),
            Request::NoticeAnswer { id, choice, text } => self.answer_notice(&id, &choice, text),
            Request::CuratorRun => self.run_round(),
            Request::CuratorMode { mode, every } => self.set_oversight(mode, every),
            Request::CuratorVerdict(verdict) => self.give_verdict(verdict),
            _ => Err(Code::BadRequest.because("That request changes no Team.", "See `nightcrew --help`.")),
        }
    }

    fn task_id(&self, id: &str) -> Result<TaskId, Refusal> {
        Ok(self.team.task_named(id)?.spec.id.clone())
    }

    fn effect_done(&mut self, id: EffectId, outcome: Outcome) {
        let Some(pending) = self.team.effects.remove(&id).filter(|pending| !pending.abandoned) else { return };
        match pending.effect {
            Effect::Tab { tab, launch, action } => self.tab_action_done(tab, &launch, &action, outcome),
            Effect::Lane { task, action, .. } => self.lane_action_done(&task, action, outcome),
            Effect::PrepareCanonical => self.canonical_prepared(outcome),
            Effect::Stage { check, .. } => self.wave_staged(check, outcome),
            Effect::ReadTip => self.tip_read(outcome),
            Effect::Advance { .. } => self.wave_advanced(outcome),
            Effect::ReleaseGate { .. } => self.release_gate_ran(outcome),
            Effect::Test { .. } => self.reports_tested(outcome),
            Effect::RemoveStage => self.team.waves.stage_used = false,
            Effect::RemoveCanonical => self.canonical_removed(outcome),
            Effect::Notify { notice, .. } => self.notified(notice, &outcome),
            Effect::Forget { .. } => {}
        }
    }

    /// One rule's step can give another something to do, so they run until a round adds nothing.
    fn settle(&mut self) {
        if !self.team.is_open() {
            return self.settle_closing();
        }
        loop {
            let before = (self.team.counter, self.events.len());
            self.wake_at = None;
            self.settle_budget();
            self.settle_peers();
            self.drop_stale_rounds();
            self.end_rests();
            self.settle_limits();
            self.settle_disk();
            self.settle_canonical();
            self.settle_runs();
            self.settle_gos();
            self.settle_surroundings();
            self.settle_holdups();
            self.settle_yields();
            self.settle_rules();
            self.settle_waves();
            self.settle_announcement();
            self.settle_crons();
            self.settle_launches();
            self.settle_shells();
            self.settle_lanes();
            self.settle_acknowledgements();
            self.settle_ending();
            self.settle_pair();
            self.settle_deliveries();
            self.settle_suggestions();
            self.settle_stuck();
            self.settle_lull();
            self.settle_oversight();
            self.settle_pushes();
            if before == (self.team.counter, self.events.len()) {
                return;
            }
        }
    }

    fn finish(mut self, answer: Result<Answer, Refusal>) -> Decision {
        self.settle();
        let team = &self.team;
        let reply = answer.map(|answer| match answer {
            Answer::Plan => json(query::plan(team)),
            Answer::Team => json(query::team(team, self.awake)),
            Answer::Blueprint(key) => json(crate::api::blueprints::view(team, &team.blueprints[&key])),
            Answer::Goal(id) => json(steering::goal(team, &team.tabs[&id]).ok()),
            Answer::Next(id) => json(steering::next(team, &team.tabs[&id])),
            Answer::Spending => json(crate::api::spending::SpendingView::of(team, self.awake)),
            Answer::Curator => json(query::curator(team)),
            Answer::EditedPlan => json(EditedPlan { plan: query::plan(team), faults: validation::plan_faults(team) }),
            Answer::Task(id) => json(query::task(team, &team.tasks[&id])),
            Answer::Tab(id) => json(query::tab(team, &team.tabs[&id])),
            Answer::Value(value) => value,
        });
        self.team.archive_what_is_finished();
        Decision { team: self.team, events: self.events, records: self.records, reply, wake_at: self.wake_at }
    }

    fn notice_id(&self, shown: &str) -> Option<NoticeId> {
        let number = shown.rsplit('.').next()?.parse().ok().map(NoticeId)?;
        self.team.notices.get(&number).map(|notice| notice.id)
    }
}

fn json(view: impl serde::Serialize) -> Value {
    serde_json::to_value(view).expect("views hold only what arrived as JSON")
}
