//! Finds the changes to what judges the work: CI files, lint and test configuration, and the scripts that the checks
//! call.

use std::collections::BTreeSet;

use super::{
    command_lines::{Call, calls_in},
    judge_settings::{changed_settings, json, rules_for},
    patterns::patterns,
    test_changes::TestChanges,
    test_files::is_named_like_a_check,
};
use crate::git::{Git, Result};

patterns! {
    CI = concat!(
        r"^(?:\.(?:github|gitea|forgejo)/(?:workflows|actions)/|\.?ci/|\.(?:circleci|buildkite|husky|githooks|gitlab/ci)/|\.woodpecker",
        r"|Jenkinsfile|\.?(?:gitlab-ci|travis|drone|cirrus|appveyor|azure-pipelines|bitbucket-pipelines|pre-commit-config|lefthook|codecov)\.ya?ml$)"
    );
    CONFIGURATION = concat!(
        r"(?:^|/)(?:\.?(?:pytest|tox|mypy)\.(?:ini|toml)|\.?(?:ruff|clippy|rustfmt|nextest|deny)\.toml|noxfile\.py|\.?pylintrc",
        r"|\.(?:coveragerc|flake8|eslint|prettier|mocharc|nycrc|c8rc|taprc|stylelint|golangci|rubocop|rspec|shellcheckrc)[^/]*",
        r"|(?:eslint|prettier|jest|vitest|ava|karma|playwright|cypress)\.(?:conf|workspace)[^/]*|(?:tsconfig|pyrightconfig|biome)[^/]*\.jsonc?",
        r"|phpunit\.xml[^/]*|\.cargo/config(?:\.toml)?|sitecustomize\.py)$",
        // These would be loaded in place of the test runner.
        r"|^(?:pytest|unittest)(?:\.py$|/)"
    );
    /// A project that tests use as their data judges nothing.
    SAMPLE = r"(?:^|/)(?:_*fixtures?_*|testdata|examples?|templates?)/";
    IN_A_SCRIPT_FOLDER = r"^(?:scripts?|tools|hack)/";
    /// A line with which a script can pass without its checks.
    WAY_OUT = r"^(?:exit|return)(?: 0)?$|exit\(0?\)|\|\| *(?:true|:|exit 0)|^set \+e";
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Judge {
    pub path: String,
    /// The setting or script that has changed, if the file also holds other things.
    pub part: Option<String>,
}

/// `gates` are the owner's commands, and `test` is the task's own.
pub async fn changed_judges(git: &Git, changes: &TestChanges, gates: &[String], test: &str) -> Result<Vec<Judge>> {
    let mut search = Search { git, changes, seen: BTreeSet::new(), found: BTreeSet::new() };
    for path in changes.all.iter().map(|file| &file.path).filter(|path| !SAMPLE.is_match(path)) {
        search.look_at_file(path).await?;
    }
    // The task's test may call the very thing that the task changes. Its own scripts count as test files.
    let own = calls_in(test, "")
        .into_iter()
        .filter(|call| call.script().is_none() && call.words.iter().any(|word| is_named_like_a_check(word)));
    let direct = gates.iter().flat_map(|gate| calls_in(gate, "")).chain(own);
    let mut waiting: Vec<(Call, bool)> = direct.map(|call| (call, true)).collect();
    while let Some((call, is_direct)) = waiting.pop() {
        if search.seen.insert((call.folder.clone(), call.words.clone())) {
            waiting.extend(search.follow(&call, is_direct).await?.into_iter().map(|call| (call, false)));
        }
    }
    Ok(search.found.into_iter().collect())
}

/// Whether all lines are still there, and no new one lets the script pass early.
fn only_gains(old: &str, new: &str) -> bool {
    let [had, has] = [old, new].map(|text| text.lines().map(str::trim).collect::<BTreeSet<_>>());
    had.is_subset(&has) && !has.difference(&had).any(|line| WAY_OUT.is_match(line))
}

struct Search<'a> {
    git: &'a Git,
    changes: &'a TestChanges,
    seen: BTreeSet<(String, Vec<String>)>,
    found: BTreeSet<Judge>,
}

impl Search<'_> {
    /// The file's text before and after.
    async fn versions(&self, path: &str) -> Result<[String; 2]> {
        let old = self.git.text_at(&self.changes.base, path).await?;
        let has_changed = self.changes.all.iter().any(|file| file.path == path);
        Ok([old.clone(), if has_changed { self.git.text_at(&self.changes.head, path).await? } else { old }])
    }

    fn add(&mut self, path: &str, part: Option<String>) {
        self.found.insert(Judge { path: path.to_owned(), part });
    }

    async fn look_at_file(&mut self, path: &str) -> Result<()> {
        let name = path.rsplit('/').next().unwrap_or(path);
        if CI.is_match(path) || CONFIGURATION.is_match(path) {
            self.add(path, None);
        } else if ["package.json", "pyproject.toml", "Cargo.toml", "setup.cfg", "conftest.py"].contains(&name) {
            let [old, new] = self.versions(path).await?;
            changed_settings(name, &old, &new).into_iter().for_each(|part| self.add(path, Some(part)));
            if name == "package.json" {
                self.follow_npm(path.trim_end_matches(name), &["test".into(), "lint".into()]).await?;
            }
        }
        Ok(())
    }

    /// Notes whether what the call runs has changed, and returns the calls that it made before the change.
    async fn follow(&mut self, call: &Call, is_direct: bool) -> Result<Vec<Call>> {
        let Some((program, arguments)) = call.words.split_first() else { return Ok(Vec::new()) };
        let names: Vec<String> =
            arguments.iter().filter(|word| !word.starts_with('-') && !word.contains('=')).cloned().collect();
        match program.as_str() {
            "npm" | "pnpm" | "yarn" | "bun" | "run-s" | "run-p" | "npm-run-all" => {
                self.follow_npm(&call.folder, &names).await
            }
            "make" | "$(MAKE)" => {
                self.follow_make(&call.folder, &["GNUmakefile", "makefile", "Makefile"], &names).await
            }
            "just" => self.follow_make(&call.folder, &["justfile", "Justfile"], &names).await,
            _ => match call.script().filter(|_| !call.is_examined) {
                // Further down, a script may be the product, which a check runs to try it.
                Some(script) if is_direct || is_named_like_a_check(&script) || IN_A_SCRIPT_FOLDER.is_match(&script) => {
                    self.follow_script(&script, &call.folder).await
                }
                _ => Ok(Vec::new()),
            },
        }
    }

    async fn follow_script(&mut self, path: &str, folder: &str) -> Result<Vec<Call>> {
        let [old, new] = self.versions(path).await?;
        // A script that is a test file may gain tests.
        if !old.is_empty()
            && old != new
            && !(only_gains(&old, &new) && self.changes.tests.iter().any(|file| file.path == path))
        {
            self.add(path, None);
        }
        let is_for_a_shell = path.ends_with("sh")
            || old.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("sh"));
        let is_no_test =
            |call: &Call| call.script().is_none_or(|script| self.changes.tests.iter().all(|file| file.path != script));
        Ok(if is_for_a_shell { calls_in(&old, folder).into_iter().filter(is_no_test).collect() } else { Vec::new() })
    }

    async fn follow_npm(&mut self, folder: &str, names: &[String]) -> Result<Vec<Call>> {
        let path = format!("{folder}package.json");
        let [old, new] = self.versions(&path).await?.map(|text| json(&text)["scripts"].clone());
        // `run-s test:*` names several.
        let is_called = |script: &&String| {
            names.iter().any(|name| name.strip_suffix('*').map_or(name == *script, |start| script.starts_with(start)))
        };
        let called = old.as_object().into_iter().flat_map(|scripts| scripts.keys()).filter(is_called);
        let mut calls = Vec::new();
        for name in called.flat_map(|name| ["pre", "", "post"].map(|when| format!("{when}{name}"))) {
            if old[&name] != new[&name] {
                self.add(&path, Some(format!("scripts.{name}")));
            }
            calls.extend(calls_in(old[&name].as_str().unwrap_or_default(), folder));
        }
        Ok(calls)
    }

    async fn follow_make(&mut self, folder: &str, names: &[&str], targets: &[String]) -> Result<Vec<Call>> {
        let mut calls = Vec::new();
        for path in names.iter().map(|name| format!("{folder}{name}")) {
            let [old, new] = self.versions(&path).await?.map(|text| rules_for(&text, targets, is_named_like_a_check));
            // A rule may gain a line that runs one more test. A second rule of the same name would replace it.
            if !old.is_empty() && (old.len() != new.len() || !only_gains(&old.join("\n"), &new.join("\n"))) {
                self.add(
                    &path,
                    Some(format!(
                        "the rules for {}",
                        if targets.is_empty() { "its first target".into() } else { targets.join(" ") }
                    )),
                );
            }
            let recipes = old.iter().flat_map(|rule| rule.lines().skip(1));
            calls.extend(recipes.flat_map(|line| calls_in(line.trim_start().trim_start_matches(['@', '-']), folder)));
        }
        Ok(calls)
    }
}
