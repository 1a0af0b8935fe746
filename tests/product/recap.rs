//! `nightcrew recap`, of a night in which much went wrong.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::lab::{Lab, has, list, signal, text};

#[test]
fn it_tells_what_landed_what_failed_and_what_waits_also_as_a_page_and_after_a_close() {
    let lab = Lab::new();
    has(lab.words(&["recap"]), &["Nothing has happened"]);
    lab.script("a", "nightcrew turn used --input 900 --cost 1.5; commit a.txt $TURN; nightcrew report done --summary \"$(printf '<script>\\033[2J')\"");
    lab.script("b", "nightcrew report blocked --summary 'no key for the API'");
    lab.script("c", "await never");
    lab.lead(&["a\ntitle = \"<img src=x> 世界\"", "b", "c"]);
    ["a", "b", "c"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    lab.await_status("a", "in_review");
    lab.ok(&["task", "bounce", "a", "--reason", "too short", "--evidence", "one line"]);
    lab.await_status("a", "in_review");
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    lab.await_status("b", "blocked");
    lab.await_work("worker-3");
    signal(&lab.tab("worker-3")["pid"], Signal::SIGKILL);
    lab.await_tab("worker-3", "lost");
    lab.ok(&["shell", "open", "build", "--shell", "bash", "--timeout", "200ms"]);
    lab.ok(&["shell", "run", "build", "sleep 4031"]);
    lab.await_event("command_timed_out", 1);
    lab.script("curator", "nightcrew curator verdict ok --next 1h");
    lab.ok(&["curator", "run"]);
    lab.await_event("round_ended", 1);

    let (merge, words) = (lab.git(&["rev-parse", "main"]), lab.words(&["recap"]));
    let told = [
        "1 task landed, 1 blocked or failed, 1 under way",
        &merge[..10],
        "no key for the API",
        "bounced by owner: too short",
    ];
    has(
        &words,
        &[&told[..], &["c: worker-3 is lost", "Interruptions", "build  timed out", "round 1", "at least $3.00"]]
            .concat(),
    );
    assert!(!words.contains('\x1b') && words.find("Needs you") < words.find("Delivered"), "{words}");
    let team = lab.ok(&["recap", "--html", "night.html"])["teams"][0].take();
    assert_eq!(
        (&team["landed"][0]["commit"], &team["usage"]),
        (&json!(lab.git(&["rev-parse", "main^2"])), &lab.team()["usage"])
    );
    let stages: Vec<&str> = list(&team["timeline"][0]["stretches"]).iter().map(|each| text(&each["stage"])).collect();
    assert_eq!(stages, ["work", "review", "work", "review", "landing"]);
    let page = lab.read("my repo/night.html");
    has(
        &page,
        &[&told[..], &["&lt;script&gt;", "&lt;img src=x&gt; 世界", "Attempt 1: review for", "Spend rises to $3.00"]]
            .concat(),
    );
    assert!(["<script", "<img", "href=", "\x1b"].iter().all(|part| !page.contains(part)));
    has(lab.refused("io", &["recap", "--html", "no/such/folder.html"]), &["no/such/folder.html"]);

    assert_eq!(lab.ok(&["recap", "--since", "1ms"])["teams"][0]["landed"], json!([]));
    lab.ok(&["task", "complete", "b", "--note", "not needed"]);
    has(lab.words(&["recap", "--since", "7d"]), &["1 task landed", "1 of 3 tasks delivered", "b  completed by hand"]);
    lab.ok(&["team", "close", "--yes", "--force"]);
    has(lab.words(&["recap"]), &["Nothing needs you", "closed, plan active", &merge[..10]]);
}
