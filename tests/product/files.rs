//! Config and plan files, as people really write them.

use serde_json::json;

use crate::lab::{Lab, has, plan, text};

#[test]
fn a_broken_config_names_the_file_the_line_and_the_fix() {
    let lab = Lab::new();
    let cases: [(&[u8], &[&str]); 9] = [
        (b"\n\nmax_worker = 2", &["nightcrew.toml:3", "Did you mean `max_workers`?"]),
        (b"[providers.x]\nkind = \"comand\"", &["nightcrew.toml:2", "Did you mean `command`?"]),
        (b"\n[providers.x]\nkind = \"command\"", &["nightcrew.toml:2", "has no command", "command = ["]),
        (b"[providers.x]\ncommand = \"my-agent\"", &["nightcrew.toml:2", "Write a list"]),
        (b"max_workers = 0", &["nightcrew.toml:1", "above zero"]),
        (b"[timeouts]\ngate = \"-5m\"", &["nightcrew.toml:2", "\"10m\""]),
        (b"\nsetup = npm ci", &["nightcrew.toml:2", "quotes"]),
        (b"\nprovider = \"cluade\"", &["nightcrew.toml:2", "claude, codex, gemini, opencode, script"]),
        (b"\n# caf\xe9", &["nightcrew.toml:2", "UTF-8"]),
    ];
    for (content, parts) in cases {
        lab.write("my repo/nightcrew.toml", content);
        has(lab.refused("bad_file", &["run", "x"]), parts);
    }
}

#[test]
fn the_repositorys_config_overrides_the_owners_key_by_key_and_flags_override_both() {
    let lab = Lab::with("max_workers = 3\nsetup = 'touch \"$LAB/marks/set-up\"'");
    lab.write("my repo/nightcrew.toml", "\u{feff}Max_Workers = 1\r\n\r\nProvider = \"Script\"\r\n[Providers.Script]\r\nenv = { Mixed_Case = \"Kept\" }\r\n");
    lab.script("a", "mark $Mixed_Case; await never");
    lab.script("b", "await never");
    lab.lead(&["a", "b", "c"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(lab.refused("at_capacity", &["task", "dispatch", "b"]), &["max_workers is 1"]);
    ["set-up", "Kept"].iter().for_each(|mark| lab.await_mark(mark));

    lab.ok(&[
        "run",
        "--name",
        "two",
        "--orchestrator",
        "owner",
        "--detach",
        "--max-workers",
        "2",
        "--plan",
        "../plan.toml",
    ]);
    for step in [&["plan", "approve"][..], &["task", "dispatch", "a"], &["task", "dispatch", "b"]] {
        lab.ok(&[step, &["--team", "two"]].concat());
    }
    has(lab.refused("at_capacity", &["task", "dispatch", "c", "--team", "two"]), &["max_workers is 2"]);
}

#[test]
fn a_plan_reads_the_same_with_crlf_a_bom_other_case_or_after_an_export() {
    let lab = Lab::new();
    lab.ok(&["run", "--orchestrator", "owner", "--detach"]);
    let clean =
        plan(&["a\nbrief = \"\"\"\ntwo\nlines \\u001b\"\"\"\ncommits = false", "b\nneeds = [\"a\"]\nmodel = \"M\""]);
    let import = |content: &str| {
        assert_eq!(lab.ask(None, &["plan", "import", "-"], content).0, 0, "{content}");
        lab.ok(&["plan", "export"])
    };
    let expected = import(&clean);
    assert_eq!(expected["task"][0]["brief"], "two\nlines \x1b");
    assert_eq!(import(&format!("\u{feff}\r\n{}\r\n", clean.replace('\n', "\r\n"))), expected);
    assert_eq!(import(&clean.replace("[[task]]", "[[Task]]").replace("criteria =", "CRITERIA =")), expected);
    assert_eq!(import(&lab.words(&["plan", "export"])), expected);
}

#[test]
fn a_broken_plan_lists_every_fault_with_its_line() {
    let lab = Lab::new();
    let file = lab.write(
        "p.toml",
        "[[task]]\nid = \"../a\"\n\n[[task]]\nid = \"b\"\npersonality = \"very careful\"\n[[task]]\nid = \"B\"\n",
    );
    let run = ["run", "--plan", file.to_str().unwrap()];
    let parts = [
        "p.toml:1: task ../a: `id`",
        "p.toml:4: task b: `criteria`",
        "`test`",
        "`role`",
        "`guidance`",
        "one word",
        "p.toml:7: task B: an earlier",
    ];
    has(lab.refused("invalid_plan", &run), &parts);
    lab.write("p.toml", plan(&["a\ncriterias = []"]));
    has(lab.refused("bad_file", &run), &["p.toml:10", "Did you mean `criteria`?"]);
    has(lab.refused("too_large", &["run", "--plan", "/dev/zero"]), &["4194304"]);
}

#[test]
fn approval_lists_every_fault_at_once_and_no_edit_blanks_a_field() {
    let lab = Lab::new();
    let tasks = lab.plan_file(&["a\nneeds = [\"b\"]", "b\nneeds = [\"a\", \"ghost\"]", "c\ngates = [\"lnit\"]"]);
    lab.ok(&["run", "--orchestrator", "owner", "--detach", "--plan", &tasks]);
    has(lab.refused("invalid_plan", &["plan", "approve"]), &["3 faults", "a -> b -> a", "ghost", "unknown gate lnit"]);
    lab.ok(&["task", "edit", "b", "--needs"]);
    lab.ok(&["task", "edit", "c", "--gate", "test"]);
    lab.ok(&["plan", "approve"]);

    let before = lab.ok(&["plan", "export"]);
    for field in ["--criterion", "--test", "--role", "--guidance", "--personality"] {
        lab.refused("invalid_plan", &["task", "edit", "a", field, " "]);
    }
    has(lab.refused("invalid_plan", &["task", "edit", "b", "--needs", "a"]), &["cycle"]);
    lab.refused("invalid_plan", &["task", "add", "d", "--test", "true"]);
    assert_eq!(lab.ok(&["plan", "export"]), before);
    let added = lab.ok(&[
        "task",
        "add",
        "d",
        "--criterion",
        "x",
        "--test",
        "true",
        "--role",
        "r",
        "--guidance",
        "g",
        "--personality",
        "p",
    ]);
    assert_eq!((text(&added["status"]), &added["ready"]), ("pending", &json!(true)));
}

#[test]
fn a_fixed_word_is_read_in_any_case_and_a_gate_of_the_same_name_keeps_its_command() {
    let lab = Lab::with("Merge = \"Squash\"\n[gates]\nmerge = \"echo Kept\"");
    has(lab.words(&["config", "show"]), &["\"squash\"", "echo Kept"]);
}
