//! The owner rewrites the destination while a lane holds its old history.

use super::{assert_completes, on_main, owner, red_in_review, repairs};
use crate::lab::{Lab, assert_no_setback, has, text};

const AMEND: &str = "git rm -q secret.env; git commit -q --amend -m Mended";

fn with_a_secret(config: &str) -> Lab {
    let lab = Lab::with(config);
    owner(&lab, "echo key >secret.env; echo notes >notes; git add -A; git commit -qm Mistake");
    lab
}

#[track_caller]
fn assert_no_secret(lab: &Lab) {
    assert_eq!(lab.git(&["log", "--format=%s", "main", "--", "secret.env"]), "");
    assert!(!lab.git(&["log", "--format=%s", "main"]).contains("Mistake"));
}

#[test]
fn only_a_lanes_own_commits_follow_a_destination_that_is_rewritten_while_its_worker_works() {
    let purge = format!("{AMEND}; git reflog expire --expire=now --all; git gc -q --prune=now");
    let anew = "git checkout -q --orphan new; git rm -qf secret.env; git commit -qm Anew; git branch -M main";
    for rewrite in [AMEND, "git reset -q --hard HEAD~1", &purge, anew] {
        let lab = with_a_secret("");
        lab.script("a", "commit first.txt; mark begun; await rewritten; commit a.txt; finish");
        lab.rule(&["a\nedit = ['*.txt']\ntest = 'test -f a.txt && test ! -f secret.env'"]);
        lab.await_mark("begun");
        owner(&lab, rewrite);
        lab.mark("rewritten");
        assert_completes(&lab);
        assert_no_secret(&lab);
        assert_no_setback(&lab, &["a"]);
        assert_eq!(lab.git(&["log", "--format=%s", "main^1..main^2"]), "Write a.txt\nWrite first.txt");
        has(lab.words(&["recap"]), &["main was rewritten"]);
    }
}

#[test]
fn what_lands_after_a_rewrite_is_the_diff_that_was_reviewed() {
    let lab = with_a_secret("");
    lab.script("b", "await more; git merge -q main; commit b.txt; git merge -q --no-ff main; finish");
    lab.script("c", "commit c.txt; await more; git merge -q --no-edit main; finish");
    lab.lead(&["a", "b", "c"]);
    ["b", "c"].iter().for_each(|id| _ = lab.ok(&["task", "dispatch", id]));
    lab.work_and_accept(&["a"]);
    lab.turn("c", 1);
    lab.commit("more", "more");
    lab.mark("more");
    for id in ["b", "c"] {
        lab.await_status(id, "in_review");
        lab.ok(&["task", "accept", id]);
    }
    let diffs = || ["a", "b", "c"].map(|id| text(&lab.ok(&["task", "diff", id])["diff"]).to_owned());
    let reviewed = diffs();
    owner(&lab, "git reset -q --hard HEAD~2");
    assert_eq!(diffs(), reviewed);
    lab.ok(&["task", "land"]);
    assert_completes(&lab);
    assert_eq!((on_main(&lab).as_str(), diffs()), ("README a.txt b.txt c.txt", reviewed));
    assert_no_secret(&lab);
}

#[test]
fn a_worker_that_merges_the_rewritten_destination_does_not_bring_the_old_one_back() {
    let lab = with_a_secret("");
    lab.script("a", "commit a.txt; mark begun; await rewritten; git merge -q --no-edit main; finish");
    lab.rule(&["a"]);
    lab.await_mark("begun");
    owner(&lab, AMEND);
    lab.mark("rewritten");
    assert_completes(&lab);
    assert_eq!(on_main(&lab), "README a.txt notes");
    assert_no_secret(&lab);
}

#[test]
fn a_dropped_commit_that_the_worker_has_taken_in_during_its_turn_stays_off_too() {
    let purge = format!("{AMEND}; git reflog expire --expire=now --all");
    for (takes_it, rewrite, then) in
        [("git rebase -q main", AMEND, "git rebase -q main"), ("git merge -q --no-edit main", &purge, ":")]
    {
        let lab = Lab::new();
        lab.script(
            "a",
            &format!("commit a.txt; mark begun; await made; {takes_it}; mark taken; await rewritten; {then}; finish"),
        );
        lab.rule(&["a"]);
        lab.await_mark("begun");
        owner(&lab, "echo key >secret.env; echo notes >notes; git add -A; git commit -qm Mistake");
        lab.mark("made");
        lab.await_mark("taken");
        owner(&lab, rewrite);
        lab.mark("rewritten");
        assert_completes(&lab);
        assert_eq!(on_main(&lab), "README a.txt notes");
        assert_no_secret(&lab);
        assert_no_setback(&lab, &["a"]);
    }
}

#[test]
fn dropped_content_that_is_squashed_into_the_workers_commit_is_red_until_no_commit_has_it() {
    let lab = with_a_secret("[retries]\ngate = 0");
    let turns = "1) await rewritten; touch a.txt; git add -A; git commit -q --amend -m Own; git rebase -q main;; \
        2) git rm -q secret.env; git commit -qm Remove;; 3) git reset -q --soft main; git commit -qm Own;;";
    lab.script("a", &format!("case $TURN in {turns} esac; finish"));
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    owner(&lab, AMEND);
    lab.mark("rewritten");
    for _ in 0..2 {
        has(red_in_review(&lab, "a"), &["taken off the destination: secret.env: The destination was rewritten"]);
        lab.ok(&["task", "bounce", "a", "--reason", "Red", "--evidence", "The check"]);
    }
    assert_eq!(red_in_review(&lab, "a"), "");
}

#[test]
fn a_lane_that_built_on_a_dropped_commit_is_sent_back_to_rebase_and_no_override_lands_it() {
    let lab = with_a_secret("[retries]\ngate = 0");
    let rebase = r#"$(grep -o 'git rebase --onto main [0-9a-f]*' "$MESSAGE" | head -1); git rm -q secret.env; git rebase --continue"#;
    lab.script(
        "a",
        &format!(
            "if [ $TURN = 1 ]; then await rewritten; echo more >>secret.env; commit a.txt; else {rebase}; fi; finish"
        ),
    );
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    owner(&lab, AMEND);
    lab.mark("rewritten");
    has(red_in_review(&lab, "a"), &["main was rewritten", "git rebase --onto main"]);
    lab.ok(&["task", "accept", "a", "--override", "I trust it"]);
    has(lab.refused("landing_failed", &["task", "land"]), &["main was rewritten"]);
    assert_eq!(red_in_review(&lab, "a"), "");
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    assert_eq!(on_main(&lab), "README a.txt notes");
    assert_no_secret(&lab);
}

#[test]
fn work_that_the_owner_tried_on_the_destination_and_took_off_again_is_still_the_lanes() {
    let lab = Lab::new();
    lab.script("a", "commit first.txt; mark begun; await tried; commit a.txt; finish");
    lab.rule(&["a"]);
    lab.await_mark("begun");
    let branch = text(&lab.task("a")["lane"]["branch"]).to_owned();
    owner(&lab, &format!("git merge -q {branch}; git reset -q --hard HEAD~1"));
    lab.mark("tried");
    assert_completes(&lab);
    assert_eq!((on_main(&lab).as_str(), repairs(&lab).as_str()), ("README a.txt first.txt", ""));
}
