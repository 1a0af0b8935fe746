//! A daemon, a holder or a job runner that is frozen, and files deleted under a running daemon.

mod daemon;
mod deleted_files;
mod holders_and_jobs;

use serde_json::{Value, json};

use crate::lab::{Lab, until};

/// A Team whose Worker is in its turn, and runs `script` once the mark `go` is set. Returns the agent's pid too.
fn held_worker(script: &str) -> (Lab, Value) {
    let lab = Lab::new();
    lab.script("a", &format!("await go; {script}"));
    lab.lead(&["a", "b"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_work("worker-1");
    let agent = lab.tab("worker-1")["pid"].take();
    (lab, agent)
}

/// The pids of the test's processes whose command line has these words.
fn running(lab: &Lab, words: &str) -> Vec<Value> {
    lab.processes().into_iter().filter(|(_, command)| command.contains(words)).map(|(pid, _)| json!(pid)).collect()
}

fn await_only(lab: &Lab, words: &str) -> Value {
    until(words, || Some(running(lab, words)).filter(|pids| pids.len() == 1)).remove(0)
}
