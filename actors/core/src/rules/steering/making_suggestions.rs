//! Getting a suggested next step from the advisor, an agent without tools. Each suggestion takes one turn in a new
//! conversation. A Team makes one at a time, and no other work waits for it.

use super::KEY;
use crate::{
    api::EventKind,
    ids::TabId,
    limits, prompts,
    rules::{messages, notices, step::Step, tabs},
    state::{Author, MessageKind, PlanState, Role, Subject, Suggestion, Tab, TaskSpec, TurnDriver, TurnEnd},
    text::clipped,
};

/// Characters of a turn's reply that the advisor reads.
const REPLY: usize = 8000;

fn is_being_advised(tab: &Tab) -> bool {
    matches!(tab.steering.next, Suggestion::Analyzing { since: Some(_), .. })
}

/// Parses the advisor's reply, in the format that `templates/advisor.md` asks for.
fn parse_suggestion(reply: &str, revision: u64) -> Suggestion {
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
        _ if text.trim_matches(['*', '`', '.']).eq_ignore_ascii_case("none") => Suggestion::Idle,
        _ if text.lines().take(if mark.is_some() { 1 } else { usize::MAX }).any(says_none) => Suggestion::Idle,
        0 => Suggestion::Failed { reason: "its reply was empty".into() },
        length if length > limits::SUGGESTION => Suggestion::Failed {
            reason: format!("it has {length} characters, and the limit is {}", limits::SUGGESTION),
        },
        // A `GOAL:` on a later line also counts as a change of the goal.
        _ => Suggestion::Ready {
            changes_goal: changes_goal || text.lines().any(|line| line.trim_start().starts_with("GOAL:")),
            text: text.to_owned(),
            revision,
        },
    }
}

/// Rounds may be quicker than the advisor. It then finishes the suggestion that it has begun, or it would finish none.
pub fn want_suggestion(step: &mut Step, id: TabId, reply: &str) {
    let tab = &step.team.tabs[&id];
    let is_outpaced = is_being_advised(tab) && step.team.armed.get(&id) == Some(&TurnDriver::Rounds);
    if step.team.suggests_for(tab) && !is_outpaced {
        let steering = step.team.steering_mut(KEY, id);
        steering.next =
            Suggestion::Analyzing { reply: clipped(reply, REPLY), revision: steering.revision, since: None };
    }
}

pub fn run_advisor(step: &mut Step) {
    let advised =
        step.team.tabs.current().values().find(|tab| is_being_advised(tab)).map(|tab| tab.steering.next.clone());
    let limit = step.team.config.settings.timeouts.suggestion;
    match (advised, step.team.open_tab_with_role(Role::Advisor).map(|tab| tab.id)) {
        (Some(_), None) => fail_suggestion(step, "its tab was closed"),
        (Some(_), _) if step.team.spending.is_spent => fail_suggestion(step, "the Team's budget is spent"),
        (Some(Suggestion::Analyzing { since: Some(since), .. }), _) if step.due_or_schedule(limit.after(since)) => {
            fail_suggestion(step, &format!("it did not come within {limit} (timeouts.suggestion)"));
        }
        (None, Some(advisor)) => {
            step.tab_event(advisor, EventKind::SuggestionChanged, "its suggestion is no longer wanted");
            tabs::close(step, advisor);
        }
        (None, None) if step.team.plan.state == PlanState::Paused => {}
        (None, None) if step.team.tabs.current().values().all(|tab| tab.role != Role::Advisor || tab.is_gone()) => {
            let waiting =
                step.team.tabs.current().keys_where(|tab| matches!(tab.steering.next, Suggestion::Analyzing { .. }));
            waiting.first().into_iter().for_each(|id| advise(step, *id));
        }
        _ => {}
    }
}

fn advise(step: &mut Step, id: TabId) {
    let (settings, tab) = (&step.team.config.settings, &step.team.tabs[&id]);
    let (Some(choice), Suggestion::Analyzing { reply, .. }) = (settings.suggestions.clone(), tab.steering.next.clone())
    else {
        return;
    };
    let (provider, model) = settings.provider_for(
        Role::Advisor,
        Some(&TaskSpec { provider: choice.provider, model: choice.model, ..TaskSpec::default() }),
    );
    let (question, revision) = (prompts::advisor_question(&step.team, tab, &reply), tab.steering.revision);
    step.team.steering_mut(KEY, id).next = Suggestion::Analyzing { reply, revision, since: Some(step.awake) };
    if step.team.spending.is_spent {
        return fail_suggestion(step, "the Team's budget is spent");
    }
    if step.team.unserved_until(Role::Advisor, &provider).is_some() {
        return fail_suggestion(
            step,
            &format!("{provider} {}", step.team.spending.limits[&provider].trouble.in_words()),
        );
    }
    let advisor = tabs::open_for_one_turn(step, Role::Advisor, provider, model);
    messages::queue(step, Author::Host, advisor, MessageKind::Digest, None, question);
}

pub fn advisor_turn_ended(step: &mut Step, id: TabId, end: TurnEnd, reply: &str) {
    let first_choice = step.team.tabs[&id].first_choice().provider;
    // A fallback takes the turn again.
    if end.is_provider_trouble() && step.team.unserved_until(Role::Advisor, &first_choice).is_none() {
        return;
    }
    conclude(step, |revision| match end {
        TurnEnd::Completed => parse_suggestion(reply, revision),
        _ => Suggestion::Failed { reason: format!("its turn ended as {end}: {}", clipped(reply, 600)) },
    });
}

pub fn fail_suggestion(step: &mut Step, reason: &str) {
    conclude(step, |_| Suggestion::Failed { reason: reason.to_owned() });
}

fn conclude(step: &mut Step, result: impl Fn(u64) -> Suggestion) {
    for id in step.team.tabs.current().keys_where(is_being_advised) {
        let next = &mut step.team.steering_mut(KEY, id).next;
        if let Suggestion::Analyzing { revision, .. } = *next {
            *next = result(revision);
        }
        let text = match next {
            Suggestion::Ready { text, .. } => format!("a next step is suggested: {text}"),
            Suggestion::Failed { reason } => format!("no next step could be suggested: {reason}"),
            _ => "no next step is needed".into(),
        };
        let needs_the_owner = matches!(next, Suggestion::Failed { .. } | Suggestion::Ready { changes_goal: true, .. });
        if needs_the_owner && matches!(step.team.armed.get(&id), Some(TurnDriver::Autorun { .. })) {
            let name = &step.team.tabs[&id].name;
            let notice =
                format!("Autorun starts no turn of {name}, and waits for you. See `nightcrew next show {name}`.");
            notices::raise(step, Subject::Warning(id), notice);
        }
        step.tab_event(id, EventKind::SuggestionChanged, text);
    }
    step.team
        .open_tab_with_role(Role::Advisor)
        .map(|tab| tab.id)
        .into_iter()
        .for_each(|advisor| tabs::close(step, advisor));
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    #[test]
    fn a_reply_is_a_step_a_goal_or_nothing_however_it_is_marked_up() {
        let ready = |text: &str, changes_goal| Suggestion::Ready { text: text.into(), changes_goal, revision: 1 };
        assert_eq!(parse_suggestion("\u{feff}**Next:** Add a test: csv\r\n", 1), ready("Add a test: csv", false));
        assert_eq!(parse_suggestion("Run this: make", 1), ready("Run this: make", false));
        assert_eq!(parse_suggestion("goal:\nShip it", 1), ready("Ship it", true));
        assert_eq!(parse_suggestion("I think so.\nGOAL: Ship it", 1), ready("Ship it", true));
        assert_eq!(parse_suggestion("NEXT: Tidy up\nGOAL: Ship it", 1), ready("Tidy up\nGOAL: Ship it", true));
        assert_eq!(
            [parse_suggestion("NONE - it is done", 1), parse_suggestion("All is done.\n**NONE**", 1)],
            [Suggestion::Idle, Suggestion::Idle]
        );
        assert_eq!(
            parse_suggestion("None of it is tested. Do that.", 1),
            ready("None of it is tested. Do that.", false)
        );
        assert_eq!(
            [parse_suggestion("None.", 1), parse_suggestion("NEXT: none", 1)],
            [Suggestion::Idle, Suggestion::Idle]
        );
        let longest = "世".repeat(limits::SUGGESTION);
        assert_eq!(parse_suggestion(&longest, 1), ready(&longest, false));
        assert!(
            [" \n".into(), longest + "x"]
                .iter()
                .all(|reply| matches!(parse_suggestion(reply, 1), Suggestion::Failed { .. }))
        );
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_reply_that_says_none_on_a_line_and_marks_nothing_suggests_nothing(around in ["([*`#. \n]|NEXT|\\PC){0,12}"; 2]) {
            let reply = format!("{}\nNONE\n{}", around[0], around[1]).replace(':', "");
            prop_assert!(matches!(parse_suggestion(&reply, 1), Suggestion::Idle));
            let _ = parse_suggestion(&around.join(":"), 1);
        }
    }
}
