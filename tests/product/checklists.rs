//! Checklists, kinds of Worker, and the owner's GO.

use serde_json::{Value, json};

use crate::lab::{Lab, has, list, red, text};

fn items(lab: &Lab, of: &str) -> Vec<String> {
    let line = |item: &Value| {
        format!("{} {}{}", text(&item["id"]), text(&item["state"]), if item["unreviewed"] == true { "?" } else { "" })
    };
    list(&lab.ok(&["checklist", "show", of])["items"]).iter().map(line).collect()
}

#[test]
fn criteria_are_the_checklist_which_warns_at_submission_and_follows_the_verdict() {
    let lab = Lab::new();
    lab.script("a", "nightcrew checklist set C1 done; commit a.txt $TURN; finish >\"$LAB/said\"");
    lab.lead(&["a"]);
    lab.ok(&["task", "edit", "a", "--criterion", "first", "--criterion", "second"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    has(lab.turn("a", 1), &["- c1: first\n- c2: second"]);
    has(lab.read("said"), &["Warning", "not marked done: c2"]);
    has(lab.await_inbox("report"), &["- first\n- second (WARNING"]);
    has(
        lab.refused_as(Some(&lab.token("worker-1")), "unknown_item", &["checklist", "set", "c1,c3", "open"]),
        &["c1, c2"],
    );
    lab.refused("bad_request", &["checklist", "amend", "a", "--reword", "c1", "easier"]);
    assert_eq!(items(&lab, "worker-1"), ["c1 done", "c2 open"]);

    lab.script("a", "await go; finish");
    lab.ok(&["task", "bounce", "a", "--reason", "r", "--evidence", "e"]);
    assert_eq!(items(&lab, "a"), ["c1 open", "c2 open"]);
    lab.mark("go");
    lab.await_status("a", "in_review");
    lab.ok(&["task", "accept", "a"]);
    assert_eq!(items(&lab, "a"), ["c1 done", "c2 done"]);
}

#[test]
fn criteria_keep_their_ids_and_states_when_they_are_edited() {
    let lab = Lab::new();
    lab.script("a", "nightcrew checklist set c1,c2 done; mark ticked; await never");
    lab.lead(&["a"]);
    let edit = |criteria: &[&str]| {
        let flags = criteria.iter().flat_map(|text| ["--criterion", text]);
        lab.ok(&["task", "edit", "a"].into_iter().chain(flags).collect::<Vec<_>>());
        items(&lab, "a")
    };
    edit(&["It reads CSV", "It writes JSON", "The docs say so"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("ticked");

    assert_eq!(edit(&["Nothing is slower", "It writes JSON", "It reads CSV"]), ["c4 open", "c2 done", "c1 done"]);
    lab.ok(&["daemon", "restart"]);
    assert_eq!(
        edit(&["It reads CSV and TSV", "It writes JSON", "Nothing is slower", "Exit 2 on misuse"]),
        ["c1 open", "c2 done", "c4 open", "c5 open"]
    );
    lab.refused_as(Some(&lab.token("worker-1")), "unknown_item", &["checklist", "set", "c3", "done"]);
}

#[test]
fn a_workers_own_items_go_to_its_parent_and_hold_up_nothing() {
    let lab = Lab::new();
    lab.script("a", "[ $TURN = 1 ] || exit 0; nightcrew checklist add 'Add an index' 'Rewrite it all'; nightcrew checklist set w1 doing; commit a.txt; finish; mark reported; await go");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("reported");
    has(lab.await_inbox("checklist"), &["w2 is new: Rewrite it all"]);
    assert_eq!(items(&lab, "a"), ["c1 open", "w1 doing?", "w2 open?"]);
    has(lab.words(&["status"]), &["unreviewed proposal"]);
    lab.ok(&["checklist", "approve", "a"]);
    assert_eq!(
        (lab.task("a")["unreviewed_proposal"].take(), lab.tab("worker-1")["queued"].take()),
        (json!(false), json!(0))
    );

    lab.ok(&["checklist", "amend", "a", "--remove", "w2", "--reword", "w1", "Add two", "--add", "Note it"]);
    lab.mark("go");
    has(lab.turn("a", 2), &["] checklist from owner", "w1 now reads: Add two", "w2 is removed", "w3 is new: Note it"]);
    assert_eq!((lab.task("a")["status"].take(), lab.notices().len()), (json!("in_review"), 0));
}

#[test]
fn a_kind_is_prompt_text_and_a_worker_without_a_task_answers_its_parent_and_moves_nothing() {
    let lab = Lab::with("[kinds]\nSecurity = 'You look for injections.'");
    lab.script("worker", "nightcrew checklist add Read >/dev/null; echo Nothing found");
    lab.lead(&["a\nkind = 'release'"]);
    has(
        lab.refused("invalid_plan", &["task", "edit", "a", "--kind", "boss"]),
        &["builder, qa, release, reviewer, security"],
    );
    lab.refused("unknown_kind", &["worker", "start", "Look", "--kind", "boss"]);
    assert_eq!(lab.ok(&["worker", "start", "Look at the parser", "--kind", "security"])["task"], json!(null));
    has(lab.turn("worker", 1), &["You look for injections.", "message from owner\nLook at the parser"]);
    assert_eq!(
        (lab.await_inbox("answer").trim(), items(&lab, "worker-1")),
        ("Nothing found", vec!["w1 open?".to_owned()])
    );

    let token = lab.token("worker-1");
    lab.refused_as(Some(&token), "no_task", &["report", "done", "--summary", "s"]);
    lab.refused_as(Some(&token), "not_orchestrator", &["task", "dispatch", "a"]);
    lab.refused_as(Some(&token), "not_orchestrator", &["worker", "start", "Help"]);
    lab.ok(&["task", "reassign", "a", "worker-1"]);
    has(lab.turn("a", 1), &["You prepare a release"]);
    lab.await_status("a", "in_review");
}

#[test]
fn a_tag_needs_the_go_that_only_the_owners_answer_gives() {
    let lab = Lab::with("[retries]\ngate = 0");
    lab.script("a", "[ $TURN = 1 ] && { commit a.txt; nightcrew go ask 'Tag v1'; } || { git tag v1; finish; }");
    lab.script("b", "commit b.txt; git tag v2; finish");
    lab.lead(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    has(&red(&lab.await_status("b", "in_review"))[0], &["refs/tags/v2, and the task has no GO"]);

    let notice = lab.await_notice();
    lab.await_rest("worker-1");
    assert_eq!((&notice["choices"], lab.turns("a")), (&json!(["go", "deny"]), 1));
    lab.refused_as(Some(&lab.token("worker-1")), "not_owner", &["notice", "answer", text(&notice["id"]), "go"]);
    let (token, number) = (lab.token("worker-1"), lab.ok(&["go", "list"])[0]["number"].to_string());
    has(lab.refused_as(Some(&token), "needs_go", &["go", "check", &number]), &["has not answered"]);
    lab.ok(&["notice", "answer", text(&notice["id"]), "go"]);
    has(
        lab.turn("a", 2),
        &["] go from owner\nThe GO is given for:\n> Tag v1", &format!("`nightcrew go check {number}`")],
    );
    let (code, go) = lab.ask(Some(&token), &["go", "check", &number], "");
    assert_eq!((code, text(&go["what"])), (0, "Tag v1"));
    has(lab.words(&["go", "check", &number]), &["for task a", "nothing else:\n  Tag v1"]);
    has(lab.refused("needs_go", &["go", "check", "9999"]), &["There is no GO 9999"]);
    assert_eq!(red(&lab.await_status("a", "in_review")), [""; 0]);
    lab.ok(&["daemon", "restart"]);
    has(lab.words(&["go", "list"]), &["given for task a", "Tag v1"]);
}

#[test]
fn a_task_with_a_go_waits_for_it_and_a_go_holds_only_for_the_command_that_was_shown() {
    let lab = Lab::new();
    lab.lead(&["a\ngo = 'Publish 1.0'\nrun = 'echo one >a.txt'"]);
    let answer = |choice: &str| lab.ok(&["notice", "answer", text(&lab.await_notice()["id"]), choice]);
    lab.refused("needs_go", &["task", "dispatch", "a"]);
    answer("deny");
    has(lab.refused("needs_go", &["go", "check", &lab.ok(&["go", "list"])[0]["number"].to_string()]), &["has denied"]);
    assert_eq!(lab.task("a")["status"], "failed");
    lab.await_event("plan_failed", 1);
    assert_eq!(lab.ok(&["task", "dispatch", "a"])["status"], "pending");
    has(text(&answer("go")["text"]), &["Publish 1.0", "echo one"]);
    lab.ok(&["task", "edit", "a", "--run", "echo two >a.txt"]);
    lab.refused("needs_go", &["task", "dispatch", "a"]);
    answer("go");
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.read("my repo/a.txt"), "two\n");
}
