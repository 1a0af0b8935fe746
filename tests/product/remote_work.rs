//! What runs on a peer besides the agent, and what travels with a lane.

use nix::sys::signal::Signal;

use crate::lab::{Lab, assert_no_setback, has, peer::Machines, red, signal, text, until};

fn runs(lab: &Lab, name: &str) -> usize {
    std::fs::read_to_string(lab.root.join(name)).unwrap_or_default().lines().count()
}

#[test]
fn setup_and_gates_run_on_the_peer_once_and_their_leftovers_never_land() {
    let machines = Machines::linked("setup = 'echo >>\"$LAB/setups\"; echo made >generated'");
    let Machines { home, far } = &machines;
    far.write("owner/.gitconfig", "[safe]\nbareRepository = explicit\n");
    far.script("a", r#"ls >"$LAB/seen$TURN"; case $TURN in 1) commit other;; *) commit a.txt;; esac; finish"#);
    let test = r#"echo >>"$LAB/tests"; echo x >report; test -f a.txt || exit 1; : >"$LAB/marks/gate"; until [ -e "$LAB/marks/go" ]; do sleep 0.05; done"#;
    home.lead(&[&format!("a\npeer = 'far'\ntest = '''{test}'''")]);
    home.ok(&["task", "dispatch", "a"]);
    far.await_mark("gate");
    has(far.words(&["status"]), &["Guests", "worker-1 of Team crew on home", "script"]);
    assert_eq!(home.ok(&["peer", "status", "far"])["guests"][0]["task"], "a");

    // The command goes on while the link is down, and is not run again.
    machines.cut();
    far.mark("go");
    machines.mend();
    let task = home.await_status("a", "in_review");
    assert_eq!(red(&task), [""; 0]);
    // Twice red, once green, and once on the old code in a checkout of its own.
    assert_eq!([runs(far, "setups"), runs(far, "tests"), runs(home, "setups"), runs(home, "tests")], [2, 4, 0, 0]);
    assert_eq!(far.read("seen2"), "README\ngenerated\nother\n");

    home.mark("go");
    home.ok(&["task", "accept", "a"]);
    home.ok(&["task", "land"]);
    assert_eq!(
        (runs(home, "tests"), home.git(&["ls-tree", "--name-only", "main"])),
        (1, "README\na.txt\nother".into())
    );
}

#[test]
fn a_gate_that_a_killed_daemon_left_running_is_ended_and_its_files_are_not_taken_for_work() {
    let machines = Machines::linked("");
    let Machines { home, far } = &machines;
    let test = r#"test -f a.txt; echo x >report; mkdir "$LAB/marks/once" && exec sleep 600; true"#;
    home.lead(&[&format!("a\npeer = 'far'\ntest = '''{test}'''")]);
    home.ok(&["task", "dispatch", "a"]);
    far.await_mark("once");
    signal(&home.daemon(), Signal::SIGKILL);
    until("it is in review", || (home.ask(None, &["task", "show", "a"], "").1["status"] == "in_review").then_some(()));
    assert_eq!((far.turns("a"), red(&home.task("a"))), (1, Vec::new()));
    assert!(
        !home.lane("a").join("report").exists()
            && far.processes().iter().all(|(_, command)| !command.contains("sleep 600"))
    );
}

#[test]
fn a_tool_that_the_peer_lacks_is_not_the_workers_fault_and_gates_can_stay_at_home() {
    let machines = Machines::linked("");
    let Machines { home, far } = &machines;
    std::os::unix::fs::symlink("/bin/ls", home.root.join("tools/only-here")).unwrap();
    home.lead(&["a\npeer = 'far'\ntest = 'only-here a.txt'"]);
    home.ok(&["task", "dispatch", "a"]);
    home.await_holdup("a", "environment");
    has(home.notice_text("only-here"), &["on far, only-here is not installed"]);
    home.configure("gates_at_home = true");
    home.ok(&["config", "reload"]);
    home.await_status("a", "in_review");
    assert_eq!(far.turns("a"), 1);
}

#[test]
fn a_remote_workers_shells_and_servers_run_beside_it_and_end_with_it() {
    let machines = Machines::linked("");
    let Machines { home, far } = &machines;
    far.script("a", r#"case $TURN in
        1) mkdir inner; cd inner; export SHELL=/bin/bash; nightcrew shell open sh --timeout 1s; nightcrew shell open web
           nightcrew shell run sh --wait 'echo "$LAB ${PWD##*/}"' >"$LAB/ran"; nightcrew shell run sh --wait 'sleep 500' >"$LAB/hung" 2>&1
           nightcrew shell serve web ': >"$LAB/up"; sleep 501' --health 'test -e "$LAB/up"';;
        *) commit a.txt; finish;;
    esac"#);
    home.rule(&["a\npeer = 'far'"]);
    home.await_event("plan_completed", 1);
    has(far.read("ran"), &[&format!("{} inner", far.root.display())]);
    has(far.read("hung"), &["timed out"]);
    home.await_event("server_ready", 1);
    until("the peer keeps nothing", || {
        (machines.copies().is_empty() && far.processes().iter().all(|(_, command)| !command.contains("sleep 50")))
            .then_some(())
    });
}

#[test]
fn included_files_and_submodules_reach_the_peer_and_a_commit_in_one_comes_home() {
    let machines = Machines::linked("");
    let Machines { home, far } = &machines;
    let library = Lab::new();
    library.commit("part", "library\n");
    home.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        library.repo.to_str().unwrap(),
        "vendor/lib",
    ]);
    home.commit(".worktreeinclude", ".env\n");
    home.write(home.repo.join(".git/info/exclude"), ".env\n");
    home.write(home.repo.join(".env"), "KEY=1\n");
    far.script("b", "cd vendor/lib; git -c user.name=W -c user.email=w@example.invalid commit -q --allow-empty -m inner; cd ../..; commit b.txt; nightcrew report blocked --summary stop");
    home.lead(&[
        "a\npeer = 'far'\ntest = 'grep KEY .env && grep library vendor/lib/part && test -f a.txt'",
        "b\npeer = 'far'",
    ]);
    home.work_and_accept(&["a"]);
    home.ok(&["task", "land"]);
    assert_eq!(home.git(&["ls-tree", "--name-only", "main"]), ".gitmodules\n.worktreeinclude\nREADME\na.txt\nvendor");
    assert_no_setback(far, &["a"]);

    home.ok(&["task", "dispatch", "b"]);
    let inner = text(&home.await_status("b", "blocked")["lane"]["path"]).to_owned() + "/vendor/lib";
    until("the commit is home", || (home.git(&["-C", &inner, "log", "-1", "--format=%s"]) == "inner").then_some(()));
}

#[test]
#[ignore = "needs Git LFS, which .ci/run installs"]
fn large_files_go_both_ways_and_only_once() {
    let machines = Machines::linked("");
    let Machines { home, far } = &machines;
    home.git(&["lfs", "install", "--local"]);
    home.commit(".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n");
    home.commit("old.bin", "old content\n");
    far.script("a", "commit new.bin draft; cat old.bin old.bin >new.bin; commit a.txt; finish");
    far.script("b", r#"find "$(git rev-parse --git-common-dir)/lfs/objects" -type f -newer "$LAB/between" >"$LAB/sent again"; cp new.bin b.txt; commit end; finish"#);
    home.lead(&["a\npeer = 'far'\ntest = 'grep content new.bin'", "b\npeer = 'far'"]);
    for id in ["a", "b"] {
        far.write("between", "");
        home.work_and_accept(&[id]);
        home.ok(&["task", "land"]);
    }
    has(home.git(&["show", "main:new.bin"]), &["oid sha256:"]);
    assert_eq!(
        [home.read(home.repo.join("new.bin")), home.read(home.repo.join("b.txt"))],
        ["old content\nold content\n"; 2]
    );
    assert_eq!((far.read("sent again"), home.git(&["lfs", "ls-files", "--all"]).lines().count()), (String::new(), 3));
    assert_eq!(nightcrew_workers::parcel::large_files_in(&home.repo.join(".git/lfs/objects")).len(), 3);
}
