//! The daemon is killed, stopped or replaced while agents work.

use std::{fs, os::unix::fs::PermissionsExt, thread};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::{
    lab::{BINARY, Lab, has, is_running, list, signal, text, until},
    run::ORCHESTRATOR,
};

/// The events between a dispatch and a landing, at each of which the daemon is killed. The fault point `decided` is
/// before the commit, `stored` is between the commit and the answer, and `ran` is between an effect and the storing of
/// its result.
const EVENTS: [&str; 17] = [
    "TaskDispatched",
    "LaneReady",
    "TabLaunched",
    "TabReady",
    "TurnStarted",
    "TaskAcknowledged",
    "ReportStored",
    "TurnEnded",
    "TaskSubmitted",
    "MessageDelivered",
    "TaskAccepted",
    "WaveStarted",
    "TaskLanded",
    "TabClosed",
    "LaneRemoved",
    "ReleaseGate",
    "PlanCompleted",
];
const EFFECTS: [&str; 10] = [
    "prepare_lane",
    "launch",
    "deliver",
    "check_lane",
    "stage",
    "advance",
    "stop",
    "remove_lane",
    "release_gate",
    "remove_stage",
];

fn run_with_a_kill_at(point: &str) {
    let lab = Lab::with("release_gate = 'true'");
    // The Orchestrator's first turn sets the fault, so that it hits the Worker and not the Orchestrator's own start.
    lab.script("orchestrator", &format!("if [ $TURN = 1 ]; then mark ready; await armed; fi\n{ORCHESTRATOR}"));
    let first = lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.await_mark("ready");
    lab.await_event("message_delivered", 1);
    let daemon = lab.daemon();
    let fault = lab.write(lab.home.join("faults").join(point), "kill");
    lab.mark("armed");

    // No command of the owner's is run until a holder has brought the daemon back.
    until(point, || (!fault.exists() && !is_running(&daemon)).then_some(()));
    until("a holder starts the daemon", || lab.daemon().as_u64());
    lab.await_event("plan_completed", 1);
    lab.await_rest("orchestrator");

    let count = |kind: &str| lab.events(kind).len();
    assert_eq!(
        lab.git(&["log", "--format=%s", "--topo-order"]),
        "Merge task a into main: a\nWrite a.txt\nOwner writes README",
        "{point}"
    );
    assert_eq!((lab.turns("a"), lab.turn("a", 1).matches("] brief from host").count()), (1, 1), "{point}");
    let heard: String = (1..=lab.turns("orchestrator")).map(|turn| lab.turn("orchestrator", turn)).collect();
    assert_eq!(
        (heard.matches("] report from worker-1").count(), count("report_stored"), count("task_landed")),
        (1, 1, 1),
        "{point}"
    );
    assert_eq!(
        (count("tab_launched"), &lab.tab("orchestrator")["launch"]),
        (2, &first["tabs"][0]["launch"]),
        "{point}"
    );
    assert_eq!(
        (lab.git(&["worktree", "list"]).lines().count(), lab.git(&["status", "--porcelain"]).len()),
        (1, 0),
        "{point}"
    );
    until("only the daemon, its sentinel and the Orchestrator's holder are left", || {
        (lab.processes().len() == 3).then_some(())
    });
}

#[test]
fn a_kill_at_any_point_from_dispatch_to_land_ends_in_the_same_result() {
    let points = EVENTS.iter().flat_map(|event| ["decided", "stored"].map(|when| format!("{when}-{event}")));
    let points: Vec<String> = points.chain(EFFECTS.map(|effect| format!("ran-{effect}"))).collect();
    thread::scope(|scope| {
        points.chunks(15).for_each(|part| _ = scope.spawn(|| part.iter().for_each(|point| run_with_a_kill_at(point))))
    });
}

fn held_worker(script: &str) -> (Lab, Value) {
    let lab = Lab::new();
    lab.script("a", &format!("await go; {script}"));
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let agent = lab.await_tab("worker-1", "working")["pid"].take();
    (lab, agent)
}

#[test]
fn a_report_and_a_turns_end_made_while_the_daemon_is_stopped_are_applied_once_and_nothing_starts_it() {
    let (lab, agent) = held_worker(
        "commit a.txt; nightcrew --json report done --summary offline >\"$LAB/answer\"; nightcrew daemon stop; mark reported",
    );
    lab.ok(&["daemon", "stop"]);
    lab.mark("go");
    lab.await_mark("reported");
    until("the turn has ended", || (!is_running(&agent)).then_some(()));
    has(lab.read("answer"), &["\"spooled\":true"]);
    assert_eq!((lab.daemon(), lab.home.join("daemon.watch").exists()), (json!(null), false));

    assert_eq!(lab.await_status("a", "in_review")["report"]["summary"], "offline");
    lab.ok(&["daemon", "restart"]);
    assert_eq!((lab.inbox("report").len(), lab.events("report_stored").len(), lab.turns("a")), (1, 1, 1));
}

#[test]
fn a_revived_daemon_does_not_end_with_the_tab_that_started_it_and_a_stop_after_a_crash_holds() {
    let (lab, _) = held_worker("true");
    let first = lab.daemon();
    signal(&first, Signal::SIGKILL);
    let second = until("a holder starts the daemon", || Some(lab.daemon()).filter(|pid| pid.is_u64() && *pid != first));
    lab.ok(&["tab", "close", "worker-1", "--yes"]);
    lab.await_event("tab_closed", 1);
    assert_eq!(lab.daemon(), second);

    lab.ok(&["task", "dispatch", "a"]);
    lab.await_tab("worker-2", "working");
    signal(&second, Signal::SIGKILL);
    lab.ok(&["daemon", "stop"]);
    assert_eq!((lab.daemon(), lab.home.join("daemon.watch").exists()), (json!(null), false));
}

#[test]
fn restart_moves_to_a_newer_binary_while_an_agent_works() {
    let (lab, agent) = held_worker("commit a.txt; readlink \"$(command -v nightcrew)\" >\"$LAB/used\"; finish");
    let newer = lab.root.join("newer");
    assert!(lab.command("cp", &[BINARY, newer.to_str().unwrap()]).status().unwrap().success());
    assert!(lab.command(newer.to_str().unwrap(), &["daemon", "restart"]).output().unwrap().status.success());
    assert_eq!(
        (fs::read_link(format!("/proc/{}/exe", lab.daemon())).unwrap(), lab.tab("worker-1")["pid"].take()),
        (newer.clone(), agent)
    );
    lab.mark("go");
    lab.await_status("a", "in_review");
    assert_eq!(lab.read("used").trim(), newer.to_str().unwrap());
}

#[test]
#[cfg(target_os = "linux")] // A signed binary cannot be lengthened.
fn the_state_folders_copy_of_the_binary_is_replaced_only_by_one_that_differs() {
    let lab = Lab::new();
    let copy_after = |script: &str| {
        assert!(lab.command("sh", &["-ec", script, BINARY]).status().unwrap().success());
        std::os::unix::fs::MetadataExt::ino(&fs::metadata(lab.home.join("spare/nightcrew")).unwrap())
    };
    let restart_with = |name: &str, end: &str| {
        copy_after(&format!("cp \"$0\" ../{name}; echo {end} >>../{name}; ../{name} daemon restart"))
    };
    let first = restart_with("first", "a");
    assert_eq!(restart_with("same", "a"), first);
    assert_ne!(restart_with("other", "b"), first);
}

#[test]
fn a_gate_ends_with_the_daemon_that_ran_it_and_is_run_again() {
    let lab = Lab::new();
    lab.lead(&["a\ntest = 'test -e \"$LAB/marks/running\" || { touch \"$LAB/marks/running\"; sleep 4008; }'"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("running");
    signal(&lab.daemon(), Signal::SIGKILL);
    assert_eq!(lab.await_status("a", "in_review")["detail"], "checks are green");
    until("the first gate is gone", || {
        lab.processes().iter().all(|(_, command)| !command.contains("4008")).then_some(())
    });
}

#[test]
fn one_teams_actor_panics_while_another_team_completes_and_then_carries_on() {
    let lab = Lab::new();
    lab.script("orchestrator", ORCHESTRATOR);
    lab.script("a", "[ $TURN = 1 ] || { commit a.txt; finish; }");
    let fault = lab.write(lab.home.join("faults/decided-TaskCorrected"), "always panic");
    lab.ok(&["run", "--name", "hit", "--detach", "--plan", &lab.plan_file(&["a"])]);
    has(text(&lab.await_notice()["text"]), &["Team hit is parked", "hits a bug"]);
    let daemon = lab.daemon();

    assert_eq!(lab.ok(&["run", "--name", "spared", "--plan", &lab.plan_file(&["b"])])["plan"]["state"], "complete");
    assert_eq!(lab.ok(&["status"])["parked"][0]["name"], "hit");
    fs::remove_file(fault).unwrap();
    lab.await_event("plan_completed", 2);
    assert_eq!((lab.turns("a"), lab.daemon(), lab.ok(&["status"])["parked"].take()), (2, daemon, json!([])));
}

#[test]
fn install_writes_a_service_that_leaves_holders_alive_and_restart_goes_through_its_manager() {
    let lab = Lab::new();
    let [unit, agent] = ["systemd", "launchd"]
        .map(|manager| lab.read(text(&lab.ok(&["daemon", "install", "--manager", manager])["file"])));
    has(&unit, &["KillMode=process", "Restart=on-failure", "WantedBy=default.target"]);
    has(
        agent,
        &["<key>AbandonProcessGroup</key><true/>", "<key>SuccessfulExit</key><false/>", "state folder</string>"],
    );

    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=:")).unwrap();
    let manager =
        lab.write("tools/systemctl", format!("#!/bin/sh\necho \"$@\" >>\"$LAB/asked\"\n{start} >/dev/null 2>&1 &"));
    fs::set_permissions(&manager, PermissionsExt::from_mode(0o755)).unwrap();
    assert!(lab.command("sh", &[manager.to_str().unwrap(), "boot"]).status().unwrap().success());
    let first = until("the service runs", || lab.daemon().as_u64());
    assert_ne!(lab.ok(&["daemon", "restart"])["pid"], first);
    has(lab.read("asked"), &["--user restart nightcrew-"]);
    assert_eq!(list(&lab.ok(&["status"])["teams"]).len(), 0);
}

#[test]
fn a_daemon_that_crashes_while_no_tab_runs_comes_back_too() {
    let lab = Lab::with("setup = 'test -e \"$LAB/marks/setup\" || { touch \"$LAB/marks/setup\"; sleep 4012; }'");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("setup");
    signal(&lab.daemon(), Signal::SIGKILL);
    has(lab.turn("a", 1), &["brief from host"]);
}
