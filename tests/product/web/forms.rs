//! What the pages show and their forms do, without a browser.

use serde_json::json;

use super::visitor::{Visitor, next_event};
use crate::lab::{Lab, has, list, text, until};

#[test]
fn an_owner_with_the_seat_takes_a_task_from_dispatch_to_revert() {
    let lab = Lab::new();
    lab.ok(&[
        "run",
        "--name",
        "crew",
        "--orchestrator",
        "owner",
        "--detach",
        "--plan",
        &lab.plan_file(&["a", "b\nneeds = ['a']", "c"]),
    ]);
    let (owner, a) = (Visitor::logged_in(&lab), "/team/crew/task/a");
    has(owner.confirm(&lab, "/team/crew", "approve", &[]), &["3 tasks"]);
    has(owner.page("/").words(), &["Your move"]);
    owner.submit(a, "dispatch", &[]);
    lab.await_status("a", "in_review");
    let first = owner.page(a);
    has(first.words(), &["a is written", "test -f a.txt", "finished a", "a.txt", "turn 1"]);
    owner.submit(a, "bounce", &[("text", "too\r\nshort"), ("evidence", "one line")]);
    has(lab.turn("a", 2), &["too\nshort", "one line"]);
    lab.await_status("a", "in_review");
    // A page that still shows the first report does not accept the second.
    assert_eq!(owner.post(&first.form("accept"), &[]).status, 422);
    owner.submit(a, "hold", &[("text", "later")]);
    owner.submit(a, "accept", &[]);
    has(owner.confirm(&lab, "/team/crew", "land", &[]), &["merge into main: a"]);
    lab.await_event("task_landed", 1);
    has(owner.confirm(&lab, a, "revert", &[("text", "wrong")]), &["A new commit on main", "not reverted: b"]);
    lab.await_event("task_reverted", 1);
    assert!(!lab.repo.join("a.txt").exists());
    has(owner.confirm(&lab, "/team/crew/task/c", "cancel", &[]), &["cancelled for good"]);
    assert_eq!(lab.task("c")["status"], "cancelled");
}

#[test]
fn an_owner_without_the_seat_has_no_verdicts_but_retries_writes_and_steers() {
    let lab = Lab::new();
    lab.script(
        "orchestrator",
        "[ $TURN != 1 ] || { nightcrew plan approve; nightcrew task dispatch a; }; echo reply $TURN",
    );
    lab.script(
        "a",
        "if [ $TURN = 1 ]; then nightcrew report blocked --summary 'no key'; else commit a.txt; finish; fi",
    );
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a"])]);
    let (owner, team) = (Visitor::logged_in(&lab), "/team/crew");
    lab.await_status("a", "blocked");
    owner.submit("/team/crew/task/a", "retry", &[("text", "the key is in place")]);
    lab.await_status("a", "in_review");
    assert!(!owner.page("/team/crew/task/a").body.contains("<form id=\"accept\""));
    let forged = owner.post(&owner.page("/team/crew/task/a").form("cancel"), &[("do", "accept")]);
    has(forged.words(), &["Only the Orchestrator"]);

    let message = owner.page("/team/crew/tab/orchestrator").form("send");
    (0..2).for_each(|_| assert_eq!(owner.post(&message, &[("text", "once only"), ("request", "same")]).status, 200));
    lab.await_rest("orchestrator");
    let said: String = (1..=lab.turns("orchestrator")).map(|turn| lab.turn("orchestrator", turn)).collect();
    assert_eq!(said.matches("once only").count(), 1);
    has(owner.page("/team/crew/tab/orchestrator").words(), &["reply 1"]);
    has(owner.page("/inbox").words(), &["reply"]);

    has(owner.post(&owner.page(team).form("budget"), &[("cost", "much")]).words(), &["The cost cannot be read"]);
    owner.submit(team, "budget", &[("cost", "$20"), ("tokens", ""), ("time", "8h")]);
    owner.submit(team, "budget", &[("time", "None")]);
    assert_eq!(lab.team()["budget"], json!({"cost": 20.0, "tokens": null, "time": null}));
    has(owner.page(team).words(), &["of $20"]);
    owner.submit(team, "pause", &[]);
    assert_eq!(lab.team()["plan"]["state"], "paused");
    owner.submit(team, "resume", &[]);

    lab.ok(&["curator", "run"]);
    let curator = owner.page("/team/crew/tab/curator");
    assert!(curator.words().contains("Round 1") && !curator.body.contains("<textarea"), "{}", curator.words());
}

#[test]
fn a_team_is_started_closed_and_restored_and_an_old_page_cannot_answer_its_namesake() {
    let lab = Lab::new();
    let owner = Visitor::logged_in(&lab);
    has(owner.page("/new").words(), &["No workspace is known yet"]);
    lab.script("orchestrator", "grep -q 'goal from owner' \"$MESSAGE\" && nightcrew ask Which? --choice this || true");
    lab.ok(&["run", "Same goal", "--detach"]);
    let id = lab.notice_about("Which?");
    let (old, team) = (owner.page("/").form(&format!("answer-{id}")), format!("/team/{}", text(&lab.team()["id"])));
    has(owner.confirm(&lab, &team, "close", &[]), &["are stopped", "orchestrator"]);
    until("it is closed", || (lab.ok(&["closed"])[0]["state"] == "closed").then_some(()));
    has(owner.get(&team).words(), &["not open", "Recently Closed"]);

    let start = |folder: &str, goal: &str| {
        owner.post(
            &owner.page("/new").form("start"),
            &[("folder", folder), ("text", goal), ("time", "2h"), ("confirm_plan", "yes")],
        )
    };
    let repo = lab.repo.to_str().unwrap();
    assert_eq!([start("/", "Goal").status, start(repo, " ").status, start(repo, "Same goal").status], [422, 422, 200]);
    assert_eq!(lab.notice_about("Which?"), id);
    has(owner.post(&old, &[("choice", "this")]).words(), &["answered already, or its cause is gone"]);
    assert_eq!((lab.notices().len(), &lab.team()["budget"]["time"]), (1, &json!("2h")));
    has(lab.words(&["config", "show"]), &["--confirm-plan"]);
    owner.submit("/", &format!("answer-{id}"), &[("choice", "answer"), ("text", "neither")]);
    has(lab.turn("orchestrator", 3), &["neither"]);

    has(owner.submit("/closed", "restore-c1", &[]), &["Restored c1"]);
    assert_eq!(list(&lab.ok(&["status"])["teams"]).len(), 2);
}

#[test]
fn schedules_are_switched_and_run() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let (owner, team) = (Visitor::logged_in(&lab), text(&lab.team()["id"]).to_owned());
    lab.ok(&[
        "cron",
        "add",
        "tidy",
        "@yearly",
        "--tz",
        "UTC",
        "--shell",
        "bash",
        "--run",
        "until [ -e $LAB/marks/go ]; do sleep 0.05; done",
    ]);
    let file = lab.write(
        "job.toml",
        "goal = 'Job'\n[[task]]\nid = 'j'\nrun = 'echo j >j.txt'\ncriteria = ['j']\ntest = 'test -f j.txt'\n",
    );
    lab.ok(&["blueprint", "add", "job", file.to_str().unwrap()]);

    owner.submit("/schedules", &format!("cron-{team}-tidy-switch"), &[]);
    has(owner.confirm(&lab, "/schedules", &format!("cron-{team}-tidy-run"), &[]), &["Runs: until"]);
    lab.refused("cron_running", &["cron", "run", "tidy"]);
    assert_eq!((lab.events("cron_fired").len(), &lab.ok(&["cron", "list"])[0]["enabled"]), (1, &json!(false)));
    lab.mark("go");
    owner.submit("/schedules", &format!("cron-{team}-tidy-switch"), &[]);
    assert_eq!(lab.ok(&["cron", "list"])[0]["enabled"], true);

    has(owner.confirm(&lab, "/schedules", &format!("blueprint-{team}-job-run"), &[]), &["lands on main"]);
    lab.await_event("blueprint_ended", 1);
    assert!(lab.repo.join("j.txt").exists());
    owner.submit("/schedules", &format!("blueprint-{team}-job-switch"), &[]);
    lab.refused("blueprint_disabled", &["blueprint", "run", "job"]);
}

#[test]
fn a_terminal_is_streamed_as_text_and_keeps_its_size() {
    let lab = Lab::new();
    lab.script("a", r"size() { stty size </dev/tty; }; before=$(size); printf '\033[31mred <b>\033[0m\033]0;title\a\n' >&2; await go; echo same $before as $(size) >&2; await end");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_work("worker-1");
    let owner = Visitor::logged_in(&lab);
    let mut screen = owner.open(&format!("GET /screen/{}", text(&lab.tab("worker-1")["launch"])), &[], "");
    let mut frame_with =
        |words: &str| std::iter::from_fn(|| next_event(&mut screen)).find(|frame| frame.contains(words)).unwrap();
    let frame = frame_with("red");
    assert!(frame.contains(r##"["red <b>","#f47a72""##) && !frame.contains("u001b"), "{frame}");
    lab.mark("go");
    has(frame_with("same"), &["same 50 200 as 50 200"]);
    lab.ok(&["task", "cancel", "a"]);
    assert!(std::iter::from_fn(|| next_event(&mut screen)).last().unwrap().contains("same"));
    assert!(!owner.page("/team/crew/tab/worker-1").body.contains("<textarea"));
}

#[test]
fn a_thousand_tasks_and_a_diff_of_four_mebibytes_come_in_small_pages() {
    let lab = Lab::new();
    lab.script(
        "t0",
        "seq -f 'let value = %.0f; // a line of code that is long enough' 90000 >big.js; commit t0.txt; finish",
    );
    let tasks: Vec<String> = (0..1000)
        .map(|number| {
            format!("t{number}\nneeds = [{}]", if number > 0 { format!("'t{}'", number / 3) } else { String::new() })
        })
        .collect();
    lab.lead(&tasks.iter().map(String::as_str).collect::<Vec<_>>());
    lab.ok(&["task", "dispatch", "t0"]);
    lab.await_status("t0", "in_review");
    let owner = Visitor::logged_in(&lab);
    for (path, words) in [
        ("/", &["Your move"][..]),
        ("/team/crew", &["All 1000", "Page 1 of 20", "980 more are not drawn"]),
        ("/team/crew?show=pending&page=20", &["t999"]),
        ("/team/crew?find=T777", &["t777"]),
        ("/team/crew/task/t0", &["cut after 4 MiB", "let value = 1;", "Page 1 of 1"]),
        ("/team/crew/task/t0?page=100", &["let value = 59500;", "continued"]),
        ("/recap", &["more. Show all"]),
    ] {
        let page = owner.page(path);
        has(page.words(), words);
        assert!(page.body.len() < 250_000, "{path} has {} bytes", page.body.len());
    }

    let mut open: Vec<_> = (0..50).map(|_| owner.open("GET /events", &[], "")).collect();
    open.iter_mut().for_each(|events| assert!(next_event(events).is_some()));
    assert_eq!(lab.ok(&["web", "status"])["watching"], 50);
    drop(open);
    until("no one looks", || (lab.ok(&["web", "status"])["watching"] == 0).then_some(()));
}

#[test]
fn a_plan_that_was_edited_after_it_was_shown_is_not_approved() {
    let lab = Lab::with("confirm_plan = true");
    lab.rule(&["a"]);
    let (owner, form) = (Visitor::logged_in(&lab), format!("answer-{}", lab.notice_about("approval")));
    let question = owner.post(&owner.page("/").form(&form), &[("choice", "approve")]);
    lab.ok(&["task", "edit", "a", "--test", "test -f a.txt && echo other"]);
    has(owner.post(&question.form("confirmation"), &[]).words(), &["changed since the page showed it"]);
    assert_eq!(lab.team()["plan"]["state"], "draft");
    owner.confirm(&lab, "/", &form, &[("choice", "approve")]);
    lab.await_event("plan_completed", 1);
}
