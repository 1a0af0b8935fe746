//! What clients and the daemon say to each other.

mod arguments;
pub mod blueprints;
pub mod config;
mod event;
mod plan_file;
pub mod query;
pub mod recap;

mod request;
pub mod spending;
pub mod steering;
pub mod view;
pub mod why;

pub use crate::refusal::{Code, Refusal};
pub use arguments::{Amendment, Closing, Hosting, MapOrder, NewShell, NewTeam, NewWorker};
pub use event::{Event, EventKind, LoggedEvent};
pub use plan_file::{PlanFile, TaskFields};
pub use request::{Call, Reply, Request, RequestKind, WIRE_VERSION};
