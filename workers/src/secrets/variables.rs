//! Finds the secrets that an environment holds: values with a telling name, and passwords inside other values.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::shapes::{self, pattern};
use crate::environment::Environment;

/// A shorter value is likely a flag or a number, and redacting it would ruin the text.
const SHORTEST: usize = 8;
/// The usual passwords of test databases are ordinary words.
const PLACEHOLDERS: [&str; 3] = ["postgres", "password", "changeme"];

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)(?:key|token|secret|pass(?:word|wd|phrase)|credential|webhook)s?[0-9]*(?:_|$)|_(?:pass|pwd|pat|auth|dsn)$",
    )
});
/// Such a variable says where a secret is, or how it is kept.
static OTHER_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)_(?:file|path|dir|home|sock|backend)$|^GIT_CONFIG_KEY_"));

/// Whether the name suggests a secret, or the value has a password in it.
pub(crate) fn is_secret_variable(name: &str, value: &str) -> bool {
    let has_a_password = || {
        ["@", "assword=", "uthorization:"].iter().any(|sign| value.contains(sign)) && !shapes::find(value).is_empty()
    };
    let is_a_count = name.to_lowercase().ends_with("tokens") && value.parse::<u32>().is_ok();
    (SECRET_NAME.is_match(name) && !OTHER_NAME.is_match(name) && !is_a_count) || has_a_password()
}

pub(crate) fn names_a_secret_file(name: &str) -> bool {
    SECRET_NAME.is_match(name) && name.to_lowercase().ends_with("_file")
}

/// Those of the environment's secrets that the text holds.
pub(super) fn secrets_in(text: &str, environment: &Environment) -> Vec<String> {
    let is_there = |secret: &str| secret.len() >= SHORTEST && text.contains(secret) && !PLACEHOLDERS.contains(&secret);
    let mut found = Vec::new();
    for (name, value) in environment {
        if is_there(value) && SECRET_NAME.is_match(name) && !OTHER_NAME.is_match(name) {
            found.push(value.clone());
        } else if value.contains('@') || value.contains("assword=") {
            let passwords = shapes::find(value).into_iter().map(|place| &value[place]);
            let forms =
                passwords.flat_map(|password| [password.into(), percent_decode_str(password).decode_utf8_lossy()]);
            found.extend(forms.filter(|password| is_there(password)).map(Into::into));
        }
    }
    found
}
