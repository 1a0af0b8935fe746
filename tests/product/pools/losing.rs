//! Pods, links and daemons that go away.

use nix::sys::signal::Signal;
use serde_json::json;

use super::cluster::Site;
use crate::lab::{has, signal, text, until};

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn a_task_goes_on_in_a_new_pod_with_its_saved_work_and_its_conversation() {
    let site = Site::with_pool("", &["--save-every", "1s", "--carry", "~/talk", "--linger", "1s"]);
    site.script(
        "a",
        r#"mkdir -p ~/talk; echo "turn $TURN" >>~/talk/log; case $TURN in
        1) commit first; echo draft >draft; mark turn1; await never;;
        2) echo more >>draft; mark turn2; await never;;
        3) cp draft a.txt; commit end; finish;;
        *) cp ~/talk/log log; commit again; finish;;
    esac"#,
    );
    site.lead(&["a\npeer = 'k8s'"]);
    site.ok(&["task", "dispatch", "a"]);
    let await_save = |draft: &str, turn: &str| {
        let kept = site.home.join("teams").join(text(&site.team()["id"]));
        let has_turn = |file: std::fs::DirEntry| {
            file.path().extension().is_some_and(|own| own == "tar")
                && String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).contains(turn)
        };
        until("the work is saved", || {
            (std::fs::read_to_string(site.lane("a").join("draft")).ok()? == draft
                && kept.read_dir().ok()?.flatten().any(has_turn))
            .then_some(())
        });
        text(&site.await_pod("worker-1", "running")["name"]).to_owned()
    };
    site.kubectl(&["delete", "pod", &await_save("draft\n", "turn 1"), "--wait=false"]);
    has(site.turn("a", 2), &["was deleted", "does not count against you"]);
    let name = await_save("draft\nmore\n", "turn 2");
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}).to_string();
    let address = format!("/api/v1/namespaces/{}/pods/{name}/eviction", site.namespace);
    assert!(site.try_kubectl(&["create", "--raw", &address, "-f", "-"], &eviction).status.success());
    has(site.turn("a", 3), &["was evicted"]);

    // The pod goes while the result waits for its verdict, and a bounce reaches the same Worker in another.
    site.await_status("a", "in_review");
    site.await_no_pod();
    site.await_pod("worker-1", "released");
    site.assert_no_blame();
    site.ok(&["task", "bounce", "a", "--reason", "once more", "--evidence", "none"]);
    site.await_event("task_submitted", 2);
    site.ok(&["task", "accept", "a"]);
    site.ok(&["task", "land"]);
    assert_eq!(
        ["main:a.txt", "main:log"].map(|file| site.git(&["show", file])),
        ["draft\nmore", "turn 1\nturn 2\nturn 3\nturn 4"]
    );
    assert_eq!(site.task("a")["attempts"], 1);
    site.await_no_pod();
}

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn a_cut_link_and_a_killed_daemon_cost_no_pod_and_a_close_leaves_none() {
    let site = Site::with_pool("", &[]);
    site.script(
        "a",
        "case $TURN in 1) echo draft >draft; mark begun; await never;; *) cp draft a.txt; commit end; finish;; esac",
    );
    site.lead(&["a\npeer = 'k8s'", "b\npeer = 'k8s'\nrun = 'echo made >b.txt'\ncommits = true"]);
    site.ok(&["task", "dispatch", "a"]);
    site.await_mark("begun");
    let (pods, launch) = (site.pod_names(), site.tab("worker-1")["launch"].take());
    site.links().into_iter().for_each(|pid| signal(&pid.into(), Signal::SIGKILL));
    site.await_event("peer_reachable", 1);
    let daemon = site.daemon();
    signal(&daemon, Signal::SIGKILL);
    until("the daemon is revived", || Some(site.daemon()).filter(|new| new.is_number() && *new != daemon));
    site.await_pod("worker-1", "running");
    assert_eq!((site.pod_names(), site.tab("worker-1")["launch"].take(), site.turns("a")), (pods, launch, 1));

    let lane = site.lane("a");
    site.ok(&["team", "close", "--force", "--yes"]);
    assert_eq!(site.read(lane.join("draft")), "draft\n");
    site.await_no_pod();
    site.ok(&["undo"]);
    site.work_and_accept(&["a", "b"]);
    site.ok(&["task", "land"]);
    assert_eq!(["main:a.txt", "main:b.txt"].map(|file| site.git(&["show", file])), ["draft", "made"]);
    assert_eq!(site.events("pod_lost").len(), 0);
    site.await_no_pod();
}

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn a_pod_whose_daemon_stays_away_ends_by_itself() {
    let site = Site::with_pool("", &["--orphaned", "30s"]);
    site.script("a", "[ $TURN = 1 ] && { mark begun; await never; }; commit a.txt; finish");
    site.rule(&["a\npeer = 'k8s'"]);
    site.await_mark("begun");
    site.ok(&["daemon", "stop"]);
    until("the pod has ended", || (site.pods()[0]["status"]["phase"] == "Succeeded").then_some(()));
    site.ok(&["daemon", "start"]);
    site.await_event("plan_completed", 1);
    has(text(&site.events("pod_lost")[0]["text"]), &["ended by itself"]);
    site.await_no_pod();
}

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn removing_a_pool_deletes_its_pods_and_keeps_the_lane() {
    let site = Site::with_pool("", &[]);
    site.script("a", "[ $TURN = 1 ] && { mark begun; await never; }; commit a.txt; finish");
    site.lead(&["a\npeer = 'k8s'"]);
    site.ok(&["task", "dispatch", "a"]);
    site.await_mark("begun");
    site.ok(&["pool", "remove", "k8s", "--yes"]);
    site.await_no_pod();
    site.await_inbox("worker_lost");
    site.ok(&["task", "edit", "a", "--peer", ""]);
    site.ok(&["task", "respawn", "a"]);
    site.await_status("a", "in_review");
}
