//! A lane that conflicts with the destination goes back to its Worker before anyone reviews it.

use serde_json::json;

use crate::lab::{Lab, has, red, text, until};

/// Writes README, and in later turns merges main first.
const RESOLVES: &str = "await go; [ $TURN = 1 ] || git merge main; commit README $name-$TURN; commit $name.txt; finish";

#[test]
fn the_worker_merges_before_the_orchestrator_hears_of_the_task_and_spends_no_retry() {
    let lab = Lab::with("[retries]\ngate = 0\nbounce = 0");
    lab.script("orchestrator", "[ $TURN != 1 ] || { nightcrew plan approve; nightcrew task dispatch a; }");
    lab.script("a", RESOLVES);
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.turn("a", 1);
    lab.commit("README", "the owner's");
    lab.mark("go");

    has(lab.turn("a", 2), &["conflicts in README", "git merge main"]);
    let task = lab.await_status("a", "in_review");
    has(lab.turn("orchestrator", 2), &["finished a"]);
    lab.await_rest("orchestrator");
    assert_eq!((red(&task).len(), lab.turns("orchestrator"), lab.events("task_submitted").len()), (0, 2, 1));
    lab.git(&["merge-base", "--is-ancestor", "main", text(&task["report"]["commit"])]);
}

#[test]
fn a_worker_that_does_not_merge_is_corrected_and_then_handed_in_red() {
    let lab = Lab::with("[retries]\ngate = 1");
    lab.script("a", "await go; commit README mine; commit a.txt $TURN; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    lab.commit("README", "the owner's");
    lab.mark("go");
    has(red(&lab.await_status("a", "in_review")).join("\n"), &["merges into the destination", "conflicts in README"]);
    assert_eq!(lab.turns("a"), 3, "its first turn, one free bounce and one correction");
    lab.refused("gate_red", &["task", "accept", "a"]);
}

#[test]
fn a_red_test_and_a_conflict_come_in_one_correction() {
    let lab = Lab::new();
    lab.script("a", "await go; if [ $TURN = 1 ]; then commit README mine; else git merge main; commit README both; commit a.txt; fi; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    lab.commit("README", "the owner's");
    lab.mark("go");
    has(lab.turn("a", 2), &["test -f a.txt", "conflicts in README"]);
    assert_eq!((red(&lab.await_status("a", "in_review")).len(), lab.turns("a")), (0, 2));
}

#[test]
fn a_landing_sends_back_the_results_in_review_that_conflict_with_it_unless_they_are_held() {
    let lab = Lab::with("max_workers = 4");
    lab.mark("go");
    ["first", "held"].iter().for_each(|id| lab.script(id, RESOLVES));
    lab.script("second", &format!("[ $TURN = 1 ] || await resolve; {RESOLVES}"));
    let ids = ["first", "second", "held", "apart"];
    lab.lead(&ids);
    ids.iter().for_each(|id| _ = lab.ok(&["task", "dispatch", id]));
    ids.iter().for_each(|id| _ = lab.await_status(id, "in_review"));
    lab.ok(&["task", "hold", "held", "--reason", "later"]);
    lab.ok(&["task", "accept", "first"]);
    lab.ok(&["task", "land"]);

    has(lab.turn("second", 2), &["conflicts in README"]);
    has(lab.refused("wrong_status", &["task", "accept", "second"]), &["bounced by host", "conflicts in README"]);
    lab.mark("resolve");
    lab.await_status("second", "in_review");
    ["second", "apart"].iter().for_each(|id| _ = lab.ok(&["task", "accept", id]));
    lab.ok(&["task", "land"]);
    assert_eq!(
        (lab.turns("apart"), lab.turns("held"), lab.task("held")["detail"].take()),
        (1, 1, json!("held: later"))
    );
}

#[test]
fn of_two_lanes_that_conflict_in_one_file_the_later_waits_and_merges_only_once() {
    let lab = Lab::new();
    lab.script("a", &format!("[ $TURN = 1 ] || await resolve; {RESOLVES}"));
    lab.script("b", &format!("await second; {RESOLVES}"));
    lab.rule(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| _ = lab.turn(id, 1));
    lab.commit("README", "the owner's");
    lab.mark("go");
    lab.turn("a", 2);
    lab.mark("second");
    until("b waits", || text(&lab.task("b")["detail"]).contains("lands after a").then_some(()));
    has(lab.words(&["why"]), &["lands after a"]);
    lab.mark("resolve");
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.turns("a"), lab.turns("b"), lab.events("task_submitted").len()), (2, 2, 2));
}

#[test]
fn a_command_that_conflicts_is_run_again_by_the_host_before_its_review() {
    let lab = Lab::new();
    let command = "touch \"$LAB/marks/began\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done; echo more >>README";
    lab.lead(&[&format!("a\ntest = 'grep more README'\nrun = '{command}'")]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("began");
    lab.commit("README", "the owner's\n");
    lab.mark("go");
    assert_eq!(lab.await_status("a", "in_review")["attempts"], 2);
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.read("my repo/README"), "the owner's\nmore\n");
}
