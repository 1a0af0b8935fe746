//! `--confirm-plan`: no Worker starts until the owner has approved the plan.

use std::process::Stdio;

use serde_json::json;

use crate::{
    lab::{BINARY, Lab, has, list, plan, terminal::Terminal, text},
    run::ORCHESTRATOR,
};

const NOTIFY: &str = r#"notify = 'cat >>"$LAB/pushed"'"#;

fn start(lab: &Lab, flags: &[&str]) -> String {
    lab.plan_file(&["a\ntitle = \"Write A\"", "b\nneeds = [\"a\"]"]);
    lab.ok(&[&["run", "Write files", "--name", "crew", "--detach"], flags].concat());
    lab.notice_about("waits for your approval")
}

fn edit_with(lab: &Lab, editor: &str) -> (bool, String) {
    let output =
        lab.command(BINARY, &["plan", "edit"]).env("EDITOR", editor).env("TMPDIR", &lab.root).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_notice_shows_the_plan_nothing_starts_before_the_answer_and_the_orchestrator_keeps_its_seat() {
    let lab = Lab::with(&format!("check = \"true\"\n{NOTIFY}"));
    lab.script("orchestrator", ORCHESTRATOR);
    let notice = start(&lab, &["--confirm-plan", "--cost", "5"]);
    assert_eq!(lab.notices()[0]["choices"], json!(["approve", "change", "cancel"]));
    let shown =
        ["2 tasks for main", "1. a: Write A", "2. b (after a)", "test: test -f b.txt", "cost $5", "landing: true"];
    has(text(&lab.notices()[0]["text"]), &shown);
    crate::lab::until("the push", || {
        std::fs::read_to_string(lab.root.join("pushed")).ok().filter(|push| push.contains("Write A"))
    });
    lab.await_rest("orchestrator");
    let token = lab.token("orchestrator");
    for command in
        [&["task", "dispatch", "a"][..], &["worker", "start", "look"], &["map", "create"], &["task", "cancel", "b"]]
    {
        has(lab.refused_as(Some(&token), "plan_not_active", command), &["owner"]);
    }
    lab.refused_as(Some(&token), "not_owner", &["notice", "answer", &notice, "approve"]);
    assert!(list(&lab.ok(&["why"])).iter().all(|wait| wait["waits_for"] == "owner"));
    lab.ok(&["config", "reload"]);
    lab.reboot();
    assert_eq!((lab.notice_about("approval"), lab.events("task_dispatched").len()), (notice.clone(), 0));

    lab.ok(&["notice", "answer", &notice, "APPROVE"]);
    lab.await_event("plan_completed", 1);
    has(lab.turn("orchestrator", 2), &["decision from owner", "I approve the plan"]);
    assert_eq!((&lab.team()["orchestrator"], lab.events("plan_offered").len()), (&json!("agent"), 1));
}

#[test]
fn change_sends_text_back_and_an_agents_edit_withdraws_what_was_shown() {
    let lab = Lab::with("confirm_plan = true");
    lab.script("orchestrator", r#"nightcrew plan import "$LAB/plan.toml"; [ $TURN = 3 ] || nightcrew plan approve"#);
    let first = start(&lab, &[]);
    lab.refused("empty_text", &["notice", "answer", &first, "change"]);
    lab.refused("bad_request", &["notice", "answer", &first, "approve", "but smaller"]);
    lab.plan_file(&["one"]);
    lab.ok(&["notice", "answer", &first, "change", "One task is enough."]);
    has(lab.turn("orchestrator", 2), &["message from owner\nOne task is enough."]);
    let second = lab.notice_about("1. one");
    assert_ne!(first, second);

    lab.await_rest("orchestrator");
    lab.plan_file(&["other"]);
    lab.ok(&["send", "orchestrator", "Rename it"]);
    lab.turn("orchestrator", 3);
    lab.await_rest("orchestrator");
    lab.refused("unknown_notice", &["notice", "answer", &second, "approve"]);
}

#[test]
fn cancel_ends_the_run_without_a_turn_and_a_later_plan_needs_approval_again() {
    let lab = Lab::new();
    lab.script("orchestrator", ORCHESTRATOR);
    let file = lab.plan_file(&["a"]);
    let run = lab.command(BINARY, &["run", "Write", "--confirm-plan"]).stdout(Stdio::piped()).spawn().unwrap();
    let notice = lab.notice_about("approval");
    lab.await_rest("orchestrator");
    lab.ok(&["notice", "answer", &notice, "cancel"]);
    let output = run.wait_with_output().unwrap();
    assert_eq!((output.status.code(), lab.turns("orchestrator"), lab.notices().len()), (Some(1), 1, 0));
    has(String::from_utf8(output.stdout).unwrap(), &["1. a", "cancelled by the owner"]);
    lab.refused("plan_not_active", &["plan", "resume"]);

    assert_eq!(lab.ok(&["plan", "import", &file])["state"], "draft");
    has(lab.turn("orchestrator", 2), &["The owner cancelled the draft"]);
    lab.notice_about("approval");
    assert_eq!(lab.events("task_dispatched").len(), 0);
}

#[test]
fn the_owners_edit_shows_in_the_same_notice_and_costs_no_turn() {
    let lab = Lab::new();
    lab.script("orchestrator", ORCHESTRATOR);
    let notice = start(&lab, &["--confirm-plan"]);
    lab.await_rest("orchestrator");
    has(edit_with(&lab, "true").1, &["Nothing was changed"]);
    assert!(!edit_with(&lab, "false").0);
    assert!(edit_with(&lab, r"sed -i -e 's/Write A/Write it well/' -e 's/$/\r/'").0);
    assert_eq!(lab.notice_about("Write it well"), notice);

    let (is_stored, said) = edit_with(&lab, "sed -i -e 's/^criteria/kriteria/' -e 's/it well/my words/'");
    let kept = said.split("kept in ").nth(1).unwrap().split(". ").next().unwrap();
    assert!(!is_stored && lab.read(kept).contains("my words"), "{said}");
    let racing = format!("{BINARY:?} task edit b --title Theirs >/dev/null; sed -i s/well/fast/");
    has(edit_with(&lab, &racing).1, &["Someone else changed the plan", "kept in"]);

    assert!(edit_with(&lab, r#"sed -i 's/needs = .*/needs = ["b"]/'"#).0);
    lab.notice_about("cycle");
    lab.refused("invalid_plan", &["notice", "answer", &notice, "approve"]);
    lab.ok(&["task", "edit", "b", "--needs"]);
    lab.ok(&["plan", "spec", "In my words"]);
    assert_eq!(lab.turns("orchestrator"), 1);
    lab.ok(&["notice", "answer", &notice, "approve"]);
    lab.await_event("plan_completed", 1);
    has(lab.git(&["log", "--format=%s"]), &["Write it well"]);
    has(lab.turn("orchestrator", 2), &["+In my words"]);
}

#[test]
fn under_the_rules_a_planner_redrafts_and_without_one_the_owner_is_sent_to_the_editor() {
    let lab = Lab::new();
    lab.script("planner", r#"nightcrew plan import "$LAB/plan.toml""#);
    let notice = start(&lab, &["--confirm-plan", "--orchestrator", "rules", "--planner"]);
    lab.plan_file(&["one"]);
    lab.ok(&["notice", "answer", &notice, "change", "Fewer"]);
    let notice = lab.notice_about("1. one");
    assert_eq!(lab.events("plan_offered").len(), 2);
    lab.ok(&["tab", "close", "planner", "--yes"]);
    has(lab.refused("not_an_agent", &["notice", "answer", &notice, "change", "More"]), &["plan edit"]);
    lab.ok(&["notice", "answer", &notice, "approve"]);
    lab.await_event("plan_completed", 1);
}

#[test]
fn an_owner_in_the_seat_approves_once_and_a_pairs_challenger_waits() {
    let lab = Lab::with("confirm_plan = true");
    lab.lead(&["a"]);
    assert_eq!((&lab.team()["plan"]["state"], lab.notices().len()), (&json!("active"), 0));

    let lab = Lab::with("confirm_plan = true");
    lab.write("plan.toml", plan(&["a"]));
    lab.script("lead", r#"nightcrew plan import "$LAB/plan.toml"; nightcrew plan approve"#);
    lab.script("challenger", "await never");
    lab.ok(&["run", "Write", "--pair", "--yes", "--detach"]);
    let notice = lab.notice_about("up to 1 at a time");
    lab.refused_as(Some(&lab.token("lead")), "plan_not_active", &["send", "Challenger", "Get going"]);
    assert_eq!(lab.turns("challenger"), 0);
    lab.ok(&["notice", "answer", &notice, "approve"]);
    has(lab.turn("challenger", 1), &["a is written"]);
}

#[test]
fn on_a_terminal_run_asks_and_also_sees_an_answer_from_elsewhere() {
    let lab = Lab::new();
    lab.script("orchestrator", ORCHESTRATOR);
    lab.plan_file(&["a\ntitle = \"First\""]);
    let mut terminal =
        Terminal::run(&lab, r#"EDITOR='sed -i s/First/Second/' exec "$NIGHTCREW" run Write --confirm-plan"#);
    has(terminal.await_text("Type approve"), &["1. a: First"]);
    terminal.press("yes\r");
    terminal.await_text("has no choice yes");
    terminal.press("edit\r");
    terminal.await_text("1. a: Second");
    terminal.press("change Make it shorter\r");
    has(lab.turn("orchestrator", 2), &["Make it shorter"]);
    lab.ok(&["notice", "answer", &lab.notice_about("approval"), "approve"]);
    terminal.await_text("plan complete");
    assert_eq!(terminal.exit_code(), 0);
}
