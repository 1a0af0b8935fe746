//! The first process of a Worker's pod. It collects orphans, and its exit ends the pod.

use std::{
    fs, io, thread,
    time::{Duration, Instant},
};

use nix::sys::{
    signal::{SigSet, Signal},
    wait::{WaitPidFlag, WaitStatus, waitpid},
};

use crate::home::Home;

pub const SUBCOMMAND: &str = "__pod";
/// These are the pod's last words, which Kubernetes shows in its status.
pub const OUT_OF_MEMORY: &str = "out of memory";
pub const ORPHANED: &str = "its daemon has not been heard from";
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Whether the kernel has killed a process of this container for its memory limit. With cgroup v2 Kubernetes then ends
/// the whole container by default. With v1 the rest would go on, and a killed test would look like a red one.
pub fn has_run_out_of_memory() -> bool {
    let files = ["/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"];
    let mut counts = files.iter().filter_map(|file| fs::read_to_string(file).ok());
    counts.any(|text| text.lines().any(|line| line.strip_prefix("oom_kill ").is_some_and(|count| count != "0")))
}

/// Returns the exit code. `patience` is how long the pod waits for its daemon.
pub fn run(home: &Home, patience: Duration) -> io::Result<u8> {
    let signals = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT]);
    signals.thread_block()?;
    thread::spawn(move || signals.wait().map(|_| std::process::exit(143)));
    let contact = home.create()?.pod_contact();
    fs::write(&contact, "")?;
    let (mut touched, mut heard_at) = (None, Instant::now());
    let (words, code) = loop {
        while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok_and(|status| status != WaitStatus::StillAlive) {}
        let now = contact.metadata().and_then(|found| found.modified()).ok();
        if std::mem::replace(&mut touched, now) != now {
            heard_at = Instant::now();
        }
        if has_run_out_of_memory() {
            break (OUT_OF_MEMORY, 137);
        }
        if heard_at.elapsed() > patience {
            break (ORPHANED, 0);
        }
        thread::sleep(LOOK_EVERY);
    };
    fs::write("/dev/termination-log", words).map(|()| code)
}

/// The usual seccomp profiles of containers forbid the calls with which the sandbox's broker reads its callers.
pub fn can_hold_a_sandbox() -> bool {
    fs::read_to_string("/proc/self/status").is_ok_and(|status| status.lines().any(|line| line == "Seccomp:\t0"))
}
