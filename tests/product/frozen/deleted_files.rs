//! Sockets, locks and launch files that are deleted while their processes run.

use std::{fs, path::Path};

use nix::sys::signal::Signal;

use super::{await_only, held_worker};
use crate::lab::{Lab, has, is_running, signal, text, until};

fn delete(path: &Path) {
    until("it is deleted", || if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.ok());
}

/// The Worker's report arrives, and it takes a second message, both in its first launch.
#[track_caller]
fn assert_work_goes_on(lab: &Lab) {
    lab.mark("go");
    assert_eq!(lab.await_status("a", "in_review")["report"]["summary"], "finished a");
    lab.ok(&["send", "worker-1", "once more"]);
    has(lab.turn("a", 2), &["once more"]);
    assert_eq!((lab.events("tab_launched").len(), lab.events("report_stored").len()), (1, 1));
}

const WORK: &str = "[ $TURN != 1 ] || { commit a.txt; finish; }";

#[test]
fn the_daemon_puts_its_files_back_and_stays_the_only_one() {
    let (lab, agent) = held_worker(WORK);
    let daemon = lab.daemon();
    for name in ["daemon.lock", "daemon.sock", "daemon.watch", "keepers", "store.count", "store.format", "backups"] {
        delete(&lab.home.join(name));
        assert_eq!(lab.ok(&["status"])["daemon"]["pid"], daemon, "{name}");
        until(name, || lab.home.join(name).exists().then_some(()));
    }
    assert!(await_only(&lab, "__daemon") == daemon && is_running(&agent));
    assert_work_goes_on(&lab);

    signal(&daemon, Signal::SIGKILL);
    until("the daemon is restarted after a crash", || Some(lab.daemon()).filter(|pid| pid.is_u64() && *pid != daemon));
}

#[test]
fn stop_and_restart_reach_a_daemon_that_has_just_lost_its_socket_and_its_lock() {
    let (lab, agent) = held_worker(WORK);
    for command in ["restart", "stop"] {
        let daemon = lab.daemon();
        ["daemon.sock", "daemon.lock"].iter().for_each(|name| delete(&lab.home.join(name)));
        lab.ok(&["daemon", command]);
        until("the daemon has gone", || (!is_running(&daemon)).then_some(()));
    }
    assert_eq!(lab.tab("worker-1")["pid"], agent);
}

#[test]
fn no_file_of_a_launch_is_needed_to_keep_its_agent() {
    for name in ["holder.sock", "holder.lock", "journal", "scratch", ".", "..", "../../keepers"] {
        for is_daemon_stopped in [false, true] {
            let (lab, agent) = held_worker(WORK);
            let launch = lab.home.join("launches").join(text(&lab.tab("worker-1")["launch"]));
            if is_daemon_stopped {
                lab.ok(&["daemon", "stop"]);
            }
            delete(&launch.join(name).canonicalize().unwrap());
            assert_eq!(lab.tab("worker-1")["pid"], agent, "{name}");
            assert_work_goes_on(&lab);
            lab.screen("worker-1");
        }
    }
}

#[test]
fn a_report_is_kept_without_a_daemon_and_without_the_launchs_files() {
    let (lab, _) = held_worker("commit a.txt; finish && mark reported");
    lab.ok(&["daemon", "stop"]);
    ["launches", "keepers"].iter().for_each(|name| delete(&lab.home.join(name)));
    lab.mark("go");
    lab.await_mark("reported");
    assert_eq!(lab.await_status("a", "in_review")["report"]["summary"], "finished a");
}

#[test]
fn an_agent_does_not_become_the_owner_when_the_files_that_identify_it_are_gone() {
    let (lab, _) =
        held_worker("env -u NIGHTCREW_TOKEN nightcrew --json daemon stop >\"$LAB/answer\"; mark tried; await never");
    lab.ok(&["daemon", "stop"]);
    delete(&lab.home.join("keepers"));
    lab.mark("go");
    lab.await_mark("tried");
    has(lab.read("answer"), &["not_owner"]);
}

#[test]
fn stop_all_ends_an_agent_whose_launch_folder_is_gone() {
    let (lab, agent) = held_worker("true");
    delete(&lab.home.join("launches"));
    lab.ok(&["daemon", "stop", "--all"]);
    assert!(!is_running(&agent));
}

#[test]
fn everything_leaves_when_the_state_folder_is_emptied_or_replaced() {
    for is_replaced in [false, true] {
        let (lab, _) = held_worker("true");
        let daemon = lab.daemon();
        signal(&daemon, Signal::SIGSTOP);
        if is_replaced {
            delete(&lab.home);
            lab.configure("");
            assert_ne!(lab.ok(&["status"])["daemon"]["pid"], daemon);
        } else {
            lab.home.read_dir().unwrap().for_each(|entry| delete(&entry.unwrap().path()));
        }
        signal(&daemon, Signal::SIGCONT);
        let left = if is_replaced { 2 } else { 0 };
        until("only a new daemon and its sentinel are left", || (lab.processes().len() == left).then_some(()));
        assert_eq!(lab.daemon().is_u64(), is_replaced);
    }
}
