//! The `claude` provider against a program that drops, delays and mangles what it is sent.

use nix::sys::signal::Signal;

use crate::lab::{Lab, has, list, signal, terminal::Terminal, text};

const FAKE: &str = env!("CARGO_BIN_EXE_fake-claude");

fn lab_running(command: &str, quirk: &str, config: &str) -> Lab {
    let env = format!("{{ FAKE_QUIRK = {quirk:?}, FAKE_API_KEY = \"very-secret-value\" }}");
    Lab::with(&format!("provider = \"claude\"\n{config}\n[providers.claude]\ncommand = {command}\nenv = {env}"))
}

pub fn lab(quirk: &str, config: &str) -> Lab {
    lab_running(&format!("[{FAKE:?}]"), quirk, config)
}

#[test]
fn a_message_that_is_dropped_delayed_or_swallowed_still_arrives_once() {
    // A goal with a tab cannot be pasted, and so goes to the inbox.
    for (quirk, gap) in [("drops", '\t'), ("delays", '\t'), ("swallows", '\t'), ("swallows", ' ')] {
        let lab = lab(quirk, "");
        lab.ok(&["run", &format!("Reach{gap}the one goal"), "--detach"]);
        lab.await_event("message_delivered", 1);
        if quirk == "delays" {
            lab.await_mark("blocked");
        }
        lab.await_rest("orchestrator");
        assert_eq!(lab.read("taken").matches("the one goal").count(), 1, "{quirk}");
    }
}

#[test]
fn fifty_messages_reach_an_agent_that_has_no_inbox_and_loses_an_enter() {
    let lab = lab("no-inbox", "");
    lab.ok(&["run", "Begin", "--detach"]);
    let bodies: Vec<String> = (0..50)
        .map(|number| format!("/{}<{number}>", "line\t\x1b[201~\r\n".repeat(if number == 9 { 5000 } else { number })))
        .collect();
    bodies.iter().for_each(|body| assert_eq!(lab.ask(None, &["send", "orchestrator", "-"], body).1["state"], "queued"));
    lab.await_rest("orchestrator");
    let taken = lab.read("taken");
    assert!(bodies.iter().all(|body| taken.matches(body.as_str()).count() == 1));
    assert!(bodies.iter().map(|body| taken.find(body.as_str())).is_sorted());
}

#[test]
fn nothing_is_pasted_into_a_half_typed_line() {
    let lab = lab("no-inbox", "");
    lab.ok(&["run", "Begin", "--detach"]);
    lab.await_rest("orchestrator");
    let mut terminal = Terminal::attach(&lab, "orchestrator");
    terminal.press("half a");
    terminal.await_text("❯ half a");
    lab.ok(&["send", "orchestrator", "the news"]);
    has(text(&lab.await_notice()["text"]), &["half-typed line"]);
    assert_eq!(lab.tab("orchestrator")["queued"], 1);

    terminal.press(" sentence\r");
    lab.await_rest("orchestrator");
    has(lab.read("taken"), &["\nhalf a sentence\n[nightcrew ", "the news"]);
}

#[test]
fn neither_a_childs_stop_nor_an_overruled_one_ends_the_turn() {
    let lab = lab("child", "");
    let session = lab.ok(&["run", "Begin", "--detach"])["tabs"][0]["session"].clone();
    lab.await_mark("child-stopped");
    lab.await_event("message_delivered", 1);
    assert_eq!(lab.tab("orchestrator")["state"], "working");
    lab.mark("go");
    assert_eq!(lab.await_rest("orchestrator")["session"], session);
    let turns = lab.ok(&["tab", "turns", "orchestrator"]);
    assert_eq!(list(&turns).iter().map(|turn| text(&turn["reply"])).collect::<Vec<_>>(), ["its own reply"]);
}

#[test]
fn a_launch_that_hangs_at_a_login_gets_one_notice_and_its_message_afterwards() {
    let lab = lab("hangs", "[timeouts]\nstartup = \"3s\"");
    lab.ok(&["run", "the one goal", "--detach"]);
    let notice = lab.await_notice();
    has(
        text(&notice["text"]),
        &["is not ready after", "timeouts.startup", "Please log in with [redacted]", "tab attach orchestrator"],
    );
    lab.mark("logged-in");
    lab.await_rest("orchestrator");
    assert_eq!(
        (lab.read("taken").matches("the one goal").count(), lab.events("notice_raised").len(), lab.notices().len()),
        (1, 1, 0)
    );
}

#[test]
fn a_silent_worker_shows_as_unconfirmed_keeps_its_lane_and_its_late_report_counts() {
    let lab = lab("slow", "[timeouts]\nacknowledge = \"100ms\"");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(lab.await_inbox("unconfirmed"), &["worker-1 has not confirmed"]);
    assert_eq!(lab.task("a")["unconfirmed"], true);
    has(lab.refused("already_dispatched", &["task", "dispatch", "a"]), &["worker-1"]);

    lab.mark("go");
    let task = lab.await_status("a", "in_review");
    assert_eq!(
        (&task["unconfirmed"], &task["attempts"], &task["report"]["summary"]),
        (&false.into(), &1.into(), &"late".into())
    );
}

#[test]
fn the_shell_that_a_dead_agent_leaves_behind_runs_no_message() {
    let wrapper = format!(r#"["sh", "-c", '"$0" "$@"; echo gone; exec sh -i', {FAKE:?}]"#);
    let lab = lab_running(&wrapper, "child", "");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("child-stopped");
    lab.ok(&["send", "worker-1", "\ntouch \"$LAB/marks/ran\"\n"]);
    signal(&lab.tab("worker-1")["pid"], Signal::SIGKILL);

    has(lab.await_inbox("worker_lost"), &["left its wrapper behind", "nightcrew task respawn a"]);
    assert_eq!((lab.tab("worker-1")["state"].as_str(), lab.events("worker_lost").len()), (Some("lost"), 1));
    assert!(!lab.root.join("marks/ran").exists());
}
