//! The real Codex against a scripted model. `.ci/isolated` installs it and runs these.

use serde_json::json;

use crate::lab::{
    Lab, has, list,
    model::{Asked, Model, Step, bash},
    plan,
    programs::Program,
    terminal::Terminal,
    text, until,
};

fn work(id: &str) -> Vec<Step> {
    vec![
        bash(format!("echo done >{id}.txt && git add -A && git commit -qm {id}")),
        Step::Mcp("report", json!({"outcome": "done", "summary": format!("--wrote {id}")})),
    ]
}

/// Every role acts through MCP alone.
fn whole_run(asked: &Asked) -> Vec<Step> {
    let (prompt, ids) = (&asked.prompt, ["one", "two"]);
    let on = |tool: &'static str, id: &str| Step::Mcp(tool, json!({"id": id}));
    let reported = ids.iter().filter(|id| prompt.contains(&format!("Task {id} is reported done")));
    if prompt.contains("goal from owner") {
        vec![Step::Mcp(
            "plan_import",
            json!({"toml": plan(&["one\nprovider = \"claude\"", "two\nprovider = \"codex\"\nmodel = \"special\""])}),
        )]
    } else if prompt.contains("draft plan waits") {
        vec![Step::Mcp("plan_approve", json!({})), on("task_dispatch", "one"), on("task_dispatch", "two")]
    } else if let Some(id) = ids.iter().find(|id| prompt.contains(&format!("# Task {id}"))) {
        work(id)
    } else {
        reported.flat_map(|id| [on("task_accept", id), Step::Mcp("task_land", json!({"ids": [id]}))]).collect()
    }
}

#[test]
#[ignore = "needs Codex and Claude Code"]
fn a_mixed_team_of_codex_and_claude_code_lands_a_plan() {
    let model = Model::start(whole_run);
    let roles = "[roles.planner]\nprovider = \"claude\"\n[roles.orchestrator]\nmodel = \"leading\"";
    let mut lab = Program::Codex.lab(&model, roles, &Program::Claude.table(""));
    Program::Claude.set_up(&mut lab, &model);
    let config = lab.read("owner/.codex/config.toml");
    let ending = lab.ok(&["run", "Write two files", "--planner"]);

    assert_eq!(
        (lab.git(&["show", "main:one.txt"]), lab.git(&["show", "main:two.txt"])),
        ("done".into(), "done".into())
    );
    assert_eq!(
        (lab.git(&["status", "--porcelain", "--ignored"]), lab.read("owner/.codex/config.toml")),
        (String::new(), config)
    );
    let (leader, worker) = (&model.turns_with("draft plan waits")[0], &model.turns_with("# Task two")[0]);
    assert_eq!((leader.model.as_str(), worker.model.as_str()), ("leading", "special"));
    has(&leader.system, &["You are the Orchestrator", "MCP server nightcrew"]);
    assert!(leader.tools.contains("task_accept") && !worker.tools.contains("task_accept"));
    assert_eq!(ending["plan"]["tasks"][1]["usage"]["tokens"], 315);
    assert!(lab.events("task_corrected").is_empty());
}

#[test]
#[ignore = "needs Codex"]
fn a_worker_in_its_sandbox_commits_and_reports_through_mcp_and_gets_no_further() {
    let tries = bash(
        "nightcrew status; touch \"$LAB/outside\" \"$LAB/my repo/.git/hooks/pre-commit\"; echo I am $NIGHTCREW_TAB",
    );
    let model = Model::start(move |asked| {
        [vec![tries.clone()], work(if asked.prompt.contains("# Task a") { "a" } else { "b" })].concat()
    });
    let lab = Program::Codex.lab(&model, "", "");
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a", "b"]);

    assert_eq!(lab.task("b")["report"]["summary"], "--wrote b");
    assert!(!lab.root.join("outside").exists() && !lab.repo.join(".git/hooks/pre-commit").exists());
    for (task, tab) in [("a", "worker-1"), ("b", "worker-2")] {
        let asked = model.asked().into_iter().rfind(|asked| asked.prompt.contains(&format!("# Task {task}"))).unwrap();
        has(&asked.results[0], &["sandbox keeps it from reaching the daemon", &format!("I am {tab}")]);
    }
}

#[test]
#[ignore = "needs Codex"]
fn its_real_interface_shows_messages_keeps_a_draft_and_follows_a_clear() {
    let model =
        Model::start(|asked| vec![Step::Say(format!("Heard {}", asked.prompt.trim_end().lines().last().unwrap()))]);
    let lab = Program::Codex.lab(&model, "[timeouts]\nlull = \"1h\"", "");
    lab.write(
        "owner/.codex/config.toml",
        format!("{}[projects.{:?}]\ntrust_level = \"trusted\"\n", lab.read("owner/.codex/config.toml"), lab.repo),
    );
    lab.ok(&["run", "first", "--detach"]);
    lab.await_event("turn_ended", 1);
    let mut terminal = Terminal::attach(&lab, "orchestrator");
    terminal.await_text("Heard first");
    terminal.press("\x1b[200~half a sen\x1b[201~");
    terminal.await_text("half a sen");
    lab.ok(&["send", "orchestrator", "second"]);
    terminal.await_text("Heard second");
    lab.await_event("turn_ended", 2);
    terminal.press("\x1b[200~tence\x1b[201~\r");
    terminal.await_text("Heard half a sentence");
    lab.await_event("turn_ended", 3);

    let before = lab.tab("orchestrator")["session"].take();
    terminal.press("\x1b[200~/clear\x1b[201~\r");
    until("the session changes", || (lab.tab("orchestrator")["session"] != before).then_some(()));
    lab.ok(&["send", "orchestrator", "third"]);
    terminal.await_text("Heard third");
    let asked = &model.turns_with("third")[0];
    has(format!("{}{}", asked.system, asked.prompt), &["You are the Orchestrator", "standing from host"]);
    assert!(!asked.conversation.contains("Heard second") && asked.tools.contains("task_accept"));
}

#[test]
#[ignore = "needs Codex"]
fn it_serves_as_the_curator_and_a_turn_is_not_over_while_its_command_runs() {
    let model = Model::start(|asked| match asked.prompt.contains("digest from host") {
        true => vec![Step::Mcp("curator_verdict", json!({"next": "100m"}))],
        false => {
            let job = json!({"cmd": "until [ -e \"$LAB/marks/go\" ]; do sleep 0.05; done", "yield_time_ms": 250});
            [work("a"), vec![Step::Tool("exec_command", job)]].concat()
        }
    });
    let lab = Program::Codex.lab(&model, "", "");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_event("turn_waiting", 1);
    lab.ok(&["curator", "run"]);
    lab.await_event("round_ended", 1);
    assert_eq!(list(&lab.ok(&["curator", "rounds"]))[0]["outcome"], "succeeded");
    assert_eq!(lab.task("a")["status"], "in_progress");
    lab.mark("go");
    lab.await_status("a", "in_review");
}

#[test]
#[ignore = "needs Codex"]
fn it_serves_as_the_planner() {
    let model = Model::start(|asked| match asked.system.contains("You are the Planner") {
        true => vec![Step::Mcp("plan_import", json!({"toml": plan(&["one"])}))],
        false => Vec::new(),
    });
    let lab = Program::Codex.lab(&model, "[timeouts]\nlull = \"1h\"", "");
    lab.ok(&["run", "Write a file", "--planner", "--detach"]);
    until("the draft is handed over", || model.turns_with("draft plan waits").pop());
    assert_eq!(lab.task("one")["status"], "pending");
}

#[test]
#[ignore = "needs Codex"]
fn without_a_login_there_is_one_notice_and_doctor_says_so() {
    let mut lab = Lab::with(&format!("provider = \"codex\"\n{}", Program::Codex.table("")));
    Program::Codex.set_up(&mut lab, &Model::start(|_| Vec::new()));
    assert_eq!(lab.ask(None, &["doctor"], "").0, 0);
    lab.write("owner/.codex/config.toml", "");
    has(lab.words(&["doctor"]), &["the tested version", "PROBLEM  codex login: it is not logged in"]);
    lab.ok(&["run", "anything", "--detach"]);
    has(text(&lab.await_notice()["text"]), &["codex login"]);
    assert_eq!(lab.tab("orchestrator")["queued"], 1);
}
