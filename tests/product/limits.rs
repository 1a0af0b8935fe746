//! Each limit of `docs/limits.md` that is kept outside the core, at its edge and just past it.

use std::io::Write;

use serde_json::Value;

use crate::lab::{Lab, has, list, plan, text, until};

const CUT: &str = "[earlier output cut]\n";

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

    let long = "n".repeat(65);
    lab.refused("bad_name", &["peer", "add", &long, "--command", "false"]);
    lab.refused("peer_unreachable", &["peer", "add", &long[1..], "--command", "false"]);

    let config = |bytes| lab.write("my repo/nightcrew.toml", padded("", bytes));
    config((4 << 20) + 1);
    lab.refused("too_large", &[&run[..], &["second"]].concat());
    config(4 << 20);
    lab.ok(&[&run[..], &["second"]].concat());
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

#[test]
fn a_plan_is_refused_before_its_defaults_are_filled_in() {
    let lab = Lab::new();
    let run = |count: usize| {
        let ids: Vec<String> = (0..count).map(|number| format!("t{number}")).collect();
        let file = plan(&ids.iter().map(String::as_str).collect::<Vec<_>>())
            .replace("[defaults]", &format!("[defaults]\nbrief = '{}'", "x".repeat(128 << 10)));
        lab.write("plan.toml", file).display().to_string()
    };
    has(
        lab.refused("too_large", &["run", "--orchestrator", "owner", "--detach", "--plan", &run(256)]),
        &["32 MiB", "`spec`"],
    );
    has(
        lab.refused("too_large", &["run", "--orchestrator", "owner", "--detach", "--plan", &run(5001)]),
        &["5001 tasks"],
    );
    lab.ok(&["run", "--orchestrator", "owner", "--detach", "--plan", &run(255)]);
}

#[test]
fn a_file_of_countless_tiny_tables_is_refused_before_they_fill_the_memory() {
    let lab = Lab::new();
    let dotted: String = (0..20_000).map(|number| format!("k{number}{}=1\n", ".a".repeat(70))).collect();
    for tables in [format!("task = [{}]", "{a=1},".repeat(690_000)), dotted] {
        let file = lab.write("plan.toml", tables).display().to_string();
        has(lab.refused("bad_file", &["run", "--detach", "--plan", &file]), &["more than 200000 inline tables"]);
    }
}

#[test]
fn a_skill_has_at_most_256_kib() {
    let lab = Lab::new();
    lab.commit("fits", &padded("", 256 << 10));
    lab.commit("over", &padded("", (256 << 10) + 1));
    lab.lead(&["a\nskills = ['fits']", "b\nskills = ['over']"]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "dispatch", "b"]);
    has(text(&lab.await_status("b", "blocked")["detail"]), &["over", "at most 262144 bytes"]);
}

/// The end and the reply of one turn for each size, of an agent that prints that many bytes.
fn replies(provider: &str, sizes: [usize; 2]) -> [(Value, String); 2] {
    let lab = Lab::with(&format!(
        "[providers.talker]\nkind = 'command'\ncommand = ['sh', '-c', 'cat >/dev/null; cat \"$LAB/reply\"']\n{provider}"
    ));
    lab.lead(&["a\nprovider = 'talker'\nedit = ['README']", "b\nprovider = 'talker'\nedit = ['README']"]);
    [("a", "worker-1", sizes[0]), ("b", "worker-2", sizes[1])].map(|(id, tab, size)| {
        lab.write("reply", "x".repeat(size));
        lab.ok(&["task", "dispatch", id]);
        let turn = until("a turn", || list(&lab.ok(&["tab", "turns", tab, "--last", "100"])).first().cloned());
        lab.ok(&["task", "cancel", id]);
        (turn["end"].clone(), text(&turn["reply"]).to_owned())
    })
}

#[test]
fn a_reply_keeps_its_last_64_kib() {
    let whole = "x".repeat(64 << 10);
    assert!(
        replies("", [64 << 10, (64 << 10) + 1]).map(|(_, reply)| reply) == [whole.clone(), format!("{CUT}{whole}")]
    );
}

#[test]
fn a_reply_without_tools_fails_past_2_mib() {
    let [fits, over] = replies("tools = false", [2 << 20, (2 << 20) + 1]);
    assert_eq!([fits.0, over.0], ["completed", "failed"]);
    has(over.1, &["over the limit of 2097152 bytes"]);
}

#[test]
fn a_failed_command_keeps_4000_characters_of_its_output() {
    let lab = Lab::with("[retries]\ngate = 0");
    let command = |letters: usize| format!("printf %0{letters}d 0; false");
    let tasks = [4000, 4001].map(|letters| format!("t{letters}\ntest = '{}'", command(letters)));
    lab.lead(&tasks.each_ref().map(String::as_str));
    lab.ok(&["shell", "open", "s", "--shell", "bash"]);
    for (letters, kept) in [(4000, "0".repeat(4000)), (4001, CUT.to_owned() + &"0".repeat(4000 - CUT.len()))] {
        let id = format!("t{letters}");
        lab.ok(&["task", "dispatch", &id]);
        let red = crate::lab::red(&lab.await_status(&id, "in_review"));
        assert!(red[0].ends_with(&format!("\n{kept}")) && red[0].contains(CUT) == (letters > 4000), "{red:?}");
        let (_, run) = lab.ask(None, &["shell", "run", "s", &command(letters), "--wait"], "");
        assert_eq!(run["result"]["output"], kept);
    }
}

#[test]
fn a_diff_keeps_its_first_4_mib() {
    let lab = Lab::new();
    lab.script("a", "await never");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    let lane = lab.lane("a");
    let diff = |bytes: usize| {
        lab.write(lane.join("file"), "x".repeat(bytes));
        lab.git(&["-C", lane.to_str().unwrap(), "add", "-A"]);
        lab.git(&["-C", lane.to_str().unwrap(), "commit", "-qm", "Write"]);
        let view = lab.ok(&["task", "diff", "a"]);
        (text(&view["diff"]).len(), view["cut"] == true)
    };
    let room = (4 << 20) - (diff(1).0 - 1);
    assert_eq!([diff(room), diff(room + 1)], [(4 << 20, false), (4 << 20, true)]);
}

#[test]
fn an_answer_has_the_newest_100_turns() {
    let lab = Lab::new();
    lab.script("orchestrator", "printf $TURN");
    lab.ok(&["run", "goal", "--detach"]);
    let turns = || lab.ok(&["tab", "turns", "orchestrator", "--last", "101"]);
    for number in 1..=101 {
        until("the turn's end", || (text(&list(&turns()).last()?["reply"]).parse() == Ok(number)).then_some(()));
        assert_eq!(list(&turns()).len(), number.min(100));
        if number < 101 {
            lab.ok(&["send", "orchestrator", "again"]);
        }
    }
}

#[test]
fn a_closed_tab_keeps_its_last_2000_lines() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.ok(&["shell", "open", "s", "--shell", "bash"]);
    lab.ok(&["shell", "run", "s", "seq 2001", "--wait"]);
    lab.ok(&["shell", "close", "s"]);
    lab.await_event("tab_closed", 1);
    assert_eq!(text(&lab.ok(&["tab", "read", "s", "--lines", "2001"])["text"]).lines().count(), 2000);
}

#[test]
fn a_plan_files_first_100_faults_are_shown() {
    let lab = Lab::new();
    let refusal = |faults: usize| {
        let tasks: Vec<String> = (0..faults).map(|number| format!("t{number}\nfiles = ['../gone']")).collect();
        let file = lab.plan_file(&tasks.iter().map(String::as_str).collect::<Vec<_>>());
        let message = lab.refused("invalid_plan", &["run", "--detach", "--plan", &file]);
        (message.lines().filter(|line| line.contains("gone")).count(), message.contains("and 1 more"))
    };
    assert_eq!([100, 101].map(refusal), [(100, false), (100, true)]);
}

#[test]
fn the_map_looks_for_a_name_in_a_file_of_up_to_16_mib() {
    let lab = Lab::new();
    lab.commit("docs/contracts/part.md", "# Part\n## Capabilities\n- It\n## Entry points\n- `source#absent`\n");
    let is_missed = |bytes: usize| {
        lab.commit("source", &padded("", bytes));
        lab.words(&["map", "show"]).contains("the file has no absent")
    };
    assert_eq!([16 << 20, (16 << 20) + 1].map(is_missed), [true, false]);
}
