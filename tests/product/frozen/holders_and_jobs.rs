//! A holder or a job runner that is frozen.

use nix::sys::signal::Signal;

use super::{await_only, held_worker, running};
use crate::lab::{Lab, detached, has, red, signal, until};

/// A child that has left its parent's session, and ignores every polite signal.
fn stubborn() -> String {
    format!(r#"trap "" TERM HUP; ({} sleep 4033 &)"#, detached())
}

fn await_end_of_tree(lab: &Lab) {
    until("the tree has ended", || running(lab, "4033").is_empty().then_some(()));
}

#[test]
fn a_gate_times_out_and_its_tree_ends_although_its_runner_is_frozen() {
    let lab = Lab::with("[retries]\ngate = 0\n[timeouts]\ngate = \"2s\"");
    let freeze = "[ -e a.txt ] && kill -STOP $PPID; sleep 4033";
    lab.lead(&[&format!("a\ntest = '{}; {freeze}'", stubborn())]);
    lab.ok(&["task", "dispatch", "a"]);
    has(&red(&lab.await_status("a", "in_review"))[0], &["timed out after 2s"]);
    await_end_of_tree(&lab);
}

#[test]
fn a_frozen_job_runner_does_not_outlive_its_daemon() {
    for is_crash in [false, true] {
        let lab = Lab::new();
        // An earlier clean stop says nothing about a later crash.
        lab.ok(&["daemon", "start"]);
        lab.ok(&["daemon", "stop"]);
        let first_time = format!("{}; kill -STOP $PPID; touch \"$LAB/marks/frozen\"; sleep 4033", stubborn());
        lab.lead(&[&format!("a\ntest = '[ -e \"$LAB/marks/frozen\" ] || {{ {first_time}; }}'")]);
        lab.ok(&["task", "dispatch", "a"]);
        lab.await_mark("frozen");
        if is_crash {
            signal(&lab.daemon(), Signal::SIGKILL);
        } else {
            lab.ok(&["daemon", "stop"]);
        }
        await_end_of_tree(&lab);
        assert_eq!(lab.await_status("a", "in_review")["detail"], "checks are green");
    }
}

#[test]
fn a_frozen_holder_is_named_holds_up_nothing_else_and_is_ended_with_its_tree() {
    for command in [&["tab", "close", "worker-1", "--yes"][..], &["daemon", "stop", "--all"]] {
        let (lab, _) = held_worker(&format!("{}; mark detached; await never", stubborn()));
        lab.mark("go");
        lab.await_mark("detached");
        let holder = await_only(&lab, "__holder");
        signal(&holder, Signal::SIGSTOP);
        has(lab.refused("tab_not_running", &["tab", "read", "worker-1"]), &[&format!("process {holder},")]);
        has(lab.words(&["doctor"]), &["a tab is frozen", &format!("process {holder},")]);
        lab.ok(&["daemon", "restart"]);
        lab.work_and_accept(&["b"]);
        lab.ok(command);
        await_end_of_tree(&lab);
        until("the holder is gone", || (!running(&lab, "__holder").contains(&holder)).then_some(()));
    }
}
