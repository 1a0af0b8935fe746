//! A store that is damaged, too new, or out of room.

use std::fs;

use serde_json::json;

use crate::lab::{Lab, has, list, text, until};

const ROWS: redb::TableDefinition<&str, &[u8]> = redb::TableDefinition::new("rows");

/// For a store that no daemon has open. Returns what the row held.
pub fn replace_row(lab: &Lab, team: &serde_json::Value, row: &str, bytes: &[u8]) -> Vec<u8> {
    let database = redb::Database::open(lab.home.join("store.redb")).unwrap();
    let (write, key) = (database.begin_write().unwrap(), format!("{}/{row}", text(&team["id"])));
    let old = write.open_table(ROWS).unwrap().insert(key.as_str(), bytes).unwrap().unwrap().value().to_vec();
    write.commit().unwrap();
    old
}

#[test]
fn a_team_whose_record_cannot_be_read_is_parked_and_listed_while_the_others_run() {
    let lab = Lab::new();
    let broken = lab.ok(&["run", "--name", "broken", "--orchestrator", "owner", "--detach"]);
    lab.ok(&["daemon", "stop"]);
    replace_row(&lab, &broken, "plan", b"\x01{\"goal\":");

    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    assert_eq!(lab.ok(&["status"])["parked"][0]["name"], "broken");
    for command in [&["status"][..], &["notice", "list"], &["why"]] {
        has(lab.words(command), &["Team broken is parked", "row plan"]);
    }
    lab.refused("team_unreadable", &["plan", "show", "--team", "broken"]);
    lab.refused("name_taken", &["run", "x", "--name", "broken"]);
}

#[test]
fn finished_tasks_are_read_only_when_asked_for_so_a_damaged_one_stops_nothing_else() {
    let lab = Lab::new();
    let ids: Vec<String> = (0..=50).map(|number| format!("t{number}")).collect();
    lab.lead(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    ids.iter().for_each(|id| _ = lab.ok(&["task", "complete", id, "--note", "not needed"]));
    lab.ok(&["daemon", "restart"]);
    let team = lab.team();
    assert_eq!((&team["plan"]["state"], list(&team["plan"]["tasks"]).len()), (&json!("complete"), 51));
    lab.ok(&["task", "edit", "t7", "--test", "corrected"]);
    lab.ok(&["daemon", "restart"]);
    assert_eq!(lab.task("t7")["spec"]["test"], "corrected");

    lab.ok(&["daemon", "stop"]);
    replace_row(&lab, &team, "~task/t3", b"\x01{");
    has(lab.words(&["doctor"]), &["row ~task/t3"]);
    has(lab.words(&["status"]), &["All 51 are finished: `nightcrew plan show --team crew`"]);
    lab.ok(&["send", "owner", "hello"]);
    has(lab.refused("store_failed", &["plan", "show"]), &["row ~task/t3"]);
    has(lab.refused("store_failed", &["task", "add", "new", "--run", "true"]), &["row ~task/t3"]);
    lab.ok(&["team", "close", "--yes"]);
}

#[test]
fn a_damaged_archived_row_under_an_active_plan_parks_only_its_team_which_goes_on_once_it_is_mended() {
    let lab = Lab::new();
    lab.lead(&["a", "b"]);
    lab.ok(&["task", "edit", "b", "--needs", "a"]);
    lab.ok(&["task", "complete", "a", "--note", "not needed"]);
    let team = lab.team();
    lab.ok(&["run", "--name", "other", "--orchestrator", "owner", "--detach"]);
    lab.ok(&["daemon", "stop"]);
    let whole = replace_row(&lab, &team, "~task/a", b"\x01{");

    let parked = until("the Team is parked", || list(&lab.ok(&["status"])["parked"]).first().cloned());
    assert_eq!(parked["name"], "crew");
    for command in [&["status"][..], &["notice", "list"], &["why"]] {
        has(lab.words(command), &["Team crew is parked", "row ~task/a"]);
    }
    has(lab.refused("store_failed", &["task", "dispatch", "b", "--team", "crew"]), &["row ~task/a"]);
    lab.ok(&["send", "owner", "hello", "--team", "other"]);

    lab.ok(&["daemon", "stop"]);
    replace_row(&lab, &team, "~task/a", &whole);
    lab.ok(&["task", "dispatch", "b", "--team", "crew"]);
    assert!(list(&lab.ok(&["status"])["parked"]).is_empty());
}

#[test]
fn a_team_is_parked_no_longer_if_a_request_is_the_first_thing_that_the_store_takes_again() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let is_parked = || !list(&lab.ok(&["status"])["parked"]).is_empty();
    let fault = lab.write(lab.home.join("faults/store"), "");
    lab.refused("store_failed", &["send", "owner", "lost"]);
    until("the Team is parked", || is_parked().then_some(()));

    fs::remove_file(fault).unwrap();
    lab.ok(&["send", "owner", "taken"]);
    until("the Team goes on", || (!is_parked()).then_some(()));
}

#[test]
fn a_store_from_a_newer_version_is_refused_and_left_untouched() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.ok(&["daemon", "stop"]);
    lab.write(lab.home.join("store.format"), "2");
    let before = fs::read(lab.home.join("store.redb")).unwrap();
    has(lab.refused("version_mismatch", &["status"]), &["format 2, from a newer nightcrew"]);
    assert!(fs::read(lab.home.join("store.redb")).unwrap() == before);
}

#[test]
fn a_store_that_is_no_database_is_refused_and_left_untouched() {
    let lab = Lab::new();
    let store = lab.write(lab.home.join("store.redb"), "not a database ".repeat(1000));
    lab.refused("store_failed", &["status"]);
    assert_eq!(lab.read(store), "not a database ".repeat(1000));
}

#[test]
fn low_disk_stops_dispatch_with_one_notice() {
    let lab = Lab::with("min_free_disk_mb = 999999999999");
    lab.lead(&["a"]);
    (0..2).for_each(|_| has(lab.refused("low_disk", &["task", "dispatch", "a"]), &["min_free_disk_mb"]));
    assert_eq!((lab.events("notice_raised").len(), lab.task("a")["attempts"].take()), (1, json!(0)));
}

/// A small file system over the state folder.
pub struct SmallDisk<'a>(&'a Lab, std::path::PathBuf);

impl<'a> SmallDisk<'a> {
    pub fn mount(lab: &'a Lab) -> Self {
        Self::mount_at(lab, lab.home.clone())
    }

    fn mount_at(lab: &'a Lab, folder: std::path::PathBuf) -> Self {
        assert!(
            std::env::var_os("NIGHTCREW_TEST_MOUNTS").is_some(),
            "this test mounts a file system, and needs a namespace of its own"
        );
        assert!(
            lab.command("mount", &["-t", "tmpfs", "-o", "size=48m", "tmpfs", folder.to_str().unwrap()])
                .status()
                .unwrap()
                .success()
        );
        Self(lab, folder)
    }

    pub fn fill(&self) {
        assert!(fs::write(self.1.join("ballast"), vec![1; 48 << 20]).is_err());
    }

    pub fn clear(&self) {
        fs::remove_file(self.1.join("ballast")).unwrap();
    }
}

impl Drop for SmallDisk<'_> {
    fn drop(&mut self) {
        self.0.output(&["daemon", "stop", "--all"]);
        self.0.command("umount", &["--lazy", self.1.to_str().unwrap()]).status().unwrap();
    }
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_refuses_writes_loses_nothing_that_was_acknowledged_and_recovers() {
    let lab = Lab::new();
    let disk = SmallDisk::mount(&lab);
    lab.configure("min_free_disk_mb = 5");
    lab.script("a", "commit a.txt; mark committed; await go; finish && mark reported; await end");
    lab.lead(&["a", "b"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("committed");
    let daemon = lab.daemon();

    disk.fill();
    let send = |number: usize| lab.ask(None, &["send", "owner", "-"], &format!("{number} {}", "x".repeat(200_000))).1;
    let acknowledged = (0..200).take_while(|number| send(*number)["error"]["code"] != "store_failed").count();
    assert!(acknowledged < 200);
    assert_eq!(lab.task("a")["status"], "in_progress", "reading still works");
    lab.mark("go");
    lab.await_mark("reported");
    disk.clear();
    lab.mark("end");

    assert_eq!(lab.await_status("a", "in_review")["detail"], "checks are green");
    assert_eq!((lab.inbox("message").len(), lab.inbox("report").len(), lab.daemon()), (acknowledged, 1, daemon));
    until("dispatch works again", || (lab.ask(None, &["task", "dispatch", "b"], "").0 == 0).then_some(()));
    lab.await_status("b", "in_review");
    assert!(lab.notices().is_empty() && list(&lab.ok(&["status"])["parked"]).is_empty());
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_message_for_which_the_disk_has_no_room_waits_and_costs_no_agent() {
    let lab = Lab::new();

    // Only the holders' files are on the small disk, so that the store can take the message.
    let launches = lab.home.join("launches");
    fs::create_dir(&launches).unwrap();
    let disk = SmallDisk::mount_at(&lab, launches);
    lab.ok(&["run", "Goal", "--name", "crew", "--detach"]);
    lab.turn("orchestrator", 1);
    lab.await_rest("orchestrator");

    disk.fill();
    assert_eq!(lab.ask(None, &["send", "orchestrator", "-"], &"word ".repeat(4000)).0, 0);
    let message = lab.home.join("launches").join(text(&lab.tab("orchestrator")["launch"])).join("scratch/message");
    until("the write is cut off", || fs::read_to_string(&message).ok().filter(|text| text.contains("word")));
    disk.clear();
    has(lab.turn("orchestrator", 2), &["word ".repeat(4000).trim()]);
    assert_eq!((lab.events("tab_lost").len(), lab.events("tab_launched").len()), (0, 1));
}
