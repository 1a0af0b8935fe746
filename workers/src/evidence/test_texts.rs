//! What the text of changed tests shows that counts cannot: which test is gone, and whose skips are whose.

use super::patterns::patterns;
use crate::git::Hunk;

patterns! {
    DEFINITION = r#"\bdef (test\w*)|\bfunc (Test\w+)|#\[(?:\w+::)?test\b[^\]]*\](?:\s*#\[[^\]]*\])*\s*(?:async )?fn (\w+)|\b(?:it|test)(?:\.\w+)?\(\s*['"`]([^'"`\n]+)"#;
    ASSERTION = r"(?:assert|expect|raises|should|\bt\.(?:Error|Fatal)|\brequire\.).*";
    ANY_SKIP = r"(?i)skip|ignore|xfail|todo|expectedFailure|\bx(?:it|describe)\(";
    /// Marks that switch a test off on every machine.
    PLAIN_SKIP = r"mark\.(?:skip|xfail)\b|unittest\.(?:skip\(|expectedFailure)|\b(?:it|test|describe)\.(?:skip|todo)\(|\bx(?:it|describe)\(|\b(?:skip|todo): *(?:true|['\x22])|#\[ignore\]";
    /// A line that acts on the test after it.
    DECORATOR = r"^(?:@|#\[)";
}

/// Each test's name, with its assertions.
fn tests_in(text: &str) -> Vec<(&str, Vec<&str>)> {
    let found: Vec<_> = DEFINITION
        .captures_iter(text)
        .filter_map(|found| Some((found.get(0)?.range(), found.iter().skip(1).flatten().next()?)))
        .collect();
    let ends = found.iter().skip(1).map(|(range, _)| range.start).chain([text.len()]);
    let assertions =
        |from: usize, to: usize| ASSERTION.find_iter(&text[from..to]).map(|line| line.as_str().trim_end()).collect();
    found.iter().zip(ends).map(|((range, name), end)| (name.as_str(), assertions(range.end, end))).collect()
}

/// The tests of `old` that checked something, and of which neither the name with some assertion nor any assertion is in
/// `new`. So a test may be renamed or reworded, but not both at once, and not emptied.
pub(super) fn lost_tests(old: &str, new: &str) -> Vec<String> {
    let kept = tests_in(new);
    let is_lost = |(name, assertions): &(&str, Vec<&str>)| {
        let has_its_name = kept.iter().any(|(other, own)| other == name && !own.is_empty());
        !assertions.is_empty() && !has_its_name && !assertions.iter().any(|assertion| new.contains(assertion))
    };
    tests_in(old).into_iter().filter(is_lost).map(|(name, _)| name.to_owned()).collect()
}

pub(super) fn adds_a_plain_skip(old: &str, new: &str) -> bool {
    PLAIN_SKIP.find_iter(new).count() > PLAIN_SKIP.find_iter(old).count()
}

/// Whether some skips are added, and each as a part of a whole new test.
pub(super) fn skips_only_new_tests(hunks: &[Hunk]) -> bool {
    let mut skipping = hunks
        .iter()
        .filter(|hunk| hunk.added.iter().any(|line| ANY_SKIP.is_match(line) || line.contains(".only")))
        .peekable();
    let is_a_new_test = |Hunk { removed, added }: &Hunk| {
        let reaches_further = added.last().is_some_and(|line| DECORATOR.is_match(line))
            || added.iter().any(|line| line.contains("pytestmark") || line.contains(".only"));
        removed.is_empty() && DEFINITION.is_match(&added.join("\n")) && !reaches_further
    };
    skipping.peek().is_some() && skipping.all(is_a_new_test)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_lost_if_it_is_deleted_or_emptied_and_not_if_it_is_renamed_or_reworded() {
        let old = "def test_a():\n    assert a() == 1\ndef test_b():\n    assert b() == 2\n\
            test('c', () => assert.ok(c()));\n#[test]\nfn d() { assert!(d()); }\ndef test_e():\n    e()\n";
        let new = "def test_a():\n    pass\ndef test_b():\n    assert 2 == b()\ntest('see', () => assert.ok(c()));\n";
        assert_eq!(lost_tests(old, new), ["test_a", "d"]);
    }
}
