//! The token, and a forge that fails, limits and pages.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use serde_json::json;

use super::{
    relay::{Fault, Relay, Response},
    site::{Kind, Site},
};
use crate::lab::{Lab, has, until};

#[track_caller]
pub fn assert_token_is_not_stored(site: &Site) {
    let found = site
        .lab
        .command("grep", &["-rlF", "--exclude=config.toml", &site.token(), site.lab.home.to_str().unwrap(), "../turns"])
        .output()
        .unwrap();
    assert_eq!((String::from_utf8_lossy(&found.stdout).as_ref(), found.status.success()), ("", false));
}

#[test]
fn a_token_in_a_variable_or_in_its_command_reaches_no_agent_and_no_file() {
    let mut site = Site::new(Kind::Github, "token_command = 'echo $FORGE_LOGIN'");
    site.lab.env.insert("FORGE_LOGIN".into(), site.token());
    let lab = &site.lab;
    lab.script("a", "env >\"$LAB/turns/environment\"; commit a.txt; finish");
    has(
        lab.words(&["run", "--pr", "--orchestrator", "rules", "--plan", &lab.plan_file(&["a"])]),
        &["the token is in FORGE_LOGIN", "Pull request https://"],
    );
    lab.ok(&["daemon", "restart"]);
    lab.ok(&["notice", "answer", &lab.notice_about("does not store FORGE_LOGIN"), "retry"]);
    site.await_readings("/pulls/1");
    site.configure("", &format!("token_command = 'echo {}'", site.token()));
    lab.ok(&["config", "reload"]);
    site.await_readings("/pulls/1");
    assert_eq!(lab.notices().len(), 0);
    assert_token_is_not_stored(&site);
}

#[test]
#[ignore = "needs Gitea; run .ci/isolated"]
fn a_git_login_in_the_environment_outlasts_a_restart_and_reaches_no_agent() {
    let mut site = Site::around(crate::lab::Lab::new(), Kind::Gitea);
    // The API's address comes from the remote here.
    site.lab.configure("[forge]\nkind = 'gitea'\ntoken_command = 'cat ~/token'");
    site.lab.write("owner/.gitconfig", "[user]\nname = Owner\nemail = owner@example.invalid\n");
    let login = [
        ("COUNT", "1".into()),
        ("KEY_0", "http.extraHeader".into()),
        ("VALUE_0", format!("Authorization: token {}", site.token())),
    ];
    site.lab.env.extend(login.map(|(name, value)| (format!("GIT_CONFIG_{name}"), value)));
    let lab = &site.lab;
    lab.script("a", "env >\"$LAB/turns/environment\"; mark started; await restarted; commit a.txt; finish");
    lab.ok(&["run", "--pr", "--detach", "--orchestrator", "rules", "--plan", &lab.plan_file(&["a"])]);
    lab.await_mark("started");
    lab.ok(&["daemon", "restart"]);
    lab.mark("restarted");
    lab.await_event("pull_request_opened", 1);
    assert_token_is_not_stored(&site);
}

#[test]
fn the_token_goes_to_no_other_host() {
    let site = Site::new(Kind::Github, "");
    let (lab, other) = (&site.lab, Relay::start(Arc::new(|_| Response::text(404, ""))));
    lab.commit(
        "nightcrew.toml",
        &format!("[forge]\napi = '{}'\ntoken_command = 'touch \"$LAB/marks/ran\"'\n", other.url),
    );
    has(lab.words(&["doctor"]), &["ok       forge", "as crew's", "ignored for forge.api, forge.token_command"]);
    site.run_by_rules(&["a"]);

    let elsewhere = other.url.clone();
    site.relay.set_faults(move |request| {
        Some(Fault::Answer(Response::text(301, "").with("location", format!("{elsewhere}{}", request.path))))
    });
    lab.notice_about("(301)");
    lab.git(&["remote", "set-url", "origin", &format!("{}/owner/project.git", other.url)]);
    lab.configure("[forge]\nkind = 'github'\ntoken_command = 'cat ~/token'");
    has(lab.refused("forge_refused", &["run", "Goal", "--pr"]), &[&format!("one for {}", site.relay.url)]);
    assert_eq!((other.count(|_| true), lab.root.join("marks/ran").exists()), (0, false));
}

#[test]
fn a_bad_token_a_missing_right_and_a_refused_push_are_one_notice_each() {
    let site = Site::new(Kind::Github, "");
    let lab = &site.lab;
    lab.write("owner/token", "expired");
    has(lab.refused("forge_refused", &["run", "Goal", "--pr"]), &["does not accept the token"]);
    has(lab.words(&["doctor"]), &["PROBLEM  forge: The forge does not accept"]);
    lab.write("owner/token", site.token());

    let hook = "printf '#!/bin/sh\\necho no pushes today; exit 1' >../github/owner/project.git/hooks/pre-receive; chmod +x ../github/owner/project.git/hooks/pre-receive";
    assert!(lab.command("sh", &["-c", hook]).status().unwrap().success());
    let run = lab.output(&["run", "--pr", "--orchestrator", "rules", "--plan", &lab.plan_file(&["a"])]);
    assert_eq!(run.status.code(), Some(1));
    has(String::from_utf8_lossy(&run.stdout), &["no pushes today"]);
    let denied = Response::json(403, json!({"message": "Resource not accessible"}))
        .with("x-accepted-github-permissions", "pull_requests=write");
    site.relay.set_faults(move |request| (request.method == "POST").then(|| Fault::Answer(denied.clone())));
    assert_eq!(lab.events("notice_raised").len(), 1);
    std::fs::remove_file(lab.root.join("github/owner/project.git/hooks/pre-receive")).unwrap();
    lab.notice_about("pull_requests=write");
    until("three tries", || (site.relay.count(|request| request.method == "POST") >= 3).then_some(()));
    assert_eq!(lab.events("notice_raised").len(), 2);

    site.relay.set_faults(|_| None);
    site.await_pull();
    until("no notice", || lab.notices().is_empty().then_some(()));
    site.relay.set_faults(|request| {
        request.headers["authorization"]
            .ends_with("crew")
            .then(|| Fault::Answer(Response::json(401, json!({"message": "Bad credentials"}))))
    });
    lab.notice_about("does not accept the token");
    lab.write("owner/token", "ghp-of-owner");
    until("the new token is taken", || lab.notices().is_empty().then_some(()));
    assert_eq!(lab.events("notice_raised").len(), 3);
}

#[test]
fn an_intake_with_a_bad_token_has_one_notice_and_notifies_once() {
    let site = Site::new(Kind::Github, "");
    site.configure("notify = 'echo \"$NIGHTCREW_NOTICE_TEXT\" >>\"$LAB/pushed\"'", "[sandbox]\nenabled = false");
    let lab = &site.lab;
    lab.ok(&["intake", "add", "crew"]);
    site.relay.set_faults(|_| Some(Fault::Answer(Response::json(401, json!({"message": "Bad credentials"})))));
    assert_eq!(lab.notice_about("does not accept the token"), "intake.crew");
    site.await_readings("/labels");
    ["status", "why", "recap"].iter().for_each(|view| has(lab.words(&[view]), &["does not accept the token"]));
    until("the notify command", || {
        std::fs::read_to_string(lab.root.join("pushed")).ok().filter(|text| text.ends_with('\n'))
    });
    assert_eq!(lab.read("pushed").lines().count(), 1);
    site.relay.set_faults(|_| None);
    until("no notice", || lab.notices().is_empty().then_some(()));
}

#[test]
fn outages_and_rate_limits_are_waited_out_without_a_notice() {
    let site = Site::new(Kind::Github, "");
    site.run_by_rules(&["a"]);
    let date = |second: i64| {
        jiff::fmt::rfc2822::DateTimePrinter::new()
            .timestamp_to_rfc9110_string(&jiff::Timestamp::from_second(second).unwrap())
            .unwrap()
    };
    let spent = Response::json(403, json!({"message": "API rate limit exceeded"}))
        .with("x-ratelimit-remaining", 0)
        .with("x-ratelimit-reset", 1002)
        .with("date", date(1000));
    let faults = [
        (Response::text(429, "").with("retry-after", 2), 2),
        (spent, 2),
        (Response::text(503, "").with("retry-after", date(1002)).with("date", date(1000)), 2),
        (Response::text(502, "<html>"), 0),
        (Response::text(200, "<html>Maintenance"), 0),
    ];
    for (response, seconds) in faults {
        let (times, mut once) = (Arc::new(Mutex::new(Vec::new())), Some(response));
        let own = times.clone();
        site.relay.set_faults(move |_| {
            own.lock().unwrap().push(Instant::now());
            once.take().map(Fault::Answer)
        });
        site.await_readings("/pulls/1");
        let times = times.lock().unwrap();
        assert!(times[1] - times[0] >= Duration::from_secs(seconds), "the forge was asked again too soon");
    }
    assert_eq!(site.lab.events("notice_raised").len(), 0);
}

#[test]
fn every_page_is_read_and_what_has_not_changed_costs_no_request_of_the_limit() {
    drop(pages_and_etags());
}

pub fn pages_and_etags() -> Site {
    let site = Site::new(Kind::Github, "");
    let lab = &site.lab;
    site.run_by_rules(&["a"]);
    site.await_readings("/pulls/1");
    let before = site.relay.exchanges().len();
    site.await_readings("/pulls/1");
    assert!(site.relay.exchanges()[before..].iter().all(|(_, response)| response.as_ref().unwrap().status == 304));

    (0..100).for_each(|number| site.comment("stranger", 1, &format!("Spam {number}")));
    site.await_readings("/pulls/1");
    site.api(
        "crew",
        "POST",
        "/pulls/1/reviews",
        json!({"body": "Unsent.", "comments": [{"path": "a.txt", "line": 1, "body": "Unsent."}]}),
    );
    site.comment("owner", 1, "On the second page.");
    assert!(!lab.notice_text("On the second page.").contains("Unsent"));

    let head = site.head(1);
    site.api("owner", "POST", &format!("/statuses/{head}"), json!({"state": "error", "context": "other CI", "description": "3 tests failed", "target_url": "http://elsewhere.invalid/log"}));
    site.api(
        "owner",
        "POST",
        "/check-runs",
        json!({"head_sha": head, "name": "an app", "conclusion": "timed_out", "annotation": "this line is slow"}),
    );
    has(lab.notice_text("a.txt:1: this line is slow"), &["other CI", "3 tests failed", "gives no log"]);

    site
}

#[test]
fn what_is_missing_for_a_pull_request_is_named_before_any_agent_starts() {
    let lab = Lab::new();
    has(lab.refused("no_forge", &["run", "Goal", "--pr"]), &["no remote"]);
    lab.git(&["remote", "add", "origin", "http://127.0.0.1:1/owner/project.git"]);
    has(lab.refused("no_forge", &["run", "Goal", "--pr"]), &["forge.kind"]);
    for (table, code, words) in [
        ("", "forge_refused", "no token_command"),
        ("token_command = 'echo locked >&2; false'", "forge_refused", "locked"),
        ("token_command = 'true'", "forge_refused", "did not print a token"),
        ("token_command = 'echo ghp_0123'", "forge_refused", "one for GitHub"),
        ("token_command = 'echo 0123'", "forge_unavailable", "127.0.0.1:1 cannot be reached"),
        ("api = 'example.org'", "bad_file", "no address"),
        ("poll = '99ms'", "bad_file", "poll is under"),
        ("merge = 'always'", "bad_file", "when-green"),
    ] {
        lab.configure(&format!("[forge]\nkind = 'forgejo'\n{table}"));
        has(lab.refused(code, &["run", "Goal", "--pr"]), &[words]);
    }
    assert_eq!((lab.events("team_created").len(), lab.git(&["branch"]).as_str()), (0, "* main"));
}
