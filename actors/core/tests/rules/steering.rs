//! Tests that goals and pairs start no turn and run no test too early.

use nightcrew_core::{
    api::{AgentRequest, Code, EventKind, PlanRequest, Request, SettingsRequest, SteeringRequest},
    input::Fact,
    state::{GoalState, Measure, PlanState, Seat, TurnEnd},
};
use nightcrew_schedules::Wait;

use crate::bench::{Bench, done, plan};

fn set_goal(bench: &mut Bench, tab: &str) {
    bench.ask("owner", SteeringRequest::GoalSet { tab: tab.into(), text: "the goal".into(), rounds: None }).unwrap();
}

fn fail(id: &str) -> Request {
    PlanRequest::TaskVerify { id: id.into(), passes: false, note: None, overriding: None }.into()
}

/// A pair whose challenger has started its only task.
fn pair_at_work() -> Bench {
    let mut bench = Bench::new(Seat::Lead, false, &["a"]);
    bench.ask("lead", PlanRequest::PlanApprove).unwrap();
    bench.end_turn("lead");
    bench.ask("challenger", PlanRequest::TaskStart { id: "a".into() }).unwrap();
    bench
}

#[test]
fn a_round_that_failed_or_met_a_limit_does_not_go_on_once_its_goal_is_cleared() {
    for end in [TurnEnd::Failed, TurnEnd::Limited] {
        let mut bench = Bench::new(Seat::Lead, false, &["a"]);
        set_goal(&mut bench, "challenger");
        bench.tell("challenger", Fact::TurnEnded { end, reply: String::new() });
        bench.ask("owner", SteeringRequest::GoalClear { tab: "challenger".into() }).unwrap();
        bench.now = Wait::minutes(10).past(bench.now);
        bench.wait(Wait::minutes(10));
        bench.ask("owner", AgentRequest::Send { to: "challenger".into(), text: "news".into() }).unwrap();
        let turns = bench.turns("challenger");
        assert!(turns.len() == 2 && turns[1].contains("news") && !turns[1].contains("the goal"), "{turns:?}");
    }
}

#[test]
fn a_pairs_tests_wait_for_the_end_of_the_turn_that_reported_last() {
    let mut bench = pair_at_work();
    let is_in_review = |bench: &Bench| bench.events.iter().any(|event| event.kind == EventKind::ReviewRequested);
    bench.ask("challenger", done()).unwrap();
    assert!(!is_in_review(&bench));
    bench.end_turn("challenger");
    assert!(is_in_review(&bench));
}

#[test]
fn a_leads_goal_is_blocked_when_its_plans_keep_failing() {
    let mut bench = pair_at_work();
    set_goal(&mut bench, "lead");
    bench.ask("owner", fail("a")).unwrap();
    assert_eq!(bench.ask("challenger", done()).unwrap_err().code, Code::PlanNotActive);
    while bench.ask("lead", PlanRequest::PlanImport(Box::new(plan(&["a"])))).is_ok() {
        bench.ask("lead", PlanRequest::PlanApprove).unwrap();
        bench.ask("owner", fail("a")).unwrap();
    }
    bench.end_turn("lead");
    let goal = bench.tab("lead").steering.goal.clone().unwrap();
    assert_eq!((goal.state, goal.rounds), (GoalState::Blocked, 1));
}

#[test]
fn a_pairs_plan_that_was_completed_in_a_pause_stays_complete_when_the_pause_would_end() {
    let mut bench = pair_at_work();
    bench.ask("challenger", done()).unwrap();
    bench.end_turn("challenger");
    let budget = |millis| SettingsRequest::Budget { changes: vec![(Measure::Time, millis)] };
    bench.ask("owner", budget(Some(1))).unwrap();
    bench.wait(Wait::seconds(1));
    assert_eq!(bench.team.plan.state, PlanState::Paused);
    let pass = PlanRequest::TaskVerify { id: "a".into(), passes: true, note: None, overriding: Some("fine".into()) };
    bench.ask("owner", pass).unwrap();
    bench.ask("owner", budget(None)).unwrap();
    assert_eq!(bench.team.plan.state, PlanState::Complete);
}
