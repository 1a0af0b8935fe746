//! The rules, with no machine behind them.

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
