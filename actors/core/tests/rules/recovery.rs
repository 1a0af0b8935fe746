//! Tests restart budgets, backoff and the watchdog, in simulated time.

use nightcrew_core::{
    api::{Code, DispatchRequest, EventKind, PlanRequest, SettingsRequest},
    input::{Fact, LaunchEnd, Output},
    views,
};
use nightcrew_schedules::Wait;

use crate::bench::{Bench, context};

fn died() -> Fact {
    Fact::Ended { end: LaunchEnd::Died { how: "died".into() }, output: Output::Empty }
}

fn count(bench: &Bench, kind: EventKind) -> usize {
    bench.events.iter().filter(|event| event.kind == kind).count()
}

/// Lets time pass by the second until the tab runs again.
fn seconds_until_launch(bench: &mut Bench, name: &str) -> Option<u32> {
    (1..600).find(|_| {
        bench.wait(Wait::seconds(1));
        bench.tab(name).launch.is_some()
    })
}

#[test]
fn a_dead_manager_is_restarted_with_growing_waits_and_then_parked_with_one_notice() {
    let mut bench = Bench::active(&["a"]);
    let waits = [(); 4].map(|()| {
        bench.tell("orchestrator", died());
        seconds_until_launch(&mut bench, "orchestrator")
    });
    assert_eq!(waits, [Some(1), Some(2), Some(4), None]);
    assert_eq!((count(&bench, EventKind::NoticeRaised), bench.turns("orchestrator").len()), (1, 1));
    bench
        .ask("owner", SettingsRequest::NoticeAnswer { id: "goal.1".into(), choice: "retry".into(), text: None })
        .unwrap();
    assert!(bench.tab("orchestrator").launch.is_some());
}

#[test]
fn an_orchestrator_cannot_restart_a_dying_worker_for_ever_not_even_as_a_new_one() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    let respawn = || DispatchRequest::TaskRespawn { id: "a".into(), note: None };
    let waits = [(); 3].map(|()| {
        bench.tell("worker-1", died());
        bench.ask("orchestrator", respawn()).unwrap();
        seconds_until_launch(&mut bench, "worker-1")
    });
    assert_eq!(waits, [Some(1), Some(2), Some(4)]);
    bench.tell("worker-1", died());
    for retry in [respawn(), DispatchRequest::TaskDispatch { id: "a".into(), note: None, canonical: false }] {
        assert_eq!(bench.ask("orchestrator", retry).unwrap_err().code, Code::BudgetSpent);
    }
    assert_eq!((count(&bench, EventKind::WorkerLost), bench.team.notices.len()), (3, 1));

    bench.ask("owner", respawn()).unwrap();
    assert!(bench.tab("worker-1").launch.is_some() && bench.team.notices.is_empty());
    assert_eq!(bench.turns("worker-1").iter().filter(|turn| turn.contains("brief from host")).count(), 1);
}

#[test]
fn a_stall_is_reported_once_within_the_deadline_that_why_gives_and_again_only_after_a_sign_of_life() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    let promised =
        views::why(&bench.team, Some("a"), &context(bench.awake, 0)).unwrap()[0].until.unwrap().as_second() / 60;
    let minutes_to_stall = |bench: &mut Bench, stalls: usize| {
        (1..=600).find(|_| {
            bench.wait(Wait::minutes(1));
            count(bench, EventKind::TabStalled) == stalls && bench.tab("worker-1").live().unwrap().overdue
        })
    };
    assert_eq!((minutes_to_stall(&mut bench, 1), promised), (Some(25), 25));
    assert!(bench.turns("orchestrator")[1].contains("worker-1 has shown no sign of life for 20m"));
    bench.end_turn("orchestrator");
    bench.ask("owner", PlanRequest::PlanPause).unwrap();
    assert_eq!(minutes_to_stall(&mut bench, 2), None);
    bench.pulse += 1;
    assert!(minutes_to_stall(&mut bench, 2).is_some());
}

#[test]
fn an_agent_that_gets_somewhere_never_stalls_and_neither_does_one_after_a_single_long_gap() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    for _ in 0..50 {
        bench.pulse += 1;
        (0..3).for_each(|_| bench.wait(Wait::minutes(5)));
    }
    bench.wait(Wait::minutes(8 * 60));
    assert_eq!(count(&bench, EventKind::TabStalled), 0);
}

#[test]
fn a_conversation_that_cannot_be_restored_gets_a_warning_and_its_brief_again() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    bench.loses_conversations = true;
    bench.tell("worker-1", Fact::Ended { end: LaunchEnd::Halted, output: Output::Empty });
    let warning = &bench.team.notices.values().next().unwrap().text;
    assert!(warning.contains("could not be restored") && warning.contains(&bench.tab("worker-1").session.0));
    assert!(bench.turns("worker-1")[1].contains("brief from host"));
}
