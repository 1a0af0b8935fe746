//! Turns the core's views into words, labels, tables and pages, for the command line, the dashboard and HTML alike.
//!
//! There is one file for each subject. Nothing here calls the daemon, prints, or knows a terminal library, and nothing
//! imports `commands`, `dashboard` or `wire`. Text from agents and users comes out as it went in, so whoever shows it
//! passes it through [`text::escape_controls`]. Only the recap's page is returned already escaped.

pub mod account;
pub mod blueprint;
pub mod checklist;
pub mod close;
pub mod config;
pub mod cron;
pub mod curator;
pub mod diff;
pub mod events;
pub mod forge;
pub mod go;
pub mod goal;
pub mod graph;
pub mod inbox;
pub mod lane;
pub mod map;
pub mod next_step;
pub mod notice;
pub mod peer;
pub mod phone;
pub mod plan;
pub mod pool;
pub mod prose;
pub mod recap;
pub mod run;
pub mod sandbox;
pub mod shell;
pub mod spending;
pub mod status;
pub mod store;
pub mod tab;
pub mod task;
pub mod text;
pub mod time;
pub mod tone;
pub mod web;
pub mod why;
