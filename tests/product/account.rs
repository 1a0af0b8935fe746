//! The morning's account: the recap's opening, the closing account, the word to `notify`, and a closed Team's plan.

use serde_json::{Value, json};

use crate::{
    lab::{Lab, has, list, text, until},
    run::ORCHESTRATOR,
};

const NOTIFY: &str = r#"notify = '{ cat; echo; } >"$LAB/push.$$" && cat "$LAB/push.$$" >>"$LAB/pushed"'"#;

const ACCOUNT: &str = r#"
if ! nightcrew plan show | grep -qE 'pending|in_progress|in_review'; then
    nightcrew plan account 'Rows can be exported.' --met partly --caveat 'Excel was not tried.' --look-at 'The quoting in a.txt.'
fi
"#;

/// Every push so far. The Team is closed first, since a close waits for the word of the end.
fn pushes_after_a_close(lab: &Lab) -> Vec<Value> {
    lab.ok(&["team", "close", "--yes", "--force"]);
    pushes(lab)
}

fn pushes(lab: &Lab) -> Vec<Value> {
    lab.read("pushed").lines().filter(|line| !line.is_empty()).map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_in_order(whole: &str, parts: &[&str]) {
    has(whole, parts);
    assert!(parts.iter().map(|part| whole.find(part)).is_sorted(), "{parts:?} are out of order in:\n{whole}");
}

#[test]
fn the_account_reaches_the_end_of_run_the_inbox_the_recap_and_notify_once() {
    let lab = Lab::with(NOTIFY);
    lab.script("orchestrator", &format!("{ORCHESTRATOR}{ACCOUNT}"));
    let output = lab.output(&["run", "--name", "crew", "--plan", &lab.plan_file(&["a"])]);
    let (printed, said) =
        (String::from_utf8(output.stdout).unwrap(), ["Rows can be exported.", "Excel was not tried."]);
    assert!(output.status.success() && !printed.contains("NEEDS YOU"), "{printed}");
    has(printed.split_once("Is the goal met? Not plainly.").expect(&printed).1, &said);
    has(lab.await_inbox("account"), &said);
    let recap = lab.words(&["recap"]);
    has(&recap, &["Nothing needs you", "The orchestrator says that the goal is partly met.", "The quoting in a.txt."]);
    assert_in_order(&recap, &[said[0], "Not tested", said[1]]);
    lab.await_rest("orchestrator");
    assert_eq!(lab.turns("orchestrator"), 2);
    lab.refused_as(Some(&lab.token("orchestrator")), "empty_text", &["plan", "account", "Fine", "--caveat", " "]);

    let [push] = &pushes_after_a_close(&lab)[..] else { panic!("{}", lab.read("pushed")) };
    has(text(&push["text"]), &[&said[..], &["ended as complete", "1 of 1 task delivered"]].concat());
}

#[test]
fn the_recap_alone_tells_a_night_in_the_terminal_on_the_page_and_in_json() {
    let lab = Lab::with("[retries]\ngate = 1");
    lab.script(
        "export",
        r#"case $TURN in
        1) commit other.txt; nightcrew report done --summary 'Added <b>export_rows</b>, which writes CSV.' ;;
        2) commit export.txt; nightcrew report done --summary 'Committed the missing file.' ;;
        *) commit export.txt 3; nightcrew checklist set c1 done; nightcrew report done --summary 'Keyword-only now.' ;;
        esac"#,
    );
    lab.lead(&["export\ntitle = 'Export rows'", "red\ntest = 'false'", "docs", "import\ntitle = 'Import rows'"]);
    lab.ok(&["task", "dispatch", "export"]);
    lab.await_status("export", "in_review");
    lab.ok(&["task", "bounce", "export", "--reason", "make it keyword-only", "--evidence", "line 3"]);
    lab.await_status("export", "in_review");
    lab.ok(&["task", "accept", "export"]);
    lab.ok(&["task", "land"]);
    lab.ok(&["task", "dispatch", "red"]);
    lab.await_status("red", "in_review");
    lab.ok(&["task", "accept", "red", "--override", "the test is wrong"]);
    lab.ok(&["task", "land"]);
    lab.ok(&["task", "complete", "docs", "--note", "the README has it"]);
    lab.ok(&["task", "cancel", "import"]);
    lab.await_event("plan_completed", 1);

    let story = [
        "Is the goal met?",
        "Not plainly. 2 of 4 tasks delivered, 1 completed without work. Cancelled: import. Accepted over red checks: red. Completed by hand: docs.",
        "Delivered",
        "which writes CSV.",
        "Then: Keyword-only now.",
        "Not delivered",
        "cancelled by owner",
        "Not tested",
        "No suite ran",
        "accepted over red checks (test): the test is wrong",
        "completed by hand, with no test",
        "did not mark these criteria as met: red is written",
        "Look at first",
        "nightcrew task diff red --team crew",
        "Time and cost",
        "plan approved",
        "Setbacks that were overcome",
        "bounced by owner: make it keyword-only",
    ];
    let (words, outcome) =
        (lab.words(&["recap"]), lab.ok(&["recap", "--html", "night.html"])["teams"][0]["outcome"].take());
    let page = lab.read("my repo/night.html");
    for form in [&words, &page] {
        assert_in_order(form, &story);
        assert!(!form.contains("Evidence") && !form.contains("export is written"), "{form}");
    }
    has(&page, &["&lt;b&gt;export_rows"]);
    let tasks = |part: &str| list(&outcome[part]).iter().map(|each| each["task"].clone()).collect::<Value>();
    assert_eq!(
        [outcome["verdict"]["standing"].clone(), tasks("delivered"), tasks("not_delivered"), tasks("look_at")],
        [json!("in_doubt"), json!(["export", "red", "docs"]), json!(["import"]), json!(["red", "docs", "export"])]
    );
    has(text(&outcome["delivered"][0]["work"]), &["which writes CSV.", "Keyword-only now."]);
}

#[test]
fn what_the_owner_wrote_is_told_in_one_line_and_a_question_heads_the_other_notices() {
    let lab = Lab::new();
    lab.script(
        "orchestrator",
        "[ $TURN != 2 ] || { nightcrew plan approve; nightcrew plan pause; nightcrew go ask 'Tag v2'; }",
    );
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.turn("orchestrator", 1);
    lab.ok(&["send", "orchestrator", "Use tabs,\nnot commas."]);
    lab.notice_about("Tag v2");
    assert_in_order(
        &lab.words(&["recap"]),
        &[
            "2 things need you",
            "Tag v2",
            "paused the plan",
            "Not yet: the plan is paused",
            "was told by the owner: Use tabs, not commas.",
        ],
    );
}

#[test]
fn the_end_is_pushed_once_without_an_agent_in_the_seat_whether_the_plan_completes_or_fails() {
    for (script, opening, notices) in [
        ("commit a.txt; finish", "ended as complete", 0),
        ("nightcrew report failed --summary no", "The plan failed", 1),
    ] {
        let lab = Lab::with(&format!("{NOTIFY}\n[retries]\nbounce = 0"));
        lab.script("a", script);
        lab.output(&["run", "--orchestrator", "rules", "--plan", &lab.plan_file(&["a"])]);
        assert_eq!(lab.notices().iter().filter(|notice| text(&notice["text"]).contains("The plan")).count(), notices);
        let mut pushed = pushes_after_a_close(&lab);
        pushed.retain(|push| text(&push["text"]).contains("The plan"));
        assert_eq!(pushed.len(), 1, "{pushed:?}");
        has(text(&pushed[0]["text"]), &[opening, "Is the goal met?"]);
    }
}

#[test]
fn an_orchestrator_that_closes_its_team_after_the_end_still_ends_the_run_well_and_the_owner_is_told() {
    let lab = Lab::with(&NOTIFY.replace("'{", "'sleep 0.3; {"));
    let closing = r#"[ $TURN = 1 ] || { until nightcrew plan show | grep -q '^Plan (complete)'; do sleep 0.02; done; nightcrew team close; }"#;
    lab.script("orchestrator", &format!("{ORCHESTRATOR}{closing}"));
    let output = lab.output(&["run", "--plan", &lab.plan_file(&["a"])]);
    assert!(output.status.success(), "{output:?}");
    lab.await_event("team_closed", 1);
    assert_eq!(pushes(&lab).len(), 1);
}

#[test]
fn a_pairs_earlier_plan_stays_in_the_recap_with_its_account_although_the_next_uses_its_ids() {
    let lab = Lab::with(NOTIFY);
    lab.script(
        "lead",
        r#"if grep -q 'is reported done' "$MESSAGE"; then
            nightcrew task verify a --pass; nightcrew plan account "Account $TURN." --met yes --caveat "Caveat $TURN."
        else nightcrew plan approve; fi"#,
    );
    lab.script(
        "challenger",
        r#"nightcrew task start a; commit a.txt $TURN; nightcrew report done --summary "Work $TURN.""#,
    );
    has(lab.words(&["run", "--pair", "--yes", "--plan", &lab.plan_file(&["a"])]), &["Account 2.", "Caveat 2."]);
    let next = lab.read("plan.toml").replace("Test goal", "Next goal");
    lab.ok(&["plan", "import", lab.write("next.toml", next).to_str().unwrap()]);
    until("the second account", || lab.inbox("account").get(1).cloned());

    assert_in_order(
        &lab.words(&["recap"]),
        &[
            "2 confirmed",
            "Next goal",
            "Account 4.",
            "Work 2.",
            "Earlier plan, complete",
            "Test goal",
            "Caveat 2.",
            "Work 1.",
        ],
    );
    let team = lab.ok(&["recap"])["teams"][0].take();
    assert_eq!((list(&team["landed"]).len(), &team["earlier_plans"][0]["tasks"][0]["text"]), (1, &json!("Work 1.")));
    assert_eq!(pushes_after_a_close(&lab).len(), 2);
}

#[test]
fn another_team_adopts_what_a_closed_team_left_and_does_not_redo_what_has_landed() {
    let lab = Lab::new();
    lab.lead(&["a", "b\nneeds = ['a']", "c"]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);
    lab.ok(&["task", "cancel", "c"]);
    let id = text(&lab.team()["id"]).to_owned();
    has(lab.words(&["team", "close", "--yes", "--force"]), &[&format!("nightcrew plan export --team {id}")]);
    has(lab.words(&["plan", "show", "--team", "crew"]), &["landed as", "pending", "cancelled"]);
    has(lab.words(&["task", "diff", "a", "--team", "crew"]), &["+turn 1"]);
    let export =
        |team: &str| lab.write("left.toml", lab.words(&["plan", "export", "--team", team])).display().to_string();

    let adopted = lab.ok(&["run", "--name", "crew", "--orchestrator", "rules", "--plan", &export("crew")]);
    assert_eq!((list(&adopted["plan"]["tasks"]).len(), lab.turns("a"), lab.turns("c")), (1, 1, 0));
    has(lab.turn("b", 1), &["Test goal", "- a (a): landed as", "- c (c): cancelled by owner"]);
    assert_eq!(list(&lab.ok(&["plan", "show", "--team", &id])["tasks"]).len(), 3);
    assert_eq!(lab.ok(&["plan", "export", "--team", &id])["task"][0]["id"], "b");

    // The name now stands for the newer Team, whose plan is finished.
    lab.ok(&["team", "close", "--yes"]);
    let finished = export("crew");
    lab.ok(&["run", "--name", "third", "--orchestrator", "rules", "--detach", "--plan", &finished]);
    has(text(&lab.await_status("b", "done")["detail"]), &["nothing to do"]);
    assert_eq!(lab.turns("b"), 1);
}

#[test]
fn a_reverted_task_is_not_delivered_and_outdates_the_account_without_a_turn_or_a_second_push() {
    let lab = Lab::with(NOTIFY);
    lab.script("orchestrator", &format!("{ORCHESTRATOR}{}", ACCOUNT.replace("partly", "yes")));
    let plan = lab.plan_file(&["a", "b\nneeds = ['a']"]);
    has(lab.words(&["run", "--name", "crew", "--plan", &plan]), &["Is the goal met? Yes"]);
    lab.await_rest("orchestrator");
    lab.ok(&["task", "revert", "a", "--reason", "it is too slow"]);
    lab.await_event("task_reverted", 1);

    let story = [
        "1 task landed, 1 reverted",
        "Not plainly. 1 of 2 tasks delivered. Reverted: a.",
        "(Outdated: tasks were reverted, added or ended since.) The orchestrator says that the goal is met.",
        "Not delivered",
        "it is too slow; these tasks needed it: b",
        "b  it was built on a, which was reverted",
        "Decisions and corrections",
    ];
    assert_in_order(&lab.words(&["recap"]), &story);
    assert_eq!(list(&lab.ok(&["recap"])["teams"][0]["outcome"]["delivered"]).len(), 1);
    assert_eq!((lab.turns("orchestrator"), pushes_after_a_close(&lab).len()), (3, 1));
}

#[test]
fn the_commit_that_lands_a_task_tells_its_whole_work() {
    let lab = Lab::new();
    let fix = "commit a.txt; nightcrew report done --summary 'Keyword-only now.'";
    lab.script(
        "a",
        &format!("if [ $TURN = 1 ]; then nightcrew report done --summary 'Added the export.'; else {fix}; fi"),
    );
    lab.rule(&["a"]);
    lab.await_event("task_landed", 1);
    assert_eq!(
        lab.git(&["log", "-1", "--format=%b", "main"]),
        "Added the export.\n\nThen: Keyword-only now.\n\nNightcrew-Task: crew/a"
    );
}

#[test]
fn the_owners_approval_answer_and_correction_take_one_line_each() {
    let lab = Lab::new();
    lab.script("a", "if [ $TURN = 1 ]; then nightcrew ask 'Tabs or commas?'; else commit a.txt; finish; fi");
    let plan = lab.plan_file(&["a"]);
    lab.ok(&["run", "--name", "crew", "--orchestrator", "rules", "--confirm-plan", "--detach", "--plan", &plan]);
    lab.ok(&["notice", "answer", text(&lab.await_notice()["id"]), "approve"]);
    let question = lab.notice_about("Tabs or commas?");
    assert_eq!(lab.words(&["recap"]).matches("Tabs or commas?").count(), 1);
    assert_eq!(lab.ok(&["recap"])["teams"][0]["questions"], json!([question]));
    lab.ok(&["plan", "spec", "Write a header."]);
    lab.ok(&["notice", "answer", &question, "answer", "Tabs."]);
    lab.await_event("plan_completed", 1);

    let recap = lab.words(&["recap"]);
    let lines: Vec<&str> = recap.lines().skip_while(|line| !line.contains("Decisions and corrections")).collect();
    has(lines[1], &["plan approved", "owner"]);
    has(lines[2], &["owner changed the specification", "Write a header."]);
    has(lines[3], &["Tabs or commas? The owner answered: Tabs."]);
}

#[test]
fn an_account_that_comes_just_before_the_last_verdict_counts() {
    let lab = Lab::with(r#"notify = 'cat >>"$LAB/told"'"#);
    let judges = "nightcrew plan account 'It loses data.' --met no; nightcrew task accept a; nightcrew task land";
    lab.script(
        "orchestrator",
        &format!(
            "if [ $TURN = 1 ]; then nightcrew plan approve; nightcrew task dispatch a; else {judges}; fi; echo Bye"
        ),
    );
    let said = lab.words(&["run", "--plan", &lab.plan_file(&["a"])]);
    let told = crate::lab::until("the push", || {
        std::fs::read_to_string(lab.root.join("told")).ok().filter(|told| told.contains("goal met"))
    });
    for words in [said, told] {
        has(&words, &["Not plainly", "It loses data."]);
        assert!(!words.contains("No closing account") && !words.contains("Outdated"), "{words}");
    }
}
