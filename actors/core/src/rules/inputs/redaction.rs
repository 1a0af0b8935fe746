//! Takes secrets out of what agents write, as it comes in, so that no row, view, page or notice can hold them.
//!
//! Commands, the plan, bounces and messages to an agent have to stay whole, since they are run or obeyed. They are
//! redacted where the host quotes them to a person: in an event, a notice, the inbox, the recap or a commit's subject.
//! A turn's reply is redacted in `turns/ending.rs`, and a command's output where the command runs.

use crate::{
    api::{AgentRequest, ChecklistRequest, CuratorRequest, PlanRequest, ReviewRequest, SettingsRequest, TeamChange},
    rules::step::Step,
};

pub(super) fn redact_request(step: &Step, request: &mut TeamChange) {
    for text in prose_in(request) {
        *text = step.redacted(text);
    }
}

fn prose_in(request: &mut TeamChange) -> Vec<&mut String> {
    use PlanRequest::*;
    use ReviewRequest::*;
    match request {
        TeamChange::Agent(AgentRequest::Report(claim)) => vec![&mut claim.summary],
        TeamChange::Agent(AgentRequest::GoAsk { what }) => vec![what],
        TeamChange::Agent(AgentRequest::Ask { text, choices }) => [text].into_iter().chain(choices).collect(),
        TeamChange::Plan(PlanAccount(account)) => {
            [&mut account.text].into_iter().chain(&mut account.caveats).chain(&mut account.look_at).collect()
        }
        TeamChange::Plan(TaskRevert { reason, .. }) => reason.iter_mut().collect(),
        TeamChange::Review(TaskHold { reason, .. } | TaskBlock { reason, .. } | TaskComplete { note: reason, .. }) => {
            vec![reason]
        }

        TeamChange::Review(TaskAccept { overriding, .. }) => overriding.iter_mut().collect(),
        TeamChange::Plan(TaskVerify { note, overriding, .. }) => note.iter_mut().chain(overriding).collect(),
        TeamChange::Curator(CuratorRequest::CuratorVerdict(verdict)) => {
            verdict.text.iter_mut().chain(&mut verdict.why).collect()
        }
        TeamChange::Checklist(ChecklistRequest::ChecklistAdd { texts }) => texts.iter_mut().collect(),
        TeamChange::Settings(SettingsRequest::ConfigPropose { reason, .. }) => reason.iter_mut().collect(),
        _ => Vec::new(),
    }
}
