//! The system calls that differ between Linux and macOS. The code for macOS is compiled and linked, and has never run.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
#[cfg(any(test, not(target_os = "linux")))]
mod macos_arguments;

use std::{io, path::PathBuf};

use nix::sys::resource::{Resource, getrlimit, setrlimit};

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub use self::macos::*;

/// The most that macOS allows.
const OPEN_FILES: u64 = 10240;

/// A process that has not exited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    /// The start time, which tells apart two processes that had the same pid.
    pub started: String,
}

pub fn all_processes() -> Vec<Process> {
    all_pids().into_iter().filter_map(process).collect()
}

/// Whether the process was started with `entry`, which reads `NAME=value`, in its environment.
pub fn has_variable(pid: i32, entry: &str) -> bool {
    environment(pid).iter().any(|own| own == entry)
}

/// The value of a variable in the environment with which the process was started.
pub fn variable(pid: i32, name: &str) -> Option<String> {
    environment(pid).iter().find_map(|own| Some(own.strip_prefix(name)?.strip_prefix('=')?.into()))
}

/// The file that this process runs. macOS names the link through which it was started.
pub fn this_program() -> io::Result<PathBuf> {
    std::env::current_exe()?.canonicalize()
}

/// A process may open 256 files on macOS and 1,024 on Linux until it asks for more. Each tab and each pod takes a few.
pub fn allow_more_open_files() {
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(OPEN_FILES).min(hard), hard);
    }
}
