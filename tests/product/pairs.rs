//! Pairs: a lead that plans and verifies, and a challenger that does the work.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::lab::{
    Lab, has, list,
    model::{Asked, Model, Step, bash},
    plan,
    programs::Program,
    signal,
    terminal::Terminal,
    text, until,
};

fn start(lab: &Lab, tasks: &[&str]) {
    lab.ok(&["run", "--pair", "--yes", "--name", "two", "--detach", "--plan", &lab.plan_file(tasks)]);
}

fn stages(lab: &Lab) -> Vec<String> {
    list(&lab.team()["plan"]["tasks"]).iter().map(|task| text(&task["stage"]).to_owned()).collect()
}

fn do_task(id: &str) -> String {
    format!(
        "nightcrew task start {id} && echo {id} >{id}.txt && git add {id}.txt && git commit -qm {id} && nightcrew report done --summary 'did {id}'"
    )
}

#[test]
fn every_step_out_of_place_has_its_own_refusal_and_the_lead_hears_once() {
    let lab = Lab::new();
    has(lab.refused("needs_confirmation", &["run", "Do it", "--pair"]), &["full access", "--yes"]);
    lab.script("lead", "[ $TURN != 1 ] || nightcrew plan approve");
    lab.script("challenger", "await go");
    start(&lab, &["a\nbrief = 'Secret instructions'", "b"]);
    has(lab.turn("challenger", 1), &["You are the challenger", "] plan from lead", "Secret instructions", "# Task b"]);
    has(lab.refused("in_a_pair", &["run", "More", "--pair", "--yes"]), &["two works in this checkout"]);
    let (lead, challenger) = (lab.token("lead"), lab.token("challenger"));
    let ask = |token: &str, words: &[&str]| assert_eq!(lab.ask(Some(token), words, "").0, 0, "{words:?}");
    let done = ["report", "done", "--summary", "s"];
    let code = text(&lab.tab("lead")["code"]).to_owned();
    assert!(code.len() == 6 && code.chars().all(|letter| letter.is_ascii_uppercase() && !"ILO".contains(letter)));
    assert!(
        !lab.team().to_string().contains("Secret")
            && !lab.turn("lead", 1).contains("task start")
            && !lab.turn("challenger", 1).contains("task verify")
    );

    lab.refused_as(Some(&challenger), "not_started", &done);
    lab.refused_as(Some(&challenger), "out_of_order", &["task", "start", "b"]);
    lab.refused_as(Some(&lead), "not_challenger", &["task", "start", "a"]);
    lab.refused_as(Some(&format!("{challenger}0")), "foreign_session", &["task", "start", "a"]);
    lab.refused_as(Some(&lead), "plan_in_progress", &["plan", "import", &lab.plan_file(&["z"])]);
    lab.refused("in_a_pair", &["tab", "close", "challenger", "--yes"]);
    ask(&challenger, &["task", "start", "a"]);
    lab.refused_as(Some(&challenger), "already_started", &["task", "start", "a"]);
    lab.refused("team_busy", &["team", "close", "--yes"]);
    assert_eq!(
        (stages(&lab), lab.task("a")["stopped_at"].take()),
        (vec!["working".into(), "waiting".into()], json!(null))
    );
    lab.write("my repo/a.txt", "");
    ask(&challenger, &done);
    lab.refused_as(Some(&challenger), "already_reported", &done);
    lab.refused_as(Some(&lead), "not_ready", &["task", "verify", "a", "--pass"]);
    let frozen = lab.task("a")["stopped_at"].take();
    lab.await_rest("lead");
    assert_eq!((lab.turns("lead"), frozen.is_string()), (1, true));

    ask(&challenger, &["task", "start", "b"]);
    ask(&challenger, &done);
    lab.mark("go");
    has(lab.turn("lead", 2), &["Task a is reported done", "ok test", "Task b is reported done", "RED test"]);
    lab.refused_as(Some(&challenger), "not_lead", &["task", "verify", "a", "--pass"]);
    lab.refused_as(Some(&lead), "out_of_order", &["task", "verify", "b", "--fail"]);
    ask(&lead, &["task", "verify", "a", "--pass"]);
    lab.refused_as(Some(&lead), "gate_red", &["task", "verify", "b", "--pass"]);
    ask(&lead, &["task", "verify", "b", "--pass", "--override", "the test is wrong"]);
    lab.ok(&["daemon", "restart"]);
    assert_eq!(
        (stages(&lab), lab.team()["plan"]["state"].take()),
        (vec!["confirmed".to_owned(); 2], json!("complete"))
    );
    assert_eq!(
        (lab.task("a")["stopped_at"].take(), lab.tab("challenger")["code"].take(), lab.turns("challenger")),
        (frozen, json!(code), 1)
    );
    assert_eq!(lab.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_challenger_that_falls_silent_is_urged_and_a_lead_cannot_plan_for_ever() {
    let lab = Lab::with("[retries]\nreport = 1\nbounce = 1");
    lab.plan_file(&["a", "b"]);
    lab.script("lead", "nightcrew task verify a --fail --note 'Not done'; nightcrew plan import \"$LAB/plan.toml\" && nightcrew plan approve; true");
    let (code, ending) = lab.ask(None, &["run", "Do it", "--pair", "--yes"], "");
    assert_eq!(
        (code, &ending["plan"]["state"], lab.turns("lead"), lab.turns("challenger")),
        (1, &json!("failed"), 3, 4)
    );
    has(lab.turn("challenger", 2), &["Go on with task a"]);
    has(lab.turn("lead", 2), &["gave no report, after 1 correction", "Task b was not started"]);
    has(text(&lab.await_notice()["text"]), &["rejected by lead: Not done"]);

    lab.script("challenger", &format!("{}; {}", do_task("a"), do_task("b")));
    lab.script("lead", "[ $TURN = 4 ] && { nightcrew plan import \"$LAB/plan.toml\"; nightcrew plan approve; } || { nightcrew task verify a --pass; nightcrew task verify b --pass; }");
    lab.ok(&["send", "lead", "Try again"]);
    lab.await_event("plan_completed", 1);
    assert!(lab.notices().is_empty());
}

#[test]
fn a_pair_goes_on_in_the_middle_of_its_plan_after_a_close() {
    let lab = Lab::new();
    lab.script("lead", "nightcrew plan approve || { nightcrew task verify a --pass; nightcrew task verify b --pass; }");
    lab.script(
        "challenger",
        &format!(
            "[ $TURN = 1 ] && {{ {}; nightcrew task start b; mark half; await never; }}; commit b.txt; finish",
            do_task("a")
        ),
    );
    start(&lab, &["a", "b"]);
    lab.await_mark("half");
    assert_eq!(
        lab.ok(&["team", "close", "--force", "--yes"])["killed"],
        json!([{"team": "two", "worker": "challenger", "task": "b"}])
    );
    lab.ok(&["undo"]);
    has(lab.turn("challenger", 2), &["Task a: a (in_review)", "Task b: b (in_progress)"]);
    lab.await_event("plan_completed", 1);
    assert_eq!([lab.events("plan_delivered").len(), lab.events("review_requested").len()], [1, 1]);
}

fn three_tasks(asked: &Asked) -> Vec<Step> {
    let verify = |id: &str, verdict: &str| bash(format!("nightcrew task verify {id} --{verdict}"));
    let import = |ids: &[&str]| {
        vec![bash(format!("nightcrew plan import - <<'END'\n{}END", plan(ids))), bash("nightcrew plan approve")]
    };
    match &asked.prompt {
        prompt if prompt.contains("goal from owner") => import(&["a", "b", "c"]),
        prompt if prompt.contains("The next plan") => import(&["d", "e", "f"]),
        prompt if prompt.contains("plan from lead") && prompt.contains("# Task a") => {
            let wait = bash("touch \"$LAB/marks/half\"; until [ -e \"$LAB/marks/killed\" ]; do sleep 0.05; done");
            vec![bash(do_task("a")), wait, bash(do_task("b")), bash(do_task("c"))]
        }
        prompt if prompt.contains("plan from lead") => {
            vec![
                bash(do_task("d")),
                bash("nightcrew task start e; nightcrew report blocked --summary 'No key'"),
                bash("nightcrew task start f"),
            ]
        }
        prompt if prompt.contains("Task c is reported") => ["a", "b", "c"].map(|id| verify(id, "pass")).into(),
        prompt if prompt.contains("Task e is reported blocked") => vec![verify("d", "pass"), verify("e", "fail")],
        _ => Vec::new(),
    }
}

fn claude_lab(model: &Model) -> Lab {
    let mut lab = Program::Claude.lab(model, "", "");
    // These tests run as root in a namespace of their own, and Claude Code gives root full access only with this
    // variable.
    lab.env.insert("IS_SANDBOX".into(), "1".into());
    lab
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn claude_code_in_both_seats_takes_one_delivery_and_one_review_also_across_a_kill() {
    let model = Model::start(three_tasks);
    let lab = claude_lab(&model);
    lab.ok(&["run", "Write three files", "--pair", "--yes", "--detach", "--model", "opus", "--worker-model", "haiku"]);
    lab.await_mark("half");
    signal(&lab.daemon(), Signal::SIGKILL);
    lab.mark("killed");
    lab.await_event("plan_completed", 1);
    ["lead", "challenger"].iter().for_each(|name| drop(lab.await_rest(name)));
    let turns = |role: &str| {
        model
            .turns_with("")
            .into_iter()
            .filter(|asked| asked.system.contains(&format!("You are the {role}")))
            .collect::<Vec<_>>()
    };
    let ([_, review], [delivery]) = (&turns("lead")[..], &turns("challenger")[..]) else {
        panic!("not two turns and one")
    };
    assert!(review.model.contains("opus") && delivery.model.contains("haiku"));
    let places = ["did a", "did b", "did c"].map(|summary| review.prompt.find(summary).unwrap());
    assert!(places.is_sorted());
    assert_eq!((lab.events("task_completed").len(), lab.git(&["ls-files"]).lines().count()), (3, 4));

    // The owner takes the challenger out of its mode, so the next plan stays undelivered.
    let mut terminal = Terminal::run(&lab, "exec \"$NIGHTCREW\" tab attach challenger");
    terminal.await_text("bypass permissions on");
    terminal.press("\x1b[Z");
    until("the mode has changed", || (!terminal.text().contains("bypass permissions on")).then_some(()));
    lab.ok(&["send", "lead", "The next plan"]);
    let notice = lab.await_notice();
    assert_eq!((lab.team()["plan"]["error"].is_string(), turns("challenger").len()), (true, 1));
    lab.ok(&["notice", "answer", text(&notice["id"]), "retry"]);

    lab.await_event("plan_failed", 1);
    assert_eq!(stages(&lab), ["confirmed", "failed", "waiting"]);
    has(&turns("challenger")[1].conversation, &["did a"]);
    assert_eq!(lab.events("review_requested").len(), 2);
}

#[test]
#[ignore = "needs Codex"]
fn codex_is_a_challenger_only_without_its_sandbox() {
    let model = Model::start(|_| vec![bash(do_task("a"))]);
    let mut lab = Lab::with(&format!("worker_provider = 'codex'\n{}", Program::Codex.table("")));
    Program::Codex.set_up(&mut lab, &model);
    lab.script("lead", "nightcrew plan approve || nightcrew task verify a --pass");
    let file = lab.plan_file(&["a"]);
    lab.ok(&["run", "--pair", "--yes", "--plan", &file]);
    lab.ok(&["team", "close", "--yes"]);

    lab.configure(&format!(
        "worker_provider = 'codex'\n{}",
        Program::Codex.table(r#", "-c", "sandbox_mode=\"read-only\"""#)
    ));
    let made: Value = lab.ok(&["run", "--pair", "--yes", "--detach", "--plan", &file]);
    has(text(&lab.await_notice()["text"]), &["lacks full access", "readOnly"]);
    assert_eq!(lab.ok(&["plan", "show", "--team", text(&made["name"])])["tasks"][0]["stage"], "waiting");
}
