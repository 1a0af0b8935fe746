//! Tests that finished tasks and tabs are archived, and are loaded again on demand.

use nightcrew_core::{
    api::{AgentRequest, Caller, Code, CronRequest, PlanRequest, ReviewRequest},
    input::Input,
    state::{ArchiveKind, NeedsArchive, PlanState, Team},
    views,
};
use nightcrew_schedules::Wait;
use serde_json::json;

use crate::bench::{Bench, change, context, open_shell, rows_of};

const TASKS: usize = 60;

/// A Team whose plan is complete and stored, with its archives loaded.
fn old_team() -> Bench {
    let ids: Vec<String> = (0..TASKS).map(|number| format!("t{number}")).collect();
    let mut bench = Bench::active(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    for id in ids {
        bench.dispatch(&id);
        bench.ask("orchestrator", ReviewRequest::TaskCancel { id }).unwrap();
    }
    bench.end_turn("orchestrator");
    assert_eq!(bench.team.plan.state, PlanState::Complete);
    bench.restart();
    bench
}

#[test]
fn the_daily_life_of_an_old_team_does_not_read_its_archive() {
    let mut bench = old_team();
    bench.team = bench.team.without_archives();

    assert_eq!((bench.team.tasks.current().len(), bench.team.tabs.current().len()), (0, 1));
    let cron = json!({"name": "c", "line": "@every 1m", "zone": "UTC", "missed": "once", "action": {"run": {"command": "true", "program": "bash"}}});
    bench.ask("owner", CronRequest::CronAdd(serde_json::from_value(cron).unwrap())).unwrap();
    bench.ask("owner", open_shell("s")).unwrap();
    for to in ["orchestrator", "owner"] {
        bench.ask("owner", AgentRequest::Send { to: to.into(), text: "hello".into() }).unwrap();
    }
    bench.end_turn("orchestrator");
    bench.now = Wait::minutes(2).past(bench.now);
    bench.wait(Wait::minutes(2));
    let glance = views::glance(&bench.team, bench.awake);
    views::why(&bench.team, None, &context(bench.awake, 0)).unwrap();
    assert_eq!((glance.plan.unlisted, glance.tabs.len(), views::lanes(&bench.team).len()), (Some(TASKS), 3, 0));
    // Outside `try_read`, any of the above would have panicked on reading an archive.
    let listing = bench.team.try_read(|team| views::team(team, bench.awake));
    assert_eq!(listing.unwrap_err().kind, ArchiveKind::Tasks);
}

#[test]
#[should_panic = "only inside try_read"]
fn an_archive_that_is_not_loaded_never_passes_for_an_empty_one() {
    old_team().team.without_archives().find_task("t0");
}

#[test]
fn a_decision_names_each_archive_that_it_needs_and_is_then_the_same_as_with_all_loaded() {
    let bench = old_team();
    let input = |request| Input::Request { caller: Caller::Owner, request };
    let cancel = change(ReviewRequest::TaskCancel { id: "t3".into() });
    let send = change(AgentRequest::Send { to: "worker-1".into(), text: "hello".into() });
    for (request, kind) in [(cancel, ArchiveKind::Tasks), (send, ArchiveKind::Tabs)] {
        let refusal = |team: &Team| nightcrew_core::decide(team, input(request.clone()), context(bench.awake, 0)).err();
        let mut team = bench.team.without_archives();
        assert_eq!(team.try_read(refusal), Err(NeedsArchive { team: team.config.id.clone(), kind }));
        team.load_archive(kind.parse(&rows_of(&bench.team)).unwrap());
        assert_eq!(team.try_read(refusal), Ok(refusal(&bench.team)));
    }
}

#[test]
fn archived_tasks_and_tabs_answer_as_before() {
    let mut bench = old_team();
    assert_eq!(views::task_detail(&bench.team, "T0").unwrap().task.attempts, 1);
    let send = AgentRequest::Send { to: "Worker-1".into(), text: "hello".into() };
    assert_eq!(bench.ask("owner", send).unwrap_err().code, Code::TabClosed);
    let add = |id: &str| {
        let fields = json!({"id": id, "run": "true", "needs": ["t1"]});
        PlanRequest::TaskAdd(serde_json::from_value(fields).unwrap())
    };
    assert_eq!(bench.ask("orchestrator", add("T2")).unwrap_err().code, Code::NameTaken);
    let added = bench.ask("orchestrator", add("new")).unwrap();
    assert!(added["detail"].as_str().unwrap().starts_with("needs t1, which will never land"));
    bench.restart();
    assert_eq!((bench.team.plan.state, bench.team.plan_in_order().len()), (PlanState::Active, TASKS + 1));
}
