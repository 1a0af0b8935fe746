//! What the host says in its oversight: heartbeats, blockers, and a plan that stands still.

use super::{block_quoted, board, listed};
use crate::state::{Tab, Team};

pub(crate) fn standstill_reminder(team: &Team) -> String {
    let step = match team.plan.pair.as_ref().map(|pair| &pair.phase) {
        Some(crate::state::PairPhase::Review) => "Give your verdicts: `nightcrew task verify ID --pass`, or --fail.",
        _ => "Take the next step.",
    };
    format!(
        "Nothing is running, and the plan is not finished. {step} If only the owner can help, say what \
         you need with `nightcrew send owner TEXT`.\n\n{}",
        board(team)
    )
}

pub(crate) fn standstill_notice(team: &Team, manager: &Tab) -> String {
    let (name, tab) = (&team.config.name, &manager.name);
    format!(
        "The plan stands still and needs you. See what {tab} last said with `nightcrew tab turns {tab} --team {name}`, \
         and answer with `nightcrew send {tab} TEXT --team {name}`.\n{}",
        board(team)
    )
}

pub(crate) fn no_verdict(fault: Option<&str>) -> String {
    format!(
        "{} This is your one correction. Give a verdict now, such as `nightcrew curator verdict ok --next 60m`, and end \
         your turn.",
        fault.map_or("Your turn ended without a verdict.".to_owned(), |fault| format!(
            "Your verdict was refused: {fault}"
        ))
    )
}

pub(crate) fn heartbeat(digest: &str) -> String {
    format!("Take the next step for what needs attention, and then end your turn.\n\n{digest}")
}

pub(crate) fn fallback(team: &Team, number: u64, why: &str) -> String {
    format!(
        "The Curator's round {number} failed: {why}\nThe Team goes on. A heartbeat every {} stands in until a round \
         succeeds. See `nightcrew curator rounds --team {}`.",
        team.curator.settings.every, team.config.name
    )
}

pub(crate) fn blocker(shown: &str, blocker: &crate::state::Blocker, stops_everything: bool) -> String {
    let reach = match stops_everything {
        true => "No other task can move, so pause is proposed.",
        false => "Other tasks go on.",
    };
    format!(
        "The Curator finds that only you can unblock {}:\n{}\n{reach}\nAnswer with `nightcrew notice answer {shown} decide \
         TEXT`, which goes to the Orchestrator, or with wait, which keeps quiet about it, or pause.",
        listed(&blocker.tasks),
        block_quoted(&blocker.text)
    )
}

pub(crate) fn decision(blocker: &crate::state::Blocker, answer: &str) -> String {
    format!("{answer}\n\nThat answers this blocker of {}:\n{}", listed(&blocker.tasks), block_quoted(&blocker.text))
}
