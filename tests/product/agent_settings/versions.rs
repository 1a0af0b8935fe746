//! Self-update, and programs that are newer than the tested ones.

use crate::{
    acp::scripted,
    doctor::program,
    lab::{Lab, has},
};

#[test]
fn run_says_when_a_program_is_newer_than_the_tested_one() {
    for (version, is_newer) in [("0.1000.0", true), ("0.99.9", false)] {
        let lab = Lab::new();
        let codex = program(&lab, "stand-in", &format!("echo codex-cli {version}"));
        lab.configure(&format!("provider = \"codex\"\n[providers.codex]\ncommand = [{codex:?}]"));
        let said = lab.words(&["run", "--orchestrator", "owner", "--detach", "--plan", &lab.plan_file(&["a"])]);
        has(&said, &["you are its Orchestrator"]);
        assert_eq!(said.contains(&format!("codex {version} is newer than the tested version")), is_newer, "{said}");
        has(lab.words(&["doctor"]), &[if is_newer { "yours is newer" } else { "yours is older" }]);
    }
}

#[test]
fn self_update_is_off_whatever_the_owners_environment_says() {
    let mut lab = scripted("", r#"echo "$DISABLE_AUTOUPDATER $OPENCODE_DISABLE_AUTOUPDATE" >"$LAB/seen"; end"#);
    lab.env.insert("DISABLE_AUTOUPDATER".into(), "0".into());
    lab.ok(&["run", "goal", "--detach"]);
    lab.await_event("turn_ended", 1);
    assert_eq!(lab.read("seen"), "1 1\n");
}
