//! The two ways in which a report arrives: as a request, or through the holder's journal while the daemon was away.

use crate::{
    api::Caller,
    refusal::Refusal,
    rules::{
        messages, plan,
        step::{Answer, Step},
        tasks,
    },
    state::{Claim, Phase, Role},
};

pub fn receive_report(step: &mut Step, caller: &Caller, claim: Claim) -> Result<Answer, Refusal> {
    if let Some(agent) = caller.tab(&step.team)?.map(|tab| tab.id) {
        messages::withdraw_overtaken_questions(step, agent);
    }
    match caller.tab(&step.team)?.is_some_and(|tab| tab.role == Role::Challenger) {
        true => plan::report_in_pair(step, claim),
        false => tasks::store_report(step, caller, claim),
    }
}

/// The caller no longer waits, so a refusal is only recorded. Its Worker is then corrected as if it had not reported.
pub(super) fn report_from_spool(step: &mut Step, caller: &Caller, claim: Claim) {
    let task = caller.tab(&step.team).ok().flatten().and_then(|tab| step.team.task_held_by(tab));
    let is_outdated =
        matches!(task.and_then(|task| task.phase()), Some(Phase::Working(Some(newer))) if newer.at > claim.at);
    if !is_outdated && let Err(refusal) = receive_report(step, caller, claim.clone()) {
        tasks::keep_refused_report(step, caller, claim, &refusal);
    }
}
