//! Checks who may make a request, and hands it to its room.

use super::notice_answers::answer_notice;
use crate::{
    api::{AgentRequest, Caller, EventKind, SettingsRequest, TeamChange},
    refusal::{Code, Refusal},
    rules::{
        blueprints, checklists, crons, decision, forge, go, landing, messages, oversight, permissions, plan,
        preconditions::require_open,
        review, shells, spending, steering,
        step::{Answer, Context, Decision, Step},
        tabs, tasks, team, turns,
    },
    state::{Author, Claim, Role, Team, Wanted},
};

/// A refused request changes nothing, except that a few refusals are themselves recorded.
pub(super) fn decide_request(
    team: &Team,
    caller: &Caller,
    mut request: TeamChange,
    context: Context,
) -> Result<(Decision, Option<Answer>), Refusal> {
    let mut step = decision::begin(team.clone(), context.clone());
    if !matches!(caller, Caller::Owner) {
        super::redaction::redact_request(&step, &mut request);
    }
    let report = if let TeamChange::Agent(AgentRequest::Report(claim)) = &request { Some(claim.clone()) } else { None };
    let refusal = match handle(&mut step, caller, request) {
        Ok(answer) => return Ok((decision::finish(step), Some(answer))),
        Err(refusal) => refusal,
    };
    let mut step = decision::begin(team.clone(), context);
    match report {
        Some(claim) => tasks::keep_refused_report(&mut step, caller, claim, &refusal),
        None if refusal.code == Code::BadVerdict => oversight::keep_refused_verdict(&mut step, &refusal),
        // The refusal says that the owner has a notice about the disk, and settling raises it.
        None if refusal.code == Code::LowDisk => {}
        None => return Err(refusal),
    }
    Ok((Decision { reply: Err(refusal), ..decision::finish(step) }, None))
}

fn handle(step: &mut Step, caller: &Caller, request: TeamChange) -> Result<Answer, Refusal> {
    permissions::authorize_change(&step.team, caller, &request)?;
    require_open(&step.team)?;
    let by = caller.author(&step.team)?;
    permissions::require_own_task(step, &by, &request)?;
    permissions::require_fitting_workflow(step, &request)?;
    permissions::require_owners_approval(step, &by, &request)?;
    match request {
        TeamChange::Plan(request) => plan::handle(step, caller, request),
        TeamChange::Dispatch(request) => tasks::handle(step, caller, request),
        TeamChange::Review(request) => review::handle(step, caller, request),
        TeamChange::Landing(request) => landing::handle(step, request),
        TeamChange::Forge(request) => forge::handle(step, request),
        TeamChange::Checklist(request) => checklists::handle(step, caller, request),
        TeamChange::Blueprint(request) => blueprints::handle(step, caller, request),
        TeamChange::Cron(request) => crons::handle(step, caller, request),
        TeamChange::Shell(request) => shells::handle(step, caller, request),
        TeamChange::Steering(request) => steering::handle(step, caller, request),
        TeamChange::Curator(request) => oversight::handle(step, request),
        TeamChange::Agent(request) => handle_agent(step, caller, request),
        TeamChange::Settings(request) => handle_settings(step, caller, request),
    }
}

fn handle_agent(step: &mut Step, caller: &Caller, request: AgentRequest) -> Result<Answer, Refusal> {
    let by = caller.author(&step.team)?;
    match request {
        AgentRequest::Send { to, text } => messages::send(step, caller, &to, text),
        AgentRequest::Report(claim) => turns::receive_report(step, caller, Claim { at: None, ..claim }),
        AgentRequest::Ask { text, choices } => messages::ask(step, caller, text, choices),
        AgentRequest::GoAsk { what } => go::ask(step, caller, what),
        AgentRequest::TabClose { tab, confirmed } => close_tab(step, &by, &tab, confirmed),
        AgentRequest::TabInterrupt { tab } => tabs::interrupt(step, &tab),
    }
}

fn handle_settings(step: &mut Step, caller: &Caller, request: SettingsRequest) -> Result<Answer, Refusal> {
    let by = caller.author(&step.team)?;
    match request {
        SettingsRequest::Budget { changes } => spending::set_budget(step, &changes),
        SettingsRequest::NextModel { provider, model } => team::choose_suggestion_model(step, provider, model),
        SettingsRequest::ConfigReload => team::reload_config(step),
        SettingsRequest::ConfigPropose { setup, reason } => team::propose_setup(step, &by, setup, reason),
        SettingsRequest::NoticeAnswer { id, choice, text } => answer_notice(step, &id, &choice, text),
    }
}

fn close_tab(step: &mut Step, by: &Author, name: &str, confirmed: bool) -> Result<Answer, Refusal> {
    let id = tabs::find_closable(step, by, name, confirmed)?;
    if step.team.tabs[&id].wanted != Wanted::Closed {
        tasks::take_from_worker(step, id, by);
        tabs::close(step, id);
        if step.team.tabs[&id].role == Role::Orchestrator {
            step.event(EventKind::SeatChanged, "the owner has the Orchestrator's seat");
        }
    }
    Ok(Answer::Tab(id))
}
