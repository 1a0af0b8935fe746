//! The comments that the host posts on a forge. Whatever an agent or a stranger wrote is defused.

use super::{defusing::defused, forge::forge_end};
use crate::{
    state::{Comment, PlanState, PullRequest, PullRequestEnd, Question, Remark, Task, Team},
    text::{block_quoted, clipped, listed},
};

const SIGNATURE: &str = "_Posted by nightcrew, for a team of coding agents._";
/// Characters of an agent's words in one comment.
const WORDS: usize = 8000;

fn quoted_words(text: &str) -> String {
    defused(&block_quoted(&clipped(text, WORDS)))
}

pub(crate) fn status_comment(team: &Team, own: &PullRequest) -> String {
    let link = own.opened.as_ref().map(|opened| format!("\n\nPull request: {}", opened.url)).unwrap_or_default();
    let again = if own.is_from_an_intake() { " To try again, take the label off and put it on anew." } else { "" };
    let has_failed = team.plan.state == PlanState::Failed;
    let has_nothing =
        own.seen.as_ref().is_some_and(|seen| !seen.has_work) && own.opened.is_none() && team.plan.state.has_ended();
    let state = match &own.end {
        Some(PullRequestEnd::Merged(_)) => "Done: the pull request was merged.".to_owned(),
        Some(PullRequestEnd::NothingToDeliver) | None if has_nothing => {
            let account =
                team.current_account().map(|account| account.text.as_str()).or(team.words_in_place_of_account());
            let account = account.map(|words| format!("\n\n{}", quoted_words(words))).unwrap_or_default();
            format!(
                "The agents have {}, and there is no change to deliver.{again}{account}",
                if has_failed { "failed" } else { "finished" }
            )
        }
        Some(end) => format!("Stopped, since {}. The work so far is kept.", forge_end(end)),
        None if !team.is_open() => {
            "Stopped, since the Team was closed. The work so far is kept, and no agent reads on.".into()
        }
        None if team.awaits_a_person() => "The agents wait for a person.".into(),
        None if own.opened.is_none() => "Agents are at work on this issue.".into(),
        None if has_failed => format!("The agents have failed to finish. What they did is in a draft.{again}"),
        None => "A pull request is open, and the agents see it through. Ask for changes there.".into(),
    };
    let taken = own
        .issue
        .iter()
        .flat_map(|issue| &issue.labelling)
        .map(|labelling| format!("\n\n{}", Comment::taken_line(labelling)));
    format!("{state}{link}\n\n{SIGNATURE}{}", taken.collect::<String>())
}

pub fn refusal_comment(reason: &str) -> String {
    format!(
        "No agent was started: {} To try again, take the label off and put it on anew.\n\n{SIGNATURE}",
        defused(reason)
    )
}

pub(crate) fn question_comment(question: &Question) -> String {
    let choices =
        (!question.choices.is_empty()).then(|| format!("\n\nChoices: {}", defused(&listed(&question.choices))));
    format!(
        "The agents have a question. The next comment by someone with write access answers it.\n\n{}{}\n\n{SIGNATURE}",
        quoted_words(&question.text),
        choices.unwrap_or_default()
    )
}

/// `tasks` are those that were meant to meet the remark.
pub(crate) fn answer_comment(remark: &Remark, tasks: &[&Task], words: Option<&str>) -> String {
    let place = remark.place.as_ref().map(|place| format!(" on {}", defused(place))).unwrap_or_default();
    let fate = |task: &&Task| match task.landing() {
        Some((commit, _)) => format!("- {commit} {}", defused(&super::commit_subject(&task.spec.title))),
        None => format!(
            "- No commit: its task is {} ({}).",
            task.status.kind(),
            defused(&super::commit_subject(&task.spec.title))
        ),
    };
    let changes = match tasks {
        [] => "No change was made for it.".to_owned(),
        _ => format!("Changed since:\n{}", tasks.iter().take(30).map(fate).collect::<Vec<_>>().join("\n")),
    };
    let silence = tasks.is_empty().then_some("The Orchestrator gave no reason.".to_owned());
    let words = words
        .filter(|words| !words.trim().is_empty())
        .map(quoted_words)
        .or(silence)
        .map(|words| format!("\n\n{words}"));
    format!(
        "About [the remark of {}{place}]({}). {changes}{}\n\n{SIGNATURE}",
        remark.author,
        remark.url,
        words.unwrap_or_default()
    )
}
