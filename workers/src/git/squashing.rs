//! Landing as one ordinary commit: the squash of a lane, the revert of an earlier landing, or a resolved merge.
//!
//! No parent of such a commit says where it came from, so a trailer in its message does.

use std::path::Path;

use super::{Git, GitError, Result, merging::SURVIVES_A_POWER_CUT};

pub(super) const SOURCE_TRAILER: &str = "Nightcrew-Source:";

/// What is to be committed.
#[derive(Clone, Copy)]
pub enum StagedChange<'a> {
    /// What merging this commit would change.
    Squash(&'a str),
    /// The reverse of what this commit changed against its first parent.
    Revert(&'a str),
    /// What merging `source` would change, as a merge of `incoming`, which `source` has merged.
    Resolution { source: &'a str, incoming: &'a str },
}

pub enum Committed {
    As(String),
    /// It would change nothing, so no commit was made.
    Nothing,
    Conflicts(Vec<String>),
}

/// The value of the last line that begins with `prefix`. Trailers come last, so no line of a body can pass for one.
pub(super) fn trailer_in<'a>(message: &'a str, prefix: &str) -> Option<&'a str> {
    message.lines().rev().find_map(|line| line.strip_prefix(prefix)).map(str::trim)
}

impl Git {
    /// The commit before or at `tip` that was made from `source`, if there is one.
    pub async fn commit_made_from(&self, source: &str, tip: &str) -> Result<Option<String>> {
        let (pattern, range) = (format!("--grep={SOURCE_TRAILER} {source}"), format!("{source}..{tip}"));
        let log = ["log", "-z", "--no-merges", "--format=%H%n%B", "-F", &pattern, &range, "--"];
        let found =
            self.entries(&log).await?.into_iter().rfind(|entry| trailer_in(entry, SOURCE_TRAILER) == Some(source));
        Ok(found.and_then(|entry| entry.lines().next().map(str::to_owned)))
    }

    pub async fn has_line_in_message(&self, commit: &str, line: &str) -> Result<bool> {
        Ok(self.run(&["log", "-1", "--format=%B", commit, "--"]).await?.lines().any(|each| each == line))
    }

    /// Commits the change in the stage, with the owner's hooks and signature. `message` has to end with a trailer. If a
    /// hook refuses, `set_up` is called while the stage has the changed files, and the commit is tried once more.
    pub async fn commit_in_stage(
        &self,
        stage: &Path,
        change: StagedChange<'_>,
        message: &str,
        set_up: impl AsyncFnOnce(),
    ) -> Result<Committed> {
        match self.try_commit(stage, change, message).await {
            Err(_) if !self.has_trouble() => set_up().await,
            committed => return committed,
        }
        self.try_commit(stage, change, message).await
    }

    /// After an error the changed files are still there.
    async fn try_commit(&self, stage: &Path, change: StagedChange<'_>, message: &str) -> Result<Committed> {
        let git = self.inside(stage).await?.with_settings([SURVIVES_A_POWER_CUT]);
        let conflicts = git.apply(stage, change).await?;
        if !conflicts.is_empty() {
            return git.run(&["reset", "-q", "--hard"]).await.map(|_| Committed::Conflicts(conflicts));
        }
        let (before, tree) = (git.run(&["rev-parse", "HEAD"]).await?, git.run(&["write-tree"]).await?);
        let mut parents = before.clone();
        match change {
            StagedChange::Resolution { incoming, .. } if !git.is_ancestor(incoming, &before).await? => {
                // This is how git itself remembers a merge that is not committed yet.
                std::fs::write(super::lane_records::git_folder_of(stage).join("MERGE_HEAD"), format!("{incoming}\n"))?;
                std::fs::write(super::lane_records::git_folder_of(stage).join("MERGE_MODE"), "no-ff")?;
                parents += &format!(" {incoming}");
            }
            _ if tree == git.run(&["rev-parse", "HEAD^{tree}"]).await? => return Ok(Committed::Nothing),
            _ => {}
        }
        let committing = git.commit_index(change, message).await;
        // The commit counts, and not the exit code: a hook may hang after the commit, move HEAD, or stage other files.
        let made = git.run(&["log", "-1", "--format=%H %T %P", "HEAD", "--"]).await?;
        if let Some(commit) = made.strip_suffix(&format!(" {tree} {parents}")) {
            if committing.is_err() {
                git.forgive_trouble();
            }
            return Ok(Committed::As(commit.to_owned()));
        }
        if !made.starts_with(&before) {
            git.run(&["reset", "-q", "--soft", &before]).await?;
        }
        let altered = GitError("a hook has changed the commit, so that it is not what was reviewed".into());
        Err(committing.err().unwrap_or(altered))
    }

    /// Writes the change to the stage's files and index. Returns the files that conflict.
    async fn apply(&self, stage: &Path, change: StagedChange<'_>) -> Result<Vec<String>> {
        let (toward, command) = match change {
            StagedChange::Squash(commit) | StagedChange::Resolution { source: commit, .. } => {
                (commit.to_owned(), vec!["merge", "-q", "--squash", "--ff", "--no-commit", "--no-autostash", commit])
            }
            StagedChange::Revert(commit) => {
                (format!("{commit}^"), vec!["revert", "--no-commit", "--mainline=1", commit])
            }
        };
        self.make_way(stage, &toward).await?;
        self.hide_phantom_changes(|_| true).await?;
        let Err(error) = self.run(&command).await else { return Ok(Vec::new()) };
        let conflicts = self.entries(&["diff", "-z", "--name-only", "--diff-filter=U"]).await?;
        if conflicts.is_empty() { Err(error) } else { Ok(conflicts) }
    }

    /// The author of a squash is that of the lane's first commit, and its other authors are co-authors.
    async fn commit_index(&self, change: StagedChange<'_>, message: &str) -> Result<String> {
        let (source, authors) = match change {
            StagedChange::Squash(commit) => (commit, self.authors_of(commit).await?),
            StagedChange::Revert(commit) | StagedChange::Resolution { source: commit, .. } => (commit, Vec::new()),
        };
        let others: String = authors.iter().skip(1).map(|author| format!("\nCo-authored-by: {author}")).collect();
        let message = format!("{message}\n{SOURCE_TRAILER} {source}{others}");
        let author = authors.first().map(|author| format!("--author={author}"));
        let words = ["commit", "-q", "--cleanup=whitespace", "-m", &message].into_iter().chain(author.as_deref());
        self.run(&words.collect::<Vec<_>>()).await
    }

    /// The authors and co-authors of the commits that `commit` has and HEAD lacks, each once, the earliest first.
    async fn authors_of(&self, commit: &str) -> Result<Vec<String>> {
        let range = format!("HEAD..{commit}");
        let log = [
            "log",
            "--topo-order",
            "--reverse",
            "--no-merges",
            "--format=%an <%ae>%n%(trailers:key=Co-authored-by,valueonly,unfold)",
            &range,
            "--",
        ];
        let mut authors = Vec::new();
        for author in self.run(&log).await?.lines().map(str::to_owned) {
            if !author.is_empty() && !authors.contains(&author) {
                authors.push(author);
            }
        }
        Ok(authors)
    }
}
