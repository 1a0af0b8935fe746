//! Made-up answers of the daemon, for the dashboard's tests.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use crate::dashboard::snapshot::DaemonSnapshot;

pub fn now() -> Timestamp {
    "2026-03-04T07:00:00Z".parse().unwrap()
}

fn at(minutes: i64) -> Timestamp {
    now() + SignedDuration::from_mins(minutes)
}

fn typed<T: DeserializeOwned>(value: Value) -> T {
    from_value(value).unwrap()
}

fn over(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn usage(turns: u64) -> Value {
    json!({"turns": turns, "tokens": turns * 21_000, "cost": turns as f64 * 0.25, "turns_without_tokens": 0, "turns_without_cost": 0})
}

pub fn task(id: &str, status: &str, detail: &str, more: Value) -> Value {
    let turns = if status == "pending" { 0 } else { 2 };
    let base = json!({
        "id": id, "title": format!("Write the {id}"), "status": status, "detail": detail, "landed": false, "ready": detail == "ready",
        "unconfirmed": false, "needs": [], "attempts": turns / 2, "usage": usage(turns), "usage_by_attempt": [], "canonical": false, "ruled": false, "open_criteria": [], "unreviewed_proposal": false,
    });
    over(base, more)
}

fn tab(name: &str, role: &str, state: &str, more: Value) -> Value {
    over(
        json!({"id": name, "name": name, "role": role, "state": state, "provider": "claude", "queued": 0, "launch": name, "checklist": []}),
        more,
    )
}

fn team(name: &str, goal: &str, tasks: Value, more: Value) -> Value {
    let base = json!({
        "id": name, "name": name, "repository": "/home/owner/shop", "destination": "main", "orchestrator": "agent",
        "git_folder": "/home/owner/shop/.git", "canonical": "/home/owner/shop", "contracts": "docs/contracts", "side_tasks": [], "blueprints": [],
        "plan": {"state": "active", "goal": goal, "spec": "", "tasks": tasks}, "tabs": [], "crons": [], "notices": [], "moves": [],
        "curator": {"mode": "curator", "next_at": at(42), "cadence": "1h", "every": "30m"},
        "usage": usage(9), "usage_by_role": {}, "elapsed_ms": 9_000_000, "budget": {}, "budget_spent": false, "limits": [],
    });
    over(base, more)
}

pub fn empty() -> DaemonSnapshot {
    DaemonSnapshot::new(typed(
        json!({"daemon": {"pid": 1, "version": "", "seq": 0}, "teams": [], "parked": [], "workspaces": [], "closed": 0}),
    ))
}

/// Two Teams in the middle of their work. `said` is added to every text that an agent or a user could have written.
pub fn night(said: &str) -> DaemonSnapshot {
    let lane = json!({"path": "/state/lanes/writer", "branch": "nightcrew-export/writer"});
    let writer = task(
        "writer",
        "in_review",
        "checks are red",
        json!({
            "title": format!("Write rows{said}"), "needs": ["model"], "worker": "worker-1", "lane": lane, "started_at": at(-75),
            "usage_by_attempt": [over(usage(2), json!({"attempt": 1}))],
        }),
    );
    let tasks = json!([
        task(
            "model",
            "done",
            "landed as 3f9c21aa07",
            json!({"landed": true, "merge": "3f9c21aa07", "started_at": at(-150), "stopped_at": at(-131)})
        ),
        writer,
        task(
            "button",
            "in_progress",
            "working",
            json!({"worker": "worker-2", "started_at": at(-12), "unreviewed_proposal": true})
        ),
        task("upload", "blocked", &format!("needs a key{said}"), json!({"started_at": at(-60), "stopped_at": at(-55)})),
        task("manual", "pending", "waits for writer", json!({"needs": ["writer"]})),
    ]);
    let item = |id: &str, text: &str, state: &str| json!({"id": id, "text": format!("{text}{said}"), "state": state, "criterion": id.starts_with('c'), "unreviewed": id.starts_with('w')});
    let checklist = [
        item("c1", "Shows a button", "done"),
        item("c2", "Starts a download", "doing"),
        item("w1", "Add an icon", "open"),
    ];
    let blueprint = json!({
        "team": "export", "name": "deps", "goal": format!("Update dependencies{said}"), "acceptance": "cargo test", "tasks": ["update", "mend"],
        "enabled": true, "last": {"number": 3, "state": "failed", "at": at(-230)},
    });
    let tabs = [
        tab("worker-1", "worker", "idle", json!({"task": "writer"})),
        tab("worker-2", "worker", "working", json!({"task": "button", "queued": 1, "checklist": checklist})),
        tab(
            "dev",
            "shell",
            "working",
            json!({"provider": "bash", "command": format!("npm run dev{said}"), "ready": true}),
        ),
    ];
    let cron = json!({
        "team": "export", "name": "nightly", "line": "0 3 * * *", "zone": "UTC", "missed": "once", "enabled": true, "next_at": at(1200), "skipped": 0,
        "action": {"send": {"to": "owner", "text": format!("Look at it{said}")}}, "last": {"at": at(-240), "outcome": "sent"},
    });
    let export = team(
        "export",
        &format!("Add CSV export{said}"),
        tasks,
        json!({
            "orchestrator": "owner", "tabs": tabs, "crons": [cron], "blueprints": [blueprint], "budget": {"cost": 20}, "moves": ["writer needs a verdict; checks are red"],
        }),
    );
    let notice = json!({
        "id": "search.4", "team": "search", "at": at(-20), "choices": ["wait", "pause", "decide"], "proposed": "decide",
        "text": format!("Task index is blocked: the staging database refuses the migration.{said}\nShould it use a copy?"),
    });
    let search = team(
        "search",
        "Make search faster",
        json!([task("index", "pending", "ready", json!({}))]),
        json!({
            "tabs": [tab("orchestrator", "orchestrator", "limited", json!({})), tab("curator", "curator", "working", json!({"provider": "codex"}))],
            "curator": {"mode": "fallback", "next_at": at(80), "cadence": "1h", "every": "30m"},
            "limits": [{"provider": "claude", "until": at(95)}], "notices": [notice],
        }),
    );
    let workspace = json!({
        "folders": ["/home/owner/shop"], "teams": ["export", "search"], "panels": {},
        "tab_order": ["worker-1", "dev", "worker-2", "orchestrator", "curator"],
    });
    let mut snapshot = empty();
    (snapshot.status.teams, snapshot.status.workspaces) = (typed(json!([export, search])), typed(json!([workspace])));

    let spec = json!({
        "id": "writer", "title": "", "brief": "Add src/csv.rs.", "criteria": ["Quotes commas"], "test": "cargo test csv", "role": "", "guidance": "",
        "personality": "", "needs": [], "edit": [], "read": [], "skills": [], "gates": [], "files": [], "commits": true,
    });
    snapshot.detail = Some(typed(json!([
        "export",
        over(
            writer,
            json!({
                "spec": spec, "checklist": [item("c1", "Quotes commas", "done")], "report": {"attempt": 1, "worker": "worker-1", "kind": "done", "summary": format!("Added write_row.{said}")},
                "checks": [
                    {"gate": "test", "item": "cargo test csv", "ok": false, "note": format!("quotes_commas failed{said}")},
                    {"gate": "committed", "item": "1 commit", "ok": true, "note": ""},
                ],
                "history": [{"at": at(-75), "text": "dispatched to worker-1"}, {"at": at(-40), "text": format!("bounced by owner: no quoting{said}")}],
            })
        )
    ])));
    let contract = |title: &str, missing: Option<&str>| {
        json!({
            "file": format!("docs/contracts/{title}.md"), "title": title, "summary": format!("What {title} does{said}"), "capabilities": ["Quotes commas"],
            "entry_points": [{"path": "src/csv.rs", "name": "write_row", "note": "", "missing": missing}], "uses": [], "used_by": ["Reports"],
        })
    };
    snapshot.map = Some(Arc::new(typed(json!(["/home/owner/shop", {
        "folder": "docs/contracts", "contracts": [contract("Export", Some("the file has no write_row")), contract("Search", None)],
        "unreadable": [{"file": "docs/contracts/notes.md", "problem": "it lacks a title"}],
    }]))));
    snapshot.inbox = Arc::new(typed(json!([
        {"id": 1, "at": at(-30), "team": "export", "from": "worker-1", "kind": "report", "text": format!("Task writer is reported done.{said}")},
    ])));
    snapshot.debt = Arc::new(typed(json!([{
        "team": "old", "task": "draft", "path": "/no/such/lane", "branch": "nightcrew-old/draft", "state": "debt", "bytes": 52_000,
        "reason": format!("it has uncommitted files{said}"), "command": "rm -rf /no/such/lane",
    }])));
    snapshot.closed = Arc::new(typed(json!([{
        "version": 1, "id": "c1", "number": 1, "scope": "team", "state": "closed", "closed_at": at(-2), "closed_by": "owner", "undo_until": at(8),
        "undo_window": "10m", "workspace": {"git_folder": "", "folders": [], "tab_order": [], "panels": {}}, "killed": [], "lanes": [],
        "teams": [{
            "id": "old", "name": "old", "plan": {"state": "active", "archived": false, "unfinished": ["draft"]},
            "members": [{"name": "orchestrator", "role": "orchestrator", "session": "s"}], "shells": [], "crons": [], "blueprints": [], "queued": 0,
        }],
    }])));
    snapshot
}
