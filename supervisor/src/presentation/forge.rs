//! A Team's pull request, and an intake with its issues.

use nightcrew_core::{
    api::view::{IntakeView, PullRequestState, PullRequestView},
    state::{Budget, Measure, TokenCount},
};

use super::text::{first_line, indented, table};

pub fn pull_request(own: &PullRequestView) -> String {
    let name = match &own.url {
        Some(url) if own.state == PullRequestState::Draft => format!("Draft pull request {url}"),
        Some(url) => format!("Pull request {url}"),
        None => format!("The pull request into {} of {}", own.base, own.repository),
    };
    let issue = own.issue.map(|number| format!(" for issue {number}")).unwrap_or_default();
    format!("{name}{issue} {}", first_line(&own.detail))
}

pub fn intake(intake: &IntakeView) -> String {
    let bounds = |budget: Budget| {
        let all: Vec<String> =
            Measure::ALL.into_iter().filter_map(|measure| Some(measure.show(budget.get(measure)?))).collect();
        if all.is_empty() { "none".into() } else { all.join(", ") }
    };
    let mut lines = format!(
        "At most {} at work. Budget of each: {}. Budget of a day: {}; {} tokens and {} used in 24 hours.\n",
        nightcrew_core::counted(intake.max_teams, "Team"),
        bounds(intake.budget),
        bounds(intake.daily),
        TokenCount(intake.tokens_today),
        intake.cost_today
    );
    lines.extend(intake.trouble.iter().map(|trouble| format!("It keeps trying: {trouble}\n")));
    let has_a_queue = intake.issues.iter().any(|issue| issue.state == "queued");
    lines.extend(
        intake.obstacle.iter().filter(|_| has_a_queue).map(|obstacle| format!("The queue waits: {obstacle}.\n")),
    );
    lines += &table(intake.issues.iter().map(|issue| {
        [
            format!("#{}", issue.number),
            issue.state.clone(),
            issue.team.clone().unwrap_or_default(),
            format!("{:.50}", first_line(&issue.title)),
            issue.detail.clone(),
        ]
    }));
    format!(
        "Intake {}: issues of {}, into {}, in {}\n{}",
        intake.label,
        intake.repository,
        intake.base,
        intake.folder.display(),
        indented(&lines, 2)
    )
}

pub fn withheld_warning(variables: &[String]) -> Option<String> {
    (!variables.is_empty()).then(|| {
        format!(
            "warning: the token is in {}, which is neither stored nor given to agents. A token_command that needs it fails \
             after a restart of the daemon, so prefer one that reads a file or a keyring.",
            variables.join(", ")
        )
    })
}
