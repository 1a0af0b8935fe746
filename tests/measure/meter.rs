//! Measures time and memory from outside the daemon, and prints each figure beside its target.

use std::{
    fs,
    process::{Command, Stdio},
    time::Instant,
};

use serde_json::Value;

use crate::lab::Lab;

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1e3
}

pub fn run(mut command: Command) -> f64 {
    milliseconds(|| assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}"))
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median of each thing that is compared. They are measured in turns, so that other load affects all alike.
pub fn medians<const SIDES: usize>(rounds: usize, mut round: impl FnMut() -> [f64; SIDES]) -> [f64; SIDES] {
    let samples: Vec<[f64; SIDES]> = (0..rounds).map(|_| round()).collect();
    std::array::from_fn(|side| median(samples.iter().map(|sample| sample[side]).collect()))
}

/// Milliseconds from one event to another.
pub fn between(first: &Value, second: &Value) -> f64 {
    let at = |event: &Value| event["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    at(second).duration_since(at(first)).as_secs_f64() * 1e3
}

/// The daemon, its sentinel and the holders, without what runs in the tabs.
pub fn own_processes(lab: &Lab) -> Vec<i32> {
    // Holders run from the state folder's copy of the binary.
    let is_own =
        |pid: &i32| fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|program| program.ends_with("nightcrew"));
    lab.processes().into_iter().map(|(pid, _)| pid).filter(is_own).collect()
}

pub fn daemon(lab: &Lab) -> i32 {
    lab.daemon().as_i64().unwrap() as i32
}

/// The memory of these processes, as their proportional set size.
pub fn megabytes(pids: &[i32]) -> f64 {
    let kibibytes = |pid: &i32| {
        let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
        let line = rollup.lines().find(|line| line.starts_with("Pss:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap()
    };
    pids.iter().map(kibibytes).sum::<f64>() * 1024.0 / 1e6
}

pub fn cpu_milliseconds(pids: &[i32]) -> f64 {
    let threads = pids.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")).unwrap());
    let times = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    times.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
}

/// Unlike [`cpu_milliseconds`], this counts threads that have ended, but only in steps of 10 ms.
pub fn process_cpu_milliseconds(pid: i32) -> f64 {
    cpu_ticks(pid, 2)
}

/// With the time of the children that the process has waited for.
pub fn family_cpu_milliseconds(pid: i32) -> f64 {
    cpu_ticks(pid, 4)
}

fn cpu_ticks(pid: i32, fields: usize) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let times = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(fields);
    times.map(|ticks| ticks.parse::<f64>().unwrap() * 10.0).sum()
}

/// A field of the process's status, such as `VmRSS`.
pub fn status_kibibytes(pid: i32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find(|line| line.starts_with(field))?.split_whitespace().nth(1)?.parse().ok()
}

pub fn descriptors(pid: i32) -> usize {
    fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count)
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

pub fn bound(what: &str, figure: f64, unit: &str, most: f64) {
    println!("{what}: {figure:.3} {unit}; at most {most}: {}", verdict(figure <= most));
}

pub fn ratio(what: &str, [own, other]: [f64; 2], unit: &str, most: f64) {
    println!(
        "{what}: {own:.3} against {other:.3} {unit}, {:.2}; at most {most}: {}",
        own / other,
        verdict(own / other <= most)
    );
}
