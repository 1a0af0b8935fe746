//! Tests of the core's rules. They start no process and use no repository.

mod archive;
mod authority;
mod bench;
mod crons;
mod curator;
mod limits;
mod outcomes;
mod planners;
mod recap;
mod recovery;
mod simulation;
mod spending;
mod steering;
mod turns;
