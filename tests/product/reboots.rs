//! Recovery after a reboot, and after the loss of one agent or its holder.

use std::{fs, os::unix::fs::PermissionsExt};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::lab::{Lab, has, is_running, list, signal, text, until};

const RESUMES: &str = "[providers.keeper]\nkind = \"command\"\nresume = true\nenv = { OWN = \"kept\" }\ncommand = [\"sh\", \"-c\", '. \"$LAB/agent.sh\"']";

#[test]
fn after_a_reboot_each_agent_resumes_as_it_was_and_only_a_forgetful_one_is_briefed_again() {
    let mut lab = Lab::with(RESUMES);
    lab.env.insert("FROM_THE_SHELL".into(), "first".into());
    for id in ["a", "b"] {
        let state =
            "echo $NIGHTCREW_TAB $NIGHTCREW_MODEL $FROM_THE_SHELL $OWN $PWD $NIGHTCREW_SESSION >\"$LAB/$name.$TURN\"";
        lab.script(id, &format!("{state}; if [ $TURN = 1 ]; then echo half >{id}.txt; mark {id}; await never; fi; git add -A; git commit -qm w; finish"));
    }
    lab.lead(&["a\nprovider = \"keeper\"\nmodel = \"m\"", "b", "c", "d"]);
    lab.work_and_accept(&["d"]);
    lab.ok(&["task", "land"]);
    ["a", "b", "c"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    ["a", "b"].iter().for_each(|id| lab.await_mark(id));
    let reviewed = lab.await_status("c", "in_review");
    lab.ok(&["send", "worker-2", "queued before the reboot"]);
    lab.reboot();

    lab.env.insert("FROM_THE_SHELL".into(), "second".into());
    lab.ok(&["daemon", "start"]);
    for id in ["a", "b"] {
        let task = lab.await_status(id, "in_review");
        assert_eq!((&task["attempts"], &task["detail"], lab.turns(id)), (&json!(1), &json!("checks are green"), 2));
    }
    assert_eq!(lab.read("a.2"), lab.read("a.1"));
    has(lab.read("a.2"), &["worker-2 m first kept"]);
    has(lab.turn("a", 2), &["cut short", "queued before the reboot"]);
    assert!(!lab.turn("a", 2).contains("brief from") && !lab.turn("a", 2).contains("You are"));
    assert_eq!(
        (lab.turn("b", 2).matches("] brief from host").count(), lab.turn("b", 2).matches("] role from host").count()),
        (1, 1)
    );

    lab.await_rest("worker-4");
    assert_eq!((lab.task("c"), lab.turns("c"), lab.turns("d"), lab.tab("worker-1")), (reviewed, 1, 1, json!(null)));
    assert!(lab.events("worker_lost").is_empty() && lab.notices().is_empty());
}

#[test]
fn a_shutdown_that_signals_the_agent_first_loses_no_worker() {
    let lab = Lab::new();
    lab.script("a", "if [ $TURN = 1 ]; then kill -STOP $PPID; mark stopped; exec sleep 4009; fi; commit a.txt; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("stopped");
    lab.ok(&["daemon", "stop"]);
    let find =
        |part: &str| json!(until(part, || lab.processes().into_iter().find(|(_, command)| command.contains(part))).0);
    let (agent, holder) = (find("sleep 4009"), find("__holder"));
    signal(&agent, Signal::SIGTERM);
    until("the agent is gone", || (!is_running(&agent)).then_some(()));
    [Signal::SIGTERM, Signal::SIGCONT].into_iter().for_each(|sent| signal(&holder, sent));
    until("the holder is gone", || (!is_running(&holder)).then_some(()));

    lab.await_status("a", "in_review");
    assert!(lab.events("worker_lost").is_empty());
}

#[test]
fn a_shutdown_that_ends_a_holder_long_before_the_daemon_loses_no_worker() {
    for sent in [Signal::SIGTERM, Signal::SIGKILL] {
        let lab = Lab::new();
        let systemctl = lab.write("tools/systemctl", "#!/bin/sh\necho >>\"${0%/*}/asked\"; echo stopping; exit 1\n");
        fs::set_permissions(systemctl, fs::Permissions::from_mode(0o755)).unwrap();
        lab.script(
            "a",
            "if [ $TURN = 1 ]; then echo $PPID >\"$LAB/holder\"; mark begun; await never; fi; commit a.txt; finish",
        );
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        lab.await_mark("begun");
        lab.await_event("message_delivered", 1);
        signal(&json!(lab.read("holder").trim().parse::<i32>().unwrap()), sent);
        until("systemd is asked again", || fs::read(lab.root.join("tools/asked")).ok().filter(|times| times.len() > 1));
        lab.reboot();
        lab.write("tools/systemctl", "#!/bin/sh\necho running\n");

        lab.await_status("a", "in_review");
        assert!(lab.events("worker_lost").is_empty());
    }
}

#[test]
fn a_holder_that_is_killed_takes_its_tree_along_and_its_torn_last_line_is_set_aside() {
    let lab = Lab::new();
    lab.script("a", "trap '' HUP; setsid sleep 4010 & echo $PPID >\"$LAB/holder\"; mark spawned; await never");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("spawned");
    let journal = lab.home.join("launches").join(text(&lab.await_tab("worker-1", "working")["launch"])).join("journal");
    lab.await_event("message_delivered", 1);
    lab.write(&journal, lab.read(&journal) + r#"{"spooled":{"id":"x","body":{"kind":"do"#);
    signal(&json!(lab.read("holder").trim().parse::<i32>().unwrap()), Signal::SIGKILL);

    has(lab.await_inbox("worker_lost"), &["lost its holder", "Its output is unreadable"]);
    assert!(lab.processes().iter().all(|(_, command)| !command.contains("sleep") && !command.contains("agent.sh")));
    let notice = text(&lab.await_notice()["text"]).to_owned();
    has(lab.read(notice.split_once("The line is in ").unwrap().1.trim_end_matches('.')), &[r#"{"kind":"do"#]);
}

#[test]
fn an_agent_that_exits_at_every_start_is_counted_across_a_restart_and_blocks_its_task_with_one_notice() {
    let lab = Lab::with(
        "provider = \"claude\"\n[providers.claude]\ncommand = [\"sh\", \"-c\", \"echo bad install; exit 9\"]",
    );
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let session = lab.tab("worker-1")["session"].take();
    lab.await_event("tab_lost", 2);
    lab.ok(&["daemon", "restart"]);
    has(text(&lab.await_status("a", "blocked")["detail"]), &["failed 4 times", "exited with code 9", "bad install"]);
    assert_eq!(
        (lab.events("tab_launched").len(), lab.events("notice_raised").len(), lab.tab("worker-1")["session"].take()),
        (4, 1, session)
    );
    assert_eq!(lab.ok(&["why", "a"])[0]["waits_for"], "owner");
}

#[test]
fn a_dead_orchestrator_is_started_again_and_told_where_things_stand() {
    let lab = Lab::new();
    lab.script(
        "orchestrator",
        &format!(
            "if [ $TURN = 2 ]; then kill -9 $$; fi; if [ $TURN = 3 ]; then nightcrew task accept a; fi\n{}",
            crate::run::ORCHESTRATOR
        ),
    );
    lab.ok(&["run", "--plan", &lab.plan_file(&["a"])]);
    has(
        lab.turn("orchestrator", 3),
        &["You are the Orchestrator", "a: in_review, with worker-1", "cut short", "> Task a is reported done"],
    );
}

#[test]
fn a_silent_worker_is_reported_to_its_parent_once_and_a_silent_orchestrator_to_the_owner() {
    let lab = Lab::with("[timeouts]\nstall = \"1s\"");
    lab.script("a", "await never");
    lab.script("orchestrator", "case $TURN in 1) nightcrew plan approve; nightcrew task dispatch a;; *) if grep -q '] stalled from' \"$MESSAGE\"; then await never; fi;; esac");
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    has(lab.turn("orchestrator", 2), &["worker-1 has shown no sign of life for 1s", "nightcrew task respawn a"]);
    let notice =
        until("the Orchestrator stalls", || lab.notices().pop().filter(|_| lab.tab("orchestrator")["queued"] == 0));
    has(text(&notice["text"]), &["orchestrator has shown no sign of life"]);
    lab.ok(&["daemon", "restart"]);
    lab.ok(&["notice", "answer", text(&notice["id"]), "restart"]);
    has(lab.turn("orchestrator", 3), &["cut short"]);
    assert_eq!(lab.events("tab_stalled").iter().filter(|event| event["tab"] == "worker-1").count(), 1);
}

#[test]
fn why_gives_a_deadline_or_a_person_for_everything_that_is_unfinished() {
    let lab = Lab::new();
    lab.script("a", "await never");
    lab.lead(&["a", "b", "c\nneeds = [\"a\"]", "d"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    lab.await_status("b", "in_review");
    lab.await_tab("worker-1", "working");
    let waits = lab.ok(&["why"]);
    let seen: Vec<_> = list(&waits)
        .iter()
        .map(|wait| (text(&wait["task"]), wait["until"].is_string(), wait["waits_for"].as_str()))
        .collect();
    assert_eq!(
        seen,
        [("a", true, None), ("b", false, Some("owner")), ("c", false, Some("owner")), ("d", false, Some("owner"))]
    );
    has(lab.words(&["why", "d"]), &["crew d waits for you", "nightcrew task dispatch d"]);
}

#[test]
fn time_without_a_daemon_counts_toward_no_deadline() {
    let lab = Lab::with("[timeouts]\nlull = \"1h\"");
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.await_rest("orchestrator");
    let deadline = || text(&lab.ok(&["why"])[0]["until"]).parse::<jiff::Timestamp>().unwrap();
    let before = until("the lull begins", || lab.ok(&["why"])[0]["until"].is_string().then(deadline));
    lab.ok(&["daemon", "stop"]);
    let (stopped, away) = (jiff::Timestamp::now(), jiff::SignedDuration::from_secs(2));
    until("the date has moved on", || (jiff::Timestamp::now().duration_since(stopped) > away).then_some(()));
    assert!(deadline().duration_since(before) > away / 2);
}

#[test]
fn a_forgetful_worker_is_shown_the_bounce_that_a_reboot_cut_short() {
    let lab = Lab::new();
    lab.script("a", "[ $TURN != 2 ] || await never; commit a.txt $TURN; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    lab.ok(&["task", "bounce", "a", "--reason", "too short", "--evidence", "one line"]);
    lab.await_event("message_delivered", 2);
    lab.turn("a", 2);
    lab.reboot();
    lab.ok(&["daemon", "start"]);
    has(lab.turn("a", 3), &["brief from host", "bounce by owner:", "> Reason: too short"]);
}

#[test]
fn the_report_of_a_worker_that_dies_before_its_turn_ends_is_kept_for_its_respawn() {
    let lab = Lab::new();
    lab.script("a", "[ $TURN != 1 ] || { commit a.txt; finish; kill -9 $$; }");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(lab.await_inbox("worker_lost"), &["Its report is kept"]);
    assert_eq!(lab.task("a")["claim"]["summary"], "finished a");
    lab.ok(&["task", "respawn", "a"]);
    assert_eq!(
        (lab.await_status("a", "in_review")["report"]["summary"].take(), lab.turns("a")),
        (json!("finished a"), 2)
    );
}

#[test]
fn a_holder_that_has_frozen_is_a_stall_and_a_respawn_ends_it() {
    let lab = Lab::with("[timeouts]\nstall = \"1s\"");
    lab.script("a", "[ $TURN != 1 ] || { await go; kill -STOP $PPID; await never; }; commit a.txt; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let agent = lab.await_tab("worker-1", "working")["pid"].take();
    lab.mark("go");
    lab.await_inbox("stalled");
    lab.ok(&["task", "respawn", "a"]);
    lab.await_status("a", "in_review");
    assert!(!is_running(&agent));
}
