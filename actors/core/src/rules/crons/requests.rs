//! Hands each of this room's requests to its rule.

use super::definitions::{add, remove, set_enabled};
use crate::{
    api::{Caller, CronRequest},
    refusal::Refusal,
    rules::step::{Answer, Step},
};

pub fn handle(step: &mut Step, caller: &Caller, request: CronRequest) -> Result<Answer, Refusal> {
    let by = caller.author(&step.team)?;
    match request {
        CronRequest::CronAdd(spec) => add(step, by, *spec),
        CronRequest::CronSwitch { name, enabled } => set_enabled(step, &by, &name, enabled),
        CronRequest::CronRemove { name } => remove(step, &by, &name),
    }
}
