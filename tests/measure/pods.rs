//! What each pod costs the machine of its daemon. It needs the cluster of `.ci/pools`, and so runs only when it is named.

use std::{thread, time::Duration};

use crate::{cluster::Site, meter};

const PODS: usize = 16;
const IDLE: Duration = Duration::from_secs(60);

pub fn pods() {
    let site = Site::with_pool(&format!("worker_peer = 'k8s'\nmax_workers = {PODS}"), &["--max", &PODS.to_string()]);
    let ids: Vec<String> = (0..PODS).map(|number| format!("t{number}")).collect();
    for id in &ids {
        site.script(id, r#"mark "$name"; until [ -e "$LAB/marks/go" ]; do sleep 2; done; commit "$name.txt"; finish"#);
    }
    let daemon = meter::daemon(&site);
    let (memory, descriptors, time) =
        (meter::megabytes(&[daemon]), meter::descriptors(daemon), meter::family_cpu_milliseconds(daemon));
    let each = |amount: f64| amount / PODS as f64;
    site.rule(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    ids.iter().for_each(|id| site.await_mark(id));

    thread::sleep(IDLE);
    let links = site.links();
    assert_eq!(links.len(), PODS);
    let used = || {
        [meter::cpu_milliseconds(&[daemon]), meter::cpu_milliseconds(&links), meter::family_cpu_milliseconds(daemon)]
    };
    let before = used();
    thread::sleep(IDLE);
    let after = used();
    let [own, of_links, all] = [0, 1, 2].map(|index| (after[index] - before[index]) * 100.0 / IDLE.as_millis() as f64);
    println!(
        "memory for each pod: {:.2} MB in the daemon, {:.1} MB in its kubectl",
        each(meter::megabytes(&[daemon]) - memory),
        each(meter::megabytes(&links))
    );
    println!("file descriptors for each pod: {:.1}", each((meter::descriptors(daemon) - descriptors) as f64));
    println!("each pod in a turn: {:.4}% of a core in the daemon, {:.4}% in its kubectl", each(own), each(of_links));
    println!("reading the status of {PODS} pods: {:.2}% of a core", all - own);

    site.mark("go");
    ids.iter().for_each(|id| drop(crate::lab::until(id, || Some(site.task(id)).filter(|task| task["landed"] == true))));
    site.await_no_pod();
    println!(
        "processor time for each task, from its dispatch to its pod's end, with git and kubectl: {:.0} ms",
        each(meter::family_cpu_milliseconds(daemon) - time - all * IDLE.as_millis() as f64 / 50.0)
    );
}
