//! Measures how long a message, a dispatch and a whole task take.

use serde_json::Value;

use crate::{
    lab::{BINARY, Lab, plan},
    meter::{self, between, bound, median, medians, ratio, run},
};

const SAMPLES: usize = 21;

fn tasks(count: usize, fields: &str) -> Vec<String> {
    (0..count).map(|number| format!("t{number}\n{fields}")).collect()
}

fn plan_file(lab: &Lab, tasks: &[String]) -> String {
    lab.write("plan.toml", plan(&tasks.iter().map(String::as_str).collect::<Vec<_>>())).display().to_string()
}

/// The time from each event of the kind `from` to the next event that `is_wanted` accepts.
fn spans(lab: &Lab, from: &str, is_wanted: impl Fn(&Value) -> bool) -> Vec<f64> {
    let events = lab.events("");
    let starts = events.iter().enumerate().filter(|(_, event)| event["kind"] == from);
    starts
        .map(|(index, start)| between(start, events[index..].iter().find(|event| is_wanted(event)).unwrap()))
        .collect()
}

/// No command is run during a sample, so that polling does not affect the figure.
pub fn messages() {
    let lab = Lab::with("max_workers = 30\nmax_agents = 40");
    let is_a_turn = |event: &Value| event["kind"] == "turn_started" && event["tab"] == "orchestrator";
    lab.ok(&["run", "--detach", "--plan", &plan_file(&lab, &tasks(SAMPLES, ""))]);
    for turn in 1..=SAMPLES {
        lab.turn("orchestrator", turn);
        lab.await_rest("orchestrator");
        lab.ok(&["send", "orchestrator", "hello"]);
    }
    lab.turn("orchestrator", SAMPLES + 1);
    lab.await_rest("orchestrator");
    bound("from a stored message to its turn", median(spans(&lab, "message_queued", is_a_turn)), "ms", 10.0);

    let token = lab.token("orchestrator");
    let order = |words: &[&str]| assert_eq!(lab.ask(Some(&token), words, "").0, 0);
    order(&["plan", "approve"]);
    for number in 0..SAMPLES {
        order(&["task", "dispatch", &format!("t{number}")]);
        lab.turn("orchestrator", SAMPLES + 2 + number);
        lab.await_rest("orchestrator");
    }
    bound(
        "from a checked report to its Orchestrator's turn",
        median(spans(&lab, "task_submitted", is_a_turn)),
        "ms",
        10.0,
    );
}

pub fn dispatch() {
    let lab = Lab::with("max_workers = 30\nmax_agents = 40");
    (0..1000).for_each(|number| {
        _ = lab.write(format!("my repo/{}/{number}", number / 20), format!("{number}\n").repeat(1000))
    });
    lab.git(&["add", "-A"]);
    lab.git(&["commit", "-qm", "A thousand files"]);
    lab.script("worker", "");
    let tasks = tasks(SAMPLES, "");
    lab.lead(&tasks.iter().map(String::as_str).collect::<Vec<_>>());
    let mut ids = (0..).map(|number| format!("t{number}"));
    let [bare] = medians(SAMPLES, || {
        let id = ids.next().unwrap();
        lab.script(&id, "exec sleep 1000");
        lab.ok(&["task", "dispatch", &id]);
        lab.turn(&id, 1);
        [run(lab.command("git", &["worktree", "add", "-q", "-b", &id, &format!("../bare/{id}")]))]
    });
    let own = median(spans(&lab, "task_dispatched", |event| event["kind"] == "tab_launched"));
    ratio("dispatch against git worktree add", [own, bare], "ms", 1.5);
}

pub fn plan_size() {
    let cost = |count: usize| {
        let lab = Lab::new();
        let file = plan_file(&lab, &tasks(count, "run = 'true'\ntest = 'true'"));
        let wall = run(lab.command(BINARY, &["run", "--plan", &file, "--orchestrator", "rules"]));
        [wall, meter::cpu_milliseconds(&[meter::daemon(&lab)])].map(|time| time / count as f64)
    };
    let (large, small) = (cost(1000), cost(100));
    ratio("a task of 1,000 against one of 100, time", [large[0], small[0]], "ms", 1.5);
    ratio("a task of 1,000 against one of 100, the daemon's CPU", [large[1], small[1]], "ms", 1.5);
}
