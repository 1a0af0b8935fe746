//! The Curator's rounds, its read-only tab, and notices on their way to an absent owner.

use std::io::{BufRead, BufReader, Write};

use nightcrew_workers::socket;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::lab::{Lab, has, list, signal, terminal::Terminal, text, until};

/// An Orchestrator that has dispatched `a` to a Worker that works on, and a Curator with this script.
fn lab_with_curator(config: &str, curator: &str) -> Lab {
    let lab = Lab::with(config);
    lab.script("orchestrator", "[ $TURN != 1 ] || { nightcrew plan approve; nightcrew task dispatch a; }");
    lab.script("a", "await finish; commit a.txt; finish");
    lab.script("curator", curator);
    lab.ok(&["run", "--name", "crew", "--model", "big", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.turn("a", 1);
    lab.await_rest("orchestrator");
    lab
}

fn ended_round(lab: &Lab, number: usize) -> Value {
    let ended =
        || list(&lab.ok(&["curator", "rounds"])).get(number - 1).filter(|round| round["outcome"] != "running").cloned();
    until("the round has ended", ended)
}

/// Tries each way in which the owner could get a word or a key to the running Curator.
pub fn every_route_is_refused(lab: &Lab) {
    lab.refused("read_only_tab", &["send", "curator", "from the owner"]);
    lab.refused("read_only_tab", &["cron", "add", "c", "@every 1s", "--send", "curator", "from the owner"]);
    lab.refused("read_only_tab", &["tab", "attach", "curator"]);
    lab.refused("not_curator", &["curator", "verdict", "ok", "--next", "1h"]);
    let holder = lab.home.join("launches").join(text(&lab.tab("curator")["launch"])).join("holder.sock");
    let asks = [
        json!({"view": {"size": {"columns": 80, "rows": 24}, "footer": "", "typing": true}}),
        json!({"keys": b"from the owner\r"}),
        json!({"deliver": {"id": "1", "text": "from the owner"}}),
        json!({"hook": {}}),
    ];
    for ask in asks {
        let (mut client, mut answer) = (socket::connect(&holder).unwrap(), String::new());
        writeln!(client, "{}", json!({"version": 1, "ask": ask})).unwrap();
        BufReader::new(client).read_line(&mut answer).unwrap();
        has(answer, &["Err", "read-only"]);
    }
}

#[test]
fn a_round_is_watched_live_takes_only_the_orchestrators_word_and_stays_readable() {
    let script = r#"echo "looking with $NIGHTCREW_MODEL"; await judge
nightcrew --json task cancel a >"$LAB/refusal"
nightcrew curator verdict remind --to worker-1 --text 'Commit what you have.' --next 9h --why 'all is calm'"#;
    let lab = lab_with_curator("", script);
    lab.ok(&["curator", "run"]);
    has(lab.turn("curator", 1), &["You are the Curator", "digest from host", "a (a): in_progress"]);
    let mut terminal = Terminal::run(&lab, "exec \"$NIGHTCREW\" tab watch curator");
    has(terminal.await_text("looking with big"), &["read-only"]);
    terminal.press("from the owner\r");
    every_route_is_refused(&lab);
    assert_eq!(lab.ask(Some(&lab.token("orchestrator")), &["send", "curator", "a is slow by nature"], "").0, 0);
    lab.mark("judge");

    let round = ended_round(&lab, 1);
    has(lab.turn("curator", 2), &["message from orchestrator\na is slow"]);
    has(lab.read("refusal"), &["not_orchestrator"]);
    assert_eq!(
        (&round["outcome"], &round["cadence"], &round["verdicts"][0]["result"]),
        (&json!("succeeded"), &json!("2h"), &json!("sent"))
    );
    until("its tab has gone", || lab.tab("curator").is_null().then_some(()));
    assert!(!lab.screen("curator").contains("from the owner"));
    has(
        lab.words(&["curator", "rounds", "--full"]),
        &["all is calm", "9h that it asked for was clamped", "Goal: Test goal", "looking with big"],
    );
    lab.mark("finish");
    has(lab.turn("a", 2), &["reminder from curator\nCommit what you have."]);
}

#[test]
fn the_due_time_survives_a_kill_and_a_round_survives_a_reboot() {
    let lab = lab_with_curator("", "[ $TURN != 1 ] || await never; nightcrew curator verdict --next 50m");
    let due = lab.team()["curator"].take();
    assert!(due["mode"] == "curator" && due["next_at"].is_string());
    signal(&lab.daemon(), Signal::SIGKILL);
    assert_eq!(lab.team()["curator"], due);

    lab.ok(&["curator", "run"]);
    lab.await_work("curator");
    lab.reboot();
    assert_eq!(ended_round(&lab, 1)["cadence"], "50m");
    has(lab.turn("curator", 2), &["You are the Curator", "a (a): in_progress"]);
    lab.ok(&["plan", "pause"]);
    assert_eq!(lab.team()["curator"]["next_at"], json!(null));
    lab.refused("plan_paused", &["curator", "run"]);
}

#[test]
fn a_curator_that_gives_no_verdict_is_corrected_once_and_the_fallback_shows_and_beats() {
    let lab = lab_with_curator("[curator]\nevery = \"1s\"", "[ $TURN != 3 ] || nightcrew curator verdict ok --next 1h");
    lab.ok(&["curator", "run"]);
    has(text(&lab.await_notice()["text"]), &["round 1 failed", "no verdict"]);
    assert_eq!((lab.turns("curator"), lab.team()["curator"]["mode"].take()), (2, json!("fallback")));
    has(lab.words(&["status"]), &["FALLBACK"]);

    lab.ok(&["plan", "import", &lab.plan_file(&["b"])]);
    has(lab.turn("orchestrator", 3), &["heartbeat from host", "b (b): pending; ready"]);
    lab.ok(&["notice", "answer", "crew.1", "retry"]);
    assert_eq!(
        (ended_round(&lab, 2)["outcome"].take(), lab.team()["curator"]["mode"].take()),
        (json!("succeeded"), json!("curator"))
    );
}

#[test]
fn a_blocker_reaches_an_absent_owner_through_a_command_that_fails_at_first_and_the_decision_reaches_the_orchestrator() {
    let notify = r#"notify = '''if [ -e "$LAB/marks/online" ]; then cat >>"$LAB/pushed"; : >"$LAB/marks/pushed"; else echo offline; exit 1; fi'''"#;
    let lab = lab_with_curator(
        notify,
        r#"nightcrew curator verdict blocked --task a --blocker 'Needs $(touch ran) "the" key' --next 1h"#,
    );
    lab.ok(&["curator", "run"]);
    has(text(&lab.await_event("notify_failed", 1)["text"]), &["offline"]);
    lab.mark("online");
    lab.await_mark("pushed");
    let (pushed, notice): (Value, _) = (serde_json::from_str(&lab.read("pushed")).unwrap(), lab.await_notice());
    assert_eq!(
        (&pushed, &notice["choices"], &notice["proposed"]),
        (&notice, &json!(["wait", "pause", "decide"]), &json!("pause"))
    );
    assert!(!lab.repo.join("ran").exists() && lab.team()["curator"]["next_at"].is_null());

    lab.ok(&["notice", "answer", "crew.1", "decide", "The key is in .env now."]);
    has(lab.turn("orchestrator", 2), &["decision from owner\nThe key is in .env now.", "\"the\" key"]);
    assert!(lab.notices().is_empty() && lab.team()["curator"]["next_at"].is_string());
}

#[test]
fn a_notify_command_that_hangs_holds_nothing_up() {
    let lab = lab_with_curator("notify = 'touch \"$LAB/marks/hanging\"; sleep 4030'", "exit 1");
    lab.ok(&["curator", "run"]);
    lab.await_mark("hanging");
    lab.ok(&["task", "cancel", "a"]);
    lab.await_event("plan_completed", 1);
    assert!(lab.events("notify_failed").is_empty());
}
