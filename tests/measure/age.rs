//! Measures whether commands get slower when the store is large, by comparing it with a small one.

use redb::{ReadableTable, TableDefinition};
use serde_json::{Value, json};

use crate::{
    lab::{BINARY, Lab},
    meter::{self, bound, medians, ratio, run},
};

const EVENTS: u64 = 1_000_000;

/// Ten Teams that have landed one task each and are still open, and the Team `crew`.
fn used() -> Lab {
    let lab = Lab::new();
    for team in (0..10).map(|number| format!("old{number}")) {
        lab.ok(&["run", "--name", &team, "--orchestrator", "rules", "--plan", &lab.plan_file(&[&team])]);
    }
    lab.ok(&["run", "--name", "crew", "--orchestrator", "owner", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab
}

/// Copies the rows of each landed task and of its Worker 999 times, and the events up to a million.
fn make_old(lab: &Lab) {
    lab.ok(&["daemon", "stop"]);
    let database = redb::Database::open(lab.home.join("store.redb")).unwrap();
    let write = database.begin_write().unwrap();
    {
        let mut rows = write.open_table(TableDefinition::<&str, &[u8]>::new("rows")).unwrap();
        let all = rows.iter().unwrap().map(Result::unwrap);
        let all =
            all.map(|(key, row)| (key.value().to_owned(), serde_json::from_slice::<Value>(&row.value()[1..]).unwrap()));
        for (key, mut json) in
            all.filter(|(key, _)| key.contains("/~task/") || key.contains("/~tab/")).collect::<Vec<_>>()
        {
            let team = key.split_once('/').unwrap().0;
            let mut put = |key: &str, json: &Value| {
                rows.insert(format!("{team}/{key}").as_str(), format!("\x01{json}").as_bytes()).unwrap();
            };
            for number in (100_001..101_000).rev() {
                if let Some(spec) = json.get_mut("spec") {
                    spec["id"] = number.to_string().into();
                    put(&format!("~task/{number}"), &json);
                    continue;
                }
                (json["id"], json["name"]) = (number.into(), format!("worker-{number}").into());
                put(&format!("~tab/{number}"), &json);
            }
            put("archived_tasks", &1000.into());
            put("archived_tabs", &1000.into());
            if let Some(launch) = json.get("last_launch") {
                put("screens", &(100_950..101_000).map(|tab| json!([tab, launch])).collect());
            }
        }
        let mut events = write.open_table(TableDefinition::<u64, &[u8]>::new("events")).unwrap();
        let real: Vec<Vec<u8>> = events.iter().unwrap().map(|entry| entry.unwrap().1.value().to_vec()).collect();
        for (seq, event) in (real.len() as u64 + 1..=EVENTS).zip(real.iter().cycle()) {
            events.insert(seq, &event[..]).unwrap();
        }
        write.open_table(TableDefinition::<&str, u64>::new("counters")).unwrap().insert("events", EVENTS).unwrap();
    }
    // The daemon rebuilds this index of the events when it starts.
    write.delete_table(TableDefinition::<(&str, u64), ()>::new("events_of")).unwrap();
    write.commit().unwrap();
    drop(database);
    lab.ok(&["daemon", "start"]);
}

pub fn age() {
    let labs = [used(), used()];
    make_old(&labs[0]);
    labs.iter().for_each(|lab| _ = lab.ok(&["run", "--name", "fresh", "--orchestrator", "owner", "--detach"]));
    let start = |lab: &Lab| {
        lab.ok(&["daemon", "stop"]);
        run(lab.command(BINARY, &["task", "show", "a", "--team", "crew"]))
    };
    ratio("an old store against a new one, start-up", medians(21, || labs.each_ref().map(start)), "ms", 1.25);
    assert_eq!(labs[0].ok(&["task", "show", "100999", "--team", "old9"])["status"], "done");
    labs[0].ok(&["tab", "read", "worker-100999", "--team", "old9"]);
    let compare = |words: &[&str]| {
        let times = medians(51, || labs.each_ref().map(|lab| run(lab.command(BINARY, words))));
        ratio(&format!("an old store against a new one, {}", words.join(" ")), times, "ms", 1.25);
    };
    compare(&["status", "--team", "crew"]);
    compare(&["send", "owner", "hello", "--team", "crew"]);
    compare(&["events", "--team", "fresh"]);
    compare(&["status"]);
    let json = medians(5, || [run(labs[0].command(BINARY, &["status", "--json"]))])[0];
    let bytes = labs[0].output(&["status", "--json"]).stdout.len();
    bound(&format!("status --json, which lists all 10,000 tasks in {bytes} bytes"), json, "ms", 240.0);
    bound("the daemon of an old store", meter::megabytes(&[meter::daemon(&labs[0])]), "MB", 50.0);
}
