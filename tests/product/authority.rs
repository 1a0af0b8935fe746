//! The daemon works out who is calling. The core's tests have the table of roles and requests.

use crate::lab::{BINARY, Lab, has, terminal::Terminal, until};

#[test]
fn a_process_in_a_tab_does_not_become_the_owner_by_shedding_its_environment_or_its_parent() {
    let lab = Lab::new();
    let bare = format!("env -i NIGHTCREW_HOME=\"$NIGHTCREW_HOME\" {BINARY} --json --team crew");
    let script = format!(
        "{bare} task complete a --note mine >\"$LAB/bare\"
         NIGHTCREW_ROLE=orchestrator NIGHTCREW_TOKEN= nightcrew --json task complete a --note mine >\"$LAB/claimed\"
         nightcrew --json run more --detach >\"$LAB/run\"
         (setsid sh -c 'until [ -e \"$LAB/marks/orphaned\" ]; do sleep 0.02; done; {bare} daemon stop >\"$LAB/orphan\"; touch \"$LAB/marks/tried\"' &)
         mark orphaned; await tried; await never"
    );
    lab.script("a", &script);
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("tried");
    for (file, code) in
        [("bare", "not_orchestrator"), ("claimed", "not_orchestrator"), ("run", "not_owner"), ("orphan", "not_owner")]
    {
        has(lab.read(file), &[code]);
    }
    assert_eq!(lab.task("a")["status"], "in_progress");
}

#[test]
fn a_gate_or_a_git_hook_acts_for_no_one() {
    let lab = Lab::new();
    let call = format!("{BINARY} --json --team crew task cancel b");
    let hook = lab.write("my repo/.git/hooks/post-checkout", format!("#!/bin/sh\n{call} >\"$LAB/hook\"\ntrue"));
    std::fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    lab.lead(&[&format!("a\ntest = '{call} >\"$LAB/gate\"; true'"), "b"]);
    lab.work_and_accept(&["a"]);
    ["hook", "gate"].iter().for_each(|file| has(lab.read(file), &["not_a_member"]));
    assert_eq!(lab.task("b")["status"], "pending");
}

#[test]
fn another_team_an_ended_launch_and_a_superseded_attempt_are_refused_and_change_nothing() {
    let lab = Lab::new();
    lab.script("a", "await never");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_tab("worker-1", "working");
    let (first, report) = (lab.token("worker-1"), ["report", "done", "--summary", "stale"]);
    lab.ok(&["task", "respawn", "a"]);
    lab.refused_as(Some(&first), "launch_ended", &report);
    lab.turn("a", 2);
    let second = lab.token("worker-1");
    lab.ok(&["task", "block", "a", "--reason", "start over"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.refused_as(Some(&second), "launch_ended", &report);
    lab.refused_as(Some("made.up"), "launch_ended", &["status"]);

    let third = lab.token("worker-2");
    lab.ok(&["run", "--name", "other", "--orchestrator", "owner", "--detach"]);
    lab.refused_as(Some(&third), "wrong_team", &["send", "owner", "hello", "--team", "other"]);
    lab.refused_as(Some(&third), "wrong_team", &["status", "--team", "other"]);
    assert_eq!(lab.ask(Some(&third), &["status"], "").1["teams"].as_array().unwrap().len(), 1);
    assert!(lab.events("report_stored").is_empty());
}

#[test]
fn an_agent_cannot_type_into_another_tab() {
    let lab = Lab::new();
    lab.script("a", "await never");
    lab.script("b", "await attached; nightcrew tab attach worker-1 </dev/tty >/dev/tty; echo exit $?; await never");
    lab.lead(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    ["worker-1", "worker-2"].iter().for_each(|tab| drop(lab.await_tab(tab, "working")));
    let _owner = Terminal::attach(&lab, "worker-1");
    lab.mark("attached");
    has(
        until("the refusal", || Some(lab.screen("worker-2")).filter(|screen| screen.contains("exit"))),
        &["only the owner", "exit 1"],
    );
}
