//! Holds the product's requests and the stand-in's replies against GitHub's published description of its API.

use std::{env, process::Command, thread};

use serde_json::json;

use super::{
    faults, following, intakes,
    site::{Kind, Site},
    whole_way,
};
use crate::lab::has;

fn validate(exchanges: serde_json::Value) -> (bool, String) {
    let forges = env::var("NIGHTCREW_TEST_FORGES").expect("NIGHTCREW_TEST_FORGES is the folder that .ci/forges fills");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, exchanges.to_string()).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/product/forge/validate.js");
    let output = Command::new("node").args([script, &forges]).arg(file.path()).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
#[ignore = "needs GitHub's description and node; run .ci/isolated"]
fn every_request_and_reply_fits_githubs_description() {
    let flows: [fn(Kind) -> Site; 4] = [
        whole_way::a_label_becomes_a_merged_pull_request_exactly_once,
        following::a_failed_plan_opens_a_draft_from_a_fork_that_a_mended_plan_makes_ready,
        intakes::issues_take_turns_and_a_team_stops_with_its_label_or_its_issue,
        |_| faults::pages_and_etags(),
    ];
    let runs = flows.map(|flow| thread::spawn(move || flow(Kind::Github).relay.exchanges()));
    let (is_valid, said) = validate(json!(runs.map(|run| run.join().unwrap()).concat()));
    assert!(is_valid, "{said}");
    let operations = "actions/download-job-logs-for-workflow-run checks/list-annotations checks/list-for-ref issues/create-comment issues/get \
        issues/list-assignees issues/list-comments issues/list-events issues/list-for-repo issues/list-labels-for-repo issues/update-comment \
        pulls/create pulls/create-reply-for-review-comment pulls/get pulls/list pulls/list-review-comments pulls/list-reviews pulls/merge \
        pulls/update repos/get repos/get-collaborator-permission-level repos/get-combined-status-for-ref users/get-authenticated";
    assert_eq!(said.trim(), operations);

    let request = |method: &str, path: &str, body: &str| json!({"method": method, "path": format!("/api/v3/repos/o/r{path}"), "body": body});
    let (is_valid, said) = validate(json!([
        [request("GET", "/issues?limit=50", ""), {"status": 200, "body": "[{}]"}],
        [request("PUT", "/pulls/1/merge", r#"{"Do": "squash"}"#), null],
        [request("GET", "/nothing", ""), null],
    ]));
    assert!(!is_valid);
    has(said, &["no parameter limit", "required property", "no field Do", "no operation"]);
}
