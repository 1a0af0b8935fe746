//! `nightcrew mcp`, as a client on its pipes sees it.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::lab::{BINARY, Lab, has, list, plan, text};

pub struct Client(Child, BufReader<ChildStdout>);

impl Client {
    pub fn start(lab: &Lab, variables: &[(&str, &str)]) -> Self {
        let mut child = lab
            .command(BINARY, &["mcp"])
            .envs(variables.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut client = Self(child, output);
        client.ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}));
        client.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        client
    }

    fn write(&mut self, line: &str) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.write(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string());
        let mut frames = (&mut self.1).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        frames.find(|frame| frame["id"] == 1).unwrap()
    }

    fn tools(&mut self) -> Vec<String> {
        list(&self.ask("tools/list", json!({}))["result"]["tools"])
            .iter()
            .map(|tool| text(&tool["name"]).to_owned())
            .collect()
    }

    /// Whether it is an error, and its text.
    fn call(&mut self, name: &str, arguments: Value) -> (bool, String) {
        let result = self.ask("tools/call", json!({"name": name, "arguments": arguments}))["result"].take();
        (result["isError"] == true, text(&result["content"][0]["text"]).to_owned())
    }

    #[track_caller]
    fn ok(&mut self, name: &str, arguments: Value) -> String {
        let (is_error, said) = self.call(name, arguments);
        assert!(!is_error, "{said}");
        said
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}

#[test]
fn each_role_sees_exactly_its_own_tools() {
    let reading = "status why events plan_show plan_export task_show task_diff tab_read tab_turns cron_list curator_rounds notice_list lane_list \
        checklist_show go_list go_check blueprint_list blueprint_history map_show goal_show next_show";
    let own_goal = "goal_set goal_pause goal_resume goal_complete goal_clear";
    let working =
        format!("{reading} {own_goal} send shell_open shell_run shell_timeout shell_serve shell_rerun shell_close");
    let planning = format!(
        "{working} plan_import plan_spec plan_adopt task_add task_edit cron_add cron_enable cron_disable cron_remove cron_next config_propose"
    );
    let leading = format!(
        "{planning} pr_answer plan_account planner_start task_revert worker_submit plan_approve plan_pause plan_resume task_dispatch task_respawn task_reassign task_cancel task_block task_complete \
         task_accept task_hold task_bounce task_land tab_close team_close checklist_approve checklist_amend worker_start worker_transfer peer_list pool_list \
         blueprint_add blueprint_run blueprint_cancel blueprint_enable blueprint_disable blueprint_remove map_create map_refresh"
    );
    let owning = format!(
        "{leading} cron_run intake_add intake_list intake_remove run inbox recap tab_interrupt curator_run curator_mode budget notice_answer lane_clean workspace_close closed restore undo \
         task_verify next_run next_autorun next_on next_off next_model pool_add pool_remove peer_add peer_remove peer_status config_show config_reload store_check"
    );
    let table = [
        ("curator", format!("{reading} curator_verdict")),
        (
            "lead",
            format!(
                "{working} ask plan_account plan_spec plan_import task_add task_edit plan_approve plan_pause plan_resume task_verify"
            ),
        ),
        ("challenger", format!("{working} ask task_start report go_ask")),
        ("cartographer", format!("{reading} {own_goal} ask send report checklist_set checklist_add")),
        ("worker", format!("{working} ask report checklist_set checklist_add go_ask")),
        ("planner", planning + " ask"),
        ("orchestrator", leading + " ask go_ask"),
        ("", owning),
    ];
    let lab = Lab::new();
    for (role, expected) in table {
        let (mut offered, mut expected): (_, Vec<&str>) =
            (Client::start(&lab, &[("NIGHTCREW_ROLE", role)]).tools(), expected.split(' ').collect());
        offered.sort();
        expected.sort();
        assert_eq!(offered, expected, "{role}");
    }
}

#[test]
fn the_owners_assistant_takes_a_plan_to_its_landing_and_every_text_stays_text() {
    let lab = Lab::new();
    let mut client = Client::start(&lab, &[]);
    client.ok("run", json!({"orchestrator": "owner", "name": "crew", "max_workers": 2, "tokens": "2m"}));
    client.ok("plan_import", json!({"toml": plan(&["a", "b\nneeds = [\"a\"]"])}));
    let long = "long text\n".repeat(20_000);
    client.ok(
        "task_edit",
        json!({"id": "b", "needs": [], "criterion": ["--yes", "$(touch ran)"], "brief": long, "commits": true}),
    );
    let spec = lab.task("b")["spec"].take();
    assert_eq!(
        (&spec["needs"], &spec["criteria"], &spec["brief"]),
        (&json!([]), &json!(["--yes", "$(touch ran)"]), &json!(long))
    );
    client.write("not a frame");
    client.ok("plan_approve", json!({"team": "crew"}));
    client.ok("cron_add", json!({"name": "c", "expr": "@daily", "send": ["owner", "--json"]}));
    ["-", "--help"].iter().for_each(|words| drop(client.ok("send", json!({"tab": "owner", "text": words}))));
    assert_eq!(lab.inbox("message").iter().map(|entry| text(&entry["text"])).collect::<Vec<_>>(), ["-", "--help"]);
    client.ok("task_dispatch", json!({"id": "a"}));
    lab.await_status("a", "in_review");
    client.ok("task_accept", json!({"id": "a"}));
    has(client.ok("task_land", json!({})), &["Task a: landed"]);

    let faults = [
        ("task_accept", json!({"id": "b"}), "hint: Only a task in review"),
        ("task_show", json!({}), "id is missing"),
        ("task_show", json!({"id": "a", "idd": 1}), "no parameter idd"),
        ("team_close", json!({}), "Nothing is closed"),
    ];
    for (tool, arguments, reason) in faults {
        let (is_error, said) = client.call(tool, arguments);
        assert!(is_error && said.contains(reason), "{said}");
    }
}

#[test]
fn claiming_another_role_changes_the_list_and_not_the_daemons_mind() {
    let lab = Lab::new();
    lab.script("a", "await never");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let token = lab.token("worker-1");
    let mut honest = Client::start(&lab, &[("NIGHTCREW_ROLE", "worker"), ("NIGHTCREW_TOKEN", &token)]);
    has(
        honest.ask("tools/call", json!({"name": "task_cancel", "arguments": {"id": "a"}})).to_string(),
        &["You have no tool task_cancel"],
    );
    let mut boastful = Client::start(&lab, &[("NIGHTCREW_ROLE", "orchestrator"), ("NIGHTCREW_TOKEN", &token)]);
    has(boastful.call("task_cancel", json!({"id": "a"})).1, &["you are the Team's worker"]);
}
