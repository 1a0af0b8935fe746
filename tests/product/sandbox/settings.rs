//! The settings, and what `status`, `doctor`, `run` and `init` say about the sandbox.

use std::os::unix::process::CommandExt;

use nix::libc;
use serde_json::{Value, json};

use super::confined;
use crate::lab::{BINARY, Lab, has, list};

fn setting(lab: &Lab, key: &str) -> Value {
    let shown = lab.ok(&["config", "show"]);
    list(&shown["settings"]).iter().find(|setting| setting["key"] == format!("sandbox.{key}")).unwrap()["value"].clone()
}

#[test]
fn the_repositorys_file_tightens_and_never_loosens() {
    let lab = confined("hide = ['~/a']\nnetwork = ['*.example.org', 'example.com']");
    let own = setting(&lab, "write");
    let table = "[Sandbox]\r\nEnabled = false\r\nwrite = ['~']\r\nkeep_env = ['X_TOKEN']\r\nhide = [' ~/b ']\r\n\
                 network = ['www.example.org', 'example.com:443', 'example.net']\r\ngo.read = ['~/.ssh']\r\n";
    lab.write("my repo/nightcrew.toml", format!("\u{feff}{table}"));
    let keys = ["enabled", "write", "keep_env", "hide", "network", "go.read"];
    let expected =
        [json!(true), own, json!([]), json!(["~/a", "~/b"]), json!(["example.com:443", "www.example.org"]), json!([])];
    assert_eq!(keys.map(|key| setting(&lab, key)), expected);
    let ignored = "ignored for sandbox.write, sandbox.keep_env, sandbox.go.read, sandbox.enabled";
    has(lab.words(&["doctor"]), &["ok       sandbox: on", ignored]);
    has(lab.words(&["run", "--orchestrator", "owner", "--detach"]), &[ignored]);
}

#[test]
fn an_entry_that_cannot_be_meant_is_refused_with_its_line() {
    let lab = Lab::new();
    let many = format!("hide = [{}]", "'/a', ".repeat(201));
    lab.write("my repo/nightcrew.toml", format!("[sandbox]\n{}", many.replacen("'/a', ", "", 1)));
    assert_eq!(setting(&lab, "enabled"), false);
    let wrong = [
        ("network = ['https://example.org']", "without a scheme"),
        ("network = ['example.org:port']", "is not a host"),
        ("write = ['$HOME/cache']", "without * or variables"),
        ("hide = ['']", "is not a path"),
        ("keep_env = ['A=1']", "name of a variable"),
        ("writes = []", "Did you mean `write`?"),
        (&many, "more than 200"),
    ];
    for (line, expected) in wrong {
        lab.write("my repo/nightcrew.toml", format!("[sandbox]\n{line}\n"));
        has(lab.refused("bad_file", &["run", "goal"]), &["nightcrew.toml:2", expected]);
    }
}

#[test]
fn a_team_says_whether_it_has_a_sandbox_and_its_tabs_get_a_new_one_when_they_rest() {
    let lab = Lab::new();
    lab.script("orchestrator", "echo 2>/dev/null >~/turn-$TURN; mark tried-$TURN; await go-$TURN");
    lab.ok(&["run", "goal", "--detach"]);
    lab.await_mark("tried-1");
    ["status", "recap"].iter().for_each(|command| has(lab.words(&[command]), &["No sandbox"]));
    has(lab.words(&["doctor"]), &["note     sandbox: off"]);

    lab.confine("network = ['example.org']");
    lab.ok(&["config", "reload"]);
    let expected = [
        "only the provider and example.org",
        "enforces the limits on writes, secrets",
        "until it is at rest: orchestrator",
    ];
    has(lab.words(&["status"]), &expected);
    lab.ok(&["send", "orchestrator", "again"]);
    lab.mark("go-1");
    lab.await_mark("tried-2");
    assert_eq!([1, 2].map(|turn| lab.root.join(format!("owner/turn-{turn}")).exists()), [true, false]);
    assert_eq!(lab.team()["sandbox"], json!({"enabled": true, "network": ["example.org"], "outdated": []}));
    has(lab.turn("orchestrator", 2), &["## Your sandbox", "write to none", "your provider, and example.org"]);
    assert_eq!(lab.events("sandbox_renewed").len(), 1);
}

/// Runs the command as on a kernel that has no Landlock.
fn without_landlock(lab: &Lab, arguments: &[&str]) -> (bool, String) {
    let instruction = |code: u32, jf: u8, k: u32| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let filter = [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_landlock_create_ruleset as u32),
        instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let mut command = lab.command(BINARY, arguments);
    // SAFETY: it only makes system calls, and the program that it points to outlives them.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
            nix::sys::prctl::set_no_new_privs()?;
            Ok(nix::errno::Errno::result(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program))
                .map(drop)?)
        })
    };
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn where_it_cannot_be_enforced_run_refuses_init_leaves_it_out_and_nothing_runs_unconfined() {
    let lab = Lab::new();
    let (succeeded, said) = without_landlock(&lab, &["init", "--yes", "--check", "true"]);
    assert!(
        succeeded
            && said.contains("there will be no sandbox")
            && !lab.read("my repo/nightcrew.toml").contains("sandbox"),
        "{said}"
    );
    lab.confine("");
    for (arguments, expected) in
        [(&["run", "goal"][..], "cannot be enforced: Landlock is not available"), (&["doctor"], "PROBLEM  sandbox")]
    {
        let (succeeded, said) = without_landlock(&lab, arguments);
        assert!(!succeeded && said.contains(expected), "{said}");
    }

    // The machine loses Landlock under a Team that has a sandbox.
    lab.lead(&["a"]);
    lab.ok(&["daemon", "stop"]);
    has(without_landlock(&lab, &["status"]).1, &["Not enforced: anything, since Landlock"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.notice_about("Landlock is not available");
    assert_eq!(lab.turns("a"), 0);
}

#[test]
fn init_doctor_and_run_name_the_variables_that_tests_do_not_get() {
    let mut lab = super::confined("keep_env = ['KEPT_TOKEN']");
    for (name, value) in
        [("DATABASE_URL", "postgres://me:hunter2hunter2@localhost/x"), ("KEPT_TOKEN", "kept"), ("MAX_TOKENS", "4096")]
    {
        lab.env.insert(name.into(), value.into());
    }
    let plan = lab.plan_file(&["a"]);
    for command in
        [&["init", "--yes", "--check", "true"][..], &["doctor"], &["run", "--orchestrator", "rules", "--plan", &plan]]
    {
        let output = lab.output(command);
        has(
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()),
            &["do not get them: DATABASE_URL. ", "keep_env"],
        );
    }
}

#[test]
fn init_proves_it_in_the_trial_lane_and_then_writes_it() {
    let lab = Lab::new();
    let refusal = lab.refused("trial_failed", &["init", "--yes", "--check", "echo >~/log"]);
    has(refusal, &[&format!("write = [{:?}]", lab.root.join("owner/log")), "config.toml"]);
    assert!(!lab.repo.join("nightcrew.toml").exists());
    let files =
        ["", "[sandbox]\nhide = ['~/a']\n", "[gates]\nlint = \"\"\"\n[ -e a ]\n\"\"\"\n", "sandbox.hide = ['~/a']\n"];
    for old in files {
        lab.write("my repo/nightcrew.toml", old);
        assert_eq!(lab.ok(&["init", "--yes", "--check", "! echo >~/log"])["sandbox"], true);
        assert_eq!(setting(&lab, "enabled"), true, "{}", lab.read("my repo/nightcrew.toml"));
        assert_eq!(lab.ok(&["init"])["written"], json!([]));
    }
    lab.write("my repo/nightcrew.toml", "[sandbox]\nenabled = false\n");
    assert_eq!(lab.ok(&["init", "--yes", "--check", "echo >~/log"])["sandbox"], false);
}
