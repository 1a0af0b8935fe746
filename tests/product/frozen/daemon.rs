//! A daemon that does not answer.

use std::{fs, os::unix::net::UnixListener, process::Stdio, thread};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{await_only, held_worker};
use crate::{
    lab::{BINARY, Lab, has, is_running, signal, terminal::Terminal, text, until},
    mcp,
};

/// Runs the commands side by side. Each has to fail and to name the process.
fn assert_all_name(lab: &Lab, pid: &Value, commands: &[&[&str]]) {
    let check = |command: &[&str]| {
        let output = lab.output(command);
        assert_eq!(output.status.code(), Some(1), "{command:?}: {output:?}");
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        has(said, &[&format!("process {pid},"), "`nightcrew daemon restart`"]);
    };
    thread::scope(|scope| commands.iter().for_each(|command| _ = scope.spawn(|| check(command))));
}

#[test]
fn every_command_names_a_frozen_daemon_a_report_is_kept_and_a_restart_keeps_the_agents() {
    let (lab, agent) = held_worker(
        "commit a.txt; nightcrew --json report done --summary kept >\"$LAB/answer\"; mark reported; await end",
    );
    let (daemon, mut tools) = (lab.daemon(), mcp::Client::start(&lab, &[]));
    let dashboard = Terminal::run(&lab, "exec \"$NIGHTCREW\"");
    dashboard.await_text("? help");
    signal(&daemon, Signal::SIGSTOP);
    lab.mark("go");
    thread::scope(|scope| {
        let commands: [&[&str]; 7] = [
            &["status"],
            &["doctor"],
            &["why"],
            &["daemon", "status"],
            &["daemon", "start"],
            &["store", "check"],
            &["task", "dispatch", "b"],
        ];
        let (lab, daemon) = (&lab, &daemon);
        scope.spawn(move || assert_all_name(lab, daemon, &commands));
        let answer = tools.ask("tools/call", json!({"name": "status", "arguments": {}}));
        has(text(&answer["result"]["content"][0]["text"]), &[&format!("process {daemon},")]);
    });
    dashboard.await_text(&format!("process {daemon},"));
    lab.await_mark("reported");
    has(lab.read("answer"), &["\"spooled\":true"]);

    has(lab.words(&["daemon", "restart"]), &[&format!("process {daemon}, did not answer"), "runs as process"]);
    assert!(!is_running(&daemon) && lab.tab("worker-1")["pid"] == agent);
    lab.mark("end");
    assert_eq!(lab.await_status("a", "in_review")["report"]["summary"], "kept");
    assert_eq!((lab.events("report_stored").len(), lab.turns("a"), lab.task("b")["attempts"].take()), (1, 1, json!(0)));
    until("the dashboard follows the new daemon", || (!dashboard.text().contains("does not answer")).then_some(()));
}

#[test]
fn a_report_that_also_reaches_the_daemon_once_it_thaws_is_applied_once() {
    let (lab, _) = held_worker("commit a.txt; finish; mark reported");
    let daemon = lab.daemon();
    signal(&daemon, Signal::SIGSTOP);
    lab.mark("go");
    lab.await_mark("reported");
    signal(&daemon, Signal::SIGCONT);
    lab.await_status("a", "in_review");
    assert_eq!((lab.events("report_stored").len(), lab.inbox("report").len(), lab.daemon()), (1, 1, daemon));
}

#[test]
fn a_hook_gives_its_agent_an_answer_without_the_frozen_daemon() {
    let event = r#"{"hook_event_name": "SessionStart", "source": "compact"}"#;
    let hook = r#"nightcrew __hook "$NIGHTCREW_HOME/launches/${NIGHTCREW_TOKEN#*.}""#;
    let (lab, _) = held_worker(&format!("echo '{event}' | {hook} >\"$LAB/answer\"; mark answered; await never"));
    let daemon = lab.daemon();
    signal(&daemon, Signal::SIGSTOP);
    lab.mark("go");
    lab.await_mark("answered");
    has(lab.read("answer"), &["Your context was cut"]);
    signal(&daemon, Signal::SIGCONT);
}

#[test]
fn commands_that_wait_outlast_a_quiet_daemon_and_notice_a_frozen_one() {
    let lab = Lab::with("check = 'touch \"$LAB/marks/staged\"; sleep 4031'");
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    lab.script("c", "await never");
    ["busy", "slow"].iter().for_each(|name| _ = lab.ok(&["shell", "open", name]));
    let plan = lab.plan_file(&["c"]);
    let commands: [&[&str]; 4] = [
        &["task", "land", "--team", "crew"],
        &["shell", "run", "--team", "crew", "--wait", "busy", "sleep 4032"],
        &["events", "--follow"],
        &["run", "--name", "other", "--orchestrator", "rules", "--plan", &plan],
    ];
    let start = |command| lab.command(BINARY, command).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut waiting = commands.map(start);
    lab.await_mark("staged");
    lab.turn("c", 1);
    // This takes longer than a frozen daemon is waited for.
    lab.ok(&["shell", "run", "--team", "crew", "--wait", "slow", "sleep 22"]);
    assert!(waiting.iter_mut().all(|command| command.try_wait().unwrap().is_none()));

    let daemon = lab.daemon();
    signal(&daemon, Signal::SIGSTOP);
    for command in waiting {
        let output = command.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        has(String::from_utf8(output.stderr).unwrap(), &[&format!("process {daemon},")]);
    }
    signal(&daemon, Signal::SIGCONT);
}

#[test]
fn a_frozen_daemon_without_any_of_its_files_is_still_found_and_is_never_joined_by_a_second() {
    let (lab, agent) = held_worker("true");
    let daemon = lab.daemon();
    signal(&daemon, Signal::SIGSTOP);
    ["daemon.sock", "daemon.lock", "daemon.watch"]
        .iter()
        .for_each(|name| fs::remove_file(lab.home.join(name)).unwrap());
    fs::remove_dir_all(lab.home.join("keepers")).unwrap();
    assert_all_name(&lab, &daemon, &[&["status"], &["doctor"], &["daemon", "status"]]);
    assert_eq!(await_only(&lab, "__daemon"), daemon);

    lab.ok(&["daemon", "stop"]);
    assert!(!is_running(&daemon) && is_running(&agent));
    assert_eq!((lab.daemon(), lab.home.join("daemon.watch").exists()), (json!(null), false));
    assert_eq!(lab.tab("worker-1")["pid"], agent);
}

#[test]
fn a_daemon_that_cannot_be_resumed_is_killed() {
    let (lab, agent) = held_worker("true");
    let daemon = lab.daemon();
    // Opening a pipe that has no reader blocks the daemon's thread, whatever signals come.
    let lock = lab.home.join("daemon.lock");
    nix::unistd::mkfifo(&lock.with_extension("new"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    fs::remove_file(&lock).unwrap();
    until("the daemon hangs", || (lab.ask(None, &["status"], "").0 == 1).then_some(()));
    assert_ne!(lab.ok(&["daemon", "restart"])["pid"], daemon);
    assert!(!is_running(&daemon) && lab.tab("worker-1")["pid"] == agent);
}

#[test]
fn a_socket_on_which_nothing_answers_is_named_and_replaced() {
    let lab = Lab::new();
    let _silent = UnixListener::bind(lab.home.join("daemon.sock")).unwrap();
    assert_all_name(&lab, &json!(std::process::id()), &[&["status"], &["doctor"]]);
    assert!(lab.ok(&["daemon", "restart"])["pid"].is_u64());
}
