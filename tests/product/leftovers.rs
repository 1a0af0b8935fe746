//! Files that `setup` and gates leave in a lane do not count as the Worker's work.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::lab::{Lab, has, red, signal};

const REPORTING: &str = "test = 'mkdir -p reports; date +%N >junit.xml; echo x >reports/cover; echo x >reports/$$.log; echo touched >>README; git init -q scratch; git -C scratch commit -qm x --allow-empty; test -f a.txt'";

#[track_caller]
fn assert_only_the_work_landed(lab: &Lab) {
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.git(&["diff", "--name-only", "main^", "main"]), "a.txt");
    assert_eq!((lab.ok(&["lane", "list"]), lab.events("boundary_crossed").len()), (json!([]), 0));
}

#[test]
fn what_a_test_leaves_is_not_demanded_not_swept_into_a_later_commit_and_keeps_no_lane() {
    let lab = Lab::new();
    lab.script("a", "[ $TURN = 1 ] && commit a.txt || commit a.txt again; finish");
    lab.lead(&[&format!("a\nedit = ['a.txt']\n{REPORTING}")]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    lab.ok(&["task", "bounce", "a", "--reason", "Once more", "--evidence", "none"]);
    assert_eq!(red(&lab.await_status("a", "in_review")), [""; 0]);
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    assert_only_the_work_landed(&lab);
    assert_eq!(
        lab.git(&["show", "refs/nightcrew/dropped:reports/cover"]),
        "x",
        "it is saved, in case it was someone's"
    );
}

#[test]
fn a_crash_during_a_test_does_not_make_its_files_the_workers() {
    let lab = Lab::new();
    let test = "test -e \"$LAB/marks/running\" || { touch half.xml \"$LAB/marks/running\"; sleep 4200; }";
    lab.rule(&[&format!("a\ntest = '{test}'")]);
    lab.await_mark("running");
    signal(&lab.daemon(), Signal::SIGKILL);
    assert_only_the_work_landed(&lab);
    assert_eq!(lab.turns("a"), 1);
}

#[test]
fn the_report_of_a_workers_own_test_run_is_not_demanded_but_a_forgotten_file_is() {
    let lab = Lab::new();
    lab.script("a", "commit a.txt; echo mine >junit.xml; mkdir reports; echo mine >reports/1.log; finish");
    lab.script(
        "b",
        "[ $TURN = 1 ] || await never; commit b.txt; echo mine >junit.xml; echo precious >forgotten; finish",
    );
    lab.lead(&[&format!("a\n{REPORTING}"), "b\ntest = 'touch forgotten -c; echo host >junit.xml'"]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "dispatch", "b"]);
    has(lab.turn("b", 2), &["not committed: forgotten\n"]);
    assert_eq!((lab.turns("a"), lab.read(lab.lane("b").join("forgotten")).as_str()), (1, "precious\n"));
}

#[test]
fn what_setup_leaves_stays_in_the_lane_and_does_not_land_even_after_git_add_all() {
    let setup = "setup = 'mkdir -p deps; echo x >deps/one; echo rewritten >README'";
    for (task, script) in [
        ("", "echo a >a.txt; git add a.txt; git commit -qm A; finish"),
        ("", "commit a.txt; finish"),
        ("edit = ['a.txt']", "commit a.txt; finish"),
        ("run = 'echo a >a.txt'", ""),
    ] {
        let lab = Lab::with(setup);
        lab.script("a", script);
        lab.rule(&[&format!("a\ntest = 'test -f a.txt -a -f deps/one'\n{task}")]);
        assert_only_the_work_landed(&lab);
        assert!(lab.events("task_corrected").is_empty(), "{script}");
    }
}

#[test]
fn a_file_that_setup_made_lands_if_the_task_names_it_or_the_worker_has_changed_it() {
    let lab = Lab::with("setup = 'for name in named changed other; do test -e $name || echo made >$name; done'");
    lab.script("a", "echo mine >changed; commit a.txt; finish");
    lab.rule(&["a\nfiles = ['named']"]);
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.git(&["ls-files"]), "README\na.txt\nchanged\nnamed");
}
