//! `ask`, and messages that an agent sends to the owner unasked.

use std::fs;

use serde_json::json;

use crate::lab::{Lab, assert_no_setback, has, list, text, until};

const NOTIFY: &str = r#"notify = 'cat >>"$LAB/pushed"'"#;

fn await_push(lab: &Lab, words: &str) {
    until(words, || fs::read_to_string(lab.root.join("pushed")).ok().filter(|pushed| pushed.contains(words)));
}

#[test]
fn a_workers_question_is_pushed_other_tasks_go_on_and_the_answer_is_its_next_turn() {
    let lab = Lab::with(&format!("max_workers = 1\n{NOTIFY}"));
    let asks = "nightcrew ask 'Tabs or commas?' --choice tabs --choice Commas --choice commas";
    lab.script("a", &format!("if [ $TURN = 1 ]; then {asks}; {asks}; else commit a.txt; finish; fi"));
    lab.rule(&["a", "b"]);
    lab.await_event("task_landed", 1);
    await_push(&lab, "Tabs or commas?");
    let notices = lab.notices();
    assert_eq!((notices.len(), &notices[0]["choices"]), (1, &json!(["tabs", "Commas"])));
    assert_eq!(lab.ok(&["why", "a"])[0]["waits_for"], "owner");
    has(lab.words(&["status"]), &["Needs you", "worker-1, at work on a, asks: Tabs or commas?"]);
    has(lab.words(&["recap"]), &["Tabs or commas?"]);
    assert_no_setback(&lab, &["a"]);

    lab.reboot();
    let id = text(&notices[0]["id"]);
    has(lab.refused("unknown_choice", &["notice", "answer", id, "comas"]), &["tabs, Commas", "answer TEXT"]);
    lab.refused("empty_text", &["notice", "answer", id, "answer"]);
    lab.ok(&["notice", "answer", id, "COMMAS", "with a header"]);
    has(lab.turn("a", 2), &["decision from owner\nCommas: with a header", "> Tabs or commas?"]);
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.turns("a"), 2);
}

#[test]
fn the_owner_can_answer_in_any_words_or_decline() {
    let lab = Lab::new();
    let asks = "for n in 1 2 3; do nightcrew ask \"Q$n?\" --choice go --choice dismiss; done; nightcrew ask Q4?; nightcrew ask Q5?";
    lab.script("orchestrator", &format!("[ $TURN != 1 ] || {{ {asks}; await go; }}"));
    lab.ok(&["run", "Goal", "--detach"]);
    let answers: [&[&str]; 5] = [&["neither of those"], &["answer", "--both"], &["dismiss"], &["blue"], &["dismiss"]];
    for (number, answer) in (1..).zip(answers) {
        lab.ok(&[&["notice", "answer", &lab.notice_about(&format!("Q{number}?")), "--"], answer].concat());
    }
    lab.mark("go");
    let said =
        ["owner\nneither of those\n", "owner\n--both\n", "owner\ndismiss\n", "owner\nblue\n", "I give no answer"];
    has(lab.turn("orchestrator", 2), &said);
    assert_eq!(lab.ok(&["go", "list"]), json!([]));

    let token = lab.token("orchestrator");
    lab.refused("not_manager", &["ask", "Myself?"]);
    lab.refused_as(Some(&token), "empty_text", &["ask", " "]);
    lab.refused_as(Some(&token), "too_large", &["ask", &"x".repeat(8001)]);
    lab.refused_as(Some(&token), "bad_request", &["ask", "Which?", "--choice", "two\nlines"]);
    (0..10).for_each(|number| assert_eq!(lab.ask(Some(&token), &["ask", &format!("{number}?")], "").0, 0));
    lab.refused_as(Some(&token), "queue_full", &["ask", "One more?"]);
}

#[test]
fn a_question_ends_with_its_asker_or_when_that_has_found_its_way() {
    let lab = Lab::new();
    ["a", "b"].iter().for_each(|id| {
        lab.script(
            id,
            &format!("if [ $TURN = 1 ]; then nightcrew ask 'What of {id}?'; else commit {id}.txt; finish; fi"),
        )
    });
    lab.lead(&["a", "b"]);
    for (id, worker) in [("a", "worker-1"), ("b", "worker-2")] {
        lab.ok(&["task", "dispatch", id]);
        lab.notice_about(&format!("What of {id}?"));
        lab.await_rest(worker);
    }
    lab.ok(&["task", "cancel", "a"]);
    lab.ok(&["send", "worker-2", "Just do it"]);
    lab.await_status("b", "in_review");
    assert_eq!(lab.notices().len(), 0);
}

#[test]
fn an_unprompted_message_is_pushed_and_a_reply_is_not() {
    let lab = Lab::with(NOTIFY);
    let says = "case $TURN in 1) nightcrew send owner First; nightcrew send owner Second;; 2) nightcrew send owner Reply;; 3) nightcrew send owner 'OK to start?';; esac";
    lab.script("orchestrator", says);
    lab.ok(&["run", "Goal", "--detach"]);
    ["First", "Second"].iter().for_each(|words| await_push(&lab, words));
    until("only the newest is shown", || (lab.notices().len() == 1).then_some(()));
    lab.await_rest("orchestrator");
    lab.ok(&["send", "orchestrator", "Thanks"]);
    until("the reply", || lab.inbox("message").get(2).cloned());
    assert_eq!(lab.notices().len(), 0);

    lab.ok(&["send", "orchestrator", "Anything else"]);
    await_push(&lab, "OK to start?");
    lab.await_rest("orchestrator");
    assert!(list(&lab.ok(&["why"])).iter().all(|wait| wait["waits_for"] == "owner"));
    lab.ok(&["notice", "answer", &lab.notice_about("OK to start?"), "answer", "yes"]);
    has(lab.turn("orchestrator", 4), &["decision from owner\nyes"]);
    assert!(!lab.read("pushed").contains("Reply"));
}

#[test]
fn an_answer_stays_with_the_task_for_its_next_worker_and_its_reviewer() {
    let lab = Lab::new();
    lab.script("a", "if [ $TURN = 1 ]; then nightcrew ask 'Which one?'; else commit a.txt; finish; fi");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let notice = lab.notice_about("Which one?");
    lab.await_rest("worker-1");
    lab.ok(&["team", "close", "--force", "--yes"]);
    lab.ok(&["undo"]);
    lab.await_rest("worker-1");
    lab.ok(&["notice", "answer", &notice, "the blue one"]);
    assert_eq!(lab.tab("worker-1")["queued"], 0, "it has no lane to work in");
    lab.ok(&["task", "dispatch", "a"]);
    has(lab.turn("a", 2), &["brief from host", "Which one?", "the blue one"]);
    has(lab.await_inbox("report"), &["From the owner, during this task", "the blue one"]);
}
