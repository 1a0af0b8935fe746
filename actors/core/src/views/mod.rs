//! Turns state into the types of `api::view`. Nothing here changes a Team, and no rule calls a view.

mod config;
mod recap;
mod tab;
mod task;
mod team;
mod timeline;
mod why;

pub use self::{config::*, recap::*, tab::*, task::*, team::*, why::*};
pub use crate::rules::{
    blueprints::run_so_far,
    steering::{goal_view, steerable_agent},
};
