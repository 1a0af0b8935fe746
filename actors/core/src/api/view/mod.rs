//! The types of the JSON that clients get. Fields may be added, but never renamed or dropped. `views/` fills them in.

mod config;
mod daemon;
mod forge;
mod outcome;
mod phone_and_web;
mod pool;
mod recap;
mod schedules;
mod spending;
mod tab;
mod task;
mod team;

pub use self::{
    config::*, daemon::*, forge::*, outcome::*, phone_and_web::*, pool::*, recap::*, schedules::*, spending::*, tab::*,
    task::*, team::*,
};
pub use crate::state::{TaskStatus, UsageView};
