//! Finds a test's processes, and imitates a power cut.

use std::collections::{BTreeMap, BTreeSet};

use nightcrew_workers::platform;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;

use super::{Lab, until};

impl Lab {
    /// The daemon's pid, or null. Asking does not start it.
    pub fn daemon(&self) -> Value {
        self.ok(&["daemon", "status"])["pid"].take()
    }

    /// Imitates a power cut. All of the test's processes are stopped and then killed, so none can react to another's
    /// death.
    pub fn reboot(&self) {
        until("everything is dead", || {
            let processes = self.freeze();
            // Children go first. If a parent died first, the kernel would send SIGHUP and SIGCONT to its stopped
            // children, and git would tidy up, which it cannot do in a power cut.
            let parents: BTreeMap<i32, i32> =
                platform::all_processes().iter().map(|process| (process.pid, process.parent)).collect();
            let depth =
                |pid: &i32| std::iter::successors(Some(pid), |pid| parents.get(pid)).take(parents.len()).count();
            let mut deepest_first: Vec<i32> = processes.iter().copied().collect();
            deepest_first.sort_by_key(|pid| std::cmp::Reverse(depth(pid)));
            deepest_first.iter().for_each(|pid| _ = kill(Pid::from_raw(*pid), Signal::SIGKILL));
            processes.is_empty().then_some(())
        });
    }

    /// Stops every process of this test, also those that are started meanwhile.
    fn freeze(&self) -> BTreeSet<i32> {
        let mut stopped = BTreeSet::new();
        loop {
            let new: Vec<i32> =
                self.processes().iter().map(|(pid, _)| *pid).filter(|pid| stopped.insert(*pid)).collect();
            if new.is_empty() {
                return stopped;
            }
            new.iter().for_each(|pid| _ = kill(Pid::from_raw(*pid), Signal::SIGSTOP));
        }
    }

    /// The processes that were started for this test, with their command lines.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let root = self.root.display().to_string();
        let is_ours = |pid: i32| {
            let command = platform::command_line(pid).iter().map(|word| format!("{word} ")).collect::<String>();
            let is_inside = platform::folder_of(pid).is_some_and(|folder| folder.starts_with(&self.root));
            (command.contains(&root)
                || is_inside
                || platform::environment(pid).iter().any(|entry| entry.contains(&root)))
            .then_some((pid, command))
        };
        platform::all_processes().iter().filter_map(|process| is_ours(process.pid)).collect()
    }
}
