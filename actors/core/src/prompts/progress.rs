//! Descriptions of a task's or a tab's state, shared by prompts, notices and views.

use crate::{
    api::view::TabState,
    state::{
        Acknowledgement, Activity, Down, GoState, Landing, Phase, ProviderTrouble, Status, Tab, Task, Team, Wanted,
    },
    text::listed,
};

/// The reason for the task's status, or what the task waits for.
pub(crate) fn status_detail(team: &Team, task: &Task) -> String {
    let detail = own_detail(team, task);
    match team.is_task_held_by_pause(task) && !team.spending.is_spent {
        true if detail.is_empty() => "held, since the plan is paused".into(),
        true => format!("held, since the plan is paused; {detail}"),
        false => detail,
    }
}

fn own_detail(team: &Team, task: &Task) -> String {
    match &task.status {
        Status::Pending if !team.workflow().dispatches_tasks => String::new(),
        _ if let Some(slow) = team.slow_git_of(task) => super::slow_git(slow),
        _ if team.waits_for_gates(task) => "waits until other gates have ended, of this Team or another".into(),
        Status::InProgress | Status::Done { .. } if let Some(holdup) = &task.holdup => {
            format!("waits: {}", holdup.blame.reason)
        }
        Status::InProgress | Status::Done { .. } if let Some(other) = &task.yields_to => {
            format!("lands after {other}, which is resolving a conflict in the same files")
        }
        Status::InReview { .. } if !team.workflow().checks_each_report && task.checks.is_empty() => "reported".into(),
        Status::Done { landing: Landing::Nothing { note }, .. } if !team.workflow().uses_lanes => note.clone(),
        Status::Pending if team.is_ready(task) && team.lacks_go(task) => "waits for the owner's GO".into(),
        Status::Pending if team.is_ready(task) => "ready".into(),
        Status::Pending => match team.dead_need(task) {
            Some(need) if team.find_task(&need.0).is_some_and(|need| team.is_reverted(need)) => {
                format!("needs {need}, which was reverted: `nightcrew task edit {} --needs`", task.spec.id)
            }
            Some(need) => {
                format!("needs {need}, which will never land: `nightcrew task edit {} --needs`", task.spec.id)
            }
            None => format!("waits for {}", listed(team.unmet_needs(task))),
        },
        Status::Done { landing: Landing::Unreviewed { note }, .. } => format!("nothing in its lane is merged: {note}"),
        Status::InProgress => progress(team, task).into(),
        Status::InReview { hold: Some(reason) } => format!("held: {reason}"),
        Status::InReview { hold: None } if task.is_green() => "checks are green".into(),
        Status::InReview { hold: None } => "checks are red".into(),
        Status::Done { landing: Landing::Accepted { .. }, .. } if !team.waves.holds(&task.spec.id) => {
            "accepted, not landed".into()
        }
        Status::Done { landing: Landing::Accepted { .. }, .. } => match team.waves.obstacle() {
            Some(obstacle) => format!("landing waits: {}", obstacle.reason),
            None => "landing".into(),
        },
        Status::Done { landing: Landing::Landed { merge, .. }, .. } if task.onto().is_some() => {
            format!("on its run's branch as {merge:.10}")
        }
        Status::Done { landing: Landing::Landed { merge, .. }, .. } => match team.revert_of(task) {
            Some(revert) if revert.is_final() => format!("landed as {merge:.10}, and {}", super::reverted(revert)),
            Some(revert) => format!("landed as {merge:.10}; task {} is to take it back", revert.spec.id),
            None => format!("landed as {merge:.10}"),
        },
        Status::Done { landing: Landing::Nothing { note }, .. } => format!("without a merge: {note}"),
        Status::Blocked { reason } | Status::Failed { reason } => reason.clone(),
        Status::Cancelled => String::new(),
    }
}

fn progress(team: &Team, task: &Task) -> &'static str {
    let Some(attempt) = &task.attempt else { return "" };
    match (&attempt.phase, attempt.acknowledgement) {
        _ if team.wait_of_pod(&team.tabs[&attempt.worker]).is_some() => "waits for a pod",
        (Phase::Preparing | Phase::Working(_), _) if team.is_cut_off(&team.tabs[&attempt.worker]) => {
            "its peer is unreachable"
        }
        (Phase::Preparing, _) if task.in_place.is_some() => "looking at canonical",
        (Phase::Preparing, _) if team.awaits_its_warm_lane(task) => "waits for a warm lane that is nearly ready",
        (Phase::Preparing, _) => "preparing its lane",
        _ if let Some(review) = task.pending_review() => {
            if review.has_reviewer {
                "a second reviewer reads its changes"
            } else {
                "waits for a second reviewer"
            }
        }
        (Phase::Checking(_), _) => "gates are running",
        _ if team.tabs[&attempt.worker].down == Some(Down::Parked) => "its Worker is lost",
        _ if matches!(team.tabs[&attempt.worker].down, Some(Down::AwaitsRoom(_))) => "its peer is full",
        _ if team.tabs[&attempt.worker].down.is_some() => "its Worker starts after a wait",
        _ if team.spending.is_spent => "the budget is spent",
        _ if tab_state(team, &team.tabs[&attempt.worker]) == TabState::Limited => {
            match team.spending.limits[&team.tabs[&attempt.worker].provider].trouble {
                ProviderTrouble::UsageLimit => "waits for a usage limit to reset",
                ProviderTrouble::Outage => "waits for its provider, which is overloaded or unreachable",
                ProviderTrouble::Account => "waits for its provider's login or balance",
            }
        }
        _ if team.tabs[&attempt.worker].activity() == Some(Activity::Waiting) => "its Worker waits for the owner",
        _ if attempt.watch.is_due => "its changes are being looked at",
        _ if task.spec.run.is_none() && team.gos_for(task).any(|go| go.state == GoState::Asked) => {
            "its Worker waits for a GO"
        }
        _ if team.waits_on_a_question(task) => "its Worker waits for the owner's answer",
        _ if task.spec.run.is_some() => "its command is running",
        (Phase::Working(Some(_)), _) => "reported; its turn has not ended",
        (_, Acknowledgement::Overdue) => "unconfirmed",
        (_, Acknowledgement::Awaited { .. }) => "the brief is queued",
        _ if team.tabs[&attempt.worker].activity() == Some(Activity::Idle) => {
            match team.queued_for(attempt.worker).next().map(|message| message.kind) {
                Some(crate::state::MessageKind::Bounce) => "bounced; its Worker is about to get it back",
                Some(_) => "its Worker is about to get a message",
                None => "its Worker is idle",
            }
        }
        _ if team.curator.efforts.get(&task.spec.id).is_some_and(|effort| effort.next_alert.is_some()) => {
            "working, far past the usual time or tokens"
        }
        (_, Acknowledgement::Given) => "working",
    }
}

pub(crate) fn tab_state(team: &Team, tab: &Tab) -> TabState {
    match (&tab.launch, &tab.down) {
        (Some(_), _) if team.is_cut_off(tab) => TabState::Unknown,
        (Some(launch), _) => match launch.activity {
            Activity::Starting => TabState::Starting,
            Activity::Idle if tab.shell.is_none() && team.spending.limited_until(&tab.provider).is_some() => {
                TabState::Limited
            }
            Activity::Idle => TabState::Idle,
            Activity::Working | Activity::Background => TabState::Working,
            Activity::Waiting => TabState::Waiting,

            Activity::Unknown => TabState::Unknown,
        },
        (None, _) if tab.wanted == Wanted::Closed => TabState::Stopped,
        (None, Some(Down::Until(_) | Down::Parked)) => TabState::Lost,
        (None, Some(Down::Stopped)) => TabState::Stopped,
        (None, None | Some(Down::AwaitsRoom(_))) => TabState::Starting,
    }
}
