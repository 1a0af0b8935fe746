//! `merge = "squash"`: each task lands as one commit, and its lane is removed only on proof.

use serde_json::json;

use crate::{
    git::{assert_completes, hook, on_main, owner},
    lab::{Lab, has, list, peer::Machines, text},
};

const SQUASH: &str = "merge = 'squash'";

/// Every commit on main after the first, oldest first.
fn subjects(lab: &Lab) -> Vec<String> {
    lab.git(&["log", "--reverse", "--format=%s", "main"]).lines().skip(1).map(str::to_owned).collect()
}

fn in_lane(lab: &Lab, id: &str, script: &str) {
    owner(lab, &format!("cd '{}'; {script}", lab.lane(id).display()));
}

#[test]
fn each_task_of_a_wave_is_one_commit_by_its_authors_and_its_lane_is_removed() {
    let lab = Lab::with(SQUASH);
    lab.git(&["config", "merge.ff", "false"]);
    let by = |name: &str| format!("export GIT_AUTHOR_NAME={name} GIT_AUTHOR_EMAIL={name}@example.invalid");
    lab.script(
        "a",
        &format!("{}; commit a.txt draft; {}; commit a.txt final; commit more; git commit -q --amend --no-edit --trailer 'Co-Authored-By: cy <cy@example.invalid>'; finish", by("ann"), by("bo")),
    );
    lab.lead(&["a\ntitle = '#1: add $(touch x) `a`'", "b\ntitle = 'Add b'", "c\nneeds = ['a']"]);
    lab.work_and_accept(&["a", "b"]);
    let reviewed = lab.task("a")["report"]["commit"].take();
    lab.ok(&["task", "land"]);
    lab.work_and_accept(&["c"]);
    lab.ok(&["task", "land"]);
    assert_completes(&lab);

    assert_eq!(subjects(&lab), ["#1: add $(touch x) `a`", "Add b", "c"]);
    assert_eq!(
        (on_main(&lab).as_str(), lab.read("my repo/a.txt").as_str()),
        ("README a.txt b.txt c.txt more", "final\n")
    );
    let squash = lab.git(&["log", "-1", "--format=%an by %cn%n%(trailers)", text(&lab.task("a")["merge"])]);
    has(
        squash,
        &[
            "ann by Owner",
            "Nightcrew-Task: crew/a",
            text(&reviewed),
            "Co-authored-by: bo <bo@example.invalid>",
            "Co-authored-by: cy <cy@example.invalid>",
        ],
    );
    has(lab.git(&["rev-list", "-g", "refs/nightcrew/dropped"]), &[text(&reviewed)]);

    owner(&lab, "git reflog expire --expire=now --all; git gc -q --prune=now");
    has(text(&lab.ok(&["task", "diff", "a"])["diff"]), &["2 files changed", "+final"]);
}

#[test]
fn a_red_wave_is_split_and_a_lane_that_merged_main_for_a_conflict_is_still_one_commit() {
    let lab = Lab::with(&format!("{SQUASH}\ncheck = 'test ! -f broken'\nmerge_subject = 'feat: {{title}} ({{task}})'"));
    lab.script("a", "commit README from-a; commit a.txt; finish");
    lab.script("b", "if [ $TURN = 1 ]; then commit README from-b; commit b.txt; else git merge main; commit README both; fi; finish");
    lab.script("c", "if [ $TURN = 1 ]; then commit broken; else git rm -q broken; fi; commit c.txt; finish");
    lab.lead(&["a", "b", "c"]);
    lab.work_and_accept(&["a", "b", "c"]);
    has(lab.refused("landing_failed", &["task", "land"]), &["Task a: landed", "conflicts in README", "whole suite"]);
    for id in ["b", "c"] {
        lab.await_status(id, "in_review");
        lab.ok(&["task", "accept", id]);
    }
    lab.ok(&["task", "land"]);
    assert_completes(&lab);
    assert_eq!(subjects(&lab), ["feat: a (a)", "feat: b (b)", "feat: c (c)"]);
    assert_eq!(
        (lab.read("my repo/README").as_str(), lab.git(&["log", "main", "--", "broken"]).as_str()),
        ("both\n", "")
    );
}

#[test]
fn a_lane_stays_as_debt_while_it_has_later_commits_or_its_squash_is_off_the_destination() {
    let lab = Lab::with(SQUASH);
    lab.lead(&["late", "dirty"]);
    lab.work_and_accept(&["late", "dirty"]);
    in_lane(&lab, "late", "touch unreviewed; git add -A; git commit -qm Late");
    in_lane(&lab, "dirty", "touch draft");
    lab.ok(&["task", "land"]);
    lab.await_event("plan_completed", 1);
    assert_eq!(on_main(&lab), "README dirty.txt late.txt");
    let left_after_cleaning = || {
        lab.ok(&["lane", "clean", "--yes"]);
        let lanes = lab.ok(&["lane", "list"]);
        list(&lanes)
            .iter()
            .map(|lane| format!("{}: {}", text(&lane["task"]), text(&lane["reason"])))
            .collect::<Vec<_>>()
    };
    let unmerged = |id: &str| format!("{id}: its branch has commits that main lacks");

    in_lane(&lab, "dirty", "rm draft");
    let tip = lab.git(&["rev-parse", "main"]);
    owner(&lab, "git rm -q dirty.txt; touch other; git add other; git commit -q --amend --no-edit");
    assert_eq!(left_after_cleaning(), [unmerged("late"), unmerged("dirty")]);
    lab.git(&["reset", "-q", "--hard", &tip]);
    assert_eq!(left_after_cleaning(), [unmerged("late")]);
    assert!(lab.lane("late").join("unreviewed").exists());
}

#[test]
fn a_squash_that_would_change_nothing_makes_no_commit_and_its_dependents_go_on() {
    let lab = Lab::with(SQUASH);
    lab.script("twin", "commit a.txt 'turn 1'; finish");
    lab.lead(&["a", "twin\ntest = 'test -f a.txt'", "c\nneeds = ['twin']"]);
    lab.work_and_accept(&["a", "twin"]);
    has(
        lab.words(&["task", "land"]),
        &["Task twin: without a merge: it changes nothing on main", "Ready to dispatch: c"],
    );
    has(lab.refused("wrong_status", &["task", "revert", "twin"]), &["has landed no commit"]);
    lab.work_and_accept(&["c"]);
    lab.ok(&["task", "land"]);
    assert_completes(&lab);
    assert_eq!(subjects(&lab), ["a", "c"]);
}

#[test]
fn a_crash_at_any_step_of_the_landing_leaves_one_commit() {
    for point in ["ran-stage", "ran-advance", "decided-TaskLanded", "stored-TaskLanded", "ran-remove_lane"] {
        let lab = Lab::with(SQUASH);
        let fault = lab.write(lab.home.join("faults").join(point), "kill");
        lab.rule(&["a"]);
        assert_completes(&lab);
        assert_eq!((fault.exists(), subjects(&lab)), (false, vec!["a".to_owned()]), "{point}");
    }
}

#[test]
fn a_squash_that_the_owner_rebased_before_the_host_saw_it_land_does_not_land_again() {
    let lab = Lab::with(SQUASH);
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    let rewrite =
        "git commit -q --amend --no-edit --date=2001-01-01T00:00:00; echo later >a.txt; git commit -qam Later";
    hook(&lab, "post-merge", &format!("[ \"$(git branch --show-current)\" = main ] || exit 0; rm \"$0\"; {rewrite}"));
    lab.ok(&["task", "land"]);
    assert_eq!(
        (subjects(&lab), lab.task("a")["merge"].take()),
        (vec!["a".into(), "Later".into()], json!(lab.git(&["rev-parse", "main^"])))
    );
}

#[test]
fn a_lane_is_carried_over_a_rewritten_destination_and_squashed_without_what_was_dropped() {
    let lab = Lab::with(SQUASH);
    lab.commit("secret", "");
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    lab.git(&["reset", "-q", "--hard", "HEAD^"]);
    lab.ok(&["task", "land"]);
    assert_completes(&lab);
    assert_eq!((subjects(&lab), on_main(&lab).as_str()), (vec!["a".to_owned()], "README a.txt"));
}

#[test]
fn commit_hooks_see_the_squash_and_one_that_adds_files_to_it_holds_it_up() {
    let lab = Lab::with(SQUASH);
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    hook(&lab, "commit-msg", "echo 'Change-Id: I1' >>\"$1\"");
    let meddler = hook(&lab, "pre-commit", "touch unreviewed; git add unreviewed");
    has(lab.refused("landing_waits", &["task", "land"]), &["not what was reviewed"]);
    assert_eq!(on_main(&lab), "README");
    std::fs::remove_file(meddler).unwrap();
    lab.ok(&["task", "land"]);
    lab.await_event("lane_removed", 1);
    assert_eq!(on_main(&lab), "README a.txt");
    has(lab.git(&["log", "-1", "--format=%B"]), &["Change-Id: I1"]);
}

#[test]
fn the_setting_can_change_in_a_running_team_and_a_close_judges_lanes_of_both_kinds() {
    let lab = Lab::new();
    lab.lead(&["merged", "squashed", "open"]);
    lab.work_and_accept(&["merged", "squashed", "open"]);
    lab.ok(&["task", "land", "merged"]);
    lab.configure(SQUASH);
    lab.ok(&["config", "reload"]);
    in_lane(&lab, "squashed", "touch draft");
    lab.ok(&["task", "land", "squashed"]);
    lab.await_event("lane_retained", 1);
    lab.await_event("lane_removed", 1);
    in_lane(&lab, "squashed", "rm draft");

    let closed = lab.ok(&["team", "close", "--force", "--yes"]);
    let lanes = list(&closed["lanes"]).iter().map(|lane| json!([lane["task"], lane["outcome"]]));
    assert_eq!(json!(lanes.collect::<Vec<_>>()), json!([["squashed", "removed"], ["open", "retained"]]));
    lab.ok(&["restore", "crew"]);
    lab.ok(&["task", "land"]);
    lab.await_event("plan_completed", 1);
    let landings = lab.git(&["log", "--first-parent", "-3", "--format=%s"]);
    assert_eq!(
        (landings.as_str(), lab.ok(&["lane", "list"])),
        ("open\nsquashed\nMerge task merged into main: merged", json!([]))
    );
}

#[test]
fn a_blueprints_run_is_one_commit_and_a_lane_that_outlives_its_branch_can_still_be_removed() {
    let lab = Lab::with(SQUASH);
    lab.lead(&["idle"]);
    let file = "goal = 'Refresh'\nacceptance = 'test -f y'\n[[task]]\nid = 'x'\nrun = 'touch x; git worktree lock .'\n\
                [[task]]\nid = 'y'\nneeds = ['x']\nrun = 'touch y'";
    lab.ok(&["blueprint", "add", "job", lab.write("job.toml", file).to_str().unwrap()]);
    lab.ok(&["blueprint", "run", "job"]);
    has(text(&lab.await_event("blueprint_ended", 1)["text"]), &["accepted"]);
    lab.await_event("lane_removed", 2);
    assert_eq!((subjects(&lab), on_main(&lab).as_str()), (vec!["Refresh".to_owned()], "README x y"));

    in_lane(&lab, "job.1-x", "git worktree unlock .");
    lab.ok(&["lane", "clean", "--yes"]);
    assert_eq!(lab.git(&["branch", "--format=%(refname:short)"]), "main");
    has(lab.refused("wrong_status", &["task", "revert", "job.1-x"]), &["part of a Blueprint's run"]);
    lab.ok(&["task", "revert", "job.1"]);
    assert_eq!(on_main(&lab), "README");
}

#[test]
fn work_from_a_peer_is_squashed_and_its_lane_removed() {
    let Machines { home, far } = &Machines::linked(SQUASH);
    far.script("a", "commit a.txt draft; commit a.txt; finish");
    home.rule(&["a\npeer = 'far'"]);
    assert_completes(home);

    assert_eq!(subjects(home), ["a"]);
}
