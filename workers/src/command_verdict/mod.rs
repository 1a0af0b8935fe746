//! Runs a command as a gate: it passes or fails, and a failure comes with its output and any sign of an outside cause.

#[cfg(test)]
mod any_output;
mod empty_runs;
mod symptoms;
mod tally;

use std::time::Instant;

pub(crate) use self::empty_runs::Selection;
pub use self::{symptoms::Symptom, tally::Tally};
use crate::{
    excerpt::{Tail, excerpt, plain},
    process::job::{Job, JobEnd, SANDBOX_VARIABLE},
    sandbox::{Explanation, wrapper::Reports},
};

/// Characters of a failed command's output that are kept as evidence.
const EVIDENCE: usize = 4000;

/// Part of the peer protocol.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Verdict {
    pub ok: bool,
    pub note: String,
    pub symptom: Option<Symptom>,
    /// `None` if the output has no summary of a known test runner.
    pub tally: Option<Tally>,
    pub selected_no_test: bool,
}

impl Verdict {
    pub fn passed(note: impl Into<String>) -> Self {
        Self { ok: true, ..Self::failed(note) }
    }

    pub fn failed(note: impl Into<String>) -> Self {
        Self { ok: false, note: note.into(), symptom: None, tally: None, selected_no_test: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Fails also if a test runner says that it selected no test.
    Check,
    Setup,
}

/// `limit_name` goes into the message about a timeout, to say how long the command had and which setting changes that.
pub async fn run(job: Job<'_>, purpose: Purpose, limit_name: &str) -> Verdict {
    let (environment, command, began) = (job.environment, job.command, Instant::now());
    let (is_confined, mut reports) = (environment.contains_key(SANDBOX_VARIABLE), Reports::default());
    let (mut tail, mut selection, mut tally) = (Tail::new(16 * EVIDENCE), Selection::default(), None);
    let end = job
        .run(|line| {
            let line = if is_confined { reports.take_from(line) } else { line };
            tail.push(line);
            let line = plain(line);
            selection.read(line.trim());
            tally::read(&mut tally, line.trim());
        })
        .await;
    let end = reports
        .not_started
        .take()
        .map_or(end, |why| Err(std::io::Error::other(format!("its sandbox cannot be made: {why}"))));
    let fault = match end {
        Ok(JobEnd::Exited(0)) if purpose == Purpose::Check && selection.is_empty() => "it selected no test".to_owned(),
        Ok(JobEnd::Exited(0)) => {
            return Verdict { tally, ..Verdict::passed(format!("passed in {:.1}s", began.elapsed().as_secs_f32())) };
        }
        Ok(JobEnd::Exited(code)) if selection.is_empty() => format!("it exited with {code}, and selected no test"),
        Ok(JobEnd::Exited(code)) => format!("it exited with {code}"),
        Ok(JobEnd::TimedOut) => format!("it timed out after {limit_name}"),
        Ok(JobEnd::Cancelled) => "it was cancelled".to_owned(),
        Err(error) => {
            return Verdict {
                symptom: Some(Symptom::NotRun),
                ..Verdict::failed(format!("it could not be run: {error}"))
            };
        }
    };
    let tail = tail.take();
    let output = excerpt(&tail, EVIDENCE, environment);
    let note = if output.is_empty() { format!("{fault}; its output is empty") } else { format!("{fault}:\n{output}") };
    let tail = plain(&tail);
    let (note, symptom) = match reports.explain(command, &tail) {
        Some(Explanation { text, is_the_cause: true }) => {
            (format!("{note}\nnightcrew: {text}"), Some(Symptom::Denied(text)))
        }
        Some(Explanation { text, .. }) => {
            (format!("{note}\nnightcrew: it may not matter, but {text}"), symptoms::read(&tail))
        }
        None => (note, symptoms::read(&tail)),
    };
    Verdict { ok: false, note, symptom, tally, selected_no_test: selection.is_empty() }
}
