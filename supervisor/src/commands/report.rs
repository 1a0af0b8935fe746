//! `nightcrew report`.

use clap::{Args, ValueEnum};
use nightcrew_core::{
    api::{Request, view::TaskView},
    state::{Claim, ClaimKind},
};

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
        let request = Request::Report(Claim { kind, summary: files::text(self.summary)?, at: None });
        session.show(request, |task: &TaskView| {
            format!("Your report on {} is stored. End your turn now; it is checked then.", task.id)
        })
    }
}
