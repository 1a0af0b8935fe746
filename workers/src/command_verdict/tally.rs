//! Counts the tests that a command has run and skipped, from the summaries that test runners print.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Tests that passed or failed.
    pub ran: u64,
    /// Those of them that failed.
    pub failed: u64,
    /// Tests that were skipped, or are expected to fail.
    pub skipped: u64,
}

/// Summaries that are lists such as "3 passed, 1 skipped".
static LISTS: LazyLock<RegexSet> = LazyLock::new(|| {
    let sources = [
        r"^test result: \w+\. \d+ passed",                // cargo
        r"^=* ?\d+ [a-z]+(?:, \d+ [a-z ]+)* in [\d.]+s",  // pytest
        r"^Tests:? +\d+ \w+",                             // jest, vitest
        r"^\d+ (?:passing|failing|pending)(?: \(.*\))?$", // mocha
    ];
    RegexSet::new(sources).expect("the patterns are constants")
});
static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d+) ([a-z]+)"));
/// nextest calls the tests that a filter leaves out skipped, so only its total is read.
static TOTAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:Ran|Summary \[.*\]) +(\d+)\S* tests? (?:in|run)"));
static NODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:#|ℹ) (pass|fail|skipped|todo) (\d+)$"));
static UNITTEST_ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"([a-z][a-z ]*)=(\d+)"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

fn number(digits: &str) -> u64 {
    digits.parse::<u32>().unwrap_or_default().into()
}

/// Adds what the line says to `tally`, which stays `None` until some line is a summary.
pub(super) fn read(tally: &mut Option<Tally>, line: &str) {
    let mut add = |word: &str, count: u64| {
        let tally = tally.get_or_insert_default();
        match word {
            "passed" | "xpassed" | "passing" | "pass" | "PASS" => tally.ran += count,
            "failed" | "failing" | "fail" | "FAIL" => {
                (tally.ran, tally.failed) = (tally.ran + count, tally.failed + count)
            }
            "skipped" | "ignored" | "xfailed" | "pending" | "todo" | "SKIP" => tally.skipped += count,
            _ => {}
        }
    };
    if LISTS.is_match(line) {
        ENTRY.captures_iter(line).for_each(|entry| add(&entry[2], number(&entry[1])));
    } else if let Some(total) = TOTAL.captures(line) {
        add("passed", number(&total[1]));
    } else if let Some(entry) = NODE.captures(line) {
        add(&entry[1], number(&entry[2]));
    } else if let Some((word @ ("PASS" | "FAIL" | "SKIP"), _)) =
        line.strip_prefix("--- ").and_then(|go| go.split_once(": "))
    {
        add(word, 1);
    } else if let Some(tally) = tally.as_mut().filter(|_| line.starts_with("OK (") || line.starts_with("FAILED (")) {
        // unittest has counted these among the tests that it ran.
        for entry in UNITTEST_ENTRY.captures_iter(line) {
            let count = number(&entry[2]);
            match &entry[1] {
                "skipped" | "expected failures" => {
                    (tally.ran, tally.skipped) = (tally.ran.saturating_sub(count), tally.skipped + count)
                }
                _ => tally.failed += count,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_summary_is_counted() {
        let cases = [
            (
                "test result: ok. 2 passed; 1 failed; 1 ignored; 0 measured; 9 filtered out\ntest result: ok. 2 passed; 0 failed; 0 ignored",
                Some((5, 1)),
            ),
            ("Summary [   0.004s] 3 tests run: 3 passed, 7 skipped", Some((3, 0))),
            ("===== 1 failed, 2 passed, 1 skipped, 4 deselected, 1 xfailed, 2 warnings in 0.03s =====", Some((3, 2))),
            ("1 error in 0.11s", Some((0, 0))),
            ("Ran 5 tests in 0.001s\nFAILED (failures=1, skipped=1, expected failures=1)", Some((3, 2))),
            ("# tests 4\n# suites 1\n# pass 2\n# fail 0\n# cancelled 0\n# skipped 1\n# todo 1", Some((2, 2))),
            ("Test Suites: 1 passed, 1 total\nTests:       1 skipped, 1 todo, 3 passed, 5 total", Some((3, 2))),
            ("Test Files  1 passed (1)\nTests  1 failed | 2 passed | 1 skipped (4)", Some((3, 1))),
            ("7 passing (12ms)\n2 pending\n1 failing", Some((8, 2))),
            ("--- PASS: TestA (0.00s)\n--- SKIP: TestB (0.00s)\n--- a/file: x", Some((1, 1))),
            ("ok\nOK (cached)\nall 3 passed", None),
        ];
        for (output, expected) in cases {
            let mut tally = None;
            output.lines().for_each(|line| read(&mut tally, line));
            assert_eq!(tally.map(|tally| (tally.ran, tally.skipped)), expected, "{output}");
        }
    }
}
