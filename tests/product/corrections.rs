//! A change to the specification or to a task reaches the work that is under way.

use serde_json::json;

use crate::lab::{Lab, has, plan};

const SPEC: &str = "Use commas.\nOne\nTwo\nThree\nFour\nKeep the header.";

fn lead_with_spec(lab: &Lab, tasks: &[&str]) {
    let file = lab.write("plan.toml", format!("spec = {SPEC:?}\n{}", plan(tasks)));
    lab.ok(&["run", "--name", "crew", "--orchestrator", "owner", "--detach", "--plan", file.to_str().unwrap()]);
    lab.ok(&["plan", "approve"]);
}

#[test]
fn a_file_with_only_a_spec_tells_running_workers_what_changed_and_wakes_no_other() {
    let lab = Lab::new();
    lab.script("a", "if [ $TURN = 1 ]; then await go; commit a.txt commas; else commit a.txt tabs; fi; finish");
    lead_with_spec(&lab, &["a", "b", "c"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    lab.await_status("b", "in_review");
    lab.await_work("worker-1");
    let file = lab.write("spec.toml", format!("\u{feff}spec = {:?}\r\n", SPEC.replace("commas", "tabs")));
    assert_eq!(lab.ok(&["plan", "import", file.to_str().unwrap()])["tasks"].as_array().unwrap().len(), 3);
    lab.refused("invalid_plan", &["run", "--plan", file.to_str().unwrap()]);
    lab.mark("go");

    let told = lab.turn("a", 2);
    has(&told, &["The owner changed the specification", "-Use commas.\n+Use tabs.\n"]);
    assert!(!told.contains("header"), "{told}");
    lab.await_status("a", "in_review");
    assert_eq!((lab.inbox("report").len(), lab.turns("b")), (2, 1));
    lab.ok(&["task", "bounce", "b", "--reason", "r", "--evidence", "e"]);
    has(lab.turn("b", 2), &["+Use tabs."]);
    lab.ok(&["task", "dispatch", "c"]);
    assert!(!lab.turn("c", 1).contains("commas"));
}

#[test]
fn now_ends_the_turn_and_the_same_text_tells_no_one() {
    let lab = Lab::new();
    lab.script("a", "[ $TURN != 1 ] || await never; commit a.txt; finish");
    lead_with_spec(&lab, &["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_work("worker-1");
    assert_eq!(lab.ok(&["plan", "spec", &SPEC.replace('\n', "\r\n"), "--now"])["told"], json!([]));
    lab.refused("empty_text", &["plan", "spec", ""]);
    lab.refused_as(Some(&lab.token("worker-1")), "not_manager", &["plan", "spec", "mine"]);
    assert_eq!(lab.ok(&["plan", "spec", "Use tabs.", "--now"])["told"], json!(["worker-1"]));
    has(lab.turn("a", 2), &["+Use tabs."]);
    lab.await_status("a", "in_review");
    assert_eq!((lab.turns("a"), lab.notices().len()), (2, 0));
}

#[test]
fn work_whose_checks_are_running_goes_back_to_its_worker_before_review() {
    let lab = Lab::new();
    let test = "a\ntest = 'touch \"$LAB/marks/testing\"; until [ -e \"$LAB/turns/a.2\" ]; do sleep 0.02; done'";
    lab.script("a", "[ $TURN != 1 ] || { commit a.txt; finish; }");
    lead_with_spec(&lab, &[test]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("testing");
    lab.ok(&["task", "edit", "a", "--criterion", "It has a footer"]);
    has(lab.turn("a", 2), &["owner changed your task a", "Now its criteria:\n> - It has a footer"]);
    assert_eq!(lab.await_status("a", "in_review")["report"]["summary"], "finished a");
    assert_eq!(lab.turns("a"), 2);
}

#[test]
fn the_orchestrator_hears_of_the_owners_change_and_not_of_its_own() {
    let lab = Lab::new();
    lab.script("orchestrator", "nightcrew plan approve; nightcrew plan spec 'Use commas.'; true");
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    has(lab.turn("orchestrator", 1), &["## A message from the owner", "nightcrew plan spec -"]);
    lab.await_rest("orchestrator");
    lab.ok(&["plan", "spec", "Use tabs."]);
    has(lab.turn("orchestrator", 2), &["-Use commas.\n+Use tabs."]);
    lab.await_rest("orchestrator");
    assert_eq!(lab.turns("orchestrator"), 2);
}

#[test]
fn a_change_for_one_task_wakes_only_its_worker_and_the_reviewer_sees_both_of_its_reports() {
    let lab = Lab::new();
    for id in ["a", "b"] {
        lab.script(
            id,
            &format!("await go; commit {id}.txt $TURN; nightcrew report done --summary \"{id} in turn $TURN\""),
        );
    }
    lead_with_spec(&lab, &["a", "b"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    ["worker-1", "worker-2"].iter().for_each(|worker| lab.await_work(worker));
    lab.refused("unknown_task", &["plan", "spec", "Use tabs.", "--task", "z"]);
    assert_eq!(lab.ok(&["plan", "spec", "Use tabs.", "--task", "A"])["told"], json!(["worker-1"]));
    lab.mark("go");
    ["a", "b"].iter().for_each(|id| drop(lab.await_status(id, "in_review")));
    assert_eq!((lab.turns("a"), lab.turns("b")), (2, 1));
    has(lab.words(&["inbox"]), &["> a in turn 2", "Reported before, for the same work:", "> a in turn 1"]);
}

#[test]
fn the_recap_names_work_that_a_correction_came_too_late_for() {
    let lab = Lab::new();
    lab.script("b", "await go; commit b.txt; finish");
    lab.rule(&["a", "b"]);
    lab.await_event("task_landed", 1);
    assert_eq!(lab.ok(&["plan", "spec", "Use tabs."])["done_before"], json!(["a"]));
    lab.mark("go");
    lab.await_event("plan_completed", 1);
    has(
        lab.words(&["recap"]),
        &["Not plainly", "not reviewed since: a.", "a  it was made before the specification changed"],
    );
}

#[test]
fn changes_that_pile_up_arrive_as_one_and_one_that_is_taken_back_costs_no_turn() {
    let lab = Lab::new();
    lab.script("a", "await go$TURN; commit a.txt $TURN; finish");
    lead_with_spec(&lab, &["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_work("worker-1");
    ["Use spaces.", "Use tabs."].iter().for_each(|text| drop(lab.ok(&["plan", "spec", text])));
    lab.mark("go1");
    let told = lab.turn("a", 2);
    assert!(told.contains("+Use tabs.") && !told.contains("spaces"), "{told}");
    lab.await_work("worker-1");
    ["Use spaces.", "Use tabs."].iter().for_each(|text| drop(lab.ok(&["plan", "spec", text])));
    lab.mark("go2");
    lab.await_status("a", "in_review");
    assert_eq!(lab.turns("a"), 2);
}
