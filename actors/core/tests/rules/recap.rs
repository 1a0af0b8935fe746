//! Tests recaps that cover only part of a Team's life.

use nightcrew_core::{
    api::{
        EventKind, ReviewRequest,
        view::{Stage, TeamRecap},
    },
    input::Fact,
    state::{Dollars, Tokens, Used},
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
