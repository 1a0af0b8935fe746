//! The web page: who gets in, what its forms do, and how it looks and behaves in a real browser.

mod access;
pub mod browser;
mod forms;
mod in_a_browser;
pub mod visitor;
