//! What a Team does while a provider does not serve it.

use serde_json::json;

use crate::lab::{Lab, has, list, text, until};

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
    for (names, fault) in
        [("\"nobody\"", "no provider nobody"), ("[\"codex\"]", "not installed"), ("3", "a list of names")]
    {
        let lab = Lab::with(&format!("[roles.worker]\nfallback = {names}"));
        has(lab.refused("bad_file", &["run", "goal", "--detach"]), &["config.toml:", fault]);
    }
}
