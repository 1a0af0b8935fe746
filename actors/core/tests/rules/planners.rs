//! Tests which Planner is bound to the plan and may edit it.

use nightcrew_core::{
    api::{AgentRequest, Code, PlanRequest},
    ids::TabId,
    state::{Seat, Team},
};

use crate::bench::{Bench, change, from_rows, plan, rows_of};

/// No request makes a second Planner, so this one is written into the rows.
fn with_a_second_planner(bench: &Bench) -> Team {
    let mut rows = rows_of(&bench.team);
    let mut second = bench.tab("planner").clone();
    (second.id, second.name) = (TabId(999), "planner-2".into());
    second.launch.as_mut().unwrap().nonce.0 = "second".into();
    rows.insert("tab/999".into(), serde_json::to_vec(&second).unwrap());
    from_rows(rows)
}

#[test]
fn adoption_binds_the_one_live_planner_and_is_refused_with_two() {
    let mut bench = Bench::new(Seat::Agent, true, &["a"]);
    bench.team = with_a_second_planner(&bench);
    assert_eq!(bench.ask("orchestrator", PlanRequest::PlanAdopt).unwrap_err().code, Code::TwoPlanners);
    bench.ask("owner", AgentRequest::TabClose { tab: "planner-2".into(), confirmed: true }).unwrap();
    assert_eq!(bench.ask("orchestrator", PlanRequest::PlanAdopt).unwrap()["planner"], "planner");
}

#[test]
fn after_approval_only_the_bound_planner_may_edit() {
    let mut bench = Bench::new(Seat::Agent, true, &["a"]);
    bench.ask("orchestrator", PlanRequest::PlanApprove).unwrap();
    bench.team = with_a_second_planner(&bench);
    let import = || PlanRequest::PlanImport(Box::new(plan(&["b"])));
    let stranger = nightcrew_core::api::Caller::Launch(nightcrew_core::ids::Nonce("second".into()));
    let refusal = bench
        .decide(nightcrew_core::input::Input::Request { caller: stranger, request: change(import()) })
        .unwrap_err();
    assert_eq!(refusal.code, Code::PlanNotDraft);
    assert_eq!(bench.ask("planner", import()).unwrap()["tasks"][1]["id"], "b");
}
