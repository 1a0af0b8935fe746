//! The result of one of the doctor's checks.

use nightcrew_core::api::Refusal;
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
}

impl Diagnosis {
    pub fn ok(check: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { check: check.into(), verdict: Severity::Ok, detail: detail.into(), fix: None }
    }

    pub fn new(verdict: Severity, check: impl Into<String>, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { verdict, fix: Some(fix.into()), ..Self::ok(check, detail) }
    }

    pub fn refused(verdict: Severity, check: &str, refusal: Refusal) -> Self {
        Self::new(verdict, check, refusal.message, refusal.hint)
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
