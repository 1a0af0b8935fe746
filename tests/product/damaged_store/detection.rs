//! A damaged store is never taken for a new one, and is set aside and named.

use std::{fs, os::unix::fs::MetadataExt, path::Path, process::Stdio};

use serde_json::json;

use super::{await_current_backup, rewrite, store};
use crate::lab::{BINARY, Lab, has, is_running, list, text, until};

const PAGE: usize = 4096;

/// Changes the bytes around each copy of a text that only the Team's plan has.
fn around_the_goal(bytes: &mut [u8], change: fn(&mut [u8], usize)) {
    let places = bytes.windows(9).enumerate().filter(|(_, found)| found == b"Test goal").map(|(at, _)| at);
    places.collect::<Vec<_>>().into_iter().for_each(|at| change(bytes, at));
}

type Damage = (&'static str, fn(&Path));

const DAMAGES: [Damage; 10] = [
    ("emptied", |path| rewrite(path, Vec::clear)),
    ("cut", |path| rewrite(path, |bytes| bytes.truncate(2 * PAGE + 100))),
    ("zeroed at the start", |path| rewrite(path, |bytes| bytes[..PAGE].fill(0))),
    ("zeroed after the start", |path| rewrite(path, |bytes| bytes[PAGE..].fill(0))),
    ("zeroed in its rows", |path| {
        rewrite(path, |bytes| around_the_goal(bytes, |bytes, at| bytes[at / PAGE * PAGE..][..PAGE].fill(0)))
    }),
    ("changed by one letter", |path| rewrite(path, |bytes| around_the_goal(bytes, |bytes, at| bytes[at] = b'B'))),
    ("overwritten", |path| {
        rewrite(path, |bytes| bytes.iter_mut().zip(0u32..).for_each(|(byte, at)| *byte = (at % 251) as u8))
    }),
    ("deleted", |path| fs::remove_file(path).unwrap()),
    ("replaced by a folder", |path| fs::remove_file(path).and_then(|()| fs::create_dir(path)).unwrap()),
    ("replaced by another database", |path| {
        fs::remove_file(path).unwrap();
        redb::Database::create(path).unwrap();
    }),
];

#[test]
fn every_kind_of_damage_is_named_by_every_command_and_mended_by_a_restore() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    for (name, damage) in DAMAGES {
        lab.ok(&["daemon", "stop"]);
        damage(&store(&lab));
        let before = fs::read(store(&lab)).ok();
        for command in [&["status"][..], &["store", "check"], &["run", "x", "--detach"], &["doctor"]] {
            let output = lab.output(command);
            let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(output.status.code() == Some(1) && !said.contains("panicked"), "{name}: {said}");
            has(&said, &["store.redb", "`nightcrew store restore`"]);
            has(&said, if before.is_some() { &["is damaged", "set-aside/store-"] } else { &[] });
        }
        has(lab.words(&["daemon", "status"]), &["is not running", "store.redb"]);
        assert!(fs::read(store(&lab)).ok() == before, "{name}: the damaged file was changed");

        let restored = lab.ok(&["store", "restore"]);
        assert_eq!((&restored["restored"], &restored["lost_events"]), (&json!(true), &json!(0)), "{name}");
        assert!(restored["set_aside"].as_str().and_then(|path| fs::read(path).ok()) == before, "{name}");
        assert_eq!(lab.team()["plan"]["goal"], "Test goal", "{name}");
    }
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);
    assert_eq!(
        (lab.task("a")["landed"].take(), lab.ok(&["store", "check"])["faults"].take()),
        (json!(true), json!([]))
    );
}

#[test]
fn whichever_page_is_lost_the_store_is_refused_or_has_lost_nothing() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.ok(&["daemon", "stop"]);
    let (whole, events) = (fs::read(store(&lab)).unwrap(), lab.ok(&["store", "check"])["events"].take());
    let used = (0..whole.len() / PAGE).filter(|page| whole[page * PAGE..][..PAGE].iter().any(|byte| *byte != 0));
    let zeroed = used.map(|page| [&whole[..page * PAGE], &[0; PAGE], &whole[(page + 1) * PAGE..]].concat());
    let cut = [1, 2, 3].map(|quarters| whole[..whole.len() * quarters / 4].to_vec());
    let mut refusals = 0;
    for bytes in zeroed.chain(cut) {
        fs::write(store(&lab), bytes).unwrap();
        match lab.ask(None, &["store", "check"], "") {
            (0, view) => assert_eq!((&view["teams"], &view["events"]), (&json!(1), &events)),
            (_, refusal) => {
                has(text(&refusal["error"]["hint"]), &["store restore"]);
                refusals += 1;
            }
        }
    }
    assert!(refusals > 5);
}

#[test]
fn an_older_copy_in_the_stores_place_is_not_trusted() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.ok(&["daemon", "stop"]);
    let older = fs::read(store(&lab)).unwrap();
    lab.ok(&["send", "owner", "hello"]);
    lab.ok(&["daemon", "stop"]);
    fs::write(store(&lab), older).unwrap();
    has(lab.refused("store_failed", &["status"]), &["it lacks the last"]);
    lab.ok(&["store", "restore"]);
    assert_eq!(lab.inbox("message").len(), 1);
}

#[test]
fn damage_that_leaves_no_trace_in_the_files_times_is_found_too() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let damages: [fn(&mut Vec<u8>); 2] =
        [|bytes| bytes[PAGE..].fill(0), |bytes| around_the_goal(bytes, |bytes, at| bytes[at] = b'B')];
    for damage in damages {
        lab.ok(&["daemon", "stop"]);
        rewrite(&store(&lab), damage);
        // A disk that decays changes no time. A test cannot set that time back, so it records the new one.
        let (found, count) = (store(&lab).metadata().unwrap(), lab.read(lab.home.join("store.count")));
        let stamp = format!("{}:{}:{}.{}", found.ino(), found.len(), found.ctime(), found.ctime_nsec());
        lab.write(lab.home.join("store.count"), format!("{} {stamp}", count.split_whitespace().next().unwrap()));

        lab.output(&["send", "owner", "this makes a backup due"]);
        until("the damage is found", || lab.words(&["status"]).contains("is damaged").then_some(()));
        lab.ok(&["daemon", "stop"]);
        lab.refused("store_failed", &["daemon", "start"]);
        lab.ok(&["store", "restore"]);
        assert_eq!(lab.team()["plan"]["goal"], "Test goal");
    }
}

#[test]
fn a_first_use_is_no_damage() {
    let lab = Lab::new();
    assert_eq!(lab.ok(&["store", "check"])["exists"], false);
    assert_eq!((lab.ok(&["store", "restore"])["restored"].take(), lab.daemon()), (json!(false), json!(null)));
    assert_eq!(lab.ok(&["status"])["teams"], json!([]));
}

#[test]
fn a_store_that_is_deleted_or_replaced_under_the_daemon_is_put_back_whole() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let daemon = lab.daemon();
    let is_back = || fs::read(store(&lab)).ok().filter(|bytes| bytes.starts_with(b"redb"));
    let replacements: [fn(&Path); 3] =
        [|_| {}, |path| fs::create_dir(path).unwrap(), |path| fs::write(path, "a stranger").unwrap()];
    for replace in replacements {
        fs::remove_file(store(&lab)).unwrap();
        replace(&store(&lab));
        lab.ok(&["send", "owner", "hello"]);
        until("the store is back", is_back);
    }
    assert_eq!((lab.daemon(), lab.home.join("set-aside").read_dir().unwrap().count()), (daemon, 2));
    lab.reboot();
    assert_eq!(lab.inbox("message").len(), 3);
}

#[test]
fn damage_under_the_daemon_stops_it_and_is_told_to_the_owner_and_to_agents_whose_reports_are_kept() {
    let lab = Lab::with("notify = 'echo \"$NIGHTCREW_NOTICE_TEXT\" >>\"$LAB/notified\"'");
    lab.script("a", "await go; commit a.txt; nightcrew status 2>\"$LAB/told\"; finish && mark reported");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_work("worker-1");
    let (daemon, agent) = (lab.daemon(), lab.tab("worker-1")["pid"].take());
    let follower = lab.command(BINARY, &["events", "--follow"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    await_current_backup(&lab);

    rewrite(&store(&lab), |bytes| bytes[PAGE..].fill(0));
    has(lab.refused("store_failed", &["status"]), &["is damaged", "store restore"]);
    until("the daemon has gone", || (!is_running(&daemon)).then_some(()));
    has(String::from_utf8(follower.unwrap().wait_with_output().unwrap().stderr).unwrap(), &["store restore"]);
    assert!(is_running(&agent));
    has(lab.read("notified"), &["crew.store: The daemon has stopped", "store restore"]);
    lab.mark("go");
    lab.await_mark("reported");
    has(lab.read("told"), &["is damaged"]);

    lab.ok(&["store", "restore"]);
    assert_eq!(lab.await_status("a", "in_review")["report"]["summary"], "finished a");
    assert_eq!(
        (lab.turns("a"), lab.events("tab_launched").len(), list(&lab.ok(&["status"])["parked"]).len()),
        (1, 1, 0)
    );
}
