//! Landing tasks in waves, without harming the owner's own work.

use std::{
    fs,
    process::{Child, Stdio},
    thread,
};

use serde_json::json;

use crate::lab::{Lab, has, list, text, until};

fn on_main(lab: &Lab) -> String {
    lab.git(&["ls-tree", "--name-only", "main"]).replace('\n', " ")
}

#[test]
fn a_wave_is_tested_once_before_the_destination_moves_and_lands_once_as_real_merges() {
    let lab = Lab::new();
    lab.git(&["config", "merge.ff", "only"]);
    let test = "test = 'echo $(basename \"$PWD\") $(git rev-parse main) $(ls) >>\"$LAB/runs\"'";
    lab.lead(&[&format!("a\n{test}"), &format!("b\n{test}")]);
    lab.work_and_accept(&["a", "b"]);
    let (before, reviewed) =
        (lab.git(&["rev-parse", "main"]), ["b", "a"].map(|id| lab.task(id)["report"]["commit"].take()));
    thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| lab.ok(&["task", "land", "a", "b"]))).map(|land| land.join().unwrap())
    });
    lab.ok(&["task", "land", "a"]);

    // Both tasks have the same test and the same old code, so that is tried once for the two.
    let runs = lab.read("runs");
    let mut runs: Vec<&str> = runs.lines().filter(|run| !run.starts_with("a ") && !run.starts_with("b ")).collect();
    runs.sort();
    assert_eq!(runs, [format!("proof {before} README"), format!("stage {before} README a.txt b.txt")]);
    assert_eq!(["main^2", "main^^2"].map(|parent| json!(lab.git(&["rev-parse", parent]))), reviewed);
    assert_eq!(lab.git(&["rev-parse", "main^^"]), before);
    has(text(&lab.ok(&["task", "diff", "b"])["diff"]), &["1 file changed", "b.txt"]);
}

#[test]
fn of_two_lanes_that_pass_alone_and_fail_together_one_lands_and_one_is_bounced() {
    for waves in [vec![vec!["a", "b", "c"]], vec![vec!["a"], vec!["b", "c"]]] {
        let lab = Lab::new();
        lab.script("b", "if [ $TURN = 1 ]; then commit b.txt; finish; else await never; fi");
        lab.lead(&["a\ntest = 'test ! -f b.txt || { echo b breaks a; false; }'", "b", "c"]);
        lab.work_and_accept(&["a", "b", "c"]);
        let codes: Vec<i32> =
            waves.iter().map(|wave| lab.ask(None, &[&["task", "land"], &wave[..]].concat(), "").0).collect();

        assert_eq!((codes.last(), on_main(&lab).as_str()), (Some(&1), "README a.txt c.txt"));
        has(lab.turn("b", 2), &["bounce from host", "b breaks a", "git merge main"]);
        assert_eq!(lab.git(&["log", "-g", "--format=%H", "main", "--", "b.txt"]), "", "main never held it");
    }
}

#[test]
fn a_conflict_is_bounced_with_its_files_and_holds_up_no_other_lane() {
    let lab = Lab::new();
    lab.script("a", "commit README from-a; commit a.txt; finish");
    lab.script("b", "if [ $TURN = 1 ]; then commit README from-b; commit b.txt; else git merge main; commit README both; fi; finish");
    lab.lead(&["a", "b", "c"]);
    lab.work_and_accept(&["a", "b", "c"]);
    has(lab.refused("landing_failed", &["task", "land"]), &["Task a: landed", "conflicts in README", "Task c: landed"]);
    lab.await_status("b", "in_review");
    lab.ok(&["task", "accept", "b"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.read("my repo/README"), "both\n");
}

#[test]
fn commits_added_after_review_stay_in_the_lane_which_is_then_listed_as_debt() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    let lane = lab.lane("a");
    lab.write(lane.join("late.txt"), "unreviewed");
    [&["add", "-A"][..], &["commit", "-qm", "Late"]]
        .iter()
        .for_each(|step| drop(lab.git(&[&["-C", lane.to_str().unwrap()], *step].concat())));
    lab.ok(&["task", "land"]);
    lab.await_event("plan_completed", 1);
    assert_eq!(on_main(&lab), "README a.txt");

    let debt = lab.ok(&["lane", "list"])[0].take();
    assert_eq!((&debt["state"], &debt["reason"]), (&json!("debt"), &json!("its branch has commits that main lacks")));
    assert!(debt["bytes"].as_u64().unwrap() > 10 && lane.join("late.txt").exists());
    assert!(lab.command("sh", &["-c", text(&debt["command"])]).output().unwrap().status.success());
    assert_eq!((lab.ok(&["lane", "list"]), lab.git(&["branch", "--list", "nightcrew-*"])), (json!([]), String::new()));
}

#[test]
fn landing_leaves_the_owners_edits_and_index_alone_and_waits_where_they_are_in_the_way() {
    for in_the_way in ["untracked", "ignored"] {
        let lab = Lab::new();
        lab.git(&["config", "merge.autoStash", "true"]);
        lab.lead(&["a"]);
        lab.work_and_accept(&["a"]);
        if in_the_way == "ignored" {
            lab.write("my repo/.git/info/exclude", "a.txt");
        }
        lab.write("my repo/staged.txt", "staged");
        lab.git(&["add", "staged.txt"]);
        lab.write("my repo/README", "edited");
        lab.write("my repo/a.txt", "the owner's");

        (0..2).for_each(|_| has(lab.refused("landing_waits", &["task", "land"]), &["a.txt"]));
        has(text(&lab.await_notice()["text"]), &["nothing of yours was touched", "a.txt"]);
        assert_eq!((lab.read("my repo/a.txt").as_str(), on_main(&lab).as_str()), ("the owner's", "README"));
        fs::remove_file(lab.repo.join("a.txt")).unwrap();
        lab.await_event("task_landed", 1);
        assert_eq!(lab.git(&["status", "--porcelain"]), " M README\nA  staged.txt");
        assert_eq!(
            (lab.git(&["stash", "list"]).len(), lab.events("notice_raised").len(), lab.notices().len()),
            (0, 1, 0)
        );
    }
}

#[test]
fn the_destination_is_the_recorded_branch_wherever_the_owner_has_gone_since() {
    let lab = Lab::new();
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a", "b"]);
    lab.commit("second", "2");
    lab.git(&["-c", "sequence.editor=sed -i s/pick/edit/", "rebase", "-qi", "HEAD^"]);
    lab.refused("landing_waits", &["task", "land", "a"]);
    lab.git(&["rebase", "--abort"]);
    lab.git(&["switch", "-qc", "elsewhere"]);
    lab.ok(&["task", "land", "a", "b"]);
    assert_eq!(
        (on_main(&lab).as_str(), lab.git(&["branch", "--show-current"]).as_str()),
        ("README a.txt b.txt second", "elsewhere")
    );
    assert!(!lab.repo.join("a.txt").exists());
}

#[test]
fn a_commit_by_the_owner_during_a_wave_is_kept_and_the_wave_is_tested_again() {
    let lab = Lab::new();
    let once = "case $PWD in */stage) test -f mine || (cd \"$LAB/my repo\" && touch mine && git add mine && git commit -qm Mine);; esac";
    lab.lead(&[&format!("a\ntest = '{once}'")]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);
    assert_eq!((on_main(&lab).as_str(), lab.events("wave_started").len()), ("README a.txt mine", 2));
}

/// Makes a Team with one accepted task of the same name.
fn ready_to_land(lab: &Lab, name: &str, test: &str) {
    let plan = lab.plan_file(&[&format!("{name}\ntest = '{test}'")]);
    lab.ok(&["run", "--name", name, "--orchestrator", "owner", "--detach", "--plan", &plan]);
    let own = |words: &[&str]| lab.ok(&[words, &["--team", name]].concat());
    own(&["plan", "approve"]);
    own(&["task", "dispatch", name]);
    until("its report", || (own(&["task", "show", name])["status"] == "in_review").then_some(()));
    own(&["task", "accept", name]);
}

#[test]
fn teams_on_one_branch_land_in_the_order_they_came_and_none_starts_over_for_another() {
    let lab = Lab::new();
    let slow = "case $PWD in */stage) touch \"$LAB/marks/staging\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done;; esac";
    [("a", slow), ("b", "true"), ("c", "true"), ("d", "true")]
        .iter()
        .for_each(|(name, test)| ready_to_land(&lab, name, test));
    thread::scope(|scope| {
        let lab = &lab;
        for (before, name) in ["a", "b", "c", "d"].into_iter().enumerate() {
            scope.spawn(move || lab.ask(None, &["task", "land", "--team", name], ""));
            lab.await_event("wave_started", before + 1);
            lab.await_mark("staging");
        }
        lab.ok(&["team", "close", "--force", "--yes", "--team", "b"]);
        lab.mark("go");
    });
    assert_eq!(
        lab.git(&["log", "--reverse", "--first-parent", "--merges", "-m", "--name-only", "--format="]),
        "a.txt\nc.txt\nd.txt"
    );
    assert_eq!(lab.events("wave_started").iter().filter(|event| event["team"] != "b").count(), 3);
}

#[test]
fn a_wave_that_waits_for_the_owner_holds_up_no_other_team() {
    let lab = Lab::new();
    ["a", "b"].iter().for_each(|name| ready_to_land(&lab, name, "true"));
    lab.write("my repo/a.txt", "the owner's");
    lab.refused("landing_waits", &["task", "land", "--team", "a"]);
    lab.ok(&["task", "land", "--team", "b"]);
    assert_eq!(on_main(&lab), "README b.txt");
}

/// Runs `task land` without waiting for it.
fn start_landing(lab: &Lab, team: &str) -> Child {
    lab.command(crate::lab::BINARY, &["task", "land", "--team", team]).stdout(Stdio::null()).spawn().unwrap()
}

#[test]
fn teams_that_are_restored_together_land_one_at_a_time() {
    let lab = Lab::new();
    let slow =
        "case $PWD in */stage) echo >>\"$LAB/marks/runs\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done;; esac";
    for (before, name) in ["a", "b", "c"].into_iter().enumerate() {
        ready_to_land(&lab, name, slow);
        let mut landing = start_landing(&lab, name);
        lab.await_event("wave_started", before + 1);
        landing.kill().and_then(|()| landing.wait()).unwrap();
    }
    lab.await_mark("runs");
    lab.ok(&["workspace", "close", "--yes"]);
    fs::remove_file(lab.root.join("marks/runs")).unwrap();
    lab.ok(&["undo"]);
    for name in ["b", "c"] {
        until("it is in the line", || lab.words(&["why", "--team", name]).contains("after Team a").then_some(()));
    }
    lab.mark("go");
    lab.await_event("task_landed", 3);
    assert_eq!(lab.read("marks/runs").matches('\n').count(), 3, "a Team was tested twice");
}

#[test]
fn a_retried_landing_waits_for_its_turn_and_why_says_whose_it_is() {
    let lab = Lab::new();
    let slow = "case $PWD in */stage) touch \"$LAB/marks/staging\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done;; esac";
    [("a", "true"), ("b", slow), ("c", "true")].iter().for_each(|(name, test)| ready_to_land(&lab, name, test));
    let obstacle = lab.write("my repo/a.txt", "the owner's");
    lab.refused("landing_waits", &["task", "land", "--team", "a"]);
    let mut landing = start_landing(&lab, "b");
    lab.await_mark("staging");
    fs::remove_file(obstacle).unwrap();
    until("a's retry is in the line", || {
        lab.words(&["why", "--team", "a"]).contains("after Team b, which came first to main").then_some(())
    });
    assert_eq!(on_main(&lab), "README");
    let mut later = start_landing(&lab, "c");
    until("c is in the line", || lab.words(&["why", "--team", "c"]).contains("after Team").then_some(()));
    lab.ok(&["daemon", "restart"]);
    lab.mark("go");
    assert!(landing.wait().unwrap().success() && later.wait().unwrap().success());
    assert_eq!(
        lab.git(&["log", "--reverse", "--first-parent", "--merges", "-m", "--name-only", "--format="]),
        "b.txt\na.txt\nc.txt"
    );
    assert_eq!(lab.events("wave_started").iter().filter(|event| event["team"] == "b").count(), 1, "b started over");
}

#[test]
fn landing_outlasts_a_lock_that_another_git_holds() {
    let mut lab = Lab::new();
    lab.env.insert("NIGHTCREW_LOG".into(), "debug".into());
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    let lock = lab.write("my repo/.git/index.lock", "");
    thread::scope(|scope| {
        scope.spawn(|| lab.ok(&["task", "land"]));
        until("git has met the lock", || {
            lab.read("state folder/daemon.log").contains("waits for a lock").then_some(())
        });
        fs::remove_file(lock).unwrap();
    });
    assert_eq!(on_main(&lab), "README a.txt");
}

#[test]
fn into_gives_the_team_a_checkout_of_its_own_even_from_a_detached_head() {
    let lab = Lab::new();
    lab.script("orchestrator", &format!("git branch --show-current >\"$LAB/branch\"\n{}", crate::run::ORCHESTRATOR));
    lab.git(&["checkout", "-q", "--detach"]);
    lab.write("my repo/a.txt", "the owner's");
    let ending = lab.ok(&["run", "--into", "night/work", "--plan", &lab.plan_file(&["a"])]);
    assert_eq!((lab.git(&["show", "night/work:a.txt"]).as_str(), on_main(&lab).as_str()), ("turn 1", "README"));
    assert_eq!((lab.read("my repo/a.txt").as_str(), lab.read("branch").as_str()), ("the owner's", "night/work\n"));
    assert!(list(&ending["lanes"]).is_empty());
}

#[test]
fn an_orchestrator_that_did_not_wait_for_its_wave_is_told_what_is_ready() {
    let lab = Lab::new();
    let script = "case $TURN in 1) nightcrew plan approve; nightcrew task dispatch a;;\n2) nightcrew task accept a; nightcrew task land & await staging; kill $!;; esac";
    lab.script("orchestrator", script);
    let test = "case $PWD in */stage) touch \"$LAB/marks/staging\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done;; esac";
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&[&format!("a\ntest = '{test}'"), "b\nneeds = [\"a\"]"])]);
    lab.await_mark("staging");
    lab.await_rest("orchestrator");
    lab.mark("go");
    has(lab.turn("orchestrator", 3), &["Task a: landed", "Ready now: b"]);
}

#[test]
fn a_team_outlives_the_worktree_in_which_it_was_made_and_words_its_merges_as_told() {
    let lab = Lab::with("merge_subject = \"chore: land {task} on {branch}\"");
    lab.git(&["worktree", "add", "-qb", "nightcrew", "../linked"]);
    let start = ["run", "--name", "crew", "--orchestrator", "owner", "--detach", "--plan", &lab.plan_file(&["a"])];
    assert!(
        lab.command(crate::lab::BINARY, &start).current_dir(lab.root.join("linked")).output().unwrap().status.success()
    );
    lab.git(&["worktree", "remove", "../linked"]);
    let crew = |arguments: &[&str]| lab.ok(&[arguments, &["--team", "crew"]].concat());
    crew(&["plan", "approve"]);
    crew(&["task", "dispatch", "a"]);
    lab.await_event("task_submitted", 1);
    crew(&["task", "accept", "a"]);
    crew(&["task", "land"]);
    assert_eq!(lab.git(&["log", "-1", "--format=%s", "nightcrew"]), "chore: land a on nightcrew");
}
