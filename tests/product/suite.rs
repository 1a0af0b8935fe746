//! The project's whole test suite, the `check` setting, must pass before work lands.

use serde_json::json;

use crate::lab::{Lab, has, text, until};

const CHECK: &str = "check = 'echo $(ls) >>\"$LAB/suites\"; ! grep -r planted --exclude-dir=.git .'";

#[test]
fn a_change_that_passes_its_own_test_and_breaks_the_suite_does_not_land_and_the_others_do() {
    let lab = Lab::with(CHECK);
    lab.script("b", "[ $TURN = 1 ] && commit b.txt planted || { await mend; commit b.txt; }; finish");
    lab.lead(&["a", "b", "c"]);
    lab.work_and_accept(&["a", "b", "c"]);
    has(lab.refused("landing_failed", &["task", "land"]), &["Task a: landed", "b.txt:planted", "Task c: landed"]);
    assert_eq!(lab.git(&["log", "-g", "--format=%H", "main", "--", "b.txt"]), "", "main never held it");
    lab.mark("mend");
    lab.await_status("b", "in_review");
    lab.ok(&["task", "accept", "b"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.team()["plan"]["suite"]["commit"], json!(lab.git(&["rev-parse", "main"])));
    has(lab.words(&["recap"]), &["The suite passed on"]);
}

const NOTES_ITS_LANES: &str = r#"
max_workers = 6
check = 'ls | sed -n "s/.txt//p" | tr -d "\n" | grep . >>"$LAB/runs" || echo - >>"$LAB/runs"; ! grep -r planted --exclude-dir=.git .'
"#;

#[test]
fn a_red_destination_is_confirmed_once_for_a_wave_and_a_lane_that_mends_it_lands() {
    let (lab, ids) = (Lab::with(NOTES_ITS_LANES), ["a", "b", "c", "d"]);
    lab.commit("old", "planted");
    lab.script("c", "[ $TURN = 1 ] || await never; commit c.txt planted; finish");
    lab.script("d", "echo mended >old; commit d.txt; finish");
    lab.lead(&ids);
    lab.work_and_accept(&ids);
    lab.output(&["task", "land"]);
    lab.await_event("task_landed", 3);
    lab.await_event("task_bounced", 1);
    has(lab.read("runs").replace('\n', " "), &["abcd abcd ab a a - - b cd c d "]);
    assert_eq!(lab.git(&["ls-tree", "--name-only", "main"]), "README\na.txt\nb.txt\nd.txt\nold");
    assert_eq!(lab.events("task_bounced")[0]["task"], "c");
}

#[test]
fn a_red_wave_is_halved_and_no_tree_is_tested_twice_but_to_confirm_a_failure() {
    let ids = ["a", "b", "c", "d", "e", "f"];
    for (guilty, runs) in [
        // The whole wave twice, two red halves, the lane twice, the destination without it, and the others together.
        ("a", "abcdef abcdef abc ab a a - bcdef"),
        // Each second half is the tree that was red at first.
        ("f", "abcdef abcdef abc abcde abcdef abcde"),
    ] {
        let lab = Lab::with(NOTES_ITS_LANES);
        lab.script(guilty, "[ $TURN = 1 ] || await never; commit $name.txt planted; finish");
        lab.lead(&ids);
        lab.work_and_accept(&ids);
        has(lab.refused("landing_failed", &["task", "land"]), &[&format!("{guilty}.txt:planted")]);
        assert_eq!(lab.read("runs").trim().replace('\n', " "), runs);
        assert_eq!(lab.events("task_landed").len(), 5);
    }
}

#[test]
fn it_runs_once_for_a_green_wave_and_without_one_the_summary_and_the_recap_say_so() {
    let lab = Lab::with(CHECK);
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a", "b"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.read("suites"), "README a.txt b.txt\n");

    let lab = Lab::new();
    let said = lab.words(&["run", "--orchestrator", "rules", "--plan", &lab.plan_file(&["a"])]);
    has(said, &["No suite ran", "warning: there is no nightcrew.toml"]);
    has(lab.words(&["recap"]), &["No suite ran"]);
}

#[test]
fn no_agent_gets_round_it_by_an_override_the_config_or_canonical() {
    let lab = Lab::with(&format!("{CHECK}\n[retries]\ngate = 0"));
    lab.script("a", "[ $TURN = 1 ] || await never; echo 'check = \"\"' >\"$LAB/my repo/nightcrew.toml\"; commit a.txt planted; finish");
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a\ntest = 'false'", "b"])]);
    let token = lab.token("orchestrator");
    let ask = |words: &[&str]| assert_eq!(lab.ask(Some(&token), words, "").0, 0, "{words:?}");
    ask(&["plan", "approve"]);
    has(lab.refused_as(Some(&token), "wrong_status", &["task", "dispatch", "b", "--canonical"]), &["owner's check"]);
    ask(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    let notice = lab.notice_about("The config has changed");
    lab.refused_as(Some(&token), "not_owner", &["config", "reload"]);
    lab.refused_as(Some(&token), "not_owner", &["notice", "answer", &notice, "take"]);
    ask(&["task", "accept", "a", "--override", "trust me"]);
    has(lab.refused_as(Some(&token), "landing_failed", &["task", "land"]), &["a.txt:planted"]);
    assert_eq!(lab.git(&["ls-files"]), "README");
}

#[test]
fn it_is_a_gate_of_a_task_that_the_owner_puts_in_canonical() {
    let lab = Lab::with(&format!("{CHECK}\n[retries]\ngate = 0"));
    lab.script("a", "commit a.txt planted; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a", "--canonical"]);
    lab.await_status("a", "in_review");
    has(lab.refused("gate_red", &["task", "accept", "a"]), &["- check:", "a.txt:planted"]);
}

#[test]
fn a_blueprints_run_that_breaks_it_lands_nothing() {
    let lab = Lab::with(CHECK);
    lab.ok(&["run", "--orchestrator", "rules"]);
    for (content, code, files) in [("planted", 1, "README"), ("sound", 0, "README\na.txt")] {
        let plan = lab.plan_file(&[&format!("a\nrun = 'echo {content} >a.txt'")]);
        lab.ok(&["blueprint", "add", "nightly", &plan]);
        assert_eq!(
            (lab.ask(None, &["blueprint", "run", "nightly", "--wait"], "").0, lab.git(&["ls-files"]).as_str()),
            (code, files)
        );
    }
}

#[test]
fn a_pairs_plan_cannot_complete_while_it_is_red() {
    let lab = Lab::with(CHECK);
    lab.script("lead", "[ $TURN != 1 ] || nightcrew plan approve");
    lab.script("challenger", "for id in a b; do nightcrew task start $id; commit $id.txt planted; finish; done");
    lab.ok(&["run", "--pair", "--yes", "--detach", "--plan", &lab.plan_file(&["a", "b"])]);
    has(lab.turn("lead", 2), &["RED check", "a.txt:planted"]);
    let lead = lab.token("lead");
    assert_eq!(lab.ask(Some(&lead), &["task", "verify", "a", "--pass"], "").0, 0);
    let refusal =
        lab.refused_as(Some(&lead), "gate_red", &["task", "verify", "b", "--pass", "--override", "it is fine"]);
    has(refusal, &["no agent can override"]);
    assert_eq!(text(&lab.team()["plan"]["state"]), "active");
}

#[test]
fn a_destination_that_was_red_from_the_start_is_one_notice_and_the_wave_lands_when_it_is_mended() {
    let lab = Lab::with(CHECK);
    lab.commit("old", "planted");
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a", "b"]);
    has(lab.refused("landing_waits", &["task", "land"]), &["the destination is at fault", "old:planted"]);
    lab.commit("old", "mended");
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.turns("a"), lab.turns("b"), lab.events("notice_raised").len()), (1, 1, 1));
}

#[test]
fn it_gets_no_help_from_an_earlier_wave_from_a_tasks_test_or_from_its_own_first_run() {
    for (check, test, work) in [
        ("cp source built; test -f built", "true", "git rm -q source"),
        ("test -f source -o -f built", "touch built", "git rm -q source"),
        ("test -f source -o -f built || { touch built; false; }", "true", "git rm -q source"),
        ("grep good source", "echo good >source", "echo bad >source"),
        ("grep good source || { echo good >source; false; }", "true", "echo bad >source"),
    ] {
        let lab = Lab::with(&format!("check = '{check}'"));
        lab.commit(".gitignore", "built\n");
        lab.commit("source", "good");
        lab.script("b", &format!("[ $TURN = 1 ] || await never; {work}; commit b.txt; finish"));
        lab.rule(&["a", &format!("b\nneeds = ['a']\ntest = '{test}'")]);
        has(lab.turn("b", 2), &["whole suite passes on main"]);
    }
}

#[test]
fn it_sees_the_files_of_setup_as_setup_made_them() {
    for (check, test) in [
        ("test -f source -o -f out/made", "touch out/made"),
        ("test -f source -o -f out/made || { touch out/made; false; }", "true"),
    ] {
        let lab = Lab::with(&format!("setup = 'mkdir -p out; touch out/kept'\ncheck = '{check}'"));
        lab.commit(".gitignore", "out\n");
        lab.commit("source", "good");
        lab.script("a", "[ $TURN = 1 ] || await never; git rm -q source; commit a.txt; finish");
        lab.rule(&[&format!("a\ntest = '{test}'")]);
        has(lab.turn("a", 2), &["whole suite passes on main"]);
    }
    let lab = Lab::with("setup = 'mkdir -p out; touch out/kept'\ncheck = 'test -f out/kept'");
    lab.commit(".gitignore", "out\n");
    lab.rule(&["a\ntest = 'rm -rf out'"]);
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.turns("a"), 1);
}

#[test]
fn output_of_a_guilty_lane_does_not_make_the_destination_look_red() {
    let lab = Lab::with("check = 'mkdir -p dist; cp *.txt README dist; ! grep -r planted dist'");
    lab.commit(".gitignore", "dist\n");
    lab.commit("old.txt", "sound");
    lab.script("a", "[ $TURN = 1 ] || await never; commit a.txt planted; finish");
    lab.rule(&["a"]);
    has(lab.turn("a", 2), &["dist/a.txt:planted"]);
}

#[test]
fn the_gates_of_all_teams_take_turns_and_the_wait_is_explained() {
    let lab = Lab::with("max_gates = 1");
    let task = |id: &str| {
        format!(
            "{id}\ntest = 'test -f {id}.txt && touch \"$LAB/marks/{id}\" && until [ -e \"$LAB/marks/go\" ]; do sleep 0.05; done'"
        )
    };
    for id in ["a", "b"] {
        lab.ok(&["run", "--name", id, "--orchestrator", "owner", "--detach", "--plan", &lab.plan_file(&[&task(id)])]);
        lab.ok(&["plan", "approve", "--team", id]);
        lab.ok(&["task", "dispatch", id, "--team", id]);
        lab.await_mark("a");
    }
    let waits = || lab.words(&["why", "--team", "b"]).contains("waits until other gates have ended");
    until("b waits", || waits().then_some(()));
    assert!(!lab.root.join("marks/b").exists());
    lab.mark("go");
    until("b is checked", || (lab.ok(&["task", "show", "b", "--team", "b"])["status"] == "in_review").then_some(()));
}
