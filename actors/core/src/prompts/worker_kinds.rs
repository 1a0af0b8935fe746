//! Kinds of Worker. A kind is prompt text, and nothing else.

use super::listed;
use crate::state::Settings;

const BUILT_IN: [(&str, &str); 4] = [
    (
        "builder",
        "You build. Make the smallest change that meets every criterion, in the style of the code around it, with tests that fail without it.",
    ),
    (
        "qa",
        "You test. Use the product as its users would, on the usual path and with bad input. For each defect give the steps, what you expected and what you saw. Claim only what you ran.",
    ),
    (
        "release",
        "You prepare a release: versions, notes and packaging, checked from a clean state. Tagging, pushing and publishing need the owner's GO for exactly that step.",
    ),
    (
        "reviewer",
        "You review. Read the change against what it is meant to do, and look for wrong behaviour, missing cases and tests that cannot fail. Name the file and the line of each finding, worst first. Taste is no finding.",
    ),
];

/// The prompt text of a kind. The owner's definition overrides a built-in kind of the same name.
pub(super) fn text<'a>(settings: &'a Settings, kind: &str) -> Option<&'a str> {
    let own = settings.kinds.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    own.chain(BUILT_IN).find(|(name, _)| name.eq_ignore_ascii_case(kind)).map(|(_, text)| text)
}

pub(super) fn names(settings: &Settings) -> String {
    listed(
        settings
            .kinds
            .keys()
            .map(String::as_str)
            .chain(BUILT_IN.map(|(name, _)| name))
            .collect::<std::collections::BTreeSet<_>>(),
    )
}

pub(crate) fn unknown_kind(settings: &Settings, kind: &str) -> Option<String> {
    text(settings, kind).is_none().then(|| format!("unknown kind {kind:.80}; kinds: {}", names(settings)))
}
