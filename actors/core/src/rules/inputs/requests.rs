//! Checks who may make a request, and hands it to its room.

use super::notice_answers::answer_notice;
use crate::{
    api::{Caller, EventKind, Request},
    refusal::{Code, Refusal},
    rules::{
        blueprints, checklists, crons, decision, go, landing, messages, oversight, permissions, plan,
        preconditions::{require_open, task_id},
        review, shells, spending, steering,
        step::{Answer, Context, Decision, Step},
        tabs, tasks, team, turns,
    },
    state::{Author, Claim, GoalState, Role, Team, Wanted},
};

/// A refused request changes nothing, except that a few refusals are themselves recorded.
pub(super) fn decide_request(
    team: &Team,
    caller: &Caller,
    request: Request,
    context: Context,
) -> Result<(Decision, Option<Answer>), Refusal> {
    let report = if let Request::Report(claim) = &request { Some(claim.clone()) } else { None };
    let mut step = decision::begin(team.clone(), context.clone());
    let refusal = match handle(&mut step, caller, request) {
        Ok(answer) => return Ok((decision::finish(step), Some(answer))),
        Err(refusal) => refusal,
    };
    let mut step = decision::begin(team.clone(), context);
    match report {
        Some(claim) => tasks::keep_refused_report(&mut step, caller, claim, &refusal),
        None if refusal.code == Code::BadVerdict => oversight::keep_refused_verdict(&mut step, &refusal),
        // Settling raises the notice about the disk, which the refusal has promised.
        None if refusal.code == Code::LowDisk => {}
        None => return Err(refusal),
    }
    Ok((Decision { reply: Err(refusal), ..decision::finish(step) }, None))
}

fn handle(step: &mut Step, caller: &Caller, request: Request) -> Result<Answer, Refusal> {
    permissions::authorize(&step.team, caller, &request)?;
    require_open(&step.team)?;
    let by = caller.author(&step.team)?;
    permissions::require_own_task(step, &by, &request)?;
    permissions::require_fitting_workflow(step, &request)?;
    match request {
        Request::Send { to, text } => messages::send(step, caller, &to, text),
        Request::PlanImport(file) => plan::import(step, caller, &file),
        Request::PlanAdopt => plan::adopt(step),
        Request::PlanApprove => plan::approve(step),
        Request::PlanPause => plan::pause(step, &by),
        Request::PlanResume => plan::resume(step, &by),
        Request::TaskAdd(fields) => plan::add_task(step, caller, *fields),
        Request::TaskEdit { id, fields } => plan::edit_task(step, caller, &task_id(step, &id)?, *fields),
        Request::TaskDispatch { id, note, canonical: false } => tasks::dispatch(step, task_id(step, &id)?, &by, note),
        Request::TaskDispatch { id, note, canonical: true } => {
            tasks::dispatch_in_place(step, task_id(step, &id)?, &by, note)
        }
        Request::TaskRespawn { id, note } => tasks::respawn(step, task_id(step, &id)?, &by, note),
        Request::TaskReassign { id, tab } => tasks::reassign(step, task_id(step, &id)?, &by, &tab),
        Request::TaskCancel { id } => review::cancel(step, task_id(step, &id)?, &by),
        Request::TaskBlock { id, reason } => review::block(step, task_id(step, &id)?, reason),
        Request::TaskComplete { id, note } => review::complete(step, task_id(step, &id)?, note),
        Request::TaskAccept { id, attempt, overriding } => {
            review::accept(step, task_id(step, &id)?, &by, attempt, overriding)
        }
        Request::TaskHold { id, reason } => review::hold(step, task_id(step, &id)?, reason),
        Request::TaskBounce { id, attempt, reason, evidence } => {
            review::bounce(step, task_id(step, &id)?, attempt, by, &reason, &evidence)
        }
        Request::TaskLand { ids } => landing::land(step, &ids),
        Request::TaskLanding { ids } => landing::read_landing(step, &ids),
        Request::Report(claim) => turns::receive_report(step, caller, Claim { at: None, ..claim }),
        Request::TabClose { tab, confirmed } => close_tab(step, &by, &tab, confirmed),
        Request::ChecklistSet { items, state } => checklists::set_items(step, caller, &items, state),
        Request::ChecklistAdd { texts } => checklists::propose_items(step, caller, texts),
        Request::ChecklistApprove { of } => checklists::amend_items(step, caller, &of, None),
        Request::ChecklistAmend { of, amendment } => checklists::amend_items(step, caller, &of, Some(amendment)),
        Request::WorkerStart(new) => tasks::start_worker(step, by, new),
        Request::GoAsk { what } => go::ask(step, caller, what),
        Request::BlueprintAdd { name, file } => blueprints::add(step, &by, name, &file),
        Request::BlueprintRun { name } => blueprints::start_run(step, by, &name),
        Request::BlueprintCancel { name } => blueprints::cancel_run(step, &by, &name),
        Request::BlueprintSwitch { name, enabled } => blueprints::set_enabled(step, &by, &name, enabled),
        Request::BlueprintRemove { name } => blueprints::remove(step, &by, &name),
        Request::TaskStart { id } => plan::start_pair_task(step, task_id(step, &id)?),
        Request::TaskVerify { id, passes, note, overriding } => {
            plan::verify_pair_task(step, task_id(step, &id)?, &by, passes, note, overriding)
        }
        Request::GoalSet { tab, text, rounds } => steering::set_goal(step, caller, &tab, text, rounds),
        Request::GoalPause { tab } => steering::set_goal_state(step, caller, &tab, GoalState::Paused),
        Request::GoalResume { tab } => steering::set_goal_state(step, caller, &tab, GoalState::Active),
        Request::GoalComplete { tab } => steering::set_goal_state(step, caller, &tab, GoalState::Complete),
        Request::GoalClear { tab } => steering::clear_goal(step, caller, &tab),
        Request::NextRun { tab, text } => steering::run_suggestion(step, &tab, text),
        Request::NextAutorun { tab, on } => steering::switch_autorun(step, &tab, on),
        Request::NextSwitch { tab, on } => steering::switch_suggestions(step, &tab, on),
        Request::MapDraw(order) => plan::order_map(step, by, order),
        Request::TabInterrupt { tab } => tabs::interrupt(step, &tab),
        Request::Budget { changes } => spending::set_budget(step, &changes),
        Request::ConfigReload => team::reload_config(step),
        Request::ConfigPropose { setup, reason } => team::propose_setup(step, &by, setup, reason),
        Request::ShellOpen(new) => shells::open_shell(step, &by, new),
        Request::ShellRun { name, command, health, wait } => {
            shells::run_in_shell(step, by, &name, command, health, wait)
        }
        Request::ShellResult { run } => shells::read_run(step, &by, run),
        Request::ShellTimeout { name, bound } => shells::set_timeout(step, &by, &name, bound),
        Request::ShellRerun { name } => shells::rerun(step, by, &name),
        Request::ShellClose { name } => shells::close_shell(step, &by, &name),
        Request::CronAdd(spec) => crons::add(step, by, *spec),
        Request::CronSwitch { name, enabled } => crons::set_enabled(step, &by, &name, enabled),
        Request::CronRemove { name } => crons::remove(step, &by, &name),
        Request::NoticeAnswer { id, choice, text } => answer_notice(step, &id, &choice, text),
        Request::CuratorRun => oversight::run_round_now(step),
        Request::CuratorMode { mode, every } => oversight::set_mode(step, mode, every),
        Request::CuratorVerdict(verdict) => oversight::give_verdict(step, verdict),
        _ => Err(Code::BadRequest.because("That request changes no Team.", "See `nightcrew --help`.")),
    }
}

fn close_tab(step: &mut Step, by: &Author, name: &str, confirmed: bool) -> Result<Answer, Refusal> {
    let id = tabs::find_closable(step, by, name, confirmed)?;
    if step.team.tabs[&id].wanted != Wanted::Closed {
        tasks::take_from_worker(step, id, by);
        tabs::close(step, id);
        if step.team.tabs[&id].role == Role::Orchestrator {
            step.event(EventKind::SeatChanged, "the owner has the Orchestrator's seat");
        }
    }
    Ok(Answer::Tab(id))
}
