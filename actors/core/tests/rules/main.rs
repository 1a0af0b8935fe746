//! Tests of the core's rules. They start no process and use no repository.

mod account;
mod archive;
mod authority;
mod bench;
mod crons;
mod curator;
mod intakes;
mod limits;
mod outcomes;
mod oversight;
mod owners_say;
mod planners;
mod providers;
mod recap;
mod recovery;
mod simulation;
mod spending;
mod steering;
mod turns;
