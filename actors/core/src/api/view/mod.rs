//! The JSON that readers get. Fields are added, and never renamed or dropped. `views/` fills these types in.

mod config;
mod daemon;
mod recap;
mod schedules;
mod spending;
mod tab;
mod task;
mod team;

pub use self::{config::*, daemon::*, recap::*, schedules::*, spending::*, tab::*, task::*, team::*};
pub use crate::state::{TaskStatus, UsageView};
