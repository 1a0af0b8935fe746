//! Process trees: keeping one together, knowing whose a process is, and ending one whole.

pub mod job;
pub mod keeper;
pub mod revival;
pub mod signals;
pub(crate) mod tree;

/// Ends this process as a crash would: at once, with nothing flushed or dropped.
pub fn die() {
    let _ = nix::sys::signal::raise(nix::sys::signal::Signal::SIGKILL);
}
