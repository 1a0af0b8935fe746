//! `nightcrew report`.

use clap::{Args, ValueEnum};
use nightcrew_core::{
    api::view::TaskView,
    state::{Claim, ClaimKind},
};

use serde_json::json;

use super::Session;
use crate::{Result, files};

#[derive(Args)]
pub struct Report {
    #[arg(ignore_case = true)]
    outcome: Outcome,
    /// What was done and how it was checked, or what stands in the way
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Outcome {
    Done,
    Blocked,
}

impl Report {
    pub fn run(self, session: &Session) -> Result<()> {
        let kind = match self.outcome {
            Outcome::Done => ClaimKind::Done,
            Outcome::Blocked => ClaimKind::Blocked,
        };
        let task: Option<TaskView> =
            session.client.report(Claim { kind, summary: files::text(self.summary)?, at: None })?;
        let stored = json!({"spooled": task.is_none(), "task": task});
        session.output.show(&stored, |_| "Your report is stored. End your turn now; it is checked then.".to_owned());
        Ok(())
    }
}
