//! Forms that ask the owner for text, and the action that each one submits.

use std::{env, path::PathBuf};

use nightcrew_core::{
    api::{AgentRequest, Code, MapOrder, PlanRequest, ReviewRequest, SettingsRequest, SteeringRequest},
    ids::TeamId,
};
use tui_input::Input;

use super::daemon_action::DaemonAction;
use crate::error::Result;

#[derive(Clone)]
pub enum FormKind {
    Start,
    Send { team: TeamId, to: String },
    Decide { notice: String, choice: String },
    Bounce { team: TeamId, task: String, attempt: u32 },
    Override { team: TeamId, task: String, attempt: u32 },
    Hold { team: TeamId, task: String },
    Map { git_folder: Option<PathBuf>, is_refresh: bool },
    Goal { team: TeamId, tab: String },
    Next { team: TeamId, tab: String },
}

#[derive(Clone)]
pub struct Form {
    pub title: String,
    pub fields: Vec<(&'static str, Input)>,
    pub focus: usize,
    kind: FormKind,
}

impl Form {
    pub fn new(kind: FormKind) -> Self {
        let (title, labels): (String, &[&str]) = match &kind {
            FormKind::Start => {
                ("Start a Team".into(), &["Goal", "Folder", "Flags of run, such as --time 8h (optional)"])
            }
            FormKind::Send { to, .. } => (format!("Message to {to}"), &["Text"]),
            FormKind::Decide { notice, choice } => match choice.as_str() {
                "change" => (format!("Send back the plan of {notice}"), &["What should be different"]),
                "answer" => (format!("Answer {notice}"), &["Your answer"]),
                _ => (format!("Decide {notice}"), &["Your answer, for the Orchestrator"]),
            },
            FormKind::Bounce { task, .. } => (format!("Bounce {task}"), &["Reason", "Evidence"]),
            FormKind::Override { task, .. } => {
                (format!("Accept {task} over red checks"), &["Why the checks are wrong"])
            }
            FormKind::Hold { task, .. } => (format!("Hold {task}"), &["Reason"]),
            FormKind::Goal { tab, .. } => (format!("Standing goal of {tab}"), &["Goal", "Most rounds (optional)"]),
            FormKind::Next { tab, .. } => (format!("Run the next step of {tab}"), &["As your own words"]),
            FormKind::Map { is_refresh, .. } => (
                format!("{} the map", if *is_refresh { "Refresh" } else { "Create" }),
                &["Paths to keep to (optional)", "Description (optional)", "Provider (optional)", "Model (optional)"],
            ),
        };
        Self { title, fields: labels.iter().map(|label| (*label, Input::default())).collect(), focus: 0, kind }
    }

    pub fn start(folder: &std::path::Path) -> Self {
        let mut form = Self::new(FormKind::Start);
        form.fields[1].1 = Input::new(folder.display().to_string());
        form
    }

    pub fn filled(mut self, text: &str) -> Self {
        self.paste(text);
        self
    }

    pub fn paste(&mut self, text: &str) {
        let (input, text) = (&mut self.fields[self.focus].1, text.replace("\r\n", "\n").replace('\r', "\n"));
        let (value, cursor) = (input.value(), input.cursor());
        let value = value.chars().take(cursor).chain(text.chars()).chain(value.chars().skip(cursor)).collect();
        *input = Input::new(value).with_cursor(cursor + text.chars().count());
    }

    pub fn action(&self) -> Result<DaemonAction> {
        let value = |index: usize| self.fields[index].1.value().trim().to_owned();
        let unclosed = || Code::Usage.because("A quote is not closed.", "Write the words as in a shell.");
        let (team, request, done) = match self.kind.clone() {
            FormKind::Goal { team, tab } => {
                let rounds = Some(value(1)).filter(|text| !text.is_empty()).map(|text| text.parse()).transpose();
                let rounds = rounds
                    .map_err(|_| Code::Usage.because("The rounds are no number.", "Give one such as 20, or none."))?;
                (
                    Some(team),
                    SteeringRequest::GoalSet { tab, text: value(0), rounds }.into(),
                    "The goal is armed.".into(),
                )
            }
            FormKind::Next { team, tab } => {
                (Some(team), SteeringRequest::NextRun { tab, text: Some(value(0)) }.into(), "Sent.".into())
            }
            FormKind::Map { git_folder, is_refresh } => {
                let [description, provider, model] =
                    [1, 2, 3].map(|index| Some(value(index)).filter(|text| !text.is_empty()));
                let order = MapOrder {
                    is_refresh,
                    focus: shlex::split(&value(0)).ok_or_else(unclosed)?,
                    description,
                    provider,
                    model,
                    git_folder,
                };
                (None, PlanRequest::MapDraw(order).into(), "The Cartographer has the job.".into())
            }
            FormKind::Start => {
                let folder = PathBuf::from(value(1));
                let at_home = folder.strip_prefix("~").ok().zip(env::home_dir()).map(|(rest, home)| home.join(rest));
                return Ok(DaemonAction::Start {
                    goal: value(0),
                    folder: at_home.unwrap_or(folder),
                    flags: shlex::split(&value(2)).ok_or_else(unclosed)?,
                });
            }
            FormKind::Send { team, to } => {
                (Some(team), AgentRequest::Send { to: to.clone(), text: value(0) }.into(), format!("Queued for {to}."))
            }
            FormKind::Decide { notice, choice } => (
                None,
                SettingsRequest::NoticeAnswer { id: notice, choice, text: Some(value(0)) }.into(),
                "Decided.".into(),
            ),
            FormKind::Bounce { team, task: id, attempt } => (
                Some(team),
                ReviewRequest::TaskBounce { id, attempt: Some(attempt), reason: value(0), evidence: value(1) }.into(),
                "Bounced.".into(),
            ),
            FormKind::Override { team, task: id, attempt } => (
                Some(team),
                ReviewRequest::TaskAccept { id, attempt: Some(attempt), overriding: Some(value(0)) }.into(),
                "Accepted.".into(),
            ),
            FormKind::Hold { team, task: id } => {
                (Some(team), ReviewRequest::TaskHold { id, reason: value(0) }.into(), "Held.".into())
            }
        };
        Ok(DaemonAction::Call { team, request, done })
    }
}
