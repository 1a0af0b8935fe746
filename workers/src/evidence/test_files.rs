//! Tells test files from the code that they test, by their paths.

use super::{command_lines::calls_in, patterns::patterns};

patterns! {
    IN_A_TEST_FOLDER = r"(?i)(?:^|/)(?:tests?|__tests__|__snapshots__|__mocks__|testdata|_*fixtures_*|goldens?|expected)/|^e2e/|(?:^|/)spec/.*\.(?:rb|[cm]?[jt]sx?)$|^t/.*\.t$";
    NAMED_LIKE_A_TEST = concat!(
        r"(?:^|/)(?:tests?(?:[_-][^/]*)?|[^/]*[._-](?:tests?|spec|test-d))\.(?:py|rs|go|rb|exs|sh|c|cc|cpp|lua|php|dart|[cm]?[jt]sx?)$",
        r"|(?:^|/)[^/]*Tests?\.(?:java|kt|cs|php|swift|scala)$|\.bats$"
    );
    SUPPORTS_TESTS = r"(?:^|/)conftest\.py$|\.(?:snap|golden|expected)$";
    /// A script's or a target's name that says that it checks something.
    NAMED_LIKE_A_CHECK = r"(?i)(?:^|[/_.:-])(?:(?:run|self)?tests?|checks?|verify|lint|smoke)(?:[_.:-][^/]*)?$";
    NAMED_LIKE_THE_PRODUCT = r"(?i)(?:^|/)(?:build|compile|install|setup|main|app|cli|index|server|start)[^/]*$|^(?:src|bin|lib|target|dist)/";
}

pub fn is_a_test_by_convention(path: &str) -> bool {
    IN_A_TEST_FOLDER.is_match(path) || NAMED_LIKE_A_TEST.is_match(path) || SUPPORTS_TESTS.is_match(path)
}

/// Whether the file holds tests itself, and is no helper or fixture.
pub(super) fn is_named_like_a_test(path: &str) -> bool {
    NAMED_LIKE_A_TEST.is_match(path)
}

pub(super) fn is_named_like_a_check(name: &str) -> bool {
    NAMED_LIKE_A_CHECK.is_match(name)
}

/// The scripts that a task's test runs as its checks. Wherever they lie, they are tests.
///
/// A script that is given arguments, or whose result is looked at afterwards, is more likely what the task delivers.
pub fn test_scripts_of(test: &str) -> Vec<String> {
    let calls = calls_in(test, "");
    let is_a_check = |place: usize, script: &str| {
        let call = &calls[place];
        let is_bare = call.words.last().is_some_and(|word| script.ends_with(word.trim_start_matches("./")));
        let gives_the_verdict = is_bare && place + 1 == calls.len() && !NAMED_LIKE_THE_PRODUCT.is_match(script);
        !call.is_examined
            && (gives_the_verdict || (is_named_like_a_check(script) && (is_bare || script.contains("test"))))
    };
    calls
        .iter()
        .enumerate()
        .filter_map(|(place, call)| call.script().filter(|script| is_a_check(place, script)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_conventions_of_common_languages_are_known() {
        let tests = "tests/data/a.json test_a.py pkg/a_test.go src/a.test.tsx src/a.spec.js test.js src/db/tests.rs \
            spec/a_spec.rb src/test/java/A.java lib/ATest.kt conftest.py src/snapshots/a.snap Tests/a.swift t/a.t";
        let others = "src/latest.py contest.js testing/x.md spec/api.md docs/test-plan.md src/attest/a.rs test.txt";
        assert_eq!(tests.split(' ').filter(|path| !is_a_test_by_convention(path)).collect::<Vec<_>>(), [""; 0]);
        assert_eq!(others.split(' ').filter(|path| is_a_test_by_convention(path)).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn a_script_that_the_task_delivers_is_no_test_script() {
        let test =
            "sh scripts/check_csv.sh && ./build.sh && python checkout.py && ./check.sh | grep ok && test -f test.sh";
        assert_eq!(test_scripts_of(test), ["scripts/check_csv.sh"]);
        assert_eq!(test_scripts_of("./greet.sh && sh accept.sh"), ["accept.sh"]);
        for test in ["python lint.py sample.txt", "node cli.js", "sh greet.sh >out"] {
            assert_eq!(test_scripts_of(test), [""; 0], "{test}");
        }
    }
}
