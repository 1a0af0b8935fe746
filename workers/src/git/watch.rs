//! The link between a piece of work's git commands and whoever waits for that work.

use std::sync::{Mutex, PoisonError};

use tokio::sync::{mpsc::UnboundedSender, watch};

use super::Git;

/// News for the owner, while the work goes on.
#[derive(Clone, Debug)]
pub enum Report {
    /// A command has run for long. `command` also names the hook that it waits for.
    Slow {
        command: String,
        left: std::time::Duration,
    },
    NoLongerSlow,
    /// A gate begins or ends to wait for its turn.
    WaitsForGates(bool),
    /// Something was put right that the owner did not ask for.
    Repair(String),
}

/// A failure of git that says nothing about the repository's content.
#[derive(Clone, Debug)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TroubleKind {
    /// The host ended the command, at its deadline or in a hurry.
    Ended,
    /// The program that signs commits failed, or the sandbox refused something to a hook or a filter.
    Helper,
    /// Git could not start, was killed, or could not write.
    Machine,
}

/// What the system says when a write fails through no fault of the writer.
const WRITE_FAILURES: [&str; 5] =
    ["No space left on device", "Out of diskspace", "Disk quota exceeded", "File too large", "Input/output error"];

pub(super) fn is_write_failure(text: &str) -> bool {
    WRITE_FAILURES.iter().any(|failure| text.contains(failure))
}

pub struct Watch {
    /// While this is true, a command gets only a few seconds. Quick ones still run, so that the work can tidy up.
    pub(super) hurry: watch::Receiver<bool>,
    reports: UnboundedSender<Report>,
    /// Kept here and not in the error, because many callers turn an error into a red check.
    trouble: Mutex<Option<Trouble>>,
}

impl Watch {
    pub fn new(hurry: watch::Receiver<bool>, reports: UnboundedSender<Report>) -> Self {
        Self { hurry, reports, trouble: Mutex::default() }
    }

    /// The first trouble since the last call.
    pub fn take_trouble(&self) -> Option<Trouble> {
        self.trouble.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn note(&self, kind: TroubleKind, text: &str) {
        let mut trouble = self.trouble.lock().unwrap_or_else(PoisonError::into_inner);
        trouble.get_or_insert_with(|| Trouble { kind, text: text.to_owned() });
    }
}

impl Git {
    pub fn report(&self, report: Report) {
        self.watch.iter().for_each(|watch| _ = watch.reports.send(report.clone()));
    }

    pub(super) fn note_trouble(&self, kind: TroubleKind, text: &str) {
        self.watch.iter().for_each(|watch| watch.note(kind, text));
    }

    /// For the error of a file that nightcrew wrote itself, before that error becomes a red check.
    pub fn note_if_a_write_failed(&self, error: &str) {
        if is_write_failure(error) {
            self.note_trouble(TroubleKind::Machine, error);
        }
    }

    /// Whether a command has failed in a way that another command would not mend.
    pub fn has_trouble(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.trouble.lock().is_ok_and(|trouble| trouble.is_some()))
    }

    /// The command that was in trouble has done its job all the same, as when a hook hangs after a merge.
    pub(super) fn forgive_trouble(&self) {
        if let Some(Trouble { kind: TroubleKind::Ended, text }) = self.watch.as_ref().and_then(|own| own.take_trouble())
        {
            self.report(Report::Repair(format!("{text}. Git had done its part by then.")));
        }
    }
}
