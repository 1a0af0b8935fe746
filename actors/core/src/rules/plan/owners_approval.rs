//! `confirm_plan`: a draft that the seat has approved is shown to the owner, and becomes active only with their answer.
//!
//! What the owner approves is what the notice shows. An agent's edit withdraws the notice, and the owner's updates it.

use super::{KEY, approval_and_adoption::activate, validation::plan_faults};
use crate::{
    api::{Code, EventKind, Refusal},
    ids::TaskId,
    limits, prompts,
    rules::{
        messages, notices, oversight,
        step::Step,
        tabs,
        tasks::{self, Transition},
    },
    state::{Approval, Author, MessageKind, PlanState, Role, Seat, Status, Subject},
};

pub(super) fn ask_for_approval(step: &mut Step) {
    if std::mem::replace(&mut step.team.plan_mut(KEY).approval, Approval::Asked) != Approval::Asked {
        step.team.plan_mut(KEY).unannounced = false;
        step.event(EventKind::PlanOffered, "the plan is shown to the owner");
        oversight::end_standstill(step);
    }
}

/// Keeps the notice open, and true, for as long as the owner's answer is awaited.
pub fn show_plan_to_owner(step: &mut Step) {
    let text = step.team.plan.awaits_the_owner().then(|| {
        let open = step.team.notices.values().find(|notice| notice.subject == Subject::Approval);
        let shown =
            open.map_or_else(|| notices::next_name(step), |notice| format!("{}.{}", step.team.config.name, notice.id));
        prompts::plan_for_approval(&step.team, &shown, &plan_faults(&step.team))
    });
    notices::keep_in_sync(step, Subject::Approval, text);
}

/// The draft is being changed. One that an agent changes, or that follows a cancelled one, has to be shown anew.
pub(super) fn draft_changes(step: &mut Step, by: &Author) {
    match step.team.plan.approval {
        Approval::Asked if *by == Author::Owner => return,
        Approval::Refused => step.team.plan_mut(KEY).state = PlanState::Draft,
        Approval::Asked | Approval::NotAsked => {}
    }
    step.team.plan_mut(KEY).approval = Approval::NotAsked;
}

pub fn approve_as_owner(step: &mut Step) -> Result<(), Refusal> {
    activate(step, " by the owner")?;
    if step.team.seat() == Seat::Agent {
        messages::tell_seat(step, Author::Owner, MessageKind::Decision, None, prompts::plan_is_approved(&step.team));
    }
    Ok(())
}

pub fn ask_for_another_draft(step: &mut Step, shown: &str, wish: String) -> Result<(), Refusal> {
    let Some(author) = step.team.plan_author() else {
        let hint = "Change it yourself, with `nightcrew plan edit`.";
        return Err(Code::NotAnAgent.because("No agent drafts this plan.", hint));
    };
    limits::require_text("change that you want", &wish, &format!("`nightcrew notice answer {shown} change TEXT`"))?;
    let is_planner = step.team.tabs[&author].role == Role::Planner;
    let plan = step.team.plan_mut(KEY);
    // The Orchestrator hears from a Planner even if that changes nothing.
    (plan.approval, plan.unannounced) = (Approval::NotAsked, is_planner);
    step.event(EventKind::QuestionAnswered, format!("The owner sent the plan back: {wish}"));
    let text = prompts::another_draft(&wish, is_planner);
    // As a plain message, so that the reply goes to the owner's inbox.
    messages::queue(step, Author::Owner, author, MessageKind::Message, None, text);
    Ok(())
}

/// Ends the plan without a turn of any agent.
pub fn cancel_draft(step: &mut Step) {
    let ids: Vec<TaskId> = step.team.currently_planned().map(|task| task.spec.id.clone()).collect();
    for id in &ids {
        let detail = "cancelled by owner, with the draft";
        tasks::transition(step, id, Transition::to(Status::Cancelled, EventKind::TaskCancelled, detail));
    }
    let plan = step.team.plan_mut(KEY);
    (plan.approval, plan.state) = (Approval::Refused, PlanState::Failed);
    step.event(EventKind::PlanFailed, "plan cancelled by the owner before it began");
    for tab in
        step.team.tabs.current().keys_where(|tab| matches!(tab.role, Role::Orchestrator | Role::Planner | Role::Lead))
    {
        tabs::tell_later(step, tab, prompts::DRAFT_IS_CANCELLED.to_owned());
    }
}
