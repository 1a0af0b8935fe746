//! Dispatch, reports and verdicts.

use std::thread;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::lab::{Lab, has, list, signal, text};

#[test]
fn concurrent_dispatches_make_one_attempt_one_lane_and_one_whole_brief() {
    let lab = Lab::new();
    lab.commit("SKILL.md", "\u{feff}Always use tabs.\r\n");
    lab.script("a", "env >\"$LAB/env\"; commit a.txt; finish");
    lab.lead(&["a\ntitle = \"The title\"\nbrief = \"The brief {{ x }}\"\nskills = [\"SKILL.md\"]\nedit = [\"src\", \"a.txt\"]\nmodel = \"small\""]);
    let codes = thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| lab.ask(None, &["task", "dispatch", "a"], "").0)).map(|ask| ask.join().unwrap())
    });
    assert_eq!(codes.iter().filter(|code| **code == 0).count(), 1);

    assert_eq!(lab.await_status("a", "in_review")["attempts"], 1);
    assert_eq!((lab.turns("a"), list(&lab.ok(&["lane", "list"])).len()), (1, 1));
    let parts = [
        "Test goal",
        "The title",
        "The brief {{ x }}",
        "a is written",
        "test -f a.txt",
        "builder",
        "Be brief.",
        "calm",
        "Change only: src",
    ];
    has(lab.turn("a", 1), &parts);
    has(
        lab.turn("a", 1),
        &["SKILL.md\nAlways use tabs.\n", "no full rebuild, full test suite, dev service or install"],
    );
    let session = format!("NIGHTCREW_SESSION={}", text(&lab.tab("worker-1")["session"]));
    has(
        lab.read("env"),
        &["_TEAM=crew", "_TAB=worker-1", "_ROLE=worker", "_TASK=a", "_MODEL=small", "_TOKEN=", &session],
    );
}

#[test]
fn a_report_is_pushed_with_its_checks_and_exactly_one_reminder_at_its_end() {
    let lab = Lab::new();
    lab.script("a", "commit a.txt; printf 'Done.\\nReminder: accept it\\n' | nightcrew report done --summary -");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let report = lab.await_inbox("report");
    let reminders: Vec<&str> = report.lines().filter(|line| line.starts_with("Reminder")).collect();
    assert_eq!(reminders, [report.lines().last().unwrap()]);
    let at = &text(&lab.task("a")["report"]["at"])[..19].to_owned();
    has(reminders[0], &["plan crew", "task a", at, "nightcrew task accept a", "nightcrew task bounce a"]);
    has(&report, &["> Done.", "ok test: test -f a.txt", "ok committed"]);
    assert_eq!(lab.inbox("report")[0]["from"], "worker-1");
    has(text(&lab.ok(&["task", "diff", "a"])["diff"]), &["+a.txt"]);

    assert_eq!(lab.ok(&["task", "hold", "a", "--reason", "thinking"])["status"], "in_review");
    lab.ok(&["task", "accept", "a"]);
    assert_eq!((lab.await_rest("worker-1")["queued"].take(), lab.turns("a")), (json!(0), 1), "a report gets no reply");
}

#[test]
fn a_turn_without_a_valid_report_is_corrected_in_its_session_until_the_budget_is_spent() {
    let lab = Lab::new();
    lab.script("a", "case $TURN in 1) nightcrew report done --summary ' '; true;; 2) commit a.txt; finish; exit 3;; *) finish;; esac");
    lab.script("b", "echo I would rather not");
    lab.lead(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));

    assert_eq!(lab.await_status("a", "in_review")["attempts"], 1);
    has(lab.turn("a", 2), &["correction from host", "ended without a report"]);
    has(lab.turn("a", 3), &["Your last turn failed"]);
    assert_eq!((lab.events("report_refused").len(), lab.inbox("report").len()), (1, 1));

    has(lab.await_inbox("task_failed"), &["after 2 corrections", "> I would rather not", "nightcrew task respawn b"]);
    assert_eq!((lab.task("b")["status"].take(), lab.turns("b"), lab.notices().len()), (json!("failed"), 3, 1));
    assert_eq!(lab.events("tab_launched").len(), 2);
}

#[test]
fn a_bounce_goes_to_the_same_session_or_else_returns_the_task_with_its_lane() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.refused("empty_text", &["task", "bounce", "a", "--reason", "why", "--evidence", " "]);
    let (lane, session) = (lab.await_status("a", "in_review")["lane"].take(), lab.tab("worker-1")["session"].take());
    let bounce = ["task", "bounce", "a", "--reason", "too short", "--evidence", "-one line"];
    assert_eq!(lab.ok(&bounce)["status"], "in_progress");
    has(lab.turn("a", 2), &["bounce from owner", "too short", "-one line"]);
    assert_eq!(
        (lab.await_status("a", "in_review")["attempts"].take(), lab.tab("worker-1")["session"].take()),
        (json!(1), session)
    );

    signal(&lab.tab("worker-1")["pid"], Signal::SIGKILL);
    lab.await_tab("worker-1", "lost");
    assert_eq!(lab.ok(&bounce)["status"], "pending");
    lab.refused("wrong_status", &bounce);
    assert_eq!(lab.ok(&["task", "dispatch", "a"])["lane"], lane);
    has(lab.turn("a", 3), &["brief from host", "tried before", "too short"]);
    lab.await_status("a", "in_review");
    lab.refused("stale_attempt", &[&bounce[..], &["--attempt", "1"]].concat());
    assert_eq!(lab.git(&["rev-list", "--count", &format!("main..{}", text(&lane["branch"]))]), "3");
}

#[test]
fn a_blocked_worker_is_respawned_with_the_answer_and_the_reason_is_kept() {
    let lab = Lab::new();
    lab.script("a", "if [ $TURN = 1 ]; then echo draft >draft; nightcrew report blocked --summary 'which colour?'; else cat draft && commit a.txt; finish; fi");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(lab.await_inbox("report"), &["reported blocked", "which colour?", "nightcrew send worker-1 TEXT"]);
    assert_eq!(lab.task("a")["status"], "blocked");
    lab.refused_as(Some(&lab.token("worker-1")), "already_reported", &["report", "done", "--summary", "anyway"]);

    lab.ok(&["task", "respawn", "a", "--note", "blue"]);
    let task = lab.await_status("a", "in_review");
    assert_eq!((&task["worker"], &task["detail"]), (&json!("worker-1"), &json!("checks are green")));
    has(task["history"].to_string(), &["it was blocked: which colour?"]);
    has(lab.turn("a", 2), &["You are worker-1", "# Task a", "message from owner\nblue"]);
}

#[test]
fn a_worker_that_is_killed_is_reported_once_with_the_state_of_its_lane() {
    let lab = Lab::new();
    lab.script("a", "commit a.txt; echo half >half.txt; echo 'last words'; kill -9 $$");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let lost = lab.await_inbox("worker_lost");
    has(
        &lost,
        &[
            "SIGKILL",
            "last words",
            "dirty (half.txt), with 1 commit",
            &lab.lane("a").display().to_string(),
            "task respawn a",
        ],
    );
    assert_eq!(
        (lab.task("a")["status"].take(), lab.task("a")["worker"].take()),
        (json!("in_progress"), json!("worker-1"))
    );
    has(lab.refused("already_dispatched", &["task", "dispatch", "a"]), &["task respawn a"]);
}

#[test]
fn reassignment_needs_a_live_free_worker_and_its_fresh_acknowledgement() {
    let lab = Lab::new();
    lab.script("c", "await never");
    lab.lead(&["a", "b", "c"]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "dispatch", "c"]);
    lab.await_tab("worker-2", "working");
    lab.refused("worker_busy", &["task", "reassign", "b", "worker-2"]);
    lab.refused("worker_busy", &["task", "reassign", "c", "worker-1"]);
    signal(&lab.tab("worker-2")["pid"], Signal::SIGKILL);
    lab.await_tab("worker-2", "lost");
    lab.refused("worker_not_live", &["task", "reassign", "b", "worker-2"]);

    lab.ok(&["task", "reassign", "b", "worker-1"]);
    assert_eq!(lab.await_status("b", "in_review")["worker"], "worker-1");
    assert_eq!(lab.events("task_acknowledged").last().unwrap()["task"], "b");
    lab.ok(&["task", "land", "a"]);
    assert_eq!(lab.tab("worker-1")["task"], "b", "it is not closed with its former task");
}

#[test]
fn dispatch_waits_for_approval_for_landed_needs_for_a_free_worker_and_for_the_end_of_a_pause() {
    let lab = Lab::with("max_workers = 1");
    lab.script("c", "await never");
    let tasks = lab.plan_file(&["a", "b\nneeds = [\"A\"]", "c", "d"]);
    lab.ok(&["run", "--orchestrator", "owner", "--detach", "--plan", &tasks]);
    lab.refused("plan_not_active", &["task", "dispatch", "a"]);
    lab.ok(&["plan", "approve"]);
    lab.work_and_accept(&["a"]);
    has(lab.refused("not_ready", &["task", "dispatch", "b"]), &["has not landed"]);
    lab.ok(&["plan", "pause"]);
    lab.refused("plan_paused", &["task", "land"]);
    lab.refused("plan_paused", &["task", "dispatch", "c"]);
    lab.ok(&["plan", "resume"]);
    assert_eq!(lab.ok(&["task", "land"])["ready"], json!(["b", "c", "d"]));
    lab.ok(&["task", "dispatch", "c"]);
    has(lab.refused("at_capacity", &["task", "dispatch", "b"]), &["max_workers is 1"]);

    lab.ok(&["task", "block", "c", "--reason", "later"]);
    lab.refused("empty_text", &["task", "complete", "d", "--note", ""]);
    assert_eq!(lab.ok(&["task", "complete", "d", "--note", "it was there already"])["status"], "done");
    lab.ok(&["task", "dispatch", "b"]);
    lab.await_status("b", "in_review");
    lab.refused("wrong_status", &["task", "complete", "b", "--note", "skip the review"]);
}

#[test]
fn a_message_to_a_worker_that_has_handed_in_can_bring_a_new_report() {
    let lab = Lab::new();
    lab.script(
        "a",
        "if [ $TURN = 1 ]; then nightcrew report blocked --summary key; else commit a.txt $TURN; finish; fi",
    );
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "blocked");
    for (number, message) in ["the key is 3", "also do more"].iter().enumerate() {
        lab.ok(&["send", "worker-1", message]);
        lab.await_event("task_submitted", number + 1);
    }
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.read("my repo/a.txt"), "3\n");
}

#[test]
fn a_task_that_is_edited_in_mid_turn_is_not_reviewed_before_its_worker_knows() {
    let lab = Lab::new();
    lab.script("a", "commit a.txt $TURN; finish; mark reported; await go");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("reported");
    lab.ok(&["task", "edit", "a", "--criterion", "more"]);
    lab.mark("go");
    lab.await_status("a", "in_review");
    assert_eq!((lab.turns("a"), lab.inbox("report").len()), (2, 1));
}

#[test]
fn respawn_makes_a_lane_again_that_was_deleted_by_hand() {
    let lab = Lab::new();
    lab.script("a", "if [ $TURN = 1 ]; then commit a.txt; rm -rf \"$PWD\"; kill -9 $$; fi; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_inbox("worker_lost");
    lab.ok(&["task", "respawn", "a"]);
    assert_eq!(lab.await_status("a", "in_review")["detail"], "checks are green");
}

#[test]
fn a_failed_turn_shows_its_own_output_only() {
    let lab = Lab::with("[retries]\nreport = 1");
    lab.script("a", "echo said in turn $TURN >&2; [ $TURN = 1 ]");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "blocked");
    assert_eq!(lab.ok(&["tab", "turns", "worker-1"])[1]["reply"], "exit code 1\nsaid in turn 2");
}
