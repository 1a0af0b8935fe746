//! The owner's permission rules, flags and key for Claude Code.

use serde_json::{Value, json};

use crate::{
    doctor::finding,
    lab::{
        BINARY, Lab, has,
        model::{Model, bash},
        programs::Program,
        terminal::Terminal,
        text, until,
    },
};

#[test]
#[ignore = "needs Claude Code"]
fn an_ask_rule_for_commits_asks_the_owner_and_any_other_is_a_denial() {
    let model = Model::start(|_| {
        let work = "echo a >a.txt && git add -A && git commit -qm a && nightcrew report done --summary a";
        [vec![bash("touch \"$LAB/marks/touched\""); 8], vec![bash(work)]].concat()
    });
    let lab = Program::Claude.lab(&model, "", "");
    let rules = json!({"permissions": {"ask": ["Bash(git commit:*)", "Bash(touch:*)"]}});
    lab.write("owner/.claude/settings.json", rules.to_string());
    let said = lab.words(&["doctor"]);
    has(&said, &["PROBLEM  claude permissions: your ask rule Bash(git commit:*)", "Bash(touch:*) acts as a denial"]);

    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(text(&lab.await_notice()["text"]), &["worker-1", "dialog"]);
    let mut terminal = Terminal::attach(&lab, "worker-1");
    terminal.await_text("Rule Bash(git commit:*)");
    until("the owner's yes", || {
        // The dialog ignores keys for a moment after it opens.
        terminal.text().contains("Do you want to proceed?").then(|| terminal.press("\r"));
        (lab.task("a")["status"] == "in_review").then_some(())
    });
    assert!(!lab.root.join("marks/touched").exists() && lab.events("task_corrected").is_empty());
    assert_eq!(lab.events("notice_raised").len(), 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn settings_and_a_prompt_in_its_command_are_kept_and_self_update_stays_off() {
    let model = Model::start(|_| vec![bash("echo $FLAVOUR $DISABLE_AUTOUPDATER")]);
    let mut lab = Lab::new();
    let prompt = lab.write("prompt.md", "The owner's own words.");
    let settings = json!({"env": {"FLAVOUR": "mint", "DISABLE_AUTOUPDATER": "0"}});
    let flags = format!(", \"--settings\", '{settings}', \"--append-system-prompt-file\", {prompt:?}");
    lab.configure(&format!("provider = \"claude\"\n{}", Program::Claude.table(&flags)));
    Program::Claude.set_up(&mut lab, &model);
    lab.ok(&["run", "goal", "--detach"]);
    let asked = until("its command", || model.asked().into_iter().find(|asked| !asked.results.is_empty()));
    has(&asked.results[0], &["mint 1"]);
    has(&asked.system, &["The owner's own words.", "You are the Orchestrator"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn doctor_knows_whether_a_key_opens_a_dialog_and_that_trust_covers_a_linked_worktree() {
    let model = Model::start(|_| Vec::new());
    let mut lab = Program::Claude.lab(&model, "", "");
    lab.env.remove("ANTHROPIC_AUTH_TOKEN");
    lab.env.insert("ANTHROPIC_API_KEY".into(), "sk-ant-dummy-01234567890123456789".into());
    has(lab.words(&["doctor"]), &["PROBLEM  claude login: it would ask whether to use the key in ANTHROPIC_API_KEY"]);
    let mut state: Value = serde_json::from_str(&lab.read("owner/.claude.json")).unwrap();
    for (answer, verdict) in [("rejected", "problem"), ("approved", "ok")] {
        state["customApiKeyResponses"] = json!({answer: ["01234567890123456789"]});
        lab.write("owner/.claude.json", state.to_string());
        assert_eq!(finding(&lab, "claude login")["verdict"], verdict);
    }

    let linked = lab.root.join("linked");
    lab.git(&["worktree", "add", "-q", linked.to_str().unwrap()]);
    for arguments in [&["doctor"][..], &["run", "goal", "--detach"]] {
        let output = lab.command(BINARY, arguments).current_dir(&linked).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    until("it works without a dialog", || model.turns_with("goal").pop());
}

#[test]
#[ignore = "needs Claude Code"]
fn a_default_mode_of_the_owners_opens_no_dialog_at_a_start_or_a_restart() {
    let model = Model::start(|_| Vec::new());
    let lab = Program::Claude.lab(&model, "[timeouts]\nlull = \"1h\"", "");
    lab.write("owner/.claude/settings.json", r#"{"permissions": {"defaultMode": "acceptEdits"}}"#);
    lab.ok(&["run", "goal", "--detach"]);
    lab.await_event("turn_ended", 1);
    lab.ok(&["daemon", "stop", "--all"]);
    lab.ok(&["send", "orchestrator", "again"]);
    lab.await_event("turn_ended", 2);
    assert!(lab.events("tab_waiting").is_empty());

    lab.write("owner/.claude/settings.json", r#"{"permissions": {},}"#);
    has(lab.words(&["doctor"]), &["settings.json is no JSON"]);
}
