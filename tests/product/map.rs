//! The Cartographer, and the map.

use serde_json::{Value, json};

use crate::lab::{Lab, has, list, text, until};

const WRITES: &str = r#"mkdir -p docs/contracts; printf '# Start\n## Capabilities\n- Greets\n## Entry points\n- `README#start`\n' >docs/contracts/start.md"#;
const LANDS: &str = "for id in $(grep -o 'task accept map.[0-9]*' \"$MESSAGE\" | cut -d' ' -f3); do nightcrew task accept $id; nightcrew task land; done";

fn roles(team: &Value) -> Vec<&str> {
    list(&team["tabs"]).iter().map(|tab| text(&tab["role"])).collect()
}

fn team(lab: &Lab, name: &str, seat: &str) {
    lab.ok(&["run", "--name", name, "--orchestrator", seat, "--detach", "--plan", &lab.plan_file(&["a"])]);
}

#[test]
fn with_no_team_one_is_made_whose_orchestrator_reviews_the_contracts_and_a_refresh_goes_to_the_same_cartographer() {
    let lab = Lab::new();
    lab.script("orchestrator", LANDS);
    lab.script("map.1", &format!("case $TURN in 1) {WRITES}; echo '- `gone.rs`' >>docs/contracts/start.md; commit code.rs;; *) {WRITES}; git commit -qam Mend;; esac; finish"));
    lab.refused("bad_request", &["map", "create", "../elsewhere"]);
    assert_eq!(lab.ok(&["status"])["teams"], json!([]));
    let made =
        lab.ok(&["map", "create", "src", "--description", "It is a shop.", "--provider", "script", "--model", "large"]);
    assert_eq!((roles(&made), &made["tabs"][1]["model"]), (vec!["orchestrator", "cartographer"], &json!("large")));
    has(lab.turn("map.1", 1), &["You are the Cartographer", "Keep to these paths: src", "It is a shop."]);
    has(lab.turn("map.1", 2), &["gone.rs: there is no such file", "editable paths: code.rs"]);
    lab.await_event("lane_removed", 1);
    assert_eq!((lab.git(&["ls-files"]).as_str(), lab.turns("orchestrator")), ("README\ndocs/contracts/start.md", 1));
    assert_eq!(lab.ok(&["map", "show", "--check"])["contracts"][0]["capabilities"], json!(["Greets"]));

    let resting = lab.await_tab("cartographer", "stopped");
    lab.script("map.2", "finish");
    assert_eq!(lab.ask(Some(&lab.token("orchestrator")), &["map", "refresh"], "").1["tabs"][1]["id"], resting["id"]);
    lab.await_status("map.2", "done");
    assert_eq!(lab.team()["plan"]["tasks"], json!([]));
}

#[test]
fn a_team_with_live_agents_is_picked_before_a_newer_one_and_its_cartographer_gets_a_second_brief() {
    let lab = Lab::new();
    team(&lab, "busy", "agent");
    team(&lab, "newer", "owner");
    lab.script("map.1", "mark working; await go");
    assert_eq!(lab.ok(&["map", "create"])["name"], "busy");
    lab.await_mark("working");
    let again = lab.ok(&["map", "refresh", "billing"]);
    assert_eq!((roles(&again), list(&again["side_tasks"]).len()), (vec!["orchestrator", "cartographer"], 1));
    let token = lab.token("cartographer");
    for words in [&["worker", "start", "Help"][..], &["task", "dispatch", "a"], &["map", "create"], &["team", "close"]]
    {
        lab.refused_as(Some(&token), "not_orchestrator", words);
    }
    lab.refused_as(Some(&token), "not_manager", &["task", "edit", "a", "--brief", "b"]);
    lab.script("map.1", "await never");
    lab.mark("go");
    has(lab.turn("map.1", 2), &["Add this to your job", "billing"]);

    // The Cartographer does not prevent a close. It ends with its Team, and comes back when that is restored.
    assert_eq!(lab.ok(&["team", "close", "--team", "busy", "--yes"])["killed"], json!([]));
    assert!(lab.processes().iter().all(|(_, command)| !command.contains("agent.sh")));
    lab.ok(&["undo"]);
    has(lab.turn("map.1", 3), &["Asked for later", "billing"]);
}

#[test]
fn with_no_live_agents_the_most_recent_team_is_picked_and_only_an_empty_seat_gets_an_orchestrator() {
    let lab = Lab::new();
    lab.script("map.1", &format!("{WRITES}; git add -A; git commit -qm Map; finish"));
    team(&lab, "older", "owner");
    team(&lab, "deserted", "agent");
    lab.ok(&["tab", "close", "orchestrator", "--team", "deserted", "--yes"]);
    team(&lab, "closed", "owner");
    lab.ok(&["team", "close", "--team", "closed", "--yes"]);
    lab.await_event("tab_closed", 1);
    let picked = lab.ok(&["map", "refresh"]);
    assert_eq!((&picked["name"], &picked["orchestrator"]), (&json!("deserted"), &json!("agent")));
    until("it is reviewed", || {
        (1..=lab.turns("orchestrator")).find(|turn| lab.turn("orchestrator", *turn).contains("task accept map.1"))
    });

    assert_eq!(roles(&lab.ok(&["map", "create", "--team", "older"])), ["cartographer"]);
    has(lab.await_inbox("report"), &["task accept map.1"]);
}

#[test]
fn the_map_names_a_contract_that_cannot_be_read_flags_what_is_gone_and_needs_no_daemon() {
    let lab = Lab::with("contracts = 'spec/'");
    has(lab.words(&["map", "show"]), &["spec has no contract yet"]);
    lab.write("my repo/src/csv.rs", "impl Writer { fn write_rows() {} }");
    lab.write("my repo/spec/csv.MD", "\u{feff}# CSV\r\n## capabilities\r\n* Quotes\x1b[2J\r\n## Entry Points\r\n* `src/csv.rs#Writer::write_rows`\r\n* `src/csv.rs#write_row`\r\n* src/old.rs\r\n* `../plan`\r\n");
    lab.write(
        "my repo/spec/deep/reports.md",
        "# Reports\n## Capabilities\n- Sums\n## Entry points\n- `src/`\n## Uses\n- csv\n",
    );
    lab.write("my repo/spec/notes.md", "# Notes\nSome.\n");
    lab.write("my repo/spec/binary.md", b"\xff\xfe#");
    lab.write("my repo/spec/README.md", "About these.\n");
    let map = lab.ok(&["map", "show"]);
    let missing: Vec<&Value> =
        list(&map["contracts"][0]["entry_points"]).iter().map(|entry| &entry["missing"]).collect();
    assert_eq!(
        json!(missing),
        json!([null, "the file has no write_row", "there is no such file", "that is no path inside the repository"])
    );
    assert_eq!((&map["contracts"][0]["used_by"], list(&map["contracts"]).len()), (&json!(["Reports"]), 2));
    let words = lab.words(&["map", "show"]);
    has(&words, &["spec/notes.md: it lacks a list under ## Capabilities", "spec/binary.md", "UTF-8", "5 flags"]);
    assert!(!words.contains('\x1b'));
    assert_eq!((lab.output(&["map", "show", "--check"]).status.code(), lab.daemon()), (Some(1), json!(null)));
}
