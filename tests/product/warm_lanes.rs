//! Lanes that keep their build output for later tasks.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::lab::{Lab, assert_no_setback, has, list, red, text, until};

const SETUP: &str = "setup = 'echo \"${PWD##*/}\" >>\"$LAB/turns/.setups\"; mkdir -p packages; echo fresh >>packages/one; echo fresh >made'";
const LOOKS: &str =
    "{ pwd; git status --porcelain --ignored; cat .env made; } >\"$LAB/turns/.$name\"; commit $name.txt; finish";

fn project(config: &str) -> Lab {
    let lab = Lab::with(&format!("{SETUP}\n{config}"));
    lab.commit(".gitignore", "target\npackages\nmade\nnotes\n*.log\n.env\n");
    lab.commit(".worktreeinclude", ".env\n");
    lab.write("my repo/.env", "first\n");
    lab
}

/// The runs of `setup` in lanes, without those in the stage and the other checkouts.
fn setups(lab: &Lab) -> Vec<String> {
    lab.read("turns/.setups").lines().filter(|name| name.starts_with("warm")).map(str::to_owned).collect()
}

fn land(lab: &Lab, id: &str) {
    lab.work_and_accept(&[id]);
    lab.ok(&["task", "land"]);
}

fn warm(lab: &Lab) -> Vec<Value> {
    list(&lab.ok(&["lane", "list"])).iter().filter(|lane| lane["state"] == "warm").cloned().collect()
}

fn assert_nothing_is_left(lab: &Lab) {
    lab.ok(&["team", "close", "--force", "--yes"]);
    let teams = lab.home.join("teams");
    let found = lab.command("find", &[teams.to_str().unwrap(), "-name", "*warm*"]).output().unwrap();
    assert_eq!(String::from_utf8(found.stdout).unwrap(), "");
    assert_eq!(lab.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(lab.git(&["branch", "--list", "*warm*"]), "");
}

#[test]
fn the_next_task_gets_the_same_path_with_the_build_output_and_nothing_else() {
    for is_confined in [false, true] {
        let lab = project("warm_lanes = 1");
        if is_confined {
            lab.confine("");
        }
        lab.script("a", &format!("mkdir target notes; echo built >target/a; echo mine | tee notes/a >a.log; {LOOKS}"));
        lab.script("b", &format!("test -f target/a && {LOOKS}"));
        lab.rule(&["a", "b\nneeds = ['a']"]);
        lab.await_event("plan_completed", 1);
        let path = lab.read("turns/.a").lines().next().unwrap().to_owned();
        assert_eq!(lab.read("turns/.b"), format!("{path}\n!! .env\n!! made\n!! packages/\n!! target/\nfirst\nfresh\n"));
        assert_eq!(setups(&lab).len(), 1);
        assert_no_setback(&lab, &["a", "b"]);

        let idle = until("the lane is idle", || warm(&lab).pop());
        assert_eq!((text(&idle["path"]), idle["bytes"].as_u64() > Some(0)), (&*path, true));
        has(lab.words(&["lane", "list"]), &["warm, for the next task"]);
        assert!(!lab.words(&["recap"]).contains("warm.lane"));
        assert_nothing_is_left(&lab);
    }
}

#[test]
fn setup_runs_again_when_its_inputs_or_what_it_made_have_changed() {
    let lab = project("warm_lanes = 1");
    let ids = ["a", "b", "c", "d", "e", "f"];
    ids.iter().for_each(|id| lab.script(id, LOOKS));
    lab.script("a", &format!("echo doctored | tee made >.env; {LOOKS}"));
    lab.script("d", &format!("rm -r packages; {LOOKS}"));
    lab.lead(&ids);
    let mut counts = Vec::new();
    for id in ids {
        match id {
            "c" => drop(lab.write("my repo/.env", "the second\n")),
            "d" => lab.commit("Makefile", "all:\n"),
            _ => {}
        }
        land(&lab, id);
        counts.push(setups(&lab).len());
    }
    assert_eq!(counts, [1, 2, 3, 4, 5, 5]);
    has(lab.read("turns/.b"), &["first\nfresh\n"]);
    has(lab.read("turns/.c"), &["the second\nfresh\n"]);
}

#[test]
fn a_red_gate_is_confirmed_in_a_cold_lane_and_a_doctored_cache_lands_nothing() {
    let lab = project("warm_lanes = 1\n[retries]\ngate = 0");
    lab.script("a", "mkdir target; touch target/poison; commit a.txt; finish");
    lab.script("b", "mkdir -p target; touch target/poison.new; commit b.txt; finish");
    lab.script("c", "mkdir -p target; touch target/passes; commit c.txt; finish");
    lab.script("d", "[ $TURN = 1 ] || await never; commit d.txt; finish");
    lab.lead(&[
        "a",
        "b\ntest = 'test ! -e target/poison'",
        "c",
        "d\ntest = 'test -e target/passes'",
        "e\ntest = 'false'",
    ]);
    ["a", "b"].iter().for_each(|id| land(&lab, id));
    has(lab.task("b")["checks"].to_string(), &["It was red until the build output"]);
    assert_eq!(setups(&lab).len(), 2);
    land(&lab, "c");
    assert_no_setback(&lab, &["a", "b", "c"]);

    lab.work_and_accept(&["d"]);
    has(lab.refused("landing_failed", &["task", "land"]), &["test -e target/passes"]);
    assert!(!lab.repo.join("d.txt").exists());
    let lane = lab.lane("d");
    assert!(!lane.join("target").exists() && lane.join("packages/one").exists());
    lab.ok(&["task", "dispatch", "e"]);
    has(until("e is red", || red(&lab.task("e")).pop()), &["false"]);
}

#[test]
fn a_package_that_was_added_or_removed_by_hand_makes_setup_run_again_and_a_tools_cache_does_not() {
    let lab = Lab::with(
        "warm_lanes = 1\nsetup = 'echo \"${PWD##*/}\" >>\"$LAB/turns/.setups\"; rm -rf node_modules; mkdir -p node_modules/one'",
    );
    lab.commit(".gitignore", "node_modules\n");
    let deeds = [
        ("a", "mkdir node_modules/.cache"),
        ("b", "mkdir node_modules/two"),
        ("c", "rmdir node_modules/one"),
        ("d", ":"),
    ];
    lab.lead(&deeds.map(|(id, _)| id));
    let counts = deeds.map(|(id, deed)| {
        lab.script(id, &format!("[ $(ls node_modules) = one ] && {deed} && commit $name.txt; finish"));
        land(&lab, id);
        setups(&lab).len()
    });
    assert_eq!(counts, [1, 1, 2, 3]);
}

#[test]
fn inherited_output_that_a_task_stops_ignoring_neither_lands_nor_has_to_be_committed() {
    for added in ["-A", ".gitignore b.txt target/own"] {
        let lab = project("warm_lanes = 1");
        lab.script("a", "mkdir target; touch target/junk; commit a.txt; finish");
        let edit = "grep -v target .gitignore >b.txt; cp b.txt .gitignore; echo >target/own";
        lab.script("b", &format!("test -f target/junk && {edit}; git add {added}; git commit -qm Work; finish"));
        lab.lead(&["a", "b"]);
        ["a", "b"].iter().for_each(|id| land(&lab, id));
        assert_no_setback(&lab, &["a", "b"]);
        assert_eq!(lab.git(&["ls-files", "target"]).trim(), "target/own");
        lab.await_event("lane_removed", 2);
    }
}

#[test]
fn a_lane_is_set_up_ahead_while_a_worker_thinks_and_others_get_their_own_paths() {
    let lab = project("warm_lanes = 2");
    lab.confine("");
    let ids = ["a", "b", "c"];
    ids.iter().for_each(|id| lab.script(id, &format!("mark $name; await go; {LOOKS}")));
    lab.lead(&ids);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_event("warm_lane_ready", 1);
    assert_eq!(setups(&lab), ["warm.lane1", "warm.lane2"]);
    for id in ["b", "c"] {
        lab.ok(&["task", "dispatch", id]);
        lab.await_mark(id);
    }
    assert_eq!(ids.map(|id| lab.lane(id).file_name().unwrap().to_owned()), ["warm.lane1", "warm.lane2", "c"]);
    assert_eq!((setups(&lab).len(), lab.read(lab.lane("b").join("packages/one"))), (2, "fresh\n".into()));
    assert_nothing_is_left(&lab);
}

#[test]
fn a_close_or_a_crash_while_a_lane_is_set_up_ahead_leaves_nothing() {
    for crashes in [false, true] {
        let lab = Lab::with(
            "warm_lanes = 2\nsetup = 'case $PWD in *lane2) echo >>\"$LAB/tries\"; touch junk; sleep 4020;; esac'",
        );
        lab.script("a", "await never");
        lab.lead(&["a", "b"]);
        lab.ok(&["task", "dispatch", "a"]);
        let await_try =
            |count| until("setup runs", || fs::read(lab.root.join("tries")).ok().filter(|all| all.len() == count));
        await_try(1);
        if crashes {
            lab.reboot();
            lab.ok(&["daemon", "start"]);
            await_try(2);
        }
        lab.ok(&["task", "dispatch", "b"]);
        has(lab.words(&["why", "b"]), &["waits for a warm lane"]);
        assert_nothing_is_left(&lab);
    }
}

#[test]
fn a_landed_lane_that_holds_work_is_kept_whole_and_the_next_task_starts_elsewhere() {
    let lab = project("warm_lanes = 1");
    lab.script("b", LOOKS);
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a"]);
    let lane = lab.lane("a");
    lab.write(lane.join("unsaved"), "work");
    lab.ok(&["task", "land"]);
    land(&lab, "b");
    assert_ne!(PathBuf::from(lab.read("turns/.b").lines().next().unwrap()), lane);
    assert_eq!(
        (lab.read(lane.join("unsaved")), lab.read(lane.join("packages/one"))),
        ("work".into(), "fresh\n".into())
    );
}

#[test]
fn idle_lanes_are_given_up_when_the_disk_is_low() {
    let lab = project("warm_lanes = 1");
    lab.lead(&["a", "b"]);
    land(&lab, "a");
    lab.await_event("warm_lane_ready", 1);
    let shelf = PathBuf::from(text(&warm(&lab)[0]["path"])).with_file_name("../output-of-warm.lane1");
    assert!(shelf.exists());
    lab.configure(&format!("{SETUP}\nwarm_lanes = 1\nmin_free_disk_mb = 999999999"));
    lab.ok(&["config", "reload"]);
    has(text(&lab.await_event("warm_lane_given_up", 1)["text"]), &["the disk is low"]);
    until("its output is deleted", || (!shelf.exists()).then_some(()));
    has(lab.words(&["recap"]), &["warm.lane1 is given up"]);
    assert_eq!(lab.ok(&["lane", "list"]), json!([]));
}
