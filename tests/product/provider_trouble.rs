//! The real agent programs against a provider that is overloaded, unreachable, limited or refuses the account.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    acp::scripted,
    lab::{
        Lab, list,
        model::{Model, Step, bash},
        programs::Program,
        text, until,
    },
};

const NO_BALANCE: Step =
    Step::Refuse(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.");

/// A task's id, the model's answer to it, how its first turn ends, and flags for its program.
type Case = (&'static str, Step, &'static str, &'static str);

fn first_turn(lab: &Lab, tab: &str) -> Value {
    until(&format!("a turn of {tab}"), || list(&lab.ok(&["tab", "turns", tab])).first().cloned())
}

/// Runs the cases side by side. Each has a provider of its own, so that the wait after one holds up no other.
fn each_turn_ends_as_expected(program: Program, cases: Vec<Case>) {
    let answers = cases.clone();
    let model = Model::start(move |asked| {
        let is_meant = |(id, ..): &&Case| asked.conversation.contains(&format!("# Task {id}"));
        answers.iter().filter(is_meant).map(|(_, answer, ..)| answer.clone()).collect()
    });
    let tables: String = cases.iter().map(|(id, _, _, flags)| program.table_named(id, flags)).collect();
    let mut lab = Lab::with(&format!("max_workers = 9\n[timeouts]\nstartup = \"5m\"\n{tables}"));
    program.set_up(&mut lab, &model);
    let tasks: Vec<String> = cases.iter().map(|(id, ..)| format!("{id}\nprovider = {id:?}")).collect();
    lab.lead(&tasks.iter().map(String::as_str).collect::<Vec<_>>());
    cases.iter().for_each(|(id, ..)| drop(lab.ok(&["task", "dispatch", id])));
    for (number, (id, _, end, _)) in cases.iter().enumerate() {
        let turn = first_turn(&lab, &format!("worker-{}", number + 1));
        assert_eq!(turn["end"], *end, "{id}: {turn}");
    }
    for (id, ..) in cases.iter().filter(|(_, _, end, _)| *end != "failed") {
        assert_eq!(lab.task(id)["status"], "in_progress", "{id}");
        assert!(lab.events("task_corrected").iter().all(|event| event["task"] != *id), "{id}");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_tells_its_providers_trouble_from_a_fault_of_the_request() {
    let too_long = Step::Refuse(400, "invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum");
    // With this variable Claude Code would retry for ever.
    let watchdog = r#", "--settings", '{"env": {"CLAUDE_CODE_RETRY_WATCHDOG": "1"}}'"#;
    each_turn_ends_as_expected(
        Program::Claude,
        vec![
            ("overloaded", Step::Refuse(529, "overloaded_error", "Overloaded"), "unavailable", watchdog),
            ("cut", Step::Cut, "unavailable", ""),
            ("expired", Step::Refuse(401, "authentication_error", "OAuth token has expired."), "denied", ""),
            ("empty", NO_BALANCE, "denied", ""),
            ("unpaid", Step::Fail(402), "denied", ""),
            ("long", too_long, "failed", ""),
        ],
    );
}

#[test]
#[ignore = "needs Codex"]
fn codex_tells_its_providers_trouble_from_a_fault_of_the_request() {
    macro_rules! quickly {
        ($($more:literal)?) => {
            concat!(r#", "-cmodel_providers.lab.request_max_retries=0", "-cmodel_providers.lab.stream_max_retries=1""#, $($more)?)
        };
    }
    // Nothing listens on that port of the test's own network.
    let offline = quickly!(r#", "-cmodel_providers.lab.base_url=http://127.0.0.1:1/v1""#);
    each_turn_ends_as_expected(
        Program::Codex,
        vec![
            ("overloaded", Step::Refuse(503, "server_is_overloaded", "busy"), "unavailable", quickly!()),
            ("gateway", Step::Fail(502), "unavailable", quickly!()),
            ("cut", Step::Cut, "unavailable", quickly!()),
            ("offline", Step::Hang, "unavailable", offline),
            ("expired", Step::Fail(401), "denied", quickly!()),
            ("empty", Step::Refuse(429, "insufficient_quota", "You exceeded your current quota"), "denied", ""),
            ("long", Step::Refuse(400, "context_length_exceeded", "too long"), "failed", ""),
        ],
    );
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_does_not_keep_an_outage_to_itself() {
    let bad_key = Step::Refuse(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.");
    each_turn_ends_as_expected(
        Program::Gemini,
        vec![
            ("overloaded", Step::Refuse(503, "UNAVAILABLE", "The model is overloaded."), "unavailable", ""),
            ("cut", Step::Cut, "unavailable", ""),
            ("invalid", bad_key, "denied", ""),
        ],
    );
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_does_not_retry_for_ever() {
    each_turn_ends_as_expected(
        Program::OpenCode,
        vec![
            ("broken", Step::Fail(500), "unavailable", ""),
            ("cut", Step::Cut, "unavailable", ""),
            ("limit", Step::WeeklyLimit(0), "limited", ""),
            ("empty", NO_BALANCE, "denied", ""),
        ],
    );
}

#[test]
fn an_acp_agent_that_recovers_between_its_retries_keeps_its_turn_and_an_expired_login_is_denied() {
    let script = r#"fail() { echo 'level=ERROR message="stream error" session.id=s1 small=false error.error="Overloaded"' >&2; }
        case $NIGHTCREW_TASK in
        a) for round in 1 2 3; do fail; fail; ask execute /; done; say done; end; await never;;
        b) reply '"error":{"code":-32000,"message":"Please sign in"}';;
    esac"#;
    let lab = scripted("", script);
    lab.lead(&["a", "b"]);
    for (id, tab, end) in [("a", "worker-1", "completed"), ("b", "worker-2", "denied")] {
        lab.ok(&["task", "dispatch", id]);
        assert_eq!(first_turn(&lab, tab)["end"], end);
    }
}

#[test]
fn a_program_of_the_owners_can_report_its_providers_trouble() {
    for end in ["unavailable", "denied"] {
        let lab = Lab::new();
        lab.script("a", &format!("nightcrew turn {end}; exit 1"));
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        assert_eq!(first_turn(&lab, "worker-1")["end"], end);
        assert!(lab.events("task_corrected").is_empty());
    }
}

/// A Worker on a subscription whose first turn runs into `limit`, with an owner who lets Claude Code continue by itself.
fn limited_worker(limit: Step) -> (Lab, Model) {
    let is_first = AtomicBool::new(true);
    let model = Model::start(move |_| match is_first.swap(false, SeqCst) {
        true => vec![limit.clone()],
        false => vec![bash("echo a >a.txt && git add -A && git commit -qm a && nightcrew report done --summary a")],
    });
    let lab = Program::ClaudeSubscription.lab(&model, "", "");
    lab.write("owner/.claude/settings.json", json!({"autoContinueAtUsageLimit": true}).to_string());
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    assert_eq!(first_turn(&lab, "worker-1")["end"], "limited");
    (lab, model)
}

#[test]
#[ignore = "needs Claude Code"]
fn the_menu_at_a_subscriptions_limit_is_left_and_the_work_goes_on_after_the_reset() {
    let now = Timestamp::now().as_second();
    for (limit, reset) in [(Step::WeeklyLimit as fn(i64) -> Step, now + 6 * 86_400), (Step::Limit, now + 4 * 3600)] {
        let (lab, model) = limited_worker(limit(reset));
        let told: Timestamp = text(&lab.team()["limits"][0]["until"]).parse().unwrap();
        assert!((0..=60).contains(&(told.as_second() - reset)), "{told}");
        let screen = until("the menu is gone", || {
            Some(lab.screen("worker-1")).filter(|screen| screen.contains("resets") && screen.contains("don't ask on"))
        });
        assert!(!screen.contains("continue automatically") && !screen.contains("ontinuing automatically"), "{screen}");
        assert_eq!(lab.tab("worker-1")["state"], "limited");

        lab.ok(&["notice", "answer", text(&lab.await_notice()["id"]), "retry"]);
        lab.await_status("a", "in_review");
        assert_eq!((lab.events("notice_raised").len(), lab.events("task_corrected").len()), (1, 0));
        let asked = model.asked().pop().unwrap();
        for tool in ["ScheduleWakeup", "CronCreate"] {
            assert!(
                !asked.tools.contains(&format!("\"name\":\"{tool}\""))
                    && !asked.conversation.contains(&format!("\\n{tool}"))
            );
        }
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn a_background_job_starts_no_turn_after_a_limit_or_the_hosts_interruption() {
    let job = json!({"command": "until [ -e \"$LAB/marks/go\" ]; do sleep 0.1; done", "run_in_background": true});
    for (last, end) in [(Step::Limit(Timestamp::now().as_second() + 4 * 3600), "limited"), (Step::Hang, "interrupted")]
    {
        let steps = vec![Step::Tool("Bash", job.clone()), last];
        let model = Model::start(move |_| steps.clone());
        let lab = Program::ClaudeSubscription.lab(&model, "", "");
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        until("the job is started", || model.asked().get(1).map(drop));
        if end == "interrupted" {
            lab.ok(&["tab", "interrupt", "worker-1"]);
        }
        assert_eq!(first_turn(&lab, "worker-1")["end"], end);
        lab.mark("go");
        until("its own turn is blocked", || {
            lab.screen("worker-1").contains("nightcrew starts the next turn").then_some(())
        });
        assert_eq!(model.turns_with("").len(), 1);
    }
}
