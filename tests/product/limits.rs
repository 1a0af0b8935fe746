//! Each limit of `docs/limits.md` that is kept outside the core, at its edge and just past it.

use std::io::Write;

use serde_json::Value;

use crate::lab::{Lab, has, list, plan};

fn padded(start: &str, bytes: usize) -> String {
    start.to_owned() + &" ".repeat(bytes - start.len())
}

#[test]
fn a_file_a_request_a_name_and_a_duration_may_reach_their_limits() {
    let lab = Lab::new();
    let file = |bytes| lab.write("plan.toml", padded(&plan(&["a"]), bytes)).display().to_string();
    let run = ["run", "--orchestrator", "owner", "--detach", "--name"];
    lab.refused("too_large", &[&run[..], &["crew", "--plan", &file((4 << 20) + 1)]].concat());
    lab.refused("bad_name", &[&run[..], &[&"n".repeat(65)]].concat());
    lab.ok(&[&run[..], &[&"n".repeat(64), "--plan", &file(4 << 20)]].concat());

    let request = |bytes: usize| {
        let mut stream = nightcrew_workers::socket::connect(&lab.home.join("daemon.sock")).unwrap();
        let _ = writeln!(stream, "{}", padded(r#"{"version":1,"id":"x","request":{"name":"status"}}"#, bytes - 1));
        serde_json::Deserializer::from_reader(stream).into_iter::<Value>().next().unwrap().unwrap()["Err"]["code"]
            .take()
    };
    assert_eq!([request(16 << 20), request((16 << 20) + 1)], [Value::Null, "too_large".into()]);

    has(lab.words(&["shell", "open", "s", "--shell", "bash", "--timeout", "8784h1ms"]), &["8784h1ms"]);
    lab.ok(&["shell", "open", "s", "--shell", "bash", "--timeout", "8784h"]);
}

#[test]
fn a_worker_without_tools_gets_512_kib_of_files_and_no_more() {
    let lab = Lab::with("[providers.plain]\nkind = 'command'\ncommand = ['cat']\ntools = false");
    lab.commit("fits", &padded("", 512 << 10));
    lab.commit("over", &padded("", (512 << 10) + 1));
    lab.lead(&["a\nprovider = 'plain'\nedit = ['fits']", "b\nprovider = 'plain'\nedit = ['over']"]);
    has(lab.words(&["task", "dispatch", "b"]), &["524289 bytes, and the limit is 524288"]);
    lab.ok(&["task", "dispatch", "a"]);
    assert_eq!(lab.await_event("turn_started", 1)["task"], "a");
}

#[test]
fn the_map_reads_1000_contracts_of_256_kib() {
    let lab = Lab::new();
    let contract = |number: usize, bytes: usize| {
        lab.write(
            format!("my repo/docs/contracts/{number:04}.md"),
            padded(&format!("# Part {number}\n## Capabilities\n- It\n## Entry points\n- `README`\n"), bytes),
        );
    };
    let shown = || {
        lab.git(&["add", "-A"]);
        lab.git(&["commit", "-qm", "Contracts"]);
        let map = lab.ok(&["map", "show"]);
        (list(&map["contracts"]).len(), map["unreadable"].to_string())
    };
    (0..1000).for_each(|number| contract(number, if number == 0 { 256 << 10 } else { 99 }));
    assert_eq!(shown(), (1000, "[]".into()));
    contract(0, (256 << 10) + 1);
    contract(1000, 99);
    has(shown().1, &["0000.md", "1000"]);
}
