//! Changed settings reach a running Team only once the owner accepts them.

use std::fs;

use serde_json::{Value, json};

use crate::lab::{Lab, has, list, red, text, until};

fn setting(lab: &Lab, key: &str) -> (Value, String) {
    let shown = lab.ok(&["config", "show"]);
    let found = list(&shown["settings"]).iter().find(|setting| setting["key"] == key).unwrap();
    (found["value"].clone(), text(&found["source"]).rsplit('/').next().unwrap().to_owned())
}

#[test]
fn show_gives_each_value_with_its_source_and_hides_a_providers_variables() {
    let lab =
        Lab::with("model = 'small'\n[providers.own]\nkind = 'command'\ncommand = ['true']\nenv = { KEY = 'hunter2' }");
    lab.write("my repo/nightcrew.toml", "\u{feff}Model = 'large'\r\n[timeouts]\r\ngate = '1h'\r\n");
    assert_eq!(setting(&lab, "max_workers"), (json!(4), "default".into()));
    assert_eq!(lab.daemon(), json!(null));
    lab.ok(&["run", "--orchestrator", "owner", "--detach", "--max-workers", "2"]);
    lab.ok(&["budget", "--tokens", "5000"]);
    assert_eq!(
        ["model", "timeouts.gate", "provider", "max_workers", "budget.tokens"].map(|key| setting(&lab, key).1),
        ["nightcrew.toml", "nightcrew.toml", "config.toml", "--max-workers", "nightcrew budget"]
    );
    let shown = lab.words(&["config", "show"]);
    has(&shown, &["providers.own.env.KEY", "= \"large\""]);
    assert!(!shown.contains("hunter2"));
}

#[test]
fn a_changed_file_raises_one_notice_and_applies_only_when_it_is_taken() {
    let lab = Lab::new();
    lab.commit(".gitignore", "installed\n");
    lab.script("a", "await go; commit a.txt; finish");
    lab.ok(&[
        "run",
        "--orchestrator",
        "owner",
        "--detach",
        "--max-workers",
        "2",
        "--plan",
        &lab.plan_file(&["a\ntest = 'test -f installed'"]),
    ]);
    lab.ok(&["plan", "approve"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    lab.write("my repo/nightcrew.toml", "setup = 'touch installed'\nmax_workers = 9");
    let notice = lab.await_notice();
    has(text(&notice["text"]), &["setup: none -> \"touch installed\""]);
    lab.write("my repo/nightcrew.toml", "# A comment changes nothing.\nsetup = 'touch installed'\nmax_workers = 9");
    lab.ok(&["daemon", "restart"]);
    assert_eq!((lab.notices(), setting(&lab, "setup").0), (vec![notice.clone()], json!(null)));

    lab.ok(&["notice", "answer", text(&notice["id"]), "take"]);
    assert_eq!((setting(&lab, "setup").0, setting(&lab, "max_workers").0), (json!("touch installed"), json!(2)));
    lab.mark("go");
    assert_eq!((red(&lab.await_status("a", "in_review")).len(), lab.turns("a"), lab.notices().len()), (0, 1, 0));
    has(lab.words(&["config", "reload"]), &["has these settings already"]);
}

#[test]
fn the_notice_goes_when_the_change_is_dismissed_or_undone_and_a_broken_file_changes_nothing() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let file = lab.write("my repo/nightcrew.toml", "max_workers = 9");
    lab.ok(&["notice", "answer", &lab.notice_about("max_workers: 4 -> 9"), "dismiss"]);
    assert!(lab.notices().is_empty());
    lab.write(&file, "max_worker = 9");
    lab.notice_about("Did you mean `max_workers`?");
    has(lab.refused("bad_file", &["config", "reload"]), &["nightcrew.toml:1"]);
    fs::remove_file(file).unwrap();
    assert_eq!((lab.notices().len(), setting(&lab, "max_workers").0), (0, json!(4)));
}

#[test]
fn reload_lists_what_changed_runs_changed_gates_again_and_keeps_a_gate_that_the_plan_names() {
    let lab = Lab::with("[retries]\ngate = 0");
    let file = lab.write("my repo/nightcrew.toml", "[gates]\nlint = 'true'");
    lab.lead(&["a\ngates = ['lint']"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    lab.write(&file, "");
    has(lab.refused("invalid_plan", &["config", "reload"]), &["unknown gate lint"]);
    lab.write(&file, "[gates]\nlint = 'false'\n[budget]\ntime = '9h'");
    has(lab.words(&["config", "reload"]), &["gates.lint: \"true\" -> \"false\"", "budget.time: none -> \"9h\""]);
    has(&red(&lab.await_status("a", "in_review"))[0], &["lint false"]);
    has(lab.words(&["budget"]), &["9h"]);
}

#[test]
fn a_wave_that_is_being_tested_starts_over_under_a_new_check() {
    let lab = Lab::with("check = 'touch \"$LAB/marks/staging\"; sleep 4300'");
    lab.script("a", "[ $TURN = 1 ] || await never; commit a.txt; finish");
    lab.rule(&["a"]);
    lab.await_mark("staging");
    lab.write("my repo/nightcrew.toml", "check = 'test ! -f a.txt'");
    lab.ok(&["config", "reload"]);
    has(lab.turn("a", 2), &["check: test ! -f a.txt"]);
}

#[test]
fn an_orchestrator_is_told_what_lanes_lack_and_proposes_a_setup_that_holds_until_the_files_have_another() {
    let lab = Lab::new();
    lab.script(
        "orchestrator",
        "[ $TURN = 1 ] && nightcrew config propose --setup 'make deps' --reason 'No deps'; true",
    );
    lab.ok(&["run", "Do it", "--detach"]);
    has(
        lab.turn("orchestrator", 1),
        &["A lane is a fresh checkout", "No `setup` is configured", "No `check` is configured"],
    );
    let notice = lab.notice_about("proposes this setup");
    assert_eq!(setting(&lab, "setup").0, json!(null));
    lab.ok(&["notice", "answer", &notice, "take"]);
    until("it is told", || {
        (2..=lab.turns("orchestrator")).find(|turn| lab.turn("orchestrator", *turn).contains("> make deps"))
    });

    for (config, setup) in [("max_workers = 2", "make deps"), ("setup = 'make all'", "make all")] {
        lab.write("my repo/nightcrew.toml", config);
        lab.ok(&["config", "reload"]);
        assert_eq!(setting(&lab, "setup").0, setup);
    }
}

#[test]
fn the_planner_and_the_worker_are_told_the_setup_and_the_check() {
    let lab = Lab::with("setup = 'echo the setup'\ncheck = 'echo the suite'");
    lab.plan_file(&["a"]);
    lab.script("planner", "nightcrew plan import \"$LAB/plan.toml\"");
    lab.ok(&["run", "Do it", "--orchestrator", "rules", "--planner"]);
    has(lab.turn("planner", 1), &["It lacks all else", "echo the setup", "echo the suite"]);
    has(lab.turn("a", 1), &["echo the setup", "install into your lane", "echo the suite", "NIGHTCREW_PORT_FIRST"]);
}
