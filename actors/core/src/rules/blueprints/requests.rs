//! Hands each of this room's requests to its rule.

use super::{
    definitions::{add, remove, set_enabled},
    runs::{cancel_run, start_run},
};
use crate::{
    api::{BlueprintRequest, Caller},
    refusal::Refusal,
    rules::step::{Answer, Step},
};

pub fn handle(step: &mut Step, caller: &Caller, request: BlueprintRequest) -> Result<Answer, Refusal> {
    let by = caller.author(&step.team)?;
    match request {
        BlueprintRequest::BlueprintAdd { name, file } => add(step, &by, name, &file),
        BlueprintRequest::BlueprintRun { name } => start_run(step, by, &name),
        BlueprintRequest::BlueprintCancel { name } => cancel_run(step, &by, &name),
        BlueprintRequest::BlueprintSwitch { name, enabled } => set_enabled(step, &by, &name, enabled),
        BlueprintRequest::BlueprintRemove { name } => remove(step, &by, &name),
    }
}
