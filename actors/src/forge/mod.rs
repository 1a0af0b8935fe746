//! Talks to GitHub and Gitea. What the two do alike is in `client`, `issues` and `pulls`, and what differs is behind the
//! trait `Dialect`.
//!
//! - The token is only ever in this process's memory, and goes only to the API that it was given for.
//! - Every write first looks for its own earlier result, so it can be repeated after a crash or a lost reply.

mod addresses;
mod checks;
mod client;
mod comments;

mod dialect;
mod gitea;
mod github;
mod http;
mod issues;
mod login;
mod pulls;
mod session;
mod shapes;

use nightcrew_core::state::ForgeFailure;

pub use self::{
    login::{Forges, Login},
    session::{Session, Workplace},
};

type Result<T, E = ForgeFailure> = std::result::Result<T, E>;
