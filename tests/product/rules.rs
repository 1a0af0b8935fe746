//! The rules Orchestrator, and command tasks.

use serde_json::json;

use crate::lab::{Lab, has, list, signal, text, until};

#[test]
fn twenty_dependent_tasks_land_past_a_conflict_a_red_gate_and_a_boundary_with_no_manager() {
    let lab = Lab::with("[retries]\ngate = 1");
    let task = |number: usize| {
        let needs = if number == 1 { String::new() } else { format!("needs = ['t{}']", number / 2) };
        format!("t{number}\n{needs}\nedit = ['t{number}.txt', 'shared']")
    };
    for (own, other) in [("t2", "t3"), ("t3", "t2")] {
        lab.script(own, &format!("[ $TURN = 1 ] || git merge main; echo {own} >shared; commit {own}.txt; mark {own}; await {other}; finish"));
    }
    lab.script("t5", "[ $TURN = 3 ] && commit t5.txt || commit shared $TURN; [ $TURN = 3 ] && git checkout -q main shared && git commit -qam Undo; finish");
    lab.script("t7", "[ $TURN = 1 ] && { echo precious >README; commit t7.txt; }; finish");
    let tasks: Vec<String> = (1..=20).map(task).collect();
    let ending = lab.ok(&[
        "run",
        "--orchestrator",
        "rules",
        "--plan",
        &lab.plan_file(&tasks.iter().map(String::as_str).collect::<Vec<_>>()),
    ]);

    assert_eq!((&ending["orchestrator"], list(&ending["plan"]["tasks"]).len()), (&json!("rules"), 20));
    assert_eq!(lab.git(&["rev-list", "--count", "--first-parent", "--merges", "main"]), "20");
    let setbacks = [lab.events("task_bounced"), lab.events("boundary_crossed")].concat();
    has(json!(setbacks).to_string(), &["conflicts in shared", "its checks are red", "editable paths: README"]);
    let saved = lab.git(&["for-each-ref", "--format=%(refname)", "refs/nightcrew/recovery"]);
    assert_eq!(
        [lab.git(&["show", &format!("{saved}:README")]), lab.git(&["show", "main:README"])],
        ["precious", "start"]
    );
    assert!(lab.events("tab_launched").iter().all(|event| text(&event["tab"]).starts_with("worker-")));
    assert_eq!((ending["usage_by_role"].as_object().unwrap().len(), &ending["curator"]["next_at"]), (1, &json!(null)));
    assert!(lab.events("notice_raised").is_empty() && list(&ending["lanes"]).is_empty());
}

#[test]
fn a_task_that_stays_red_fails_within_its_budgets_and_the_owner_can_renew_them() {
    let lab = Lab::with("[retries]\ngate = 1\nbounce = 2");
    lab.script("a", "grep -q 'call it a.txt' \"$MESSAGE\" && commit a.txt || commit wrong $TURN; finish");
    let (code, ending) = lab.ask(
        None,
        &["run", "--orchestrator", "rules", "--plan", &lab.plan_file(&["a", "b\nneeds = ['a']", "c"])],
        "",
    );
    assert_eq!(
        (code, &ending["plan"]["state"], lab.turns("a"), lab.task("c")["landed"].take()),
        (1, &json!("failed"), 4, json!(true))
    );
    lab.ok(&["notice", "answer", &lab.notice_about("after 2 bounces"), "retry", "call it a.txt"]);
    lab.await_event("plan_completed", 1);
    assert!(lab.notices().is_empty());
}

#[test]
fn what_the_rules_cannot_settle_is_a_notice_and_there_is_no_curator() {
    let lab = Lab::new();
    lab.script("a", "nightcrew report blocked --summary 'Which port?'");
    lab.script("b", "[ $TURN = 1 ] && { mark working; await never; }; commit b.txt; finish");
    lab.rule(&["a", "b"]);
    lab.refused("wrong_status", &["curator", "run"]);
    lab.await_mark("working");
    lab.await_work("worker-2");
    signal(&lab.tab("worker-2")["pid"], nix::sys::signal::Signal::SIGKILL);
    lab.ok(&["notice", "answer", &lab.notice_about("has lost its Worker"), "retry"]);
    lab.ok(&["notice", "answer", &lab.notice_about("Which port?"), "cancel"]);
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.events("notice_raised").len(), lab.task("b")["landed"].take()), (2, json!(true)));
}

#[test]
fn the_rules_refuse_a_faulty_plan_and_a_bare_goal_and_approve_a_planners_draft() {
    let lab = Lab::new();
    has(
        lab.refused(
            "invalid_plan",
            &["run", "--orchestrator", "rules", "--plan", &lab.plan_file(&["a\nneeds = ['a']"])],
        ),
        &["cycle"],
    );
    has(lab.refused("invalid_plan", &["run", "Do it", "--orchestrator", "rules"]), &["--planner"]);
    lab.plan_file(&["a"]);
    lab.script("planner", "nightcrew plan import \"$LAB/plan.toml\"");
    lab.ok(&["run", "Do it", "--orchestrator", "rules", "--planner"]);
    assert_eq!(lab.turns("planner"), 1);
}

#[test]
fn a_command_runs_once_across_a_daemon_kill_and_starts_over_after_a_conflict() {
    let lab = Lab::new();
    let command =
        "echo run >>\"$LAB/runs\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done; echo more >>README; echo Done";
    lab.rule(&[&format!("a\ntest = 'grep more README'\nrun = '{command}'")]);
    until("it runs", || lab.root.join("runs").exists().then_some(()));
    lab.refused("not_an_agent", &["send", "worker-1", "rm -rf ."]);
    signal(&lab.daemon(), nix::sys::signal::Signal::SIGKILL);
    lab.commit("README", "the owner's\n");
    lab.mark("go");
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.read("runs").as_str(), lab.read("my repo/README").as_str()), ("run\nrun\n", "the owner's\nmore\n"));
    let task = lab.task("a");
    assert_eq!(
        (&task["attempts"], &task["usage"]["turns"], &task["checks"][0]["note"]),
        (&json!(2), &json!(0), &json!("Done"))
    );
}

#[test]
fn a_command_fails_by_its_exit_its_deadline_or_its_boundary() {
    let lab = Lab::with("[timeouts]\ncommand = '3s'");
    lab.rule(&[
        "a\nrun = 'echo no registry >&2; exit 7'",
        "b\nrun = 'sleep 4100'",
        "c\nedit = ['c.txt']\nrun = 'touch c.txt other'",
    ]);
    lab.await_event("plan_failed", 1);
    for (id, evidence) in [
        ("a", "exit code 7\n> no registry"),
        ("b", "timed out after 3s (timeouts.command)"),
        ("c", "editable paths: other"),
    ] {
        has(text(&lab.task(id)["detail"]), &[evidence]);
    }
    assert!(lab.processes().iter().all(|(_, command)| !command.contains("4100")));
}

#[test]
fn after_a_reboot_a_command_runs_again_unless_it_needed_a_go() {
    let lab = Lab::new();
    let command = |id: &str| {
        format!(
            "run = 'echo run >>\"$LAB/marks/{id}\"; until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done; touch {id}.txt'"
        )
    };
    lab.rule(&[&format!("a\n{}", command("a")), &format!("b\ngo = 'Publish'\n{}", command("b"))]);
    lab.ok(&["notice", "answer", &lab.notice_about("Publish"), "go"]);
    ["a", "b"].iter().for_each(|id| lab.await_mark(id));
    ["worker-1", "worker-2"].iter().for_each(|name| lab.await_work(name));
    lab.reboot();
    lab.mark("go");
    lab.notice_about("not run again unasked");
    lab.await_event("task_landed", 1);
    assert_eq!([lab.read("marks/a"), lab.read("marks/b")], ["run\nrun\n", "run\n"]);
}

#[test]
fn a_retry_waits_for_a_place_if_the_rules_have_given_its_own_away() {
    let lab = Lab::with("max_workers = 1");
    lab.script("a", "[ $TURN = 1 ] && nightcrew report blocked --summary 'no key' || { commit a.txt; finish; }");
    lab.script("b", "await go; commit b.txt; finish");
    lab.rule(&["a", "b"]);
    let notice = lab.notice_about("no key");
    lab.turn("b", 1);
    lab.ok(&["notice", "answer", &notice, "retry", "the key is there now"]);
    assert_eq!(lab.task("a")["status"], "pending");
    lab.mark("go");
    has(lab.turn("a", 2), &["the key is there now"]);
    lab.await_event("plan_completed", 1);
}
