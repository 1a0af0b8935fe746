//! `pool add`, and what a pod is given.

use serde_json::json;

use super::cluster::{IMAGE, Site, cluster_folder};
use crate::lab::{has, text, until};

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn the_trial_names_what_is_missing_and_leaves_no_pod() {
    let site = Site::new("");
    let add = |image: &str, flags: &[&str]| {
        site.refused(
            "peer_unreachable",
            &[&["pool", "add", "k8s", "--namespace", &site.namespace, "--image", image], flags].concat(),
        )
    };
    let file = |text: &str| site.write("bad.yaml", text).display().to_string();
    has(add(IMAGE, &["--context", "nowhere"]), &["cannot be asked", "nowhere"]);
    has(
        add(
            "localhost/none:test",
            &["--template", &file("\u{feff}spec:\r\n  containers: [{name: worker, imagePullPolicy: Never}]\r\n")],
        ),
        &["localhost/none:test cannot be pulled"],
    );
    has(add("localhost/busybox:test", &[]), &["nightcrew does not start in the image"]);
    has(add("localhost/gitless:test", &[]), &["has no git"]);
    has(add(IMAGE, &["--secret", "absent"]), &["absent", "not found"]);
    has(add(IMAGE, &["--template", &file("spec: [")]), &["the template cannot be used"]);
    has(add(IMAGE, &["--template", &file("spec: {nodeSelektor: {a: b}}")]), &["nodeSelektor"]);
    has(add(IMAGE, &["--template", &file("spec: {containers: [{name: main}]}")]), &["has to be named worker"]);
    let mount = "spec: {volumes: [{name: v, configMap: {name: absent}}], containers: [{name: worker, volumeMounts: [{name: v, mountPath: /v}]}]}";
    has(add(IMAGE, &["--template", &file(mount)]), &["configmap \"absent\" not found"]);
    for flags in [["--memory", "512"], ["--cpu", "lots"], ["--deadline", "1m"], ["--carry", "../x"]] {
        site.refused("bad_request", &[&["pool", "add", "k8s", "--image", IMAGE], &flags[..]].concat());
    }
    assert_eq!((site.ok(&["pool", "list"]), site.pods()), (json!([]), Vec::new()));

    // The default pod passes Kubernetes' strictest policy.
    site.kubectl(&["label", "namespace", &site.namespace, "pod-security.kubernetes.io/enforce=restricted"]);
    has(
        site.words(&["pool", "add", "K8s", "--namespace", &site.namespace, "--image", IMAGE]),
        &["The trial pod has run", "lacks the program of its default provider"],
    );
    site.refused("name_taken", &["peer", "add", "k8s", "--command", "true"]);
    site.ok(&["pool", "remove", "k8s"]);
    site.refused("unknown_peer", &["pool", "remove", "k8s"]);
}

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn with_the_least_rights_a_safe_pod_does_the_heavy_work_and_goes() {
    let mut site = Site::new("worker_peer = 'k8s'\nsetup = 'hostname >>\"$LAB/marks/setups-$(id -u)\"'");
    site.kubectl(&["create", "serviceaccount", "nightcrew"]);
    let config = std::fs::read_to_string(cluster_folder().join("kubeconfig")).unwrap();
    let login =
        format!("users: [{{name: admin, user: {{token: {}}}}}]", site.kubectl(&["create", "token", "nightcrew"]));
    let config: Vec<&str> = config.lines().map(|line| if line.starts_with("users:") { &login } else { line }).collect();
    let config = site.write("kubeconfig", config.join("\n")).display().to_string();
    site.lab.env.insert("KUBECONFIG".into(), config);
    let add = ["pool", "add", "k8s", "--image", IMAGE, "--namespace", &site.namespace];
    has(
        site.refused("peer_unreachable", &add),
        &["may not: create pods, get pods, list pods, delete pods, create pods/exec", "rights.yaml"],
    );

    site.kubectl(&["apply", "-f", concat!(env!("CARGO_MANIFEST_DIR"), "/workers/rights.yaml")]);
    site.kubectl(&["create", "secret", "generic", "keys", "--from-literal=LAB_KEY=dummy"]);
    site.kubectl(&[
        "run",
        "strangers",
        "--image",
        "localhost/busybox:test",
        "--labels",
        "app.kubernetes.io/managed-by=nightcrew,nightcrew/owner=other",
    ]);
    assert_eq!(site.add_pool("", &["--secret", "keys"])["warnings"], json!([]));
    site.script("a", r#"case $TURN in
        1) { id -u; echo $LAB_KEY; ls /var/run/secrets; grep -E 'CapEff|NoNewPrivs' /proc/self/status; } >"$LAB/marks/seen"
           nightcrew shell open sh && nightcrew shell run sh 'hostname >"$LAB/marks/shell"';;
        *) mark begun; await go; commit a.txt; finish;;
    esac"#);
    let test = "test = 'test -f a.txt && hostname >>\"$LAB/marks/tests-$(id -u)\"'";
    site.rule(&[&format!("a\n{test}"), "b\npeer = 'here'"]);
    site.await_mark("begun");
    let worker = text(&site.task("a")["worker"]).to_owned();
    let name = text(&site.await_pod(&worker, "running")["name"]).to_owned();
    assert_eq!(site.read("marks/shell"), format!("{name}\n"));
    assert_eq!(site.read("marks/seen"), "1000\ndummy\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n");
    [&["status"][..], &["pool", "list"]].iter().for_each(|command| has(site.words(command), &[&name]));
    let pod = site.pods().into_iter().find(|pod| pod["metadata"]["name"] == name).unwrap();
    assert_eq!(
        (&pod["spec"]["activeDeadlineSeconds"], &pod["spec"]["containers"][0]["resources"]["limits"]["memory"]),
        (&json!(259_200), &json!("4Gi"))
    );
    site.refused("needs_confirmation", &["pool", "remove", "k8s"]);

    site.mark("go");
    site.await_event("plan_completed", 1);
    assert_eq!(
        [site.read("marks/setups-1000"), site.read("marks/tests-1000")],
        [2, 1].map(|count| format!("{name}\n").repeat(count))
    );
    assert!(!site.read("marks/tests-0").contains(&name), "the wave is tested here");
    assert_eq!(site.events("pod_ready").len(), 1);
    until("only the stranger's pod is left", || (site.pod_names() == ["strangers"]).then_some(()));
    until("no link is left", || site.links().is_empty().then_some(()));
    site.assert_no_blame();
}

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn a_pod_stands_in_for_the_sandbox_but_a_list_of_hosts_needs_a_real_one() {
    let site = Site::with_pool("", &[]);
    site.confine("");
    site.script("b", r#"echo x >~/outside; echo $? >"$LAB/marks/refused"; commit b.txt; finish"#);
    site.lead(&["a\npeer = 'k8s'", "b\npeer = 'k8s'"]);
    site.work_and_accept(&["a"]);

    site.confine("network = ['example.org']");
    site.ok(&["config", "reload"]);
    site.ok(&["task", "dispatch", "b"]);
    has(text(&site.await_status("b", "blocked")["detail"]), &["sandbox.network cannot be enforced"]);
    site.add_pool("securityContext: {seccompProfile: {type: Unconfined}}", &[]);
    site.work_and_accept(&["b"]);
    assert_ne!(site.read("marks/refused"), "0\n");
}
