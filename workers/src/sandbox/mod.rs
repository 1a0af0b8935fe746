//! The sandbox, which has the operating system confine an agent's code. `docs/sandbox.md` says whom it stops.
//!
//! - A [`Boundary`] is what one Team's settings and repository allow. It makes a [`Policy`] for each use.
//! - A [`Sandbox`] enforces one policy on the processes that it starts. A holder has one for its launch. A job or a git
//!   command gets one from the `wrapper` process.
//! - What it has refused is kept as [`Denial`]s, by which a failure is explained.

#[cfg(test)]
mod any_bytes;
mod boundary;
mod denials;
mod enforcement;
mod git_files;
mod hosts;
#[cfg(target_os = "linux")]
mod linux;
mod places;
mod policy;
mod proxy;
mod running;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
pub mod signer;
pub mod wrapper;

pub use self::{
    boundary::{Boundary, Limits, Writes, secret_variables},
    enforcement::{Enforcement, enforcement, obstacle},
    hosts::is_a_host,
    policy::Policy,
    running::is_inside,
};
pub(crate) use self::{
    denials::{Denial, Explanation, explain},
    hosts::entry_for,
    places::place,
    policy::{Access, Right},
    running::Sandbox,
};
