//! Git as people really have it: rewritten history, hooks, filters, signers, and commands that hang or are cut off.

mod history;
mod hooks;
mod interrupted;
mod settings;
mod slips;
mod slow;

use std::path::PathBuf;

use crate::lab::{Lab, red, text};

/// Writes a shell script. Another process writes it, since a fork of this one could keep it open and make it busy.
fn program(lab: &Lab, path: &str, script: &str) -> PathBuf {
    let path = lab.root.join(path);
    let write =
        r#"mkdir -p "$(dirname "$0")"; printf '#!/bin/sh\n%s\n' "$1" >"$0.new"; chmod +x "$0.new"; mv "$0.new" "$0""#;
    assert!(lab.command("sh", &["-c", write, path.to_str().unwrap(), script]).status().unwrap().success());
    path
}

pub fn hook(lab: &Lab, name: &str, script: &str) -> PathBuf {
    program(lab, &format!("my repo/.git/hooks/{name}"), script)
}

/// Puts a script in front of git, which it can call as `$GIT`.
fn wrap_git(lab: &Lab, script: &str) {
    program(lab, "tools/git", &format!("GIT={:?}\n{script}\nexec \"$GIT\" \"$@\"", which::which("git").unwrap()));
}

/// Runs shell text in the owner's checkout.
#[track_caller]
pub fn owner(lab: &Lab, script: &str) -> String {
    let output = lab.command("sh", &["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

pub fn on_main(lab: &Lab) -> String {
    lab.git(&["ls-tree", "-r", "--name-only", "main"]).replace('\n', " ")
}

/// The red checks of a task, once it is in review.
#[track_caller]
fn red_in_review(lab: &Lab, id: &str) -> String {
    red(&lab.await_status(id, "in_review")).join("\n")
}

fn repairs(lab: &Lab) -> String {
    lab.events("git_repaired").iter().map(|event| format!("{}\n", text(&event["text"]))).collect()
}

/// The plan has completed without a notice, and has left no lane.
#[track_caller]
pub fn assert_completes(lab: &Lab) {
    lab.await_event("plan_completed", 1);
    assert_eq!([lab.events("notice_raised"), lab.events("lane_retained")].concat(), Vec::<serde_json::Value>::new());
    assert_eq!(lab.git(&["branch", "--format=%(refname:short)"]), "main");
}
