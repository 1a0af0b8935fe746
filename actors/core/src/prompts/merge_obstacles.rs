//! What keeps an open pull request from being merged. The host merges only if nothing here does.

use super::{defusing::visible, override_of};
use crate::{
    state::{Account, CheckState, GoalMet, Hold, Lead, PlanState, PullRequest, Seen, Team},
    text::{counted, listed},
};

fn met(account: Option<&Account>) -> Option<GoalMet> {
    account?.met
}

/// A task that was cancelled or reverted is no loss only if an account has called the goal met since.
pub(super) fn has_delivered(team: &Team) -> bool {
    let is_delivered = |task| super::is_delivered(team, task);
    team.plan.state == PlanState::Complete
        && team.planned().any(is_delivered)
        && (team.planned().all(is_delivered) || met(team.current_account()) == Some(GoalMet::Yes))
}

/// Completes "it waits for".
pub(crate) fn obstacle_to_merging(team: &Team, own: &PullRequest, seen: &Seen) -> Option<String> {
    let names = |state: CheckState| listed(seen.checks_that_are(state).map(|check| visible(&check.name)));
    let has = |state: CheckState| seen.checks_that_are(state).next().is_some();
    let base = &own.forge.base;
    Some(match () {
        () if seen.lead == Lead::Local => "its newest commits to be pushed".into(),
        () if seen.lead != Lead::Neither => "a person, since its branch on the forge differs from the Team's".into(),
        () if team.plan.state != PlanState::Complete => "a person, since the plan has failed".into(),
        () if seen.hold == Some(Hold::OtherBase) => format!("a person, since its base is no longer {base}"),
        () if seen.conflicts => format!("a conflict with {base} to be resolved"),
        () if seen.own_reds().next().is_some() => format!("a fix of red checks: {}", names(CheckState::Red)),
        () if has(CheckState::Red) => {
            format!("{base}, where these checks are not green either: {}", names(CheckState::Red))
        }
        () if has(CheckState::Pending) => format!("its checks: {}", names(CheckState::Pending)),
        () if !own.remarks.is_empty() => format!("the answer to {}", counted(own.remarks.len(), "remark")),
        () if !seen.objectors.is_empty() => format!("a new review by {}", listed(&seen.objectors)),
        () if seen.checks.is_empty() => "a person to merge it, or for a first check".into(),
        () if let Some(hold) = seen.hold => match hold {
            Hold::OtherBase => unreachable!("it comes first"),
            Hold::Draft => "a person to mark it as ready".into(),
            Hold::Behind => format!("{base} to be merged into it"),
            Hold::Protection => format!("what the protection of {base} requires, such as an approval"),
            Hold::Computing => "the forge to find out whether it can be merged".into(),
        },
        () if matches!(met(team.plan.end.account.as_ref()), Some(GoalMet::Partly | GoalMet::No)) => {
            "a person to merge it, since the account does not call the goal met".into()
        }
        () if !has_delivered(team) => "a person to merge it, since not all of the plan was delivered".into(),
        () if team.planned().any(|task| override_of(task).is_some() && !team.is_reverted(task)) => {
            "a person to merge it, since a task was accepted over red checks".into()
        }
        () => return None,
    })
}
