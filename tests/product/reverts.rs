//! `task revert`: taking a landed task back, with tests and without an agent.

use serde_json::json;

use crate::{
    git::{on_main, owner},
    lab::{Lab, has, list, text, until},
};

fn land(lab: &Lab, ids: &[&str]) {
    lab.work_and_accept(ids);
    lab.ok(&["task", "land"]);
}

fn await_revert(lab: &Lab) -> String {
    text(&lab.await_event("task_reverted", 1)["text"]).to_owned()
}

#[test]
fn after_the_plan_a_merge_or_a_squash_is_reverted_by_one_tested_commit_and_its_dependents_are_named() {
    for style in ["merge", "squash"] {
        let lab = Lab::with(&format!("merge = '{style}'\ncheck = 'echo $(ls) >\"$LAB/checked\"'"));
        lab.script("a", "commit a.txt; commit more; finish");
        lab.rule(&["a\ntitle = 'Add a'", "b\nneeds = ['a']"]);
        lab.await_event("plan_completed", 1);
        let (landing, launches) = (lab.task("a")["merge"].take(), lab.events("tab_launched").len());
        lab.write("my repo/README", "the owner's edit");

        let reason = "--too $(touch slow)";
        has(
            lab.words(&["task", "revert", "A", "--reason", reason]),
            &["reverted as", reason, "b: has landed, and stays"],
        );
        let tip = lab.git(&["rev-parse", "main"]);
        assert_eq!((on_main(&lab).as_str(), lab.read("checked").as_str()), ("README b.txt", "README b.txt\n"));
        assert_eq!(lab.git(&["status", "--porcelain"]), " M README");
        assert_eq!(lab.git(&["log", "-1", "--format=%P"]), text(&lab.task("b")["merge"]));
        has(lab.git(&["log", "-1", "--format=[%s]%b"]), &["[Revert \"Add a\"]", text(&landing), reason]);

        assert_eq!(await_revert(&lab), format!("reverted as {tip:.10}: {reason}; these tasks needed it: b (landed)"));
        assert_eq!(lab.await_event("task_reverted", 1)["task"], "a");
        let revert = lab.task("a")["revert"].take();
        assert_eq!([&revert["state"], &revert["commit"], &revert["needed_by"][0]["id"]], ["reverted", &tip, "b"]);
        has(lab.words(&["task", "show", "a"]), &["reverted as", "Tasks that needed it"]);
        has(lab.words(&["plan", "show"]), &["reverted as"]);
        has(lab.words(&["status"]), &["reverted"]);
        has(text(&lab.ok(&["task", "diff", "revert.a"])["diff"]), &["2 deletions"]);
        has(lab.refused("wrong_status", &["task", "revert", "a"]), &["already reverted as"]);
        has(lab.refused("wrong_status", &["task", "revert", "revert.a"]), &["a revert itself"]);

        until("the stage is removed", || (lab.git(&["worktree", "list"]).lines().count() == 1).then_some(()));
        assert_eq!((lab.events("tab_launched").len(), lab.events("plan_resumed").len()), (launches, 0));
    }
}

#[test]
fn under_an_orchestrator_the_owners_revert_takes_no_turn_and_one_that_strands_a_task_takes_one() {
    let lab = Lab::new();
    lab.script(
        "orchestrator",
        "if [ $TURN = 1 ]; then nightcrew plan approve; nightcrew task dispatch a; nightcrew task dispatch b
           for id in a b; do until nightcrew task accept $id; do sleep 0.05; done; done
           nightcrew task land; mark landed; fi",
    );
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a", "b", "c\nneeds = ['b']"])]);
    lab.await_mark("landed");
    lab.await_rest("orchestrator");
    let turns = lab.turns("orchestrator");

    has(lab.words(&["task", "revert", "a"]), &["No task needed it"]);
    lab.await_rest("orchestrator");
    assert_eq!(lab.turns("orchestrator"), turns);
    lab.ok(&["task", "revert", "b", "--reason", "wrong"]);
    has(lab.turn("orchestrator", turns + 1), &["has taken task b back", "wrong", "Decide about c"]);
    assert_eq!(on_main(&lab), "README");
}

#[test]
fn a_pending_dependent_does_not_start_and_later_waves_do_not_run_the_reverted_test() {
    let lab = Lab::new();
    lab.lead(&["a", "early", "next\nneeds = ['a']"]);
    lab.work_and_accept(&["early", "a"]);
    lab.ok(&["task", "land", "a"]);
    lab.ok(&["plan", "pause"]);
    has(lab.words(&["task", "revert", "a"]), &["next: does not start until"]);
    assert_eq!(lab.team()["plan"]["state"], "paused");
    lab.ok(&["plan", "resume"]);

    lab.refused("not_ready", &["task", "dispatch", "next"]);
    has(lab.words(&["why"]), &["needs a, which was reverted"]);
    lab.ok(&["task", "land", "early"]);
    lab.ok(&["task", "edit", "next", "--needs"]);
    land(&lab, &["next"]);
    lab.await_event("plan_completed", 1);
    assert_eq!(on_main(&lab), "README early.txt next.txt");
}

#[test]
fn a_revert_that_breaks_a_later_task_lands_only_once_that_is_reverted_too() {
    let lab = Lab::new();
    lab.rule(&["a", "b\nneeds = ['a']\ntest = 'test -f a.txt || { echo b lacks a; false; }'"]);
    lab.await_event("plan_completed", 1);
    let said = lab.refused("landing_failed", &["task", "revert", "a", "--reason", "unwanted"]);
    has(said, &["main is unchanged", "b lacks a", "These tasks need a: b (landed)"]);
    assert_eq!(
        (on_main(&lab).as_str(), lab.task("a")["revert"]["state"].take()),
        ("README a.txt b.txt", json!("blocked"))
    );
    has(text(&lab.await_notice()["text"]), &["revert.a", "b lacks a"]);
    has(lab.words(&["why"]), &["revert.a"]);

    lab.ok(&["task", "revert", "b"]);
    has(lab.words(&["task", "revert", "a"]), &["unwanted", "No task needed it"]);
    assert_eq!((on_main(&lab).as_str(), lab.notices().len()), ("README", 0));
}

#[test]
fn a_conflicting_revert_changes_nothing_until_it_is_given_to_a_worker_and_reviewed() {
    let lab = Lab::new();
    lab.script("a", "commit README from-a; commit a.txt; finish");
    lab.script("revert.a.2", "git rm -q a.txt; commit README resolved; finish");
    lab.lead(&["a"]);
    land(&lab, &["a"]);
    lab.await_event("plan_completed", 1);
    lab.commit("README", "later");
    let tip = lab.git(&["rev-parse", "main"]);
    let stopped =
        || has(lab.refused("landing_failed", &["task", "revert", "a"]), &["conflicts with later changes in README"]);

    stopped();
    lab.ok(&["task", "cancel", "revert.a"]);
    assert_eq!((lab.task("a")["revert"].take(), lab.notices().len()), (json!(null), 0));
    stopped();
    assert_eq!((lab.git(&["rev-parse", "main"]), lab.git(&["status", "--porcelain"])), (tip, String::new()));

    lab.ok(&["task", "dispatch", "revert.a.2"]);
    has(lab.turn("revert.a.2", 1), &[&format!("git revert --mainline 1 {}", text(&lab.task("a")["merge"]))]);
    lab.await_status("revert.a.2", "in_review");
    has(lab.refused("wrong_status", &["task", "revert", "a"]), &["being reverted by a Worker"]);
    lab.ok(&["task", "accept", "revert.a.2"]);
    lab.ok(&["task", "land"]);
    has(await_revert(&lab), &["reverted as"]);
    lab.await_event("lane_removed", 2);
    assert_eq!((on_main(&lab).as_str(), lab.git(&["log", "-1", "--format=%s"]).as_str()), ("README", "Revert \"a\""));
}

#[test]
fn a_revert_waits_for_the_owners_edits_and_lands_once_across_a_close_and_a_crash() {
    let lab = Lab::with("merge_subject = 'chore: {title}'");
    lab.rule(&["a"]);
    lab.await_event("plan_completed", 1);
    lab.write("my repo/a.txt", "the owner's");
    (0..2).for_each(|_| has(lab.refused("landing_waits", &["task", "revert", "a"]), &["a.txt"]));
    assert_eq!(lab.read("my repo/a.txt"), "the owner's");

    lab.ok(&["team", "close", "--force", "--yes"]);
    lab.git(&["checkout", "-q", "a.txt"]);
    let fault = lab.write(lab.home.join("faults/ran-advance"), "kill");
    lab.ok(&["restore", "crew"]);
    await_revert(&lab);
    assert_eq!((fault.exists(), on_main(&lab).as_str()), (false, "README"));
    assert_eq!(lab.git(&["log", "--first-parent", "-2", "--format=%s"]), "chore: Revert \"a\"\nchore: a");
}

#[test]
fn a_task_is_reverted_after_a_rebase_and_needs_no_commit_if_its_changes_are_gone() {
    let lab = Lab::new();
    lab.script("b", "commit b.txt 'no copy of a.txt'; finish");
    lab.rule(&["a", "b"]);
    lab.await_event("plan_completed", 1);
    owner(&lab, "git rebase -q --root --force-rebase --reset-author-date; git rm -q b.txt; git commit -qm 'By hand'");
    has(lab.words(&["task", "revert", "b"]), &["reverted without a commit"]);
    assert_eq!(lab.git(&["log", "-1", "--format=%s"]), "By hand");
    lab.ok(&["task", "revert", "a"]);
    assert_eq!(on_main(&lab), "README");
}

#[test]
fn only_a_commit_that_landed_just_that_task_is_reverted() {
    let lab = Lab::new();
    lab.lead(&["by-hand", "inside", "pending", "noted"]);
    lab.work_and_accept(&["by-hand"]);
    has(lab.refused("wrong_status", &["task", "revert", "by-hand"]), &["has not landed"]);
    lab.git(&["merge", "-q", text(&lab.task("by-hand")["lane"]["branch"])]);
    lab.commit("owners", "");
    lab.ok(&["task", "land"]);
    has(lab.refused("landing_failed", &["task", "revert", "by-hand"]), &["not a commit that landed just by-hand"]);

    lab.ok(&["task", "dispatch", "inside", "--canonical"]);
    lab.await_status("inside", "in_review");
    lab.refused("canonical_busy", &["task", "revert", "by-hand"]);
    lab.ok(&["task", "accept", "inside"]);
    lab.ok(&["task", "complete", "noted", "--note", "nothing to do"]);
    for (id, why) in [("inside", "done in canonical"), ("pending", "has not landed"), ("noted", "no commit")] {
        has(lab.refused("wrong_status", &["task", "revert", id]), &[why]);
    }
    lab.refused("unknown_task", &["task", "revert", "nothing"]);
    assert_eq!(on_main(&lab), "README by-hand.txt inside.txt owners");
    assert_eq!(list(&lab.ok(&["plan", "show"])["tasks"]).len(), 4, "a revert is no task of the plan");
}

#[test]
fn the_plans_end_waits_for_a_revert_so_that_the_release_gate_sees_it() {
    let check = "[ -f a.txt ] || until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done";
    let lab = Lab::with(&format!("check = '{check}'\nrelease_gate = 'ls >>\"$LAB/released\"'"));
    lab.lead(&["a", "last"]);
    land(&lab, &["a"]);
    std::thread::scope(|scope| {
        scope.spawn(|| lab.ok(&["task", "revert", "a"]));
        lab.await_event("wave_started", 2);
        lab.ok(&["task", "cancel", "last"]);
        lab.mark("go");
    });
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.read("released"), "README\n");
}
