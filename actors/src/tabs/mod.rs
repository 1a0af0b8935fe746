//! The tab actors, one for each tab. An actor carries out the Team's actions on the tab's launch, and sends the
//! launch's facts back to the Team.
//!
//! Where the launch runs is hidden behind [`TabHost`], and `actions` is the only place that maps an action to a host's
//! method. Terminal bytes never pass through an actor.

mod actions;
mod actor;
mod context;
mod facts;
mod host;
mod launch;
mod local;
mod peer;
mod roles;
mod shell;

pub use self::{
    actor::{Follow, Perform, TabActor},
    context::TabContext,
    host::TabHost,
    launch::{Launch, Program, TabSandbox},
    local::LocalHost,
    shell::check_health,
};
