//! What is finished leaves a Team's working state, and is there again for whoever asks.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use nightcrew_core::{
    api::{Code, Request},
    state::{PlanState, Source},
    views,
};
use nightcrew_schedules::Wait;
use serde_json::json;

use crate::bench::{Bench, context, open_shell, rows_of};

const TASKS: usize = 60;

/// Its plan is complete and stored. The counter has the reads of its archive since then.
fn old_team() -> (Bench, Arc<AtomicUsize>) {
    let ids: Vec<String> = (0..TASKS).map(|number| format!("t{number}")).collect();
    let mut bench = Bench::active(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    for id in ids {
        bench.dispatch(&id);
        bench.ask("orchestrator", Request::TaskCancel { id }).unwrap();
    }
    bench.end_turn("orchestrator");
    assert_eq!(bench.team.plan.state, PlanState::Complete);
    let (rows, reads) = (rows_of(&bench.team), Arc::new(AtomicUsize::new(0)));
    let counted = reads.clone();
    let source: Source = Arc::new(move |_| {
        counted.fetch_add(1, Relaxed);
        Ok(rows.clone())
    });
    bench.team.committed(&source);
    (bench, reads)
}

#[test]
fn the_daily_life_of_an_old_team_does_not_read_its_archive() {
    let (mut bench, reads) = old_team();

    assert_eq!((bench.team.tasks.current().len(), bench.team.tabs.current().len()), (0, 1));
    let cron = json!({"name": "c", "line": "@every 1m", "zone": "UTC", "missed": "once", "action": {"run": {"command": "true", "program": "bash"}}});
    bench.ask("owner", Request::CronAdd(serde_json::from_value(cron).unwrap())).unwrap();
    bench.ask("owner", open_shell("s")).unwrap();
    for to in ["orchestrator", "owner"] {
        bench.ask("owner", Request::Send { to: to.into(), text: "hello".into() }).unwrap();
    }
    bench.end_turn("orchestrator");
    bench.now = Wait::minutes(2).past(bench.now);
    bench.wait(Wait::minutes(2));
    let glance = views::glance(&bench.team, bench.awake);
    views::why(&bench.team, None, &context(bench.awake, 0)).unwrap();
    assert_eq!((glance.plan.unlisted, glance.tabs.len(), views::lanes(&bench.team).len()), (Some(TASKS), 3, 0));
    assert_eq!(reads.load(Relaxed), 0);

    assert_eq!(views::team(&bench.team, bench.awake).plan.tasks.len(), TASKS);
    assert_eq!(reads.load(Relaxed), 1);
}

#[test]
fn archived_tasks_and_tabs_answer_as_before() {
    let (mut bench, _) = old_team();
    assert_eq!(views::task_detail(&bench.team, "T0").unwrap().task.attempts, 1);
    let send = Request::Send { to: "Worker-1".into(), text: "hello".into() };
    assert_eq!(bench.ask("owner", send).unwrap_err().code, Code::TabClosed);
    let add = |id: &str| {
        let fields = json!({"id": id, "run": "true", "needs": ["t1"]});
        Request::TaskAdd(serde_json::from_value(fields).unwrap())
    };
    assert_eq!(bench.ask("orchestrator", add("T2")).unwrap_err().code, Code::NameTaken);
    let added = bench.ask("orchestrator", add("new")).unwrap();
    assert!(added["detail"].as_str().unwrap().starts_with("needs t1, which will never land"));
    bench.restart();
    assert_eq!((bench.team.plan.state, bench.team.plan_in_order().len()), (PlanState::Active, TASKS + 1));
}
