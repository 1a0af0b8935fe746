//! Tests usage limits and budgets, in simulated time.

use nightcrew_core::{
    api::{AgentRequest, DispatchRequest, EventKind, PlanRequest, ReviewRequest, SettingsRequest},
    input::Fact,
    state::{Measure, PlanState, Subject, Tokens, TurnEnd, Used},
};
use nightcrew_schedules::Wait;

use crate::bench::Bench;

fn hit_limit(bench: &mut Bench, name: &str, resets_in: Option<Wait>) {
    resets_in.into_iter().for_each(|wait| bench.tell(name, Fact::ResetsAt(wait.past(bench.now))));
    bench.tell(name, Fact::TurnEnded { end: TurnEnd::Limited, reply: String::new() });
}

fn pass(bench: &mut Bench, wait: Wait) {
    bench.now = wait.past(bench.now);
    bench.wait(wait);
}

fn used(output: u64) -> Fact {
    Fact::Used(Used { tokens: Some(Tokens { output, ..Tokens::default() }), cost: None })
}

fn count(bench: &Bench, kind: EventKind) -> usize {
    bench.events.iter().filter(|event| event.kind == kind).count()
}

#[test]
fn a_limit_of_three_hours_holds_a_round_back_and_then_resumes_its_agents_one_by_one() {
    let mut bench = Bench::active(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    ["worker-1", "worker-2"].iter().for_each(|name| hit_limit(&mut bench, name, Some(Wait::minutes(180))));
    bench.ask("owner", AgentRequest::Send { to: "orchestrator".into(), text: "news".into() }).unwrap();
    let before = bench.delivered.len();
    for _ in 0..179 {
        pass(&mut bench, Wait::minutes(1));
        bench.restart();
    }
    assert_eq!(
        (bench.delivered.len(), count(&bench, EventKind::RoundStarted), bench.team.notices.len()),
        (before, 0, 1)
    );

    pass(&mut bench, Wait::minutes(1));
    assert_eq!(bench.delivered.len(), before + 1);
    bench.tell("orchestrator", used(1));
    assert_eq!(bench.delivered.len(), before + 2);
    pass(&mut bench, Wait::seconds(30));
    assert_eq!((bench.delivered.len(), bench.turns("worker-2").len()), (before + 3, 2));
    assert!(bench.team.tasks.values().all(|task| task.failures == 0) && count(&bench, EventKind::RoundFailed) == 0);
}

#[test]
fn a_limit_without_a_reset_is_tried_by_one_agent_with_growing_waits_and_one_notice() {
    let mut bench = Bench::active(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    ["worker-1", "worker-2"].iter().for_each(|name| hit_limit(&mut bench, name, None));
    let mut tried_at = Vec::new();
    for minute in 1..=100 {
        pass(&mut bench, Wait::minutes(1));
        if bench.tab("worker-1").is_in_a_turn() {
            tried_at.push(minute);
            hit_limit(&mut bench, "worker-1", None);
        }
    }
    assert_eq!(tried_at, [1, 3, 7, 15, 31, 61, 91]);
    assert_eq!((bench.turns("worker-2").len(), count(&bench, EventKind::NoticeRaised)), (1, 1));
}

#[test]
fn a_limit_and_its_notice_go_when_the_plan_has_ended_and_no_agent_of_the_provider_is_left() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    hit_limit(&mut bench, "worker-1", Some(Wait::minutes(180)));
    bench.ask("owner", AgentRequest::TabClose { tab: "orchestrator".into(), confirmed: true }).unwrap();
    let is_told = |bench: &Bench| bench.team.notices.values().any(|notice| matches!(notice.subject, Subject::Limit(_)));
    assert!(is_told(&bench));

    bench.ask("owner", ReviewRequest::TaskCancel { id: "a".into() }).unwrap();
    assert_eq!(bench.team.plan.state, PlanState::Complete);
    assert!(!is_told(&bench) && bench.team.spending.limits.is_empty());
}

#[test]
fn an_agent_that_ignores_the_interruption_is_ended_after_ten_seconds() {
    let mut bench = Bench::active(&["a"]);
    bench.ask("owner", SettingsRequest::Budget { changes: vec![(Measure::Tokens, Some(100))] }).unwrap();
    bench.dispatch("a");
    bench.tell("worker-1", used(100));
    bench.wait(Wait::seconds(9));
    assert_eq!(count(&bench, EventKind::TabStopped), 0);
    bench.wait(Wait::seconds(1));
    assert_eq!((count(&bench, EventKind::TabStopped), bench.turns("worker-1").len()), (1, 1));
}

#[test]
fn paused_time_is_not_spent_and_the_owners_pause_outlasts_a_raised_budget() {
    let mut bench = Bench::active(&["a"]);
    bench
        .ask("owner", SettingsRequest::Budget { changes: vec![(Measure::Time, Some(Wait::minutes(10).as_millis()))] })
        .unwrap();
    bench.ask("owner", PlanRequest::PlanPause).unwrap();
    bench.wait(Wait::minutes(600));
    bench.ask("owner", PlanRequest::PlanResume).unwrap();
    bench.wait(Wait::minutes(8));
    assert_eq!((count(&bench, EventKind::BudgetLow), bench.team.plan.state), (1, PlanState::Active));
    bench.wait(Wait::minutes(2));
    assert_eq!(bench.team.plan.state, PlanState::Paused);
    bench.ask("owner", PlanRequest::PlanPause).unwrap();
    bench.ask("owner", SettingsRequest::Budget { changes: vec![(Measure::Time, None)] }).unwrap();
    assert_eq!(bench.team.plan.state, PlanState::Paused);
}

#[test]
fn a_turn_in_a_paused_plan_spends_time_and_is_ended_at_a_question_too() {
    let mut bench = Bench::active(&["a"]);
    bench.ask("owner", SettingsRequest::Budget { changes: vec![(Measure::Time, Some(60_000))] }).unwrap();
    bench.dispatch("a");
    bench.ask("owner", PlanRequest::PlanPause).unwrap();
    bench.tell("worker-1", Fact::Asks { question: "1".into(), what: "a command".into() });
    bench.wait(Wait::seconds(60));
    assert_eq!((count(&bench, EventKind::BudgetSpent), count(&bench, EventKind::TabStopped)), (1, 0));
    bench.wait(Wait::seconds(10));
    assert_eq!(count(&bench, EventKind::TabStopped), 1);
}

#[test]
fn a_respawn_does_not_pass_over_a_new_provider_and_a_correction_names_the_error() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    bench.tell("worker-1", Fact::TurnEnded { end: TurnEnd::Failed, reply: "too long a reply".into() });
    bench.wait(Wait::seconds(1));
    assert!(bench.turns("worker-1")[1].contains("> too long a reply"));
    bench.team.tasks[&nightcrew_core::ids::TaskId("a".into())].spec.provider = Some("other".into());
    let refusal = bench.ask("owner", DispatchRequest::TaskRespawn { id: "a".into(), note: None }).unwrap_err();
    assert!(refusal.message.contains("now names other") && refusal.hint.contains("task dispatch a"));
}
