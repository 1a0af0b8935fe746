//! Hands each of this room's requests to its rule.

use super::{
    approval_and_adoption::{adopt, approve},
    cartographer::order_map,
    editing::{add_task, edit_task},
    goal_and_import::import,
    pair_start_and_report::start_pair_task,
    pair_verdicts::verify_pair_task,
    pausing::{pause, resume},
};
use crate::{
    api::{Caller, PlanRequest},
    refusal::Refusal,
    rules::{
        preconditions::task_id,
        step::{Answer, Step},
    },
};

pub fn handle(step: &mut Step, caller: &Caller, request: PlanRequest) -> Result<Answer, Refusal> {
    let by = caller.author(&step.team)?;
    match request {
        PlanRequest::PlanImport(file) => import(step, caller, &file),
        PlanRequest::PlanSpec { text, now, tasks } => super::specification::set_spec(step, caller, text, now, &tasks),
        PlanRequest::PlannerStart { text, provider, model } => super::approval_and_adoption::start_planner(
            step,
            by,
            text,
            crate::state::TaskSpec { provider, model, ..Default::default() },
        ),
        PlanRequest::PlanAccount(account) => super::account::give_account(step, caller, account),
        PlanRequest::TaskRevert { id, reason } => super::reverting::revert(step, caller, &task_id(step, &id)?, reason),
        PlanRequest::WorkerSubmit { tab, id, fields } => super::editing::submit_work(step, caller, &tab, id, *fields),
        PlanRequest::PlanAdopt => adopt(step),
        PlanRequest::PlanApprove => approve(step),
        PlanRequest::PlanPause => pause(step, &by),
        PlanRequest::PlanResume => resume(step, &by),
        PlanRequest::TaskAdd(fields) => add_task(step, caller, *fields),
        PlanRequest::TaskEdit { id, fields } => edit_task(step, caller, &task_id(step, &id)?, *fields),
        PlanRequest::MapDraw(order) => order_map(step, by, order),
        PlanRequest::TaskStart { id } => start_pair_task(step, task_id(step, &id)?),
        PlanRequest::TaskVerify { id, passes, note, overriding } => {
            verify_pair_task(step, task_id(step, &id)?, &by, passes, note, overriding)
        }
    }
}
