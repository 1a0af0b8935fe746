//! An agent's question for the owner: a notice with the agent's choices, whose answer comes back as a turn.

use super::queue;
use crate::{
    api::{Caller, Code, EventKind, Refusal, view::NoticeView},
    ids::TabId,
    limits, prompts,
    rules::{
        notices,
        step::{Answer, Signal, Step, json},
    },
    state::{Author, Choice, Down, MessageKind, Question, Role, Subject, Tab, Team, Wanted},
    text::{clipped, listed},
};

const USAGE: &str = "`nightcrew ask TEXT --choice WORD --choice WORD`";

/// Asking the same again gives the notice that is open already.
pub fn ask(step: &mut Step, caller: &Caller, text: String, choices: Vec<String>) -> Result<Answer, Refusal> {
    let asker = caller.tab(&step.team)?.expect("only an agent may ask").id;
    limits::require_text("question", &text, USAGE)?;
    if text.len() > limits::QUESTION {
        let reason = format!("The question has {} bytes; the limit is {}.", text.len(), limits::QUESTION);
        return Err(Code::TooLarge.because(reason, "Send the background first, with `nightcrew send owner TEXT`."));
    }
    let subject = open_question(step, asker, text, distinct_choices(choices)?);
    if step.team.questions().filter(|question| question.asker == asker).count() > limits::QUESTIONS {
        let reason = format!("{} of your questions are unanswered already.", limits::QUESTIONS);
        return Err(Code::QueueFull.because(reason, "End your turn; each answer comes as a message."));
    }
    let notice = step.team.notices.values().find(|notice| notice.subject == subject).expect("it has just been raised");
    Ok(Answer::Value(json(NoticeView::new(&step.team.config.name, notice))))
}

fn distinct_choices(given: Vec<String>) -> Result<Vec<String>, Refusal> {
    let is_unfit = |choice: &&String| {
        let choice = choice.trim();
        !(1..=limits::CHOICE).contains(&choice.chars().count())
            || choice.starts_with('-')
            || choice.contains(char::is_control)
    };
    if given.len() > limits::CHOICES || given.iter().any(|choice| is_unfit(&choice)) {
        let reason = format!(
            "A question has up to {} choices. Each is one line of up to {} characters, with no - in front.",
            limits::CHOICES,
            limits::CHOICE
        );
        return Err(Code::BadRequest
            .because(reason, format!("Explain them in the question, and name each with a word: {USAGE}")));
    }
    let mut choices: Vec<String> = Vec::new();
    for choice in given.iter().map(|choice| choice.trim()) {
        if !choices.iter().any(|known| is_same_word(known, choice)) {
            choices.push(choice.to_owned());
        }
    }
    Ok(choices)
}

fn is_same_word(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.trim().to_lowercase()
}

pub(super) fn open_question(step: &mut Step, asker: TabId, text: String, choices: Vec<String>) -> Subject {
    let is_same = |open: &&Question| open.asker == asker && open.text == text && open.choices == choices;
    if let Some(open) = step.team.questions().find(is_same) {
        return Subject::Question(Box::new(open.clone()));
    }
    step.tab_event(asker, EventKind::QuestionAsked, format!("asks: {text}"));
    let question =
        Question { number: step.next_number(), asker, asker_name: step.team.tabs[&asker].name.clone(), text, choices };
    let notice = prompts::question(&step.team, &notices::next_name(step), &question);
    let subject = Subject::Question(Box::new(question));
    notices::raise(step, subject.clone(), notice);
    subject
}

/// `word` is one of the agent's choices, `answer`, `dismiss`, or else the owner's own words. Returns a note for the
/// asker's task, from which its reviewer and its later Workers learn of the answer.
pub fn answer_question(
    step: &mut Step,
    shown: &str,
    question: &Question,
    word: &str,
    text: Option<String>,
) -> Result<String, Refusal> {
    let retry = format!("`nightcrew notice answer {shown} answer TEXT`");
    let is = |choice: Choice| is_same_word(&choice.to_string(), word);
    let answer = match (question.choices.iter().find(|choice| is_same_word(choice, word)), text) {
        (Some(choice), None) => Some(choice.clone()),
        (Some(choice), Some(text)) => Some(format!("{choice}: {text}")),
        (None, None) if is(Choice::Dismiss) => None,
        (None, text) if is(Choice::Answer) => Some(text.unwrap_or_default()),
        // Among choices, a single other word is more likely a slip than an answer.
        (None, None) if question.choices.is_empty() || word.trim().contains(' ') => Some(word.to_owned()),
        (None, Some(text)) if question.choices.is_empty() => Some(format!("{word}: {text}")),
        (None, _) => {
            let reason = format!("Notice {shown} has no choice {word:.80}. Choices: {}.", listed(&question.choices));
            return Err(Code::UnknownChoice.because(reason, format!("For your own words: {retry}")));
        }
    };
    answer.iter().try_for_each(|answer| limits::require_text("answer", answer, &retry))?;
    Ok(give_answer(step, question, answer.as_deref()))
}

/// Tells the asker of the answer, or with `None` that there will be none. Returns the note for its task.
pub fn give_answer(step: &mut Step, question: &Question, answer: Option<&str>) -> String {
    let outcome = answer.map_or("dismissed it".into(), |answer| format!("answered: {answer}"));
    let text = format!("asked: {}\nThe owner {outcome}", clipped(&question.text, 500));
    step.tab_event(question.asker, EventKind::QuestionAnswered, &text);
    let tab = &step.team.tabs[&question.asker];
    // A close has ended such a Worker's attempt, and may have removed its lane. It finds the answer in its next brief.
    if tab.task.is_none() || step.team.task_held_by(tab).is_some() {
        let (task, answer) = (tab.task.clone(), prompts::answer(question, answer));
        step.signal(Signal::MessageSent(question.asker));
        queue(step, Author::Owner, question.asker, MessageKind::Decision, task, answer);
    }
    step.signal(Signal::OwnerWroteTo(question.asker_name.clone()));
    format!("{} {} {text}", prompts::OWNERS_NOTE, question.asker_name)
}

/// Closes the questions of agents that are gone, or have no task left to use the answer for.
pub fn withdraw_questions(step: &mut Step) {
    let has_ended = step.team.plan.state.has_ended();
    let is_through = |tab: &Tab| {
        tab.wanted != Wanted::Running || tab.down == Some(Down::Stopped) || (tab.role == Role::Challenger && has_ended)
    };
    withdraw_where(step, |team, question| team.tabs.current().get(&question.asker).is_none_or(is_through));
}

/// The agent reports. If it was sent a message since it asked, it has found its way without the owner's answer.
pub fn withdraw_overtaken_questions(step: &mut Step, agent: TabId) {
    let last_sent = step.team.tabs[&agent].last_sent.map_or(0, |id| id.0);
    withdraw_where(step, |_, question| question.asker == agent && question.number < last_sent);
}

fn withdraw_where(step: &mut Step, is_needless: impl Fn(&Team, &Question) -> bool) {
    let needless: Vec<Question> =
        step.team.questions().filter(|question| is_needless(&step.team, question)).cloned().collect();
    needless.into_iter().for_each(|question| notices::close(step, &Subject::Question(Box::new(question))));
}
