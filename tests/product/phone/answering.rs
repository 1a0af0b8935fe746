//! What reaches the phone, and what a tap does.

use std::fs;

use serde_json::Value;

use super::server::{Ntfy, TOKEN, labels, sounds};
use crate::{
    lab::{Lab, has, text, until},
    web::visitor::own_port,
};

/// A Team whose Orchestrator runs `first` in its first turn, and asks "Later?" once the mark `later` is set.
fn team(lab: &Lab, first: &str) {
    lab.script(
        "orchestrator",
        &format!("[ $TURN != 1 ] || {{ {first}; await later; nightcrew ask Later? --choice fine; await end; }}"),
    );
    lab.ok(&["run", "Goal", "--name", "crew", "--detach"]);
}

/// Once a later tap has acted, all before it have been judged. It waits for the expected answers, since ntfy lets a new
/// message overtake those that it replays to a new subscription.
#[track_caller]
fn assert_only_answers(lab: &Lab, ntfy: &Ntfy, expected: &[&str]) {
    lab.await_event("question_answered", expected.len());
    lab.mark("later");
    ntfy.tap(&ntfy.showing("Later?"), "fine");
    let earlier = until("the last tap", || {
        let answer = |event: &Value| text(&event["text"]).rsplit("The owner ").next().unwrap().to_owned();
        let mut all: Vec<String> = lab.events("question_answered").iter().map(answer).collect();
        (all.pop()? == "answered: fine").then_some(all)
    });
    assert_eq!(earlier, expected);
}

fn await_trouble(lab: &Lab, words: &str) {
    until(words, || {
        lab.ok(&["status"])["phone"]["trouble"].as_str().filter(|trouble| trouble.contains(words)).map(drop)
    });
}

#[test]
#[ignore = "needs ntfy"]
fn a_plan_is_approved_and_a_question_answered_by_taps_and_the_end_comes_silently() {
    let ntfy = Ntfy::start();
    let lab = Lab::with(&ntfy.table());
    let page = text(&lab.ok(&["web", "start", "--listen", &own_port()])["address"]).to_owned();
    lab.script("a", "if [ $TURN = 1 ]; then nightcrew ask 'Tabs or commas?' --choice tabs --choice commas; else commit a.txt; finish; fi");
    lab.ok(&[
        "run",
        "--name",
        "crew",
        "--orchestrator",
        "rules",
        "--confirm-plan",
        "--detach",
        "--plan",
        &lab.plan_file(&["a"]),
    ]);

    let plan = ntfy.showing("crew has a plan to approve");
    assert_eq!(
        (labels(&plan), text(&plan["click"]), text(&plan["actions"][1]["action"])),
        (vec!["approve", "change", "cancel"], &*format!("{page}/#notice-crew.1"), "view")
    );
    ntfy.tap(&plan, "approve");
    ntfy.tap(&plan, "cancel");
    let question = ntfy.showing("Tabs or commas?");
    assert!(sounds(&plan) && sounds(&question) && !text(&question["message"]).contains("notice answer"), "{question}");
    ntfy.await_cleared(&plan);
    ntfy.tap(&question, "commas");
    has(lab.turn("a", 2), &["decision from owner\ncommas"]);

    let end = ntfy.showing("crew has news");
    assert!(!sounds(&end) && labels(&end).is_empty() && lab.repo.join("a.txt").exists(), "{end}");
    ntfy.await_cleared(&question);
    lab.ok(&["daemon", "restart"]);
    assert_eq!(lab.ok(&["ntfy", "status"])["is_listening"], false);
    assert_eq!(ntfy.log().len(), 5);
}

#[test]
#[ignore = "needs ntfy"]
fn a_late_repeated_or_forged_tap_changes_nothing_also_across_crashes() {
    let ntfy = Ntfy::start();
    let lab = Lab::with(&ntfy.table());
    team(
        &lab,
        "nightcrew ask First? --choice a --choice b; nightcrew ask Second? --choice c --choice d; nightcrew ask Third? --choice e --choice f --choice g --choice h",
    );
    let [first, second, third] = ["First?", "Second?", "More choices"].map(|words| ntfy.showing(words));
    for forged in ["", "crew.1 a", "a", &"x".repeat(4000), text(&first["sequence_id"])] {
        ntfy.post(text(&first["actions"][0]["url"]), forged);
    }
    lab.ok(&["notice", "answer", "crew.1", "a"]);
    ntfy.tap(&first, "b");
    ntfy.await_cleared(&first);

    // These are tapped while no daemon runs, and the next dies just after it has stored the first answer.
    lab.ok(&["daemon", "stop"]);
    ["d", "c", "d"].iter().for_each(|label| ntfy.tap(&second, label));
    ntfy.tap(&third, "h");
    let fault = lab.write("state folder/faults/stored-QuestionAnswered", "kill");
    lab.output(&["daemon", "start"]);
    until("the crash", || (!fault.exists()).then_some(()));
    assert_only_answers(&lab, &ntfy, &["answered: a", "answered: d", "answered: h"]);
    until("all is cleared", || ntfy.shown().is_empty().then_some(()));
}

#[test]
#[ignore = "needs ntfy"]
fn a_refused_tap_says_why_and_a_changed_notice_is_not_taken_unseen() {
    let ntfy = Ntfy::start();
    let lab = Lab::with(&ntfy.table());
    lab.lead(&["a"]);
    let change = |workers: usize| {
        lab.configure(&format!("max_workers = {workers}\n{}", ntfy.table()));
        lab.notice_text(&format!("4 -> {workers}"));
    };
    change(2);
    let seen = ntfy.showing("4 -> 2");
    assert!(!sounds(&seen));
    change(9);
    ntfy.tap(&seen, "take");
    ntfy.tap(&ntfy.showing("4 -> 9"), "dismiss");
    until("it is dismissed", || lab.notices().is_empty().then_some(()));
    assert_eq!(lab.events("settings_changed").len(), 0);
    assert!(!lab.words(&["events"]).contains(&ntfy.url()));

    let file =
        lab.write("job.toml", "goal = 'Job'\n[[task]]\nid = 'j'\nrun = 'false'\ncriteria = ['j']\ntest = 'true'\n");
    lab.ok(&["blueprint", "add", "job", file.to_str().unwrap()]);
    lab.output(&["blueprint", "run", "job"]);
    let failed = ntfy.showing("job");
    lab.ok(&["blueprint", "disable", "job"]);
    ntfy.tap(&failed, "retry");
    let refused = ntfy.showing("Your tap was refused");
    has(text(&refused["message"]), &["disabled"]);
    ntfy.tap(&refused, "dismiss");
    ntfy.await_cleared(&failed);
}

#[test]
#[ignore = "needs ntfy"]
fn a_burst_is_gathered_and_each_question_still_gets_its_buttons() {
    let ntfy = Ntfy::start();
    let lab = Lab::new();
    team(&lab, "for n in 1 2 3 4 5 6 7 8 9; do nightcrew ask \"Number $n?\" --choice yes; done");
    lab.notice_about("Number 9?");
    lab.configure(&ntfy.table());
    lab.ok(&["ntfy", "status"]);
    ntfy.showing("4 more notices");
    assert_eq!((ntfy.log().len(), ntfy.log().iter().filter(|each| sounds(each)).count()), (6, 1));
    until("all are answered", || {
        ntfy.shown().iter().filter(|each| !labels(each).is_empty()).for_each(|each| ntfy.tap(each, "yes"));
        ntfy.shown().is_empty().then_some(())
    });
    assert_eq!(lab.events("question_answered").len(), 9);
    assert_eq!(ntfy.log().iter().filter(|each| each["event"] == "message" && sounds(each)).count(), 1);
}

#[test]
#[ignore = "needs ntfy"]
fn an_outage_and_a_limit_are_waited_out() {
    let mut ntfy = Ntfy::start();
    let lab = Lab::with(&ntfy.table());
    ntfy.stop();
    team(&lab, "for name in Gone One Two Three; do nightcrew ask $name? --choice yes; done");
    await_trouble(&lab, "cannot be reached");
    has(lab.words(&["why"]), &["ntfy waits", "cannot be reached"]);
    lab.notice_about("Three?");
    lab.ok(&["notice", "answer", "crew.1", "dismiss"]);
    assert_eq!(lab.notices().len(), 3);

    ntfy.run("visitor-request-limit-burst: 2\nvisitor-request-limit-replenish: 1h");
    await_trouble(&lab, "429");
    ntfy.run("");
    ["One?", "Two?", "Three?"].iter().for_each(|words| ntfy.tap(&ntfy.showing(words), "yes"));
    assert_only_answers(&lab, &ntfy, &["dismissed it", "answered: yes", "answered: yes", "answered: yes"]);
    assert!(
        ntfy.log().iter().all(|each| !each.to_string().contains("Gone?"))
            && lab.ok(&["status"])["phone"]["trouble"].is_null()
    );
}

#[test]
#[ignore = "needs ntfy"]
fn a_closed_server_takes_the_token_which_no_button_and_no_file_gets() {
    let ntfy = Ntfy::closed("'everyone:notices-answers:write-only'");
    let lab =
        Lab::with(&format!("notify = 'cat >>\"$LAB/pushed\"'\n{}\ntoken_command = 'cat \"$LAB/token\"'", ntfy.table()));
    lab.write("token", "tk_wrongwrongwrongwrongwrongwron\n");
    team(&lab, "nightcrew ask First? --choice a");
    has(lab.notice_text("Your phone cannot be reached"), &["401", "token_command"]);
    until("notify is told", || {
        fs::read_to_string(lab.root.join("pushed")).ok().filter(|pushed| pushed.contains("ntfy.trouble"))
    });

    lab.write("token", format!("{TOKEN}\r\n"));
    lab.ok(&["ntfy", "test"]);
    ntfy.tap(&ntfy.showing("First?"), "a");
    assert_only_answers(&lab, &ntfy, &["answered: a"]);
    let kept = [
        serde_json::to_string(&ntfy.log()).unwrap(),
        lab.read("state folder/ntfy.json"),
        lab.read("state folder/daemon.log"),
    ];
    assert!(!kept.concat().contains(TOKEN));
}

#[test]
#[ignore = "needs ntfy"]
fn a_parked_team_is_pushed_and_cleared_once_it_goes_on() {
    let ntfy = Ntfy::start();
    let lab = Lab::with(&ntfy.table());
    lab.script("a", "await go; commit a.txt; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let fault = lab.write("state folder/faults/decided-TaskSubmitted", "always panic");
    lab.mark("go");
    let parked = ntfy.showing("Team crew is parked");
    assert!(sounds(&parked));
    fs::remove_file(fault).unwrap();
    ntfy.await_cleared(&parked);
}

#[test]
fn a_parked_team_goes_to_the_notify_command_until_that_succeeds() {
    let lab = Lab::with(r#"notify = 'mkdir "$LAB/tried" 2>/dev/null && exit 1; cat >>"$LAB/pushed"'"#);
    let broken = lab.ok(&["run", "--name", "broken", "--orchestrator", "owner", "--detach"]);
    lab.ok(&["daemon", "stop"]);
    crate::store::replace_row(&lab, &broken, "plan", b"\x01{\"goal\":");
    lab.ok(&["daemon", "start"]);
    until("the push", || {
        fs::read_to_string(lab.root.join("pushed")).ok().filter(|pushed| pushed.contains("Team broken is parked"))
    });
}
