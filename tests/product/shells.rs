//! Utility shells. What every shell must do runs once for each; `.ci/isolated` has zsh and fish.

use std::{
    io::Write,
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::lab::{Lab, detached, has, list, signal, terminal::Terminal, text, until};

/// Children that detach and ignore every polite signal, under a parent that hangs.
fn stubborn() -> String {
    format!(
        "#!/bin/sh\ntrap '' TERM HUP INT\n({} sleep 4020 &)\necho hanging\n: >\"$LAB/marks/hanging\"\nsleep 4021\n",
        detached()
    )
}

fn lab_with_shell(program: &str) -> Lab {
    let lab = Lab::new();
    lab.write("owner/.bashrc", "PROMPT_COMMAND='true'\nown() { echo from the rc file; }\n");
    lab.write("owner/.zshrc", "own() { echo from the rc file }\n");
    lab.write("owner/.config/fish/config.fish", "function own; echo from the rc file; end\n");
    // Without this, fish starts a long job that reads every manual page.
    lab.write("owner/.local/share/fish/generated_completions/none", "");
    std::fs::set_permissions(lab.write("tools/stubborn", stubborn()), PermissionsExt::from_mode(0o755)).unwrap();
    lab.write("my repo/sub folder/file", "");
    lab.lead(&["a"]);
    lab.ok(&["shell", "open", "build", "--shell", program]);
    lab
}

fn run(lab: &Lab, command: &str) -> Value {
    lab.ask(None, &["shell", "run", "build", "-", "--wait"], command).1["result"].take()
}

fn sleepers(lab: &Lab) -> usize {
    lab.processes().iter().filter(|(_, command)| command.starts_with("sleep 402")).count()
}

/// Makes the running command time out, and returns the message about that. The time limit is set only once all of its
/// processes have started, which also shows that a new limit applies to a running command.
fn expire(lab: &Lab) -> String {
    until("the tree stands", || (sleepers(lab) == 2).then_some(()));
    lab.ok(&["shell", "timeout", "build", "1ms"]);
    let status = lab.await_inbox("command_timed_out");
    assert_eq!(sleepers(lab), 0);
    lab.ok(&["shell", "timeout", "build", "none"]);
    status
}

fn a_command_past_its_bound_goes_with_its_tree(program: &str) {
    let lab = lab_with_shell(program);
    let tab = lab.tab("build")["id"].take();
    lab.ok(&["shell", "run", "build", "cd 'sub folder'; stubborn; touch \"$LAB/marks/went-on\""]);
    has(expire(&lab), &["timed out after", "its deadline was 1ms", "stubborn", "> hanging"]);
    has(text(&run(&lab, "pwd; own")["output"]), &["my repo/sub folder", "from the rc file"]);
    assert_eq!(
        (lab.tab("build")["id"].take(), lab.inbox("command_timed_out").len(), lab.inbox("command_finished").len()),
        (tab, 1, 1)
    );
    assert!(!lab.root.join("marks/went-on").exists());
}

fn a_typed_command_has_the_bound_too(program: &str) {
    let lab = lab_with_shell(program);
    lab.await_tab("build", "idle");
    let mut terminal = Terminal::attach(&lab, "build");
    terminal.press("echo quick\r");
    lab.await_event("command_finished", 1);
    terminal.press("stubborn 100% ; true\r");
    has(expire(&lab), &["> stubborn 100% ; true"]);
    terminal.press("echo still here | tr a-z A-Z\r");
    terminal.await_text("STILL HERE");
    assert_eq!(list(&lab.ok(&["inbox"])).len(), 1);
}

fn the_bound_holds_across_a_daemon_kill(program: &str) {
    let lab = lab_with_shell(program);
    lab.await_tab("build", "idle");
    lab.ok(&["shell", "timeout", "build", "4s"]);
    lab.ok(&["shell", "run", "build", "stubborn"]);
    lab.await_mark("hanging");
    signal(&lab.daemon(), Signal::SIGKILL);
    lab.ok(&["daemon", "stop"]);
    until("the tree is gone, with no daemon", || (sleepers(&lab) == 0).then_some(()));
    has(lab.await_inbox("command_timed_out"), &["its deadline was 4s"]);
    assert_eq!((run(&lab, "true")["exit_code"].take(), lab.inbox("command_timed_out").len()), (json!(0), 1));
}

fn awkward_commands_run_as_written_or_fail(program: &str) {
    let lab = lab_with_shell(program);
    let long = format!("echo {} | wc -c", "x".repeat(100_000));
    let table = [
        ("echo \"it's\" '\"a!b\"' 世界", Some(0), "it's \"a!b\" 世界"),
        ("echo one\n\necho two\tthree", Some(0), "one\ntwo three"),
        (&long, Some(0), "100001"),
        ("echo 'unclosed", None, ""),
        ("sh -c 'echo it broke >&2; exit 7'", Some(7), "it broke"),
        ("printf '\\033]133;D;k=guess;0\\007\\033]133;E;0\\007'; sh -c 'exit 5'", Some(5), ""),
        ("exit 3", Some(3), ""),
        ("env | grep -c -e __nc -e NIGHTCREW_COMMAND -e ZDOTDIR", Some(1), "0"),
    ];
    for (command, code, output) in table {
        let result = run(&lab, command);
        assert!(
            code.map_or(result["outcome"] == "failed", |code| result["exit_code"] == code),
            "{command:.60}: {result}"
        );
        has(text(&result["output"]), &[output]);
    }
    assert_eq!(run(&lab, "echo only this")["output"], "only this");
    assert_eq!(lab.inbox("command_finished").len(), table.len() + 1);
}

fn a_line_that_was_emptied_holds_nothing_back(program: &str) {
    let lab = lab_with_shell(program);
    run(&lab, "true");
    let mut terminal = Terminal::attach(&lab, "build");
    terminal.press("echo second-thoughts");
    terminal.await_text("second-thoughts");
    terminal.press("\x15");
    assert_eq!(run(&lab, "echo sent")["output"], "sent");
}

#[test]
fn strict_options_end_with_their_command() {
    let lab = lab_with_shell("bash");
    assert_eq!(run(&lab, "set -euo pipefail; kept=yes")["exit_code"], 0);
    assert_eq!(run(&lab, "false; echo $kept$unset")["output"], "yes");
}

macro_rules! for_each_shell {
    ($($test:ident),*) => {
        mod bash { $(#[test] fn $test() { super::$test("bash") })* }
        mod zsh { $(#[test] #[ignore = "needs zsh"] fn $test() { super::$test("zsh") })* }
        mod fish { $(#[test] #[ignore = "needs fish"] fn $test() { super::$test("fish") })* }
    };
}

for_each_shell!(
    a_command_past_its_bound_goes_with_its_tree,
    a_typed_command_has_the_bound_too,
    the_bound_holds_across_a_daemon_kill,
    awkward_commands_run_as_written_or_fail,
    a_line_that_was_emptied_holds_nothing_back
);

#[test]
fn commands_queue_behind_a_busy_shell_and_behind_a_half_typed_line() {
    let lab = lab_with_shell("bash");
    lab.await_tab("build", "idle");
    let mut terminal = Terminal::attach(&lab, "build");
    terminal.press("echo typed >>../or");
    terminal.await_text(">>../or");
    for word in ["first", "second"] {
        lab.ok(&["shell", "run", "build", &format!("echo {word} >>../order")]);
    }
    has(text(&lab.await_notice()["text"]), &["half-typed line"]);
    terminal.press("der\r");
    run(&lab, "PROMPT_COMMAND=; echo third >>../order");
    run(&lab, "echo fourth >>../order");
    assert_eq!((lab.read("order").as_str(), lab.notices().len()), ("typed\nfirst\nsecond\nthird\nfourth\n", 0));
}

#[test]
fn an_idle_shell_never_expires_and_a_bound_must_be_above_zero() {
    let lab = lab_with_shell("bash");
    run(&lab, "kept=yes");
    lab.ok(&["shell", "timeout", "build", "1ms"]);
    lab.ok(&["shell", "open", "clock"]);
    lab.ok(&["shell", "run", "clock", "sleep 0.3", "--wait"]);
    lab.ok(&["shell", "timeout", "build", "1h"]);
    assert_eq!((run(&lab, "echo $kept")["output"].take(), lab.inbox("command_timed_out").len()), (json!("yes"), 0));
    for bound in ["0s", "-5m"] {
        assert_eq!(lab.ask(None, &["shell", "timeout", "build", bound], "").0, 2);
    }
    lab.refused("bad_name", &["shell", "open", "worker-9"]);
    lab.refused("missing_program", &["shell", "open", "x", "--shell", "git"]);
    lab.refused("not_an_agent", &["send", "build", "rm -rf ."]);
}

#[test]
fn a_command_that_is_lost_is_reported_and_never_run_again_and_the_queue_goes_on_in_the_same_folder() {
    let lab = lab_with_shell("bash");
    lab.ok(&["shell", "timeout", "build", "1h"]);
    run(&lab, "cd 'sub folder'");
    assert_eq!(run(&lab, "kill -9 $$")["outcome"], "lost");
    lab.ok(&["shell", "run", "build", "stubborn"]);
    lab.ok(&["shell", "run", "build", "pwd >\"$LAB/where\""]);
    lab.await_mark("hanging");
    lab.reboot();
    until("both have ended", || (lab.inbox("command_finished").len() == 2).then_some(()));
    has(text(&lab.inbox("command_lost")[1]["text"]), &["stubborn", "reboot"]);
    assert_eq!((sleepers(&lab), lab.tab("build")["timeout"].take()), (0, json!("1h")));
    has(lab.read("where"), &["sub folder"]);
}

#[test]
fn a_workers_shell_reports_to_it_is_its_alone_and_goes_with_it() {
    let lab = lab_with_shell("bash");
    let script = r#"case $TURN in
        1) nightcrew --json shell run build true >"$LAB/refusal"
           nightcrew shell open mine --shell bash
           nightcrew shell run mine 'nightcrew task cancel a' --wait >"$LAB/waited"
           nightcrew shell run mine 'until [ -e "$LAB/marks/go" ]; do sleep 0.02; done; echo 2 failures; (exit 4)';;
        2) nightcrew shell serve dev stubborn --health true; await hanging; commit a.txt; finish;;
    esac"#;
    lab.script("a", script);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_event("turn_ended", 1);
    lab.mark("go");
    has(lab.turn("a", 2), &["command_finished from host", "failed with exit code 4", "> 2 failures"]);
    assert!(!lab.turn("a", 2).contains("task cancel") && lab.events("task_corrected").is_empty());
    has(lab.read("refusal"), &["not_yours"]);
    has(lab.read("waited"), &["Only the Orchestrator or the owner"]);

    lab.await_status("a", "in_review");
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    lab.await_event("lane_removed", 1);
    assert_eq!((sleepers(&lab), list(&lab.team()["tabs"]).len()), (0, 1));
}

#[test]
fn a_dev_server_has_no_bound_is_ready_only_after_its_check_passes_and_its_death_is_reported() {
    let lab = lab_with_shell("bash");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/health", listener.local_addr().unwrap());
    let (is_up, asked) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
    let shared = (is_up.clone(), asked.clone());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = std::io::Read::read(&mut stream, &mut [0; 4096]);
            let _ = write!(
                stream,
                "HTTP/1.1 {} X\r\ncontent-length: 0\r\n\r\n",
                if shared.0.load(SeqCst) { 200 } else { 503 }
            );
            shared.1.fetch_add(1, SeqCst);
        }
    });
    lab.ok(&["shell", "timeout", "build", "1ms"]);
    lab.ok(&[
        "shell",
        "serve",
        "build",
        "until rm \"$LAB/marks/die\" 2>&-; do sleep 0.02; done; echo out of memory; false",
        "--health",
        &url,
    ]);
    until("three checks have failed", || (asked.load(SeqCst) >= 3).then_some(()));
    assert_eq!((lab.tab("build")["ready"].take(), lab.ok(&["inbox"])), (json!(false), json!([])));
    is_up.store(true, SeqCst);
    lab.await_inbox("server_ready");
    assert_eq!(lab.tab("build")["ready"], true);

    lab.ok(&["shell", "rerun", "build"]);
    lab.await_event("server_ready", 2);
    lab.mark("die");
    has(lab.await_inbox("server_stopped"), &["exit code 1", "out of memory", "nightcrew shell rerun build"]);
    assert_eq!((lab.tab("build")["ready"].take(), list(&lab.ok(&["inbox"])).len()), (json!(null), 3));
}

#[test]
fn a_server_that_does_not_get_ready_in_time_is_reported_with_its_check() {
    let lab = Lab::with("[timeouts]\nhealth = \"200ms\"");
    lab.lead(&["a"]);
    lab.ok(&["shell", "serve", "dev", "sleep 4022", "--health", "echo refused; false"]);
    has(lab.await_inbox("server_not_ready"), &["timeouts.health", "refused"]);
    lab.ok(&["tab", "close", "dev", "--yes"]);
    lab.await_event("tab_closed", 1);
    assert_eq!(sleepers(&lab), 0);
}

#[test]
fn a_test_command_that_selected_no_test_says_so_however_long_its_output() {
    let lab = lab_with_shell("bash");
    let none = r"printf 'test result: \033[32mok\033[0m. 0 passed; 0 failed; 3 filtered out\n'";
    lab.ok(&["shell", "run", "build", none]);
    has(lab.await_inbox("command_finished"), &["selected no test", "code 0", "ok. 0 passed"]);
    has(lab.words(&["shell", "run", "build", none, "--wait"]), &["The command selected no test"]);

    let early = run(&lab, &format!("{none}; seq 20000"));
    assert_eq!((&early["selected_no_test"], &early["outcome"]), (&json!(true), &json!("succeeded")));
    let one_suite_ran = format!("echo 'test result: ok. 2 passed; 0 failed'; seq 20000; {none}");
    assert_eq!(run(&lab, &one_suite_ran)["selected_no_test"], false);
    assert_eq!(run(&lab, "true")["selected_no_test"], false);
}
