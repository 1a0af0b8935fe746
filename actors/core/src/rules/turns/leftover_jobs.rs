//! An agent that has reported, and whose turn does not end because it has left a job in the background.

use super::ending::turn_ended;
use crate::{
    api::EventKind,
    rules::{step::Step, tabs},
    state::{Activity, PairPhase, Phase, Role, Tab, TurnEnd},
};

/// After `timeouts.leftover`, counts the turn as ended and restarts the agent, which ends the job with all that it
/// started. Ending only the job would make the agent begin a turn about that.
pub fn end_jobs_after_reports(step: &mut Step) {
    let grace = step.team.config.settings.timeouts.leftover;
    for id in step.team.tabs.current().keys_where(|tab| waits_only_for_its_job(step, tab)) {
        let since = step.team.tabs[&id].live().map(|launch| launch.since);
        if since.is_some_and(|since| step.due_or_schedule(grace.after(since))) {
            let text =
                format!("left a background job after its report, which is ended after {grace} (timeouts.leftover)");
            step.tab_event(id, EventKind::JobsEnded, text);
            turn_ended(step, id, TurnEnd::Completed, String::new());
            tabs::relaunch(step, id);
        }
    }
}

fn waits_only_for_its_job(step: &Step, tab: &Tab) -> bool {
    let team = &step.team;
    let has_reported = || match tab.role {
        Role::Challenger => {
            team.plan.pair.as_ref().is_some_and(|pair| matches!(pair.phase, PairPhase::Testing | PairPhase::Review))
        }
        _ => matches!(team.task_held_by(tab).and_then(|task| task.phase()), Some(Phase::Working(Some(_)))),
    };
    tab.activity() == Some(Activity::Background)
        && tab.delivery.is_none()
        && has_reported()
        && !team.is_cut_off(tab)
        && !team.awaits_an_answer(tab)
}
