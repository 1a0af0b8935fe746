//! Recognises from a test runner's output that it ran no test. Most runners then exit with 0, which would pass a gate.

use std::sync::LazyLock;

use regex::RegexSet;

fn patterns(sources: &[&str]) -> RegexSet {
    RegexSet::new(sources).expect("the patterns are constants")
}

static RAN: LazyLock<RegexSet> = LazyLock::new(|| {
    patterns(&[
        r"^test result: \w+\. (?:[1-9]\d* passed|\d+ passed; [1-9])", // cargo
        r"^Summary \[.*\] +[1-9][\d/]* tests? run",                   // nextest
        r"^=* ?(?:\d+ \w+, )*[1-9]\d* (?:passed|failed|xfailed|xpassed)\b.* in ", // pytest
        r"^--- (?:PASS|FAIL): ",                                      // go
        r"^Tests:? .*\b[1-9]\d* (?:passed|failed)",                   // jest, vitest
        r"^Ran [1-9]\d* tests? in ",                                  // unittest
        r"^(?:#|ℹ) (?:pass|fail) [1-9]",                              // node
    ])
});

/// Lines that say that no test ran. [`RAN`] takes precedence.
static NONE: LazyLock<RegexSet> = LazyLock::new(|| {
    patterns(&[
        r"^test result: ok\. 0 passed",
        r"^Summary \[.*\] +0 tests run",
        r"^=* ?(?:no tests ran|(?:\d+ (?:deselected|skipped|warnings?),? ?)+) ?in \d",
        r"^No tests found|^No test files found|^Tests:? +(?:\d+ (?:skipped|todo|total)|no tests)",
        r"^Ran 0 tests in ",
        r"^(?:#|ℹ) pass 0$",
    ])
});

static GO_PACKAGE_PASSED: LazyLock<RegexSet> = LazyLock::new(|| patterns(&[r"^ok\s+\S+\s+(?:[\d.]+s|\(cached\))"]));

/// Go says so at the end of a line. In [`NONE`], that would have every line of all output searched to its end.
fn says_none_ran(line: &str) -> bool {
    NONE.is_match(line) || line.ends_with("[no test files]") || line.ends_with("[no tests to run]")
}

/// What the output so far says about the selected tests. One command may run many suites, so it counts as empty only if
/// one suite said so and none ran a test.
#[derive(Default)]
pub(crate) struct Selection {
    some_ran: bool,
    some_empty: bool,
    /// Go has warned that the current package has no tests to run, and will still report it as "ok".
    go_warned: bool,
}

impl Selection {
    pub fn read(&mut self, line: &str) {
        if line == "testing: warning: no tests to run" {
            (self.some_empty, self.go_warned) = (true, true);
        } else if GO_PACKAGE_PASSED.is_match(line) {
            let is_empty = std::mem::take(&mut self.go_warned) || says_none_ran(line);
            self.some_empty |= is_empty;
            self.some_ran |= !is_empty;
        } else if RAN.is_match(line) {
            self.some_ran = true;
        } else if says_none_ran(line) {
            self.some_empty = true;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.some_empty && !self.some_ran
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_empty(output: &str) -> bool {
        let mut selection = Selection::default();
        output.lines().for_each(|line| selection.read(line.trim()));
        selection.is_empty()
    }

    const CARGO_NONE: &str =
        "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s";

    #[test]
    fn runs_that_selected_nothing_are_recognised() {
        for output in [
            CARGO_NONE,
            "test result: ok. 0 passed; 0 failed; 2 ignored; 0 measured; 0 filtered out; finished in 0.00s",
            "     Summary [   0.000s] 0 tests run: 0 passed, 3 skipped",
            "============================ no tests ran in 0.01s =============================",
            "2 deselected in 0.00s",
            "======================= 1 skipped, 1 deselected in 0.01s =======================",
            "ok  \texample/a\t0.002s [no tests to run]\n?   \texample/b\t[no test files]",
            "testing: warning: no tests to run\nPASS\nok  \texample/a\t0.002s",
            "No tests found, exiting with code 0",
            "Test Suites: 1 skipped, 0 of 1 total\nTests:       2 skipped, 2 total",
            "No test files found, exiting with code 0",
            " Test Files  1 skipped (1)\n      Tests  2 skipped (2)",
            "Ran 0 tests in 0.000s\n\nOK",
        ] {
            assert!(is_empty(output), "{output}");
        }
    }

    #[test]
    fn one_suite_that_ran_is_enough() {
        for output in [
            "test result: ok. 10 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s",
            "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s",
            "     Summary [   0.004s] 1 test run: 1 passed, 2 skipped",
            "1 passed, 1 deselected in 0.00s",
            "========================= 1 failed, 1 passed in 0.02s ==========================",
            "testing: warning: no tests to run\nok  \texample/a\t0.002s [no tests to run]\nok  \texample/b\t(cached)",
            "Tests:       1 skipped, 1 passed, 2 total",
            "      Tests  1 passed | 1 skipped (2)",
        ] {
            assert!(!is_empty(&format!("{CARGO_NONE}\n{output}")), "{output}");
        }
    }

    #[test]
    fn a_command_that_is_no_known_runner_is_judged_by_its_exit_code() {
        assert!(!is_empty("all good\n"));
        assert!(!is_empty(""));
    }
}
