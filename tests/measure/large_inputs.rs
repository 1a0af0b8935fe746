//! Measures what a red wave, many included files, a huge diff and a huge plan cost.

use crate::{
    lab::{Lab, plan},
    meter::{self, bound, milliseconds, ratio},
};

fn ids(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("t{number}")).collect()
}

fn borrowed(ids: &[String]) -> Vec<&str> {
    ids.iter().map(String::as_str).collect()
}

pub fn wave() {
    let ids = ids(16);
    let runs = |guilty: usize| {
        let lab = Lab::with(
            "max_workers = 16\nmax_agents = 20\ncheck = 'echo >>\"$LAB/runs\"; ! grep -qr planted --exclude-dir=.git .'",
        );
        lab.script(&ids[guilty], "[ $TURN = 1 ] || await never; commit $name.txt planted; finish");
        lab.lead(&borrowed(&ids));
        lab.work_and_accept(&borrowed(&ids));
        lab.refused("landing_failed", &["task", "land"]);
        assert_eq!(lab.events("task_landed").len(), 15);
        lab.read("runs").len()
    };
    let all: Vec<usize> = (0..16).map(runs).collect();
    bound(
        &format!("runs of the suite for a wave of 16, by the guilty lane's place {all:?}"),
        *all.iter().max().unwrap() as f64,
        "runs",
        10.0,
    );
}

pub fn included() {
    let cost = |count: usize| {
        let lab = Lab::new();
        lab.commit(".gitignore", "modules\n");
        lab.commit(".worktreeinclude", "modules\n");
        (0..count).for_each(|number| _ = lab.write(format!("my repo/modules/{}/{number}.js", number / 30), "text\n"));
        lab.script("a", "await never");
        lab.lead(&["a"]);
        let daemon = meter::daemon(&lab);
        let (before, mut slowest) = (meter::process_cpu_milliseconds(daemon), 0.0_f64);
        lab.ok(&["task", "dispatch", "a"]);
        while lab.turns("a") == 0 {
            slowest = slowest.max(milliseconds(|| drop(lab.ok(&["status"]))));
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        (meter::process_cpu_milliseconds(daemon) - before, slowest)
    };
    let ((large, slowest), (small, _)) = (cost(30_000), cost(3000));
    ratio("30,000 included files against 3,000, the daemon's CPU", [large, small], "ms", 12.0);
    bound("the slowest status meanwhile", slowest, "ms", 200.0);
}

pub fn memory() {
    let lab = Lab::new();
    lab.script(
        "a",
        "yes 'a line of a file that is far too large' | head -c 300000000 >large.txt; commit a.txt; finish",
    );
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    assert_eq!(lab.ok(&["task", "diff", "a"])["cut"], true);
    bound(
        "the daemon's peak for the checks and the diff of a 300 MB file",
        meter::status_kibibytes(meter::daemon(&lab), "VmHWM").unwrap() * 1024.0 / 1e6,
        "MB",
        60.0,
    );

    let file =
        plan(&borrowed(&ids(4000))).replace("[defaults]", &format!("[defaults]\nbrief = '{}'", "x".repeat(200_000)));
    let file = lab.write("plan.toml", file).display().to_string();
    let refusing = milliseconds(|| drop(lab.refused("too_large", &["run", "--detach", "--plan", &file])));
    bound("refusing 4,000 tasks with a 200 KB brief in [defaults]", refusing, "ms", 1000.0);
}
