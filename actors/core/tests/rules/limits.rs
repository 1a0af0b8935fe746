//! Each limit of `docs/limits.md` that the core keeps, at its edge and just past it.

use nightcrew_core::{
    api::{Code, Reply, Request},
    state::Seat,
};
use serde_json::{Value, json};

use crate::bench::{Bench, open_shell, plan};

fn ask(bench: &mut Bench, who: &str, name: &str, with: Value) -> Reply {
    bench.ask(who, serde_json::from_value(json!({"name": name, "with": with})).unwrap())
}

fn at_work() -> Bench {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    bench.ask("owner", open_shell("s")).unwrap();
    bench
}

fn task(id: &str, test: &str) -> Value {
    json!({"id": id, "role": "r", "guidance": "g", "personality": "p", "criteria": ["c"], "test": test})
}

fn cron(name: &str) -> Value {
    json!({"name": name, "line": "@daily", "zone": "UTC", "missed": "once", "action": {"send": {"to": "owner", "text": "t"}}})
}

#[test]
fn a_text_may_be_as_long_as_its_limit_and_no_longer() {
    type With = fn(&str) -> Value;
    let cases: [(usize, &str, &str, With); 12] = [
        (256 << 10, "owner", "send", |text| json!({"to": "orchestrator", "text": text})),
        (256 << 10, "owner", "goal_set", |text| json!({"tab": "orchestrator", "text": text})),
        (256 << 10, "owner", "task_block", |text| json!({"id": "a", "reason": text})),
        (256 << 10, "owner", "shell_run", |text| json!({"name": "s", "command": text, "wait": false})),
        (256 << 10, "worker-1", "report", |text| json!({"kind": "done", "summary": text})),
        (64 << 10, "orchestrator", "task_add", |text| task("b", text)),
        (2000, "worker-1", "checklist_add", |text| json!({"texts": [text]})),
        (2000, "worker-1", "go_ask", |text| json!({"what": text})),
        (4000, "curator", "curator_verdict", |text| json!({"kind": "remind", "text": text, "next": "1h"})),
        (64, "orchestrator", "task_add", |text| task(text, "true")),
        (64, "owner", "cron_add", cron),
        (64, "owner", "blueprint_add", |text| json!({"name": text, "file": plan(&["a"])})),
    ];
    for (limit, who, name, with) in cases {
        let mut bench = at_work();
        bench.ask("owner", Request::CuratorRun).unwrap();
        let refusal = ask(&mut bench, who, name, with(&"x".repeat(limit + 1))).expect_err(name).message;
        assert!(
            [limit, limit >> 10].iter().any(|figure| *figure > 3 && refusal.contains(&figure.to_string())),
            "{refusal}"
        );
        ask(&mut bench, who, name, with(&"x".repeat(limit))).unwrap();
    }
}

#[test]
fn a_team_takes_as_many_of_a_thing_as_its_limit_and_no_more() {
    type With = fn(String) -> Value;
    let cases: [(usize, &str, &str, Code, With); 6] = [
        (1000, "owner", "send", Code::QueueFull, |text| json!({"to": "worker-1", "text": text})),
        (100, "owner", "cron_add", Code::AtCapacity, |name| cron(&name)),
        (100, "owner", "blueprint_add", Code::TooLarge, |name| json!({"name": name, "file": plan(&["a"])})),
        (100, "worker-1", "checklist_add", Code::TooLarge, |text| json!({"texts": [text]})),
        // One shell is open already, and one command runs and so does not wait.
        (63, "owner", "shell_open", Code::AtCapacity, |name| json!({"name": name, "program": "bash", "folder": "/"})),
        (101, "owner", "shell_run", Code::QueueFull, |command| json!({"name": "s", "command": command, "wait": false})),
    ];
    for (limit, who, name, code, with) in cases {
        let mut bench = at_work();
        let refused = (0..=limit)
            .find_map(|number| Some((number, ask(&mut bench, who, name, with(format!("n{number}"))).err()?.code)));
        assert_eq!(refused, Some((limit, code)), "{name}");
    }
}

#[test]
fn a_plan_has_at_most_5000_tasks() {
    let ids: Vec<String> = (0..=5000).map(|number| format!("t{number}")).collect();
    let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
    let mut bench = Bench::new(Seat::Owner, false, &ids[1..]);
    assert_eq!(ask(&mut bench, "owner", "task_add", task("one-more", "true")).unwrap_err().code, Code::TooLarge);
    assert_eq!(ask(&mut bench, "owner", "plan_import", json!(plan(&ids))).unwrap_err().code, Code::TooLarge);
}
