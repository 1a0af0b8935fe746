//! What a sandbox has refused, and whether that is why a command failed.
//!
//! Many programs try something that is refused and go on without it. So a denial explains a failure only if the
//! command's output speaks of a refusal.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use regex::Regex;
use serde::{Deserialize, Serialize};

/// How many of the newest are kept.
const KEPT: usize = 40;
const SHOWN: usize = 3;
/// Tried by many programs, which all do without.
const OPTIONAL: [&str; 9] = [
    "/tmp/arg0",
    "/.claude.json",
    "/keepers/",
    "__pycache__",
    "/nscd/",
    "/run/systemd/",
    "/dev/log",
    "/proc/",
    "/sys/",
];

static SPEAKS_OF_A_REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let words = "denied|EACCES|EPERM|not permitted|permission ?error|read-?only|forbidden|\\b403\\b|sandbox|proxy|not writable\
                 |(?:cannot|can't|couldn't|could not|unable to|failed to) (?:open|create|write|lock|connect)|tunnel";
    Regex::new(&format!("(?i-u){words}")).expect("the pattern is a constant")
});
static SPEAKS_OF_A_LOOKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)EAI_AGAIN|ENOTFOUND|name resolution|not resolve host|protocol not supported")
        .expect("the pattern is a constant")
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Denial {
    Read(PathBuf),
    /// With the path that a setting would have to name, unless this is the work of others.
    Write(PathBuf, Option<PathBuf>),
    /// A write to the repository's config, hooks, branches or other shared files.
    GitFolder(PathBuf),
    /// A path that the owner has put in `hide`.
    Hidden(PathBuf),
    Socket(PathBuf),
    Host(String),
    /// A socket that is not for TCP, as for a lookup of a name.
    Protocol,
    Variable(String),
}

/// The newest denials of one sandbox, for all of its threads.
#[derive(Clone, Default)]
pub(super) struct Denials(Arc<Mutex<Vec<Denial>>>);

impl Denials {
    pub fn add(&self, denial: Denial) {
        if !OPTIONAL.iter().any(|part| denial.subject().contains(part)) {
            let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            all.retain(|other| *other != denial);
            all.insert(0, denial);
            all.truncate(KEPT);
        }
    }

    pub fn take(&self) -> Vec<Denial> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Denial {
    fn subject(&self) -> String {
        match self {
            Self::Read(path)
            | Self::Write(path, _)
            | Self::GitFolder(path)
            | Self::Hidden(path)
            | Self::Socket(path) => path.display().to_string(),
            Self::Host(name) | Self::Variable(name) => name.clone(),
            Self::Protocol => String::new(),
        }
    }

    /// A program may name a file by a relative path, so its last part counts.
    fn is_named_in(&self, text: &str) -> bool {
        let subject = self.subject();
        let name = subject.rsplit('/').next().unwrap_or_default();
        let is_in_a_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let is_whole = |(at, _): (usize, &str)| {
            !text[..at].ends_with(is_in_a_word) && !text[at + name.len()..].starts_with(is_in_a_word)
        };
        !name.is_empty() && text.match_indices(name).any(is_whole)
    }

    fn in_words(&self) -> String {
        let setting = |key: &str, value: &str| format!("{key} = [{value:?}] under [sandbox] would allow it");
        let of_path = |key: &str, path: &Path| setting(key, &path.to_string_lossy());
        let subject = self.subject().escape_debug().to_string();
        match self {
            Self::Read(path) => format!("reading {subject}; {}", of_path("read", path)),
            Self::Write(_, Some(folder)) => format!("writing {subject}; {}", of_path("write", folder)),
            Self::Write(path, None) => {
                format!("writing {subject}, which belongs to the owner or to another lane; {}", of_path("write", path))
            }
            Self::GitFolder(_) => format!(
                "writing {subject}; no setting allows that safely, since your own git trusts that folder. Do this step in your checkout, or in a clone in $TMPDIR"
            ),
            Self::Hidden(_) => format!("using {subject}; taking it out of hide under [sandbox] would allow it"),
            Self::Socket(path) if path.is_absolute() => {
                format!("using the socket {subject}, whose server runs unconfined; {}", of_path("write", path))
            }
            Self::Socket(_) => {
                format!("using the socket {subject}, whose server runs unconfined; no setting allows it")
            }
            Self::Host(host) => format!("reaching {subject}; adding it to {}", setting("network", host)),
            Self::Protocol => {
                "UDP, and so looking up a name without the proxy; leaving network out of [sandbox] would allow it"
                    .into()
            }
            Self::Variable(name) => format!("the variable {subject}; {}", setting("keep_env", name)),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Explanation {
    /// One line, with the settings that would allow what was refused.
    pub text: String,
    /// If false, the denials may have nothing to do with the failure.
    pub is_the_cause: bool,
}

/// `denials` has the newest first.
pub(crate) fn explain(denials: &[Denial], command: &str, output: &str) -> Option<Explanation> {
    let is_refused = output.trim().is_empty() || SPEAKS_OF_A_REFUSAL.is_match(output);
    let is_named = |denial: &&Denial| match denial {
        Denial::Variable(_) => denial.is_named_in(output) || denial.is_named_in(command),
        Denial::Protocol => SPEAKS_OF_A_LOOKUP.is_match(output),
        _ => is_refused && (denial.is_named_in(output) || denial.is_named_in(command)),
    };
    let named: Vec<&Denial> = denials.iter().filter(is_named).collect();
    let tried: Vec<&Denial> =
        denials.iter().filter(|denial| !matches!(denial, Denial::Variable(_) | Denial::Protocol)).collect();
    // Tools look into hidden files of settings as a matter of course.
    let is_the_cause = !named.is_empty()
        || (is_refused && tried.iter().any(|denial| !matches!(denial, Denial::Read(_) | Denial::Hidden(_))));
    let shown: Vec<String> =
        if named.is_empty() { tried } else { named }.iter().take(SHOWN).map(|denial| denial.in_words()).collect();
    (!shown.is_empty())
        .then(|| Explanation { text: format!("the sandbox refused {}", shown.join(". It refused ")), is_the_cause })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_is_the_cause_only_if_the_output_speaks_of_one() {
        let write = Denial::Write("/home/o/.cache/tool/db".into(), Some("/home/o/.cache/tool".into()));
        let denials = [Denial::Read("/home/o/.npmrc".into()), write, Denial::Variable("API_KEY".into())];
        let cause = |command, output| {
            explain(&denials, command, output).filter(|found| found.is_the_cause).map(|found| found.text)
        };
        assert_eq!(cause("pytest", "assert 1 == 2 in test_db, with OTHER_API_KEY"), None);
        assert!(cause("pytest", "PermissionError: 'db'").unwrap().contains(r#"write = ["/home/o/.cache/tool"]"#));
        assert!(
            cause("pytest", "KeyError: 'API_KEY'")
                .unwrap()
                .ends_with(r#"keep_env = ["API_KEY"] under [sandbox] would allow it"#)
        );
        assert!(cause("test -n \"$API_KEY\"", "").unwrap().contains("keep_env"));
        assert!(!explain(&denials[..1], "npm test", "expected 403").unwrap().is_the_cause);
        assert_eq!(explain(&denials[2..], "false", ""), None);
    }
}
