//! Making backups, and choosing among them.

use std::fs;

use serde_json::json;

use super::{Kept, await_current_backup, backups, rewrite, store};
use crate::{
    lab::{Lab, has, is_running, list, text, until},
    store::{SmallDisk, replace_row},
};

#[test]
fn a_team_has_a_backup_as_soon_as_it_is_made() {
    let lab = Lab::new();
    lab.ok(&["run", "--name", "brief", "--orchestrator", "owner", "--detach"]);
    lab.reboot();
    fs::remove_file(store(&lab)).unwrap();
    has(lab.words(&["store", "restore"]), &["Restored the backup of", "Lost: nothing", "Team brief is back"]);
    assert_eq!(lab.team()["name"], "brief");
}

#[test]
fn stopping_work_is_in_a_backup_as_soon_as_the_command_has_returned() {
    let lab = Lab::new();
    lab.lead(&["a", "b"]);
    let steps: [(&[&str], &str); 3] = [
        (&["task", "cancel", "a"], "cancelled"),
        (&["plan", "pause"], "plan paused"),
        (&["team", "close", "--yes"], "No Team"),
    ];
    for (command, outcome) in steps {
        lab.ok(command);
        lab.reboot();
        fs::remove_file(store(&lab)).unwrap();
        lab.ok(&["store", "restore"]);
        has(lab.words(&["status"]), &[outcome]);
    }
}

#[test]
fn backups_roll_and_none_is_made_while_nothing_changes() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let first = backups(&lab).pop().unwrap();
    until("the first backup has been replaced", || {
        lab.ok(&["send", "owner", "hello"]);
        await_current_backup(&lab);
        (!first.exists()).then_some(())
    });
    lab.ok(&["daemon", "stop"]);
    let before = backups(&lab);
    assert!((3..=5).contains(&before.len()), "{before:?}");
    lab.ok(&["status"]);
    lab.ok(&["daemon", "stop"]);
    assert_eq!(backups(&lab), before);

    lab.ok(&["daemon", "start"]);
    fs::remove_dir_all(lab.home.join("backups")).unwrap();
    await_current_backup(&lab);
}

#[test]
fn a_damaged_backup_is_passed_over_and_the_loss_is_counted() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let kept = Kept::now(&lab);
    let at_the_backup = lab.events("").len();
    lab.ok(&["send", "owner", "hello"]);
    let logged = lab.events("").len();
    lab.ok(&["daemon", "stop"]);
    let newest = backups(&lab).remove(0);
    rewrite(&newest, |bytes| bytes[4096..].fill(0));
    has(text(&lab.ok(&["store", "check"])["backups"][0]["fault"]), &["is damaged"]);
    fs::write(store(&lab), "").unwrap();

    let restored = lab.ok(&["store", "restore"]);
    assert!(text(&restored["backup"]["path"]).ends_with(kept.0.file_name().unwrap().to_str().unwrap()));
    has(text(&restored["warnings"][0]), &[newest.to_str().unwrap(), "passed over"]);
    assert_eq!(restored["lost_events"], logged - at_the_backup);
    assert_eq!(lab.events("team_restored")[0]["seq"], logged + 1, "no event's number is used twice");
    has(text(&lab.await_notice()["text"]), &["restored from a backup", "are lost"]);
}

#[test]
fn without_a_backup_the_owner_can_go_on_with_an_empty_store_and_keeps_the_lanes() {
    let lab = Lab::new();
    lab.script("a", "commit a.txt; mark committed; await never");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("committed");
    let (agent, lane) = (lab.await_tab("worker-1", "working")["pid"].take(), lab.lane("a"));
    lab.ok(&["daemon", "stop"]);
    fs::remove_dir_all(lab.home.join("backups")).unwrap();
    fs::write(store(&lab), "garbage").unwrap();

    has(lab.refused("needs_confirmation", &["store", "restore"]), &["no usable backup", "--yes"]);
    assert!(is_running(&agent) && lab.read(store(&lab)) == "garbage");
    has(lab.words(&["store", "restore", "--yes"]), &["store is empty", "Ended 1 running tab", lane.to_str().unwrap()]);
    assert!(!is_running(&agent) && lane.join("a.txt").exists());
    lab.lead(&["b"]);
    lab.work_and_accept(&["b"]);
}

#[test]
fn a_sound_store_is_left_alone_unless_the_owner_names_a_backup_and_confirms() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let kept = Kept::now(&lab);
    lab.ok(&["send", "owner", "hello"]);
    let (daemon, from) = (lab.daemon(), kept.0.to_str().unwrap());
    has(lab.words(&["store", "restore"]), &["nothing to restore"]);
    lab.refused("needs_confirmation", &["store", "restore", "--from", from]);
    assert_eq!((lab.daemon(), lab.inbox("message").len()), (daemon, 1));

    lab.refused("bad_file", &["store", "restore", "--yes", "--from", "README"]);
    assert!(lab.daemon().is_u64());
    lab.ok(&["store", "restore", "--yes", "--from", from]);
    assert_eq!(lab.inbox("message").len(), 0);
}

#[test]
fn an_interrupted_restore_changes_nothing_and_a_repeated_one_does_nothing() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    Kept::now(&lab).lose_the_rest(&lab);
    lab.write(lab.home.join("faults/store-restored"), "kill");
    assert_eq!(lab.output(&["store", "restore"]).status.code(), None);
    lab.refused("store_failed", &["status"]);

    assert_eq!(lab.ok(&["store", "restore"])["restored"], true);
    lab.ok(&["send", "owner", "hello"]);
    assert_eq!(lab.ok(&["store", "restore"])["restored"], false);
    assert_eq!((lab.inbox("message").len(), lab.events("team_restored").len()), (1, 1));
}

#[test]
fn no_agent_may_check_or_restore_the_store() {
    let lab = Lab::new();
    lab.script(
        "a",
        "env -u NIGHTCREW_TOKEN nightcrew --json store restore --yes >\"$LAB/answer\"; mark tried; await never",
    );
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("tried");
    has(lab.read("answer"), &["not_owner"]);
    lab.refused_as(Some(&lab.token("worker-1")), "not_owner", &["store", "check"]);
}

#[test]
fn only_the_team_with_an_unreadable_row_goes_back_to_a_backup() {
    let lab = Lab::new();
    let broken = lab.ok(&["run", "--name", "broken", "--orchestrator", "owner", "--detach"]);
    lab.ok(&["daemon", "stop"]);
    replace_row(&lab, &broken, "plan", b"\x01{\"goal\":");
    lab.lead(&["a"]);
    until("the three newest backups have the bad row too", || {
        lab.ok(&["send", "owner", "hello"]);
        await_current_backup(&lab);
        let view = lab.ask(None, &["store", "check"], "").1;
        (list(&view["backups"]).iter().take(3).filter(|backup| backup["fault"].is_string()).count() == 3).then_some(())
    });
    let (messages, (code, view)) = (lab.inbox("message").len(), lab.ask(None, &["store", "check"], ""));
    assert_eq!(code, 1);
    has(text(&view["faults"][0]), &["Team broken", "row plan"]);

    has(lab.words(&["store", "restore"]), &["Team broken is back as of"]);
    let status = lab.ok(&["status"]);
    assert_eq!(
        (list(&status["teams"]).len(), &status["parked"], lab.inbox("message").len()),
        (2, &json!([]), messages)
    );
}

#[test]
fn an_unreadable_team_that_no_backup_has_is_dropped_only_with_consent() {
    let lab = Lab::new();
    let broken = lab.ok(&["run", "--name", "broken", "--orchestrator", "owner", "--detach"]);
    lab.ok(&["run", "--name", "crew", "--orchestrator", "owner", "--detach"]);
    lab.ok(&["daemon", "stop"]);
    replace_row(&lab, &broken, "plan", b"\x07");
    fs::remove_dir_all(lab.home.join("backups")).unwrap();
    has(lab.refused("needs_confirmation", &["store", "restore"]), &["No backup has it"]);
    lab.ok(&["store", "restore", "--yes"]);
    assert_eq!((lab.team()["name"].take(), lab.ok(&["status"])["parked"].take()), (json!("crew"), json!([])));
}

#[test]
fn an_unreadable_event_is_dropped_and_nothing_else_is_lost() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let logged = lab.events("").len();
    lab.ok(&["daemon", "stop"]);
    let database = redb::Database::open(store(&lab)).unwrap();
    let write = database.begin_write().unwrap();
    write.open_table(redb::TableDefinition::<u64, &[u8]>::new("events")).unwrap().insert(2, &b"\x01{"[..]).unwrap();
    write.commit().unwrap();
    drop(database);
    has(lab.refused("store_failed", &["events"]), &["store check"]);
    has(lab.words(&["store", "restore"]), &["Dropped 1 unreadable row"]);
    assert_eq!((lab.events("").len(), list(&lab.ok(&["events", "--team", "crew"])).len()), (logged - 1, logged - 1));
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_costs_no_backup_and_leaves_no_half_of_one() {
    let lab = Lab::new();
    let disk = SmallDisk::mount(&lab);
    lab.configure("");
    lab.lead(&["a"]);
    lab.ok(&["daemon", "restart"]);
    let files = || lab.home.join("backups").read_dir().unwrap().map(|file| file.unwrap().path()).collect::<Vec<_>>();
    let before = files();
    disk.fill();
    fs::File::options()
        .write(true)
        .open(lab.home.join("ballast"))
        .and_then(|file| file.set_len(file.metadata()?.len() - (1 << 20)))
        .unwrap();
    lab.ok(&["send", "owner", "hello"]);
    until("a backup fails", || lab.read(lab.home.join("daemon.log")).contains("cannot be backed up").then_some(()));
    assert_eq!(files(), before);
    disk.clear();
    lab.ok(&["daemon", "stop"]);
    fs::write(store(&lab), "").unwrap();
    lab.ok(&["store", "restore"]);
    assert_eq!(lab.inbox("message").len(), 1);
}
