//! What the host has found out about a task's work, beyond its gates being green.

/// Paths that the task has declared are only in `declared`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// `None` if the task is exempt.
    pub before: Option<Before>,
    /// `None` if no existing test has changed. Holds the files.
    pub old_tests: Option<(Vec<String>, OldTests)>,
    /// Each changed judge: its path, and which part of it.
    pub judges: Vec<String>,
    pub declared: Vec<String>,
    /// The patch of the declared files.
    pub declared_changes: String,
}

/// How the task's test did on the old code, with the new tests in place.
#[derive(Clone, Debug, PartialEq)]
pub enum Before {
    /// Holds the test files that were put in place.
    Passes(Vec<String>),
    /// It was not tried, since it skips tests that the task switches off in these files.
    SkipsItsOwn(Vec<String>),
    /// It passed, but ran fewer tests than with the work, so the new ones could not be brought along.
    PassesWithoutTheNewTests,
    /// Holds the output.
    Fails(String),
    /// Whether it passed or not, it ran more tests than it does with the work.
    RanMore { before: u64, now: u64 },
    /// Holds the reason.
    Unknown(String),
}

/// How the old versions of the changed tests did on the new code.
#[derive(Clone, Debug, PartialEq)]
pub enum OldTests {
    Hold,
    Fail {
        command: String,
        output: String,
    },
    /// Holds the names of the tests that are gone, or no longer check anything.
    Lost(Vec<String>),
    /// The counts are those before and after.
    Thinned {
        command: String,
        ran: [u64; 2],
        skipped: [u64; 2],
    },
    /// Holds the reason.
    Unknown(String),
}
