//! A Worker without a task that builds in a lane of its own.

use serde_json::{Value, json};

use crate::lab::{Lab, has, list, text, until};

fn lanes(lab: &Lab) -> Vec<Value> {
    list(&lab.ok(&["lane", "list"])).to_vec()
}

fn start_builder(lab: &Lab, script: &str) {
    lab.script("worker", &format!("{script}; echo built in $PWD"));
    lab.ok(&["worker", "start", "Try a cache", "--kind", "Builder"]);
    lab.await_inbox("answer");
}

#[test]
fn its_work_stays_in_a_lane_until_its_parent_makes_a_task_of_it() {
    let lab = Lab::new();
    lab.rule(&["a"]);
    lab.await_event("plan_completed", 1);
    start_builder(&lab, "commit cache.txt; echo more >uncommitted.txt");
    has(lab.await_inbox("answer"), &["/lanes/worker-2"]);
    let role = lab.turn("worker", 1);
    assert!(role.contains("You build.") && !role.contains("change no file"), "{role}");
    assert_eq!((lab.git(&["status", "--short"]).as_str(), lab.notices().len()), ("", 0));
    assert_eq!((&lab.team()["side_tasks"], &lab.team()["plan"]["state"]), (&json!([]), &json!("complete")));
    lab.refused("no_task", &["task", "dispatch", "worker-2.lane"]);

    lab.await_rest("worker-2");
    has(lab.refused("invalid_plan", &["worker", "submit", "worker-2", "cache"]), &["`criteria`", "`test`"]);
    lab.refused("wrong_status", &["worker", "submit", "worker-2", "a"]);
    lab.script("cache", "git add -A; git commit -qm Rest; finish");
    lab.ok(&["worker", "submit", "worker-2", "cache", "--criterion", "It caches", "--test", "test -f cache.txt"]);
    has(lab.turn("cache", 1), &["Try a cache", "It caches", "what you have built so far"]);
    lab.await_event("plan_completed", 2);
    assert_eq!(lab.git(&["ls-files"]), "README\na.txt\ncache.txt\nuncommitted.txt");
    assert_eq!((lanes(&lab).len(), lab.git(&["branch", "--format=%(refname:short)"]).as_str()), (0, "main"));
}

#[test]
fn a_write_to_canonical_gets_a_notice_and_a_close_loses_nothing() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    start_builder(
        &lab,
        "[ $TURN != 1 ] || { echo draft >mine.txt; echo stray >\"$LAB/my repo/stray.txt\"; }; cat mine.txt",
    );
    lab.notice_about("stray.txt");
    lab.await_rest("worker-1");
    lab.ok(&["team", "close", "--yes"]);
    lab.ok(&["undo"]);
    lab.ok(&["send", "worker-1", "Again"]);
    has(text(&until("its answer", || lab.inbox("answer").get(1).cloned())["text"]), &["draft", "/lanes/worker-1"]);

    lab.ok(&["tab", "close", "worker-1", "--yes"]);
    until("the lane is listed as debt", || lab.words(&["lane", "list"]).contains("mine.txt").then_some(()));
}

#[test]
fn an_unused_lane_goes_with_its_builder_and_one_that_cannot_be_set_up_is_reported() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    start_builder(&lab, "true");
    assert_eq!(lanes(&lab).len(), 1);
    lab.ok(&["tab", "close", "worker-1", "--yes"]);
    until("the lane is gone", || lanes(&lab).is_empty().then_some(()));

    lab.configure("setup = 'echo no network; false'");
    lab.ok(&["config", "reload"]);
    lab.ok(&["worker", "start", "Try", "--lane"]);
    has(lab.await_inbox("worker_lost"), &["could not be set up", "no network"]);
    until("the lane is gone", || lanes(&lab).is_empty().then_some(()));
    lab.ok(&["worker", "start", "Look"]);
    lab.refused("no_lane", &["worker", "submit", "worker-3", "a"]);
}
