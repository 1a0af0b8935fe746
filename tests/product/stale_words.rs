//! No turn is spent on a message that no longer holds, or that contradicts what the agent was told.

use crate::lab::{Lab, has};

const BLOCKS: &str =
    "[ $TURN = 1 ] && exec nightcrew report blocked --summary 'I need a key'; await go; commit a.txt; finish";

/// The Orchestrator has dispatched `a`, and stays in its first turn until the mark `free`.
fn with_a_busy_orchestrator(lab: &Lab) -> String {
    lab.script("orchestrator", "[ $TURN != 1 ] || { nightcrew plan approve; nightcrew task dispatch a; await free; }");
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.token("orchestrator")
}

#[test]
fn a_report_that_was_bounced_before_its_delivery_is_dropped() {
    let lab = Lab::new();
    lab.script("a", "[ $TURN = 1 ] || await go; commit a.txt $TURN; nightcrew report done --summary \"try $TURN\"");
    let token = with_a_busy_orchestrator(&lab);
    lab.await_status("a", "in_review");
    assert_eq!(lab.ask(Some(&token), &["task", "bounce", "a", "--reason", "r", "--evidence", "e"], "").0, 0);
    lab.mark("free");
    lab.await_rest("orchestrator");
    assert_eq!(lab.turns("orchestrator"), 1);
    lab.mark("go");
    assert_eq!(lab.turn("orchestrator", 2).matches("is reported done").count(), 1);
}

#[test]
fn a_report_says_what_holds_when_it_is_delivered() {
    let lab = Lab::new();
    with_a_busy_orchestrator(&lab);
    lab.await_status("a", "in_review");
    lab.ok(&["task", "edit", "a", "--criterion", "It has a footer"]);
    lab.mark("free");
    has(lab.turn("orchestrator", 2), &["- It has a footer", "changed after the Worker's last turn"]);
}

#[test]
fn a_blocked_report_is_dropped_once_its_worker_is_at_work_again() {
    let lab = Lab::new();
    lab.script("a", BLOCKS);
    with_a_busy_orchestrator(&lab);
    lab.await_status("a", "blocked");
    lab.ok(&["send", "worker-1", "The key is in the vault"]);
    lab.await_event("message_dropped", 1);
    ["free", "go"].iter().for_each(|mark| lab.mark(mark));
    let turn = lab.turn("orchestrator", 2);
    assert!(turn.contains("is reported done") && !turn.contains("blocked"), "{turn}");
}

#[test]
fn a_blocked_worker_is_answered_with_send_and_a_respawn_does_not_say_that_it_was_cut_short() {
    let lab = Lab::new();
    lab.script("a", BLOCKS);
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let report = lab.await_inbox("report");
    assert!(report.contains("`nightcrew send worker-1 TEXT`") && !report.contains("respawn"), "{report}");
    let edited = lab.words(&["task", "edit", "a", "--brief", "No key is needed"]);
    assert!(edited.contains("nightcrew send worker-1 TEXT") && !edited.contains("I need a key"), "{edited}");
    lab.ok(&["task", "respawn", "a", "--note", "Go without"]);
    let turn = lab.turn("a", 2);
    has(&turn, &["Task a is open again", "Go without", "No key is needed"]);
    assert!(!turn.contains("cut short"), "{turn}");
    lab.await_work("worker-1");
    lab.ok(&["task", "respawn", "a"]);
    has(lab.turn("a", 3), &["cut short"]);
}
