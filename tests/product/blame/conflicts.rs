//! Merge conflicts between lanes, and when one counts against a Worker.

use serde_json::json;

use crate::lab::{Lab, has, text, until};

const REGENERATE: &str = "ls *.txt >lock; git add -A; git commit -qm Lock; finish";

#[test]
fn six_tasks_that_regenerate_one_lock_file_all_land_and_each_resolves_one_conflict_at_most() {
    let lab = Lab::with("max_workers = 6\n[retries]\nbounce = 0");
    let ids = ["a", "b", "c", "d", "e", "f"];
    for id in ids {
        lab.script(id, &format!("await go; [ $TURN = 1 ] || git merge main; echo {id} >{id}.txt; {REGENERATE}"));
    }
    lab.rule(&ids);
    ids.iter().for_each(|id| drop(lab.turn(id, 1)));
    lab.mark("go");
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.read("my repo/lock"), ids.map(|id| format!("{id}.txt\n")).concat());
    assert_eq!((ids.iter().map(|id| lab.turns(id)).sum::<usize>(), lab.events("notice_raised").len()), (11, 0));
}

#[test]
fn a_slow_lane_that_lost_a_conflict_lands_before_later_lanes_that_change_its_files() {
    let lab = Lab::new();
    lab.script(
        "slow",
        &format!(
            "if [ $TURN = 1 ]; then await first; else git merge main; await resolved; fi; touch slow.txt; {REGENERATE}"
        ),
    );
    lab.script("quick", &format!("touch quick.txt; {REGENERATE}"));
    lab.script("later", &format!("[ $TURN = 1 ] || git merge main; await lost; touch later.txt; {REGENERATE}"));
    lab.script("apart", "await lost; commit apart.md; finish");
    lab.rule(&["slow", "quick", "later\nneeds = ['quick']", "apart\ntest = 'test -f apart.md'"]);
    lab.await_event("task_landed", 1);
    lab.mark("first");
    lab.turn("slow", 2);
    lab.mark("lost");
    until("it yields", || text(&lab.task("later")["detail"]).contains("lands after slow").then_some(()));
    lab.await_event("task_landed", 2);
    has(lab.words(&["why"]), &["lands after slow"]);
    lab.mark("resolved");
    lab.await_event("plan_completed", 1);
    let order: Vec<_> = lab.events("task_landed").iter().map(|event| event["task"].clone()).collect();
    assert_eq!(json!(order), json!(["quick", "apart", "slow", "later"]));
}

#[test]
fn a_worker_that_does_not_resolve_its_conflict_spends_its_bounces() {
    let lab = Lab::with("[retries]\nbounce = 1");
    lab.script("a", "await moved; commit README mine; commit a.txt $TURN; finish");
    lab.rule(&["a"]);
    lab.turn("a", 1);
    lab.commit("README", "the owner's");
    lab.mark("moved");
    lab.await_event("plan_failed", 1);
    assert_eq!(lab.turns("a"), 3, "its first turn, one free bounce and one that counts");
}
