//! The rules, with no machine behind them.

mod authority;
mod bench;
mod crons;
mod planners;
mod recovery;
mod simulation;
mod turns;
