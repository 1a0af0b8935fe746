//! Failures that come from the destination branch, because the owner broke it or rewrote it.

use crate::lab::{Lab, assert_no_setback, has, red, text};

/// Passes only while `library` is sound.
fn using_the_library(id: &str) -> String {
    format!("{id}\ntest = 'test -f {id}.txt && grep -q sound library'")
}

fn with_library(config: &str) -> Lab {
    let lab = Lab::with(config);
    lab.commit("library", "sound\n");
    lab
}

#[test]
fn tasks_wait_for_a_destination_that_the_owner_broke_and_one_that_mends_it_lands() {
    for config in ["", "check = 'grep -q sound library'"] {
        let lab = with_library(config);
        ["a", "b"].iter().for_each(|id| lab.script(id, &format!("await broken; commit {id}.txt; finish")));
        lab.rule(&[&using_the_library("a"), &using_the_library("b")]);
        ["a", "b"].iter().for_each(|id| drop(lab.turn(id, 1)));
        lab.commit("library", "rotten\n");
        lab.mark("broken");
        ["a", "b"].iter().for_each(|id| drop(lab.await_holdup(id, "destination")));
        has(text(&lab.await_notice()["text"]), &["The destination main is red", "Owner writes library", "a, b"]);
        has(lab.words(&["why"]), &["is red on", "without the task's work"]);

        lab.script("mend", "[ $TURN = 1 ] && commit library 'still wrong' || commit library sound; finish");
        lab.ok(&["plan", "import", &lab.plan_file(&["mend\ntest = 'grep -q sound library'"])]);
        lab.await_event("plan_completed", 1);
        assert_eq!(lab.git(&["ls-files"]), "README\na.txt\nb.txt\nlibrary");
        assert_eq!((lab.turns("a"), lab.turns("b"), lab.turns("mend")), (1, 1, 2));
        assert_eq!((lab.events("notice_raised").len(), lab.notices().len()), (1, 0));
        has(lab.words(&["recap"]), &["held up by the destination"]);
    }
}

#[test]
fn a_lane_that_has_taken_in_the_destinations_fault_gets_the_mend_from_the_host() {
    let lab = with_library("max_workers = 2");
    lab.script("a", "await broken; git merge -q main; commit a.txt; finish");
    lab.lead(&[&using_the_library("a"), &using_the_library("b"), "c"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    lab.commit("library", "rotten\n");
    lab.mark("broken");
    lab.ok(&["task", "dispatch", "b"]);
    ["a", "b"].iter().for_each(|id| drop(lab.await_holdup(id, "destination")));
    lab.work_and_accept(&["c"]);

    lab.commit("library", "sound again\n");
    for id in ["a", "b"] {
        assert_eq!(red(&lab.await_status(id, "in_review")), [""; 0]);
    }
    assert_no_setback(&lab, &["a", "b"]);
    // Canonical, three lanes and the checkout for evidence. The one for comparisons is gone.
    assert_eq!((lab.events("notice_raised").len(), lab.git(&["worktree", "list"]).lines().count()), (1, 5));
}

#[test]
fn a_worker_is_still_blamed_for_its_own_fault_beside_a_commit_of_the_owners() {
    let lab = with_library("");
    lab.script("a", "await moved; git merge -q main; [ $TURN = 1 ] && commit wrong.txt || commit a.txt; finish");
    lab.rule(&[&using_the_library("a")]);
    lab.turn("a", 1);
    lab.commit("harmless", "x");
    lab.mark("moved");
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.turns("a"), lab.events("notice_raised").len()), (2, 0));
}

#[test]
fn a_lane_follows_a_change_of_the_owners_that_passes_the_suite() {
    let lab = with_library("check = 'test -f library'");
    lab.script("a", "await moved; [ $TURN = 1 ] || git merge -q main; cp library a.txt; commit note $TURN; finish");
    lab.rule(&["a\ntest = 'cmp a.txt library'"]);
    lab.turn("a", 1);
    lab.commit("library", "renamed\n");
    lab.mark("moved");
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.turns("a"), lab.events("notice_raised").len()), (2, 0));
}

#[test]
fn the_owner_can_hand_a_task_that_is_held_up_back_to_its_worker() {
    let lab = with_library("");
    lab.script(
        "a",
        "await broken; [ $TURN = 1 ] || { git merge -q main; commit library sound; }; commit a.txt $TURN; finish",
    );
    lab.rule(&[&using_the_library("a")]);
    lab.turn("a", 1);
    lab.commit("library", "rotten\n");
    lab.mark("broken");
    lab.ok(&["notice", "answer", &lab.notice_about("is red"), "bounce"]);
    has(lab.turn("a", 2), &["bounce from owner", "git merge main"]);
    lab.await_event("plan_completed", 1);
}

#[test]
fn a_destination_that_is_broken_before_the_first_dispatch_holds_up_a_task_that_was_planned_before() {
    let lab = with_library("");
    lab.lead(&[&using_the_library("a")]);
    lab.commit("library", "rotten\n");
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_holdup("a", "destination");
    assert_no_setback(&lab, &["a"]);
}

#[test]
fn the_owners_break_is_found_behind_a_landing_and_behind_a_conflict_that_the_worker_resolved() {
    let lab = with_library("");
    lab.script("first", "await broken; commit first.txt; finish");
    lab.script("a", "commit README mine; await broken; git merge main; commit README both; commit a.txt; finish");
    lab.rule(&["first", &using_the_library("a"), &format!("{}\nneeds = ['first']", using_the_library("b"))]);
    ["first", "a"].iter().for_each(|id| drop(lab.turn(id, 1)));
    lab.write("my repo/README", "the owner's");
    lab.git(&["add", "README"]);
    lab.commit("library", "rotten\n");
    lab.mark("broken");
    ["a", "b"].iter().for_each(|id| drop(lab.await_holdup(id, "destination")));
    assert_no_setback(&lab, &["a", "b"]);
}

#[test]
fn a_red_test_waits_with_a_wave_that_has_found_the_destination_red() {
    let lab = with_library("check = 'grep -q sound library'");
    lab.commit("library", "rotten\n");
    lab.script("b", "await known; commit b.txt; finish");
    lab.rule(&["a", &using_the_library("b")]);
    lab.await_holdup("a", "destination");
    lab.mark("known");
    lab.await_holdup("b", "destination");
    lab.commit("library", "sound\n");
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a", "b"]);
}
