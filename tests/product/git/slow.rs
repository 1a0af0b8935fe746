//! Hooks and signers that hang, or leave something running.

use std::fs;

use super::{assert_completes, hook, on_main, program, repairs};
use crate::lab::{Lab, assert_no_setback, has, list, text, until};

/// It ignores the signals that ask it to stop, leaves its session, and freezes its git.
const HANG: &str =
    r#"trap '' TERM HUP; setsid sleep 601 & touch "$LAB/marks/hanging"; kill -STOP $PPID; exec sleep 602"#;

/// The hook hangs while `condition` holds.
fn hang_in(lab: &Lab, name: &str, condition: &str) -> std::path::PathBuf {
    hook(lab, name, &format!("if {condition}; then {HANG}; fi"))
}

const IN_CANONICAL: &str = r#"[ "$1" = prepared ] && [ "$PWD" = "$LAB/my repo" ] && grep -q refs/heads/main"#;

fn is_hanging(lab: &Lab) -> bool {
    lab.processes().iter().any(|(_, command)| command.starts_with("sleep 60"))
}

#[test]
fn what_a_hook_leaves_in_the_background_holds_nothing_up() {
    let lab = Lab::new();
    ["post-checkout", "post-merge"].iter().for_each(|name| _ = hook(&lab, name, "sleep 600 &"));
    lab.rule(&["a", "b"]);
    assert_completes(&lab);
    assert!(is_hanging(&lab));
}

#[test]
fn a_command_is_ended_whole_at_its_deadline_and_tried_again_at_no_cost() {
    for (name, condition) in [("post-checkout", "true"), ("commit-msg", "[ \"${PWD##*/}\" = stage ]")] {
        let lab = Lab::with("[timeouts]\ngit = '5s'");
        let hanging = hang_in(&lab, name, condition);
        lab.rule(&["a"]);
        lab.await_holdup("a", "environment");
        has(text(&lab.await_notice()["text"]), &[&format!("the {name} hook"), "timeouts.git"]);
        assert!(!is_hanging(&lab));
        fs::remove_file(hanging).unwrap();
        lab.ok(&["notice", "answer", &lab.notice_about("timeouts.git"), "retry"]);
        lab.await_event("plan_completed", 1);
        assert_no_setback(&lab, &["a"]);
    }
}

#[test]
fn a_hook_that_hangs_after_git_has_done_its_part_does_not_stop_the_landing() {
    let lab = Lab::with("[timeouts]\ngit = '5s'");
    hang_in(&lab, "post-merge", "true");
    lab.rule(&["a"]);
    assert_completes(&lab);
    assert_eq!(repairs(&lab).matches("the post-merge hook").count(), 2);
    assert_eq!([on_main(&lab), lab.git(&["status", "--short"])], ["README a.txt", ""]);
}

#[test]
fn a_slow_command_is_named_with_its_deadline_and_another_team_lands_meanwhile() {
    let lab = Lab::new();
    hang_in(&lab, "pre-merge-commit", "[ -f a.txt ]");
    lab.rule(&["a"]);
    lab.await_mark("hanging");
    lab.ok(&["run", "--name", "other", "--orchestrator", "rules", "--detach", "--plan", &lab.plan_file(&["b"])]);
    lab.notice_about("the pre-merge-commit hook");
    let wait = || list(&lab.ok(&["why", "--team", "crew"])).iter().find(|wait| wait["task"] == "a").unwrap().clone();
    let first = wait();
    has(text(&first["text"]), &["git merge", "the pre-merge-commit hook"]);
    assert_eq!(lab.await_event("task_landed", 1)["task"], "b");
    assert!(first["until"].is_string() && wait()["until"] == first["until"]);
    lab.ok(&["task", "cancel", "a", "--team", "crew"]);
    until("the hook and its notice are gone", || (!is_hanging(&lab) && lab.notices().is_empty()).then_some(()));
    has(lab.words(&["recap"]), &["the pre-merge-commit hook"]);
}

#[test]
fn a_filter_that_hangs_around_a_gate_does_not_keep_another_teams_gate_from_its_second_run() {
    let lab = Lab::new();
    let filter = program(&lab, "filter", &format!("if [ -e \"$LAB/marks/tested\" ]; then {HANG}; fi; cat"));
    lab.git(&["config", "filter.slow.clean", filter.to_str().unwrap()]);
    lab.commit(".gitattributes", "*.out filter=slow\n");
    lab.rule(&["a\ntest = 'echo output >a.out; touch \"$LAB/marks/tested\"'"]);
    lab.await_mark("hanging");
    let plan = lab.plan_file(&["b\ntest = '! mkdir \"$LAB/failed once\"'"]);
    lab.ok(&["run", "--name", "other", "--orchestrator", "rules", "--detach", "--plan", &plan]);
    assert_eq!(lab.await_event("task_landed", 1)["task"], "b");
    assert!(is_hanging(&lab));
}

#[test]
fn a_cancel_a_close_and_a_stop_each_end_a_hook_wherever_it_hangs() {
    let places = [("post-checkout", "true"), ("pre-merge-commit", "true"), ("reference-transaction", IN_CANONICAL)];
    let endings: [&[&str]; 3] =
        [&["task", "cancel", "a"], &["team", "close", "--force", "--yes"], &["daemon", "stop", "--all"]];
    for ((name, condition), ending) in places.into_iter().flat_map(|place| endings.map(|ending| (place, ending))) {
        let lab = Lab::new();
        let hanging = hang_in(&lab, name, condition);
        lab.rule(&["a"]);
        lab.await_mark("hanging");
        fs::remove_file(hanging).unwrap();
        lab.ok(ending);
        until(&format!("{ending:?} ends {name}"), || (!is_hanging(&lab)).then_some(()));
        if ending[0] == "daemon" {
            lab.ok(&["daemon", "start"]);
            lab.await_event("plan_completed", 1);
        }
        let expected = if ending[0] == "daemon" { "README a.txt" } else { "README" };
        assert_eq!([on_main(&lab), lab.git(&["status", "--short"])], [expected, ""], "{name} {ending:?}");
        lab.commit("later", "no lock is left");
    }
}

#[test]
fn a_cancel_that_comes_too_late_says_that_the_task_has_landed() {
    let lab = Lab::new();
    // Nor does a filter that hangs from then on hide the landing.
    let filter =
        program(&lab, "filter", r#"[ ! -e "$LAB/marks/hanging" ] || [ "$PWD" != "$LAB/my repo" ] || sleep 603; cat"#);
    lab.git(&["config", "filter.slow.clean", filter.to_str().unwrap()]);
    lab.commit(".gitattributes", "*.txt filter=slow\n");
    hang_in(&lab, "post-merge", r#"[ "$PWD" = "$LAB/my repo" ]"#);
    lab.rule(&["a"]);
    lab.await_mark("hanging");
    has(lab.refused("wrong_status", &["task", "cancel", "a"]), &["had landed"]);
    assert!(!is_hanging(&lab));
}

#[test]
fn the_next_daemon_ends_a_signer_that_a_crashed_one_has_left() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    lab.git(&["config", "gpg.program", program(&lab, "signer", HANG).to_str().unwrap()]);
    lab.git(&["config", "commit.gpgSign", "true"]);
    let mut landing =
        lab.command(crate::lab::BINARY, &["task", "land"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    lab.await_mark("hanging");
    lab.git(&["config", "commit.gpgSign", "false"]);
    crate::lab::signal(&lab.daemon(), nix::sys::signal::Signal::SIGKILL);
    assert!(landing.wait().unwrap().success());
    assert!(!is_hanging(&lab), "{:#?}", lab.processes());
}
