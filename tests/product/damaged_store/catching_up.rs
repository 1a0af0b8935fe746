//! What a restore does about all that has happened since the backup.

use serde_json::{Value, json};

use super::{Kept, merges};
use crate::lab::{Lab, has, is_running, list, plan, text, until};

fn findings(restored: &Value) -> String {
    list(&restored["teams"][0]["findings"]).iter().map(text).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_task_that_has_landed_never_lands_again_whatever_the_backup_says_of_it() {
    let lab = Lab::new();
    lab.script("working", "await go; commit working.txt; finish");
    let ids = ["pending", "working", "reviewed", "accepted"];
    lab.lead(&[&ids[..], &["last\nneeds = ['pending', 'working']"]].concat());
    lab.work_and_accept(&["accepted"]);
    ["reviewed", "working"].iter().for_each(|id| _ = lab.ok(&["task", "dispatch", id]));
    lab.await_status("reviewed", "in_review");
    lab.turn("working", 1);
    let kept = Kept::now(&lab);
    lab.mark("go");
    lab.await_status("working", "in_review");
    ["reviewed", "working"].iter().for_each(|id| _ = lab.ok(&["task", "accept", id]));
    lab.work_and_accept(&["pending"]);
    lab.ok(&["task", "land"]);
    lab.await_event("lane_removed", 4);
    let names = |lab: &Lab| lab.events("tab_launched").iter().map(|event| event["tab"].clone()).collect::<Vec<_>>();
    let used = names(&lab);

    let said = findings(&kept.restore(&lab));
    for id in ids {
        has(&said, &[&format!("Task {id} has landed")]);
        assert_eq!((lab.task(id)["landed"].take(), lab.turns(id)), (json!(true), 1));
    }
    lab.work_and_accept(&["last"]);
    assert!(!used.contains(names(&lab).last().unwrap()), "a Worker's name is used twice");
    lab.ok(&["task", "land"]);
    lab.await_event("plan_completed", 1);
    assert_eq!((merges(&lab).len(), lab.git(&["worktree", "list"]).lines().count()), (5, 1));
}

#[test]
fn squashes_and_reverts_since_the_backup_are_found_and_a_squashed_lane_is_still_removed() {
    let lab = Lab::with("merge = 'squash'");
    lab.lead(&["kept", "unwanted", "last\nneeds = ['unwanted']"]);
    lab.work_and_accept(&["kept"]);
    let kept = Kept::now(&lab);
    let draft = lab.write(lab.lane("kept").join("draft"), "");
    lab.work_and_accept(&["unwanted"]);
    lab.ok(&["task", "land"]);
    lab.ok(&["task", "revert", "unwanted"]);
    lab.await_event("lane_retained", 1);
    std::fs::remove_file(&draft).unwrap();
    let tip = lab.git(&["rev-parse", "main"]);

    has(
        findings(&kept.restore(&lab)),
        &["Task kept has landed", "Task unwanted has landed", "revert.unwanted has landed"],
    );
    assert_eq!(lab.task("unwanted")["revert"]["commit"], json!(tip));
    lab.refused("not_ready", &["task", "dispatch", "last"]);
    until("no lane is left", || list(&lab.ok(&["lane", "list"])).is_empty().then_some(()));
    assert_eq!((lab.git(&["rev-parse", "main"]), draft.parent().unwrap().exists()), (tip, false));
}

#[test]
fn a_backup_from_the_middle_of_a_wave_ends_in_one_landing_and_a_complete_plan() {
    let lab = Lab::with("check = 'touch \"$LAB/marks/staged\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done'");
    lab.rule(&["a", "b\nneeds = ['a']"]);
    lab.await_mark("staged");
    let kept = Kept::now(&lab);
    lab.mark("go");
    lab.await_event("plan_completed", 1);
    let tip = lab.git(&["rev-parse", "main"]);

    kept.restore(&lab);
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.git(&["rev-parse", "main"]), lab.turns("a"), lab.turns("b")), (tip, 1, 1));
}

#[test]
fn a_holder_that_the_backup_knows_is_adopted_and_one_that_it_does_not_is_ended_with_its_lane_kept() {
    let lab = Lab::new();
    lab.script("known", "await go; commit known.txt; finish");
    lab.script(
        "new",
        "if [ $TURN = 1 ]; then commit first.txt; echo draft >new.txt; mark drafted; await never; fi
         git add -A && git commit -qm Rest; finish",
    );
    lab.lead(&["known", "new"]);
    lab.ok(&["task", "dispatch", "known"]);
    lab.await_work("worker-1");
    let kept = Kept::now(&lab);
    lab.ok(&["task", "dispatch", "new"]);
    lab.await_mark("drafted");
    let [known, new] = ["worker-1", "worker-2"].map(|name| lab.await_tab(name, "working")["pid"].take());

    has(findings(&kept.restore(&lab)), &["Task new was started since", "Ended 1 running tab"]);
    assert!(lab.tab("worker-1")["pid"] == known && !is_running(&new));
    lab.mark("go");
    lab.await_status("known", "in_review");
    lab.work_and_accept(&["new"]);
    lab.ok(&["task", "land"]);
    assert_eq!([lab.read("my repo/first.txt"), lab.read("my repo/new.txt")], ["first.txt\n", "draft\n"]);
    assert_eq!(lab.turns("known"), 1);
}

#[test]
fn a_worker_whose_report_was_lost_is_asked_again_and_one_whose_holder_is_gone_is_started_again() {
    let lab = Lab::new();
    lab.script("a", "await go; commit a.txt; finish");
    lab.script("b", "[ $TURN != 1 ] || await never; commit b.txt; finish");
    lab.lead(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| _ = lab.ok(&["task", "dispatch", id]));
    ["worker-1", "worker-2"].iter().for_each(|name| lab.await_work(name));
    let kept = Kept::now(&lab);
    lab.mark("go");
    lab.await_status("a", "in_review");
    lab.ok(&["tab", "close", "worker-2", "--yes"]);
    lab.await_event("tab_closed", 1);

    kept.restore(&lab);
    for id in ["a", "b"] {
        assert_eq!(lab.await_status(id, "in_review")["detail"], "checks are green");
    }
}

#[test]
fn a_task_that_needed_a_go_does_not_run_again_on_the_old_one() {
    let lab = Lab::new();
    lab.lead(&["a\ngo = 'Publish'\ntest = 'true'\ncommits = false\nrun = 'echo published >>\"$LAB/published\"'"]);
    lab.ok(&["notice", "answer", &lab.notice_about("Publish"), "go"]);
    let kept = Kept::now(&lab);
    lab.work_and_accept(&["a"]);
    lab.await_event("lane_removed", 1);

    has(findings(&kept.restore(&lab)), &["Task a needs a GO, and may have run already"]);
    lab.refused("needs_go", &["task", "dispatch", "a"]);
    lab.notice_about("needs your GO");
    assert_eq!(lab.read("published"), "published\n");
}

#[test]
fn a_task_that_needed_a_go_and_was_about_to_start_is_blocked() {
    let lab = Lab::with("setup = 'touch \"$LAB/marks/setup\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done'");
    lab.rule(&["a\ngo = 'Publish'\ntest = 'true'\ncommits = false\nrun = 'echo published >>\"$LAB/published\"'"]);
    lab.ok(&["notice", "answer", &lab.notice_about("Publish"), "go"]);
    lab.await_mark("setup");
    let kept = Kept::now(&lab);
    lab.mark("go");
    lab.await_event("plan_completed", 1);

    kept.restore(&lab);
    lab.notice_about("may have run after the backup");
    assert_eq!((lab.task("a")["status"].take(), lab.read("published")), (json!("blocked"), "published\n".into()));
}

#[test]
fn the_orchestrator_is_told_of_landed_tasks_that_the_backup_lacks() {
    let lab = Lab::new();
    lab.write("plan.toml", plan(&["a"]));
    lab.script(
        "orchestrator",
        &format!("[ $TURN = 1 ] && await go; [ -e \"$LAB/marks/lost\" ] || {{ {} }}", crate::run::ORCHESTRATOR),
    );
    lab.ok(&["run", "Write a", "--detach"]);
    lab.await_work("orchestrator");
    let kept = Kept::now(&lab);
    lab.mark("go");
    lab.await_event("plan_completed", 1);
    lab.await_rest("orchestrator");
    lab.mark("lost");
    let turns = lab.turns("orchestrator");

    kept.restore(&lab);
    has(
        lab.turn("orchestrator", turns + 1),
        &["restored from a backup", "Task a is not in the backup, but has landed"],
    );
    assert_eq!(merges(&lab).len(), 1);
}

#[test]
fn the_landings_of_an_earlier_team_of_the_same_name_do_not_count() {
    let lab = Lab::new();
    lab.rule(&["a"]);
    lab.await_event("plan_completed", 1);
    lab.ok(&["team", "close", "--yes"]);
    lab.lead(&["a"]);
    assert_eq!(findings(&Kept::now(&lab).restore(&lab)), "");
    assert_eq!(lab.task("a")["status"], "pending");
}

#[test]
fn work_that_was_cancelled_since_is_blocked_and_does_not_land() {
    let lab = Lab::with("check = 'touch \"$LAB/marks/staged\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done'");
    lab.script("working", "[ $TURN != 1 ] || await never; commit working.txt; finish");
    lab.rule(&["accepted", "working"]);
    lab.await_mark("staged");
    lab.await_work("worker-2");
    let kept = Kept::now(&lab);
    let lanes = ["accepted", "working"].map(|id| (lab.lane(id), lab.ok(&["task", "cancel", id])).0);
    until("the lanes are gone", || lanes.iter().all(|lane| !lane.exists()).then_some(()));
    lab.mark("go");

    has(
        findings(&kept.restore(&lab)),
        &["Task accepted is blocked", "Task working is blocked", "probably been cancelled"],
    );
    let is_its = |notice: &Value| text(&notice["text"]).contains("working") && notice["choices"][0] == "retry";
    let notice = until("the task has a notice", || lab.notices().into_iter().find(is_its));
    lab.ok(&["notice", "answer", text(&notice["id"]), "retry"]);
    lab.await_event("task_landed", 1);
    assert_eq!((lab.task("accepted")["status"].take(), merges(&lab).len()), (json!("blocked"), 1));
}

#[test]
fn a_landing_is_found_after_a_rebase_has_dropped_its_merge_and_a_command_is_not_run_again() {
    let lab = Lab::new();
    lab.git(&["branch", "upstream"]);
    lab.lead(&["a", "b\nrun = 'echo ran >>\"$LAB/runs\"; false'"]);
    let kept = Kept::now(&lab);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);
    lab.ok(&["task", "dispatch", "b"]);
    lab.await_event("gates_checked", 2);
    lab.git(&["switch", "-q", "upstream"]);
    lab.commit("theirs.txt", "theirs");
    lab.git(&["rebase", "-q", "upstream", "main"]);
    assert!(merges(&lab).is_empty());

    has(findings(&kept.restore(&lab)), &["Task a has landed", "Task b is blocked: its command"]);
    assert_eq!((lab.task("a")["landed"].take(), lab.read("runs")), (json!(true), "ran\n".into()));
}

#[test]
fn a_source_that_is_no_file_is_refused_before_the_daemon_is_stopped() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let daemon = lab.daemon();
    assert!(lab.command("mkfifo", &["../pipe"]).status().unwrap().success());
    has(lab.refused("bad_file", &["store", "restore", "--yes", "--from", "../pipe"]), &["not a regular file"]);
    assert_eq!(lab.daemon(), daemon);
}

#[test]
fn a_warm_lane_that_has_changed_hands_goes_to_the_task_whose_branch_it_has() {
    let lab = Lab::with("warm_lanes = 1");
    lab.script(
        "b",
        "if [ $TURN = 1 ]; then echo half >b.txt; mark begun; await never; fi; git add -A; git commit -qm b; finish",
    );
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a"]);
    let (lane, kept) = (lab.lane("a"), Kept::now(&lab));
    lab.ok(&["task", "land"]);
    lab.ok(&["task", "dispatch", "b"]);
    lab.await_mark("begun");

    assert_eq!(kept.restore(&lab)["warnings"], json!([]));
    lab.await_event("lane_removed", 1);
    assert_eq!((lab.lane("b"), lab.read(lane.join("b.txt"))), (lane, "half\n".into()));
    lab.work_and_accept(&["b"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.read("my repo/b.txt"), "half\n");
}
