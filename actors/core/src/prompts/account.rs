//! The closing account in words: the request for it, and what the owner is told when a plan ends.

use super::{block_quoted, clipped, verdict};
use crate::state::{Account, GoalMet, Team, UsageView};

/// Characters of an account that the message about a plan's end quotes, so that the lines after it fit into a push.
const PUSHED_ACCOUNT: usize = 2000;

pub(crate) const ASK_FOR_ACCOUNT: &str = "The plan is complete. Give the owner your closing account, and end your turn: \
    `nightcrew plan account TEXT --met yes --caveat TEXT --look-at TEXT`. Use --met partly or --met no where that is the truth.";

/// Who says what about the goal, as a sentence.
pub fn judgement(by: &str, met: Option<GoalMet>) -> String {
    match met {
        Some(GoalMet::Yes) => format!("The {by} says that the goal is met."),
        Some(GoalMet::Partly) => format!("The {by} says that the goal is partly met."),
        Some(GoalMet::No) => format!("The {by} says that the goal is not met."),
        None => format!("The {by} gave this account."),
    }
}

pub fn account_in_full(account: &Account) -> String {
    let caveats = account.caveats.iter().map(|caveat| format!("\nCaveat: {caveat}"));
    let pointers = account.look_at.iter().map(|pointer| format!("\nLook at first: {pointer}"));
    format!("{}\n{}{}", judgement(&account.by, account.met), account.text, caveats.chain(pointers).collect::<String>())
}

pub fn no_account(last_words: &str) -> String {
    format!(
        "No closing account was given at the end. The last turn ended with these words:\n{}",
        block_quoted(last_words)
    )
}

/// What the notify command gets when a plan has ended. `failure` is the text of the notice about a failed plan.
pub(crate) fn plan_ended(team: &Team, failure: Option<&str>) -> String {
    let opening = match failure {
        Some(failure) => clipped(failure, PUSHED_ACCOUNT / 2),
        None if team.plan.state.has_ended() => format!("The plan has ended as {}.", team.plan.state),
        None => "The Team is closed.".to_owned(),
    };
    let account = team.current_account().map(account_in_full).or_else(|| {
        let earlier = team.plan.end.account.iter().map(|account| format!("(Outdated) {}", account_in_full(account)));
        Some(earlier.chain(team.words_in_place_of_account().map(no_account)).collect::<Vec<_>>().join("\n"))
            .filter(|words| !words.is_empty())
    });
    format!(
        "{opening}\nIs the goal met? {}\n{}Used: {}.\nThe whole story: `nightcrew recap --team {}`",
        verdict(team).text,
        account.map(|account| clipped(&account, PUSHED_ACCOUNT) + "\n").unwrap_or_default(),
        UsageView::from(team.spending.total()),
        team.config.name
    )
}
