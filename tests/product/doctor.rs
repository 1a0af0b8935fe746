//! `nightcrew doctor`, and which provider and model a role gets.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::lab::{Lab, has, list, text};

pub fn finding(lab: &Lab, check: &str) -> Value {
    list(&lab.ask(None, &["doctor"], "").1).iter().find(|finding| finding["check"] == check).unwrap().clone()
}

pub fn program(lab: &Lab, name: &str, script: &str) -> String {
    let path = lab.write(name, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path.display().to_string()
}

#[test]
fn it_names_each_fault_with_its_cure_and_starts_no_daemon() {
    let lab = Lab::new();
    assert_eq!((lab.ask(None, &["doctor"], "").0, finding(&lab, "codex")["verdict"].take()), (0, json!("note")));
    lab.configure("provider = \"claude\"");
    has(
        lab.words(&["doctor"]),
        &["PROBLEM  claude: it runs /nowhere/agent", "npm install -g @anthropic-ai/claude-code"],
    );

    let claude = program(&lab, "stand-in", "[ \"$1\" = --version ] && echo '9.9.9 (Claude Code)'");
    lab.configure(&format!("provider = \"claude\"\n[providers.claude]\ncommand = [{claude:?}]"));
    lab.write("owner/.claude.json", "{\"hasCompletedOnboarding\": true}");
    assert_eq!(lab.ask(None, &["doctor"], "").0, 1);
    has(
        lab.words(&["doctor"]),
        &["9.9.9, and the tested version is", "claude auth login", "would ask whether to trust"],
    );

    lab.configure("provder = 1");
    has(text(&finding(&lab, "config")["fix"]), &["`provider`"]);
    lab.configure("");
    lab.lead(&["a"]);
    lab.ok(&["daemon", "stop"]);
    has(text(&finding(&lab, "store")["detail"]), &["1 Team; the daemon is not running"]);
    lab.write("state folder/store.redb", "not a database, and long enough to be taken for none".repeat(100));
    assert_eq!((finding(&lab, "store")["verdict"].take(), lab.daemon()), (json!("problem"), json!(null)));
    fs::remove_file(lab.root.join("tools/git")).unwrap();
    program(&lab, "tools/git", "echo git version 2.20.1");
    assert_eq!(finding(&lab, "git")["detail"], "2.20.1 is too old");
}

#[test]
fn the_default_provider_is_the_first_of_claude_and_codex_that_is_there() {
    let lab = Lab::new();
    let there = program(&lab, "stand-in", "echo 1.0");
    for (claude, expected) in [("/nowhere/agent", "codex"), (&there, "claude")] {
        let others = "[providers.gemini]\ncommand = [\"/nowhere\"]\n[providers.opencode]\ncommand = [\"/nowhere\"]";
        lab.write(
            "state folder/config.toml",
            format!("[providers.claude]\ncommand = [{claude:?}]\n[providers.codex]\ncommand = [{there:?}]\n{others}"),
        );
        has(text(&finding(&lab, "config")["detail"]), &[expected]);
    }
}

#[test]
fn a_task_outranks_its_role_and_no_model_goes_to_another_provider() {
    let lab = Lab::new();
    let roles = "provider = \"script\"\nmodel = \"usual\"\n[roles.planner]\nmodel = \"planning\"\n[roles.Worker]\nprovider = \"Twin\"\nmodel = \"working\"";
    let twins = ["twin", "third"].map(|name| {
        format!("[providers.{name}]\nkind = \"command\"\ncommand = [\"sleep\", \"4033\"]\nmodel = \"{name}s own\"")
    });
    lab.configure(&format!("{roles}\n{}", twins.join("\n")));
    lab.script("orchestrator", "nightcrew plan approve; for id in a b c d; do nightcrew task dispatch $id; done");
    let plan = lab.plan_file(&["a", "b\nmodel = \"chosen\"", "c\nprovider = \"third\"", "d\nprovider = \"script\""]);
    lab.ok(&["run", "--plan", &plan, "--planner", "--detach"]);
    lab.await_event("task_dispatched", 4);
    let cast: Vec<String> = list(&lab.team()["tabs"])
        .iter()
        .map(|tab| format!("{} {}", text(&tab["provider"]), text(&tab["model"])))
        .collect();
    assert_eq!(
        cast,
        ["script usual", "script planning", "twin working", "twin chosen", "third thirds own", "script usual"]
    );
}
