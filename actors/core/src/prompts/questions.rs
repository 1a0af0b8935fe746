//! An agent's question or message as the owner sees it, and the owner's answer as the agent gets it.

use super::{block_quoted, clipped};
use crate::state::{Question, Tab, Team};

/// Begins a note of the owner's in a task's history. Briefs and reports repeat such notes.
pub(crate) const OWNERS_NOTE: &str = "note from owner:";

pub(crate) fn question(team: &Team, shown: &str, question: &Question) -> String {
    let task = team.tabs[&question.asker].task.as_ref().map(|task| format!(", at work on {task},")).unwrap_or_default();
    let by_choice = match question.choices.is_empty() {
        true => String::new(),
        false => format!("`nightcrew notice answer {shown} CHOICE` ({}), or ", question.choices.join(", ")),
    };
    format!(
        "{}{task} asks: {}\nAnswer with {by_choice}`nightcrew notice answer {shown} answer TEXT`.",
        question.asker_name,
        inline_or_quoted(&question.text)
    )
}

pub(crate) fn answer(question: &Question, answer: Option<&str>) -> String {
    let asked = block_quoted(&clipped(&question.text, 2000));
    match answer {
        Some(answer) => format!("{answer}\n\nThat answers your question:\n{asked}"),
        None => {
            format!("I give no answer to this question, and allow nothing by that. Go on as you judge best:\n{asked}")
        }
    }
}

pub(crate) fn unprompted(team: &Team, sender: &Tab, text: &str) -> String {
    format!(
        "{} writes: {}\nAll messages are in `nightcrew inbox --team {}`.",
        sender.name,
        inline_or_quoted(&clipped(text, 2000)),
        team.config.name
    )
}

/// Lists show only a notice's first line, so the text begins there. Its further lines are quoted.
fn inline_or_quoted(text: &str) -> String {
    match text.trim().split_once('\n') {
        Some((first, rest)) => format!("{first}\n{}", block_quoted(rest)),
        None => text.trim().to_owned(),
    }
}
