//! What Kubernetes makes a task wait for, and what needs the owner.

use super::cluster::Site;
use crate::lab::{has, text, until};

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn a_full_pool_a_quota_and_a_missing_node_are_waits_that_why_explains() {
    let site = Site::new("");
    let label = format!("{}=yes", site.namespace);
    site.kubectl(&["label", "node", "node", &label]);
    site.add_pool(&format!("nodeSelector: {{{}: 'yes'}}", site.namespace), &["--max", "1"]);
    site.kubectl(&["label", "node", "node", &format!("{}-", site.namespace)]);
    site.kubectl(&["create", "quota", "small", "--hard=pods=0"]);
    until("the quota holds", || {
        site.kubectl(&["get", "quota", "small", "-o", "jsonpath={.status.hard}"]).contains("pods").then_some(())
    });
    site.rule(&["a\npeer = 'k8s'", "b\npeer = 'K8S'"]);
    site.await_why("over its quota: small");
    site.await_why("the pool is full, with 1 pod");
    has(site.words(&["status"]), &["pod pending", "waits for a pod"]);
    site.kubectl(&["delete", "quota", "small"]);
    site.await_why("no node has room for it");
    assert_eq!((site.pods().len(), site.notices().len()), (1, 0));
    site.kubectl(&["label", "node", "node", &label]);
    site.await_event("plan_completed", 1);
    site.await_no_pod();
    site.assert_no_blame();
}

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn what_the_owner_has_to_mend_is_one_notice_for_all_tasks() {
    let site = Site::new("worker_peer = 'k8s'\nsetup = 'test -e \"$LAB/marks/tool\"'");
    let make_secret = || site.kubectl(&["create", "secret", "generic", "keys", "--from-literal=A=b"]);
    make_secret();
    site.add_pool("", &["--secret", "keys"]);
    site.kubectl(&["delete", "secret", "keys"]);
    site.rule(&["a", "b"]);
    has(site.notice_text("holds up a, b"), &["secret \"keys\" not found"]);
    assert_eq!(site.notices().len(), 1);
    make_secret();
    site.ok(&["notice", "answer", text(&site.notices()[0]["id"]), "retry"]);

    // A setup that fails in the image holds the tasks up without a pod.
    ["a", "b"].iter().for_each(|id| drop(site.await_holdup(id, "environment")));
    site.await_no_pod();
    let notice = site.notice_about("failed on k8s/");
    site.mark("tool");
    site.ok(&["notice", "answer", &notice, "retry"]);
    site.await_event("plan_completed", 1);
    assert_eq!(site.notices().len(), 0);
    site.assert_no_blame();
}

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn running_out_of_memory_is_named_and_is_not_the_workers_fault() {
    let site = Site::with_pool("", &["--memory", "200Mi"]);
    site.script("a", "commit a.txt $TURN; finish");
    site.rule(&["a\npeer = 'k8s'\ntest = 'test -f a.txt && head -c 300000000 /dev/zero | tail -c 300000000 | wc -c | grep 300000000'"]);
    let notice = site.notice_about("ran out of memory, at its limit of 200Mi");
    has(site.words(&["recap"]), &["ran out of memory"]);
    site.await_no_pod();
    site.add_pool("", &["--memory", "1Gi"]);
    site.ok(&["notice", "answer", &notice, "retry"]);
    site.await_event("plan_completed", 1);
    assert_eq!((site.turns("a"), site.events("pod_lost").len()), (1, 2));
    site.assert_no_blame();
}
