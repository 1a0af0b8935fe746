//! Workers on a peer.

use std::{fs, net::TcpStream, process::Stdio};

use nix::sys::signal::Signal;

use crate::lab::{Lab, has, list, peer::Machines, red, signal, text, until};

fn kill_daemon(lab: &Lab) {
    let pid = lab.daemon();
    signal(&pid, Signal::SIGKILL);
    until("the daemon is revived", || Some(lab.daemon()).filter(|new| new.is_number() && *new != pid));
}

/// `b` runs on the peer and `c` after it, with the work of `a`, which is local.
fn a_plan_lands_through_a_cut_and_two_crashes(machines: &Machines) {
    let Machines { home, far } = machines;
    far.script("b", "commit first; mark begun; await go; commit b.txt; finish; mark reported");
    far.script("c", "cat a.txt b.txt >both && commit c.txt; finish");
    let plan = home.plan_file(&["a", "b\npeer = 'far'", "c\npeer = 'any'\nneeds = ['a', 'b']"]);
    home.ok(&["run", "--plan", &plan, "--orchestrator", "rules", "--detach"]);
    far.await_mark("begun");
    let worker = text(&home.task("b")["worker"]).to_owned();
    home.await_work(&worker);

    machines.cut();
    until("the tab is cut off", || (home.tab(&worker)["reachable"] == false).then_some(()));
    has(home.words(&["status"]), &["unreachable"]);
    has(home.refused("peer_unreachable", &["team", "close", "--force", "--yes"]), &["far"]);
    kill_daemon(far);
    far.mark("go");
    far.await_mark("reported");
    kill_daemon(home);
    assert_eq!(home.task("b")["status"], "in_progress");
    machines.mend();

    home.await_event("plan_completed", 1);
    assert_eq!(home.git(&["show", "main:both"]), "turn 1\nb.txt");
    assert_eq!(home.git(&["log", "--format=%an", "-1", "main", "--", "first"]), "Owner");
    assert_eq!([home.turns("a"), far.turns("b"), far.turns("c"), home.turns("b")], [1, 1, 1, 0]);
    assert_eq!(["task_submitted", "task_landed", "worker_lost"].map(|kind| home.events(kind).len()), [3, 3, 0]);
    until("the peer keeps no lane", || machines.copies().is_empty().then_some(()));
}

#[test]
fn a_plan_lands_over_a_pipe_that_is_cut_while_each_daemon_is_killed() {
    a_plan_lands_through_a_cut_and_two_crashes(&Machines::linked(""));
}

#[test]
#[ignore = "needs sshd, and the network and mounts of .ci/isolated"]
fn a_plan_lands_over_a_real_sshd_that_is_cut_while_each_daemon_is_killed() {
    let mut machines = Machines::unlinked("");
    let keys = tempfile::tempdir().unwrap();
    let at = |name: &str| keys.path().join(name).display().to_string();
    let run = |program: &str, arguments: &[&str]| {
        assert!(std::process::Command::new(program).args(arguments).status().unwrap().success(), "{program}")
    };
    ["host", "user"].iter().for_each(|key| run("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", &at(key)]));
    let public = |key: &str| fs::read_to_string(at(&format!("{key}.pub"))).unwrap();
    let port = crate::lab::free_port();
    let forced = format!(
        "restrict,command=\"printf Welcome; exec {}\" {}",
        machines.far.serve_command("full", "home"),
        public("user")
    );
    let files = [
        ("authorized", forced),
        ("known", format!("[127.0.0.1]:{port} {}", public("host"))),
        (
            "ssh",
            format!(
                "Host far\nHostName 127.0.0.1\nPort {port}\nRemoteCommand tmux attach\nRequestTTY force\nUserKnownHostsFile {}\n",
                at("known")
            ),
        ),
        (
            "sshd",
            format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {}\nAuthorizedKeysFile {}\nStrictModes no\nPidFile none\nPermitUserRC no\nPasswordAuthentication no\n",
                at("host"),
                at("authorized")
            ),
        ),
    ];
    files.iter().for_each(|(name, content)| fs::write(at(name), content).unwrap());
    // ssh reads the account's own configuration whatever HOME is, so it is given another.
    let wrapper = machines.home.write("ssh/ssh", format!("#!/bin/sh\nexec /usr/bin/ssh -F {} \"$@\"\n", at("ssh")));
    run("chmod", &["+x", wrapper.to_str().unwrap()]);
    let path = format!("{}:{}", wrapper.parent().unwrap().display(), machines.home.env["PATH"]);
    machines.home.env.insert("PATH".into(), path);

    struct Server(std::process::Child);
    impl Drop for Server {
        fn drop(&mut self) {
            let _ = (self.0.kill(), self.0.wait());
        }
    }
    let serve = format!("mount -t tmpfs none /run && mkdir /run/sshd && exec /usr/sbin/sshd -D -e -f {}", at("sshd"));
    let sshd =
        std::process::Command::new("unshare").args(["--mount", "sh", "-c", &serve]).stderr(Stdio::null()).spawn();
    let _sshd = Server(sshd.unwrap());
    until("sshd listens", || TcpStream::connect(("127.0.0.1", port)).ok());

    let home = &machines.home;
    has(
        home.refused("peer_unreachable", &["peer", "add", "far", "--ssh", "far", "--key", &at("host")]),
        &["Permission denied"],
    );
    let added = home.ok(&["peer", "add", "far", "--ssh", "far", "--key", &at("user")]);
    has(
        text(&added["authorized_keys"]),
        &["restrict,command=", "peer serve --access full --name home", public("user").trim()],
    );
    home.await_link(true);
    a_plan_lands_through_a_cut_and_two_crashes(&machines);
}

#[test]
fn gates_boundaries_and_conflicts_are_judged_at_home_and_mended_on_the_peer() {
    let machines = Machines::linked("gates_at_home = true\nsetup = 'echo made >\"$LAB/setup-ran\"'");
    let Machines { home, far } = &machines;
    home.commit("shared", "old\n");
    far.script(
        "a",
        r#"case $TURN in
            1) commit README vandal; commit shared far; commit a.txt; head -c 1500000 /dev/urandom >big; git add -A; git commit -qm big;;
            2) cp README "$LAB/seen";;
            *) git merge main; commit shared merged;;
        esac; finish"#,
    );
    home.lead(&["a\npeer = 'far'\nedit = ['a.txt', 'shared', 'big']\ntest = 'test -f a.txt && touch \"$LAB/tested\"'"]);
    home.ok(&["task", "dispatch", "a"]);
    assert_eq!(red(&home.await_status("a", "in_review")), [""; 0]);
    has(far.turn("a", 2), &["README"]);
    assert_eq!((far.read("seen"), far.read("setup-ran")), ("start\n".into(), "made\n".into()));
    assert_eq!([home, far].map(|lab| lab.root.join("tested").exists()), [true, false]);

    home.commit("shared", "home\n");
    home.ok(&["task", "accept", "a"]);
    home.output(&["task", "land"]);
    has(far.turn("a", 3), &["git merge main"]);
    home.await_event("task_submitted", 2);
    home.ok(&["task", "accept", "a"]);
    home.ok(&["task", "land"]);
    assert_eq!(["main:shared", "main:README"].map(|file| home.git(&["show", file])), ["merged", "start"]);
    assert_eq!(home.git(&["cat-file", "-s", "main:big"]), "1500000");
}

#[test]
fn uncommitted_work_on_a_peer_survives_its_reboot_and_comes_home_with_a_close() {
    let machines = Machines::linked("");
    let Machines { home, far } = &machines;
    far.script("a", "case $TURN in 1) commit one; echo draft >draft;; 2) echo more >>draft;; *) cp draft a.txt; commit end; finish; exit;; esac; mark turn$TURN; await never");
    home.lead(&["a\npeer = 'far'"]);
    home.ok(&["task", "dispatch", "a"]);
    far.await_mark("turn1");
    let other = Lab::new();
    has(
        home.refused("name_taken", &["peer", "add", "far", "--command", &other.serve_command("full", "home")]),
        &["worker-1"],
    );
    drop(other);
    far.reboot();
    far.await_mark("turn2");
    let lane = home.lane("a");
    home.ok(&["team", "close", "--force", "--yes"]);
    assert_eq!(home.read(lane.join("draft")), "draft\nmore\n");
    assert_eq!(machines.copies(), [""; 0]);
    assert!(far.processes().iter().all(|(_, command)| !command.contains("agent.sh")));

    home.ok(&["undo"]);
    home.work_and_accept(&["a"]);
    home.ok(&["task", "land"]);
    assert_eq!(home.git(&["show", "main:a.txt"]), "draft\nmore");
}

#[test]
fn a_remote_worker_without_a_task_is_read_watched_messaged_and_transferred_once_though_the_reply_is_lost() {
    let machines = Machines::linked("");
    let Machines { home, far } = &machines;
    far.script("worker", "echo \"reply $TURN: $(cat README)\"");
    home.lead(&["a"]);
    home.refused("unknown_peer", &["worker", "start", "hello", "--peer", "near"]);
    home.ok(&["worker", "start", "hello", "--peer", "far"]);
    has(home.await_inbox("answer"), &["reply 1: start"]);
    has(home.screen("worker-1"), &["reply 1: start"]);

    let watcher = crate::lab::terminal::Terminal::attach(home, "worker-1");
    watcher.await_text("reply 1");
    home.ok(&["send", "worker-1", "again"]);
    watcher.await_text("reply 2");
    drop(watcher);
    let before = home.await_rest("worker-1");

    home.refused("no_orchestrator", &["worker", "transfer", "worker-1", "--to", "crew"]);
    home.script("orchestrator", "grep -q 'works for you' $MESSAGE && nightcrew send worker-1 'new orders'; true");
    home.ok(&["run", "Other goal", "--name", "other", "--detach"]);
    home.turn("orchestrator", 1);
    far.write(far.home.join("faults/stored-rebinding"), "kill");
    far.mark("cut");
    let transfer = ["worker", "transfer", "worker-1", "--team", "crew", "--to", "other"];
    home.ok(&transfer);
    home.await_link(false);
    home.refused("transfer_unsettled", &transfer);
    for team in ["crew", "other"] {
        home.refused("transfer_unsettled", &["team", "close", "--team", team, "--force", "--yes"]);
    }
    kill_daemon(home);
    machines.mend();

    has(far.turn("worker", 3), &["new orders", "Team other"]);
    let workers = |name: &str| {
        let team = home.ok(&["status", "--team", name])["teams"][0].take();
        list(&team["tabs"]).iter().filter(|tab| tab["role"] == "worker").cloned().collect::<Vec<_>>()
    };
    assert_eq!((workers("crew").len(), &workers("other")[0]["launch"]), (0, &before["launch"]));
    home.ok(&["team", "close", "--team", "crew", "--force", "--yes"]);
    home.ok(&["send", "worker-1", "still there", "--team", "other"]);
    has(far.turn("worker", 4), &["still there"]);
    assert_eq!(workers("other")[0]["launch"], before["launch"]);
    home.ok(&["team", "close", "--team", "other", "--force", "--yes"]);
    assert_eq!(machines.copies(), [""; 0]);
}

#[test]
fn a_worker_that_the_peer_has_started_joins_a_local_team_once_though_the_reply_is_lost() {
    let machines = Machines::unlinked("");
    let Machines { home, far } = &machines;
    far.write("owner/.gitconfig", home.read("owner/.gitconfig"));
    far.git(&["init", "-qb", "main"]);
    far.commit("README", "far\n");
    // The second turn may begin while the daemons are being killed.
    far.script("worker", "[ $TURN = 1 ] || await linked; nightcrew status >\"$LAB/status$TURN\"; echo \"reply $TURN\"");
    far.lead(&["a"]);
    far.ok(&["worker", "start", "hello"]);
    far.await_inbox("answer");
    let before = far.await_rest("worker-1");
    home.lead(&["a"]);
    home.script("orchestrator", "grep -q 'works for you' $MESSAGE && nightcrew send worker-1 'new orders'; true");
    home.ok(&["run", "Other goal", "--name", "other", "--detach"]);
    home.turn("orchestrator", 1);

    let transfer = |to: &'static str| ["worker", "transfer", "worker-1", "--to", to, "--peer", "home"];
    far.refused("unknown_peer", &transfer("other"));
    far.ok(&["peer", "add", "home", "--command", &home.serve_command("full", "far")]);
    has(far.refused("read_only_peer", &transfer("other")), &["one each way"]);
    home.ok(&["peer", "add", "far", "--command", &far.serve_command("full", "laptop")]);
    home.await_link(true);
    far.refused("no_orchestrator", &transfer("crew"));

    home.write(home.home.join("faults/stored-join"), "kill");
    home.mark("cut");
    far.ok(&transfer("other"));
    far.await_link(false);
    far.refused("transfer_unsettled", &["team", "close", "--force", "--yes"]);
    // Both machines are one here. A daemon that the link started would be below the other daemon, which takes it for an agent.
    far.mark("cut");
    kill_daemon(far);
    far.ok(&["status"]);
    [home, far].iter().for_each(|machine| fs::remove_file(machine.root.join("marks/cut")).unwrap());
    far.await_event("transfer_settled", 2);
    has(far.turn("worker", 2), &["new orders"]);
    home.await_link(true);
    far.mark("linked");
    has(home.turn("orchestrator", 3), &["reply 2"]);
    has(far.read("status2"), &["Team other"]);
    has(far.words(&["status"]), &["Guests", "of Team other on laptop"]);

    far.ok(&["team", "close", "--force", "--yes"]);
    let team = home.ok(&["status", "--team", "other"])["teams"][0].take();
    let workers: Vec<_> = list(&team["tabs"]).iter().filter(|tab| tab["role"] == "worker").collect();
    assert_eq!((workers.len(), &workers[0]["launch"], &workers[0]["peer"]), (1, &before["launch"], &"far".into()));
    home.ok(&["team", "close", "--team", "other", "--force", "--yes"]);
    until("the Worker has ended", || (far.ok(&["status"])["guests"] == serde_json::json!([])).then_some(()));
}

#[test]
fn a_peer_that_stays_away_raises_a_notice_and_can_be_given_up() {
    let machines = Machines::linked("[timeouts]\nunreachable = '1s'");
    let Machines { home, far } = &machines;
    far.script("a", "mark begun; await never");
    home.lead(&["a\npeer = 'far'", "b\npeer = 'any'"]);
    home.ok(&["task", "dispatch", "a"]);
    far.await_mark("begun");
    machines.cut();
    has(text(&home.await_notice()["text"]), &["far has been unreachable"]);
    home.refused("peer_unreachable", &["task", "dispatch", "b"]);
    home.refused("needs_confirmation", &["peer", "remove", "far"]);
    home.ok(&["peer", "remove", "far", "--yes"]);
    home.ok(&["team", "close", "--force", "--yes"]);
    assert_eq!(machines.copies().len(), 1);
}
