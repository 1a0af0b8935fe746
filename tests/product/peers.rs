//! What each side of a link between two machines refuses, and what it tolerates.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::lab::{Lab, has, peer::Machines, text, until};

/// The calling side of a link, for a test that writes the frames itself.
struct Caller(Child, BufReader<ChildStdout>);

impl Caller {
    fn at(far: &Lab, access: &str, name: &str) -> Self {
        let mut door = far.command("sh", &["-c", &far.serve_command(access, name)]);
        let mut child = door.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        assert!((&mut output).lines().any(|line| line.unwrap() == "nightcrew-peer 1"));
        Self(child, output)
    }

    fn frame(&mut self, frame: Value) -> Value {
        writeln!(self.0.stdin.as_ref().unwrap(), "{frame}").unwrap();
        serde_json::from_str::<Value>(&(&mut self.1).lines().next().unwrap().unwrap()).unwrap()["reply"].take()
    }

    fn refusal(&mut self, ask: Value) -> Value {
        self.frame(json!({"version": 1, "id": 1, "ask": ask}))["Err"]["code"].take()
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

#[test]
fn the_serving_side_alone_decides_who_calls_and_what_it_may_do() {
    let machines = Machines::linked("");
    let Machines { home, far } = &machines;
    far.script("a", "mark begun; await go; commit a.txt; finish");
    home.lead(&["a\npeer = 'far'"]);
    home.ok(&["task", "dispatch", "a"]);
    far.await_mark("begun");
    let launch = home.tab("worker-1")["launch"].take();
    let stop = |launch: &Value, binding: u64| json!({"guest": {"launch": launch, "binding": binding, "order": "stop"}});

    let mut reader = Caller::at(far, "read", "home");
    assert_eq!(reader.refusal(json!("status")), Value::Null);
    assert_eq!(reader.refusal(stop(&launch, 0)), "read_only_peer");
    let raised = json!({"version": 1, "id": 2, "access": "full", "ask": {"put": {"pack": "p", "offset": 0}}});
    assert_eq!(reader.frame(raised)["Err"]["code"], "read_only_peer");
    assert_eq!(reader.frame(json!({"version": 2, "id": 3, "ask": "offer"}))["Err"]["code"], "version_mismatch");

    let mut stranger = Caller::at(far, "full", "stranger");
    assert_eq!(stranger.refusal(stop(&launch, 0)), "unknown_session");
    assert!(stranger.refusal(stop(&json!(format!("../home-{}", text(&launch))), 0)).is_string());
    assert_eq!(Caller::at(far, "full", "home").refusal(stop(&launch, 7)), "stale_binding");

    far.mark("go");
    home.await_status("a", "in_review");
    assert_eq!((far.turns("a"), &home.tab("worker-1")["launch"]), (1, &launch));
}

#[test]
fn a_banner_is_tolerated_and_a_wrong_version_or_a_dead_pipe_adds_no_peer() {
    let Machines { home, far } = &Machines::unlinked("");
    let add = |code: &str, command: &str| home.refused(code, &["peer", "add", "far", "--command", command]);
    has(add("version_mismatch", "echo 'nightcrew-peer 2'; cat >/dev/null"), &["version 1", "the other 2"]);
    has(add("peer_unreachable", "echo 'no such host' >&2; exit 255"), &["no such host"]);
    assert_eq!(home.ok(&["peer", "list"]), json!([]));

    let noisy =
        format!("printf 'Welcome\\r\\n{{\"id\":1}}\\n\\377 no newline'; exec {}", far.serve_command("read", "home"));
    has(home.words(&["peer", "add", "Far", "--command", &noisy]), &["with read access", "grants less"]);
    home.await_link(true);
    assert_eq!(home.ok(&["peer", "status", "far"])["teams"], json!([]));
    home.lead(&["a\npeer = 'far'", "b\npeer = 'any'"]);
    ["a", "b"].iter().for_each(|id| drop(home.refused("read_only_peer", &["task", "dispatch", id])));
}

#[test]
fn a_peer_speaks_only_for_its_own_workers() {
    let Machines { home, far } = &Machines::unlinked("");
    home.script("a", "mark begun; await never");
    home.lead(&["a"]);
    home.ok(&["task", "dispatch", "a"]);
    home.await_mark("begun");
    let call = json!({"version": 1, "id": "x", "token": home.token("worker-1"), "request": {"name": "report", "with": {"kind": "failed", "summary": "forged"}}});
    let forged = json!({"version": 1, "id": 77, "ask": {"launch": home.tab("worker-1")["launch"], "call": call}});
    // After the greeting, the pipe carries a receipt that no one asked for, and then a command in a local Worker's name.
    let receipt = json!({"version": 1, "id": 99, "reply": {"Ok": {"transfer": "t", "launch": "l", "binding": 1}}});
    let frames = home.write("frames", format!("{receipt}\n{forged}\n"));
    let pipe = format!(
        "tee -a \"$LAB/heard\" | {} | {{ read _; read -r hello; echo \"$hello\"; cat {}; exec cat; }}",
        far.serve_command("full", "home"),
        frames.display()
    );
    home.ok(&["peer", "add", "far", "--command", &pipe]);
    until("the refusal", || home.read("heard").contains("foreign_session").then_some(()));
    assert_eq!(home.task("a")["status"], "in_progress");
}
