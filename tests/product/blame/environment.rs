//! Failures that come from the machine or from `setup`: busy ports, missing programs and missing dependencies.

use std::{fs, net::TcpListener};

use crate::lab::{BINARY, Lab, assert_no_setback, has, list, peer::Machines, red, text, until};

/// `mkdir` stands in for a port: only one test can have it. All four try at once, and the first keeps it until the
/// other three have found it taken.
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
        Machines::unlinked("setup = 'until [ -e \"$LAB/marks/go\" ]; do sleep 0.02; done'\n[retries]\nrestart = 0");
    let Machines { home, far } = &machines;
    far.configure("max_agents = 1");
    far.mark("go");
    home.ok(&["peer", "add", "far", "--command", &far.serve_command("full", "home")]);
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
