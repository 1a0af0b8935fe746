//! Turns a test command into one that runs other test files, which is quicker than the whole suite and needs none.

use std::path::Path;

use super::{
    command_lines::{calls_in, joined},
    patterns::patterns,
    test_files::is_named_like_a_test,
};

patterns! {
    /// A command up to the last word of a runner that takes files as its arguments.
    RUNNER = r"^((?:\S+ +)*?(?:\S*/)?(pytest|py\.test|-m unittest|node(?: +\S+)*? +--test|jest|vitest|mocha))(?: |$)";
    /// A command that prepares the shell for those after it.
    PREPARES = r"^(?:\. |source |export |\w+=\S*$)";
    JAVASCRIPT = r"\.[cm]?[jt]sx?$";
    /// mocha and node run each file that lies directly in `test`.
    IN_THE_TEST_FOLDER = r"^test/[^/]+$";
}

/// A test runner, as a command calls it.
pub struct FileRunner {
    start: String,
    folder: String,
    is_python: bool,
    /// `unittest discover`, whose tests may import their neighbours without a package.
    discovers: bool,
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map(Into::into).unwrap_or_default()
}

impl FileRunner {
    pub fn called_by(command: &str) -> Option<Self> {
        let calls = calls_in(command, "");
        let (place, found) =
            calls.iter().enumerate().find_map(|(place, call)| Some((place, RUNNER.captures(&call.text)?)))?;
        let (call, name) = (&calls[place], &found[2]);
        let enter = (!call.folder.is_empty()).then(|| format!("cd {}", quoted(&format!("./{}", call.folder))));
        let before = calls[..place].iter().filter(|call| PREPARES.is_match(&call.text)).map(|call| call.text.clone());
        let own = format!("{}{}", &found[1], if name == "vitest" { " run" } else { "" });
        Some(Self {
            start: enter.into_iter().chain(before).chain([own]).collect::<Vec<_>>().join(" && "),
            folder: call.folder.clone(),
            is_python: name.contains("py") || name.contains("unittest"),
            discovers: name.contains("unittest") && call.words.iter().any(|word| word == "discover"),
        })
    }

    /// False for helpers, fixtures, and tests in another language.
    pub fn can_run(&self, path: &str) -> bool {
        path.strip_prefix(&self.folder).is_some_and(|path| match self.is_python {
            true => path.ends_with(".py") && is_named_like_a_test(path),
            false => {
                JAVASCRIPT.is_match(path)
                    && (is_named_like_a_test(path) || (IN_THE_TEST_FOLDER.is_match(path) && !path.contains("help")))
            }
        })
    }

    /// With no files, the runner looks for all tests itself.
    pub fn command_for(&self, files: &[&String]) -> String {
        let files = files
            .iter()
            .filter_map(|path| path.strip_prefix(&self.folder))
            .map(|path| if path.starts_with('-') || self.discovers { format!("./{path}") } else { path.to_owned() });
        let files: Vec<String> = files.collect();
        if !self.discovers || files.is_empty() {
            return files.iter().fold(self.start.clone(), |command, file| format!("{command} {}", quoted(file)));
        }
        let each = files.iter().filter_map(|file| file.rsplit_once('/'));
        let each =
            each.map(|(folder, name)| format!("({} discover -s {} -p {})", self.start, quoted(folder), quoted(name)));
        each.collect::<Vec<_>>().join(" && ")
    }
}

/// If `command` gives a program a test file of the same kind as `other`: that call, with `other` in its place.
pub fn with_other_file(command: &str, other: &str, is_a_test: impl Fn(&str) -> bool) -> Option<String> {
    let kind = |path: &str| Path::new(path).extension().map(ToOwned::to_owned);
    calls_in(command, "").into_iter().filter(|call| call.folder.is_empty() && !call.is_examined).find_map(|call| {
        let is_alike = |word: &&String| word.contains('.') && is_a_test(&joined("", word)) && kind(word) == kind(other);
        let reads_it = call
            .words
            .first()
            .is_some_and(|program| ["test", "[", "grep", "cat", "diff", "cmp", "ls"].contains(&program.as_str()));
        let named = call.words.iter().find(is_alike).filter(|_| !reads_it)?;
        let (start, _) = call.text.split_once(named.as_str())?;
        Some(format!("{}{}", start.trim_end_matches(['\'', '"']), quoted(&format!("./{other}"))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::is_a_test_by_convention;

    #[test]
    fn a_runner_keeps_how_it_is_called_and_loses_what_it_selects() {
        let cases = [
            (
                "test -f x && uv run pytest -q tests/test_new.py::a",
                "tests/test_a b.py",
                "uv run pytest 'tests/test_a b.py'",
            ),
            (
                ". .venv/bin/activate; A=1 python -m pytest -k new",
                "test_a.py",
                ". .venv/bin/activate && A=1 python -m pytest test_a.py",
            ),
            (
                "python3 -m unittest discover -s tests -p test_new.py",
                "tests/test_a.py",
                "(python3 -m unittest discover -s ./tests -p test_a.py)",
            ),
            ("cd web && npx vitest -t new", "web/a.test.ts", "cd ./web/ && npx vitest run a.test.ts"),
            ("node --import tsx --test --test-name-pattern=new", "test/a.ts", "node --import tsx --test test/a.ts"),
        ];
        for (command, file, expected) in cases {
            let runner = FileRunner::called_by(command).unwrap();
            assert!(runner.can_run(file) && !runner.can_run("tests/fixtures/data.py"), "{command}");
            assert_eq!(runner.command_for(&[&file.to_owned()]), expected);
        }
        assert!(FileRunner::called_by("cargo test pytest_like && cat jest.config.js").is_none());
    }

    #[test]
    fn a_named_test_file_is_replaced_by_one_of_its_kind() {
        let other = |command, file| with_other_file(command, file, is_a_test_by_convention);
        assert_eq!(
            other("test -f tests/new.sh && sh tests/new.sh case", "tests/$(x).sh").unwrap(),
            "sh './tests/$(x).sh'"
        );
        assert_eq!(other("npm test -- 'test/new.js'", "test/a.js").unwrap(), "npm test -- ./test/a.js");
        assert_eq!(other("sh tests/new.sh", "tests/data.json"), None);
    }
}
