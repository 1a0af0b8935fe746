//! Tests each limit of `docs/limits.md` that the core enforces, at the limit and just past it.

use nightcrew_core::{
    api::{Code, CuratorRequest, Reply, Request, ShellRequest},
    state::Seat,
};
use serde_json::{Value, json};

use crate::bench::{Bench, open_shell, plan};

fn ask(bench: &mut Bench, who: &str, name: &str, with: Value) -> Reply {
    bench.ask(who, serde_json::from_value::<Request>(json!({"name": name, "with": with})).unwrap())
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

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

fn blueprint(key: &str, text: &str) -> Value {
    json!({"name": "b", "file": with(json!(plan(&["a"])), key, text.into())})
}

#[test]
fn a_text_may_be_as_long_as_its_limit_and_no_longer() {
    type With = fn(&str) -> Value;
    let cases: [(usize, &str, &str, With); 24] = [
        (256 << 10, "owner", "plan_import", |text| json!({"goal": text, "task": [task("b", "true")]})),
        (256 << 10, "owner", "plan_import", |text| json!({"spec": text, "task": [task("b", "true")]})),
        (256 << 10, "orchestrator", "task_complete", |text| json!({"id": "a", "note": text})),
        (256 << 10, "owner", "task_respawn", |text| json!({"id": "a", "note": text})),
        (256 << 10, "owner", "worker_start", |text| json!({"text": text})),
        (256 << 10, "owner", "cron_add", |text| {
            with(cron("c"), "action", json!({"send": {"to": "owner", "text": text}}))
        }),
        (256 << 10, "owner", "blueprint_add", |text| blueprint("goal", text)),
        (256 << 10, "owner", "blueprint_add", |text| blueprint("spec", text)),
        (64 << 10, "owner", "blueprint_add", |text| blueprint("acceptance", text)),
        (64 << 10, "orchestrator", "task_add", |text| json!({"id": "b", "run": text})),
        (64 << 10, "orchestrator", "task_add", |text| with(task("b", "true"), "unless", text.into())),
        (64, "owner", "shell_open", |text| json!({"name": text, "program": "bash", "folder": "/"})),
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
        bench.ask("owner", CuratorRequest::CuratorRun).unwrap();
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

#[test]
fn a_whole_task_has_at_most_256_kib_as_json() {
    let mut bench = at_work();
    let mut add = |id: &str, brief: usize| {
        let fields = with(with(task(id, "true"), "title", "t".into()), "brief", "x".repeat(brief).into());
        let reply = ask(&mut bench, "orchestrator", "task_add", fields);
        reply.map(|_| json!(bench.team.task_named(id).unwrap().spec).to_string().len())
    };
    let room = (256 << 10) - add("b", 0).unwrap();
    assert!(add("c", room + 1).unwrap_err().message.contains("262145 bytes"));
    assert_eq!(add("c", room), Ok(256 << 10));
}

#[test]
fn a_round_has_at_most_100_verdicts() {
    let ids: Vec<String> = (0..=100).map(|number| format!("t{number}")).collect();
    let mut bench = Bench::active(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    bench.ask("owner", CuratorRequest::CuratorRun).unwrap();
    let verdict = |id: &String| json!({"kind": "blocked", "task": id, "text": "why", "next": "1h"});
    let refused = ids.iter().position(|id| ask(&mut bench, "curator", "curator_verdict", verdict(id)).is_err());
    assert_eq!(refused, Some(100));
}

#[test]
fn the_newest_100_answered_requests_for_a_go_are_kept() {
    let mut bench = at_work();
    for number in 0..102 {
        ask(&mut bench, "orchestrator", "go_ask", json!({"what": number.to_string()})).unwrap();
        let kept: Vec<&str> = bench.team.gos.values().map(|go| go.what.as_str()).collect();
        assert_eq!((kept.len(), kept[0]), (number.min(100) + 1, if number > 100 { "1" } else { "0" }));
        let notice = bench.team.notices.values().next_back().unwrap().id.to_string();
        ask(&mut bench, "owner", "notice_answer", json!({"id": notice, "choice": "deny"})).unwrap();
    }
}

#[test]
fn a_tasks_history_keeps_its_newest_20_notes_of_8000_characters_and_an_event_2000() {
    let mut bench = at_work();
    let mut block = |letters: usize| {
        let reason = "x".repeat(letters - "blocked: ".len());
        ask(&mut bench, "owner", "task_block", json!({"id": "a", "reason": reason})).unwrap();
        let (note, event) = (
            bench.team.task_named("a").unwrap().history.last().unwrap(),
            bench.events.iter().rfind(|event| event.text.starts_with("blocked: ")).unwrap(),
        );
        let are_cut = [&note.text, &event.text].map(|text| text.ends_with("[cut]"));
        bench.dispatch("a");
        are_cut
    };
    assert_eq!([2000, 2001, 8000, 8001].map(&mut block), [[false, false], [false, true], [false, true], [true, true]]);
    (0..10).for_each(|_| _ = block(10));
    assert_eq!(bench.team.task_named("a").unwrap().history.len(), 20);
}

#[test]
fn the_screens_of_the_newest_50_closed_tabs_are_kept() {
    let mut bench = Bench::active(&["a"]);
    let has_screen = |bench: &Bench, name: &str| bench.team.screen_of(bench.tab(name)).is_some();
    bench.ask("owner", open_shell("early")).unwrap();
    for number in 1..=51 {
        let name = format!("s{number}");
        bench.ask("owner", open_shell(&name)).unwrap();
        bench.ask("owner", ShellRequest::ShellClose { name }).unwrap();
        assert_eq!(has_screen(&bench, "s1"), number <= 50);
    }
    bench.ask("owner", ShellRequest::ShellClose { name: "early".into() }).unwrap();
    assert_eq!(["early", "s2", "s3"].map(|name| has_screen(&bench, name)), [true, false, true]);
}

#[test]
fn a_turn_takes_512_kib_of_messages_and_the_rest_waits_for_the_next() {
    let mut bench = at_work();
    let before = bench.turns("worker-1").len();
    for text in ["x".repeat(256 << 10), "y".repeat(256 << 10), "☂".into()] {
        ask(&mut bench, "owner", "send", json!({"to": "worker-1", "text": text})).unwrap();
    }
    (0..2).for_each(|_| bench.end_turn("worker-1"));
    let holds = |turn: &&str| ["xxx", "yyy", "☂"].map(|text| turn.contains(text));
    let turns: Vec<_> = bench.turns("worker-1")[before..].iter().map(holds).collect();
    assert_eq!(turns, [[true, true, false], [false, false, true]]);
}
