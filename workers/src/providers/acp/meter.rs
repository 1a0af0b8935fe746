//! Turns the usage that an ACP agent reports at the end of a turn into the tokens of that turn.
//!
//! The protocol's schema calls that usage a total of the session. Gemini CLI and OpenCode send that of the turn.

use agent_client_protocol::v1::schema::Usage;

use crate::protocol::Tokens;

/// The names that those two give themselves.
const COUNT_EACH_TURN: [&str; 2] = ["gemini-cli", "OpenCode"];

#[derive(Default)]
pub(super) struct Meter {
    counts_each_turn: bool,
    last: Option<Tokens>,
}

impl Meter {
    pub fn for_agent(name: &str) -> Self {
        Self { counts_each_turn: COUNT_EACH_TURN.contains(&name), last: None }
    }

    /// Returns `None` for the first total of a loaded session, which covers earlier launches too.
    pub fn tokens_of_turn(&mut self, usage: &Usage, was_answered: bool, is_loaded: bool) -> Option<Tokens> {
        // The input is derived from the total, because agents differ in whether their `input` includes cache reads.
        let cached = usage.cached_read_tokens.unwrap_or(0);
        let output = usage.output_tokens.saturating_add(usage.thought_tokens.unwrap_or(0));
        let told = Tokens { input: usage.total_tokens.saturating_sub(cached).saturating_sub(output), cached, output };
        if told == Tokens::default() {
            return Some(told);
        }
        let before = self.last.replace(told);
        // No part of a total ever falls, and its output grows with each answer. Other figures are those of one turn.
        self.counts_each_turn |= before.is_some_and(|before| {
            before.since(told) != Tokens::default() || (was_answered && before.output == told.output)
        });
        match before {
            _ if self.counts_each_turn => Some(told),
            Some(before) => Some(told.since(before)),
            None => (!is_loaded).then_some(told),
        }
    }
}
