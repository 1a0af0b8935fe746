//! The rules, in one room for each topic. A room is a folder, or a single file if it is small.
//!
//! A room's `mod.rs` says which rows it owns and what it keeps true, and lists its entry points. Everything else in a
//! room is private. A room may call only the rooms that are declared before it here; `step/signal.rs` has the few
//! things that travel the other way.
//!
//! An input first changes what is wanted or known. `settle.rs` then derives all that follows from the state alone,
//! which is why start-up needs nothing but a tick.

// What every room builds on.
pub mod step;

pub mod preconditions;

pub mod permissions;

// The rooms, from the bottom up. The blank lines keep rustfmt from sorting them.
mod notices;

mod messages;

pub mod tabs;

pub mod peers;

mod shells;

mod oversight;

pub mod gates;

mod evidence;

mod repository;

pub mod checklists;

mod warm_lanes;

pub mod tasks;

mod pools;

mod second_review;

mod go;

mod landing;

mod review;

pub mod plan;

mod rules_orchestrator;

mod forge;

pub mod blueprints;

pub mod crons;

pub mod steering;

pub mod spending;

mod turns;

pub mod team;

// What ties the rooms together.
mod reactions;

mod settle;

mod decision;

pub mod inputs;

pub mod registry;
