//! Whether a plan has met its goal: the host's verdict, and the closing account.

use nightcrew_core::{
    account_in_full,
    api::view::{ClosingView, PlanView},
    no_account,
    state::Account,
};

use super::text::indented;

/// Empty until the plan has ended.
pub fn describe(plan: &PlanView) -> String {
    let Some(verdict) = &plan.verdict else { return String::new() };
    let words = closing_words(&plan.closing, account_in_full);
    format!("Is the goal met? {}\n{}", verdict.text, indented(&words.join("\n"), 2))
}

/// Goes before an account that may describe work which is gone.
const OUTDATED: &str = "(Outdated: tasks were reverted, added or ended since.) ";

/// The account, as `in_words` gives it, and the last words that stand in for a missing or outdated one.
pub fn closing_words(closing: &ClosingView, in_words: fn(&Account) -> String) -> Vec<String> {
    let age = if closing.account_outdated { OUTDATED } else { "" };
    let account = closing.account.iter().map(|account| format!("{age}{}", in_words(account)));
    account.chain(closing.last_words.as_deref().map(no_account)).collect()
}
