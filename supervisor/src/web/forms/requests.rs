//! The forms that are one request to one Team.

use nightcrew_core::api::{
    AgentRequest, BlueprintRequest, Code, CronRequest, DispatchRequest, LandingRequest, PlanRequest, Request,
    ReviewRequest, SettingsRequest, view::TeamView,
};

use super::fields::Fields;
use crate::{error::Result, presentation};

pub struct Change {
    pub request: Request,
    /// What to say afterwards.
    pub done: String,
    /// For a step that cannot be taken back: what to call it, and what it would do.
    pub question: Option<(&'static str, String)>,
}

fn change(request: impl Into<Request>, done: impl Into<String>) -> Change {
    Change { request: request.into(), done: done.into(), question: None }
}

impl Change {
    fn asking(self, verb: &'static str, text: String) -> Self {
        Self { question: Some((verb, text)), ..self }
    }
}

/// `needed_by` names the tasks that need the form's subject.
pub fn change_of(fields: &Fields, team: &TeamView, needed_by: &[String]) -> Result<Change> {
    let (subject, text) = (fields.text("subject"), fields.text("text"));
    let (id, name) = (subject.clone(), subject.clone());
    let (enabled, attempt) = (fields.is_set("enabled"), fields.parsed("attempt")?);
    let switched = format!("{subject} is {}.", presentation::text::enabled_or_disabled(enabled));
    Ok(match fields.text("do").as_str() {
        "pause" => change(PlanRequest::PlanPause, "The plan is paused."),
        "resume" => change(PlanRequest::PlanResume, "The plan goes on."),
        "approve" => change(PlanRequest::PlanApprove, "Approved.")
            .asking("approve the plan", presentation::plan::approval_question(team)),
        "land" => {
            let ids: Vec<String> = subject.split(' ').map(Into::into).collect();
            let question = presentation::plan::landing_question(team, &ids);
            change(LandingRequest::TaskLand { ids }, "The landing has begun.").asking("land", question)
        }
        "budget" => match fields.budgets()? {
            changes if changes.is_empty() => {
                return Err(Code::EmptyText.because("No budget is filled in.", "Give an amount, or none to lift one."));
            }
            changes => change(SettingsRequest::Budget { changes }, "The budget is changed."),
        },
        "send" => change(AgentRequest::Send { to: name, text }, format!("Queued for {subject}.")),
        "interrupt" => change(AgentRequest::TabInterrupt { tab: name }, "Interrupted.")
            .asking("interrupt", presentation::tab::interrupt_question(&subject)),
        "dispatch" => change(
            DispatchRequest::TaskDispatch { id, note: fields.optional("text"), canonical: false },
            format!("Dispatched {subject}."),
        ),
        "retry" => change(
            DispatchRequest::TaskRespawn { id, note: fields.optional("text") },
            format!("{subject} is tried again."),
        ),
        "accept" => change(ReviewRequest::TaskAccept { id, attempt, overriding: None }, format!("Accepted {subject}.")),
        "override" => {
            change(ReviewRequest::TaskAccept { id, attempt, overriding: Some(text) }, format!("Accepted {subject}."))
                .asking(
                    "accept over red checks",
                    format!("{subject} can then land although its checks are red. The recap will say so."),
                )
        }
        "bounce" => change(
            ReviewRequest::TaskBounce { id, attempt, reason: text, evidence: fields.text("evidence") },
            format!("Bounced {subject}."),
        ),
        "hold" => change(ReviewRequest::TaskHold { id, reason: text }, format!("{subject} is held.")),
        "cancel" => change(ReviewRequest::TaskCancel { id }, format!("Cancelled {subject}."))
            .asking("cancel the task", presentation::task::cancel_question(&subject, needed_by)),
        "revert" => change(
            PlanRequest::TaskRevert { id, reason: fields.optional("text") },
            format!("The revert of {subject} has begun."),
        )
        .asking("revert", presentation::task::revert_question(&subject, &team.destination, needed_by)),
        "switch_cron" => change(CronRequest::CronSwitch { name, enabled }, switched),
        "run_cron" => change(CronRequest::CronRun { name }, format!("{subject} has fired."))
            .asking("run", presentation::cron::run_question(team, &subject)),
        "switch_blueprint" => change(BlueprintRequest::BlueprintSwitch { name, enabled }, switched),
        "run_blueprint" => change(BlueprintRequest::BlueprintRun { name }, "It has begun.")
            .asking("run", presentation::blueprint::run_question(&subject, &team.destination)),
        "cancel_blueprint" => change(BlueprintRequest::BlueprintCancel { name }, "Cancelled.")
            .asking("end the run", presentation::blueprint::cancel_question(&subject)),
        _ => return Err(Code::BadRequest.because("The page has no such form.", "Load the page again.")),
    })
}
