//! A failure on a denial is no Worker's fault, and the owner is told what would allow it.

use std::{net::TcpListener, os::unix::net::UnixListener};

use super::{ATTEMPT, confined};
use crate::lab::{Lab, assert_no_setback, has, red, text};

/// The setting that the notice names is put in the config, after which the task lands.
fn the_notice_has_the_cure(lab: &Lab, task: &str, expected: &str) {
    lab.rule(&[task]);
    let notice = text(&lab.await_notice()["text"]).to_owned();
    has(&notice, &["The sandbox is in the way", &format!("{expected} under [sandbox]"), "state folder/config.toml"]);
    has(lab.words(&["why"]), &["the sandbox refused"]);
    lab.confine(expected);
    lab.ok(&["config", "reload"]);
    lab.await_event("plan_completed", 1);
    assert_no_setback(lab, &["a"]);
}

fn gate(command: &str) -> String {
    format!("a\ntest = {:?}", format!("{command} && test -f a.txt"))
}

#[test]
fn a_gate_that_writes_elsewhere() {
    let lab = confined("");
    lab.write("owner/.cache/tool/db", "");
    the_notice_has_the_cure(
        &lab,
        &gate("echo >~/.cache/tool/db"),
        &format!("write = [{:?}]", lab.root.join("owner/.cache/tool")),
    );
}

#[test]
fn no_setting_is_offered_for_gits_folder_and_none_that_hide_would_outweigh() {
    for (command, advice) in
        [("git config a.b c", "no setting allows that safely"), ("cat ~/private", "taking it out of hide")]
    {
        let lab = confined("hide = ['~/private']");
        lab.write("owner/private", "");
        lab.rule(&[&gate(command)]);
        assert!(!lab.notice_text(advice).contains(" = ["));
    }
}

#[test]
fn a_setup_that_reads_a_login() {
    let lab = Lab::with("setup = 'cat ~/.netrc'");
    lab.confine("");
    the_notice_has_the_cure(&lab, "a", &format!("read = [{:?}]", lab.write("owner/.netrc", "")));
}

#[test]
fn a_check_that_needs_a_secret_variable() {
    let mut lab = Lab::with("check = 'sh -uc \"echo \\$SHOP_API_KEY\"'");
    lab.env.insert("SHOP_API_KEY".into(), "a-long-secret-value".into());
    lab.confine("");
    the_notice_has_the_cure(&lab, "a", "keep_env = [\"SHOP_API_KEY\"]");
}

#[test]
fn a_gate_that_uses_a_socket() {
    let lab = confined("");
    let path = lab.root.join("database.sock");
    let _server = UnixListener::bind(&path).unwrap();
    the_notice_has_the_cure(
        &lab,
        &gate(&format!("{ATTEMPT} unix \"$LAB/database.sock\"")),
        &format!("write = [{path:?}]"),
    );
}

#[test]
fn a_gate_that_reaches_a_host() {
    let server = TcpListener::bind("127.0.0.2:0").unwrap();
    let address = server.local_addr().unwrap();
    the_notice_has_the_cure(
        &confined("network = []"),
        &gate(&format!("{ATTEMPT} tcp {address}")),
        &format!("network = [\"{address}\"]"),
    );
}

#[test]
fn a_hook_of_the_hosts_merge() {
    let lab = confined("");
    crate::git::hook(&lab, "commit-msg", "case $PWD in */stage) mkdir -p ~/.cache/hooks;; esac");
    lab.write("owner/.cache/.keep", "");
    the_notice_has_the_cure(&lab, "a", &format!("write = [{:?}]", lab.root.join("owner/.cache/hooks")));
}

#[test]
fn a_test_that_fails_for_its_own_reason_is_the_workers_whatever_was_refused_on_the_way() {
    let lab = confined("");
    lab.lead(&[&gate("echo 2>/dev/null >~/optional; echo expected 42; false")]);
    lab.ok(&["task", "dispatch", "a"]);
    has(lab.turn("a", 1), &["a is written"]);
    has(lab.turn("a", 2), &["expected 42", "it may not matter, but the sandbox refused writing"]);
    assert_eq!((red(&lab.await_status("a", "in_review")).len(), lab.events("task_held_up").len()), (1, 0));
}

#[test]
fn a_command_task_says_what_it_was_refused() {
    let lab = confined("");
    lab.lead(&["a\nrun = 'echo >~/report'"]);
    lab.ok(&["task", "dispatch", "a"]);
    let expected = format!("write = [{:?}]", lab.root.join("owner/report"));
    crate::lab::until("the task says so", || lab.words(&["task", "show", "a"]).contains(&expected).then_some(()));
}
