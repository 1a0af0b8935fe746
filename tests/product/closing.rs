//! Close, undo and restore.

use std::{fs, path::PathBuf, thread};

use serde_json::{Value, json};

use crate::lab::{Lab, has, list, terminal::Terminal, text, until};

fn outcomes(inventory: &Value) -> Vec<(&str, &str)> {
    list(&inventory["lanes"]).iter().map(|lane| (text(&lane["task"]), text(&lane["outcome"]))).collect()
}

/// Waits until no process is left but the daemon and its sentinel.
#[track_caller]
fn await_no_tab(lab: &Lab) {
    let is_the_daemons = |command: &str| command.contains("__daemon") || command.contains("__sentinel");
    until("no tab has a process", || lab.processes().iter().all(|(_, command)| is_the_daemons(command)).then_some(()));
}

/// Makes two Teams. `led` has an Orchestrator and a Planner that is bound to the plan. `crew` has a result in review,
/// shells and crons.
fn two_teams() -> Lab {
    let lab = Lab::new();
    lab.script("orchestrator", "nightcrew plan approve; nightcrew plan pause");
    lab.lead(&["a", "b"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    lab.ok(&["shell", "open", "build", "--shell", "bash", "--timeout", "5m"]);
    lab.ok(&["shell", "run", "build", "echo ran >>\"$LAB/runs\"", "--wait"]);
    lab.ok(&["cron", "add", "on", "@yearly", "--send", "owner", "tick"]);
    lab.ok(&["cron", "add", "off", "@yearly", "--run", "true"]);
    lab.ok(&["cron", "disable", "off"]);
    lab.ok(&["run", "--name", "led", "--planner", "--detach", "--plan", &lab.plan_file(&["c"])]);
    lab.await_event("plan_paused", 1);
    let tabs = settled(&lab)["workspaces"][0]["tab_order"].take();
    let layout = json!({"tab_order": list(&tabs).iter().rev().collect::<Vec<_>>(), "panels": {"view": "underway"}});
    lab.call("workspace_arrange", json!({"folder": lab.repo, "layout": layout}));
    lab
}

/// Waits until the agents are at rest, and returns the status without times and the fields that a restore changes.
fn settled(lab: &Lab) -> Value {
    let mut status = until("every tab rests", || {
        let status = lab.ok(&["status"]);
        let rests = |tab: &Value| (tab["state"] == "idle" || tab["state"] == "stopped") && tab["queued"] == 0;
        list(&status["teams"]).iter().flat_map(|team| list(&team["tabs"])).all(rests).then_some(status)
    });
    for team in status["teams"].as_array_mut().unwrap() {
        team["plan"]["tasks"].as_array_mut().unwrap().iter_mut().for_each(|task| _ = task["worker"].take());
        team["curator"]["next_at"].take();
        team["elapsed_ms"].take();
        for tab in team["tabs"].as_array_mut().unwrap() {
            ["pid", "launch", "state", "checklist"].iter().for_each(|key| _ = tab[key].take());
        }
    }
    status["daemon"].take();
    status
}

#[test]
fn a_workspace_comes_back_as_it_was_with_its_shells_stopped_and_its_lanes_usable() {
    let lab = two_teams();
    let before = settled(&lab);
    has(
        lab.refused("needs_confirmation", &["workspace", "close"]),
        &["would do this", "Team led", "Lane a: kept, because its branch has commits", "--yes"],
    );
    assert_eq!(settled(&lab), before);

    let inventory = lab.ok(&["workspace", "close", "--yes"]);
    assert_eq!((outcomes(&inventory), &inventory["killed"]), (vec![("a", "retained")], &json!([])));
    assert_eq!(inventory["teams"][0]["plan"], json!({"state": "active", "archived": false, "unfinished": ["a", "b"]}));
    await_no_tab(&lab);
    let status = lab.ok(&["status"]);
    assert_eq!(
        [&status["teams"], &status["workspaces"], &lab.ok(&["cron", "list"]), &lab.ok(&["notice", "list"])],
        [&json!([]); 4]
    );
    assert_eq!(
        (lab.ok(&["closed"]), lab.ok(&["lane", "list"])[0]["state"].take()),
        (json!([inventory]), json!("debt"))
    );
    has(lab.refused("team_closed", &["send", "orchestrator", "hello", "--team", "led"]), &["nightcrew restore c1"]);
    lab.refused("team_closed", &["plan", "show"]);

    lab.reboot();
    assert_eq!(lab.ok(&["undo"])["teams"], json!(["crew", "led"]));
    assert_eq!(settled(&lab), before);
    lab.ok(&["daemon", "restart"]);
    assert_eq!(lab.ok(&["restore", "c1"])["teams"], json!([]));
    assert_eq!((settled(&lab), lab.turns("orchestrator"), lab.turns("a")), (before, 1, 1));

    assert_eq!((&lab.tab("build")["state"], lab.read("runs").lines().count()), (&json!("stopped"), 1));
    lab.ok(&["shell", "rerun", "build", "--team", "crew"]);
    until("it runs again", || (lab.read("runs").lines().count() == 2).then_some(()));
    lab.ok(&["task", "accept", "a", "--team", "crew"]);
    lab.ok(&["task", "land", "--team", "crew"]);
    lab.await_event("lane_removed", 1);
    assert_eq!((lab.git(&["show", "main:a.txt"]).as_str(), lab.tab("worker-1")), ("turn 1", Value::Null));
}

fn killed_at(point: &str) {
    let lab = Lab::new();
    lab.script("a", "commit a.txt; mark a; sleep 4020 & await never");
    lab.script("b", "mark b; await never");
    lab.ok(&[
        "run",
        "--name",
        "crew",
        "--orchestrator",
        "owner",
        "--planner",
        "--into",
        "side",
        "--detach",
        "--plan",
        &lab.plan_file(&["a", "b"]),
    ]);
    lab.ok(&["plan", "approve"]);
    for id in ["a", "b"] {
        lab.ok(&["task", "dispatch", id]);
        lab.await_mark(id);
    }
    let names = || list(&lab.team()["tabs"]).iter().map(|tab| json!([tab["id"], tab["session"]])).collect::<Vec<_>>();
    let (before, fault) = (names(), lab.write(lab.home.join("faults").join(point), "kill"));

    let inventory = lab.ok(&["team", "close", "--force", "--yes"]);
    assert_eq!(outcomes(&inventory), [("a", "retained"), ("b", "removed")], "{point}");
    assert_eq!(
        (lab.ok(&["closed"]), lab.git(&["worktree", "list"]).lines().count()),
        (json!([inventory]), 2),
        "{point}"
    );
    await_no_tab(&lab);

    assert_eq!(lab.ok(&["restore", "c1"])["teams"], json!(["crew"]), "{point}");
    ["planner", "worker-1", "worker-2"].iter().for_each(|tab| drop(lab.await_rest(tab)));
    let holders = || lab.processes().iter().filter(|(_, command)| command.contains("__holder")).count();
    let counts = ["team_closing", "team_closed", "team_restored", "task_released"].map(|kind| lab.events(kind).len());
    assert_eq!((names(), holders(), counts, fault.exists()), (before, 3, [1, 1, 1, 2], false), "{point}");
}

#[test]
fn a_kill_at_any_step_of_a_close_or_a_restore_ends_in_the_same_state() {
    let events = [
        "TeamClosing",
        "TabClosed",
        "LaneRemoved",
        "LaneRetained",
        "TeamClosed",
        "TeamRestored",
        "TabLaunched",
        "TabReady",
    ];
    let points = events.iter().flat_map(|event| ["decided", "stored"].map(|when| format!("{when}-{event}")));
    let effects = ["stop", "remove_lane", "remove_canonical", "prepare_canonical", "launch"]
        .map(|effect| format!("ran-{effect}"));
    let points: Vec<String> = points.chain(effects).collect();
    thread::scope(|scope| {
        points.chunks(7).for_each(|part| _ = scope.spawn(|| part.iter().for_each(|point| killed_at(point))))
    });
}

#[test]
fn a_workspace_without_an_open_team_closes_too() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.ok(&["team", "close", "--yes"]);
    assert_eq!(lab.ok(&["workspace", "close", "--yes"])["state"], "closed");
    lab.ok(&["restore", "c2"]);
}

#[test]
fn work_in_progress_refuses_a_close_and_a_forced_one_names_what_it_killed() {
    let lab = Lab::new();
    lab.script("a", "if [ $TURN = 1 ]; then echo half >a.txt; mark a; await never; fi; commit more; finish");
    lab.lead(&["a"]);
    lab.ok(&["run", "--name", "calm", "--orchestrator", "owner", "--detach"]);
    lab.ok(&["task", "dispatch", "a", "--team", "crew"]);
    lab.await_mark("a");
    let session = lab.tab("worker-1")["session"].take();
    has(lab.refused("team_busy", &["workspace", "close", "--yes"]), &["worker-1 of Team crew, at task a", "--force"]);
    assert_eq!((list(&lab.ok(&["status"])["teams"]).len(), lab.ok(&["closed"])), (2, json!([])));

    let mut terminal = Terminal::run(&lab, "exec \"$NIGHTCREW\" team close --force --team crew");
    has(terminal.await_text("Go on?"), &["Killed:  worker-1 (task a)", "uncommitted changes: a.txt"]);
    terminal.press("y\r");
    has(terminal.await_text("nightcrew restore c1"), &["Closed Team crew", "`nightcrew undo` until"]);
    assert_eq!(lab.ok(&["closed"])[0]["killed"], json!([{"team": "crew", "worker": "worker-1", "task": "a"}]));

    lab.ok(&["team", "close", "--yes"]);
    has(lab.refused("undo_expired", &["undo", "c1"]), &["c2 was closed after it", "nightcrew restore c1"]);
    lab.ok(&["restore", "crew"]);
    assert_eq!(
        (lab.task("a")["status"].take(), lab.await_rest("worker-1")["session"].take()),
        (json!("pending"), session)
    );
    lab.refused_as(Some(&lab.token("worker-1")), "stale_attempt", &["report", "done", "--summary", "late"]);
    assert_eq!(lab.ok(&["task", "respawn", "a"])["worker"], "worker-1");
    assert_eq!(lab.await_status("a", "in_review")["attempts"], 2);
    assert_eq!(fs::read_to_string(lab.lane("a").join("a.txt")).unwrap(), "half\n");
}

#[test]
fn a_yes_does_not_cover_a_team_that_was_made_after_the_question() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let mut terminal = Terminal::run(&lab, "exec \"$NIGHTCREW\" workspace close --force");
    terminal.await_text("Go on?");
    lab.ok(&["run", "--name", "late", "--orchestrator", "owner", "--detach"]);
    terminal.press("y\r");
    terminal.await_text("the preview did not show");
    assert_eq!(lab.ok(&["closed"]), json!([]));
}

#[test]
fn an_undo_past_its_deadline_points_to_restore_and_a_finished_plan_is_archived() {
    let lab = Lab::with("[timeouts]\nundo = \"1ms\"");
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);
    lab.await_event("plan_completed", 1);
    lab.refused("unknown_close", &["undo"]);
    let inventory = lab.ok(&["team", "close", "--yes"]);
    assert_eq!(inventory["teams"][0]["plan"]["archived"], true);
    until("the deadline", || (jiff::Timestamp::now() > text(&inventory["undo_until"]).parse().unwrap()).then_some(()));
    has(lab.refused("undo_expired", &["undo"]), &["its deadline was", "nightcrew restore c1"]);
    has(lab.refused("unknown_close", &["restore", "c7"]), &["It has: c1"]);
    lab.ok(&["restore", "c1"]);
    assert_eq!((lab.team()["plan"]["state"].take(), lab.events("plan_completed").len()), (json!("complete"), 1));
}

#[test]
fn the_orchestrator_closes_its_own_team_and_never_its_workspace_and_keeps_its_mail() {
    let lab = Lab::new();
    lab.script("orchestrator", "if [ $TURN = 1 ]; then nightcrew --json workspace close --yes >\"$LAB/answer\"; await go; nightcrew team close; await never; fi");
    lab.ok(&["run", "Tidy up", "--detach"]);
    lab.await_work("orchestrator");
    lab.ok(&["send", "orchestrator", "not heard yet"]);
    lab.mark("go");
    let inventory =
        until("it is closed", || Some(lab.ok(&["closed"])[0].clone()).filter(|entry| entry["state"] == "closed"));
    has(lab.read("answer"), &["not_owner"]);
    assert_eq!((&inventory["closed_by"], &inventory["teams"][0]["queued"]), (&json!("orchestrator"), &json!(1)));
    await_no_tab(&lab);
    lab.ok(&["undo"]);
    let turn = lab.turn("orchestrator", 2);
    assert!(turn.contains("not heard yet") && !turn.contains("cut short"), "{turn}");
}

#[test]
fn a_restore_brings_back_what_it_can_and_warns_of_a_taken_name_and_of_deleted_lanes() {
    let lab = Lab::new();
    lab.lead(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    let lanes = ["a", "b"].map(|id| lab.await_status(id, "in_review")["lane"].take());
    lab.ok(&["team", "close", "--yes"]);
    fs::remove_dir_all(text(&lanes[0]["path"])).unwrap();
    lab.git(&["worktree", "remove", text(&lanes[1]["path"])]);
    lab.git(&["branch", "-D", text(&lanes[1]["branch"])]);
    lab.lead(&["other"]);
    assert!(list(&lab.ok(&["events", "--team", "crew"])).iter().all(|event| event["task"].is_null()));

    let restored = lab.ok(&["restore", "c1"]);
    has(
        restored["warnings"].to_string(),
        &[
            "so this one is crew-2",
            "The lane of a",
            "still on the branch",
            "The lane of b",
            "pending again",
            "keeps no conversation",
        ],
    );
    let ok = |arguments: &[&str]| lab.ok(&[arguments, &["--team", "crew-2"]].concat());
    assert!(lanes.iter().all(|lane| !PathBuf::from(text(&lane["path"])).exists()));
    ok(&["task", "accept", "a"]);
    ok(&["task", "land"]);
    ok(&["task", "dispatch", "b"]);
    until("b is in review", || (ok(&["task", "show", "b"])["status"] == "in_review").then_some(()));
    assert_eq!(lab.git(&["show", "main:a.txt"]), "turn 1");
}

#[test]
fn a_team_whose_folder_is_gone_comes_back_without_its_agents_until_the_folder_does() {
    let mut lab = Lab::new();
    lab.ok(&["run", "Wait", "--detach"]);
    lab.await_event("turn_ended", 1);
    lab.ok(&["team", "close", "--yes"]);
    let moved = lab.root.join("moved");
    let repo = std::mem::replace(&mut lab.repo, moved);
    fs::rename(&repo, &lab.repo).unwrap();
    has(lab.ok(&["restore", "c1"])["warnings"].to_string(), &["my repo is gone", "orchestrator is not started"]);
    assert_eq!(lab.tab("orchestrator")["state"], "lost");
    fs::rename(std::mem::replace(&mut lab.repo, repo), &lab.repo).unwrap();
    lab.ok(&["notice", "answer", text(&lab.await_notice()["id"]), "retry"]);
    lab.await_rest("orchestrator");
}

#[test]
fn a_teams_own_checkout_goes_only_if_it_is_clean_and_its_branch_may_move_to_the_owners() {
    let lab = Lab::new();
    lab.ok(&["run", "Wait", "--into", "side", "--detach"]);
    lab.await_event("turn_ended", 1);
    let close = || lab.ok(&["team", "close", "--yes"])["teams"][0]["checkout"].take();
    let own = lab.home.join("teams").join(text(&lab.team()["id"])).join("canonical");
    fs::write(own.join("notes"), "mine").unwrap();
    has(text(&close()["reason"]), &["uncommitted changes: notes"]);
    fs::remove_file(own.join("notes")).unwrap();
    assert_eq!(
        (lab.ok(&["lane", "clean", "--yes"])["checkouts"][0]["outcome"].take(), own.exists()),
        (json!("removed"), false)
    );
    lab.git(&["branch", "-D", "side"]);
    has(lab.ok(&["undo"])["warnings"].to_string(), &["The branch side was deleted"]);
    lab.await_rest("orchestrator");
    assert_eq!((close()["outcome"].take(), own.exists()), (json!("removed"), false));

    lab.git(&["switch", "-q", "side"]);
    lab.script("orchestrator", "pwd");
    lab.ok(&["undo"]);
    lab.ok(&["send", "orchestrator", "where are you?"]);
    assert_eq!(lab.await_inbox("answer").trim(), lab.repo.to_str().unwrap());
}

#[test]
fn a_command_that_follows_a_team_ends_when_the_team_is_closed() {
    let lab = Lab::new();
    thread::scope(|scope| {
        let following = scope.spawn(|| lab.refused("team_closed", &["run", "Wait"]));
        lab.await_event("turn_ended", 1);
        lab.ok(&["team", "close", "--yes"]);
        has(following.join().unwrap(), &["nightcrew restore c1"]);
    });
}
