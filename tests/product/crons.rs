//! Crons, in real time.

use serde_json::json;

use crate::lab::{Lab, has, list, text, until};

#[test]
fn next_previews_a_line_without_a_daemon_and_refuses_a_bad_one() {
    let lab = Lab::new();
    let next = lab.ok(&[
        "cron",
        "next",
        "30 2 * * *",
        "--tz",
        "america/new_york",
        "--after",
        "2026-03-07T12:00",
        "--count",
        "2",
    ]);
    assert_eq!(next, json!(["2026-03-08T03:00:00-04:00", "2026-03-09T02:30:00-04:00"]));
    has(lab.refused("bad_schedule", &["cron", "next", "0 25 * * *"]), &["The hour field", "9-17"]);
    lab.refused("unknown_zone", &["cron", "next", "@daily", "--tz", "Mars/Olympus"]);
    assert_eq!(lab.daemon(), json!(null));
}

#[test]
fn a_cron_messages_a_tab_under_its_own_name_and_never_piles_up() {
    let lab = Lab::new();
    lab.script("orchestrator", "[ $TURN != 1 ] || await go");
    lab.ok(&["run", "Wait", "--detach"]);
    lab.refused("bad_schedule", &["cron", "add", "never", "0 0 30 2 *", "--send", "orchestrator", "x"]);
    has(lab.refused("unknown_tab", &["cron", "add", "lost", "@daily", "--send", "nobody", "x"]), &["orchestrator"]);
    lab.await_tab("orchestrator", "working");
    lab.ok(&["cron", "add", "tick", "* * * * * *", "--send", "orchestrator", "look around"]);
    until("two are skipped", || (lab.ok(&["cron", "list"])[0]["skipped"].as_u64() >= Some(2)).then_some(()));
    assert_eq!(lab.ok(&["cron", "disable", "Tick"])["next_at"], json!(null));
    lab.mark("go");
    assert_eq!(lab.turn("orchestrator", 2).matches("] cron from cron:tick\nlook around").count(), 1);

    lab.ok(&["tab", "close", "orchestrator", "--yes"]);
    lab.ok(&["cron", "enable", "tick"]);
    has(lab.await_inbox("undelivered"), &["cannot fire, and is disabled"]);
    assert_eq!(lab.team()["crons"][0]["enabled"], false);
}

#[test]
fn a_cron_runs_a_command_without_overlap_shows_its_outcome_and_tells_only_of_failures() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let command = "echo run >>../runs; until [ -e ../marks/go ]; do sleep 0.02; done; test ! -e ../marks/fail";
    lab.ok(&["cron", "add", "check", "@every 1s", "--run", command]);
    lab.await_event("cron_skipped", 1);
    until("it has begun", || lab.root.join("runs").exists().then_some(()));
    assert_eq!(
        (lab.read("runs").as_str(), lab.ok(&["cron", "list"])[0]["last"]["outcome"].take()),
        ("run\n", json!("running"))
    );
    lab.mark("go");
    until("it has succeeded", || lab.words(&["cron", "list"]).contains("succeeded with exit code 0").then_some(()));
    assert!(list(&lab.ok(&["inbox"])).is_empty());
    lab.mark("fail");
    has(lab.await_inbox("command_finished"), &["cron-check failed with exit code 1"]);
    lab.ok(&["cron", "remove", "check"]);
    lab.await_event("tab_closed", 1);
}

#[test]
fn a_kill_before_or_after_the_commit_fires_a_cron_once() {
    for point in ["decided-CronFired", "stored-CronFired"] {
        let lab = Lab::new();
        lab.lead(&["a"]);
        let fault = lab.write(lab.home.join("faults").join(point), "kill");
        let soon = jiff::Timestamp::now().checked_add(jiff::SignedDuration::from_secs(5)).unwrap();
        let line = soon.strftime("%S %M %H %d %m *").to_string();
        lab.ok(&["cron", "add", "once", &line, "--tz", "UTC", "--run", "echo run >>../runs"]);
        until("it has run", || {
            lab.ok(&["cron", "list"])[0]["last"]["outcome"]
                .as_str()
                .filter(|outcome| outcome.starts_with("succeeded"))
                .map(drop)
        });
        assert_eq!((fault.exists(), lab.read("runs").as_str(), lab.events("cron_fired").len()), (false, "run\n", 1));
        assert!(text(&lab.team()["crons"][0]["next_at"]).parse::<jiff::Timestamp>().unwrap() > soon);
    }
}

#[test]
fn each_run_begins_in_the_teams_checkout_and_without_the_last_ones_options() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let command = "echo \"$PWD $UNSET\" >>\"$LAB/places\"; set -euo pipefail; mkdir -p sub; cd sub";
    lab.ok(&["cron", "add", "drift", "@every 1s", "--shell", "bash", "--run", command]);
    lab.await_event("command_finished", 2);
    assert!(lab.read("places").starts_with(&format!("{} \n", lab.repo.display()).repeat(2)));
}
