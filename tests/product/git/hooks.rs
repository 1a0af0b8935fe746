//! Hooks, filters and signers work in lanes and in the stage as they do for the owner.

use std::fs;

use super::{assert_completes, hook, on_main, owner, program};
use crate::lab::{Lab, assert_no_setback, has, text};

/// A lab whose `setup` installs the program `deps/tool`.
fn with_a_tool(script: &str) -> Lab {
    let lab =
        Lab::with("setup = 'mkdir -p deps && cp \"$LAB/tool\" deps/ && echo lock >lock'\ncheck = 'test -x deps/tool'");
    program(&lab, "tool", script);
    lab.commit(".gitignore", "deps/\n");
    owner(&lab, "mkdir deps; cp \"$LAB/tool\" deps/");
    lab
}

#[test]
fn a_hook_finds_what_setup_installs() {
    let lab = with_a_tool("echo \"$1 in $(basename \"$PWD\")\" >>\"$LAB/calls\"");
    hook(&lab, "commit-msg", "deps/tool message || { touch \"$LAB/refused\"; exit 1; }");
    hook(&lab, "post-checkout", "deps/tool checkout");
    lab.rule(&["a", "b\nneeds = ['a']\nfiles = ['lock']"]);
    assert_completes(&lab);
    let calls = lab.read("calls");
    assert_eq!((calls.matches("message in stage").count(), lab.root.join("refused").exists()), (2, false));
    has(calls, &["checkout in stage", "checkout in a"]);
    assert_no_setback(&lab, &["a", "b"]);
}

#[test]
fn what_the_checkout_hook_writes_is_not_the_workers_change() {
    let lab = Lab::new();
    hook(&lab, "post-checkout", "pwd >>README");
    lab.rule(&["a", "b"]);
    assert_completes(&lab);
    assert_eq!(lab.git(&["show", "main:README"]), "start");
    assert_no_setback(&lab, &["a", "b"]);
}

#[test]
fn a_hook_that_refuses_a_command_tasks_commit_holds_it_up_until_its_title_fits() {
    let lab = Lab::new();
    hook(&lab, "commit-msg", r#"grep -qE '^(chore|Merge)' "$1" || { echo no type; exit 1; }"#);
    lab.rule(&["a\nrun = 'touch a.txt'"]);
    let notice = lab.notice_about("the task's title");
    lab.ok(&["task", "edit", "a", "--title", "chore: add a"]);
    lab.output(&["notice", "answer", &notice, "retry"]);
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.git(&["log", "-1", "--format=%s", "main^2"]), "chore: add a");
}

#[test]
fn a_lane_that_adds_a_hook_and_what_it_needs_lands() {
    let lab = Lab::with("setup = 'if [ -f package.json ]; then mkdir -p deps; touch deps/linter; fi'");
    lab.commit(".gitignore", "deps/\n");
    lab.git(&["config", "core.hooksPath", "hooks"]);
    let add =
        "mkdir hooks; printf '#!/bin/sh\\ntest -f deps/linter' >hooks/commit-msg; chmod +x hooks/*; touch package.json";
    lab.script("a", &format!("{add}; mkdir deps; touch deps/linter; commit a.txt; finish"));
    lab.rule(&["a"]);
    assert_completes(&lab);
}

#[test]
fn a_filter_finds_what_setup_installs() {
    for is_required in ["true", "false"] {
        let lab = with_a_tool("tr a-z n-za-m");
        owner(&lab, "git config filter.rot.smudge deps/tool; git config filter.rot.clean deps/tool");
        lab.git(&["config", "filter.rot.required", is_required]);
        lab.commit(".gitattributes", "*.rot filter=rot\n");
        lab.commit("x.rot", "plain\n");
        lab.script("a", "echo more >>x.rot; commit a.txt; finish");
        lab.rule(&["a\ntest = 'grep -q plain x.rot && grep -q more x.rot'"]);
        assert_completes(&lab);
        assert_eq!([lab.git(&["show", "main:x.rot"]), lab.read("my repo/x.rot")], ["cynva\nzber", "plain\nmore\n"]);
    }
}

#[test]
fn ignored_hooks_run_in_lanes_and_doctor_and_init_name_those_that_cannot() {
    let lab = Lab::with("check = 'true'");
    program(&lab, "my repo/.husky/_/commit-msg", "basename \"$PWD\" >>\"$LAB/marks/calls\"");
    lab.confine("");
    lab.git(&["config", "core.hooksPath", ".husky/_"]);
    for command in [&["doctor"][..], &["init", "--yes"]] {
        has(lab.words(command), &["hooks do not run in lanes", ".husky/_"]);
    }
    lab.write("my repo/.husky/_/.gitignore", "*");
    assert!(!lab.words(&["doctor"]).contains("hooks"));
    lab.rule(&["a", "b\nneeds = ['a']"]);
    assert_completes(&lab);
    assert_eq!(
        [lab.read("marks/calls"), on_main(&lab)],
        ["warm.lane1\nstage\nwarm.lane1\nstage\n", "README a.txt b.txt"]
    );
}

#[test]
fn a_hook_that_refuses_one_lane_holds_up_only_that_one_and_the_notice_gives_its_present_reason() {
    let lab = Lab::new();
    hook(&lab, "pre-merge-commit", "test ! -f a.txt || { echo a is ugly; exit 1; }");
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a", "b"]);
    has(lab.refused("landing_waits", &["task", "land"]), &["a is ugly"]);
    assert_eq!(on_main(&lab), "README b.txt");
    let refusing = hook(&lab, "pre-merge-commit", "echo the linter is missing; exit 1");
    lab.ok(&["notice", "answer", &lab.notice_about("a is ugly"), "retry"]);
    let notice = lab.notice_about("the linter is missing");
    fs::remove_file(refusing).unwrap();
    lab.ok(&["notice", "answer", &notice, "retry"]);
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a", "b"]);
}

#[test]
fn a_hook_that_takes_the_landing_back_is_not_called_a_landing() {
    let lab = Lab::new();
    let undoing = hook(&lab, "post-merge", "case $PWD in */stage) ;; *) git reset -q --hard HEAD~1;; esac");
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    has(lab.refused("landing_waits", &["task", "land"]), &["main has not moved"]);
    assert_eq!(lab.task("a")["landed"], false);
    fs::remove_file(undoing).unwrap();
    lab.await_event("task_landed", 1);
    assert_eq!([on_main(&lab), lab.git(&["status", "--short"])], ["README a.txt", ""]);
}

/// The signer fails in the stage for as many calls as the file `failures` has lines.
fn with_a_signer() -> Lab {
    let lab = Lab::new();
    let fail = r#"case $PWD in */stage) [ -s "$LAB/failures" ] && sed -i 1d "$LAB/failures" && exit 2;; esac"#;
    let sign = r"printf '\n[GNUPG:] SIG_CREATED D\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n'";
    let signer = program(&lab, "signer", &format!("cat >/dev/null\n{fail}\n{sign}"));
    lab.git(&["config", "gpg.program", signer.to_str().unwrap()]);
    lab.git(&["config", "commit.gpgSign", "true"]);
    lab
}

#[test]
fn every_commit_that_the_host_lands_is_signed_even_if_the_signer_fails_at_first() {
    let lab = with_a_signer();
    lab.write("failures", "1\n2\n");
    lab.commit("dropped", "");
    lab.script("a", "await rewritten; [ $TURN != 1 ] || { commit a.txt; commit outside; }; finish");
    lab.rule(&["a\nedit = ['a.txt']"]);
    lab.turn("a", 1);
    lab.git(&["reset", "-q", "--hard", "HEAD~1"]);
    lab.mark("rewritten");
    assert_completes(&lab);
    has(lab.git(&["log", "--format=%s"]), &["Revert changes outside"]);
    for commit in lab.git(&["rev-list", "main^1..main"]).lines() {
        has(lab.git(&["cat-file", "commit", commit]), &["gpgsig"]);
    }
    assert_eq!(lab.read("failures"), "");
}

#[test]
fn a_squash_and_a_revert_are_signed_even_if_the_signer_fails_at_first() {
    let lab = with_a_signer();
    lab.configure("merge = 'squash'");
    lab.write("failures", "");
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    for command in [&["task", "land"][..], &["task", "revert", "a"]] {
        lab.write("failures", "1\n");
        lab.ok(command);
        has(lab.git(&["cat-file", "commit", "main"]), &["gpgsig", "Nightcrew-Source"]);
        assert_eq!(lab.read("failures"), "");
    }
}

#[test]
fn a_signer_that_keeps_failing_is_a_holdup() {
    let lab = with_a_signer();
    lab.write("failures", "again\n".repeat(100));
    lab.rule(&["a"]);
    lab.await_holdup("a", "environment");
    has(text(&lab.await_notice()["text"]), &["Git cannot finish", "failed to sign"]);
    lab.write("failures", "");
    lab.ok(&["notice", "answer", &lab.notice_about("sign"), "retry"]);
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a"]);
}

#[test]
#[ignore = "needs git-crypt"]
fn an_unlocked_git_crypt_repository_lands_and_stays_encrypted() {
    let lab = Lab::new();
    owner(&lab, "git-crypt init");
    lab.commit(".gitattributes", "*.key filter=git-crypt diff=git-crypt\n");
    lab.commit("api.key", "first\n");
    lab.script("a", "echo second >>api.key; commit a.txt; finish");
    lab.rule(&["a\ntest = 'grep -q first api.key && grep -q second api.key'"]);
    assert_completes(&lab);
    assert_eq!(lab.read("my repo/api.key"), "first\nsecond\n");
    assert_eq!(
        owner(&lab, "git cat-file blob main:api.key | head -c 9 | tail -c 8; test -s .git/git-crypt/keys/default"),
        "GITCRYPT"
    );
}

#[test]
#[ignore = "needs git-lfs"]
fn files_in_lfs_are_whole_in_lanes_and_one_that_was_committed_without_it_is_no_change() {
    let lab = Lab::new();
    lab.commit("old.bin", "committed before LFS\n");
    owner(
        &lab,
        "git lfs install --local; git lfs track '*.bin'; echo large >new.bin; git add .gitattributes new.bin; git commit -qm LFS",
    );
    lab.script("a", "commit a.bin larger; finish");
    lab.rule(&["a\nedit = ['a.bin']\ntest = 'grep -q large new.bin && grep -q larger a.bin'"]);
    assert_completes(&lab);
    assert_no_setback(&lab, &["a"]);
    has(lab.git(&["show", "main:a.bin"]), &["oid sha256:"]);
    assert_eq!(lab.read("my repo/a.bin"), "larger\n");
}
