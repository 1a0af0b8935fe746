//! Hands each of this room's requests to its rule.

use super::{
    definitions::{add, own_cron, remove, set_enabled},
    firing::fire_now,
};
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
        CronRequest::CronRun { name } => fire_now(step, &own_cron(step, &by, &name)?),
    }
}
