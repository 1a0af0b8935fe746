//! Hands each of this room's requests to its rule.

use super::{curator_rounds::run_round_now, curator_verdicts::give_verdict, heartbeat_and_due_times::set_mode};
use crate::{
    api::CuratorRequest,
    refusal::Refusal,
    rules::step::{Answer, Step},
};

pub fn handle(step: &mut Step, request: CuratorRequest) -> Result<Answer, Refusal> {
    match request {
        CuratorRequest::CuratorRun => run_round_now(step),
        CuratorRequest::CuratorMode { mode, every } => set_mode(step, mode, every),
        CuratorRequest::CuratorVerdict(verdict) => give_verdict(step, verdict),
    }
}
