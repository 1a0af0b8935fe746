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
/// a Worker, a process in the owner's utility shell, the Curator, and the Cartographer. A dot allows. A letter is the refusal:
/// not_(o)wner, not_or(c)hestrator, not_(m)anager, not_(w)orker, not_c(u)rator.
fn table() -> Vec<(&'static str, &'static str, Value)> {
    let id = || json!({"id": "a"});
    let reason = || json!({"id": "a", "reason": "r"});
    vec![
        ("..oooooo", "run", json!(new_team(Seat::Agent, false, plan(&["a"])))),
        ("........", "daemon_status", Value::Null),
        ("..oooooo", "daemon_stop", json!({"all": true})),
        ("........", "status", Value::Null),
        ("........", "why", json!({})),
        ("........", "events", json!({"after": 0, "wait": false})),
        ("..oooooo", "inbox", Value::Null),
        ("......m.", "send", json!({"to": "orchestrator", "text": "t"})),
        ("........", "standing", Value::Null),
        ("........", "plan_show", Value::Null),
        ("........", "plan_export", Value::Null),
        ("....mmmm", "plan_import", json!(plan(&["a"]))),
        ("....mmmm", "plan_adopt", Value::Null),
        ("c..ccccc", "plan_approve", Value::Null),
        ("...ccccc", "plan_pause", Value::Null),
        ("...ccccc", "plan_resume", Value::Null),
        ("....mmmm", "task_add", id()),
        ("....mmmm", "task_edit", json!({"id": "a", "fields": {}})),
        ("........", "task_show", id()),
        ("........", "task_diff", id()),
        ("c..ccccc", "task_dispatch", id()),
        ("...ccccc", "task_respawn", id()),
        ("c..ccccc", "task_reassign", json!({"id": "a", "tab": "worker-1"})),
        ("...ccccc", "task_cancel", id()),
        ("...ccccc", "task_block", reason()),
        ("c..ccccc", "task_complete", json!({"id": "a", "note": "n"})),
        ("c..ccccc", "task_accept", id()),
        ("c..ccccc", "task_hold", reason()),
        ("c..ccccc", "task_bounce", json!({"id": "a", "reason": "r", "evidence": "e"})),
        ("c..ccccc", "task_land", json!({"ids": []})),
        ("c..ccccc", "task_landing", json!({"ids": []})),
        ("wwww.ww.", "report", json!({"kind": "done", "summary": "s"})),
        ("........", "checklist_show", json!({})),
        ("wwww.ww.", "checklist_set", json!({"items": ["c1"], "state": "done"})),
        ("wwww.ww.", "checklist_add", json!({"texts": ["t"]})),
        ("...ccccc", "checklist_approve", json!({"of": "a"})),
        ("...ccccc", "checklist_amend", json!({"of": "a", "amendment": {}})),
        ("...ccccc", "worker_start", json!({"text": "t"})),
        ("ww.w.www", "go_ask", json!({"what": "t"})),
        ("........", "go_list", Value::Null),
        ("...ccccc", "blueprint_add", json!({"name": "b", "file": plan(&["a"])})),
        ("...ccccc", "blueprint_run", json!({"name": "b"})),
        ("...ccccc", "blueprint_cancel", json!({"name": "b"})),
        ("...ccccc", "blueprint_switch", json!({"name": "b", "enabled": true})),
        ("...ccccc", "blueprint_remove", json!({"name": "b"})),
        ("........", "blueprint_list", Value::Null),
        ("........", "blueprint_history", json!({"name": "b", "last": 1})),
        ("...ccccc", "map_draw", json!({})),
        ("........", "tab_show", json!({"tab": "planner"})),
        ("........", "tab_turns", json!({"tab": "planner", "last": 1})),
        ("...ccccc", "tab_close", json!({"tab": "planner", "confirmed": true})),
        ("..oooooo", "tab_interrupt", json!({"tab": "planner"})),
        ("..oooooo", "budget", json!({"changes": []})),
        ("........", "notice_list", Value::Null),
        ("..oooooo", "notice_answer", json!({"id": "goal.1", "choice": "retry"})),
        ("........", "lane_list", Value::Null),
        ("..oooooo", "lane_clean", json!({"confirmed": false})),
        ("...ccccc", "team_close", json!({ "force": false, "confirmed": true})),
        ("..oooooo", "workspace_close", json!({ "force": false, "confirmed": true})),
        ("..oooooo", "closed", Value::Null),
        ("..oooooo", "restore", json!({"id": "c1"})),
        ("..oooooo", "undo", json!({})),
        ("..oooooo", "workspace_arrange", json!({"folder": "/repo", "layout": {"tab_order": [], "panels": {}}})),
        ("..oooooo", "curator_run", Value::Null),
        ("..oooooo", "curator_mode", json!({"mode": "heartbeat"})),
        ("uuuuuu.u", "curator_verdict", json!({"kind": "ok", "next": "1h"})),
        ("........", "curator_rounds", json!({"last": 1})),
        ("..oooooo", "recap", json!({"since": "2026-01-01T00:00:00Z"})),
        (".....mmm", "shell_open", json!({"name": "s", "program": "bash", "folder": "/"})),
        (".....mmm", "shell_run", json!({"name": "s", "command": "c", "wait": false})),
        (".....mmm", "shell_result", json!({"run": 1})),
        (".....mmm", "shell_timeout", json!({"name": "s"})),
        (".....mmm", "shell_rerun", json!({"name": "s"})),
        (".....mmm", "shell_close", json!({"name": "s"})),
        (
            "....mmmm",
            "cron_add",
            json!({"name": "c", "line": "@daily", "zone": "UTC", "missed": "once", "action": {"send": {"to": "owner", "text": "t"}}}),
        ),
        ("........", "cron_list", Value::Null),
        ("....mmmm", "cron_switch", json!({"name": "c", "enabled": true})),
        ("....mmmm", "cron_remove", json!({"name": "c"})),
    ]
}

fn staffed(seat: Seat) -> Bench {
    let mut bench = Bench::new(seat, true, &["a"]);
    let name = if seat == Seat::Agent { "orchestrator" } else { "owner" };
    bench.ask("owner", crate::bench::open_shell("build")).unwrap();
    bench.ask(name, Request::PlanApprove).unwrap();
    bench.ask(name, Request::TaskDispatch { id: "a".into(), note: None, canonical: false }).unwrap();
    bench.ask("owner", Request::CuratorRun).unwrap();
    bench.ask("owner", Request::MapDraw(Default::default())).unwrap();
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
        (&led, "cartographer"),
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
