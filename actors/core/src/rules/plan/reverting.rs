//! Taking a landed task back.

use crate::{
    api::{Caller, Refusal},
    ids::TaskId,
    rules::step::{Answer, Step},
};

pub(super) fn revert(_: &mut Step, _: &Caller, _: &TaskId, _: Option<String>) -> Result<Answer, Refusal> {
    todo!()
}

pub fn advance_reverts(_: &mut Step) {}
