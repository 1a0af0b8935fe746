//! Terminals: reading, watching, attaching and closing, and launches that fail.

use std::{io::Write, os::unix::fs::PermissionsExt};

use nightcrew_workers::socket;

use crate::lab::{Lab, has, terminal::Terminal, text, until};

fn worker_running(script: &str) -> Lab {
    let lab = Lab::new();
    lab.script("a", script);
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_tab("worker-1", "working");
    lab
}

#[test]
fn attach_redraws_passes_keys_follows_resizes_and_restores_the_terminal() {
    let lab = worker_running(
        "printf '\\033[?2004hbefore attaching\\n'; while read -r line </dev/tty; do echo \"$line at $(stty size </dev/tty)\"; done",
    );
    until("it has printed", || lab.screen("worker-1").contains("before attaching").then_some(()));
    let script = "echo the shell; stty -g >../before; \"$NIGHTCREW\" tab attach worker-1; stty -g >../after; echo back";
    let mut terminal = Terminal::run(&lab, script);
    has(terminal.await_text("before attaching"), &["Ctrl-] detaches"]);
    terminal.press("one\r");
    terminal.await_text("one at 39 140");
    assert!(terminal.emulation.lock().unwrap().bracketed_paste_mode());

    terminal.resize(60, 20);
    until("the footer has moved", || {
        terminal.text().lines().nth(19).is_some_and(|line| line.contains("Ctrl-]")).then_some(())
    });
    terminal.press("two\r");
    terminal.await_text("two at 19 60");

    terminal.press("\x1d");
    let screen = terminal.await_text("back");
    assert!(
        screen.contains("the shell")
            && !screen.contains("two at")
            && !terminal.emulation.lock().unwrap().bracketed_paste_mode()
    );
    assert_eq!((lab.read("before"), &lab.tab("worker-1")["state"]), (lab.read("after"), &"working".into()));
}

#[test]
fn watch_sends_no_key_and_ends_with_the_tab() {
    let lab = worker_running("echo watched; read -r line </dev/tty; echo \"got <$line>\"; await never");
    let mut watcher = Terminal::run(&lab, "exec \"$NIGHTCREW\" tab watch worker-1");
    has(watcher.await_text("watched"), &["read-only"]);
    watcher.press("from the watcher\r");
    let mut owner = Terminal::attach(&lab, "worker-1");
    owner.press("from the owner\r");
    watcher.await_text("got <from the owner>");

    lab.ok(&["tab", "close", "worker-1", "--yes"]);
    watcher.await_text("has ended");
    has(lab.screen("worker-1"), &["got <from the owner>"]);
    lab.refused("no_terminal", &["tab", "attach", "worker-1"]);
}

#[test]
fn closing_a_tab_ends_children_that_detached_or_ignore_signals_and_no_one_else() {
    let lab = worker_running("(trap '' TERM HUP INT; setsid sleep 4005 & sleep 4006 & mark spawned); await never");
    let mut bystander = lab.command("sleep", &["4007"]).spawn().unwrap();
    let sleepers = || lab.processes().into_iter().filter(|(_, command)| command.starts_with("sleep 400")).count();
    until("all three sleep", || (sleepers() == 3).then_some(()));
    lab.ok(&["tab", "close", "worker-1", "--yes"]);
    lab.await_event("tab_closed", 1);
    assert_eq!((sleepers(), bystander.try_wait().unwrap()), (1, None));
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}

#[test]
fn a_viewer_that_stops_reading_holds_up_neither_the_agent_nor_others() {
    let lab = worker_running("await go; seq 200000; commit a.txt; finish");
    let holder = lab.home.join("launches").join(text(&lab.tab("worker-1")["launch"])).join("holder.sock");
    let view = br#"{"version":1,"ask":{"view":{"size":{"columns":999,"rows":499},"footer":"","typing":false}}}"#;
    let _stalled = [&view[..], b"not json", br#"{"version":9,"ask":"stop"}"#].map(|line| {
        let mut client = socket::connect(&holder).unwrap();
        client.write_all(&[line, b"\n"].concat()).unwrap();
        client
    });
    lab.mark("go");
    lab.await_status("a", "in_review");
    let all = text(&lab.ok(&["tab", "read", "worker-1", "--lines", "999999"])["text"]).to_owned();
    assert!(all.contains("\n200000\n") && all.lines().count() <= 10_050);
    assert!(text(&lab.ok(&["tab", "turns", "worker-1"])[0]["reply"]).starts_with("[earlier output cut]"));
}

#[test]
fn a_launch_that_dies_is_reported_with_the_wait_the_setting_and_its_bounded_redacted_output() {
    for (body, shown) in
        [("seq 900; echo bad key $API_KEY; exit 3", "bad key [redacted]"), ("exit 3", "Its output is empty.")]
    {
        let mut lab =
            Lab::with("provider = \"claude\"\n[retries]\nrestart = 0\n[providers.claude]\ncommand = [\"./agent\"]");
        lab.env.insert("API_KEY".into(), "0123456789abcdef".into());
        let program = lab.write("my repo/agent", format!("#!/bin/sh\n{body}"));
        std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        let reason = text(&lab.await_status("a", "blocked")["detail"]).to_owned();
        has(&reason, &["exited with code 3", "That was after", "timeouts.startup allows it 1m", shown]);
        if let Some((_, output)) = reason.split_once("Its last output:\n") {
            assert!(output.starts_with("[earlier output cut]") && output.chars().count() == 1200);
        }
        assert_eq!(lab.notices().len(), 1);
    }
}
