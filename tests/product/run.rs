//! `run` and `demo`, from the goal to the exit code.

use std::{fs, path::Path, process::Stdio};

use crate::lab::{BINARY, Lab, has, list, plan, terminal::Terminal, text};

/// Approves, accepts whatever is in review, lands, and dispatches whatever is ready.
pub const ORCHESTRATOR: &str = r#"
if grep -q 'goal from owner' "$MESSAGE"; then nightcrew plan import "$LAB/plan.toml"; fi
nightcrew plan approve
for id in $(sed -n 's/^Task \([a-z]*\) is reported done.*/\1/p' "$MESSAGE"); do nightcrew task accept "$id"; done
nightcrew task land
for id in $(nightcrew plan show | awk '$2 == "pending" && $3 == "ready" { print $1 }'); do nightcrew task dispatch "$id"; done
true
"#;

#[test]
fn the_demo_lands_three_tasks_by_merges_with_two_in_parallel_one_dependent_and_one_bounce() {
    let mut lab = Lab::new();
    lab.env.insert("TMPDIR".into(), lab.root.display().to_string());
    lab.write("owner/.gitconfig", "[commit]\ngpgsign = true\n");
    let output = lab.output(&["demo", "--json"]);
    let (result, progress): (serde_json::Value, _) =
        (serde_json::from_slice(&output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert!(output.status.success(), "{result:#}");

    let story = [
        "are scripted",
        "csv: dispatched",
        "total: dispatched",
        "in review",
        "csv: bounced",
        "csv: landed",
        "report: dispatched",
    ];
    assert!(story.map(|step| progress.find(step).expect(step)).is_sorted(), "{progress}");
    let repository = text(&result["repository"]);
    assert_eq!(lab.git(&["-C", repository, "rev-list", "--merges", "--first-parent", "--count", "main"]), "3");
    assert_eq!(lab.git(&["-C", repository, "branch", "--format=%(refname:short)"]), "main");
    assert_eq!(lab.git(&["-C", repository, "worktree", "list"]).lines().count(), 1);
    crate::lab::until("no process is left", || lab.processes().is_empty().then_some(()));
}

#[test]
fn a_goal_becomes_merged_work_and_the_release_gate_runs_once_on_the_final_commit() {
    let lab = Lab::with(r#"release_gate = 'git rev-parse HEAD >>"$LAB/released"'"#);
    lab.script("orchestrator", ORCHESTRATOR);
    lab.script("a", "mark a; await b; commit a.txt; finish");
    lab.script("b", "mark b; await a; commit b.txt; finish");
    lab.script("c", "cat a.txt b.txt && commit c.txt; finish");
    lab.plan_file(&["a", "b", "c\nneeds = [\"a\", \"b\"]"]);
    let output = lab.output(&["run", "Write three files"]);
    assert!(output.status.success(), "{output:?}");
    has(
        String::from_utf8(output.stdout).unwrap(),
        &["a: dispatched to worker-1", "plan complete. 3 of 3 done, 3 merged into main"],
    );

    let (team, head) = (lab.team(), lab.git(&["rev-parse", "HEAD"]));
    assert_eq!(lab.read("released"), format!("{head}\n"));
    assert_eq!(
        (text(&team["plan"]["release"]["commit"]), text(&team["plan"]["goal"])),
        (head.as_str(), "Write three files")
    );
    assert_eq!(lab.git(&["rev-list", "--merges", "--first-parent", "--count", "main"]), "3");
    assert_eq!(list(&team["tabs"]).len(), 1, "the Workers are closed");
    assert_eq!(
        (lab.git(&["worktree", "list"]).lines().count(), lab.git(&["status", "--porcelain"])),
        (1, String::new())
    );
    assert!(
        lab.turn("orchestrator", 1).contains("You are the Orchestrator")
            && !lab.turn("orchestrator", 2).contains("You are")
    );
    lab.await_rest("orchestrator");
    assert!(
        (2..=lab.turns("orchestrator")).all(|turn| lab.turn("orchestrator", turn).contains("is reported done")),
        "an idle turn"
    );
}

#[test]
fn a_planner_drafts_and_the_orchestrator_has_no_turn_until_then() {
    let lab = Lab::new();
    lab.script("planner", "nightcrew plan import \"$LAB/plan.toml\"; nightcrew plan approve 2>\"$LAB/refusal\"; true");
    lab.script("orchestrator", ORCHESTRATOR);
    lab.plan_file(&["a"]);
    assert_eq!(lab.ok(&["run", "Write a file", "--planner"])["plan"]["planner"], "planner");
    has(lab.turn("planner", 1), &["You are the Planner", "goal from owner\nWrite a file"]);
    has(lab.turn("orchestrator", 1), &["A draft plan waits", "Goal: Write a file"]);
    has(lab.read("refusal"), &["Only the Orchestrator"]);
}

#[test]
fn a_red_release_gate_fails_the_run_unless_the_orchestrator_mends_it() {
    let lab = Lab::with("release_gate = 'test -f fix.txt || { echo no fix; false; }'");
    lab.script("orchestrator", ORCHESTRATOR);
    let (code, ending) = lab.ask(None, &["run", "--plan", &lab.plan_file(&["a"])], "");
    assert_eq!(
        (code, &ending["plan"]["state"], &ending["plan"]["release"]["ok"]),
        (1, &"failed".into(), &false.into())
    );
    has(lab.turn("orchestrator", 3), &["the release gate failed on", "> no fix"]);

    lab.ok(&["plan", "import", &lab.plan_file(&["fix"])]);
    lab.await_event("plan_completed", 1);
    assert!(lab.notices().is_empty());
}

#[test]
fn a_cancelled_task_keeps_the_exit_code_from_being_zero() {
    let lab = Lab::new();
    lab.script("orchestrator", &format!("nightcrew task cancel b\n{ORCHESTRATOR}"));
    let (code, ending) = lab.ask(None, &["run", "--plan", &lab.plan_file(&["a", "b"])], "");
    assert_eq!((code, &ending["plan"]["state"]), (1, &"complete".into()));
}

#[test]
fn ctrl_c_only_detaches() {
    let lab = Lab::new();
    lab.script("orchestrator", ORCHESTRATOR);
    lab.script("a", "await go; commit a.txt; finish");
    let mut terminal = Terminal::run(&lab, &format!("exec \"$NIGHTCREW\" run --plan {}", lab.plan_file(&["a"])));
    terminal.await_text("0 of 1 landed | worker-1 working");
    terminal.press("\x03");
    terminal.await_text("Detached, which leaves the Team");
    assert_eq!(terminal.exit_code(), 130);
    lab.mark("go");
    lab.await_event("plan_completed", 1);
}

#[test]
fn an_orchestrator_that_stops_short_is_reminded_once_and_then_the_owner_is_told() {
    let lab = Lab::with("[timeouts]\nlull = \"100ms\"");
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    has(text(&lab.await_notice()["text"]), &["stands still", "nightcrew send orchestrator"]);
    has(lab.turn("orchestrator", 2), &["reminder from host", "a: pending"]);
    assert_eq!(lab.turns("orchestrator"), 2);
}

#[test]
fn each_unfit_repository_gets_one_message_before_anything_starts() {
    let mut lab = Lab::new();
    lab.git(&["checkout", "-q", "--detach"]);
    has(lab.refused("detached_head", &["run", "x"]), &["--into"]);
    for into in ["--into=--force", "--into=main/x", "--into=refs/heads/q"] {
        has(lab.refused("bad_name", &["run", "x", into]), &["branch"]);
    }
    lab.git(&["checkout", "-q", "main"]);
    has(lab.refused("missing_program", &["run", "x", "--provider", "claude"]), &["/nowhere/agent", "npm install"]);
    has(
        lab.refused("unknown_provider", &["run", "x", "--worker-provider", "scrip"]),
        &["claude, codex, gemini, opencode, script"],
    );
    lab.write("owner/.gitconfig", "[user]\nuseConfigOnly = true\n");
    has(lab.refused("no_git_identity", &["run", "x"]), &["git config --global user.name"]);
    fs::remove_dir_all(lab.repo.join(".git")).unwrap();
    lab.env.insert("GIT_CEILING_DIRECTORIES".into(), lab.root.display().to_string());
    has(lab.refused("no_repository", &["run", "x"]), &["git init"]);
    lab.git(&["init", "-q"]);
    has(lab.refused("no_commit", &["run", "x"]), &["git commit"]);
    assert_eq!(lab.ok(&["daemon", "status"])["running"], false);
}

#[test]
fn teams_are_told_apart_by_name_and_share_the_limit_on_agents() {
    let lab = Lab::with("max_agents = 2");
    lab.script("a", "await never");
    let start = ["run", "--orchestrator", "owner", "--detach", "--plan", &lab.plan_file(&["a", "b"])];
    assert_eq!([(); 2].map(|()| lab.ok(&start)["name"].take()), ["test-goal", "test-goal-2"]);
    lab.refused("name_taken", &[&start[..], &["--name", "Test-Goal"]].concat());
    lab.refused("bad_name", &[&start[..], &["--name", "../up"]].concat());
    has(lab.refused("ambiguous_team", &["plan", "approve"]), &["test-goal, test-goal-2", "--team"]);
    has(lab.refused("unknown_team", &["plan", "show", "--team", "test"]), &["test-goal, test-goal-2"]);
    for team in ["test-goal", "test-goal-2"] {
        lab.ok(&["plan", "approve", "--team", team]);
        lab.ok(&["task", "dispatch", "a", "--team", team]);
    }
    has(lab.refused("at_capacity", &["task", "dispatch", "b", "--team", "test-goal"]), &["max_agents is 2"]);
}

#[test]
fn state_and_config_follow_xdg_and_a_home_may_have_any_length() {
    let mut lab = Lab::new();
    let long = lab.root.join("deep/".repeat(40));
    fs::create_dir_all(long.join("config/nightcrew")).unwrap();
    fs::copy(lab.home.join("config.toml"), long.join("config/nightcrew/config.toml")).unwrap();
    lab.env.remove("NIGHTCREW_HOME");
    lab.env.extend(
        [("XDG_STATE_HOME", "state"), ("XDG_CONFIG_HOME", "config")]
            .map(|(name, to)| (name.into(), long.join(to).display().to_string())),
    );
    lab.script("orchestrator", ORCHESTRATOR);
    let file = lab.write("plan.toml", plan(&["a"]));
    let status = lab
        .command(BINARY, &["run", "--plan", "-"])
        .stdin(fs::File::open(file).unwrap())
        .stdout(Stdio::null())
        .status();
    assert!(status.unwrap().success() && Path::exists(&long.join("state/nightcrew/store.redb")));
}
