//! Recognises a project by its committed files, from the table in `projects.toml`.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use serde::Deserialize;
use serde_json::Value;

/// How many folders deep, and for how many projects at most, the repository is searched below its top.
const DEPTH: usize = 3;
const PROJECTS: usize = 12;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProjectTable {
    included: Vec<String>,
    kind: Vec<ProjectKind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProjectKind {
    name: String,
    language: Option<String>,
    path: Option<String>,
    /// A folder is of this kind if any of these applies.
    when: Vec<CommandChoice>,
    #[serde(default)]
    setup: Vec<Vec<CommandChoice>>,
    check: Vec<Vec<CommandChoice>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
/// A command, and the conditions under which it applies. The top of `projects.toml` explains each field.
struct CommandChoice {
    file: Option<String>,
    names: Vec<String>,
    has: Option<String>,
    contains: Option<String>,
    lacks: Option<String>,
    program: Option<String>,
    run: String,
}

static TABLE: LazyLock<ProjectTable> =
    LazyLock::new(|| toml::from_str(include_str!("projects.toml")).expect("the built-in table parses"));

/// What was recognised, and the commands for it.
#[derive(Debug, Default, PartialEq)]
pub struct Recognised {
    /// Such as `npm`, or `Cargo in server`.
    pub kinds: Vec<String>,
    pub setup: Option<String>,
    pub check: Option<String>,
    pub path: Vec<String>,
    /// Projects of another kind further down, which the commands leave out.
    pub left_out: Vec<String>,
}

pub struct CommittedFiles<'a> {
    pub top: &'a Path,
    pub committed: &'a [String],
    pub path_variable: Option<&'a String>,
}

impl CommandChoice {
    /// The choice's command, if its conditions hold in `folder`.
    fn applies(&self, repository: &CommittedFiles<'_>, folder: &Path) -> Option<String> {
        let mut names = self.names.iter().map(String::as_str).chain(self.names.is_empty().then_some(""));
        names.find(|name| self.holds(repository, folder, name)).map(|name| self.run.replace("{name}", name))
    }

    fn holds(&self, repository: &CommittedFiles<'_>, folder: &Path, name: &str) -> bool {
        let filled = |text: &Option<String>| text.as_ref().map(|text| text.replace("{name}", name));
        if self.program.as_ref().is_some_and(|program| which::which_in(program, repository.path_variable, "/").is_err())
        {
            return false;
        }
        let Some(file) = filled(&self.file).map(|file| folder.join(file)) else { return true };
        if !repository.committed.iter().any(|path| Path::new(path).starts_with(&file)) {
            return false;
        }
        let whole = fs::read_to_string(repository.top.join(&file)).unwrap_or_default();
        let whole = format!("\n{}", whole.trim_start_matches('\u{feff}'));
        let Some(text) = filled(&self.has).map_or(Some(whole.clone()), |key| value_at(&whole, &key)) else {
            return false;
        };
        filled(&self.contains).is_none_or(|part| text.contains(&part))
            && self.lacks.as_ref().is_none_or(|part| !text.contains(part))
    }
}

/// The value of a dotted key in a JSON or TOML text.
fn value_at(text: &str, key: &str) -> Option<String> {
    let tree: Value = serde_json::from_str(text).ok().or_else(|| toml::from_str(text).ok())?;
    Some(key.split('.').try_fold(&tree, |value, part| value.get(part))?.to_string())
}

fn joined(commands: impl IntoIterator<Item = String>) -> Option<String> {
    Some(commands.into_iter().collect::<Vec<_>>().join(" && ")).filter(|command| !command.is_empty())
}

impl CommittedFiles<'_> {
    /// The projects at the top, or else the outermost ones below it.
    pub fn recognise(&self) -> Recognised {
        let (top, below) = (self.recognise_in(Path::new("")), self.recognise_below());
        if top.kinds.is_empty() {
            return below;
        }
        let left_out =
            below.kinds.into_iter().filter(|inner| !top.kinds.iter().any(|kind| inner.starts_with(kind))).collect();
        Recognised { left_out, ..top }
    }

    fn recognise_below(&self) -> Recognised {
        let folders = self.committed.iter().filter_map(|path| Path::new(path).parent());
        let folders: BTreeSet<&Path> = folders.filter(|folder| (1..=DEPTH).contains(&folder.iter().count())).collect();
        let mut found: Vec<(PathBuf, Recognised)> = Vec::new();
        for folder in folders {
            if found.len() < PROJECTS && found.iter().all(|(outer, _)| !folder.starts_with(outer)) {
                found.extend(
                    Some((folder.to_owned(), self.recognise_in(folder))).filter(|(_, inner)| inner.check.is_some()),
                );
            }
        }
        let within = |folder: &Path, command: &Option<String>| {
            Some(format!("(cd ./{} && {})", shlex::try_quote(folder.to_str()?).ok()?, command.as_ref()?))
        };
        let kinds =
            found.iter().map(|(folder, inner)| format!("{} in {}", inner.kinds.join(" and "), folder.display()));
        Recognised {
            kinds: kinds.collect(),
            path: Vec::new(),
            left_out: Vec::new(),
            setup: joined(found.iter().filter_map(|(folder, inner)| within(folder, &inner.setup))),
            check: joined(found.iter().filter_map(|(folder, inner)| within(folder, &inner.check))),
        }
    }

    fn recognise_in(&self, folder: &Path) -> Recognised {
        let command = |steps: &[Vec<CommandChoice>]| {
            joined(steps.iter().filter_map(|choices| choices.iter().find_map(|choice| choice.applies(self, folder))))
        };
        let (mut languages, mut kinds, mut setups, mut checks) = (BTreeSet::new(), Vec::new(), Vec::new(), Vec::new());
        let mut path = Vec::new();
        for kind in
            TABLE.kind.iter().filter(|kind| kind.when.iter().any(|choice| choice.applies(self, folder).is_some()))
        {
            let check = command(&kind.check);
            if kind
                .language
                .as_ref()
                .map_or(checks.is_empty() && check.is_some(), |language| languages.insert(language))
            {
                kinds.push(kind.name.clone());
                path.extend(kind.path.clone());
                setups.extend(command(&kind.setup));
                checks.extend(check);
            }
        }
        Recognised { kinds, setup: joined(setups), check: joined(checks), path, left_out: Vec::new() }
    }
}

/// Those of the ignored files that a lane probably needs a copy of.
pub fn worth_including(ignored: &[String]) -> Vec<String> {
    let is_wanted = |path: &&String| TABLE.included.iter().any(|name| path.rsplit('/').next() == Some(name));
    ignored.iter().filter(is_wanted).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recognise(files: &[(&str, &str)]) -> [String; 3] {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(name), text).unwrap();
        }
        let committed: Vec<String> = files.iter().map(|(name, _)| (*name).to_owned()).collect();
        let found = CommittedFiles { top: folder.path(), committed: &committed, path_variable: None }.recognise();
        [found.kinds.join(", "), found.setup.unwrap_or_default(), found.check.unwrap_or_default()]
    }

    const PACKAGE: (&str, &str) = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"jest\"}}");
    const EXTRAS: (&str, &str) =
        ("pyproject.toml", "[project]\r\n[project.optional-dependencies]\r\ntests = ['pytest']");

    #[test]
    fn each_kind_gets_the_commands_that_fit_its_files() {
        type Files<'a> = &'a [(&'a str, &'a str)];
        let cases: [(Files<'_>, [&str; 3]); 11] = [
            (
                &[("Cargo.toml", "[workspace]"), ("Cargo.lock", "")],
                ["Cargo", "cargo fetch --locked", "cargo test --workspace"],
            ),
            (&[PACKAGE, ("package-lock.json", "")], ["npm", "npm ci", "npm test"]),
            (&[PACKAGE], ["npm", "--no-package-lock", "npm test"]),
            (&[PACKAGE, ("pnpm-lock.yaml", "")], ["pnpm", "--frozen-lockfile", "pnpm test"]),
            (&[PACKAGE, ("yarn.lock", "__metadata:")], ["yarn", "--immutable", "yarn test"]),
            (&[EXTRAS, ("uv.lock", "")], ["uv", "uv sync --extra tests", "python -m pytest"]),
            (&[EXTRAS, ("poetry.lock", "")], ["Poetry", "poetry install", ".venv/bin/python -m pytest"]),
            (&[EXTRAS, ("Makefile", "test:")], ["pip", "-e '.[tests]'", ".venv/bin/python -m pytest"]),
            (&[("requirements.txt", ""), ("tests/test_a.py", "")], ["pip", "-r requirements.txt", "discover -s tests"]),
            (&[("go.mod", ""), PACKAGE], ["npm, Go", "--no-fund && go mod download", "npm test && go test ./..."]),
            (&[("Makefile", "check: all\r\n")], ["Make", "", "make check"]),
        ];
        for (files, [kinds, setup, check]) in cases {
            let found = recognise(files);
            assert!(found[0] == kinds && found[1].contains(setup) && found[2].contains(check), "{found:?}");
        }
    }

    #[test]
    fn the_placeholder_of_a_new_npm_package_is_no_suite() {
        let package = ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#);
        assert_eq!(recognise(&[package])[2], "");
        assert_eq!(recognise(&[package, ("Makefile", "all:\ntest:")])[2], "make test");
    }

    #[test]
    fn projects_below_the_top_are_each_run_in_their_folder() {
        let found = recognise(&[("my api/go.mod", ""), ("my api/example/go.mod", ""), ("tools/cli/Cargo.toml", "")]);
        assert_eq!(found[2], "(cd ./'my api' && go test ./...) && (cd ./tools/cli && cargo test)");
    }
}
