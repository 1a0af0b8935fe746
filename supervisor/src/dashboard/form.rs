//! Asking the owner for text.

use std::{env, path::PathBuf};

use nightcrew_core::{
    api::{Code, MapOrder, Request},
    ids::TeamId,
};
use tui_input::Input;

use super::errands::Errand;
use crate::error::Result;

#[derive(Clone)]
pub enum Purpose {
    Start,
    Send { team: TeamId, to: String },
    Decide { notice: String },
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
    purpose: Purpose,
}

impl Form {
    pub fn new(purpose: Purpose) -> Self {
        let (title, labels): (String, &[&str]) = match &purpose {
            Purpose::Start => {
                ("Start a Team".into(), &["Goal", "Folder", "Flags of run, such as --time 8h (optional)"])
            }
            Purpose::Send { to, .. } => (format!("Message to {to}"), &["Text"]),
            Purpose::Decide { notice } => (format!("Decide {notice}"), &["Your answer, for the Orchestrator"]),
            Purpose::Bounce { task, .. } => (format!("Bounce {task}"), &["Reason", "Evidence"]),
            Purpose::Override { task, .. } => (format!("Accept {task} over red checks"), &["Why the checks are wrong"]),
            Purpose::Hold { task, .. } => (format!("Hold {task}"), &["Reason"]),
            Purpose::Goal { tab, .. } => (format!("Standing goal of {tab}"), &["Goal", "Most rounds (optional)"]),
            Purpose::Next { tab, .. } => (format!("Run the next step of {tab}"), &["As your own words"]),
            Purpose::Map { is_refresh, .. } => (
                format!("{} the map", if *is_refresh { "Refresh" } else { "Create" }),
                &["Paths to keep to (optional)", "Description (optional)", "Provider (optional)", "Model (optional)"],
            ),
        };
        Self { title, fields: labels.iter().map(|label| (*label, Input::default())).collect(), focus: 0, purpose }
    }

    pub fn start(folder: &std::path::Path) -> Self {
        let mut form = Self::new(Purpose::Start);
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

    pub fn errand(&self) -> Result<Errand> {
        let value = |index: usize| self.fields[index].1.value().trim().to_owned();
        let unclosed = || Code::Usage.because("A quote is not closed.", "Write the words as in a shell.");
        let (team, request, done) = match self.purpose.clone() {
            Purpose::Goal { team, tab } => {
                let rounds = Some(value(1)).filter(|text| !text.is_empty()).map(|text| text.parse()).transpose();
                let rounds = rounds
                    .map_err(|_| Code::Usage.because("The rounds are no number.", "Give one such as 20, or none."))?;
                (Some(team), Request::GoalSet { tab, text: value(0), rounds }, "The goal is armed.".into())
            }
            Purpose::Next { team, tab } => (Some(team), Request::NextRun { tab, text: Some(value(0)) }, "Sent.".into()),
            Purpose::Map { git_folder, is_refresh } => {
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
                (None, Request::MapDraw(order), "The Cartographer has the job.".into())
            }
            Purpose::Start => {
                let folder = PathBuf::from(value(1));
                let at_home = folder.strip_prefix("~").ok().zip(env::home_dir()).map(|(rest, home)| home.join(rest));
                return Ok(Errand::Start {
                    goal: value(0),
                    folder: at_home.unwrap_or(folder),
                    flags: shlex::split(&value(2)).ok_or_else(unclosed)?,
                });
            }
            Purpose::Send { team, to } => {
                (Some(team), Request::Send { to: to.clone(), text: value(0) }, format!("Queued for {to}."))
            }
            Purpose::Decide { notice } => (
                None,
                Request::NoticeAnswer { id: notice, choice: "decide".into(), text: Some(value(0)) },
                "Decided.".into(),
            ),
            Purpose::Bounce { team, task: id, attempt } => (
                Some(team),
                Request::TaskBounce { id, attempt: Some(attempt), reason: value(0), evidence: value(1) },
                "Bounced.".into(),
            ),
            Purpose::Override { team, task: id, attempt } => (
                Some(team),
                Request::TaskAccept { id, attempt: Some(attempt), overriding: Some(value(0)) },
                "Accepted.".into(),
            ),
            Purpose::Hold { team, task: id } => {
                (Some(team), Request::TaskHold { id, reason: value(0) }, "Held.".into())
            }
        };
        Ok(Errand::Call { team, request, done })
    }
}
