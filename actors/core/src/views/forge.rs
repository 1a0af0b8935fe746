//! Builds the views of a Team's pull request and of an intake.

use jiff::Timestamp;

use super::waiting::{Until, Waiting, owner};
use crate::{
    api::view::{IntakeView, IssueView, PullRequestState, PullRequestView},
    prompts,
    state::{
        Dollars, Freshness, Hold, Intake, IssueState, LabelledIssue, Lead, Measure, MergeWhen, PullRequest,
        PullRequestEnd, Registry, Subject, Team,
    },
};

pub(super) fn pull_request(team: &Team) -> Option<PullRequestView> {
    let own = team.pull_request.as_ref()?;
    let state = match (&own.end, &own.opened) {
        (Some(PullRequestEnd::Merged(_)), _) => PullRequestState::Merged,
        (Some(PullRequestEnd::Closed), _) => PullRequestState::Closed,
        (_, None) => PullRequestState::Unopened,
        _ if own.seen.as_ref().is_some_and(|seen| seen.hold == Some(Hold::Draft))
            || matches!(own.described, Some((_, true))) =>
        {
            PullRequestState::Draft
        }
        _ => PullRequestState::Open,
    };
    let is_held_up =
        team.notices.values().any(|notice| !notice.subject.only_informs() && notice.subject != Subject::Plan);
    Some(PullRequestView {
        repository: own.forge.repository.clone(),
        base: own.forge.base.clone(),
        branch: team.config.place.destination.clone(),
        number: own.opened.as_ref().map(|opened| opened.number),
        url: own.opened.as_ref().map(|opened| opened.url.clone()),
        issue: own.issue.as_ref().map(|issue| issue.number),
        issue_url: own.issue.as_ref().map(|issue| issue.url.clone()),
        state,
        detail: standing(team, own).0,
        is_on_its_way: team.is_open() && own.end.is_none() && own.opened.is_none() && !has_nothing(own) && !is_held_up,
        fix_rounds: own.fixes.rounds,
        withheld: own.forge.withheld.keys().cloned().collect(),
    })
}

fn has_nothing(own: &PullRequest) -> bool {
    own.opened.is_none() && own.fresh().is_some_and(|seen| !seen.has_work)
}

pub(super) fn pull_request_wait(team: &Team) -> Option<Waiting> {
    let own = team.pull_request.as_ref().filter(|own| own.end.is_none() && !has_nothing(own))?;
    let (text, until) = standing(team, own);
    Some((format!("{} {text}", prompts::link(own)), until))
}

/// What the pull request waits for, as a predicate.
fn standing(team: &Team, own: &PullRequest) -> Waiting {
    let (host, forge) = (|| Until::MoveOf("host".into()), || Until::Either("forge".into(), own.next_reading));
    let seen = own.seen.as_ref().filter(|_| own.freshness == Freshness::Fresh);
    let (what, until) = match seen {
        _ if let Some(end) = &own.end => return (format!("is through: {}", prompts::forge_end(end)), host()),
        _ if !team.is_open() => return ("is not followed, since its Team is closed".into(), owner()),
        _ if let Some((trouble, retry_at)) = own.troubles.values().next() => {
            (format!("the forge: {}", trouble.failure.reason()), Until::Time(*retry_at))
        }
        _ if has_nothing(own) => return ("is not opened, since no change has landed".into(), owner()),
        _ if let Some(task) = team.merge_under_way() => (format!("task {}: {}", task.spec.id, task.spec.title), host()),
        _ if team.repository.is_in_doubt() => ("your answer about the changed repository".into(), owner()),
        None if own.opened.is_none() => ("the end of the plan".into(), host()),
        None => ("the Team's work on it".into(), host()),
        Some(seen) if own.opened.is_none() && matches!(seen.lead, Lead::Local | Lead::Neither) => {
            ("the host to open it".into(), host())
        }
        Some(seen) => {
            let merges = team.config.settings.forge.merge == MergeWhen::WhenGreen;
            let last = match &own.merge_refusal {
                _ if !merges => "a person to merge it; its checks are green".into(),
                Some(refusal) => format!("the forge to allow the merge: {refusal}"),
                None => "the host to merge it".into(),
            };
            (prompts::obstacle_to_merging(team, own, seen).unwrap_or(last), forge())
        }
    };
    (format!("waits for {what}"), until)
}

pub fn intake(intake: &Intake, registry: &Registry, all: &[&Team], now: Timestamp) -> IntakeView {
    let teams = intake.forge.teams_for_issues(all);
    let issue = |(number, issue): (&u64, &LabelledIssue)| {
        let team = teams.iter().rfind(|(_, own)| own.number == *number).map(|(team, _)| team);
        let (state, detail) = match &issue.state {
            IssueState::Queued(_) => ("queued", String::new()),
            IssueState::Taken if team.is_some_and(|team| team.is_open()) => ("taken", String::new()),
            IssueState::Taken => ("taken", "its Team has ended; label it anew for another".into()),
            IssueState::Ignored(name) => ("ignored", format!("{name} put the label on, and has no write access")),
            IssueState::Refused { reason, .. } => ("refused", reason.clone()),
        };
        IssueView {
            number: *number,
            title: issue.title.clone(),
            url: issue.url.clone(),
            state: state.into(),
            team: team.map(|team| team.config.name.clone()),
            detail,
        }
    };
    IntakeView {
        label: intake.order.label.clone(),
        folder: intake.order.place.repository.clone(),
        repository: intake.forge.repository.clone(),
        base: intake.forge.base.clone(),
        max_teams: intake.order.max_teams,
        withheld: intake.forge.withheld.keys().cloned().collect(),
        budget: intake.order.settings.budget,
        daily: intake.order.daily,
        tokens_today: intake.used_today(Measure::Tokens, now),
        cost_today: Dollars(intake.used_today(Measure::Cost, now)),
        obstacle: intake.obstacle(registry, all, now),
        trouble: intake.trouble.as_ref().map(|trouble| trouble.failure.reason().to_owned()),
        warning: None,
        needs_owner_since: intake
            .trouble
            .as_ref()
            .filter(|trouble| trouble.is_worth_a_notice())
            .map(|trouble| trouble.since),
        issues: intake.issues.iter().map(issue).collect(),
    }
}
