//! A pair's challenger has full access. The owner confirms that when making the pair, and it is checked again before
//! each plan is delivered.

use super::pair_plan_delivery_and_review::{current_phase, pair_mut};
use crate::{
    api::{EventKind, NewTeam},
    ids::TabId,
    input::ProgramFailure,
    prompts,
    refusal::{Code, Refusal},
    rules::{messages, notices, step::Step, tabs},
    state::{Approvals, Author, Effect, MessageKind, PairPhase, PlanState, Role, Subject, TabAction},
};

pub(super) fn is_checking_access(step: &Step) -> bool {
    step.team.has_effect(|effect| matches!(effect, Effect::Tab { action: TabAction::CheckAccess, .. }))
}

pub fn access_checked(step: &mut Step, challenger: TabId, result: Result<(), ProgramFailure>) {
    if current_phase(step) != Some(&PairPhase::Undelivered { error: None })
        || step.team.plan.state != PlanState::Active
        || step.team.tabs[&challenger].live().is_none()
    {
        return;
    }
    if let Err(ProgramFailure(why)) = result {
        let text = format!(
            "The plan is not delivered, since the challenger lacks full access: {why}\nWith retry it is started again, in its conversation."
        );
        pair_mut(step).phase = PairPhase::Undelivered { error: Some(why) };
        return notices::raise(step, Subject::Access, text);
    }
    pair_mut(step).phase = PairPhase::Executing;
    if let Some(first) = step.team.plan_in_order().first().map(|task| task.spec.id.clone()) {
        super::pair_checks::take_snapshot(step, first);
    }
    step.event(EventKind::PlanDelivered, "the plan goes to the challenger");
    messages::queue(
        step,
        Author::Tab(Role::Lead.to_string()),
        challenger,
        MessageKind::Plan,
        None,
        prompts::pair_plan(&step.team),
    );
}

pub fn check_access_again(step: &mut Step) {
    pair_mut(step).phase = PairPhase::Undelivered { error: None };
    step.team
        .open_tab_with_role(Role::Challenger)
        .map(|tab| tab.id)
        .into_iter()
        .for_each(|id| tabs::relaunch(step, id));
}

pub fn require_full_access(new: &NewTeam) -> Result<(), Refusal> {
    let provider = new.settings.provider_for(Role::Challenger, None).0;
    if new.settings.providers.get(&provider).is_some_and(|provider| provider.approvals == Approvals::Ask) {
        let hint = "Give it another: `nightcrew run GOAL --pair --worker-provider NAME`.";
        return Err(Code::NoFullAccess.because(
            format!("A challenger asks for no approval, and the provider {provider} has approvals = \"ask\"."),
            hint,
        ));
    }
    if new.full_access {
        return Ok(());
    }
    Err(Code::NeedsConfirmation.because(
        format!(
            "A pair's challenger works in {} itself, with full access to this machine, and asks for no approval.",
            new.place.repository.display()
        ),
        "Confirm with `nightcrew run GOAL --pair --yes`.",
    ))
}
