//! The result of one of the doctor's checks.

use nightcrew_core::api::{Code, Refusal};
use serde::Serialize;

use crate::presentation::text::indented;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Ok,
    /// Nothing that you have set up depends on it, or it could not be found out.
    Note,
    Problem,
}

#[derive(Serialize)]
pub struct Diagnosis {
    check: String,
    pub verdict: Severity,
    detail: String,
    fix: Option<String>,
    /// `detail` begins with a place in a config file, and goes on to quote it.
    #[serde(skip)]
    quotes_a_file: bool,
}

impl Diagnosis {
    pub fn ok(check: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { check: check.into(), verdict: Severity::Ok, detail: detail.into(), fix: None, quotes_a_file: false }
    }

    pub fn new(verdict: Severity, check: impl Into<String>, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { verdict, fix: Some(fix.into()), ..Self::ok(check, detail) }
    }

    pub fn refused(verdict: Severity, check: &str, refusal: Refusal) -> Self {
        Self {
            quotes_a_file: refusal.code == Code::BadFile,
            ..Self::new(verdict, check, refusal.message, refusal.hint)
        }
    }

    /// A value in a config file can be a secret that nothing else gives away as one.
    pub fn words_for_strangers(&self) -> String {
        match self.detail.split(": ").next().filter(|_| self.quotes_a_file) {
            Some(place) => Self::new(self.verdict, &self.check, format!("a fault at {place}"), "").words(),
            None => self.words(),
        }
    }

    pub fn words(&self) -> String {
        let mark = match self.verdict {
            Severity::Ok => "ok",
            Severity::Note => "note",
            Severity::Problem => "PROBLEM",
        };
        format!("{mark:8} {}: {}\n{}", self.check, self.detail, indented(self.fix.as_deref().unwrap_or_default(), 11))
    }
}
