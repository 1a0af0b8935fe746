//! The first help, upgrades, bug reports, the service, and keeping the machine awake.

use std::{fs, os::unix::fs::PermissionsExt};

use nightcrew_workers::platform::KEEPING_AWAKE;

use crate::lab::{Lab, has, terminal::Terminal, until};

fn tool(lab: &Lab, name: &str, script: &str) {
    fs::set_permissions(
        lab.write(format!("tools/{name}"), format!("#!/bin/sh\n{script}")),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
}

#[test]
fn the_help_leads_with_the_first_steps_and_the_version_names_the_commit() {
    let lab = Lab::new();
    for flag in ["--help", "-h", "help"] {
        let help = lab.words(&[flag]);
        has(&help, &["Start here:\n  demo ", "For agents ", "--json"]);
        assert!(help.lines().count() < 50, "{help}");
    }
    has(lab.words(&["task", "--help"]), &["Commands:"]);
    assert!(
        regex::Regex::new(r"^nightcrew [\d.]+ \(([0-9a-f]{7,}|commit unknown)\)\n$")
            .unwrap()
            .is_match(&lab.words(&["--version"]))
    );
}

#[test]
fn a_command_tells_of_an_older_daemon_until_that_is_restarted() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let note = |release: &str| {
        lab.write(
            "state folder/daemon.build",
            format!(r#"{{"release": [{release}], "committed": 1, "name": "theirs"}}"#),
        )
    };
    let said = || String::from_utf8(lab.output(&["status"]).stderr).unwrap();
    assert_eq!(said(), "");
    note("99");
    assert_eq!(said(), "");
    fs::remove_file(note("0, 1")).unwrap();
    assert_eq!(said(), "");
    note("0, 1");
    has(said(), &["The daemon is theirs", "nightcrew daemon restart"]);
    assert_eq!(lab.team()["name"], "crew");

    let (before, mut terminal) = (lab.daemon(), Terminal::run(&lab, "\"$NIGHTCREW\" status"));
    terminal.await_text("[y/N]");
    terminal.press("y\r");
    terminal.await_text("Team crew");
    assert!(lab.daemon() != before && said().is_empty());
}

#[test]
fn a_report_has_the_state_of_things_and_neither_secrets_nor_the_work() {
    let mut lab = Lab::with("notify = 'echo private-topic'\ncheck = 'true s3cr3t-value-123456'");
    lab.env.insert("MY_API_KEY".into(), "s3cr3t-value-123456".into());
    lab.rule(&["a\nbrief = 'a confidential brief'"]);
    lab.await_event("plan_completed", 1);
    has(lab.words(&["doctor", "--report"]), &["report.md", "read it before you share it"]);
    let report = lab.read("state folder/report.md");
    has(&report, &["nightcrew 0.", "git: ", "notify", "a done", "TaskLanded", "listening", "[redacted"]);
    for private in ["private-topic", "s3cr3t", "confidential", "Test goal", &lab.env["HOME"]] {
        assert!(!report.contains(private), "{private} is in:\n{report}");
    }

    for broken in ["[providers.own]\nenv = 'private-value'", "notify = private-value", "[ntfy]\nurl = 'private-value'"]
    {
        lab.configure(broken);
        lab.output(&["doctor", "--report"]);
        let report = lab.read("state folder/report.md");
        assert!(report.contains("config.toml") && !report.contains("private-value"), "{report}");
    }
}

#[test]
fn the_machine_is_kept_awake_while_there_is_work_unless_the_owner_says_not_to() {
    let lab = Lab::new();
    tool(&lab, KEEPING_AWAKE[0][0], r#"echo "$@" >>"$LAB/asked"; : >"$LAB/marks/awake"; exec cat"#);
    let is_held = || lab.processes().iter().any(|(_, command)| command == "cat ");
    lab.script("a", "await go; commit a.txt; finish");
    lab.lead(&["a", "b"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_work("worker-1");
    lab.await_mark("awake");
    until("it is held awake", || is_held().then_some(()));
    lab.mark("go");
    lab.await_status("a", "in_review");
    until("it may sleep", || (!is_held()).then_some(()));

    let asked = lab.read("asked");
    lab.configure("keep_awake = false");
    lab.ok(&["config", "reload"]);
    lab.work_and_accept(&["b"]);
    assert_eq!(lab.read("asked"), asked);
}

#[test]
#[cfg(target_os = "linux")]
fn install_switches_the_service_on_and_doctor_says_where_a_logout_would_end_the_daemon() {
    let lab = Lab::new();
    let warning = || {
        lab.words(&["doctor"]).lines().find(|line| line.contains("logging out")).map(str::to_owned).unwrap_or_default()
    };
    lab.lead(&["a"]);
    let (before, failed) = (lab.daemon(), lab.ok(&["daemon", "install"]));
    assert_eq!((&failed["enabled"], lab.daemon(), warning()), (&false.into(), before.clone(), String::new()));

    let unit = lab.read(failed["file"].as_str().unwrap());
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=:")).unwrap();
    tool(&lab, "systemctl", &format!("echo $2 >>\"$LAB/asked\"; [ $2 != restart ] || {{ {start} >/dev/null 2>&1 & }}"));
    tool(&lab, "loginctl", "[ $1 != enable-linger ] || exit 1; echo KillUserProcesses=yes; echo Linger=no");
    has(warning(), &["ends all your processes"]);
    has(lab.words(&["daemon", "install"]), &["runs as that service now", "ends when you log out"]);
    assert!(lab.read("asked") == "daemon-reload\nenable\nrestart\n" && lab.daemon() != before);
    has(warning(), &["the daemon's service"]);
}
