//! What clients and the daemon say to each other: requests, events and the types of views.

mod account;
mod arguments;
mod call;
mod caller;
mod event;
mod plan_file;
mod request;
pub mod view;

pub use self::{
    account::*,
    arguments::{Amendment, Closing, Hosting, MapOrder, NewShell, NewTeam, NewWorker, PullRequestOrder, WebOrder},
    call::{Call, Reply, WIRE_VERSION},
    caller::Caller,
    event::{Event, EventKind, LoggedEvent},
    plan_file::{PlanFile, TaskFields},
    request::*,
};
pub use crate::refusal::{Code, Refusal};
