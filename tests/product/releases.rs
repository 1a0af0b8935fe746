//! Stores, files and commands from an earlier release still work. `tests/releases/freeze.py` made the fixtures.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use redb::{ReadableTable, TableDefinition};
use serde_json::{Value, json};

use crate::{
    lab::{Lab, has, list, text, until},
    mcp,
};

/// The folder in which the frozen store was made. It was laid out as a lab is.
const FROZEN_ROOT: &str = "/tmp/nightcrew-frozen";
/// Fields whose values depend on the processes that run now, or on the clock. They only have to exist.
const LIVE_FIELDS: [&str; 11] =
    ["pid", "launch", "session", "seq", "version", "until", "since", "to", "next_at", "heartbeat_at", "elapsed_ms"];

fn frozen(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases/0.1.0").join(name)
}

fn moved_into(lab: &Lab, text: &str) -> String {
    text.replace(FROZEN_ROOT, lab.root.to_str().unwrap())
}

fn recorded(lab: &Lab, name: &str) -> BTreeMap<String, Value> {
    serde_json::from_str(&moved_into(lab, &fs::read_to_string(frozen(name)).unwrap())).unwrap()
}

fn copy_store(lab: &Lab) {
    for name in ["store.redb", "store.format"] {
        fs::copy(frozen(name), lab.home.join(name)).unwrap();
    }
    lab.write(lab.home.join("config.toml"), moved_into(lab, &fs::read_to_string(frozen("config.toml")).unwrap()));
}

fn move_rows<K: redb::Key + 'static>(lab: &Lab, write: &redb::WriteTransaction, name: &str) {
    let mut table = write.open_table(TableDefinition::<K, &[u8]>::new(name)).unwrap();
    let moved = |bytes: &[u8]| moved_into(lab, str::from_utf8(bytes).unwrap()).into_bytes();
    let rows: Vec<(Vec<u8>, Vec<u8>)> = table
        .iter()
        .unwrap()
        .map(Result::unwrap)
        .map(|(key, value)| (K::as_bytes(&key.value()).as_ref().to_vec(), moved(value.value())))
        .collect();
    for (key, value) in rows {
        table.remove(K::from_bytes(&key)).unwrap();
        let key = if name == "registry" { moved(&key) } else { key };
        table.insert(K::from_bytes(&key), &value[..]).unwrap();
    }
}

/// The frozen store, repository and lanes as after a reboot. Only the paths in the store are changed.
fn lab_from_release() -> Lab {
    let lab = Lab::new();
    copy_store(&lab);
    let database = redb::Database::open(lab.home.join("store.redb")).unwrap();
    let write = database.begin_write().unwrap();
    ["rows", "records", "registry"].iter().for_each(|name| move_rows::<&str>(&lab, &write, name));
    move_rows::<u64>(&lab, &write, "events");
    write.commit().unwrap();

    let bundle = frozen("repository.bundle");
    lab.git(&["fetch", "-q", "--update-head-ok", bundle.to_str().unwrap(), "+refs/heads/*:refs/heads/*"]);
    lab.git(&["reset", "-q", "--hard"]);
    for lane in list(&recorded(&lab, "answers.json")["lane list"]).iter().filter(|lane| lane["state"] == "active") {
        lab.git(&["worktree", "add", "-q", text(&lane["path"]), text(&lane["branch"])]);
    }
    lab.script("working", "mark working; until [ -e \"$LAB/marks/thaw\" ]; do sleep 0.02; done; finish");
    lab
}

/// Adds the path of each field of `old` that `new` lacks or has changed. Lists may have grown at their ends.
fn differences(path: &str, old: &Value, new: Option<&Value>, found: &mut Vec<String>) {
    let name = path.rsplit('.').next().unwrap();
    match (old, new) {
        (_, None) => found.push(format!("{path} is gone")),
        (Value::Object(fields), Some(new)) => {
            fields.iter().for_each(|(key, old)| differences(&format!("{path}.{key}"), old, new.get(key), found))
        }
        (Value::Array(items), Some(new)) if new.is_array() => {
            items.iter().enumerate().for_each(|(at, old)| differences(&format!("{path}.{at}"), old, new.get(at), found))
        }
        (_, Some(new)) if std::mem::discriminant(old) == std::mem::discriminant(new) => {
            // The Worker that was in a turn takes it again.
            let is_live = LIVE_FIELDS.contains(&name) || name.starts_with("turns") || name == "queued";
            found.extend((old != new && !is_live).then(|| format!("{path} was {old}, and is {new}")));
        }
        (_, Some(new)) => {
            found.extend((!LIVE_FIELDS.contains(&name)).then(|| format!("{path} was {old}, and is {new}")))
        }
    }
}

#[test]
fn every_row_of_the_released_store_can_be_read_as_it_is() {
    let lab = Lab::new();
    copy_store(&lab);
    has(lab.words(&["doctor"]), &["ok       store: 4 Teams", "ok       config"]);
}

#[test]
fn the_released_store_gives_the_answers_that_it_gave_and_its_plan_can_be_finished() {
    let lab = lab_from_release();
    let answers = recorded(&lab, "answers.json");
    let states = |status: &Value| -> Vec<Value> {
        list(&status["teams"]).iter().flat_map(|team| list(&team["tabs"])).map(|tab| tab["state"].clone()).collect()
    };
    lab.ok(&["daemon", "start"]);
    lab.await_mark("working");
    until("every tab is back", || (states(&lab.ok(&["status"])) == states(&answers["status"])).then_some(()));
    until("the peer is dialled", || lab.ok(&["peer", "list"])[0]["error"].as_str().map(drop));
    let mut found = Vec::new();
    for (question, old) in &answers {
        let new = match question.split(' ').collect::<Vec<_>>() {
            // The command looks back for a year at most.
            words if words[0] == "recap" => lab.call("recap", json!({"since": old["since"]})),
            words => lab.ok(&words),
        };
        differences(question, old, Some(&new), &mut found);
    }
    assert_eq!(found, [""; 0]);

    let crew = |words: &[&str]| lab.ok(&[words, &["--team", "crew"]].concat());
    let land = |id: &str| {
        until(id, || (crew(&["task", "show", id])["status"] == "in_review").then_some(()));
        crew(&["task", "accept", id]);
        crew(&["task", "land"]);
    };
    lab.mark("thaw");
    lab.ok(&["notice", "answer", &lab.notice_about("Publish it"), "go"]);
    ["held", "review", "checking", "working"].into_iter().for_each(land);
    for id in ["blocked", "failed", "pending", "published"] {
        crew(&["task", "dispatch", id]);
        land(id);
    }
    until("the plan is complete", || (crew(&["plan", "show"])["state"] == "complete").then_some(()));
    let landed = "accepted blocked checking command failed held landed nightly.1-routine paired pending published remote \
                  review ruled staging working";
    assert_eq!(lab.git(&["ls-files", "*.txt"]).replace(".txt", "").replace('\n', " "), landed);
    assert_eq!(lab.ok(&["restore", "shut"])["teams"], json!(["shut"]));
    assert_eq!(lab.ok(&["plan", "show", "--team", "shut"])["tasks"][0]["id"], "unstarted");
}

#[test]
fn every_released_command_flag_tool_and_plan_field_is_still_there() {
    let lab = Lab::new();
    for (command, flags) in recorded(&lab, "commands.json") {
        let help = lab.output(&[&command.split_whitespace().collect::<Vec<_>>()[..], &["-h"]].concat());
        let words: Vec<&str> = str::from_utf8(&help.stdout).unwrap().split([' ', '\n', '[', '=']).collect();
        assert!(help.status.success(), "{command}");
        list(&flags).iter().for_each(|flag| assert!(words.contains(&text(flag)), "{command} {flag}"));
    }
    for (role, tools) in recorded(&lab, "tools.json") {
        let offered = mcp::Client::start(&lab, &[("NIGHTCREW_ROLE", &role)]).ask("tools/list", json!({}));
        for (name, old) in tools.as_object().unwrap() {
            let tool = list(&offered["result"]["tools"]).iter().find(|tool| tool["name"] == *name);
            let schema = &tool.unwrap_or_else(|| panic!("the {role} has lost {name}"))["inputSchema"];
            assert!(list(&schema["required"]).iter().all(|key| list(&old["required"]).contains(key)), "{name}");
            for (key, kind) in old["types"].as_object().unwrap() {
                assert_eq!(&schema["properties"][key]["type"], kind, "{name} {key}");
            }
        }
    }
    lab.ok(&["run", "--orchestrator", "owner", "--detach", "--plan", frozen("plan.toml").to_str().unwrap()]);
}
