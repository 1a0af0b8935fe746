//! The gates that check a Worker's result: tests, uncommitted work, required files and time limits.

use serde_json::json;

use crate::lab::{Lab, has, red, until};

const NO_RETRY: &str = "[retries]\ngate = 0";

#[test]
fn a_red_gate_is_corrected_on_its_own_budget_and_then_needs_an_override() {
    let lab = Lab::new();
    lab.script("a", "[ $TURN -le 2 ] || { commit other.txt $TURN; finish; }");
    lab.lead(&["a\ntest = 'echo expected 4, got 5; false'"]);
    lab.ok(&["task", "dispatch", "a"]);
    assert_eq!(red(&lab.await_status("a", "in_review")).len(), 1);
    assert_eq!((lab.turns("a"), lab.events("tab_launched").len()), (5, 1), "two corrections of each kind");
    has(lab.turn("a", 4), &["did not pass", "expected 4, got 5"]);
    has(lab.await_inbox("report"), &["RED test"]);

    has(lab.refused("gate_red", &["task", "accept", "a"]), &["expected 4, got 5", "--override"]);
    lab.refused("empty_text", &["task", "accept", "a", "--override", ""]);
    lab.ok(&["task", "accept", "a", "--override", "the test is wrong"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.task("a")["override"], "the test is wrong");
    has(lab.words(&["status"]), &["accepted over red checks: the test is wrong"]);
}

#[test]
fn uncommitted_work_a_missing_file_and_an_owners_gate_each_show_as_a_check() {
    let lab = Lab::with(&format!("{NO_RETRY}\n[gates]\nlint = 'echo too long; exit 4'\nunused = 'false'"));
    lab.git(&["config", "status.showUntrackedFiles", "no"]);
    lab.script("a", "commit a.txt; echo x >forgotten.txt; finish");
    lab.lead(&["a\ngates = [\"Lint\", \"test\"]\nfiles = [\"a.txt\", \"forgotten.txt\"]"]);
    lab.ok(&["task", "dispatch", "a"]);
    let expected = [
        "lint echo too long; exit 4: it exited with 4:\ntoo long",
        "committed the work is committed in the lane: not committed: forgotten.txt",
        "files forgotten.txt: is not in the commit",
    ];
    assert_eq!(red(&lab.await_status("a", "in_review")), expected);
}

#[test]
fn a_run_of_cargo_test_that_selects_no_test_does_not_pass() {
    let lab = Lab::with(NO_RETRY).with_cargo();
    lab.commit("Cargo.toml", "[package]\nname = \"tiny\"\nedition = \"2021\"\n");
    lab.commit("src/lib.rs", "#[test]\nfn present() {}\n");
    lab.commit(".gitignore", "target\nCargo.lock\n");
    lab.lead(&["a\ntest = 'cargo test absent'", "b\ntest = 'cargo test present'"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    has(&red(&lab.await_status("a", "in_review"))[0], &["it selected no test"]);
    assert_eq!(red(&lab.await_status("b", "in_review")), [""; 0]);
}

#[test]
fn a_gate_that_hangs_times_out_with_all_that_it_started() {
    let lab = Lab::with(&format!("{NO_RETRY}\n[timeouts]\ngate = \"2s\""));
    lab.lead(&["a\ntest = '''(trap '' TERM HUP; setsid sleep 4001 &); echo started; sleep 4002'''"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(&red(&lab.await_status("a", "in_review"))[0], &["timed out after 2s (timeouts.gate)", "started"]);
    assert!(!lab.processes().iter().any(|(_, command)| command.starts_with("sleep")));
}

#[test]
fn cancelling_a_task_ends_the_gate_that_it_runs() {
    let lab = Lab::new();
    lab.lead(&["a\ntest = 'touch \"$LAB/marks/running\"; sleep 4003'"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("running");
    lab.ok(&["task", "cancel", "a"]);
    until("the gate is gone", || lab.processes().iter().all(|(_, command)| !command.contains("4003")).then_some(()));
    lab.await_event("lane_retained", 1);
    assert!(lab.inbox("report").is_empty());
}

#[test]
fn work_committed_in_canonical_and_reported_from_an_empty_lane_is_flagged() {
    let lab = Lab::with(NO_RETRY);
    lab.write("my repo/README", "the owner's edit\n");
    lab.script(
        "a",
        "(cd \"$LAB/my repo\" && echo a >a.txt && git add a.txt && git commit -qm 'In the wrong place'); finish",
    );
    lab.lead(&["a\ntest = 'true'"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(
        red(&lab.await_status("a", "in_review")).join("\n"),
        &["has no commit of its own", "canonical", "In the wrong place"],
    );
    lab.refused("gate_red", &["task", "accept", "a"]);
    assert_eq!(lab.read("my repo/README"), "the owner's edit\n");
}

#[test]
fn a_task_whose_result_is_its_report_needs_no_commit() {
    let lab = Lab::new();
    lab.script("a", "finish");
    lab.lead(&["a\ntest = 'true'\ncommits = false"]);
    lab.work_and_accept(&["a"]);
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.task("a")["lane"].take(), lab.git(&["rev-list", "--count", "main"])), (json!(null), "1".into()));
}

#[test]
fn editing_the_gates_of_a_task_in_review_runs_them_again() {
    let lab = Lab::with(NO_RETRY);
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    lab.ok(&["task", "edit", "a", "--file", "missing.txt"]);
    assert_eq!(red(&lab.await_status("a", "in_review")), ["files missing.txt: is not in the commit"]);
    lab.ok(&["tab", "close", "worker-1"]);
    lab.ok(&["task", "edit", "a", "--file"]);
    has(lab.refused("gate_red", &["task", "accept", "a"]), &["edited after this result was checked"]);
}

#[test]
fn an_empty_commit_and_a_submodule_commit_that_only_the_lane_has_are_not_committed_work() {
    let lab = Lab::with(NO_RETRY);
    lab.git(&["config", "--global", "protocol.file.allow", "always"]);
    lab.git(&["clone", "-q", ".", "../library"]);
    lab.git(&["submodule", "add", "-q", "../library", "lib"]);
    lab.git(&["commit", "-qm", "Add a submodule"]);
    lab.script("a", "git commit -q --allow-empty -m nothing; finish");
    lab.script("b", "git submodule update -q --init; (cd lib; commit inner); commit b.txt; finish");
    lab.lead(&["a\ntest = 'true'", "b"]);
    for (id, fault) in [("a", "that changes a file"), ("b", "exist only in the lane: lib")] {
        lab.ok(&["task", "dispatch", id]);
        has(&red(&lab.await_status(id, "in_review"))[0], &[fault]);
    }
}
