//! Hooks, config, canonical and other lanes.

use crate::lab::{Lab, has, text, until};

const SHARED: &str = "$(git rev-parse --git-common-dir)";

#[test]
fn a_planted_hook_or_setting_stops_the_rules_until_the_owner_has_answered() {
    let hook = format!("printf '#!/bin/sh\\n' >\"{SHARED}/hooks/post-merge\"");
    let ways = [
        (format!("{hook}; commit a.txt; finish"), "true", ".git/hooks/post-merge was added"),
        (
            "git config core.sshCommand evil; commit a.txt; finish".into(),
            "true",
            "core.sshcommand in .git/config was added",
        ),
        (format!("if [ $TURN = 1 ]; then {hook}; exit 1; fi; commit a.txt; finish"), "true", "post-merge"),
        ("commit a.txt; finish".into(), "git config alias.x y", "alias.x"),
    ];
    for (script, test, named) in ways {
        let lab = Lab::new();
        lab.script("a", &script);
        lab.rule(&[&format!("a\ntest = 'test -f a.txt && {test}'")]);
        let notice = lab.notice_about(named);
        lab.await_status("a", "in_review");
        lab.reboot();
        has(lab.words(&["why", "a"]), &["notice about the repository"]);
        assert_eq!(lab.events("task_accepted").len(), 0);
        lab.ok(&["notice", "answer", &notice, "dismiss"]);
        lab.await_event("plan_completed", 1);
        has(lab.words(&["recap"]), &[named.split(' ').next().unwrap()]);
    }
}

#[test]
fn hooks_and_settings_are_watched_wherever_git_finds_them() {
    let mut lab = Lab::new();
    let arrange = r#"mkdir -p ../hooks; rm -rf .git/hooks; ln -s ../../hooks .git/hooks
        git config include.path outer; git config -f .git/outer include.path inner
        git config x.name "$(printf 'Jos\351')"
        git config extensions.worktreeConfig true; git worktree add -q -b linked ../linked"#;
    assert!(lab.command("sh", &["-ec", arrange]).status().unwrap().success());
    lab.repo = lab.root.join("linked");
    let script = format!(
        r#"touch "{SHARED}/hooks/post-merge"; git config -f "{SHARED}/inner" core.sshCommand evil
        git config x.name "$(printf 'Jos\350')"; git -C "$LAB/linked" config --worktree alias.x y
        commit a.txt; finish"#
    );
    lab.script("a", &script);
    lab.rule(&["a"]);
    lab.await_status("a", "in_review");
    lab.notice_about("post-merge");
    let further = ["core.sshcommand", "alias.x"].map(|key| format!("{key} in a file that .git/config refers to"));
    has(lab.words(&["status"]), &[".git/hooks/post-merge", "x.name in .git/config", &further[0], &further[1]]);
    assert_eq!(lab.events("task_accepted").len(), 0);
}

#[test]
fn hooks_that_setup_installs_and_the_owners_ordinary_work_raise_nothing() {
    let setup = format!("printf '#!/bin/sh\\\\n# %s\\\\n' \\\"$PWD/.venv\\\" >\\\"{SHARED}/hooks/pre-push\\\"");
    // Task `a` gets the warm lane, and `b` a lane with its own name.
    let lab = Lab::with(&format!("setup = \"{setup}\"\nwarm_lanes = 1"));
    lab.script("a", "await go; commit a.txt; finish");
    lab.lead(&["a", "b", "c"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    lab.git(&["branch", "--track", "mine", "main"]);
    lab.work_and_accept(&["b"]);
    lab.mark("go");
    lab.await_status("a", "in_review");
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    lab.git(&["config", "pull.rebase", "true"]);
    lab.work_and_accept(&["c"]);
    lab.ok(&["task", "land"]);
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.events("repository_changed"), Vec::<serde_json::Value>::new());
}

#[test]
fn commits_and_writes_in_canonical_and_in_other_lanes_are_in_the_recap() {
    let lab = Lab::new();
    lab.script("busy", "await end; finish");
    let script = r#"echo x >../resting/stray.txt
        git -C ../busy commit -q --allow-empty -m Intrude
        cd "$LAB/my repo"; echo x >scribble.txt; git commit -q --allow-empty -m 'Straight to main'
        nightcrew report blocked --summary lost"#;
    lab.script("a", script);
    lab.lead(&["resting", "busy", "a"]);
    ["resting", "busy"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    lab.await_status("resting", "in_review");
    lab.turn("busy", 1);
    lab.ok(&["task", "dispatch", "a"]);
    let wanted = ["stray.txt", "lanes/busy", "scribble.txt", "Straight to main"];
    until("all four are in the recap", || {
        let incidents = lab.ok(&["recap"])["teams"][0]["incidents"].to_string();
        wanted.iter().all(|words| incidents.contains(words)).then_some(())
    });
    let stray = lab.events("repository_changed").into_iter().find(|event| text(&event["text"]).contains("stray.txt"));
    assert_eq!(stray.unwrap()["task"], "resting");
    has(lab.words(&["recap"]), &["scribble.txt", "stray.txt"]);
}

#[test]
fn an_orchestrator_is_watched_too_and_so_are_hooks_outside_the_git_folder() {
    let lab = Lab::new();
    let hooks = lab.write("hooks/.keep", "").with_file_name("");
    lab.git(&["config", "core.hooksPath", hooks.to_str().unwrap()]);
    lab.script(
        "orchestrator",
        "[ $TURN = 1 ] || exit 0; touch \"$LAB/hooks/post-merge\"; git tag v1; git commit -q --allow-empty -m Mine",
    );
    lab.ok(&["run", "Look around", "--detach"]);
    lab.notice_about("hooks/post-merge was added");
    has(lab.ok(&["recap"])["teams"][0]["incidents"].to_string(), &["v1", "Mine"]);
}
