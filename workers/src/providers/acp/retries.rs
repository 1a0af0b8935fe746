//! Notices that an agent only retries its request to the model, so that its turn can be ended.
//!
//! ACP has no message for that. Gemini CLI retries for minutes, and announces each try as a thought. OpenCode retries
//! for ever, and only its log shows it.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use regex::Regex;

use crate::{protocol::TurnEnd, providers::api_error};

/// Makes OpenCode log its errors to stderr.
pub(super) const LOG_VARIABLES: [(&str, &str); 2] = [("OPENCODE_PRINT_LOGS", "1"), ("OPENCODE_LOG_LEVEL", "ERROR")];

/// Failures in a row after which the turn is ended. Fewer are left to the agent, which keeps its place in the turn.
const FAILURES: u32 = 4;
/// Answers in a row that were begun with no tool call between them. OpenCode does that when its stream is cut.
const RESTARTS: u32 = 20;
/// How long an agent may be silent after a failure. It may be sleeping for the hours that a provider has asked for.
const SILENCE: Duration = Duration::from_secs(120);
const SILENCE_AT_A_LIMIT: Duration = Duration::from_secs(30);

static THOUGHT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^\[Retry ([0-9]+)/([0-9]+)\] (.*)\. Retrying in ").expect("the pattern is a constant")
});

#[derive(Default)]
pub(super) struct Retries {
    failures: u32,
    logged_at: Option<Instant>,
    answers: u32,
    answer_id: Option<String>,
    last_error: Option<String>,
    /// When the turn is to be ended, unless the model answers first.
    pub give_up_at: Option<Instant>,
}

impl Retries {
    /// Takes a thought of the agent's, which is either news of a retry or part of the model's answer.
    pub fn thought(&mut self, text: &str) {
        match THOUGHT.captures(text).map(|found| found.extract().1) {
            // The other retries are for a malformed answer, which is no trouble of the provider's.
            Some([_, _, error]) if api_error::classify(None, error) == TurnEnd::Failed => {}
            Some([tried, most, error]) => {
                let [tried, most] = [tried, most].map(|number| number.parse().unwrap_or(FAILURES));
                // If the last try of a cut stream fails too, Gemini CLI calls the turn a success.
                self.failed(error, tried >= FAILURES || tried + 1 >= most);
            }
            None if text.starts_with("_[Stream interrupted") => {}
            None => self.model_answered(),
        }
    }

    /// Takes a line of the agent's stderr. Requests to the small model are for titles, and do not hold the turn up.
    pub fn logged(&mut self, line: &str, session: &str) {
        let Some((fields, error)) = line.split_once(" error.error=") else { return };
        if !fields.contains(r#"message="stream error""#) || fields.contains("small=true") {
            return;
        }
        let is_in_a_row = self.logged_at.replace(Instant::now()).is_some_and(|before| before.elapsed() < SILENCE);
        self.failures = if is_in_a_row { self.failures + 1 } else { 1 };
        // A subagent has a session of its own, whose answers are not seen here. So silence after its failure is no sign.
        if self.failures >= FAILURES || fields.contains(session) {
            self.failed(error.trim().trim_matches('"'), self.failures >= FAILURES);
        }
    }

    /// Takes the id of the answer to which a piece of text belongs.
    pub fn said(&mut self, answer_id: Option<String>) {
        self.model_answered();
        self.answers += u32::from(std::mem::replace(&mut self.answer_id, answer_id.clone()) != answer_id);
        if self.answers >= RESTARTS {
            self.failed("the model's stream ended early, and it began its answer again and again", true);
        }
    }

    fn model_answered(&mut self) {
        (self.failures, self.give_up_at) = (0, None);
    }

    fn failed(&mut self, error: &str, is_enough: bool) {
        let wait = match api_error::classify(None, error) {
            _ if is_enough => Duration::ZERO,
            TurnEnd::Limited => SILENCE_AT_A_LIMIT,
            _ => SILENCE,
        };
        (self.last_error, self.give_up_at) = (Some(error.to_owned()), Some(Instant::now() + wait));
    }

    /// Returns the last error, once it is time to end the turn.
    pub fn give_up_if_due(&mut self) -> Option<String> {
        self.give_up_at.take_if(|moment| *moment <= Instant::now()).and_then(|_| self.last_error.take())
    }
}
