//! Reads from git what a Team has done, for a store that no longer knows.

use jiff::Timestamp;

use super::{
    Git, Result,
    squashing::{SOURCE_TRAILER, trailer_in},
};

/// A commit whose message ends with a trailer.
pub struct MarkedCommit {
    pub commit: String,
    pub at: Timestamp,
    /// What follows the prefix that was searched for.
    pub value: String,
    /// The commit that it was made from, if it is a squash or a revert and not a merge.
    pub source: Option<String>,
}

impl Git {
    /// The merges, squashes and reverts on `branch` from `since` on whose message has a line that begins with `prefix`,
    /// newest first. The branch's earlier tips count too, since a rebase keeps the work of a merge and drops the merge.
    pub async fn landings_marked(&self, prefix: &str, branch: &str, since: Timestamp) -> Result<Vec<MarkedCommit>> {
        let (pattern, branch) = (format!("--grep={prefix}"), format!("refs/heads/{branch}"));
        let tips = self.run(&["rev-list", "--walk-reflogs", "--max-count=1000", &branch, "--"]).await?;
        let mut words = vec!["log", "-z", "--no-show-signature", "--format=%H %ct%n%P%n%B", "-F", &pattern, &branch];
        words.extend(tips.lines().chain(["--"]));
        let parse = |entry: &String| {
            let (commit, seconds) = entry.lines().next()?.split_once(' ')?;
            let value = trailer_in(entry, prefix)?.to_owned();
            let is_a_merge = entry.lines().nth(1)?.contains(' ');
            let source = if is_a_merge { None } else { Some(trailer_in(entry, SOURCE_TRAILER)?.to_owned()) };
            let at = Timestamp::from_second(seconds.parse().ok()?).ok()?;
            (at.as_second() >= since.as_second()).then(|| MarkedCommit { commit: commit.into(), at, value, source })
        };
        Ok(self.entries(&words).await?.iter().filter_map(parse).collect())
    }

    /// The commit at which `branch` left `other`. `None` if they share no history.
    pub async fn branch_point(&self, branch: &str, other: &str) -> Result<Option<String>> {
        self.answer(&["merge-base", &format!("refs/heads/{branch}"), &format!("refs/heads/{other}")]).await
    }
}
