//! Oversight of work that goes wrong slowly, and a paused plan.

use serde_json::json;

use crate::lab::{Lab, has, list, text, until};

/// Commits, prints and spends in its first turn, which never ends by itself.
const LOOPS: &str = r#"if [ $TURN = 1 ]; then
    commit one.txt; commit two.txt; echo "FAILED test_parse: expected 3"; nightcrew turn used --output 7000; mark looping
    await more; nightcrew turn used --output 100000; await still-more; nightcrew turn used --output 100000; sleep 4040
else nightcrew report blocked --summary "the test cannot pass"; fi"#;

/// `a` waits in review for an Orchestrator that does nothing, while the Worker of `b` loops.
fn lab_with_a_loop(config: &str) -> Lab {
    let lab = Lab::with(config);
    lab.script(
        "orchestrator",
        "[ $TURN != 1 ] || { nightcrew plan approve; nightcrew task dispatch a; nightcrew task dispatch b; }",
    );
    lab.script("a", "nightcrew turn used --output 1000; commit a.txt; finish");
    lab.script("b", LOOPS);
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a", "b"])]);
    lab.await_status("a", "in_review");
    lab.await_mark("looping");
    lab
}

#[test]
fn a_task_in_review_and_a_runaway_each_reach_the_orchestrator_and_then_the_owner() {
    let lab = lab_with_a_loop("[timeouts]\nlull = \"1s\"");
    lab.notice_about("a needs a verdict");
    has(lab.turn("orchestrator", 3), &["reminder from host", "a needs a verdict"]);
    lab.mark("more");
    has(lab.turn("orchestrator", 4), &["runaway from host", "107k tokens on task b", "1000 tokens"]);
    assert_eq!(lab.notices().len(), 1);
    lab.mark("still-more");
    let notice = lab.notice_about("The Orchestrator was told");
    has(lab.words(&["recap"]), &["2 things need you", "far past the usual"]);

    lab.ok(&["notice", "answer", &notice, "interrupt"]);
    lab.await_status("b", "blocked");
    assert!(lab.processes().iter().all(|(_, command)| !command.starts_with("sleep 4040")));
}

#[test]
fn the_curator_reads_a_running_tasks_progress_and_has_its_worker_interrupted() {
    let lab = lab_with_a_loop("");
    lab.script("curator", "nightcrew curator verdict interrupt --task b --text 'Say what is in the way.' --next 45m");
    lab.await_event("used", 2);
    lab.ok(&["curator", "run"]);
    has(
        lab.turn("curator", 1),
        &["running for ", "2 commits, 7000 tokens", "latest output: FAILED test_parse: expected 3"],
    );
    has(lab.turn("b", 2), &["reminder from curator\nSay what is in the way."]);
    lab.await_status("b", "blocked");
    assert_eq!(lab.ok(&["curator", "rounds"])[0]["verdicts"][0]["result"], "interrupted");
    assert!(lab.notices().is_empty() && lab.events("task_corrected").is_empty());
}

#[test]
fn a_paused_plan_holds_corrections_and_bounces_but_not_the_owners_words() {
    let lab = Lab::new();
    lab.script("b", "await go; [ $TURN = 1 ] || { commit b.txt; finish; }");
    lab.lead(&["a", "b", "c"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    lab.await_status("a", "in_review");
    lab.await_work("worker-2");
    lab.ok(&["plan", "pause"]);
    lab.ok(&["task", "bounce", "a", "--reason", "r", "--evidence", "e"]);
    lab.mark("go");
    lab.await_event("task_corrected", 1);
    until("all are held", || list(&lab.team()["plan"]["tasks"]).iter().all(|task| task["held"] == true).then_some(()));
    has(text(&lab.task("b")["detail"]), &["held, since the plan is paused"]);

    lab.ok(&["send", "worker-2", "go on all the same"]);
    lab.await_status("b", "in_review");
    assert_eq!((lab.turns("a"), lab.tab("worker-1")["queued"].take()), (1, json!(1)));
    has(lab.words(&["why", "a"]), &["gets no turn until `nightcrew plan resume`"]);
    lab.ok(&["plan", "resume"]);
    has(lab.turn("a", 2), &["bounce from owner"]);
}
