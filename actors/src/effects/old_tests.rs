//! Runs the old versions of the tests that a task has changed, on its code, and counts whether fewer run now.

use std::path::Path;

use nightcrew_core::input::OldTests;
use nightcrew_workers::{
    command_verdict::Tally,
    evidence::{FileRunner, Trial, with_other_file},
    git::Result,
};

use super::evidence_trials::{Expecting, Work};

/// One way to run the changed tests.
struct Attempt {
    /// The command for the old tests.
    old: String,
    /// The commands for the new ones, tried until one runs as many. Empty if none of them is left.
    new: Vec<String>,
    /// Whether a pass speaks for all of the changed files.
    covers_all: bool,
}

impl Attempt {
    fn same_on_both_sides(command: String, covers_all: bool) -> Self {
        Self { new: vec![command.clone()], old: command, covers_all }
    }
}

fn thinned(command: &str, old: Tally, new: Tally) -> Option<OldTests> {
    let result =
        OldTests::Thinned { command: command.into(), ran: [old.ran, new.ran], skipped: [old.skipped, new.skipped] };
    (new.ran < old.ran || new.skipped > old.skipped).then_some(result)
}

impl Work<'_> {
    /// Returns `None` if there is nothing to say, and else the files with the result.
    pub async fn try_old_tests(&self) -> Result<Option<(Vec<String>, OldTests)>> {
        let is_undeclared = |path: &&String| !self.declared.contains(path);
        let rewritten: Vec<String> = self.changes.rewritten().into_iter().filter(is_undeclared).cloned().collect();
        let suspects: Vec<String> = self.changes.thinned.iter().filter(is_undeclared).cloned().collect();
        if rewritten.is_empty() && suspects.is_empty() {
            return Ok(None);
        }
        let tree = self.changes.old_tests_on_new_code(&self.runner.git, self.declared).await?;
        let mut result =
            if rewritten.is_empty() { None } else { Some(self.run_old_versions(&tree, &rewritten).await?) };
        if matches!(result, Some(OldTests::Hold | OldTests::Unknown(_))) {
            let lost = self.changes.lost_tests(&self.runner.git, &rewritten).await?;
            result = (!lost.is_empty()).then_some(OldTests::Lost(lost)).or(result);
        }
        let is_open = matches!(result, None | Some(OldTests::Hold | OldTests::Unknown(_)));
        if is_open
            && !suspects.is_empty()
            && let Some(lost) = self.count_embedded_tests(&tree).await?
        {
            return Ok(Some((suspects, lost)));
        }
        Ok(result.map(|result| (rewritten, result)))
    }

    async fn run_old_versions(&self, tree: &str, files: &[String]) -> Result<OldTests> {
        let (base, head) = (&self.changes.base, &self.changes.head);
        let mut why = "No command is known to run them. The setting `check` would be one.".to_owned();
        for attempt in self.attempts(files) {
            let old = self.on_tree(tree, head, &attempt.old, Expecting::APass).await?;
            if old.ok {
                if let Some(lost) = self.count(&attempt, old.tally, files).await? {
                    return Ok(lost);
                } else if attempt.covers_all {
                    return Ok(OldTests::Hold);
                }
            } else if !old.selected_no_test {
                // Tests that fail whatever the code is say nothing about this work.
                let now = match attempt.new.first() {
                    Some(command) => Some(self.on_commit(head, command).await?),
                    None => None,
                };
                let failures = |trial: &Trial| trial.tally.map(|tally| tally.failed).filter(|failed| *failed > 0);
                let [were, are] = [failures(&old), now.as_ref().and_then(failures)];
                if were.is_some()
                    && were == are
                    && attempt.covers_all
                    && self.on_commit(base, &attempt.old).await.map(|trial| failures(&trial))? == were
                {
                    return Ok(OldTests::Hold);
                }
                if now.is_none_or(|now| now.ok)
                    || (are.is_some() && were > are)
                    || self.on_commit(base, &attempt.old).await?.ok
                {
                    return Ok(OldTests::Fail { command: attempt.old, output: old.note });
                }
                why = format!("This fails before the task and with its own tests too: {}: {}", attempt.old, old.note);
            }
        }
        Ok(OldTests::Unknown(why))
    }

    async fn count(&self, attempt: &Attempt, old: Option<Tally>, files: &[String]) -> Result<Option<OldTests>> {
        let Some(old) = old else { return Ok(None) };
        let mut new = Tally::default();
        for command in &attempt.new {
            let trial = self.on_commit(&self.changes.head, command).await?;
            // A run that breaks off has counted only some.
            if !trial.ok && !trial.selected_no_test {
                return Ok(None);
            }
            new = trial.tally.unwrap_or_default();
            if new.ran >= old.ran {
                break;
            }
        }
        if new.skipped > old.skipped && self.changes.skips_only_new_tests(&self.runner.git, files).await? {
            new.skipped = old.skipped;
        }
        Ok(thinned(&attempt.old, old, new))
    }

    /// `tree` has the same test files as the old commit, so any difference comes from tests inside source files.
    async fn count_embedded_tests(&self, tree: &str) -> Result<Option<OldTests>> {
        let Some(suite) = self.suite() else { return Ok(None) };
        let before = self.on_commit(&self.changes.base, &suite).await?;
        let Some(old) = before.tally.filter(|_| before.ok) else { return Ok(None) };
        let mut lost = None;
        // Tests that have moved to a new test file are only in the second.
        for tree in [tree, &self.runner.git.tree_of(&self.changes.head).await?] {
            let now = self.on_tree(tree, &self.changes.head, &suite, Expecting::APass).await?;
            lost = now.tally.filter(|_| now.ok || now.selected_no_test).and_then(|new| thinned(&suite, old, new));
            if lost.is_none() || !self.changes.has_moved_tests {
                break;
            }
        }
        Ok(lost)
    }

    /// The owner's `check`, or else the whole suite of the runner that the task's test uses.
    fn suite(&self) -> Option<String> {
        let test = &self.order.test;
        let by_name = [
            ("cargo test", "cargo test --workspace"),
            ("cargo nextest", "cargo nextest run --workspace"),
            ("go test", "go test -v ./..."),
            ("npm test", "npm test"),
            ("npm run test", "npm test"),
            ("make test", "make test"),
        ];
        let by_name =
            || by_name.into_iter().find(|(start, _)| test.starts_with(start)).map(|(_, suite)| suite.to_owned());
        let check = self.runner.config.settings.check.clone();
        check.or_else(|| Some(FileRunner::called_by(test)?.command_for(&[]))).or_else(by_name)
    }

    /// The quickest come first. The task's own test is among them, since a test that was red before the task cannot
    /// have been part of the suite.
    fn attempts(&self, files: &[String]) -> Vec<Attempt> {
        let (test, tests) = (&self.order.test, &self.changes.tests);
        let is_left = |path: &&String| tests.iter().any(|file| file.path == **path && file.exists);
        let added = || tests.iter().filter(|file| !file.existed).map(|file| &file.path);
        let mut attempts = Vec::new();
        if let Some(runner) = FileRunner::called_by(test) {
            let old: Vec<&String> = files.iter().filter(|path| runner.can_run(path)).collect();
            let left: Vec<&String> = old.iter().copied().filter(is_left).collect();
            let with_added: Vec<&String> =
                left.iter().copied().chain(added().filter(|path| runner.can_run(path))).collect();
            let new = [left, with_added]
                .into_iter()
                .filter(|files| !files.is_empty())
                .map(|files| runner.command_for(&files))
                .collect();
            attempts.extend((!old.is_empty()).then(|| Attempt {
                old: runner.command_for(&old),
                new,
                covers_all: old.len() == files.len(),
            }));
        } else {
            let each: Vec<(&String, String)> =
                files.iter().filter_map(|path| Some((path, with_other_file(test, path, self.is_a_test)?))).collect();
            // Without `check` these are all that there is. With it, a helper that passes by itself must not count.
            let covers_all = each.len() == files.len() && self.suite().is_none();
            let names_a_new_file =
                added().filter_map(|path| Path::new(path).file_stem()?.to_str()).any(|stem| test.contains(stem));
            if each.is_empty() && !names_a_new_file && !test.trim().is_empty() {
                attempts.push(Attempt::same_on_both_sides(test.clone(), false));
            } else if !each.is_empty() {
                let all = |keep: &dyn Fn(&&String) -> bool| {
                    each.iter()
                        .filter(|(path, _)| keep(path))
                        .map(|(_, command)| command.as_str())
                        .collect::<Vec<_>>()
                        .join(" && ")
                };
                let with_added =
                    added().filter_map(|path| with_other_file(test, path, self.is_a_test)).chain([all(&is_left)]);
                let with_added = with_added.filter(|command| !command.is_empty()).collect::<Vec<_>>().join(" && ");
                let new = [all(&is_left), with_added].into_iter().filter(|command| !command.is_empty()).collect();
                attempts.push(Attempt { old: all(&|_| true), new, covers_all });
            }
        }
        attempts.extend(self.suite().map(|suite| Attempt::same_on_both_sides(suite, true)));
        attempts
    }
}
