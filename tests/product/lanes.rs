//! Making lanes, and removing only those that hold nothing.

use serde_json::json;

use crate::lab::{Lab, has, list, text};

#[test]
fn included_files_and_setup_are_ready_before_the_brief_and_in_the_stage_and_never_committed() {
    let lab = Lab::with("setup = 'cp .env built'");
    lab.commit(".gitignore", ".env\nbuilt\nprivate\n");
    lab.commit(".worktreeinclude", "\u{feff}.env\r\n\r\n");
    lab.write("my repo/.env", "SECRET");
    lab.write("my repo/private", "not listed");
    lab.script("a", "cat built && test ! -e private && commit a.txt; finish");
    lab.script("b", "git add -f .env; commit b.txt; git rm -q --cached .env; git commit -qm Hide; nightcrew report done --summary $TURN");
    lab.lead(&["a\ntest = 'grep SECRET built'", "b"]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.git(&["log", "--format=%H", "main", "--", ".env", "built"]), "");

    lab.ok(&["task", "dispatch", "b"]);
    has(lab.turn("b", 2), &["must stay out of every commit: .env"]);
}

#[test]
fn an_included_file_that_git_would_commit_blocks_the_task() {
    let lab = Lab::new();
    lab.commit(".worktreeinclude", "secret");
    lab.write("my repo/secret", "x");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(text(&lab.await_status("a", "blocked")["detail"]), &["names secret, which git does not ignore"]);
    assert!(!lab.lane("a").join("secret").exists());
}

#[test]
fn setup_that_fails_or_hangs_blocks_the_task_with_its_output_until_it_is_mended() {
    let lab = Lab::with("setup = 'sh setup.sh'\n[timeouts]\nsetup = \"3s\"");
    lab.commit("setup.sh", "echo no such package >&2; exit 7");
    lab.lead(&["a"]);
    for (mended, shown) in [
        ("echo fetching; sleep 4004", ["exited with 7", "no such package"]),
        ("true", ["timed out after 3s (timeouts.setup)", "fetching"]),
    ] {
        lab.ok(&["task", "dispatch", "a"]);
        has(text(&lab.await_status("a", "blocked")["detail"]), &shown);
        has(text(&lab.await_notice()["text"]), &shown);
        lab.commit("setup.sh", mended);
    }
    assert_eq!((lab.turns("a"), lab.inbox("task_blocked").len()), (0, 2));
    lab.work_and_accept(&["a"]);
    assert!(lab.notices().is_empty());
}

#[test]
fn a_landed_lane_goes_with_its_branch_and_build_output_and_nothing_that_it_links_to() {
    let lab = Lab::new();
    lab.commit(".gitignore", "target\n");
    lab.write("outside/keep", "keep");
    lab.script("a", "mkdir target; touch target/big; ln -s \"$LAB/outside\" target/link; commit a.txt; finish");
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    let lane = lab.lane("a");
    lab.ok(&["task", "land"]);
    lab.await_event("lane_removed", 1);
    assert_eq!(
        (lane.exists(), lab.git(&["branch", "--list", "nightcrew-*"]).len(), lab.read("outside/keep")),
        (false, 0, "keep".into())
    );
    let order = ["tab_closed", "lane_removed"].map(|kind| lab.await_event(kind, 1)["seq"].as_u64());
    assert!(order.is_sorted());
}

#[test]
fn cancelling_removes_only_what_exists_elsewhere_and_an_error_removes_nothing() {
    let lab = Lab::with("max_workers = 8");
    let cases = [
        ("empty", "true", None),
        ("committed", "commit work", Some(("branch_only", "not merged"))),
        ("dirty", "echo x >work", Some(("debt", "uncommitted changes: work"))),
        ("detached", "git checkout -q --detach; commit work", Some(("debt", "its HEAD has commits"))),
        (
            "hidden",
            "git update-index --assume-unchanged README; echo x >README",
            Some(("debt", "overlook changes to README")),
        ),
        ("broken", "echo x >work; echo 'gitdir: /nowhere' >.git", Some(("debt", "git rev-parse failed"))),
    ];
    lab.lead(&cases.map(|(id, ..)| id));
    for (id, work, _) in cases {
        lab.script(id, &format!("{work}; mark {id}; await never"));
        lab.ok(&["task", "dispatch", id]);
        lab.await_mark(id);
        lab.ok(&["task", "cancel", id]);
    }
    lab.await_event("plan_completed", 1);
    let lanes = lab.ok(&["lane", "list"]);
    for (id, _, expected) in cases {
        let lane = list(&lanes).iter().find(|lane| lane["task"] == id);
        assert_eq!(lane.map(|lane| text(&lane["state"])), expected.map(|(state, _)| state), "{id}");
        if let (Some(lane), Some((state, reason))) = (lane, expected) {
            has(text(&lane["reason"]), &[reason]);
            assert_eq!(std::path::Path::new(text(&lane["path"])).exists(), state == "debt");
            lab.git(&["rev-parse", "--verify", text(&lane["branch"])]);
        }
    }
}

#[test]
fn completing_a_task_by_hand_does_not_pass_its_workers_commits_off_as_landed() {
    let lab = Lab::new();
    lab.script("a", "commit a.txt; mark committed; await never");
    lab.script("c", "await never");
    lab.lead(&["a", "b\nneeds = [\"a\"]", "c", "d\nneeds = [\"c\"]"]);
    ["a", "c"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    lab.await_mark("committed");
    lab.ok(&["task", "complete", "a", "--note", "not needed"]);
    lab.await_event("lane_retained", 1);
    assert_eq!(lab.task("a")["landed"], json!(false));
    has(lab.await_inbox("landing"), &["which has not landed"]);
    has(lab.refused("not_ready", &["task", "dispatch", "b"]), &["ended without landing", "task edit b --needs"]);

    lab.ok(&["task", "complete", "c", "--note", "its lane is empty"]);
    lab.await_event("lane_removed", 1);
    assert_eq!(lab.task("d")["ready"], json!(true));
}
