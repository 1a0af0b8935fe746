//! Hands each of this room's requests to its rule.

use super::{
    accept_and_hold::{accept, hold},
    bounce::bounce,
    complete_block_cancel::{block, cancel, complete},
};
use crate::{
    api::{Caller, ReviewRequest},
    refusal::Refusal,
    rules::{
        preconditions::task_id,
        step::{Answer, Step},
    },
};

pub fn handle(step: &mut Step, caller: &Caller, request: ReviewRequest) -> Result<Answer, Refusal> {
    let by = caller.author(&step.team)?;
    match request {
        ReviewRequest::TaskAccept { id, attempt, overriding } => {
            accept(step, task_id(step, &id)?, &by, attempt, overriding)
        }
        ReviewRequest::TaskHold { id, reason } => hold(step, task_id(step, &id)?, reason),
        ReviewRequest::TaskBounce { id, attempt, reason, evidence } => {
            bounce(step, task_id(step, &id)?, attempt, by, &reason, &evidence)
        }
        ReviewRequest::TaskComplete { id, note } => complete(step, task_id(step, &id)?, note),
        ReviewRequest::TaskBlock { id, reason } => block(step, task_id(step, &id)?, reason),
        ReviewRequest::TaskCancel { id } => cancel(step, task_id(step, &id)?, &by),
    }
}
