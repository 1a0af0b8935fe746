//! What differs between forges.

use std::collections::BTreeSet;

use nightcrew_core::state::{CheckState, Hold};

use super::{
    Result,
    client::Client,
    http::Reply,
    shapes::{LabelEvent, LineComment, Pull, Review},
};

/// A status or a check run.
pub(super) struct Run {
    /// Differs for each time that the check has run.
    pub key: String,
    pub name: String,
    pub state: CheckState,
    pub url: String,
    pub summary: String,
    /// Its id, if it is a check run.
    pub check_run: Option<u64>,
}

pub(super) trait Dialect: Sync {
    /// The parameter for the size of a page, and its largest value.
    fn page_size(&self) -> (&'static str, usize);
    /// A query that keeps pull requests out of a list of issues, if there is one. It ends in `&`.
    fn only_issues(&self) -> &'static str;
    /// A query that narrows a list of pull requests to those of the branch, if there is one. It ends in `&`.
    fn only_pulls_of(&self, client: &Client, branch: &str) -> String;
    /// Oldest first.
    fn label_events(&self, client: &Client, issue: u64) -> Result<Vec<LabelEvent>>;
    /// The seconds by which an issue's time of change may lag behind the event that has changed it.
    fn lag(&self) -> i64;
    /// Those of submitted reviews. It may leave out what `known` shows to have been read, and add keys to it.
    fn line_comments(
        &self,
        client: &Client,
        pull: u64,
        reviews: &[Review],
        known: &mut BTreeSet<String>,
    ) -> Result<Vec<LineComment>>;
    /// The checks besides statuses.
    fn check_runs(&self, client: &Client, commit: &str) -> Result<Vec<Run>>;
    /// The log, if the forge's own CI has made the run.
    fn log(&self, client: &Client, run: &Run) -> Result<Option<String>>;
    fn hold(&self, client: &Client, pull: &Pull) -> Option<Hold>;
    /// Whether a new pull request can be given the field `draft`. The title's prefix marks a draft on every forge.
    fn has_draft_field(&self) -> bool;
    fn set_draft(&self, client: &Client, pull: &Pull, is_draft: bool) -> Result<()>;
    /// Asks to merge exactly `commit`, with no right to pass the branch's protection.
    fn merge(&self, client: &Client, pull: u64, commit: &str, method: &str) -> Result<Reply>;
}
