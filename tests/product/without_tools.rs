//! Workers that can only read a prompt and answer.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::lab::{Lab, has, text};

fn lab() -> Lab {
    let lab = Lab::new();
    lab.write("state folder/config.toml", lab.read("state folder/config.toml") + "tools = false\n");
    lab.commit("src/old.txt", "old\r\nlines\r\n");
    lab.commit("src/gone.txt", "```\n");
    lab.commit("src/rules.txt", "the rules\n");
    lab
}

/// The script of an agent that gives these replies, one a turn.
fn replies(lab: &Lab, task: &str, replies: &[&str]) {
    replies.iter().enumerate().for_each(|(index, reply)| _ = lab.write(format!("reply.{}", index + 1), reply));
    lab.script(task, "cat \"$LAB/reply.$TURN\"");
}

fn file(path: &str, content: &str) -> String {
    format!("NIGHTCREW FILE {path}\n```\n{content}\n```\n")
}

const DONE: &str = "NIGHTCREW REPORT done\nWrote it.\n";
const TASK: &str = "a\nedit = [\"src\", \"a.txt\"]\nread = [\"src/rules.txt\", \"README\"]\nskills = [\"skill.md\"]";

#[test]
fn it_gets_its_files_in_one_turn_and_the_host_commits_what_it_may_change() {
    let lab = lab();
    lab.write("my repo/skill.md", "a skill");
    let outside = ["a.txt", "../up", "README", "src/rules.txt", "src/.git/config", "/etc/x"]
        .map(|path| file(path, "no"))
        .concat()
        + DONE;
    let red = file("src/old.txt", "new\nlines") + "NIGHTCREW DELETE src/gone.txt\n" + DONE;
    replies(&lab, "a", &[&outside, &red, &(file("a.txt", "mended") + DONE)]);
    lab.lead(&[TASK]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);

    let brief = [
        "You have no tools",
        "Editable file: src/gone.txt\n\n````\n```\n````",
        "Read-only file: src/rules.txt",
        "the rules",
        "a skill",
    ];
    has(lab.turn("a", 1), &brief);
    has(
        lab.turn("a", 2),
        &["not yours to change (../up, README, src/rules.txt, src/.git/config, /etc/x)", "You have no tools"],
    );
    has(lab.turn("a", 3), &["did not pass the host's checks", "new\r\nlines"]);
    assert!(!lab.turn("a", 3).contains("file: src/gone.txt"));
    assert_eq!(lab.git(&["ls-files"]), "README\na.txt\nsrc/old.txt\nsrc/rules.txt");
    assert_eq!(
        (lab.read("my repo/src/old.txt"), lab.read("my repo/README")),
        ("new\r\nlines\r\n".into(), "start\n".into())
    );
    has(text(&lab.events("report_refused")[0]["text"]), &["../up"]);
}

#[test]
fn any_other_reply_goes_to_the_parent_and_all_of_it_outlasts_a_reboot() {
    let lab = lab();
    replies(&lab, "a", &["Which format?", &(file("a.txt", "csv") + DONE)]);
    lab.lead(&["a\nedit = [\"a.txt\"]\nread = [\"README\"]"]);
    lab.ok(&["task", "dispatch", "a"]);
    assert_eq!(lab.await_inbox("answer"), "Which format?");
    lab.commit("README", "changed after the dispatch\n");
    lab.reboot();
    assert_eq!(lab.ok(&["tab", "turns", "worker-1"])[0]["reply"], "Which format?");
    lab.ok(&["send", "worker-1", "Use CSV."]);
    lab.await_status("a", "in_review");
    has(lab.turn("a", 2), &["Use CSV.", "# Task a", "```\nstart\n```"]);
    assert_eq!((lab.events("task_corrected").len(), lab.task("a")["checks"][0]["ok"].take()), (0, json!(true)));
}

#[test]
fn context_that_cannot_be_attached_refuses_dispatch() {
    let lab = lab();
    lab.commit("picture", "\0PNG");
    lab.commit("large", &"x".repeat(600_000));
    symlink("/etc/passwd", lab.repo.join("link")).unwrap();
    lab.git(&["add", "link"]);
    lab.git(&["commit", "-qm", "Link"]);
    let table = [
        ("a\nedit = [\"a.txt\"]\nread = [\"missing\"]", "has no such file"),
        ("b\nedit = [\"picture\"]", "not UTF-8 text"),
        ("c\nedit = [\"l*e\"]", "the largest is large"),
        ("d\nedit = [\"link\"]", "a link"),
        ("e\nedit = [\"e.txt\"]\nskills = [\"none.md\"]", "none.md cannot be read"),
        ("f", "names no file"),
    ];
    lab.lead(&table.map(|(task, _)| task));
    for (task, reason) in table {
        has(lab.refused("bad_context", &["task", "dispatch", &task[..1]]), &[reason]);
        assert_eq!(lab.task(&task[..1])["attempts"], 0);
    }
    lab.refused("needs_tools", &["run", "a goal", "--detach"]);
}

#[test]
fn nothing_is_written_through_a_link() {
    let lab = lab();
    let outside = lab.write("outside/kept", "kept");
    symlink(outside.parent().unwrap(), lab.repo.join("door")).unwrap();
    lab.git(&["add", "door"]);
    lab.git(&["commit", "-qm", "Link"]);
    replies(&lab, "a", &[&(file("door/kept", "lost") + DONE), "NIGHTCREW REPORT blocked\nI cannot."]);
    lab.lead(&["a\nedit = [\"door/kept\"]"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "blocked");
    has(lab.turn("a", 2), &["lies behind one"]);
    assert_eq!(lab.read(outside), "kept");
}

#[test]
fn over_acp_it_is_given_no_tool_and_no_permission() {
    let script = r#"ask execute /; say 'NIGHTCREW FILE a.txt\n```\nfrom a '; say 'chat\n```\nNIGHTCREW REPORT done\nWrote it.'; end"#;
    let lab = crate::acp::scripted("tools = false", script);
    lab.lead(&["a\nedit = [\"a.txt\"]"]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);
    assert_eq!((lab.git(&["show", "main:a.txt"]), lab.read("answers")), ("from a chat".into(), "no\n".into()));
    has(lab.read("frames"), &["\"mcpServers\":[]"]);
}
