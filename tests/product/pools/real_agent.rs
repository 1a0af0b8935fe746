//! The real Claude Code in a pod, with the home folder that the shipped image has. The scripted model listens on the node.

use std::{fs, net::TcpListener, thread};

use nix::sched::{CloneFlags, setns};

use super::cluster::{Site, cluster_folder};
use crate::lab::{
    has,
    model::{Model, Step, bash},
    text, until,
};

/// The only address outside a pod to which it has a route.
const NODE: &str = "10.99.0.1";

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn claude_code_does_a_task_and_keeps_its_conversation_in_the_next_pod() {
    let site = Site::new("");
    let network = format!("/proc/{}/ns/net", fs::read_to_string(cluster_folder().join("pid")).unwrap().trim());
    let listen = || {
        setns(fs::File::open(network).unwrap(), CloneFlags::CLONE_NEWNET)
            .map(|()| TcpListener::bind((NODE, 0)).unwrap())
    };
    let model = Model::start_on(thread::spawn(listen).join().unwrap().unwrap(), |asked| {
        let file = if asked.prompt.contains("once more") { "again.txt" } else { "a.txt" };
        vec![
            bash(format!(
                "hostname >{file} && git add -A && git commit -qm work && nightcrew report done --summary done"
            )),
            Step::Say("The word is heron.".into()),
        ]
    });
    let variables = [
        format!("ANTHROPIC_BASE_URL={}", model.url),
        "CLAUDE_KEY=dummy".into(),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1".into(),
        "SHELL=/bin/bash".into(),
    ];
    let flags = variables.map(|pair| format!("--from-literal={pair}"));
    site.kubectl(
        &["create", "secret", "generic", "keys"]
            .into_iter()
            .chain(flags.iter().map(String::as_str))
            .collect::<Vec<_>>(),
    );
    let pool = site.ok(&[
        "pool",
        "add",
        "k8s",
        "--image",
        "localhost/claude:test",
        "--namespace",
        &site.namespace,
        "--secret",
        "keys",
        "--linger",
        "1s",
    ]);
    assert_eq!(pool["warnings"], serde_json::json!([]));

    site.lead(&["a\npeer = 'k8s'"]);
    site.ok(&["task", "dispatch", "a"]);
    until("it is in review", || {
        assert_eq!(site.notices(), Vec::<serde_json::Value>::new(), "{}", site.words(&["tab", "read", "worker-1"]));
        (site.task("a")["status"] == "in_review").then_some(())
    });
    assert_eq!(site.tab("worker-1")["provider"], "claude@k8s");
    site.await_no_pod();
    site.ok(&["task", "bounce", "a", "--reason", "once more", "--evidence", "none"]);
    site.await_event("task_submitted", 2);
    has(&model.turns_with("once more")[0].conversation, &["The word is heron."]);
    site.ok(&["task", "accept", "a"]);
    site.ok(&["task", "land"]);
    let pods = site.events("pod_ready");
    ["main:a.txt", "main:again.txt"]
        .iter()
        .zip(&pods)
        .for_each(|(file, pod)| has(text(&pod["text"]), &[&site.git(&["show", file])]));
    assert_eq!((pods.len(), site.notices().len()), (2, 0));
    site.await_no_pod();
}
