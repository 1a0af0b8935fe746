//! Finds what looks like a secret: a vendor's token, a private key, a URL's password, a header or a setting.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use super::REDACTED;

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

const SHORTEST_TOKEN: usize = 15;
/// The distinct prefixes need no word boundary, so a token is also found after a colour code or an escaped line break.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----",
        r"(?:[\w\s+/=:,\\>-]*?-----END [A-Z ]*-----|(?:(?:\s|\\n)+[A-Za-z0-9+/=]{20,})+)",
        r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|x(?:ox[a-z]|app)-[\w-]{10,}|A[KS]IA[0-9A-Z]{16}",
        r"|AIza[\w-]{30,}|(?:npm|hf)_[0-9A-Za-z]{30,}|pypi-[\w-]{50,}|[sr]k_(?:live|test)_\w{16,}",
        r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*|sk-(?:ant|proj)-[\w-]{12,}|\bsk-[\w-]*[0-9A-Za-z]{12}[\w-]*",
    ))
});
/// The password runs to the last `@`, since people leave such signs unescaped.
static URL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"://(?:[^\s:/@"'`]*:(?<password>[^\s"'`]+)|(?<token>[0-9A-Za-z_-]{20,}))@"#));
static PORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[0-9]{1,5}[/?#]"));
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?i-u)(?:(?<header>authorization\\?["']?: *\\?["']?(?:(?:basic|bearer|token) )?|hooks\.slack\.com/services/)|bearer )"#,
        r"(?<value>[\w.~+/=-]{7,}[\w=])",
    ))
});
/// A name and its value, as in a shell, JSON, YAML, a query or source code.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<name>(?i-u:[\w-]*(?:pass(?:word|wd|phrase)|secret(?:_key)?|token|key)|\w+_(?:pass|pwd)))",
        r#"\\?["']?(?<sign>=|[ \t]*[=:][ \t]*)(?:\\?"(?<double>[^"\\\n]*)|'(?<single>[^'\n]*)|(?<bare>[^\s"'`]+))"#,
    ))
});
static PASSWORD_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)pass|pwd|secret"));
static ACCESS_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)[\w-]token$|(?:api|access|private|auth)[_-]?key$"));
/// A value that names where the secret is: a variable, a placeholder, a call or a field.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)^(?:[$<{%*=]|[\w.]+[(\[]|[a-z_]+(?:\.[A-Za-z_]+)+[,;)]*$|(?i:none|null|true|false|password)[,;)]*$)")
});

/// The places of the secrets, in order. They may overlap.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let in_url = |found: Captures| {
        let secret = found.name("password").or(found.name("token"))?;
        (!PORT.is_match(secret.as_str())).then(|| secret.range())
    };
    let in_header = |found: Captures| {
        let value = found.name("value")?;
        // "Bearer" is also an ordinary word, so a word after it is no secret.
        let is_word =
            value.len() < 20 && value.as_str().chars().all(|letter| letter.is_ascii_alphabetic() || letter == '-');
        let is_mixed = value.as_str()[1..].contains(|letter: char| letter.is_ascii_uppercase());
        (!is_word || (found.name("header").is_some() && is_mixed)).then(|| value.range())
    };
    // Every shell's holder calls this. A pattern takes memory once it is used, so each is used only if it could match.
    let (mut places, lower) = (Vec::new(), text.to_ascii_lowercase());
    let has_any = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
    if has_any(&["private key"]) || text.split_whitespace().any(|word| word.len() >= SHORTEST_TOKEN) {
        places.extend(TOKEN.find_iter(text).map(|found| found.range()));
    }
    if has_any(&["://"]) {
        places.extend(URL.captures_iter(text).filter_map(in_url));
    }
    if has_any(&["authorization", "bearer ", "hooks.slack"]) {
        places.extend(HEADER.captures_iter(text).filter_map(in_header));
    }
    if has_any(&["pass", "pwd", "secret", "token", "key"]) {
        places.extend(SETTING.captures_iter(text).filter_map(|found| in_setting(&found)));
    }
    places.sort_by_key(|place| place.start);
    places
}

/// Source code and prose look like settings. So the less that the name and the syntax say, the more random the value has
/// to look.
fn in_setting(found: &Captures) -> Option<Range<usize>> {
    let (name, quoted) = (&found["name"], found.name("double").or(found.name("single")));
    let whole = quoted.or(found.name("bare"))?;
    let is_variable = !name.contains(|letter: char| letter.is_lowercase());
    let value = match quoted.is_some() || is_variable {
        true => whole.as_str(),
        false => whole.as_str().split(['&', ';', ',']).next()?,
    };
    let is_literal = quoted.is_some() || &found["sign"] == "=";
    let has_digit = value.len() >= 8 && value.contains(|letter: char| letter.is_ascii_digit());
    let is_secret = match () {
        () if value.len() < 4 || value.starts_with(REDACTED) || REFERENCE.is_match(value) => false,
        () if PASSWORD_NAME.is_match(name) => is_literal || has_digit,
        () if ACCESS_NAME.is_match(name) => has_digit || (is_literal && is_variable && value.len() >= 8),
        () if is_variable => has_digit && is_literal,
        () => has_digit && value.len() >= 20 && name.eq_ignore_ascii_case("token"),
    };
    is_secret.then(|| whole.start()..whole.start() + value.len())
}
