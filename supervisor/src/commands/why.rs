//! `nightcrew why`.

use clap::Args;
use nightcrew_core::api::{Request, view::WaitView};

use super::session::Session;
use crate::{error::Result, presentation};

#[derive(Args)]
pub struct Why {
    /// Only what this task waits for
    task: Option<String>,
}

impl Why {
    pub fn run(self, session: &Session) -> Result<()> {
        session.show(Request::Why { task: self.task }, |waits: &Vec<WaitView>| match waits.is_empty() {
            true => "Nothing is waited for.".into(),
            false => waits.iter().map(presentation::why::describe).collect(),
        })
    }
}
