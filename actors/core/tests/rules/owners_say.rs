//! Tests, in simulated time, that waiting for the owner costs no turn, and that overtaken messages are dropped.

use nightcrew_core::{
    api::{AgentRequest, DispatchRequest, EventKind, PlanRequest, Request, ReviewRequest, SettingsRequest},
    input::{Fact, LaunchEnd, Output},
    state::{Measure, Seat, Subject},
};
use nightcrew_schedules::Wait;

use crate::bench::{Bench, done};

fn question() -> Request {
    AgentRequest::Ask { text: "Which?".into(), choices: Vec::new() }.into()
}

fn answer(bench: &mut Bench, choice: &str) {
    let id = bench.team.notices.values().next().unwrap().id.to_string();
    bench.ask("owner", SettingsRequest::NoticeAnswer { id, choice: choice.into(), text: None }).unwrap();
}

/// Returns how many turns were started meanwhile. Whoever is in a turn shows signs of life.
fn turns_in_a_night(bench: &mut Bench) -> usize {
    let before = bench.delivered.len();
    for _ in 0..100 {
        bench.pulse += 1;
        bench.now = Wait::minutes(5).past(bench.now);
        bench.wait(Wait::minutes(5));
    }
    bench.delivered.len() - before
}

#[test]
fn no_one_is_reminded_while_a_question_is_open() {
    for asker in ["orchestrator", "worker-1"] {
        let mut bench = Bench::active(if asker == "orchestrator" { &["a", "b"] } else { &["a"] });
        if asker != "orchestrator" {
            bench.dispatch("a");
        }
        bench.ask(asker, question()).unwrap();
        bench.end_turn(asker);
        assert_eq!((turns_in_a_night(&mut bench), bench.team.notices.len()), (0, 1), "{asker}");
        answer(&mut bench, "that one");
        assert!(bench.turns(asker).last().unwrap().contains("that one"));
    }
}

#[test]
fn an_orchestrator_that_has_asked_gets_reports_but_no_reminder_or_heartbeat() {
    let mut bench = Bench::active(&["a", "b", "c"]);
    let mode = nightcrew_core::api::CuratorRequest::CuratorMode {
        mode: nightcrew_core::state::Oversight::Heartbeat,
        every: None,
    };
    bench.ask("owner", mode).unwrap();
    bench.dispatch("a");
    bench.ask("orchestrator", question()).unwrap();
    turns_in_a_night(&mut bench);
    assert!(
        bench
            .turns("orchestrator")
            .iter()
            .all(|turn| !turn.contains("reminder from") && !turn.contains("heartbeat from"))
    );
    bench.end_turn("orchestrator");
    bench.ask("worker-1", done()).unwrap();
    bench.end_turn("worker-1");
    assert!(bench.turns("orchestrator").last().unwrap().contains("is reported done"));
}

#[test]
fn a_plan_that_waits_for_approval_costs_no_turn_and_none_of_the_time_budget() {
    let mut bench = Bench::new(Seat::Agent, false, &["a"]);
    std::sync::Arc::make_mut(&mut bench.team.config).settings.confirm_plan = true;
    bench.ask("orchestrator", PlanRequest::PlanApprove).unwrap();
    bench.end_turn("orchestrator");
    assert_eq!((turns_in_a_night(&mut bench), bench.team.spending.used(Measure::Time, bench.awake)), (0, 0));
    assert_eq!(bench.team.notices.values().map(|notice| &notice.subject).collect::<Vec<_>>(), [&Subject::Approval]);
}

#[test]
fn news_of_a_worker_that_has_been_dealt_with_is_dropped() {
    let death = || Fact::Ended { end: LaunchEnd::Died { how: "killed".into() }, output: Output::Empty };
    let respawn = || Request::from(DispatchRequest::TaskRespawn { id: "a".into(), note: None });
    let cancel = || Request::from(ReviewRequest::TaskCancel { id: "a".into() });
    for (dies, remedy) in [(true, Some(respawn())), (true, Some(cancel())), (false, Some(respawn())), (false, None)] {
        let mut bench = Bench::new(Seat::Agent, false, &["a"]);
        bench.ask("orchestrator", PlanRequest::PlanApprove).unwrap();
        bench.dispatch("a");
        match dies {
            true => bench.tell("worker-1", death()),
            false => (0..6).for_each(|_| bench.wait(Wait::minutes(5))),
        }
        assert_eq!(bench.team.queued_for(bench.tab("orchestrator").id).count(), 1);
        match remedy {
            Some(remedy) => drop(bench.ask("owner", remedy).unwrap()),
            None => {
                bench.pulse += 1;
                bench.wait(Wait::minutes(5));
            }
        }
        bench.end_turn("orchestrator");
        assert!(bench.events.iter().any(|event| event.kind == EventKind::MessageDropped));
        assert_eq!(bench.turns("orchestrator").len(), 1);
    }
}
