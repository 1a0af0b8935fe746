//! The recap: what has landed, what failed, what waits for the owner, and what it cost.
//!
//! `story` chooses the words once, so the text for a terminal and the HTML page always agree.

mod history;
mod opening;
mod page;
mod section;
mod story;
mod terminal;

pub use page::{BODY, CHART_STYLES, html, values};
pub use terminal::text;
