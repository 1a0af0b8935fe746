//! Finds secrets in a text, by the environment that it came from and by their shape, and replaces them.
//!
//! A secret with no known shape that stands in no variable is not found.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::environment::Environment;

const REDACTED: &str = "[redacted]";
/// A shorter value is likely a flag or a number, and redacting it would ruin the text.
const SHORTEST: usize = 8;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i-u)key|token|secret|passw|passphrase|credential|webhook|_(?:pass|pwd|pat|auth|dsn)$")
});
/// Such a variable says where a secret is, or how it is kept.
static PLACE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)_(?:file|path|dir|home|sock|backend)$"));
/// The password of a URL. It runs to the last `@` before the path, since people leave that sign unescaped.
static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?<label>[a-z0-9]://(?<user>[^\s:/@"'`]*):)(?<password>[^\s/"'`]+)@"#));
static KNOWN_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)",
        r"|(?-u:\b(?:sk-[\w-]{12,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}",
        r"|x(?:ox[a-z]|app)-[\w-]{10,}|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}|(?:npm|hf)_[0-9A-Za-z]{30,}|pypi-[\w-]{50,}",
        r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*))",
        r"|(?-u:(?<label>(?i:bearer |authorization: (?:basic|token) )|hooks\.slack\.com/services/",
        r#"|\b[A-Z0-9_]*(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD)=["']?)[\w.~+/=-]{8,})"#,
    ))
});
/// A setting in any letter case, as in JSON, YAML, a query or a flag. Source code looks the same, so the value counts
/// only if it has a digit and calls nothing.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?<label>(?i-u:password|passwd|secret|token|api[_-]?key|access[_-]?key)["']? ?[=:] ?["']?)(?<value>[^\s"'&,;\[\]]{8,})"#,
    )
});

pub fn redact(text: &str, environment: &Environment) -> String {
    let mut known: Vec<&str> = environment.iter().filter_map(|(name, value)| secret_of(name, value, text)).collect();
    // One secret may be a part of another.
    known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let text = known.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED));
    let text = URL_PASSWORD.replace_all(&text, format!("${{label}}{REDACTED}@"));
    let text = KNOWN_SHAPE.replace_all(&text, format!("${{label}}{REDACTED}"));
    let of_setting = |found: &Captures| {
        let is_secret =
            found["value"].contains(|letter: char| letter.is_ascii_digit()) && !found["value"].contains('(');
        format!("{}{}", &found["label"], if is_secret { REDACTED } else { &found["value"] })
    };
    SETTING.replace_all(&text, of_setting).into_owned()
}

/// The variable's secret, if it has one and the text holds it.
fn secret_of<'a>(name: &str, value: &'a str, text: &str) -> Option<&'a str> {
    let is_there = |secret: &&str| secret.len() >= SHORTEST && text.contains(secret);
    let whole = Some(value).filter(is_there).filter(|_| SECRET_NAME.is_match(name) && !PLACE_NAME.is_match(name));
    whole.or_else(|| {
        let url = URL_PASSWORD.captures(Some(value).filter(|value| value.contains('@'))?)?;
        // A password such as that of postgres:postgres is an ordinary word.
        Some(url.name("password")?.as_str()).filter(|password| *password != &url["user"]).filter(is_there)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment() -> Environment {
        let variables = [
            ("DATABASE_URL", "postgres://app:plain-words@db/app"),
            ("TEST_DATABASE_URL", "postgres://postgres:postgres@db/test"),
            ("MYSQL_PWD", "open-sesame"),
            ("SSH_KEY_PATH", "/home/owner/.ssh/id"),
            ("PWD", "/home/owner"),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    #[test]
    fn each_kind_of_secret_goes_and_a_second_pass_changes_nothing() {
        let long = "a1B2".repeat(10);
        let cases = [
            ("login failed for plain-words, then open-sesame".into(), "login failed for [redacted], then [redacted]"),
            ("redis://:p@ss@cache:6379/0 is down".into(), "redis://:[redacted]@cache:6379/0 is down"),
            ("postgres://postgres:postgres@db/test".into(), "postgres://postgres:[redacted]@db/test"),
            (format!("ghp_{long} glpat-{long} npm_{long} AIza{long}"), "[redacted] [redacted] [redacted] [redacted]"),
            (format!("eyJ{long}.eyJ{long}.{long}."), "[redacted]."),
            (format!("Authorization: Basic {long}"), "Authorization: Basic [redacted]"),
            ("export S3_SECRET='no-digits-here'".into(), "export S3_SECRET='[redacted]'"),
            (r#"{"password": "hunter2!x", "n": 1}"#.into(), r#"{"password": "[redacted]", "n": 1}"#),
            (format!("GET /x?access_token={long}&page=2"), "GET /x?access_token=[redacted]&page=2"),
            ("a\n-----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY-----\nb".into(), "a\n[redacted]\nb"),
        ];
        for (text, clean) in cases {
            assert_eq!([redact(&text, &environment()), redact(clean, &environment())], [clean, clean]);
        }
    }

    #[test]
    fn ordinary_text_and_code_stay() {
        let text = "postgres at http://localhost:8080/a@b, git@host:x.git, /home/owner/.ssh/id, token = self.next_token, \
                    secret = sha256(data), sorted(key=itemgetter), task-0123456789abcdef";
        assert_eq!(redact(text, &environment()), text);
    }
}
