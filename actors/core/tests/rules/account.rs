//! Tests who is asked for a closing account, and that the owner hears of each end of a plan exactly once.

use std::sync::Arc;

use nightcrew_core::{
    api::{DispatchRequest, EventKind, LandingRequest, NewAccount, PlanRequest, ReviewRequest, view::GoalStanding},
    input::Fact,
    state::{GoalMet, PlanState, TurnEnd},
    views,
};
use nightcrew_schedules::Wait;

use crate::bench::{Bench, done, plan};

/// A Team with a notify command, whose Orchestrator is in the turn in which it has accepted the one task.
fn accepted() -> Bench {
    let mut bench = Bench::active(&["a"]);
    Arc::make_mut(&mut bench.team.config).settings.notify = Some("notify".into());
    work_and_accept(&mut bench, "a", "worker-1");
    bench
}

fn work_and_accept(bench: &mut Bench, id: &str, worker: &str) {
    bench.ask("orchestrator", DispatchRequest::TaskDispatch { id: id.into(), note: None, canonical: false }).unwrap();
    bench.ask(worker, done()).unwrap();
    bench.end_turn(worker);
    bench.ask("orchestrator", ReviewRequest::TaskAccept { id: id.into(), attempt: None, overriding: None }).unwrap();
}

fn land(bench: &mut Bench) {
    bench.ask("orchestrator", LandingRequest::TaskLand { ids: Vec::new() }).unwrap();
    assert_eq!(bench.team.plan.state, PlanState::Complete);
}

fn account(met: GoalMet) -> PlanRequest {
    let caveats = vec!["The key s3cret was not tried.".into()];
    PlanRequest::PlanAccount(NewAccount { text: "It works.".into(), met: Some(met), caveats, look_at: Vec::new() })
}

fn end_turn(bench: &mut Bench, end: TurnEnd, reply: &str) {
    bench.tell("orchestrator", Fact::TurnEnded { end, reply: reply.into() });
}

/// Nothing else raises a notice here, and the bench's notify command succeeds at once.
fn pushes(bench: &Bench) -> u64 {
    assert!(bench.team.notices.is_empty() && bench.events.iter().all(|event| event.kind != EventKind::NoticeRaised));
    bench.team.counter.notices
}

fn requests_for_an_account(bench: &Bench) -> usize {
    bench.turns("orchestrator").iter().filter(|turn| turn.contains("account from host")).count()
}

#[test]
fn an_account_in_the_turn_of_the_last_landing_costs_no_turn_and_its_doubt_reaches_the_verdict() {
    let mut bench = accepted();
    land(&mut bench);
    assert_eq!((pushes(&bench), views::plan(&bench.team).closing.account_awaited), (0, true));
    assert_eq!(views::plan(&bench.team).verdict.unwrap().standing, GoalStanding::Met);
    bench.ask("orchestrator", account(GoalMet::Partly)).unwrap();
    assert_eq!(pushes(&bench), 1);
    bench.ask("orchestrator", account(GoalMet::No)).unwrap();
    bench.end_turn("orchestrator");
    bench.wait(Wait::minutes(10));

    let view = views::plan(&bench.team);
    assert_eq!((pushes(&bench), requests_for_an_account(&bench)), (1, 0));
    assert_eq!(view.closing.account.unwrap().caveats, ["The key [redacted] was not tried."]);
    assert_eq!(view.verdict.unwrap().standing, GoalStanding::InDoubt);
}

#[test]
fn the_last_words_of_that_turn_stand_in_for_a_missing_account() {
    let mut bench = accepted();
    land(&mut bench);
    end_turn(&mut bench, TurnEnd::Completed, "All landed; Windows is untested.");
    assert_eq!((pushes(&bench), requests_for_an_account(&bench)), (1, 0));
    assert_eq!(views::plan(&bench.team).closing.last_words.unwrap(), "All landed; Windows is untested.");
}

#[test]
fn an_orchestrator_that_is_idle_at_the_end_is_asked_once_and_not_again_at_a_later_end() {
    let mut bench = accepted();
    end_turn(&mut bench, TurnEnd::Completed, "I will land it.");
    land(&mut bench);
    assert_eq!((pushes(&bench), requests_for_an_account(&bench)), (0, 1));
    bench.ask("orchestrator", account(GoalMet::Yes)).unwrap();
    bench.end_turn("orchestrator");

    bench.ask("owner", PlanRequest::PlanImport(Box::new(plan(&["b"])))).unwrap();
    work_and_accept(&mut bench, "b", "worker-2");
    bench.end_turn("orchestrator");
    bench.end_turn("orchestrator");
    land(&mut bench);
    assert_eq!((pushes(&bench), requests_for_an_account(&bench)), (2, 1));
    assert!(views::plan(&bench.team).closing.account_outdated);
}

#[test]
fn a_turn_that_is_limited_or_never_ends_does_not_keep_the_news_from_the_owner() {
    let mut limited = accepted();
    land(&mut limited);
    end_turn(&mut limited, TurnEnd::Limited, "usage limit");
    assert_eq!((pushes(&limited), views::plan(&limited.team).closing.last_words), (1, None));

    let mut hanging = accepted();
    land(&mut hanging);
    hanging.restart();
    hanging.wait(Wait::seconds(119));
    assert_eq!(pushes(&hanging), 0);
    hanging.wait(Wait::seconds(1));
    assert_eq!((pushes(&hanging), views::plan(&hanging.team).closing.account_awaited), (1, false));
}

#[test]
fn a_plan_that_is_reopened_before_the_owner_was_told_is_told_of_only_at_its_next_end() {
    let mut bench = accepted();
    land(&mut bench);
    bench.ask("orchestrator", PlanRequest::PlanImport(Box::new(plan(&["b"])))).unwrap();
    // The second turn is the one that tells it of the task that is ready.
    (0..2).for_each(|_| bench.end_turn("orchestrator"));
    assert_eq!(pushes(&bench), 0);
    work_and_accept(&mut bench, "b", "worker-2");
    land(&mut bench);
    bench.end_turn("orchestrator");
    assert_eq!(pushes(&bench), 1);
}
