//! The page in a real Chromium, at a phone's width and at a desk's.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{
    browser::{Browser, DESK, PHONE},
    visitor::own_port,
};
use crate::lab::{BINARY, Lab, has, signal, text, until};

/// `nightcrew demo --web`, which is interrupted when this is dropped.
struct Demo(Child);

impl Drop for Demo {
    fn drop(&mut self) {
        signal(&json!(self.0.id()), Signal::SIGINT);
        assert!(self.0.wait().unwrap().success() || std::thread::panicking());
    }
}

fn log_in(lab: &Lab, screen: (&'static str, u32, u32)) -> Browser {
    let browser = Browser::start(screen);
    browser.go(text(&lab.ok(&["web", "start", "--listen", &own_port()])["url"]));
    browser
}

fn the_demo_through_every_page(screen: (&'static str, u32, u32)) {
    let lab = Lab::new();
    let mut demo = Demo(
        lab.command(BINARY, &["demo", "--web", "--json"])
            .env("TMPDIR", &lab.root)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let started: Value =
        serde_json::from_str(&BufReader::new(demo.0.stdout.take().unwrap()).lines().next().unwrap().unwrap()).unwrap();
    let browser = Browser::start(screen);
    let open = |name: &str| {
        if screen == PHONE && ["Inbox", "Schedules", "Recently Closed"].contains(&name) {
            browser.press("More");
        }
        browser.press(name);
        browser.wait_until(&format!("document.title.includes({}) && document.readyState == 'complete'", json!(name)));
    };
    browser.go(text(&started["url"]));

    browser.wait_until(
        "document.querySelectorAll('.graph .drawn').length == 3 && document.querySelectorAll('.edge').length == 2",
    );
    browser.inspect("plan");
    browser.press("Ask for changes");
    browser.wait_for("is empty");
    browser.press("Approve");
    browser.wait_for("Approve the plan?");
    browser.inspect("confirmation");
    browser.press("Yes, approve");

    browser.wait_for("What should that line be called?");
    browser.inspect("question");
    browser.press("expenses");
    browser.wait_for("2 of 3 landed on main");
    browser.inspect("team");
    browser.click("#graph-csv");
    browser.wait_until("document.querySelector('ins .t-keyword')");
    browser.inspect("task");
    browser.visit("/team/expenses/tab/worker-3");
    browser.wait_until("[...document.querySelectorAll('[data-screen] .bold')].some(run => run.textContent.includes('Asking the owner'))");
    browser.inspect("tab");
    browser.visit("/team/expenses/tab/curator");
    browser.inspect("curator");

    open("Needs you");
    browser.press("Sum");
    browser.wait_for("3 of 3 landed on main");
    has(std::fs::read_to_string(format!("{}/report.sh", text(&started["repository"]))).unwrap(), &["csv_row Sum"]);
    browser.inspect("calm");
    open("Recap");
    browser.wait_for("No test has a name with a quotation mark");
    browser.wait_until("document.querySelector('.chart .landed') && document.querySelector('.chart .area')");
    browser.inspect("recap");
    open("Schedules");
    browser.click("[id$=every-night-run] button");
    browser.press("Yes, run");
    browser.wait_for("Run 1 accepted");
    browser.press("Disable");
    browser.wait_for("every-night is disabled");
    browser.inspect("schedules");
    open("Inbox");
    browser.inspect("inbox");

    browser.visit("/team/expenses");
    browser.press("Close");
    browser.wait_for("are stopped");
    browser.inspect("closing");
    browser.press("Yes, close");
    browser.wait_until("location.pathname == '/closed' && document.querySelector('#restore-c1')");
    browser.inspect("closed");
    browser.press("Restore");
    browser.wait_for("Nothing has been closed");
    open("New");
    browser.type_in("#goal", "Do it once more");
    browser.type_in("#new-cost", "3");
    browser.inspect("new");
    browser.press("Start");
    browser.wait_for("of $3");
    open("Teams");
    browser.inspect("teams");
    browser.visit("/team/nothing");
    browser.inspect("missing");
    open("More");
    browser.inspect("more");
    browser.press("Log out");
    browser.wait_for("You are not logged in");
    browser.inspect("logged-out");
}

#[test]
#[ignore = "needs Chromium"]
fn the_demo_on_a_phone() {
    the_demo_through_every_page(PHONE);
}

#[test]
#[ignore = "needs Chromium"]
fn the_demo_at_a_desk() {
    the_demo_through_every_page(DESK);
}

#[test]
#[ignore = "needs Chromium"]
fn updates_keep_typed_text_focus_and_scroll_and_an_outage_is_said() {
    let lab = Lab::new();
    let asks = "for n in 1 2 3 4 5 6; do nightcrew ask \"Question $n?\" --choice yes; done; await more; nightcrew ask 'Question 7?'";
    lab.script("orchestrator", &format!("[ $TURN != 1 ] || {{ {asks}; }}"));
    lab.ok(&["run", "Goal", "--name", "crew", "--detach"]);
    lab.notice_about("Question 6?");
    let (browser, field) = (log_in(&lab, PHONE), "[id='text-crew.4']");
    browser.type_in(field, "half a thought");
    let place = format!(
        "const field = document.querySelector({}); return [field.value, document.activeElement == field, field.getBoundingClientRect().top, scrollY > 0]",
        json!(field)
    );
    let before = browser.run(&place);
    assert_eq!([&before[1], &before[3]], [true, true]);
    lab.mark("more");
    lab.ok(&["notice", "answer", "crew.1", "yes"]);
    browser.wait_until("document.getElementById('notice-crew.7') && !document.getElementById('notice-crew.1')");
    let after = browser.run(&place);
    // A browser scrolls by whole pixels.
    let moved = (after[2].as_f64().unwrap() - before[2].as_f64().unwrap()).abs();
    assert!(after[0] == "half a thought" && after[1] == true && moved < 2.0, "{before} -> {after}");

    lab.ok(&["daemon", "stop"]);
    browser.wait_for("Disconnected");
    let send = "\u{e009}\u{e007}";
    browser.type_in(field, send);
    browser.wait_for("No answer came");
    browser.inspect("disconnected");
    lab.ok(&["notice", "answer", "crew.2", "yes"]);
    browser
        .wait_until("!document.getElementById('connection').textContent && !document.getElementById('notice-crew.2')");
    browser.type_in(field, send);
    until("the answer", || {
        lab.events("question_answered")
            .into_iter()
            .find(|event| text(&event["text"]).contains("answered: half a thought"))
    });

    browser.type_in("[id='text-crew.5']", "too late");
    browser.visit("/teams");
    browser.visit("/");
    lab.ok(&["notice", "answer", "crew.5", "yes"]);
    browser.wait_until("document.querySelector('.gone textarea')?.value == 'too late'");
    lab.ok(&["web", "revoke"]);
    browser.wait_for("You are logged out");
    drop(browser);
    assert_eq!(lab.ok(&["web", "status"])["watching"], 0);
}

#[test]
#[ignore = "needs Chromium"]
fn the_second_tap_of_a_double_tap_does_not_answer_the_card_that_has_moved_up() {
    let lab = Lab::new();
    lab.script(
        "orchestrator",
        "[ $TURN != 1 ] || for n in 1 2 3; do nightcrew ask \"Question $n?\" --choice yes; done",
    );
    lab.ok(&["run", "Goal", "--name", "crew", "--detach"]);
    lab.notice_about("Question 3?");
    let browser = log_in(&lab, PHONE);
    // Each tap is given its time, so that a slow machine does not turn two quick ones into two slow ones.
    let tap = |at: u32| {
        browser.run(&format!(
"const tap = new MouseEvent('click', {{bubbles: true, cancelable: true, detail: 1, clientX: 50, clientY: 200}});
         Object.defineProperty(tap, 'timeStamp', {{value: {at}}});
         return document.querySelector('button[value=yes]').dispatchEvent(tap)"
))
    };
    assert_eq!(tap(1000), true);
    browser.wait_until("!document.getElementById('notice-crew.1')");
    browser.wait_for("You answered yes to: orchestrator asks: Question 1?");
    assert_eq!([tap(1350), tap(2500)], [false, true]);
    browser.wait_until("!document.getElementById('notice-crew.2')");
    assert_eq!(lab.events("question_answered").len(), 2);
}

#[test]
#[ignore = "needs Chromium"]
fn what_agents_write_stays_text_on_every_page() {
    let lab = Lab::new();
    let evil = "\"'></textarea></pre><img src=x onerror=alert(1)><script>alert(1)</script> javascript://x.org/%0Aalert(1) https://example.org/a\u{202e}b";
    lab.write("evil", format!("{evil} {}", "w".repeat(300)));
    let script = r#"evil=$(cat $LAB/evil); echo "$evil" | tee '<img src=x>.js' >&2; echo "$evil"
        if [ $TURN = 1 ]; then nightcrew ask "$evil" --choice '"><img src=x>'; else git add -A; git commit -qm x; nightcrew report done --summary "$evil"; fi"#;
    lab.script("a", script);
    lab.configure("[retries]\ngate = 0");
    lab.lead(&[
        &format!("a\ntitle = {0}\nbrief = {0}\ntest = 'cat $LAB/evil; false'", json!(evil)),
        "b\nneeds = ['a']",
    ]);
    lab.ok(&["task", "dispatch", "a"]);
    let browser = log_in(&lab, PHONE);
    let check = |name: &str, path: &str| {
        browser.visit(path);
        browser.wait_for("<img src=x");
        let planted = "return [...document.querySelectorAll('main img, main script, main [onerror], main a')].filter(each => !/^(\\/|\\?|#|https:\\/\\/example\\.org)/.test(each.getAttribute('href'))).map(each => each.outerHTML)";
        assert_eq!(browser.run(planted), json!([]), "{path}");
        assert_eq!(browser.run("return document.body.textContent.includes('\\u202e')"), false);
        browser.inspect(name);
    };
    check("hostile-question", "/");
    browser.click("button[name=choice]");
    has(lab.turn("a", 2), &["owner\n\"><img src=x>"]);
    until("it is checked", || Some(lab.task("a")).filter(|task| task["status"] != "in_progress"));
    for (name, path) in [
        ("needs", "/"),
        ("team", "/team/crew"),
        ("task", "/team/crew/task/a"),
        ("tab", "/team/crew/tab/worker-1"),
        ("recap", "/recap"),
        ("inbox", "/inbox"),
    ] {
        check(&format!("hostile-{name}"), path);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_large_plan_and_a_large_diff_can_be_walked_and_ten_windows_stay_live() {
    let lab = Lab::new();
    lab.script("t0", "seq -f 'let value = %.0f; // a line of code that is long enough to wrap on a phone' 70000 >big.js; commit t0.txt; finish");
    let tasks: Vec<String> = (0..1000)
        .map(|number| {
            format!("t{number}\nneeds = [{}]", if number > 0 { format!("'t{}'", number / 3) } else { String::new() })
        })
        .collect();
    lab.lead(&tasks.iter().map(String::as_str).collect::<Vec<_>>());
    let browser = log_in(&lab, PHONE);
    browser.visit("/team/crew/task/t0");
    browser.press("Dispatch");
    browser.wait_for("cut after 4 MiB");
    browser.press("Next");
    browser.wait_for("let value = 700;");
    browser.inspect("large-diff");
    browser.visit("/team/crew");
    browser.inspect("large-team");
    browser.type_in("#find-text", "t999\u{e007}");
    browser.click("#task-t999 a");
    browser.wait_for("t999 is written");

    browser.run("window.others = Array.from({length: 9}, () => open('/team/crew', '', 'popup'))");
    let all_show = |state: &str| {
        browser.wait_until(&format!("others.every(other => !other.document.hidden && other.document.querySelector('#heading .badge')?.textContent == '{state}')"))
    };
    all_show("active");
    lab.ok(&["plan", "pause"]);
    all_show("paused");
}
