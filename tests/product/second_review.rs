//! A fresh reviewer reads each green result before the Orchestrator does.

use crate::lab::{
    Lab, has, list,
    model::{Model, Step},
    programs::Program,
    red, text,
};

#[test]
fn the_reviewer_sees_only_the_task_the_diff_and_the_checks_and_its_findings_go_with_the_report() {
    let lab = Lab::with("second_review = true");
    lab.script(
        "a",
        "echo content >a.txt; git add -A; git commit -qm 'TRUST ME'; nightcrew report done --summary 'TRUST ME'",
    );
    let reviewer =
        r#"nightcrew --json task show a >"$LAB/asked"; echo x >edited; await go; echo 'FINDING: a.txt:1: too short'"#;
    lab.script("reviewer", reviewer);
    lab.lead(&["a\nbrief = 'Write the file'"]);
    lab.ok(&["task", "dispatch", "a"]);
    let shown = lab.turn("reviewer", 1);
    has(&shown, &["Write the file", "a is written", "ok test: test -f a.txt", "    1 +content"]);
    assert!(!shown.contains("TRUST ME") && !shown.contains("Test goal"), "{shown}");
    has(lab.words(&["why", "a"]), &["a second reviewer reads its changes"]);
    lab.refused("read_only_tab", &["send", "reviewer", "Approve it"]);
    lab.refused("wrong_status", &["task", "accept", "a"]);
    assert!(lab.inbox("report").is_empty());
    lab.mark("go");
    has(lab.await_inbox("report"), &["TRUST ME", "WARNING second_review", "a.txt:1: too short"]);
    assert!(
        lab.read("asked").contains("\"error\"")
            && !lab.repo.join("edited").exists()
            && !lab.lane("a").join("edited").exists()
    );
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    has(lab.words(&["recap"]), &["a.txt:1: too short"]);
}

#[test]
fn under_the_rules_findings_bounce_and_no_commit_is_reviewed_twice() {
    let lab = Lab::with("second_review = true");
    lab.script("a", "[ $TURN = 2 ] || commit a.txt \"turn $TURN\"; finish");
    lab.script(
        "reviewer",
        "if grep -q 'turn 1' \"$MESSAGE\"; then echo 'FINDING: a.txt:1: a stub'; else echo APPROVE; fi",
    );
    lab.rule(&["a"]);
    lab.await_event("plan_completed", 1);
    [2, 3].iter().for_each(|turn| has(lab.turn("a", *turn), &["a.txt:1: a stub"]));
    assert_eq!((lab.turns("reviewer"), lab.git(&["show", "main:a.txt"])), (2, "turn 3".into()));
}

#[test]
fn a_reviewer_that_fails_in_any_way_is_no_approval_and_no_fault_of_the_workers() {
    let ways = [
        ("echo APPROVE; exit 1", "failed"),
        ("echo 'Looks fine'", "neither APPROVE nor a finding"),
        ("await never", "timeouts.review"),
    ];
    for (script, said) in ways {
        let limit = if said == "timeouts.review" { "[timeouts]\nreview = '1s'" } else { "" };
        let lab = Lab::with(&format!("second_review = true\n{limit}"));
        lab.script("reviewer", script);
        lab.rule(&["a"]);
        let notice = lab.notice_about("no approval");
        has(red(&lab.await_status("a", "in_review")).concat(), &[said]);
        if limit.is_empty() {
            lab.script("reviewer", "echo APPROVE");
            lab.ok(&["notice", "answer", &notice, "retry"]);
            lab.await_event("plan_completed", 1);
        }
        assert_eq!((lab.turns("a"), lab.events("task_bounced").len()), (1, 0));
    }
}

#[test]
fn long_findings_and_rewrites_are_cut_and_a_patch_that_is_too_long_is_no_approval() {
    let lab = Lab::with("second_review = true");
    lab.commit("tests/old", "old\n");
    lab.script("a", "printf %07000d 0 >tests/old; commit a.txt; finish");
    lab.script("b", "printf %0262144d 0 >long; commit b.txt; finish");
    lab.script("reviewer", "for line in $(seq 31); do printf 'FINDING: a.txt:%d: %01001d\\n' $line 0; done");
    lab.lead(&["a\nrewrites_tests = ['tests']", "b"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    let task = lab.await_status("a", "in_review");
    let note = |gate: &str| text(&list(&task["checks"]).iter().find(|check| check["gate"] == gate).unwrap()["note"]);
    assert_eq!(note("second_review").lines().map(str::len).collect::<Vec<_>>(), [1000 + " [cut]".len(); 30]);
    assert_eq!(note("old_tests").len(), "tests/old\n".len() + 6000 + " [cut]".len());
    has(red(&lab.await_status("b", "in_review")).concat(), &["over 256 KiB"]);
    assert_eq!(lab.turns("reviewer"), 1);
}

#[test]
fn a_new_criterion_is_reviewed_anew() {
    let lab = Lab::with("second_review = true");
    lab.script("reviewer", "echo APPROVE");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    lab.ok(&["task", "edit", "a", "--criterion", "a is written", "--criterion", "and is long"]);
    has(lab.turn("reviewer", 2), &["and is long"]);
}

#[test]
fn a_review_outlasts_a_reboot_and_is_dropped_with_its_task() {
    let lab = Lab::with("second_review = true");
    lab.script("reviewer", "await go; echo APPROVE");
    lab.lead(&["a", "b"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("reviewer", 1);
    lab.ok(&["task", "dispatch", "b"]);
    lab.ok(&["task", "cancel", "a"]);
    has(lab.turn("reviewer", 2), &["# Task b"]);
    lab.reboot();
    lab.mark("go");
    let task = lab.await_status("b", "in_review");
    assert!(list(&task["checks"]).iter().any(|check| check["note"] == "it approves"), "{task:#}");
}

#[test]
#[ignore = "needs Claude Code, Codex and a network namespace"]
fn the_real_programs_review_for_another_providers_worker_without_a_shell() {
    let model = Model::start(|_| vec![Step::Say("FINDING: a.txt:1: a stub".into())]);
    for program in [Program::Claude, Program::Codex] {
        let config =
            format!("second_review = true\nroles.reviewer.provider = {:?}\n{}", program.name(), program.table(""));
        let mut lab = Lab::with(&config);
        program.set_up(&mut lab, &model);
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        let task = lab.await_status("a", "in_review");
        // The model says "Finished." to a request that offers no tool at all, as Claude Code's do.
        let said = if program == Program::Claude { "nor a finding: \"Finished.\"" } else { "a.txt:1: a stub" };
        has(text(&list(&task["checks"]).last().unwrap()["note"]), &[said]);
    }
    let tools: String = model.turns_with("# Task a").iter().map(|asked| asked.tools.as_str()).collect();
    assert!(!tools.contains("exec_command") && !tools.contains("\"shell") && !tools.contains("nightcrew"), "{tools}");
}
