//! A plan of many tasks while pods, links and the daemon are killed at random. `NIGHTCREW_TEST_TASKS` sets its size.

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::cluster::Site;
use crate::lab::{list, text, until};

const AT_ONCE: usize = 10;

#[test]
#[ignore = "needs the cluster of .ci/pools"]
fn each_task_lands_once_and_no_pod_is_left() {
    let count: usize = std::env::var("NIGHTCREW_TEST_TASKS").ok().and_then(|count| count.parse().ok()).unwrap_or(12);
    let site = Site::with_pool("worker_peer = 'k8s'\nmax_workers = 12", &["--max", "12"]);
    let ids: Vec<String> = (1..=count).map(|number| format!("t{number}")).collect();
    for id in &ids {
        site.script(
            id,
            r#"mark "$name"; until [ -e "$LAB/marks/go" ]; do sleep 0.5; done; commit "$name.txt" "$name"; finish"#,
        );
    }
    site.rule(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    (0..AT_ONCE).for_each(|index| site.await_mark(&ids[index]));
    assert!(site.pods().iter().filter(|pod| pod["status"]["phase"] == "Running").count() >= AT_ONCE);

    let (mut seed, mut strikes) = (7_u64, [0; 3]);
    let mut roll = |sides: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % sides.max(1)
    };
    let mut strike = |kind: usize| {
        let kill = |pid: i32| kill(Pid::from_raw(pid), Signal::SIGKILL).is_ok();
        let (pods, links) = (site.pod_names(), site.links());
        strikes[kind] += usize::from(match kind {
            0 => pods
                .get(roll(pods.len()))
                .is_some_and(|pod| site.try_kubectl(&["delete", "pod", pod, "--wait=false"], "").status.success()),
            1 => links.get(roll(links.len())).is_some_and(|pid| kill(*pid)),
            _ => site.daemon().as_i64().is_some_and(|pid| kill(pid as i32)),
        });
    };
    (0..3).for_each(&mut strike);
    site.mark("go");
    // Each strike waits for some progress, so that a slow machine gets no more of them than a fast one.
    let progress = || {
        let (code, status) = site.ask(None, &["status"], "");
        let tasks = (code == 0).then(|| list(&status["teams"][0]["plan"]["tasks"]))?;
        Some(
            tasks
                .iter()
                .map(|task| {
                    usize::from(task["status"] == "done")
                        + usize::from(task["landed"] == true)
                        + usize::from(task["attempts"] != 0)
                })
                .sum::<usize>(),
        )
    };
    let mut seen = 0;
    for round in 0.. {
        seen = until("the plan moves", || progress().filter(|now| *now > seen));
        if seen == 3 * count {
            break;
        }
        [0, 1, 0, 2][round % 4..].iter().take(2).for_each(|kind| strike(*kind));
    }
    site.await_event("plan_completed", 1);
    site.await_no_pod();

    let mut landed: Vec<String> =
        site.events("task_landed").iter().map(|event| text(&event["task"]).to_owned()).collect();
    landed.sort_by_key(|id| id[1..].parse::<usize>().unwrap());
    assert_eq!(landed, ids);
    for id in &ids {
        assert_eq!(
            site.git(&["log", "--format=%s", "--no-merges", "main", "--", &format!("{id}.txt")]),
            format!("Write {id}.txt")
        );
    }
    let lost = site.events("pod_lost").len();
    println!("killed {strikes:?} pods, links and daemons; {lost} Workers lost a pod");
    assert!(lost > 0 && strikes.iter().all(|count| *count > 0));
    site.assert_no_blame();
}
