//! Splits a Rust source file into its code and its tests, so that each can be taken from another commit.

use super::patterns::patterns;

patterns! {
    MODULE = r"\bmod (\w+);";

    /// Comments and literals, which are skipped, the attributes that mark a test item, and the brackets around items.
    TOKEN = concat!(
        r####"//.*|/\*(?s:.*?)\*/|\b[bc]?r(?s:###".*?"###|##".*?"##|#".*?"#|".*?")|"(?s:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'"####,
        r"|#\[(?:cfg\((?:all\()?test\b[^\]]*|(?:\w+::)?test\b[^\]]*)\]|#!\[|[\[\](){};]"
    );
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Parts {
    pub code: String,
    /// The items at the top level that have `#[cfg(test)]` or `#[test]`, with their other attributes.
    pub tests: String,
}

pub(super) fn split(source: &str) -> Parts {
    let (mut parts, mut depth, mut start, mut is_a_test, mut is_inner) = (Parts::default(), 0_usize, 0, false, false);
    for token in TOKEN.find_iter(source) {
        let text = token.as_str();
        match text {
            "{" | "(" | "[" | "#![" => depth += 1,
            "}" | ")" | "]" => depth = depth.saturating_sub(1),
            _ => is_a_test |= depth == 0 && text.starts_with("#["),
        }
        // What belongs to the whole file ends here, so that it is not taken along with a test that follows.
        is_inner |= (depth == 1 && text == "#![") || (depth == 0 && text.starts_with("//!"));
        let goes_on = text == "}" && source[token.end()..].trim_start().starts_with(';');
        if depth == 0 && (std::mem::take(&mut is_inner) || (["}", ";"].contains(&text) && !goes_on)) {
            let part = if std::mem::take(&mut is_a_test) { &mut parts.tests } else { &mut parts.code };
            part.push_str(&source[start..token.end()]);
            start = token.end();
        }
    }
    parts.code.push_str(&source[start..]);
    parts
}

pub(super) fn joined(code: &str, tests: &str) -> String {
    format!("{}\n{}\n", code.trim_end(), tests.trim_start_matches('\n')).trim_end().to_owned() + "\n"
}

/// The modules that the code declares in files of their own.
pub(super) fn modules(code: &str) -> Vec<&str> {
    MODULE.captures_iter(code).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// Each test function of `tests` without its white space, for finding one that has moved to another file.
pub(super) fn functions(tests: &str) -> Vec<String> {
    let bare = |text: &str| text.split_whitespace().collect::<String>().trim_end_matches('}').to_owned();
    tests.split("#[test]").skip(1).map(bare).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_in_comments_and_literals_do_not_end_a_test_module() {
        let head = "//! About.\n#![allow(x)]";
        let first = "\n#[cfg(test)]\nuse a::{b, c};";
        let code = "\nfn f<'a>(x: &'a [u8; 2]) -> char { '}' }";
        let module = "\n#[allow(y)]\n#[cfg(test)]\nmod tests {\n #![allow(z)]\n // }\n const A: &str = r#\"\n}\"\"#;\n #[test]\n fn t() { \"\\\"}\"; }\n}";
        let last = "\nimpl A { #[cfg(test)] fn g() {} }\n";
        let parts = split(&[head, first, code, module, last].concat());
        assert_eq!(parts, Parts { code: [head, code, last].concat(), tests: [first, module].concat() });
        assert_eq!(functions(&parts.tests), ["fnt(){\"\\\"}\";"]);
    }
}
