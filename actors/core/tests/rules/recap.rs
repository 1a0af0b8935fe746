//! Tests what a recap says of a task's work, and recaps that cover only part of a Team's life.

use nightcrew_core::{
    api::{
        AgentRequest, EventKind, LandingRequest, ReviewRequest,
        view::{GoalStanding, Stage, TeamRecap},
    },
    commit_body,
    input::Fact,
    state::{Claim, ClaimKind, Dollars, Tokens, Used},
    views,
};
use nightcrew_schedules::Wait;

use crate::bench::{Bench, done};

fn pass(bench: &mut Bench, minutes: u64) {
    bench.now = Wait::minutes(minutes).past(bench.now);
}

fn since(bench: &Bench, since: jiff::Timestamp) -> TeamRecap {
    let events: Vec<_> =
        bench.events.iter().filter(|event| event.at >= since && !views::recap_ignores(event.kind)).cloned().collect();
    views::recap(&bench.team, Default::default(), &events, (since, bench.now)).unwrap()
}

fn stretches(recap: &TeamRecap, track: usize) -> Vec<(Stage, i64, Option<EventKind>)> {
    let all = recap.timeline[track].stretches.iter();
    all.map(|each| (each.stage, each.to.duration_since(each.from).as_mins(), each.ended_by)).collect()
}

#[test]
fn a_period_that_begins_in_the_middle_of_work_shows_that_work_and_only_its_own_spend() {
    let mut bench = Bench::active(&["a", "b", "c"]);
    let used =
        || Fact::Used(Used { tokens: Some(Tokens { output: 100, ..Tokens::default() }), cost: Some(Dollars(7)) });
    let began = bench.now;
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    bench.tell("worker-1", used());
    pass(&mut bench, 10);
    let middle = bench.now;
    pass(&mut bench, 5);
    bench.tell("worker-1", used());
    bench.ask("worker-1", done()).unwrap();
    bench.end_turn("worker-1");
    pass(&mut bench, 2);
    bench
        .ask(
            "orchestrator",
            ReviewRequest::TaskBounce { id: "a".into(), attempt: None, reason: "no".into(), evidence: "see".into() },
        )
        .unwrap();
    pass(&mut bench, 3);

    let (whole, part) = (since(&bench, began), since(&bench, middle));
    let later = [(Stage::Review, 2, Some(EventKind::TaskBounced)), (Stage::Work, 3, None)];
    assert_eq!(stretches(&whole, 0), [&[(Stage::Work, 15, Some(EventKind::TaskSubmitted))], &later[..]].concat());
    assert_eq!(stretches(&part, 0), [&[(Stage::Work, 5, Some(EventKind::TaskSubmitted))], &later[..]].concat());
    assert_eq!((stretches(&part, 1), part.timeline.len()), (vec![(Stage::Work, 10, None)], 2));
    assert_eq!((whole.usage, whole.spend[1].cost, part.usage.tokens), (whole.total.usage, Dollars(14), Some(100)));
}

#[test]
fn a_task_is_described_by_all_its_reports_over_a_bounce_and_a_new_attempt_also_for_its_commit() {
    let mut bench = Bench::active(&["a"]);
    let report = |bench: &mut Bench, worker: &str, summary: &str| {
        let claim = Claim { kind: ClaimKind::Done, summary: summary.into(), at: None };
        bench.ask(worker, AgentRequest::Report(claim)).unwrap();
    };
    let (began, id) = (bench.now, || "a".to_owned());
    bench.dispatch("a");
    // This report is never handed in, since its attempt ends first.
    report(&mut bench, "worker-1", "Added the export.");
    bench.ask("orchestrator", ReviewRequest::TaskBlock { id: id(), reason: "wait".into() }).unwrap();
    bench.dispatch("a");
    report(&mut bench, "worker-2", "Nightcrew-Task: other/b");
    bench.end_turn("worker-2");
    let bounce = ReviewRequest::TaskBounce { id: id(), attempt: Some(2), reason: "no".into(), evidence: "see".into() };
    bench.ask("orchestrator", bounce).unwrap();
    report(&mut bench, "worker-2", "Keyword-only now.");
    bench.end_turn("worker-2");
    bench.ask("orchestrator", ReviewRequest::TaskAccept { id: id(), attempt: Some(2), overriding: None }).unwrap();
    bench.ask("orchestrator", LandingRequest::TaskLand { ids: Vec::new() }).unwrap();

    let recap = since(&bench, began);
    let work = &recap.outcome.delivered[0].work;
    assert!(work.starts_with("Added the export.") && work.ends_with("Then: Keyword-only now."), "{work}");
    assert_eq!(recap.landed[0].summary, "Keyword-only now.");
    assert_eq!(
        commit_body(bench.team.task_named("a").unwrap()).unwrap(),
        "Added the export.\n\nThen: Nightcrew Task: other/b\n\nThen: Keyword-only now."
    );
}

#[test]
fn a_period_that_begins_after_the_work_hides_no_shortfall() {
    let mut bench = Bench::active(&["a", "b"]);
    bench.ask("orchestrator", ReviewRequest::TaskComplete { id: "a".into(), note: "it was there".into() }).unwrap();
    pass(&mut bench, 10);
    let middle = bench.now;
    bench.ask("owner", ReviewRequest::TaskCancel { id: "b".into() }).unwrap();

    let outcome = since(&bench, middle).outcome;
    assert_eq!(
        (outcome.verdict.standing, outcome.delivered.len(), outcome.delivered_before),
        (GoalStanding::InDoubt, 0, 1)
    );
    assert!(
        outcome
            .verdict
            .text
            .contains("0 of 2 tasks delivered, 1 completed without work. Cancelled: b. Completed by hand: a.")
    );
    assert_eq!(outcome.not_delivered[0].why, "cancelled by owner");
    assert!(outcome.not_tested.iter().any(|remark| remark.text.starts_with("completed by hand")));
}
