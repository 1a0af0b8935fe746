//! Turns state into the types of `api::view`. Nothing here changes a Team, and no rule calls a view.

mod config;
mod forge;
mod outcome;
mod plan_file;
mod pool;
mod recap;
mod tab;
mod tab_waits;
mod task;
mod task_waits;
mod team;
mod timeline;
mod waiting;
mod why;

pub use self::{
    config::*, forge::intake, plan_file::plan_file, pool::pool, recap::*, tab::*, task::*, team::*, why::*,
};
pub use crate::rules::{
    blueprints::run_so_far,
    steering::{goal_view, steerable_agent},
};
