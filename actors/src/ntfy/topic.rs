//! The `[ntfy]` table, and the address of its topic.

use std::{fmt, str::FromStr};

use ureq::http::Uri;

const LONGEST_NAME: usize = 64;
const ANSWERS: &str = "-answers";

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub topic: Topic,
    pub token_command: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    /// With no slash at its end.
    pub server: String,
    pub name: String,
}

impl Topic {
    /// The name of the topic that the buttons post to.
    pub fn answers(&self) -> String {
        format!("{:.most$}{ANSWERS}", self.name, most = LONGEST_NAME - ANSWERS.len())
    }
}

impl FromStr for Topic {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let uri: Uri = text.trim().parse().map_err(|_| "is no address")?;
        let scheme =
            uri.scheme_str().map(str::to_lowercase).filter(|scheme| ["http", "https"].contains(&scheme.as_str()));
        let (scheme, host) = scheme.zip(uri.authority()).ok_or("does not begin with https:// or http://")?;
        if text.contains(['@', '?', '#']) {
            return Err("has a login or a query in it; a token belongs in token_command");
        }
        let (folder, name) = uri.path().trim_end_matches('/').rsplit_once('/').ok_or("names no topic")?;
        if name.len() > LONGEST_NAME
            || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
        {
            return Err("has a topic that ntfy refuses: it may have up to 64 letters, digits, - and _");
        }
        Ok(Self { server: format!("{scheme}://{}{folder}", host.as_str().to_lowercase()), name: name.into() })
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.server, self.name)
    }
}
