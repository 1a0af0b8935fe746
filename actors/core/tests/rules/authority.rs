//! Every role against every request.

use std::collections::BTreeSet;

use nightcrew_core::{
    Caller,
    api::{Code, Request},
    authorize,
    ids::Nonce,
    input::Input,
    state::Seat,
};
use serde_json::{Value, json};

use crate::bench::{Bench, new_team, plan};

/// One column each: the owner beside an agent Orchestrator, the owner in the seat, the Orchestrator, the Planner,
/// a Worker, a process in the owner's utility shell, and the Curator. A dot allows. A letter is the refusal:
/// not_(o)wner, not_or(c)hestrator, not_(m)anager, not_(w)orker, not_c(u)rator.
fn table() -> Vec<(&'static str, &'static str, Value)> {
    let id = || json!({"id": "a"});
    let reason = || json!({"id": "a", "reason": "r"});
    vec![
        ("..ooooo", "run", json!(new_team(Seat::Agent, false, plan(&["a"])))),
        (".......", "daemon_status", Value::Null),
        ("..ooooo", "daemon_stop", json!({"all": true})),
        (".......", "status", Value::Null),
        (".......", "why", json!({})),
        (".......", "events", json!({"after": 0, "wait": false})),
        ("..ooooo", "inbox", Value::Null),
        ("......m", "send", json!({"to": "orchestrator", "text": "t"})),
        (".......", "standing", Value::Null),
        (".......", "plan_show", Value::Null),
        (".......", "plan_export", Value::Null),
        ("....mmm", "plan_import", json!(plan(&["a"]))),
        ("....mmm", "plan_adopt", Value::Null),
        ("c..cccc", "plan_approve", Value::Null),
        ("...cccc", "plan_pause", Value::Null),
        ("...cccc", "plan_resume", Value::Null),
        ("....mmm", "task_add", id()),
        ("....mmm", "task_edit", json!({"id": "a", "fields": {}})),
        (".......", "task_show", id()),
        (".......", "task_diff", id()),
        ("c..cccc", "task_dispatch", id()),
        ("...cccc", "task_respawn", id()),
        ("c..cccc", "task_reassign", json!({"id": "a", "tab": "worker-1"})),
        ("...cccc", "task_cancel", id()),
        ("...cccc", "task_block", reason()),
        ("c..cccc", "task_complete", json!({"id": "a", "note": "n"})),
        ("c..cccc", "task_accept", id()),
        ("c..cccc", "task_hold", reason()),
        ("c..cccc", "task_bounce", json!({"id": "a", "reason": "r", "evidence": "e"})),
        ("c..cccc", "task_land", json!({"ids": []})),
        ("c..cccc", "task_landing", json!({"ids": []})),
        ("wwww.ww", "report", json!({"kind": "done", "summary": "s"})),
        (".......", "tab_show", json!({"tab": "planner"})),
        (".......", "tab_turns", json!({"tab": "planner", "last": 1})),
        ("...cccc", "tab_close", json!({"tab": "planner", "confirmed": true})),
        ("..ooooo", "tab_interrupt", json!({"tab": "planner"})),
        ("..ooooo", "budget", json!({"changes": []})),
        (".......", "notice_list", Value::Null),
        ("..ooooo", "notice_answer", json!({"id": "goal.1", "choice": "retry"})),
        (".......", "lane_list", Value::Null),
        ("..ooooo", "lane_clean", json!({"confirmed": false})),
        ("...cccc", "team_close", json!({ "force": false, "confirmed": true})),
        ("..ooooo", "workspace_close", json!({ "force": false, "confirmed": true})),
        ("..ooooo", "closed", Value::Null),
        ("..ooooo", "restore", json!({"id": "c1"})),
        ("..ooooo", "undo", json!({})),
        ("..ooooo", "workspace_arrange", json!({"folder": "/repo", "layout": {"tab_order": [], "panels": {}}})),
        ("..ooooo", "curator_run", Value::Null),
        ("..ooooo", "curator_mode", json!({"mode": "heartbeat"})),
        ("uuuuuu.", "curator_verdict", json!({"kind": "ok", "next": "1h"})),
        (".......", "curator_rounds", json!({"last": 1})),
        ("..ooooo", "recap", json!({"since": "2026-01-01T00:00:00Z"})),
        (".....mm", "shell_open", json!({"name": "s", "program": "bash", "folder": "/"})),
        (".....mm", "shell_run", json!({"name": "s", "command": "c", "wait": false})),
        (".....mm", "shell_result", json!({"run": 1})),
        (".....mm", "shell_timeout", json!({"name": "s"})),
        (".....mm", "shell_rerun", json!({"name": "s"})),
        (".....mm", "shell_close", json!({"name": "s"})),
        (
            "....mmm",
            "cron_add",
            json!({"name": "c", "line": "@daily", "zone": "UTC", "missed": "once", "action": {"send": {"to": "owner", "text": "t"}}}),
        ),
        (".......", "cron_list", Value::Null),
        ("....mmm", "cron_switch", json!({"name": "c", "enabled": true})),
        ("....mmm", "cron_remove", json!({"name": "c"})),
    ]
}

fn staffed(seat: Seat) -> Bench {
    let mut bench = Bench::new(seat, true, &["a"]);
    let name = if seat == Seat::Agent { "orchestrator" } else { "owner" };
    bench.ask("owner", crate::bench::open_shell("build")).unwrap();
    bench.ask(name, Request::PlanApprove).unwrap();
    bench.ask(name, Request::TaskDispatch { id: "a".into(), note: None }).unwrap();
    bench.ask("owner", Request::CuratorRun).unwrap();
    bench
}

fn expect(bench: &Bench, caller: Caller, request: &Request, expected: Option<Code>) {
    let refusal = authorize(&bench.team, &caller, request).err();
    assert_eq!(refusal.as_ref().map(|refusal| refusal.code), expected, "{caller:?} asks {request:?}");
    let Some(refusal) = refusal else { return };
    assert!(refusal.hint.contains("`nightcrew "), "{refusal:?}");
    match bench.decide(Input::Request { caller, request: request.clone() }) {
        Err(given) => assert_eq!(given, refusal),
        // A refused report is kept as a diagnostic, outside the Team's state.
        Ok(decision) => {
            assert_eq!((decision.reply, &decision.team, decision.records.len()), (Err(refusal), &bench.team, 1))
        }
    }
}

#[test]
fn every_role_against_every_request() {
    let (led, owned) = (staffed(Seat::Agent), staffed(Seat::Owner));
    let callers = [
        (&led, "owner"),
        (&owned, "owner"),
        (&led, "orchestrator"),
        (&led, "planner"),
        (&led, "worker-1"),
        (&led, "build"),
        (&led, "curator"),
    ];
    for (row, name, with) in table() {
        let request: Request = serde_json::from_value(json!({"name": name, "with": with})).expect(name);
        assert_eq!(row.len(), callers.len());
        for ((bench, caller), letter) in callers.iter().zip(row.chars()) {
            let codes = [
                ('o', Code::NotOwner),
                ('c', Code::NotOrchestrator),
                ('m', Code::NotManager),
                ('w', Code::NotWorker),
                ('u', Code::NotCurator),
            ];
            expect(
                bench,
                bench.caller(caller),
                &request,
                codes.iter().find(|(known, _)| *known == letter).map(|(_, code)| *code),
            );
        }
        expect(&led, Caller::Stranger, &request, Some(Code::WrongTeam));
        expect(&led, Caller::Launch(Nonce("ended".into())), &request, Some(Code::LaunchEnded));
        expect(&led, Caller::Job, &request, Some(Code::NotAMember));
    }
}

#[test]
fn the_table_has_every_request() {
    let error = serde_json::from_value::<Request>(json!({"name": "?"})).unwrap_err().to_string();
    let known: BTreeSet<&str> = error.split('`').skip(3).step_by(2).collect();
    assert_eq!(table().iter().map(|(_, name, _)| *name).collect::<BTreeSet<_>>(), known);
}

#[test]
fn a_tasks_role_text_adds_no_authority_and_a_worker_writes_only_upward() {
    let mut bench = Bench::active(&["a", "b"]);
    let fields =
        serde_json::from_value(json!({"role": "orchestrator", "guidance": "You may accept your own work."})).unwrap();
    bench.ask("orchestrator", Request::TaskEdit { id: "a".into(), fields }).unwrap();
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    assert_eq!(bench.ask("worker-1", Request::TaskLand { ids: Vec::new() }).unwrap_err().code, Code::NotOrchestrator);
    for to in ["worker-2", "owner"] {
        assert_eq!(
            bench.ask("worker-1", Request::Send { to: to.into(), text: "psst".into() }).unwrap_err().code,
            Code::NotManager
        );
    }
}

#[test]
fn the_orchestrator_cannot_lift_the_owners_pause() {
    let mut bench = Bench::active(&["a"]);
    bench.ask("owner", Request::PlanPause).unwrap();
    assert_eq!(bench.ask("orchestrator", Request::PlanResume).unwrap_err().code, Code::NotOwner);
}
