//! Starting processes, finding out who started one, and ending one with all that it started.
//!
//! - Every process starts from a [`ProcessSpec`], whose [`Policy`] says whose code it runs and how it is ended.
//! - An agent's code always runs below a subreaper: a process that adopts the orphans among its descendants. Where the
//!   system has none, `marks` stands in.
//! - A tree is ended with SIGTERM and SIGHUP, and after two seconds with SIGKILL. Nothing outside it is signalled.

pub mod anchors;
pub mod crash_recovery;
pub mod finding;
pub mod job;
pub mod locks;
mod marks;
pub mod ownership;
mod running;
pub mod signals;
mod spec;
pub(crate) mod tree;

pub use self::{
    running::Running,
    spec::{Lifetime, Policy, ProcessSpec},
};

/// Ends this process as a crash would: at once, with nothing flushed or dropped.
pub fn die() {
    let _ = nix::sys::signal::raise(nix::sys::signal::Signal::SIGKILL);
}
