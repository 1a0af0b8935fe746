//! Hands each of this room's requests to its rule.

use super::{
    dispatch::dispatch, in_canonical::dispatch_in_place, reassign::reassign, respawn::respawn,
    taskless_workers::start_worker,
};
use crate::{
    api::{Caller, DispatchRequest},
    refusal::Refusal,
    rules::{
        preconditions::task_id,
        step::{Answer, Step},
    },
};

pub fn handle(step: &mut Step, caller: &Caller, request: DispatchRequest) -> Result<Answer, Refusal> {
    let by = caller.author(&step.team)?;
    match request {
        DispatchRequest::TaskDispatch { id, note, canonical: false } => dispatch(step, task_id(step, &id)?, &by, note),
        DispatchRequest::TaskDispatch { id, note, canonical: true } => {
            dispatch_in_place(step, task_id(step, &id)?, &by, note)
        }
        DispatchRequest::TaskRespawn { id, note } => respawn(step, task_id(step, &id)?, &by, note),
        DispatchRequest::TaskReassign { id, tab } => reassign(step, task_id(step, &id)?, &by, &tab),
        DispatchRequest::WorkerLeave { tab, peer, to } => {
            crate::rules::peers::leave_for_peer(step, &by, &tab, &peer, to)
        }
        DispatchRequest::WorkerJoin { identity, worker } => {
            crate::rules::peers::join_from_peer(step, &identity, *worker)
        }
        DispatchRequest::WorkerStart(new) => start_worker(step, by, new),
    }
}
