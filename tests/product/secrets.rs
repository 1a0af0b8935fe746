//! Secrets and control characters in text that leaves the machine.

use std::fs;

use crate::lab::{Lab, has, plan, until};

const TOKEN: &str = "ghp_0123456789abcdefghijABCDEFGHIJ";
const SECRETS: [&str; 4] = [TOKEN, "correct-horse", "plain-provider-word", "in-a-command"];
const NOTIFY: &str = r#"notify = '''{ cat; printf '%s\n' "$NIGHTCREW_NOTICE_TEXT"; } >"$LAB/push.$$" && cat "$LAB/push.$$" >>"$LAB/pushed"'''"#;

fn await_push(lab: &Lab, words: &str) -> String {
    until(words, || fs::read_to_string(lab.root.join("pushed")).ok().filter(|pushed| pushed.contains(words)))
}

#[test]
fn no_secret_from_an_agent_or_a_command_reaches_notify_the_recap_or_the_log() {
    let mut lab = Lab::new();
    let provider = format!(
        "[providers.keyed]\nkind = \"command\"\ncommand = [\"sh\", {:?}]\nenv = {{ SERVICE_KEY = \"plain-provider-word\" }}",
        lab.root.join("agent.sh")
    );
    lab.configure(&format!("provider = \"keyed\"\n{NOTIFY}\n[retries]\nreport = 0\ngate = 0\nbounce = 0\n{provider}"));
    lab.env.insert("DATABASE_URL".into(), "postgres://app:correct-horse@db/app".into());
    let leak = format!("{TOKEN} at $DATABASE_URL with correct-horse and $SERVICE_KEY");
    lab.script("reports", &format!("nightcrew report blocked --summary \"first {leak}\""));
    lab.script("replies", &format!("nightcrew send orchestrator \"see {leak}\"; echo \"second {leak}\""));
    lab.script("lands", &format!("commit lands.txt; nightcrew report done --summary \"third {leak}\""));
    lab.script("asks", &format!("nightcrew go ask \"fourth {leak}\""));
    let red = "red\ntest = 'echo \"fifth $DATABASE_URL\"; URL=mysql://root:in-a-command@db false'";
    lab.rule(&[
        "reports",
        "replies",
        "lands\ntitle = \"Use correct-horse\"",
        "asks",
        red,
        "runs\nrun = \": correct-horse\"\ncommits = false",
    ]);
    ["first", "second", "fourth", "fifth"].iter().for_each(|word| drop(await_push(&lab, word)));
    lab.await_event("task_landed", 1);

    let page = lab.root.join("recap.html");
    lab.ok(&["recap", "--html", page.to_str().unwrap()]);
    let views = [
        &["recap"][..],
        &["events"],
        &["inbox"],
        &["notice", "list"],
        &["recap", "--json"],
        &["tab", "turns", "worker-2"],
    ];
    for shown in views.map(|command| lab.words(command)).into_iter().chain([
        lab.read("pushed"),
        lab.read(&page),
        lab.git(&["log"]),
    ]) {
        has(&shown, &["[redacted]"]);
        assert!(SECRETS.iter().all(|secret| !shown.contains(secret)), "{shown}");
    }
}

#[test]
fn what_an_agent_has_to_run_or_read_keeps_its_secrets() {
    let lab = Lab::new();
    lab.script("a", "await go; commit a.txt; finish");
    lab.lead(&[&format!("a\ntest = 'T={TOKEN}; test ${{#T}} = {}'", TOKEN.len())]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_work("worker-1");
    lab.ok(&["send", "worker-1", TOKEN]);
    lab.mark("go");
    has(lab.turn("a", 2), &[&format!("message from owner\n{TOKEN}")]);
    assert_eq!(lab.await_status("a", "in_review")["detail"], "checks are green");
    lab.script("a", "finish");
    let evidence = ["task", "bounce", "a", "--reason", "log in first", "--evidence", TOKEN];
    lab.ok(&evidence);
    has(lab.turn("a", 3), &[TOKEN]);
}

#[test]
fn control_and_direction_characters_leave_written_out() {
    let lab = Lab::with(NOTIFY);
    lab.script(
        "b",
        r#"nightcrew report blocked --summary "$(printf 'x\033]0;title\007 \302\233 \342\200\256 \342\201\246 y\r')""#,
    );
    lab.rule(&["a\ntitle = \"Pay \\u202Eecila\\u009B\\u200F now\"", "b"]);
    lab.await_event("task_landed", 1);
    let (pushed, subject) = (await_push(&lab, "title"), lab.git(&["log", "-1", "--format=%s"]));
    for left in [pushed, subject] {
        has(&left, &["\\u{202e}"]);
        assert!(left.chars().all(|letter| letter == '\n' || (letter.is_ascii() && !letter.is_control())), "{left:?}");
    }
}

#[test]
fn an_exported_plan_is_read_back_as_it_was() {
    let lab = Lab::new();
    let odd = ["\\u202A", "\\u2066'", "\\u0085\\\"", "\\u007F", "\\r\\n\\u202E\\\\", "\\u001B[0m\\t'''\\n"];
    let tasks: Vec<String> =
        odd.iter().enumerate().map(|(index, text)| format!("t{index}\nbrief = \"a{text}b\"")).collect();
    lab.write("odd.toml", plan(&tasks.iter().map(String::as_str).collect::<Vec<_>>()));
    lab.ok(&["run", "--orchestrator", "owner", "--detach", "--plan", "../odd.toml"]);
    let before = lab.ok(&["plan", "export"]);
    assert_eq!(before["task"][0]["brief"], "a\u{202a}b");
    lab.write("exported.toml", lab.output(&["plan", "export"]).stdout);
    lab.ok(&["plan", "import", "../exported.toml"]);
    assert_eq!(lab.ok(&["plan", "export"]), before);
}
