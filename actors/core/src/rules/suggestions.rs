//! The suggested next step. An advisor without tools makes each in one turn of a new conversation, one at a time in a
//! Team. Nothing waits for it.

use super::{Answer, authority::Caller, step::Step};
use crate::{
    api::{Code, EventKind, Refusal, steering},
    ids::TabId,
    input::TurnEnd,
    limits,
    prompts::{self, clipped},
    state::{Author, Driver, MessageKind, Next, Role, Subject, Tab, TaskSpec},
};

/// Characters of a turn's reply that the advisor reads.
const REPLY: usize = 8000;

fn is_being_advised(tab: &Tab) -> bool {
    matches!(tab.steering.next, Next::Analyzing { since: Some(_), .. })
}

/// `templates/advisor.md` teaches it this format.
fn read(reply: &str, revision: u64) -> Next {
    let reply = reply.trim().trim_start_matches('\u{feff}');
    let lines = std::iter::once(reply).chain(reply.match_indices('\n').map(|(at, _)| &reply[at + 1..]));
    let mut marks = lines.filter_map(|from| {
        let (word, rest) = from.split_once(':')?;
        let word = word.trim_matches(['*', '#', '`', ' ']).to_lowercase();
        (word == "next" || word == "goal").then(|| (rest.trim_start_matches('*').trim(), word == "goal"))
    });
    let mark = marks.next();
    let (text, changes_goal) = mark.unwrap_or((reply, false));
    let says_none =
        |line: &str| line.split(|letter: char| !letter.is_alphanumeric()).find(|word| !word.is_empty()) == Some("NONE");
    match text.chars().count() {
        _ if text.trim_matches(['*', '`', '.']).eq_ignore_ascii_case("none") => Next::Idle,
        _ if text.lines().take(if mark.is_some() { 1 } else { usize::MAX }).any(says_none) => Next::Idle,
        0 => Next::Failed { reason: "its reply was empty".into() },
        length if length > limits::SUGGESTION => {
            Next::Failed { reason: format!("it has {length} characters, and the limit is {}", limits::SUGGESTION) }
        }
        // A new goal further down is still one.
        _ => Next::Ready {
            changes_goal: changes_goal || text.lines().any(|line| line.trim_start().starts_with("GOAL:")),
            text: text.to_owned(),
            revision,
        },
    }
}

impl Step {
    pub(super) fn want_suggestion(&mut self, id: TabId, reply: &str) {
        if self.team.suggests_for(&self.team.tabs[&id]) {
            let steering = &mut self.team.tabs[&id].steering;
            steering.next = Next::Analyzing { reply: clipped(reply, REPLY), revision: steering.revision, since: None };
        }
    }

    /// A new turn has overtaken it, or its tab is going.
    pub(super) fn drop_suggestion(&mut self, id: TabId) {
        if self.team.tabs[&id].steering.next != Next::Idle {
            self.team.tabs[&id].steering.next = Next::Idle;
        }
    }

    pub(super) fn settle_suggestions(&mut self) {
        let advised =
            self.team.tabs.current().values().find(|tab| is_being_advised(tab)).map(|tab| tab.steering.next.clone());
        let limit = self.team.charter.settings.timeouts.suggestion;
        match (advised, self.team.manager(Role::Advisor).map(|tab| tab.id)) {
            (Some(_), None) => self.fail_suggestion("its tab was closed"),
            (Some(_), _) if self.team.spending.is_spent => self.fail_suggestion("the Team's budget is spent"),
            (Some(Next::Analyzing { since: Some(since), .. }), _) if self.is_due(limit.after(since)) => {
                self.fail_suggestion(&format!("it did not come within {limit} (timeouts.suggestion)"));
            }
            (None, Some(advisor)) => {
                self.tab_event(advisor, EventKind::SuggestionChanged, "its suggestion is no longer wanted");
                self.close(advisor);
            }
            (None, None) if self.team.tabs.current().values().all(|tab| tab.role != Role::Advisor || tab.is_gone()) => {
                let waiting =
                    self.team.tabs.current().keys_where(|tab| matches!(tab.steering.next, Next::Analyzing { .. }));
                waiting.first().into_iter().for_each(|id| self.advise(*id));
            }
            _ => {}
        }
    }

    fn advise(&mut self, id: TabId) {
        let (settings, tab) = (&self.team.charter.settings, &self.team.tabs[&id]);
        let (Some(casting), Next::Analyzing { reply, .. }) = (settings.suggestions.clone(), tab.steering.next.clone())
        else {
            return;
        };
        let (provider, model) = settings.cast(
            Role::Advisor,
            Some(&TaskSpec { provider: casting.provider, model: casting.model, ..TaskSpec::default() }),
        );
        let (question, revision) = (prompts::question(&self.team, tab, &reply), tab.steering.revision);
        self.team.tabs[&id].steering.next = Next::Analyzing { reply, revision, since: Some(self.awake) };
        if self.team.spending.is_spent {
            return self.fail_suggestion("the Team's budget is spent");
        }
        if self.team.spending.limited_until(&provider).is_some() {
            return self.fail_suggestion(&format!("{provider} is at a usage limit"));
        }
        let advisor = self.open_afresh(Role::Advisor, provider, model);
        self.queue(Author::Host, advisor, MessageKind::Digest, None, question);
    }

    pub(super) fn advisor_turn_ended(&mut self, end: TurnEnd, reply: &str) {
        self.conclude(|revision| match end {
            TurnEnd::Completed => read(reply, revision),
            _ => Next::Failed { reason: format!("its turn ended as {end}: {}", clipped(reply, 600)) },
        });
    }

    pub(super) fn fail_suggestion(&mut self, reason: &str) {
        self.conclude(|_| Next::Failed { reason: reason.to_owned() });
    }

    fn conclude(&mut self, result: impl Fn(u64) -> Next) {
        for id in self.team.tabs.current().keys_where(is_being_advised) {
            let next = &mut self.team.tabs[&id].steering.next;
            if let Next::Analyzing { revision, .. } = *next {
                *next = result(revision);
            }
            let text = match next {
                Next::Ready { text, .. } => format!("a next step is suggested: {text}"),
                Next::Failed { reason } => format!("no next step could be suggested: {reason}"),
                _ => "no next step is needed".into(),
            };
            let needs_the_owner = matches!(next, Next::Failed { .. } | Next::Ready { changes_goal: true, .. });
            if needs_the_owner && matches!(self.team.armed.get(&id), Some(Driver::Autorun { .. })) {
                let name = &self.team.tabs[&id].name;
                let notice =
                    format!("Autorun starts no turn of {name}, and waits for you. See `nightcrew next show {name}`.");
                self.raise_notice(Subject::Warning(id), notice);
            }
            self.tab_event(id, EventKind::SuggestionChanged, text);
        }
        self.team.manager(Role::Advisor).map(|tab| tab.id).into_iter().for_each(|advisor| self.close(advisor));
    }

    fn advised_tab(&self, name: &str) -> Result<&Tab, Refusal> {
        let tab = steering::agent_named(&self.team, name)?;
        let hint = "Name one under [suggestions] in the config. That holds from the next `nightcrew run GOAL`.";
        self.team
            .charter
            .settings
            .suggestions
            .as_ref()
            .map(|_| tab)
            .ok_or_else(|| Code::NoSuggestionModel.because("The Team has no model for suggestions.", hint))
    }

    pub(super) fn switch_suggestions(&mut self, name: &str, is_on: bool) -> Result<Answer, Refusal> {
        let id = self.advised_tab(name)?.id;
        self.team.tabs[&id].steering.suggests = Some(is_on);
        if !is_on {
            self.drop_suggestion(id);
            self.disarm_autorun(id);
        }
        self.tab_event(
            id,
            EventKind::SuggestionChanged,
            if is_on { "suggestions are on" } else { "suggestions are off" },
        );
        Ok(Answer::Next(id))
    }

    pub(super) fn switch_autorun(&mut self, name: &str, is_on: bool) -> Result<Answer, Refusal> {
        let tab = self.advised_tab(name)?;
        match (tab.id, is_on) {
            (id, false) => self.disarm_autorun(id),
            (id, true) if self.team.suggests_for(tab) => self.arm(id, Some(Driver::Autorun { turns: 0 })),
            _ => {
                return Err(Code::SuggestionsOff.because(
                    format!("Suggestions are off for {name}."),
                    format!("Use `nightcrew next on {name}` first."),
                ));
            }
        }
        Ok(Answer::Next(self.advised_tab(name)?.id))
    }

    /// A new goal becomes the goal. Any other step goes as the owner's message.
    pub(super) fn run_suggestion(&mut self, name: &str, edited: Option<String>) -> Result<Answer, Refusal> {
        let tab = self.advised_tab(name)?;
        let (id, budget, (text, changes_goal)) =
            (tab.id, tab.steering.goal.as_ref().map(|goal| goal.budget), steering::sendable(tab, false)?);
        let text = edited.unwrap_or_else(|| text.to_owned());
        if changes_goal {
            self.set_goal(&Caller::Owner, name, text, budget)?
        } else {
            self.send(&Caller::Owner, name, text)?
        };
        self.drop_suggestion(id);
        Ok(Answer::Next(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_a_step_a_goal_or_nothing_however_it_is_marked_up() {
        let ready = |text: &str, changes_goal| Next::Ready { text: text.into(), changes_goal, revision: 1 };
        assert_eq!(read("\u{feff}**Next:** Add a test: csv\r\n", 1), ready("Add a test: csv", false));
        assert_eq!(read("Run this: make", 1), ready("Run this: make", false));
        assert_eq!(read("goal:\nShip it", 1), ready("Ship it", true));
        assert_eq!(read("I think so.\nGOAL: Ship it", 1), ready("Ship it", true));
        assert_eq!(read("NEXT: Tidy up\nGOAL: Ship it", 1), ready("Tidy up\nGOAL: Ship it", true));
        assert_eq!([read("NONE - it is done", 1), read("All is done.\n**NONE**", 1)], [Next::Idle, Next::Idle]);
        assert_eq!(read("None of it is tested. Do that.", 1), ready("None of it is tested. Do that.", false));
        assert_eq!([read("None.", 1), read("NEXT: none", 1)], [Next::Idle, Next::Idle]);
        let longest = "世".repeat(limits::SUGGESTION);
        assert_eq!(read(&longest, 1), ready(&longest, false));
        assert!([" \n".into(), longest + "x"].iter().all(|reply| matches!(read(reply, 1), Next::Failed { .. })));
    }
}
