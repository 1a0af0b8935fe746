//! The rules, with no machine behind them.

mod authority;
mod bench;
mod crons;
mod curator;
mod planners;
mod recap;
mod recovery;
mod simulation;
mod spending;
mod turns;
