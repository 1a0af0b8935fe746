//! The rules, with no machine behind them.

mod authority;
mod bench;
mod planners;
mod turns;
