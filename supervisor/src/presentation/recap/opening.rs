//! The opening of a Team's chapter: what the owner wants to know first.

use nightcrew_core::{
    account_in_full,
    api::view::{Delivered, GoalStanding, Remark, TeamRecap},
    counted, judgement, no_account,
    state::{Account, EarlierPlan, EarlierTask},
};

use super::section::{Clock, Entry, Section, one_line};
use crate::presentation::{account::closing_words, plan, spending, task, text::first_line};

pub fn sections(team: &TeamRecap, when: Clock) -> Vec<Section> {
    let outcome = &team.outcome;
    let undelivered = outcome.not_delivered.iter().map(|task| Entry::of_task(&task.task.0, &task.title, &task.why));
    let release = team.release.iter().filter(|release| !release.ok);
    let release = release.map(|release| Entry::of(&format!("The release gate is red.\n{}", release.note)));
    let sections = [
        verdict(team),
        Section::of(
            "Pull request",
            "",
            team.pull_request.iter().map(|own| Entry::of(&crate::presentation::forge::pull_request(own))),
        ),
        Section::of("Delivered", "good", deliveries(team, when)),
        Section::of("Not delivered", "bad", undelivered.chain(release)),
        Section::of(
            "Not tested",
            "needs",
            outcome.not_tested.iter().map(|each| remark(each, outcome.closing.account_outdated)),
        ),
        Section::of(
            "Look at first",
            "",
            outcome.look_at.iter().map(|each| remark(each, outcome.closing.account_outdated)),
        ),
        Section::of("Time and cost", "", cost(team)),
        Section::of("Sandbox", "", [Entry::of(&crate::presentation::sandbox::in_short(&team.sandbox))]),
    ];
    sections.into_iter().chain(team.earlier_plans.iter().rev().map(|plan| earlier_plan(plan, when))).flatten().collect()
}

/// The account's caveats and pointers are in the sections that they belong to.
fn verdict(team: &TeamRecap) -> Option<Section> {
    let tone = match team.outcome.verdict.standing {
        GoalStanding::Met => "good",
        GoalStanding::InDoubt => "needs",
        GoalStanding::NotMet => "bad",
        GoalStanding::Unfinished => "",
    };
    let in_words = |account: &Account| format!("{}\n{}", judgement(&account.by, account.met), account.text);
    let texts = [team.outcome.verdict.text.clone()].into_iter().chain(closing_words(&team.outcome.closing, in_words));
    Section::of("Is the goal met?", tone, texts.map(|text| Entry::of(&text)))
}

fn deliveries(team: &TeamRecap, when: Clock) -> Vec<Entry> {
    let delivery = |each: &Delivered| Entry {
        time: when(each.at),
        commit: each.merge.as_ref().map(|merge| format!("{merge:.10}")).unwrap_or_default(),
        ..Entry::of_task(&each.task.0, &each.title, &each.work)
    };
    let before = team.outcome.delivered_before;
    let before = (before > 0).then(|| format!("{} before this period.", counted(before, "task")));
    let suite = team.suite.iter().map(|suite| plan::suite(team.check.as_deref(), Some(suite)));
    let release = team.release.iter().filter(|release| release.ok).map(|_| "The release gate passed.".to_owned());
    let notes = before.into_iter().chain(suite).chain(release).map(|text| Entry::of(&text));
    team.outcome.delivered.iter().map(delivery).chain(notes).collect()
}

fn remark(remark: &Remark, is_account_outdated: bool) -> Entry {
    let age = if is_account_outdated { "(Outdated) " } else { "" };
    let author = remark.by.as_ref().map(|by| format!("{age}The {by} says: ")).unwrap_or_default();
    Entry {
        about: remark.task.as_ref().map(ToString::to_string).unwrap_or_default(),
        ..Entry::of(&format!("{author}{}", remark.text))
    }
}

fn cost(team: &TeamRecap) -> Vec<Entry> {
    let period = (team.usage != team.total.usage).then(|| format!("In this period: {}", team.usage));
    let whole = spending::summary(&team.total);
    period.iter().map(String::as_str).chain(whole.lines()).map(Entry::of).collect()
}

fn earlier_plan(plan: &EarlierPlan, when: Clock) -> Option<Section> {
    let task = |each: &EarlierTask| {
        let fate = if each.delivered { "" } else { "Not delivered: " };
        let note = each.overridden.as_ref().map(|reason| format!("\n{}", task::override_note(&one_line(reason))));
        let warnings: String = each.warnings.iter().map(|warning| format!("\nWarning from {warning}")).collect();
        Entry::of_task(&each.task.0, &each.title, &format!("{fate}{}{}{warnings}", each.text, note.unwrap_or_default()))
    };
    let words = plan.account.iter().map(account_in_full).chain(plan.last_words.as_deref().map(no_account));
    let title = format!("Earlier plan, {} at {}: {}", plan.state, when(plan.ended_at), first_line(&plan.goal));
    Section::of(title.trim_end_matches(": "), "", words.map(|text| Entry::of(&text)).chain(plan.tasks.iter().map(task)))
}
