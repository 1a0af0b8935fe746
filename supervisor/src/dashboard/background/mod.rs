//! The threads that talk to the daemon and to holders, so that the event loop never waits for either.
//!
//! None of them touches the app's state. Each sends its result to the event loop as an `Update`.

mod link;
pub mod perform;
pub mod refresh;
pub mod tab_watcher;
