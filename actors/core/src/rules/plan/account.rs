//! The closing account.

use crate::{
    api::{Caller, NewAccount, Refusal},
    rules::step::{Answer, Step},
};

pub(super) fn give_account(_: &mut Step, _: &Caller, _: NewAccount) -> Result<Answer, Refusal> {
    todo!()
}

pub fn follow_the_end(_: &mut Step) {}
