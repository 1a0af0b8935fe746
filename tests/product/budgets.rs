//! Budgets, usage limits, and the account of what was used.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::lab::{Lab, has, list, signal, until};

/// A second provider that runs the same scripts.
fn with_twin(config: &str, more: &str) -> Lab {
    let lab = Lab::new();
    lab.configure(&format!(
        "{config}\n[providers.twin]\nkind = \"command\"\ncommand = [\"sh\", {:?}]\n{more}",
        lab.root.join("agent.sh")
    ));
    lab
}

#[test]
fn three_agents_pass_the_budget_in_mid_turn_and_go_on_once_it_is_raised() {
    let lab = with_twin("[budget]\ntokens = \"3k\"", "price = { input = 3, output = 15 }");
    let spend = r#"if [ $TURN = 1 ]; then
        nightcrew turn used --input 700 --output 100; await more; nightcrew turn used --input 500; sleep 4031
    else nightcrew turn used --input 1; commit $name.txt; finish; fi"#;
    ["a", "b", "c"].iter().for_each(|id| lab.script(id, spend));
    lab.lead(&["a\nprovider = \"twin\"", "b\nprovider = \"twin\"", "c", "d"]);
    ["a", "b", "c"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    lab.notice_about("has used 2400 tokens of its 3000");
    assert_eq!(
        (lab.task("a")["usage"]["cost"].take(), lab.task("c")["usage"]["cost"].take()),
        (json!(0.0036), json!(null))
    );
    has(lab.words(&["status"]), &["at least $0.0072", "for c", "cost unknown"]);

    lab.mark("more");
    lab.await_event("turn_ended", 3);
    let team = lab.team();
    assert_eq!(
        (&team["plan"]["state"], &team["budget_spent"], list(&team["notices"]).len()),
        (&json!("paused"), &json!(true), 1)
    );
    assert!((3000..=3900).contains(&team["usage"]["tokens"].as_u64().unwrap()));
    assert!(lab.processes().iter().all(|(_, command)| !command.starts_with("sleep 4031")));
    lab.refused("budget_spent", &["plan", "resume"]);
    lab.refused("budget_spent", &["task", "dispatch", "d"]);
    lab.refused_as(Some(&lab.token("worker-1")), "not_owner", &["budget", "--tokens", "none"]);
    lab.reboot();
    lab.await_tab("worker-1", "idle");
    until("its lane has been checked", || lab.words(&["why", "a"]).contains("waits for you").then_some(()));
    assert_eq!(lab.turns("a"), 1);

    lab.ok(&["notice", "answer", &lab.notice_about("budget is spent"), "extend"]);
    ["a", "b", "c"].iter().for_each(|id| drop(lab.await_status(id, "in_review")));
    has(lab.turn("c", 2), &["# Task c", "cut short"]);
    assert_eq!((lab.team()["plan"]["state"].take(), lab.events("task_corrected").len()), (json!("active"), 0));
    let logged: u64 = lab
        .events("used")
        .iter()
        .map(|event| {
            ["input", "output"].map(|kind| event["used"]["tokens"][kind].as_u64().unwrap()).iter().sum::<u64>()
        })
        .sum();
    assert_eq!(lab.team()["usage"]["tokens"], logged);
}

#[test]
fn a_time_budget_stops_a_draft_too_and_a_cost_budget_says_what_it_cannot_see() {
    let lab = Lab::new();
    lab.script("orchestrator", "[ $TURN -gt 1 ] || { mark begun; sleep 4032; }");
    lab.ok(&["run", "goal", "--detach", "--max-cost", "$5"]);
    lab.await_mark("begun");
    lab.ok(&["budget", "--time", "1ms"]);
    assert_eq!(lab.await_event("turn_ended", 1)["text"], "turn interrupted");
    assert_eq!(lab.ok(&["budget", "--time", "none"])["budget"], json!({"tokens": null, "cost": 5.0, "time": null}));
    lab.notice_about("did not report the cost");
    has(lab.turn("orchestrator", 2), &["> goal"]);
    lab.refused("bad_request", &["budget", "--tokens", "0"]);
    assert_eq!(lab.ask(None, &["budget", "--cost", "-1"], "").0, 2);
    lab.refused("not_an_agent", &["turn", "used", "--input", "1"]);
}

#[test]
fn use_is_kept_by_attempt_so_that_a_retry_stays_visible() {
    let lab = Lab::new();
    lab.script("a", "nightcrew turn used --input $((TURN * 10)) --cost 0.5; commit a.txt $TURN; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    lab.ok(&["tab", "close", "worker-1"]);
    lab.ok(&["task", "bounce", "a", "--reason", "r", "--evidence", "e"]);
    lab.work_and_accept(&["a"]);
    let task = lab.task("a");
    let attempts: Vec<_> = list(&task["usage_by_attempt"]).iter().map(|each| each["tokens"].clone()).collect();
    assert_eq!((attempts, &task["usage"]["cost"]), (vec![json!(10), json!(20)], &json!(1.0)));
    has(lab.words(&["status"]), &["as worker", "attempt 2", "$1.00"]);
}

#[test]
fn a_limit_parks_its_provider_until_its_reset_while_others_go_on() {
    let lab = with_twin("", "");
    lab.script(
        "a",
        "if [ $TURN = 1 ]; then nightcrew turn limited --until 3h; exit 1; fi; await go; commit a.txt; finish",
    );
    lab.lead(&["a", "b", "c\nprovider = \"twin\""]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_tab("worker-1", "limited");
    lab.ok(&["task", "dispatch", "b"]);
    lab.ok(&["cron", "add", "tick", "@every 1s", "--send", "worker-1", "a cron's words"]);
    lab.refused("not_ready", &["curator", "run"]);
    signal(&lab.daemon(), Signal::SIGKILL);
    lab.work_and_accept(&["c"]);
    lab.await_event("cron_skipped", 1);
    lab.ok(&["cron", "remove", "tick"]);
    lab.await_tab("worker-2", "limited");
    assert_eq!((lab.turns("a"), lab.turns("b"), lab.notices().len()), (1, 0, 1));
    assert_eq!(lab.ok(&["why", "b"])[0]["until"], lab.team()["limits"][0]["until"]);

    lab.ok(&["notice", "answer", &lab.notice_about("usage limit"), "retry"]);
    has(lab.turn("a", 2), &["# Task a", "a cron's words"]);
    lab.mark("go");
    ["a", "b"].iter().for_each(|id| drop(lab.await_status(id, "in_review")));
    assert_eq!((lab.events("task_corrected").len(), lab.task("a")["attempts"].take()), (0, json!(1)));
}

#[test]
fn a_limit_that_resets_while_no_daemon_runs_is_over_when_one_does() {
    let lab = Lab::new();
    lab.script("a", "if [ $TURN = 1 ]; then nightcrew turn limited --until 4s; else commit a.txt; finish; fi");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_event("limit_hit", 1);
    lab.ok(&["daemon", "restart"]);
    lab.await_status("a", "in_review");
    assert_eq!((lab.events("limit_over").len(), lab.events("notice_raised").len()), (1, 0));
}
