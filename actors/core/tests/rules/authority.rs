//! Tests the permissions of every role for every request.

use std::collections::BTreeSet;

use nightcrew_core::{
    api::{
        AgentRequest, Caller, Code, CuratorRequest, DispatchRequest, LandingRequest, PlanRequest, Request,
        SteeringRequest,
    },
    authorize,
    ids::Nonce,
    input::Input,
    state::Seat,
};
use serde_json::{Value, json};

use crate::bench::{Bench, new_team, plan};

/// One column each: the owner beside an agent Orchestrator, the owner in the seat, the Orchestrator, the Planner, a
/// Worker, a process in the owner's utility shell, the Curator, the Cartographer, and in a pair the lead, the
/// challenger and the advisor. A dot allows. A letter is the refusal: not_(o)wner, not_or(c)hestrator, not_(m)anager,
/// not_(w)orker, not_c(u)rator, not_(l)ead, not_c(h)allenger.
fn table() -> Vec<(&'static str, &'static str, Value)> {
    let id = || json!({"id": "a"});
    let reason = || json!({"id": "a", "reason": "r"});
    vec![
        ("..ooooooooo", "run", json!(new_team(Seat::Agent, false, plan(&["a"])))),
        ("..........o", "daemon_status", Value::Null),
        ("..ooooooooo", "daemon_stop", json!({"all": true})),
        ("..ooooooooo", "store_check", Value::Null),
        ("..........o", "status", Value::Null),
        ("..........o", "glance", Value::Null),
        ("..........o", "why", json!({})),
        ("..........o", "events", json!({"after": 0, "wait": false})),
        ("..ooooooooo", "inbox", Value::Null),
        ("......m...m", "send", json!({"to": "orchestrator", "text": "t"})),
        ("..........o", "standing", Value::Null),
        ("..........o", "plan_show", Value::Null),
        ("..........o", "plan_export", Value::Null),
        ("....mmmm.mm", "plan_import", json!(plan(&["a"]))),
        ("....mmmmmmm", "plan_adopt", Value::Null),
        ("....mmmm.mm", "plan_spec", json!({"text": "t"})),
        ("c..ccccc.ll", "plan_account", json!({"text": "t"})),
        ("...cccccccc", "planner_start", json!({"text": "t"})),
        ("...cccccccc", "task_revert", id()),
        ("...cccccccc", "worker_submit", json!({"tab": "t", "id": "a", "fields": {}})),
        ("mm...mm...m", "ask", json!({"text": "t", "choices": []})),
        ("..ooooooooo", "next_model", json!({})),
        ("c..ccccc.ll", "plan_approve", Value::Null),
        ("...ccccc.ll", "plan_pause", Value::Null),
        ("...ccccc.ll", "plan_resume", Value::Null),
        ("....mmmm.mm", "task_add", id()),
        ("....mmmm.mm", "task_edit", json!({"id": "a", "fields": {}})),
        ("..........o", "task_show", id()),
        ("..........o", "task_diff", id()),
        ("c..cccccccc", "task_dispatch", id()),
        ("...cccccccc", "task_respawn", id()),
        ("c..cccccccc", "task_reassign", json!({"id": "a", "tab": "worker-1"})),
        ("...cccccccc", "task_cancel", id()),
        ("...cccccccc", "task_block", reason()),
        ("c..cccccccc", "task_complete", json!({"id": "a", "note": "n"})),
        ("c..cccccccc", "task_accept", id()),
        ("c..cccccccc", "task_hold", reason()),
        ("c..cccccccc", "task_bounce", json!({"id": "a", "reason": "r", "evidence": "e"})),
        ("c..cccccccc", "task_land", json!({"ids": []})),
        ("c..cccccccc", "task_landing", json!({"ids": []})),
        ("wwww.ww.h.h", "report", json!({"kind": "done", "summary": "s"})),
        ("..........o", "checklist_show", json!({})),
        ("wwww.ww.www", "checklist_set", json!({"items": ["c1"], "state": "done"})),
        ("wwww.ww.www", "checklist_add", json!({"texts": ["t"]})),
        ("...cccccccc", "checklist_approve", json!({"of": "a"})),
        ("...cccccccc", "checklist_amend", json!({"of": "a", "amendment": {}})),
        ("...cccccccc", "worker_start", json!({"text": "t"})),
        ("...cccccccc", "worker_transfer", json!({"tab": "t", "to": "t"})),
        ("..ooooooooo", "peer_add", json!({"name": "p", "command": "c", "environment": {}, "access": "full"})),
        ("...cccccccc", "peer_list", Value::Null),
        (
            "..ooooooooo",
            "pool_add",
            json!({"name": "p", "image": "i", "max": 1, "carry": [], "environment": {}, "times": {"linger": "1m", "save_every": "1m", "orphaned": "1h", "deadline": "1h"}}),
        ),
        ("...cccccccc", "pool_list", Value::Null),
        ("...cccccccc", "worker_leave", json!({"tab": "w", "peer": "p", "to": "t"})),
        (
            "..ooooooooo",
            "worker_join",
            json!({"identity": "i", "worker": crate::bench::Bench::active(&["a"]).tab("orchestrator")}),
        ),
        ("..ooooooooo", "pool_remove", json!({"name": "p", "confirmed": true})),
        ("..ooooooooo", "peer_status", json!({"name": "p"})),
        ("..ooooooooo", "peer_remove", json!({"name": "p", "confirmed": true})),
        (
            "..ooooooooo",
            "peer_serve",
            json!({"name": "p", "access": "full", "program": "/p", "environment": {}, "settings": new_team(Seat::Agent, false, plan(&["a"])).settings}),
        ),
        ("ww.w.wwww.w", "go_ask", json!({"what": "t"})),
        ("..........o", "go_list", Value::Null),
        ("...cccccccc", "blueprint_add", json!({"name": "b", "file": plan(&["a"])})),
        ("...cccccccc", "blueprint_run", json!({"name": "b"})),
        ("...cccccccc", "blueprint_cancel", json!({"name": "b"})),
        ("...cccccccc", "blueprint_switch", json!({"name": "b", "enabled": true})),
        ("...cccccccc", "blueprint_remove", json!({"name": "b"})),
        ("..........o", "blueprint_list", Value::Null),
        ("..........o", "blueprint_history", json!({"name": "b", "last": 1})),
        ("...cccccccc", "map_draw", json!({})),
        ("hhhhhhhhh.h", "task_start", id()),
        ("..llllll.ll", "task_verify", json!({"id": "a", "passes": true})),
        (".....mm...m", "goal_set", json!({"tab": "t", "text": "t"})),
        (".....mm...m", "goal_pause", json!({"tab": "t"})),
        (".....mm...m", "goal_resume", json!({"tab": "t"})),
        (".....mm...m", "goal_complete", json!({"tab": "t"})),
        (".....mm...m", "goal_clear", json!({"tab": "t"})),
        ("..........o", "goal_show", json!({"tab": "t"})),
        ("..........o", "next_show", json!({"tab": "t"})),
        ("..ooooooooo", "next_run", json!({"tab": "t"})),
        ("..ooooooooo", "next_autorun", json!({"tab": "t", "on": true})),
        ("..ooooooooo", "next_switch", json!({"tab": "t", "on": true})),
        ("..........o", "tab_show", json!({"tab": "planner"})),
        ("..........o", "tab_turns", json!({"tab": "planner", "last": 1})),
        ("..........o", "tab_screen", json!({"tab": "planner", "lines": 1})),
        ("...cccccccc", "tab_close", json!({"tab": "planner", "confirmed": true})),
        ("..ooooooooo", "tab_interrupt", json!({"tab": "planner"})),
        ("..ooooooooo", "budget", json!({"changes": []})),
        ("..........o", "notice_list", Value::Null),
        ("..ooooooooo", "notice_answer", json!({"id": "goal.1", "choice": "retry"})),
        ("..........o", "lane_list", Value::Null),
        ("..ooooooooo", "lane_clean", json!({"confirmed": false})),
        ("...cccccccc", "team_close", json!({ "force": false, "confirmed": true})),
        ("..ooooooooo", "workspace_close", json!({ "force": false, "confirmed": true})),
        ("..ooooooooo", "closed", Value::Null),
        ("..ooooooooo", "restore", json!({"id": "c1"})),
        ("..ooooooooo", "undo", json!({})),
        ("..ooooooooo", "workspace_arrange", json!({"folder": "/repo", "layout": {"tab_order": [], "panels": {}}})),
        ("..ooooooooo", "curator_run", Value::Null),
        ("..ooooooooo", "curator_mode", json!({"mode": "heartbeat"})),
        ("uuuuuu.uuuu", "curator_verdict", json!({"kind": "ok", "next": "1h"})),
        ("..........o", "curator_rounds", json!({"last": 1})),
        ("..ooooooooo", "recap", json!({"since": "2026-01-01T00:00:00Z"})),
        (".....mmm..m", "shell_open", json!({"name": "s", "program": "bash", "folder": "/"})),
        (".....mmm..m", "shell_run", json!({"name": "s", "command": "c", "wait": false})),
        (".....mmm..m", "shell_result", json!({"run": 1})),
        (".....mmm..m", "shell_timeout", json!({"name": "s"})),
        (".....mmm..m", "shell_rerun", json!({"name": "s"})),
        (".....mmm..m", "shell_close", json!({"name": "s"})),
        (
            "....mmmmmmm",
            "cron_add",
            json!({"name": "c", "line": "@daily", "zone": "UTC", "missed": "once", "action": {"send": {"to": "owner", "text": "t"}}}),
        ),
        ("..........o", "cron_list", Value::Null),
        ("....mmmmmmm", "cron_switch", json!({"name": "c", "enabled": true})),
        ("....mmmmmmm", "cron_remove", json!({"name": "c"})),
        ("....mmmmmmm", "config_propose", json!({"setup": "make"})),
        ("..ooooooooo", "config_show", Value::Null),
        ("..ooooooooo", "intake_list", Value::Null),
        ("..ooooooooo", "web_start", json!({"listen": null, "url": null, "confirmed": false, "valid": "10m"})),
        ("..ooooooooo", "web_stop", Value::Null),
        ("..ooooooooo", "web_status", Value::Null),
        ("..ooooooooo", "web_revoke", json!({"session": null})),
        ("..ooooooooo", "ntfy_status", Value::Null),
        ("..ooooooooo", "cron_run", json!({"name": "c"})),
        ("..ooooooooo", "intake_remove", json!({"label": "l"})),
        ("..ooooooooo", "intake_add", json!(crate::intakes::order())),
        ("..ooooooooo", "forge_variables", json!({})),
        ("...cccccccc", "pr_answer", json!({"number": 1, "text": "t"})),
        ("..ooooooooo", "config_reload", Value::Null),
    ]
}

fn pair() -> Bench {
    let mut bench = Bench::new(Seat::Lead, false, &["a"]);
    bench.ask("owner", SteeringRequest::NextSwitch { tab: "lead".into(), on: true }).unwrap();
    bench.end_turn("lead");
    bench
}

fn staffed(seat: Seat) -> Bench {
    let mut bench = Bench::new(seat, true, &["a"]);
    let name = if seat == Seat::Agent { "orchestrator" } else { "owner" };
    bench.ask("owner", crate::bench::open_shell("build")).unwrap();
    bench.ask(name, PlanRequest::PlanApprove).unwrap();
    bench.ask(name, DispatchRequest::TaskDispatch { id: "a".into(), note: None, canonical: false }).unwrap();
    bench.ask("owner", CuratorRequest::CuratorRun).unwrap();
    bench.ask("owner", PlanRequest::MapDraw(Default::default())).unwrap();
    bench
}

fn expect(bench: &Bench, caller: Caller, request: &Request, expected: Option<Code>) {
    let refusal = authorize(&bench.team, &caller, request.kind()).err();
    assert_eq!(refusal.as_ref().map(|refusal| refusal.code), expected, "{caller:?} asks {request:?}");
    let Some(refusal) = refusal else { return };
    assert!(refusal.hint.contains("`nightcrew "), "{refusal:?}");
    let Request::Change(change) = request else { return };
    match bench.decide(Input::Request { caller, request: change.clone() }) {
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
    let pair = pair();
    let callers = [
        (&led, "owner"),
        (&owned, "owner"),
        (&led, "orchestrator"),
        (&led, "planner"),
        (&led, "worker-1"),
        (&led, "build"),
        (&led, "curator"),
        (&led, "cartographer"),
        (&pair, "lead"),
        (&pair, "challenger"),
        (&pair, "advisor"),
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
                ('l', Code::NotLead),
                ('h', Code::NotChallenger),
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
    bench.ask("orchestrator", PlanRequest::TaskEdit { id: "a".into(), fields }).unwrap();
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    assert_eq!(
        bench.ask("worker-1", LandingRequest::TaskLand { ids: Vec::new() }).unwrap_err().code,
        Code::NotOrchestrator
    );
    for to in ["worker-2", "owner"] {
        assert_eq!(
            bench.ask("worker-1", AgentRequest::Send { to: to.into(), text: "psst".into() }).unwrap_err().code,
            Code::NotManager
        );
    }
}

#[test]
fn the_orchestrator_cannot_lift_the_owners_pause() {
    let mut bench = Bench::active(&["a"]);
    bench.ask("owner", PlanRequest::PlanPause).unwrap();
    assert_eq!(bench.ask("orchestrator", PlanRequest::PlanResume).unwrap_err().code, Code::NotOwner);
}
