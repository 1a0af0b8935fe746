//! The daemon's process, its socket and its files.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::PermissionsExt,
    process::Stdio,
    thread,
};

use nightcrew_workers::socket;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::lab::{BINARY, Lab, has, is_running, list, until};

fn raw(lab: &Lab, line: &[u8]) -> Value {
    let mut stream = socket::connect(&lab.home.join("daemon.sock")).unwrap();
    // The daemon stops reading an oversized request.
    let _ = stream.write_all(&[line, b"\n"].concat());
    serde_json::from_str(&BufReader::new(stream).lines().next().unwrap().unwrap()).unwrap()
}

#[test]
fn concurrent_first_uses_start_one_daemon_whose_files_are_the_owners_alone() {
    let lab = Lab::new();
    let pids = thread::scope(|scope| {
        [(); 6].map(|()| scope.spawn(|| lab.ok(&["status"])["daemon"]["pid"].take())).map(|ask| ask.join().unwrap())
    });
    assert!(pids.iter().all(|pid| *pid == pids[0]));
    let mode = |name: &str| fs::metadata(lab.home.join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["", "daemon.sock", "store.redb", "daemon.log"].map(mode), [0o700, 0o600, 0o600, 0o600]);
}

#[test]
fn malformed_oversized_and_stalled_clients_harm_no_other() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let pid = lab.ok(&["status"])["daemon"]["pid"].take();
    let _stalled: Vec<_> = (0..300).map(|_| socket::connect(&lab.home.join("daemon.sock")).unwrap()).collect();
    let cases: [(&[u8], &str); 5] = [
        (b"\xff\x00 nonsense", "bad_request"),
        (br#"{"version":1,"id":"x","request":{"name":"drop_tables"}}"#, "bad_request"),
        (br#"{"version":1,"id":"","request":{"name":"status"}}"#, "bad_request"),
        (br#"{"version":2}"#, "version_mismatch"),
        (&vec![b' '; 17 << 20], "too_large"),
    ];
    cases.iter().for_each(|(line, code)| assert_eq!(raw(&lab, line)["Err"]["code"], *code));
    // Arbitrary bytes, put anywhere into a call that only reads.
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() });
    let answers = |(at, noise): (proptest::sample::Index, Vec<u8>)| {
        let mut call =
            br#"{"version":1,"id":"x","team":"crew","request":{"name":"task_show","with":{"id":"a"}}}"#.to_vec();
        let at = at.index(call.len());
        call.splice(at..at, noise.into_iter().take(4));
        let reply = raw(&lab, &call);
        proptest::prop_assert!(
            reply["Ok"]["id"] == "a" || reply["Err"]["code"].as_str().is_some_and(|code| code != "internal")
        );
        Ok(())
    };
    runner.run(&proptest::arbitrary::any::<(proptest::sample::Index, Vec<u8>)>(), answers).unwrap();
    lab.work_and_accept(&["a"]);
    assert_eq!(lab.ok(&["status"])["daemon"]["pid"], pid);
}

#[test]
fn a_request_that_is_made_again_under_its_id_acts_once() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let call = json!({"version": 1, "id": "once", "team": "crew", "request": {"name": "send", "with": {"to": "owner", "text": "hi"}}});
    let first = raw(&lab, call.to_string().as_bytes());
    lab.ok(&["daemon", "stop"]);
    lab.ok(&["daemon", "start"]);
    assert_eq!((raw(&lab, call.to_string().as_bytes()), lab.inbox("message").len()), (first, 1));
}

#[test]
fn stop_leaves_tabs_running_and_stop_all_ends_them() {
    let lab = Lab::new();
    lab.script("a", "await never");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let agent = lab.await_tab("worker-1", "working")["pid"].take();
    lab.ok(&["daemon", "stop"]);
    assert!(lab.ok(&["daemon", "status"])["running"] == false && is_running(&agent));
    assert_eq!(lab.tab("worker-1")["pid"], agent);
    lab.ok(&["daemon", "stop", "--all"]);
    assert!(!is_running(&agent));
}

#[test]
fn everything_leaves_when_the_state_folder_is_deleted() {
    for stop_first in [false, true] {
        let lab = Lab::new();
        lab.script("a", "await never");
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        lab.await_tab("worker-1", "working");
        if stop_first {
            lab.ok(&["daemon", "stop"]);
        }
        until("it is deleted", || fs::remove_dir_all(&lab.home).ok());
        until("no process is left", || lab.processes().is_empty().then_some(()));
    }
}

#[test]
fn a_follower_gets_every_event_once_as_one_line_each_across_a_restart() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let mut follower = lab
        .command(BINARY, &["events", "--follow", "--json", "--after", "1"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut seen = BufReader::new(follower.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(seen.next().unwrap()["seq"], 2);
    lab.ok(&["daemon", "stop"]);
    lab.work_and_accept(&["a"]);
    let all = lab.events("");
    assert_eq!(seen.take(all.len() - 2).collect::<Vec<_>>(), all[2..]);
    follower.kill().unwrap();
    follower.wait().unwrap();
}

#[test]
fn a_team_and_a_tab_actor_go_on_after_a_panic() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let pid = lab.ok(&["status"])["daemon"]["pid"].take();
    let faults = ["tab-fact", "decided-LaneReady", "stored-TaskSubmitted"]
        .map(|point| lab.write(lab.home.join("faults").join(point), "panic"));
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);

    assert!(faults.iter().all(|fault| !fault.exists()));
    assert_eq!(
        (lab.turns("a"), list(&lab.ok(&["inbox"])).len(), lab.ok(&["status"])["daemon"]["pid"].take()),
        (1, 1, pid)
    );
    has(lab.read("state folder/daemon.log"), &["restarting after a panic", "TeamActor", "TabActor"]);
}
