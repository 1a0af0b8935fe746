//! A Worker is blamed only for its own work.

use std::{fs, net::TcpListener};

use serde_json::json;

use crate::lab::{BINARY, Lab, has, list, peer::Machines, red, text, until};

/// Passes only while `library` is sound.
fn using_the_library(id: &str) -> String {
    format!("{id}\ntest = 'test -f {id}.txt && grep -q sound library'")
}

fn with_library(config: &str) -> Lab {
    let lab = Lab::with(config);
    lab.commit("library", "sound\n");
    lab
}

#[track_caller]
fn assert_no_setback(lab: &Lab, ids: &[&str]) {
    assert_eq!(ids.iter().map(|id| lab.turns(id)).collect::<Vec<_>>(), vec![1; ids.len()]);
    assert_eq!([lab.events("task_corrected"), lab.events("task_bounced")].concat(), Vec::<serde_json::Value>::new());
}

#[test]
fn tasks_wait_for_a_destination_that_the_owner_broke_and_one_that_mends_it_lands() {
    for config in ["", "check = 'grep -q sound library'"] {
        let lab = with_library(config);
        ["a", "b"].iter().for_each(|id| lab.script(id, &format!("await broken; commit {id}.txt; finish")));
        lab.rule(&[&using_the_library("a"), &using_the_library("b")]);
        ["a", "b"].iter().for_each(|id| drop(lab.turn(id, 1)));
        lab.commit("library", "rotten\n");
        lab.mark("broken");
        ["a", "b"].iter().for_each(|id| drop(lab.await_holdup(id, "destination")));
        has(text(&lab.await_notice()["text"]), &["The destination main is red", "Owner writes library", "a, b"]);
        has(lab.words(&["why"]), &["is red on", "without the task's work"]);

        lab.script("mend", "[ $TURN = 1 ] && commit library 'still wrong' || commit library sound; finish");
        lab.ok(&["plan", "import", &lab.plan_file(&["mend\ntest = 'grep -q sound library'"])]);
        lab.await_event("plan_completed", 1);
        assert_eq!(lab.git(&["ls-files"]), "README\na.txt\nb.txt\nlibrary");
        assert_eq!((lab.turns("a"), lab.turns("b"), lab.turns("mend")), (1, 1, 2));
        assert_eq!((lab.events("notice_raised").len(), lab.notices().len()), (1, 0));
        has(lab.words(&["recap"]), &["held up by the destination"]);
    }
}

#[test]
fn a_lane_that_has_taken_in_the_destinations_fault_gets_the_mend_from_the_host() {
    let lab = with_library("max_workers = 2");
    lab.script("a", "await broken; git merge -q main; commit a.txt; finish");
    lab.lead(&[&using_the_library("a"), &using_the_library("b"), "c"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    lab.commit("library", "rotten\n");
    lab.mark("broken");
    lab.ok(&["task", "dispatch", "b"]);
    ["a", "b"].iter().for_each(|id| drop(lab.await_holdup(id, "destination")));
    lab.work_and_accept(&["c"]);

    lab.commit("library", "sound again\n");
    for id in ["a", "b"] {
        assert_eq!(red(&lab.await_status(id, "in_review")), [""; 0]);
    }
    assert_no_setback(&lab, &["a", "b"]);
    assert_eq!((lab.events("notice_raised").len(), lab.git(&["worktree", "list"]).lines().count()), (1, 4));
}

#[test]
fn a_worker_is_still_blamed_for_its_own_fault_beside_a_commit_of_the_owners() {
    let lab = with_library("");
    lab.script("a", "await moved; git merge -q main; [ $TURN = 1 ] && commit wrong.txt || commit a.txt; finish");
    lab.rule(&[&using_the_library("a")]);
    lab.turn("a", 1);
    lab.commit("harmless", "x");
    lab.mark("moved");
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.turns("a"), lab.events("notice_raised").len()), (2, 0));
}

#[test]
fn a_lane_follows_a_change_of_the_owners_that_passes_the_suite() {
    let lab = with_library("check = 'test -f library'");
    lab.script("a", "await moved; [ $TURN = 1 ] || git merge -q main; cp library a.txt; commit note $TURN; finish");
    lab.rule(&["a\ntest = 'cmp a.txt library'"]);
    lab.turn("a", 1);
    lab.commit("library", "renamed\n");
    lab.mark("moved");
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.turns("a"), lab.events("notice_raised").len()), (2, 0));
}

#[test]
fn the_owner_can_hand_a_task_that_is_held_up_back_to_its_worker() {
    let lab = with_library("");
    lab.script(
        "a",
        "await broken; [ $TURN = 1 ] || { git merge -q main; commit library sound; }; commit a.txt $TURN; finish",
    );
    lab.rule(&[&using_the_library("a")]);
    lab.turn("a", 1);
    lab.commit("library", "rotten\n");
    lab.mark("broken");
    lab.ok(&["notice", "answer", &lab.notice_about("is red"), "bounce"]);
    has(lab.turn("a", 2), &["bounce from owner", "git merge main"]);
    lab.await_event("plan_completed", 1);
}

/// `mkdir` stands in for a port: only one test can have it. All four try at once, and the first keeps it until the other
/// three have found it taken.
#[test]
fn tests_that_collide_are_run_again_alone_and_marked_flaky() {
    let lab = Lab::new();
    let script = "cd \"$LAB\"; echo >>started; until [ $(wc -l <started) -ge 4 ]; do sleep 0.02; done\n\
                  mkdir port || { echo taken >>collisions; exit 1; }\n\
                  until [ $(cat collisions | wc -l) -ge 3 ]; do sleep 0.02; done; rmdir port";
    lab.commit("listen.sh", script);
    let ids = ["a", "b", "c", "d"];
    let tasks = ids.map(|id| format!("{id}\ntest = 'test -f {id}.txt && sh listen.sh'"));
    lab.lead(&tasks.each_ref().map(String::as_str));
    lab.work_and_accept(&ids);
    lab.ok(&["task", "land"]);
    assert_no_setback(&lab, &ids);
    let reports = lab.inbox("report");
    assert_eq!(reports.iter().filter(|report| text(&report["text"]).contains("FLAKY")).count(), 3);
    assert_eq!(list(&lab.ok(&["recap"])["teams"][0]["flaky"]).len(), 3);
    has(lab.words(&["recap"]), &["Flaky tests", "sh listen.sh"]);
}

#[test]
fn each_lane_has_ports_of_its_own_which_its_agent_its_setup_and_its_gates_see() {
    let note = |who: &str| {
        format!("echo $NIGHTCREW_PORT_FIRST $NIGHTCREW_PORT_LAST >>\"$LAB/marks/$(basename \"$PWD\").{who}\"")
    };
    let lab = Lab::with(&format!("setup = '{}'", note("setup")));
    for id in ["a", "b"] {
        lab.script(id, &format!("{}; commit {id}.txt; finish", note("agent")));
    }
    lab.lead(&[&format!("a\ntest = '{}'", note("gate")), &format!("b\ntest = '{}'", note("gate"))]);
    lab.work_and_accept(&["a", "b"]);
    lab.ok(&["daemon", "restart"]);
    lab.ok(&["task", "land"]);
    let range = |name: &str| -> Vec<u16> {
        lab.read(format!("marks/{name}")).split_whitespace().map(|port| port.parse().unwrap()).collect()
    };
    for id in ["a", "b"] {
        assert_eq!(
            [range(&format!("{id}.setup")), range(&format!("{id}.gate"))],
            [(); 2].map(|()| range(&format!("{id}.agent")))
        );
    }
    let mut ranges = ["a.gate", "b.gate", "stage.gate"].map(range);
    ranges.sort();
    assert!(ranges.concat().is_sorted_by(|low, high| low < high), "{ranges:?}");
    lab.await_event("plan_completed", 1);
    assert_eq!(fs::read_dir(lab.home.join("slots")).unwrap().count(), 0);
}

#[test]
fn a_port_that_another_program_holds_is_the_environments_fault() {
    let (lab, server) = (Lab::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let probe = format!(
        "exec 3<>/dev/tcp/127.0.0.1/{} || exit 0; echo 'bind: Address already in use'; exit 1",
        server.local_addr().unwrap().port()
    );
    lab.commit("listen.sh", &format!("(\n{probe}\n) 2>/dev/null | grep use && exit 1; exit 0"));
    lab.rule(&["a\ntest = 'bash listen.sh'"]);
    let notice = lab.notice_about("a port that the command needs is in use");
    drop(server);
    lab.ok(&["notice", "answer", &notice, "retry"]);
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a"]);
}

const REGENERATE: &str = "ls *.txt >lock; git add -A; git commit -qm Lock; finish";

#[test]
fn six_tasks_that_regenerate_one_lock_file_all_land_and_each_resolves_one_conflict_at_most() {
    let lab = Lab::with("max_workers = 6\n[retries]\nbounce = 0");
    let ids = ["a", "b", "c", "d", "e", "f"];
    for id in ids {
        lab.script(id, &format!("await go; [ $TURN = 1 ] || git merge main; echo {id} >{id}.txt; {REGENERATE}"));
    }
    lab.rule(&ids);
    ids.iter().for_each(|id| drop(lab.turn(id, 1)));
    lab.mark("go");
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.read("my repo/lock"), ids.map(|id| format!("{id}.txt\n")).concat());
    assert_eq!((ids.iter().map(|id| lab.turns(id)).sum::<usize>(), lab.events("notice_raised").len()), (11, 0));
}

#[test]
fn a_slow_lane_that_lost_a_conflict_lands_before_later_lanes_that_change_its_files() {
    let lab = Lab::new();
    lab.script(
        "slow",
        &format!(
            "if [ $TURN = 1 ]; then await first; else git merge main; await resolved; fi; touch slow.txt; {REGENERATE}"
        ),
    );
    lab.script("quick", &format!("touch quick.txt; {REGENERATE}"));
    lab.script("later", &format!("[ $TURN = 1 ] || git merge main; await lost; touch later.txt; {REGENERATE}"));
    lab.script("apart", "await lost; commit apart.md; finish");
    lab.rule(&["slow", "quick", "later\nneeds = ['quick']", "apart\ntest = 'test -f apart.md'"]);
    lab.await_event("task_landed", 1);
    lab.mark("first");
    lab.turn("slow", 2);
    lab.mark("lost");
    until("it yields", || text(&lab.task("later")["detail"]).contains("lands after slow").then_some(()));
    lab.await_event("task_landed", 2);
    has(lab.words(&["why"]), &["lands after slow"]);
    lab.mark("resolved");
    lab.await_event("plan_completed", 1);
    let order: Vec<_> = lab.events("task_landed").iter().map(|event| event["task"].clone()).collect();
    assert_eq!(json!(order), json!(["quick", "apart", "slow", "later"]));
}

#[test]
fn a_worker_that_does_not_resolve_its_conflict_spends_its_bounces() {
    let lab = Lab::with("[retries]\nbounce = 1");
    lab.script("a", "await moved; commit README mine; commit a.txt $TURN; finish");
    lab.rule(&["a"]);
    lab.turn("a", 1);
    lab.commit("README", "the owner's");
    lab.mark("moved");
    lab.await_event("plan_failed", 1);
    assert_eq!(lab.turns("a"), 3, "its first turn, one free bounce and one that counts");
}

#[test]
fn removing_the_binary_costs_no_turn_and_is_told_by_a_notice_and_the_doctor() {
    let lab = Lab::new();
    let installed = lab.root.join("installed");
    let install = || assert!(lab.command("cp", &[BINARY, installed.to_str().unwrap()]).status().unwrap().success());
    install();
    assert!(lab.command(installed.to_str().unwrap(), &["daemon", "start"]).output().unwrap().status.success());
    lab.script("a", "await go; commit a.txt; finish");
    lab.script("b", "await back; commit b.txt; finish");
    lab.rule(&["a", "b\nneeds = ['a']"]);
    lab.turn("a", 1);
    fs::remove_file(&installed).unwrap();
    lab.mark("go");
    lab.turn("b", 1);
    has(text(&lab.await_notice()["text"]), &["installed has been removed", "Install nightcrew again"]);
    has(lab.words(&["doctor"]), &["PROBLEM  nightcrew", "installed has been removed"]);

    let daemon = lab.daemon();
    crate::lab::signal(&daemon, nix::sys::signal::Signal::SIGKILL);
    until("it is revived", || Some(lab.daemon()).filter(|pid| pid.is_number() && *pid != daemon));
    assert_eq!(lab.notices().len(), 1);
    install();
    until("the notice closes", || lab.notices().is_empty().then_some(()));
    lab.mark("back");
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a", "b"]);
    assert_eq!(lab.events("notice_raised").len(), 1);
}

#[test]
fn a_run_from_a_subfolder_tells_everyone_where_commands_run_and_blames_no_worker_for_a_test_that_does_not_know() {
    let lab = Lab::new();
    lab.commit("packages/api/t.sh", "test -f ../../a.txt");
    let plan = lab.plan_file(&["a\ntest = 'sh ./t.sh'"]);
    let start =
        lab.command(BINARY, &["run", "--detach", "--plan", &plan]).current_dir(lab.repo.join("packages/api")).output();
    has(String::from_utf8(start.unwrap().stdout).unwrap(), &["run at the top of the repository", "cd packages/api &&"]);
    has(lab.turn("orchestrator", 1), &["started this Team in the folder packages/api"]);
    let orchestrator = lab.token("orchestrator");
    let ask = |words: &[&str]| assert_eq!(lab.ask(Some(&orchestrator), words, "").0, 0);
    ask(&["plan", "approve"]);
    ask(&["task", "dispatch", "a"]);
    has(lab.turn("a", 1), &["started this Team in the folder packages/api"]);
    has(lab.turn("orchestrator", 2), &["its Worker is not at fault", "cd packages/api &&", "task edit"]);
    lab.notice_about("written for packages/api");
    ask(&["task", "edit", "a", "--test", "cd packages/api && sh ./t.sh"]);
    assert_eq!(red(&lab.await_status("a", "in_review")), [""; 0]);
    assert_no_setback(&lab, &["a"]);
    assert!(lab.notices().is_empty());
}

#[test]
fn a_lane_that_lacks_the_owners_dependencies_waits_for_a_setup() {
    let lab = Lab::new();
    lab.commit(".gitignore", "node_modules\n");
    lab.commit("test.sh", "PATH=$PWD/node_modules/.bin:$PATH; checker");
    lab.write("my repo/node_modules/.bin/checker", "");
    lab.rule(&["a\ntest = 'sh test.sh'", "b\ntest = 'checker-of-b --all'"]);
    has(text(&lab.await_holdup("a", "environment")["detail"]), &["checker is in the owner's node_modules"]);
    has(text(&lab.await_holdup("b", "environment")["detail"]), &["checker-of-b is not installed"]);
    assert_eq!(lab.notices().len(), 1);

    std::os::unix::fs::symlink("/bin/true", lab.root.join("tools/checker-of-b")).unwrap();
    lab.write(
        "my repo/nightcrew.toml",
        "setup = 'mkdir -p node_modules/.bin && ln -sf /bin/true node_modules/.bin/checker'",
    );
    lab.ok(&["config", "reload"]);
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a", "b"]);
}

#[test]
fn a_setup_that_fails_raises_one_notice_and_its_tasks_go_on_when_it_is_mended() {
    for seat in ["rules", "owner"] {
        let lab = Lab::with("setup = 'sh setup.sh'");
        lab.commit("setup.sh", "echo the registry is down; false");
        if seat == "rules" {
            lab.rule(&["a", "b"]);
        } else {
            lab.lead(&["a", "b"]);
            ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
        }
        ["a", "b"].iter().for_each(|id| assert_eq!(lab.await_holdup(id, "environment")["status"], "blocked"));
        has(text(&lab.await_notice()["text"]), &["the registry is down", "a, b"]);
        lab.commit("setup.sh", "true");
        lab.await_event("task_submitted", 2);
        assert_no_setback(&lab, &["a", "b"]);
        assert_eq!((lab.events("notice_raised").len(), lab.notices().len()), (1, 0));
    }
}

#[test]
fn a_lane_is_set_up_again_when_its_manifest_changes_and_a_worker_that_breaks_setup_is_told() {
    let lab = Lab::with("setup_inputs = ['schema/*']\nsetup = 'sh install.sh'");
    lab.commit(".gitignore", "installed\n");
    lab.commit(
        "install.sh",
        "basename \"$PWD\" >>\"$LAB/setups\"; cat app/package.json schema/* >installed; ! grep broken installed",
    );
    lab.commit("app/package.json", "{}");
    lab.script("a", "[ $TURN = 1 ] && commit app/package.json broken || commit app/package.json leftpad; finish");
    lab.script("b", "mkdir schema; commit schema/user; finish");
    lab.lead(&["a\ntest = 'grep leftpad installed'", "b\ntest = 'grep schema/user installed'", "c"]);
    lab.work_and_accept(&["a", "b", "c"]);
    has(lab.turn("a", 2), &["the setup command (sh install.sh) failed", "broken"]);
    lab.ok(&["task", "land"]);
    let setups = |name: &str| lab.read("setups").lines().filter(|line| *line == name).count();
    assert_eq!((setups("b"), setups("c"), lab.turns("b"), lab.events("notice_raised").len()), (2, 1, 1, 0));
}

#[test]
fn a_worker_waits_for_a_peer_whose_last_seat_another_team_took() {
    let machines =
        Machines::apart("setup = 'until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done'\n[retries]\nrestart = 0");
    let Machines { home, far } = &machines;
    far.configure("max_agents = 1");
    far.mark("go");
    home.ok(&["peer", "add", "far", "--command", &far.door("full", "home")]);
    home.await_link(true);
    for id in ["a", "b"] {
        far.script(id, &format!("await finish; commit {id}.txt; finish"));
        let plan = home.plan_file(&[&format!("{id}\npeer = 'far'")]);
        home.ok(&["run", "--name", id, "--orchestrator", "rules", "--detach", "--plan", &plan]);
    }
    home.await_event("task_dispatched", 2);
    home.mark("go");
    until("one waits", || home.words(&["why"]).contains("waits for room on its peer").then_some(()));
    far.mark("finish");
    home.await_event("plan_completed", 2);
    assert_eq!([home.events("tab_lost"), home.events("notice_raised")].concat(), Vec::<serde_json::Value>::new());
    assert_eq!((far.turns("a"), far.turns("b")), (1, 1));
}

#[test]
fn a_destination_that_is_broken_before_the_first_dispatch_holds_up_a_task_that_was_planned_before() {
    let lab = with_library("");
    lab.lead(&[&using_the_library("a")]);
    lab.commit("library", "rotten\n");
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_holdup("a", "destination");
    assert_no_setback(&lab, &["a"]);
}

#[test]
fn a_git_that_is_gone_for_a_while_is_the_hosts_fault() {
    let mut lab = Lab::new();
    lab.env.insert("PATH".into(), lab.root.join("tools").display().to_string());
    for tool in ["sh", "ls", "grep", "cat", "mv"] {
        std::os::unix::fs::symlink(which::which(tool).unwrap(), lab.root.join("tools").join(tool)).unwrap();
    }
    lab.script("a", "commit a.txt; mv \"$LAB/tools/git\" \"$LAB/git\"; finish");
    lab.rule(&["a"]);
    let notice = lab.notice_about("git could not be started");
    assert_eq!(lab.task("a")["held_up_by"], "host");
    fs::rename(lab.root.join("git"), lab.root.join("tools/git")).unwrap();
    lab.ok(&["notice", "answer", &notice, "retry"]);
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a"]);
}

#[test]
fn a_worker_that_drops_a_dependency_is_blamed_for_the_program_that_is_missing() {
    let lab = Lab::with(
        "setup = 'rm -rf deps; mkdir deps; for name in $(cat requirements.txt); do ln -s /bin/true deps/$name; done'",
    );
    lab.commit(".gitignore", "deps\n");
    lab.commit("requirements.txt", "checker");
    lab.script("a", "[ $TURN = 1 ] || await never; commit requirements.txt other; finish");
    lab.rule(&["a\ntest = 'PATH=deps checker'"]);
    has(lab.turn("a", 2), &["checker: not found"]);
}

#[test]
fn a_symptom_that_the_work_could_cause_counts_for_the_environment_only_if_the_destination_has_it_too() {
    let lab = Lab::with("max_workers = 8");
    lab.commit(".gitignore", "dist\ndata\n");
    lab.commit("build.sh", "mkdir -p dist; echo true >dist/cli.sh");
    lab.commit("generate.sh", "protoc9 schema");
    ["dist/cli.sh", "data/rows.csv"].iter().for_each(|file| drop(lab.write(lab.repo.join(file), "")));
    let once = |work: &str| format!("[ $TURN = 1 ] || await never; {work}; finish");
    lab.script("build", &once("commit build.sh true"));
    lab.script("bind", &once("commit twice.sh 'echo Address already in use; false'"));
    lab.rule(&[
        "build\ntest = 'sh build.sh && sh dist/cli.sh'",
        "bind\ntest = 'sh twice.sh'",
        "program\ntest = 'sh generate.sh'",
        "file\ntest = 'cat data/rows.csv'",
    ]);
    ["build", "bind"].iter().for_each(|id| has(lab.turn(id, 2), &["did not pass"]));
    ["program", "file"].iter().for_each(|id| drop(lab.await_holdup(id, "environment")));
    has(text(&lab.await_notice()["text"]), &["protoc9 is not installed", "git ignores data/rows.csv"]);
}

#[test]
fn the_owners_break_is_found_behind_a_landing_and_behind_a_conflict_that_the_worker_resolved() {
    let lab = with_library("");
    lab.script("first", "await broken; commit first.txt; finish");
    lab.script("a", "commit README mine; await broken; git merge main; commit README both; commit a.txt; finish");
    lab.rule(&["first", &using_the_library("a"), &format!("{}\nneeds = ['first']", using_the_library("b"))]);
    ["first", "a"].iter().for_each(|id| drop(lab.turn(id, 1)));
    lab.write("my repo/README", "the owner's");
    lab.git(&["add", "README"]);
    lab.commit("library", "rotten\n");
    lab.mark("broken");
    ["a", "b"].iter().for_each(|id| drop(lab.await_holdup(id, "destination")));
    assert_no_setback(&lab, &["a", "b"]);
}

#[test]
fn a_red_test_waits_with_a_wave_that_has_found_the_destination_red() {
    let lab = with_library("check = 'grep -q sound library'");
    lab.commit("library", "rotten\n");
    lab.script("b", "await known; commit b.txt; finish");
    lab.rule(&["a", &using_the_library("b")]);
    lab.await_holdup("a", "destination");
    lab.mark("known");
    lab.await_holdup("b", "destination");
    lab.commit("library", "sound\n");
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a", "b"]);
}

#[test]
fn a_commit_that_the_owner_took_off_the_destination_does_not_come_back_with_a_lane() {
    // With the second, the dropped commit also makes the lane's test red.
    for (file, text_in_it) in [("secret", "key"), ("library", "rotten")] {
        let lab = with_library("");
        lab.commit(file, text_in_it);
        lab.script(
            "a",
            "if [ $TURN = 1 ]; then await dropped; commit a.txt; else git rebase -q --onto main HEAD~1; fi; finish",
        );
        lab.rule(&[&using_the_library("a")]);
        lab.turn("a", 1);
        lab.git(&["reset", "-q", "--hard", "HEAD~1"]);
        lab.mark("dropped");
        lab.await_holdup("a", "destination");
        let notice = lab.await_notice();
        has(text(&notice["text"]), &["main was rewritten", &format!("Owner writes {file}")]);
        assert_no_setback(&lab, &["a"]);
        lab.ok(&["notice", "answer", text(&notice["id"]), "bounce"]);
        has(lab.turn("a", 2), &["Rebase your own commits", &format!("Owner writes {file}")]);
        lab.await_event("plan_completed", 1);
        assert_eq!(
            (lab.git(&["ls-files"]), lab.git(&["show", "main:library"])),
            ("README\na.txt\nlibrary".into(), "sound".into())
        );
    }
}

#[test]
fn a_destination_whose_commits_were_only_reworded_holds_nothing_up() {
    let lab = with_library("");
    lab.script("a", "await reworded; commit a.txt; finish");
    lab.rule(&[&using_the_library("a")]);
    lab.turn("a", 1);
    lab.git(&["commit", "-q", "--amend", "-m", "Other words"]);
    lab.mark("reworded");
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a"]);
}

#[test]
fn a_lane_that_removes_a_program_of_the_repository_answers_for_it() {
    let lab = Lab::with("path = ['.']\ncheck = 'tool'");
    lab.commit("tool", "#!/bin/sh\n");
    lab.git(&["update-index", "--chmod=+x", "tool"]);
    lab.git(&["commit", "-q", "-m", "Make it a program"]);
    lab.git(&["checkout", "--", "tool"]);
    lab.script("a", "[ $TURN = 1 ] || await never; git rm -q tool; commit a.txt; finish");
    lab.rule(&["a"]);
    has(lab.turn("a", 2), &["whole suite passes on main"]);
}
