//! Tests what follows from a provider's facts about turns.

use nightcrew_core::{
    api::{AgentRequest, Code, EventKind, Request, ReviewRequest, view::TabState},
    input::{Fact, Input, LaunchEnd, Output},
    views,
};
use nightcrew_schedules::Wait;

use crate::bench::{Bench, done};

fn send(to: &str) -> Request {
    AgentRequest::Send { to: to.into(), text: "news".into() }.into()
}

fn bounce(attempt: Option<u32>) -> Request {
    ReviewRequest::TaskBounce { id: "a".into(), attempt, reason: "r".into(), evidence: "e".into() }.into()
}

fn in_review() -> Bench {
    let mut bench = Bench::active(&["a", "b", "c"]);
    bench.dispatch("a");
    bench.ask("worker-1", done()).unwrap();
    bench.end_turn("worker-1");
    bench
}

#[test]
fn a_tab_in_a_dialog_or_in_an_unknown_state_is_sent_nothing_and_gets_one_notice() {
    for (fact, state) in [
        (Fact::Waiting { what: "a dialog".into() }, TabState::Waiting),
        (Fact::Unknown { why: "?".into() }, TabState::Unknown),
    ] {
        let mut bench = Bench::active(&["a"]);
        bench.tell("orchestrator", fact.clone());
        bench.ask("owner", send("orchestrator")).unwrap();
        bench.tell("orchestrator", fact);
        assert_eq!((views::tab(&bench.team, bench.tab("orchestrator")).state, bench.team.notices.len()), (state, 1));
        assert_eq!(bench.turns("orchestrator").len(), 1);
        bench.tell("orchestrator", Fact::Ready);
        assert!(bench.turns("orchestrator")[1].contains("news") && bench.team.notices.is_empty());
    }
}

#[test]
fn a_report_is_not_weighed_while_a_background_job_has_its_grace() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    bench.ask("worker-1", done()).unwrap();
    bench.tell("worker-1", Fact::Background);
    bench.wait(Wait::seconds(19));
    assert!(!bench.events.iter().any(|event| matches!(event.kind, EventKind::GatesChecked | EventKind::TaskCorrected)));
    bench.end_turn("worker-1");
    assert_eq!(bench.events.iter().filter(|event| event.kind == EventKind::TaskSubmitted).count(), 1);
}

#[test]
fn a_job_that_outlasts_the_report_is_ended_and_one_before_a_report_is_not() {
    let mut bench = Bench::active(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    bench.ask("worker-1", done()).unwrap();
    ["worker-1", "worker-2"].iter().for_each(|name| bench.tell(name, Fact::Background));
    bench.wait(Wait::seconds(20));
    let kinds = [EventKind::JobsEnded, EventKind::TabStopped, EventKind::GatesChecked, EventKind::TaskSubmitted];
    let seen: Vec<_> = bench.events.iter().filter(|event| kinds.contains(&event.kind)).collect();
    assert_eq!(seen.iter().map(|event| event.kind).collect::<Vec<_>>(), kinds);
    assert!(seen.iter().all(|event| event.tab.as_deref() == Some("worker-1")) && bench.turns("worker-1").len() == 1);

    bench
        .ask(
            "orchestrator",
            ReviewRequest::TaskBounce { id: "a".into(), attempt: None, reason: "r".into(), evidence: "e".into() },
        )
        .unwrap();
    assert!(bench.turns("worker-1")[1].contains("bounce from orchestrator"));
}

#[test]
fn a_repeated_fact_changes_nothing() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    let ended = Fact::TurnEnded { end: nightcrew_core::state::TurnEnd::Completed, reply: String::new() };
    let again: Input = bench.fact("worker-1", ended.clone());
    bench.tell("worker-1", ended);
    let decision = bench.decide(again).unwrap();
    assert!(decision.team == bench.team && decision.events.is_empty());
}

#[test]
fn a_bounce_does_not_go_to_a_new_conversation_in_the_same_tab() {
    let mut bench = in_review();
    bench.tell("worker-1", Fact::SessionChanged { session: nightcrew_core::ids::SessionId("cleared".into()) });
    assert_eq!(bench.ask("orchestrator", bounce(None)).unwrap()["status"], "pending");
}

#[test]
fn a_verdict_is_refused_while_it_is_unclear_which_attempt_it_is_about() {
    let mut bench = in_review();
    bench.tell("worker-1", Fact::Ended { end: LaunchEnd::Died { how: "died".into() }, output: Output::Empty });
    bench.ask("orchestrator", bounce(None)).unwrap();
    bench.dispatch("a");
    bench.ask("worker-2", done()).unwrap();
    bench.end_turn("worker-2");
    assert_eq!(bench.ask("orchestrator", bounce(None)).unwrap_err().code, Code::AmbiguousAttempt);
    assert_eq!(bench.ask("orchestrator", bounce(Some(2))).unwrap()["status"], "in_progress");
}

#[test]
fn a_bounced_worker_waits_until_max_workers_has_room() {
    let mut bench = in_review();
    ["b", "c"].iter().for_each(|id| bench.dispatch(id));
    bench.ask("orchestrator", bounce(None)).unwrap();
    assert_eq!(bench.turns("worker-1").len(), 1);
    bench.ask("worker-2", done()).unwrap();
    bench.end_turn("worker-2");
    assert!(bench.turns("worker-1")[1].contains("bounce from orchestrator"));
}

#[test]
fn compaction_costs_no_turn_and_the_next_one_opens_with_where_things_stand() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    bench.tell("orchestrator", Fact::Compacted);
    assert_eq!(bench.turns("orchestrator").len(), 1);
    for _ in 0..2 {
        bench.ask("owner", send("orchestrator")).unwrap();
        bench.end_turn("orchestrator");
    }
    let told = bench
        .turns("orchestrator")
        .iter()
        .map(|turn| turn.contains("a: in_progress, with worker-1"))
        .collect::<Vec<_>>();
    assert_eq!(told, [false, true, false]);
}

#[test]
fn a_bounced_worker_does_not_wait_for_the_places_of_workers_that_have_stalled() {
    let mut bench = in_review();
    ["b", "c"].iter().for_each(|id| bench.dispatch(id));
    bench.ask("orchestrator", bounce(None)).unwrap();
    assert_eq!(bench.turns("worker-1").len(), 1);
    (0..25).for_each(|_| bench.wait(Wait::minutes(1)));
    assert!(bench.turns("worker-1")[1].contains("bounce from"));
}
