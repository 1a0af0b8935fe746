//! `nightcrew init`, and the way from it to a green main.

use std::fs;

use serde_json::json;

use crate::lab::{
    Lab, has, list,
    model::{Model, bash},
    plan,
    programs::Program,
    projects::Project,
    terminal::Terminal,
    text, until,
};

#[track_caller]
fn assert_no_trial_is_left(lab: &Lab) {
    assert_eq!((lab.git(&["worktree", "list"]).lines().count(), lab.daemon()), (1, json!(null)));
    assert!(
        fs::read_dir(&lab.home).unwrap().all(|entry| !entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with("trial"))
    );
}

#[test]
fn it_asks_first_proves_its_proposal_and_writes_files_with_which_a_run_lands() {
    let lab = Project::Rust.lay_out(Lab::new());
    lab.commit(".gitignore", "target\n.env\n");
    lab.commit("tests/env.rs", "#[test]\nfn env() { std::fs::read(\".env\").unwrap(); }\n");
    lab.write("my repo/.env", "KEY=1");
    has(lab.refused("needs_confirmation", &["init"]), &["Found: Cargo", "cargo test", "copy   .env", "--yes"]);
    assert_eq!(lab.git(&["status", "--porcelain"]), "");

    let done = lab.ok(&["init", "--yes"]);
    assert_eq!(
        list(&done["trial"]).iter().map(|step| text(&step["step"])).collect::<Vec<_>>(),
        ["lane", "setup", "check"]
    );
    has(
        lab.read("my repo/nightcrew.toml"),
        &["# The whole test suite", "setup = \"cargo fetch\"", "check = \"cargo test\"", "warm_lanes = 4"],
    );
    assert_no_trial_is_left(&lab);
    assert_eq!(lab.ok(&["init"])["written"], json!([]));
    has(lab.words(&["doctor", "--trial"]), &["ok       trial lane: passed"]);

    let said = lab.words(&["run", "--orchestrator", "rules", "--plan", &lab.plan_file(&["a"])]);
    assert!(said.contains("The suite passed") && !said.contains("warning"), "{said}");
    assert_eq!(lab.git(&["diff", "--name-only", "main^", "main"]), "a.txt", "the lock file that setup made stays out");
}

#[test]
fn a_trial_that_fails_shows_its_output_and_what_the_lane_lacks_and_writes_nothing() {
    let lab = Lab::new();
    lab.commit(".gitignore", "fixtures/\n");
    lab.write("my repo/fixtures/data", "");
    lab.write("my repo/helper.sh", "");
    has(lab.refused("unknown_project", &["init", "--yes"]), &["--check COMMAND"]);
    let refusal = lab.refused("trial_failed", &["init", "--yes", "--check", "cat fixtures/data"]);
    has(
        refusal,
        &["fixtures/data: No such file", "since git ignores them:\n  fixtures/", "not committed:\n  helper.sh"],
    );
    has(lab.refused("trial_failed", &["init", "--yes", "--setup", "installer --all"]), &["installer is not installed"]);
    assert!(!lab.repo.join("nightcrew.toml").exists());
    assert_no_trial_is_left(&lab);

    lab.write("my repo/nightcrew.toml", "check = 'cat fixtures/data'");
    let doctor = lab.output(&["doctor", "--trial"]);
    assert_eq!(doctor.status.code(), Some(1));
    has(String::from_utf8(doctor.stdout).unwrap(), &["PROBLEM  trial lane", "fixtures/"]);
}

#[test]
fn it_only_adds_what_an_existing_file_lacks() {
    let lab = Lab::new();
    let old = "# Mine\r\nSetup = 'touch ready'\r\n\r\n[timeouts]\r\ngate = '1h'\r\n";
    lab.write("my repo/nightcrew.toml", format!("\u{feff}{old}"));
    lab.write("my repo/.worktreeinclude", "# mine\n");
    has(lab.refused("bad_file", &["init", "--yes", "--setup", "other"]), &["overwrites nothing"]);
    let check = "test -f \"ready\" && echo 'a\\b'";
    lab.refused("needs_confirmation", &["init", "--check", check]);
    lab.ok(&["init", "--yes", "--check", check]);
    let new = lab.read("my repo/nightcrew.toml");
    assert!(
        new.starts_with('\u{feff}')
            && new.contains(old.split('[').next().unwrap())
            && new.contains("[timeouts]\r\ngate = '1h'\r\n")
            && new.matches('\n').count() == new.matches("\r\n").count(),
        "{new:?}"
    );
    let shown = lab.ok(&["config", "show"]);
    assert!(list(&shown["settings"]).iter().any(|setting| setting["value"] == check));
    assert_eq!(lab.read("my repo/.worktreeinclude"), "# mine\n");
}

#[test]
fn ctrl_c_ends_the_trial_and_all_that_it_started() {
    let lab = Lab::new();
    lab.confine("");
    let mut terminal =
        Terminal::run(&lab, "exec \"$NIGHTCREW\" init --check 'touch \"$LAB/marks/running\"; sleep 4400'");
    terminal.await_text("Go on?");
    terminal.press("y\r");
    lab.await_mark("running");
    terminal.await_text("check  touch");
    terminal.press("\x03");
    assert_eq!(terminal.exit_code(), 1);
    assert_no_trial_is_left(&lab);
    until("no process is left", || lab.processes().is_empty().then_some(()));
}

#[test]
fn the_first_run_on_a_terminal_offers_it_once() {
    for answer in ["y", "n"] {
        let lab = Project::Rust.lay_out(Lab::new());
        let command = "\"$NIGHTCREW\" run --orchestrator owner --detach; echo ended; read line";
        let mut terminal = Terminal::run(&lab, command);
        has(terminal.await_text("Go on?"), &["has no nightcrew.toml", "cargo test"]);
        terminal.press(&format!("{answer}\r"));
        assert_eq!(terminal.await_text("ended").contains("warning"), answer == "n");
        assert_eq!(lab.team()["plan"]["check"].as_str(), (answer == "y").then_some("cargo test"));
        assert!(lab.notices().is_empty());
        assert!(!Terminal::run(&lab, command).await_text("ended").contains("Go on?"));
    }
}

/// Three tasks, of which `b` at first also breaks the existing test. The review lets everything through.
fn lands_a_goal_and_keeps_a_planted_bug_off_main(project: Project) {
    let model = Model::start(move |asked| {
        let (prompt, source) = (&asked.prompt, project.source());
        let report = "git add -A && git commit -qm Work && nightcrew report done --summary done";
        let dispatch = "for id in $(nightcrew plan show | awk '$3 == \"ready\" { print $1 }'); do nightcrew task dispatch $id; done";
        if prompt.contains("goal from owner") {
            // `init` has set `strict`, and these tasks only add tests.
            let task =
                |id: &str, more: &str| format!("{id}\ntest = '{}'\nproof = 'refactor'\n{more}", project.new_test(id).1);
            let plan = plan(&[&task("a", ""), &task("b", ""), &task("c", "needs = ['a']")]);
            vec![
                bash(format!("nightcrew plan import - <<'END'\n{plan}END")),
                bash(format!("nightcrew plan approve; {dispatch}")),
            ]
        } else if let Some((_, brief)) = prompt.split_once("# Task ") {
            let (write, test) = project.new_test(&brief[..1]);
            let plant = if brief.starts_with('b') { format!("sed -i 's/40 + 2/41/' {source};") } else { String::new() };
            vec![bash(format!("{plant} {write} && {test} && {report}"))]
        } else if prompt.contains("bounce from host") {
            vec![bash(format!("git checkout main -- {source} && {report}"))]
        } else {
            let accept = "for id in $(nightcrew plan show | awk '$2 == \"in_review\" { print $1 }'); do nightcrew task accept $id; done";
            vec![bash(format!("{accept}; nightcrew task land; {dispatch}"))]
        }
    });
    let lab = project.lay_out(Program::Claude.lab(&model, "", ""));
    lab.ok(&["init", "--yes"]);
    let ending = lab.ok(&["run", "Add three tests"]);
    assert_eq!(ending["plan"]["suite"]["commit"], json!(lab.git(&["rev-parse", "main"])));
    assert_eq!(lab.git(&["rev-list", "--count", "--merges", "--first-parent", "main"]), "3");
    assert_eq!(lab.git(&["log", "--first-parent", "--format=%s", "main", "--", project.source()]), "Add the shop");
    let setbacks =
        ["task_bounced", "task_corrected", "task_blocked", "notice_raised"].map(|kind| lab.events(kind).len());
    assert_eq!((setbacks, list(&ending["lanes"]).len()), ([1, 0, 0, 0], 0));
}

#[test]
#[ignore = "needs Claude Code, Python and a network namespace"]
fn in_python_claude_code_lands_a_goal_and_a_planted_bug_stays_off_main() {
    lands_a_goal_and_keeps_a_planted_bug_off_main(Project::Python);
}

#[test]
#[ignore = "needs Claude Code, npm and a network namespace"]
fn in_javascript_claude_code_lands_a_goal_and_a_planted_bug_stays_off_main() {
    lands_a_goal_and_keeps_a_planted_bug_off_main(Project::JavaScript);
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn in_rust_claude_code_lands_a_goal_and_a_planted_bug_stays_off_main() {
    lands_a_goal_and_keeps_a_planted_bug_off_main(Project::Rust);
}
