//! What a Team does while a provider does not serve it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use serde_json::json;

use crate::lab::{
    Lab, has, list,
    model::{Model, Step, bash},
    programs::Program,
    text, until,
};

/// The provider `script` ends every turn with `nightcrew turn TROUBLE` until the mark `serves` is made. `spare` always
/// serves.
fn lab_with_trouble(config: &str, trouble: &str) -> Lab {
    let lab = Lab::new();
    let check = format!("[ -n \"$SPARE\" ] || [ -e \"$LAB/marks/serves\" ] || {{ nightcrew turn {trouble}; exit 1; }}");
    lab.write(
        "agent.sh",
        lab.read("agent.sh").replace("if [ -e \"$LAB/scripts/", &format!("{check}\nif [ -e \"$LAB/scripts/")),
    );
    lab.configure(&format!(
        "{config}\n[providers.spare]\nkind = \"command\"\ncommand = [\"sh\", {:?}]\nenv = {{ SPARE = \"1\" }}",
        lab.root.join("agent.sh")
    ));
    lab
}

const ORCHESTRATOR: &str =
    "nightcrew plan approve; nightcrew task dispatch a; nightcrew task accept a && nightcrew task land; true";

#[test]
fn an_outage_costs_no_retry_and_outlasts_a_reboot() {
    let lab = lab_with_trouble("[retries]\nrestart = 0\nreport = 0", "unavailable");
    lab.script("orchestrator", ORCHESTRATOR);
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a"])]);
    assert_eq!(lab.await_event("turn_ended", 2)["text"], "turn unavailable");
    has(lab.words(&["why"]) + &lab.words(&["status"]), &["waits for script, which is overloaded", "limited"]);
    assert_eq!(lab.team()["limits"][0]["trouble"], "outage");
    lab.reboot();
    lab.mark("serves");
    lab.await_event("plan_completed", 1);
    assert!(lab.events("notice_raised").is_empty());
    has(lab.words(&["recap"]), &["has been overloaded or unreachable since"]);
}

#[test]
fn a_refused_account_is_one_notice_and_no_tasks_failure() {
    let lab = lab_with_trouble("[retries]\nrestart = 0\nreport = 0", "denied");
    lab.rule(&["a", "b"]);
    let notice = lab.notice_about("refuses the login");
    ["worker-1", "worker-2"].iter().for_each(|name| drop(lab.await_tab(name, "limited")));
    has(text(&lab.task("a")["detail"]), &["login or balance"]);
    lab.mark("serves");
    lab.ok(&["notice", "answer", &notice, "retry"]);
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.events("notice_raised").len(), lab.events("task_corrected").len()), (1, 0));
}

#[test]
fn each_role_goes_on_with_its_fallback() {
    let config = "[roles.orchestrator]\nfallback = \"Spare\"\n[roles.worker]\nfallback = [\"script\", \"spare\"]";
    let lab = lab_with_trouble(config, "limited --until 100h");
    lab.script("orchestrator", ORCHESTRATOR);
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.await_event("plan_completed", 1);
    let orchestrator = lab.tab("orchestrator");
    assert_eq!((&orchestrator["provider"], &orchestrator["stands_in_for"]), (&json!("spare"), &json!("script")));
    assert_eq!((lab.events("limit_hit").len(), lab.turns("a")), (1, 1));
    has(lab.words(&["recap"]), &["worker-1 goes on with spare, since script is at a usage limit"]);

    lab.mark("serves");
    lab.ok(&["notice", "answer", &lab.notice_about("usage limit"), "retry"]);
    lab.ok(&["send", "orchestrator", "are you back?"]);
    until("it is back", || (lab.tab("orchestrator")["provider"] == "script").then_some(()));
}

#[test]
fn a_worker_in_the_middle_of_its_task_keeps_its_lane_with_the_fallback() {
    let lab = lab_with_trouble("[roles.worker]\nfallback = [\"spare\"]", "denied");
    lab.mark("serves");
    let first = "commit half.txt; nightcrew turn used --output 9; await asked; rm \"$LAB/marks/serves\"; exit 0";
    lab.script("a", &format!("if [ $TURN = 1 ]; then {first}; fi; test -f half.txt && commit a.txt && finish"));
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_work("worker-1");
    lab.ok(&["send", "worker-1", "use the blue one"]);
    lab.mark("asked");
    assert_eq!(lab.await_status("a", "in_review")["attempts"], 1);
    has(lab.turn("a", 3), &["# Task a", "> use the blue one"]);
    assert_eq!(list(&lab.team()["tabs"])[0]["provider"], "spare");
}

#[test]
fn a_fallback_that_could_not_work_is_refused_before_the_team_starts() {
    for (names, fault) in [("\"nobody\"", "no provider nobody"), ("3", "a list of names")] {
        let lab = Lab::with(&format!("[roles.worker]\nfallback = {names}"));
        has(lab.refused("bad_file", &["run", "goal", "--detach"]), &["config.toml:", fault]);
    }
    let lab = Lab::with("[roles.worker]\nfallback = \"codex\"");
    has(lab.refused("missing_program", &["run", "goal", "--detach"]), &["codex"]);
}

const COMMIT: &str = "echo a >a.txt && git add -A && git commit -qm a";

fn report() -> Step {
    Step::Mcp("report", json!({"outcome": "done", "summary": "a is written"}))
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn a_worker_goes_from_a_subscription_at_its_weekly_limit_to_codex() {
    let reset = jiff::Timestamp::now().as_second() + 6 * 86_400;
    let limited = Model::start(move |_| vec![bash("echo half >half.txt"), Step::WeeklyLimit(reset)]);
    let spare = Model::start(|_| vec![bash(COMMIT), report()]);
    let config = format!("[roles.worker]\nfallback = \"codex\"\n{}", Program::Codex.table(""));
    let mut lab = Program::ClaudeSubscription.lab(&limited, &config, "");
    Program::Codex.set_up(&mut lab, &spare);
    lab.rule(&["a"]);
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.read("my repo/half.txt"), lab.task("a")["attempts"].take()), ("half\n".into(), json!(1)));
    has(&spare.asked()[0].prompt, &["# Task a", "cut short"]);
}

#[test]
#[ignore = "needs Codex"]
fn a_codex_orchestrator_outlasts_more_overloaded_turns_than_it_has_retries() {
    let is_serving = Arc::new(AtomicBool::new(false));
    let serves = is_serving.clone();
    let overloaded = Step::Refuse(503, "server_is_overloaded", "busy");
    let model = Model::start(move |_| Vec::from_iter((!serves.load(SeqCst)).then(|| overloaded.clone())));
    let quickly = r#", "-cmodel_providers.lab.request_max_retries=0", "-cmodel_providers.lab.stream_max_retries=0""#;
    let mut lab =
        Lab::with(&format!("provider = \"codex\"\n[retries]\nrestart = 0\n{}", Program::Codex.table(quickly)));
    Program::Codex.set_up(&mut lab, &model);
    lab.ok(&["run", "paint it blue", "--detach"]);
    assert_eq!(lab.await_event("turn_ended", 2)["text"], "turn unavailable");
    is_serving.store(true, SeqCst);
    until("a turn is served", || {
        lab.events("turn_ended").iter().find(|event| event["text"] == "turn completed").map(drop)
    });
    has(model.asked().pop().unwrap().conversation, &["paint it blue"]);
    assert!(lab.events("notice_raised").is_empty());
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn a_job_that_a_worker_leaves_behind_is_ended_and_the_same_conversation_takes_the_bounce() {
    let jobs = [
        (Program::Claude, Step::Tool("Bash", json!({"command": "sleep 4041", "run_in_background": true}))),
        (Program::Codex, Step::Tool("exec_command", json!({"cmd": "sleep 4041", "yield_time_ms": 250}))),
    ];
    for (program, job) in jobs {
        let model = Model::start(move |asked| match asked.prompt.contains("bounce from") {
            true => vec![report()],
            false => vec![bash(COMMIT), job.clone(), report()],
        });
        let lab = program.lab(&model, "[timeouts]\nleftover = \"1s\"", "");
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        lab.await_status("a", "in_review");
        assert_eq!(lab.events("jobs_ended").len(), 1);
        assert!(lab.processes().iter().all(|(_, command)| !command.contains("sleep 4041")));

        lab.await_rest("worker-1");
        lab.ok(&["task", "bounce", "a", "--reason", "once more", "--evidence", "none"]);
        lab.await_event("task_submitted", 2);
        assert_eq!((lab.task("a")["attempts"].take(), model.turns_with("").len()), (json!(1), 2));
    }
}
