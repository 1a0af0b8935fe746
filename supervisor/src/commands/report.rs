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
        let open = task
            .iter()
            .filter(|_| kind == ClaimKind::Done)
            .flat_map(|task| task.open_criteria.clone())
            .collect::<Vec<_>>()
            .join(",");
        let warning = (!open.is_empty()).then(|| {
            format!("These criteria are not marked done: {open}. If they hold: `nightcrew checklist set {open} done`")
        });
        let stored = json!({"spooled": task.is_none(), "task": task, "warning": warning});
        let warning = warning.map(|warning| format!("Warning: {warning}\n")).unwrap_or_default();
        session
            .output
            .show(&stored, |_| format!("Your report is stored.\n{warning}End your turn now; it is checked then."));
        Ok(())
    }
}
