//! Decides how a turn ends when a request to the model has failed: by the provider's trouble, or by its own fault.
//!
//! Every driver describes the failure as an HTTP status, if its program tells one, and the program's message. The
//! message counts too, because providers send an empty balance as 400 or 429, and some programs pass on nothing else.

use std::sync::LazyLock;

use regex::Regex;

use crate::protocol::TurnEnd;

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?i-u){}", alternatives.join("|"))).expect("the pattern is a constant")
}

static STATUS: LazyLock<Regex> = LazyLock::new(|| pattern(&[r#"(?:error|status|http|code)[": (]{1,3}([45]\d\d)\b"#]));

/// A message that names a wait is a limit, even if it also speaks of billing.
static WAITS: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"\bresets \w", r"retry in \d", "/rate-limits"]));

static DENIED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"credit balance|credits? (?:are |is )?(?:depleted|exhausted)|out of credits|requires more credits",
        r"insufficient[ _](?:quota|balance|credit|funds)|plan and billing|billing[ _](?:error|hard)|payment required",
        r"(?:organization|account) (?:has been|is) (?:disabled|suspended|deactivated)|upgrade to plus:",
        r"(?:invalid|incorrect|missing)[ _](?:x-)?(?:api[ _-]key|bearer token|authentication)|missing environment var",
        r"(?:api key|token|login|credentials) (?:is |has |was |been )*(?:not valid|invalid|missing|expired|revoked)",
        r"could not be refreshed|token refresh failed|invalid_grant|authentication[ _](?:error|failed|required)",
        r"\bunauthorized\b|run /login",
    ])
});

static LIMITED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[r"rate[ _]limit|usage[ _]limit|too many requests|resource[ _]exhausted|exhausted your|quota exceeded"])
});

static UNAVAILABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"overloaded|at capacity|high demand|server[ _]error|service unavailable|bad gateway|gateway time",
        r"stream (?:disconnected|closed|ended)|no_finish_reason|premature close|socket (?:hang up|connection)",
        r"connection (?:error|failed|dropped|refused|reset|closed|lost)|(?:cannot|unable to) connect|timed out",
        r"empty or malformed response",
        r"fetch failed|network error|\bterminated\b|\bE(?:CONN[A-Z]+|NOTFOUND|TIMEDOUT|AI_AGAIN|[A-Z]+UNREACH)\b",
    ])
});

/// The status that stands for one of Claude Code's or Codex's names for an error.
pub(super) fn status_named(kind: &str) -> Option<u16> {
    Some(match kind {
        "invalid_request" | "badRequest" | "contextWindowExceeded" => 400,
        "authentication_failed" | "oauth_org_not_allowed" | "unauthorized" => 401,
        "billing_error" => 402,
        "server_error" | "overloaded" | "internalServerError" | "serverOverloaded" => 503,
        "flexUnavailable" | "policyCapacityUnavailable" => 503,
        _ if kind == "rate_limit" || kind.ends_with("LimitExceeded") => 429,
        _ => return None,
    })
}

pub(super) fn classify(status: Option<u16>, said: &str) -> TurnEnd {
    match status.or_else(|| STATUS.captures(said)?[1].parse().ok()) {
        Some(408 | 500..) => TurnEnd::Unavailable,
        Some(429) if WAITS.is_match(said) => TurnEnd::Limited,
        Some(401..=403) => TurnEnd::Denied,
        _ if DENIED.is_match(said) => TurnEnd::Denied,
        Some(429) => TurnEnd::Limited,
        _ if LIMITED.is_match(said) => TurnEnd::Limited,
        None if UNAVAILABLE.is_match(said) => TurnEnd::Unavailable,
        _ => TurnEnd::Failed,
    }
}

#[cfg(test)]
mod tests {
    use super::{TurnEnd::*, *};

    #[test]
    fn the_status_and_the_words_together_say_whose_fault_it_is() {
        let table = [
            (None, "API Error: 400 messages.0: the field is overloaded", Failed),
            (Some(400), "Prompt is too long · the request is still about 500k tokens", Failed),
            (Some(404), "unexpected status 404 Not Found", Failed),
            (None, "something that nobody has seen", Failed),
            (None, "API Error: 408 slow", Unavailable),
            (None, r#"{"error":{"code":503,"message":"x"}}"#, Unavailable),
            (Some(529), "invalid api key store", Unavailable),
            (None, "stream disconnected before completion", Unavailable),
            (None, "exception TypeError: fetch failed sending request", Unavailable),
            (None, "Cannot connect to API: ECONNREFUSED", Unavailable),
            (None, "API Error: 402 pay", Denied),
            (None, "API Error: 400 This organization has been disabled.", Denied),
            (Some(400), "API key not valid. Please pass a valid API key.", Denied),
            (None, "Internal error: invalid x-api-key", Denied),
            (None, "Internal error: OAuth token has expired.", Denied),
            (None, "Internal error: Your credit balance is too low to access the Anthropic API.", Denied),
            (Some(429), "Quota exceeded. Check your plan and billing details.", Denied),
            (Some(429), "Your prepayment credits are depleted.", Denied),
            (Some(429), "Please check your plan and billing details. Please retry in 23s.", Limited),
            (Some(429), "You’ve hit your usage limit. Upgrade to Pro, or purchase more credits", Limited),
            (None, "API Error: 400 You have reached your specified API usage limits.", Limited),
        ];
        for (status, said, end) in table {
            assert_eq!(classify(status, said), end, "{said}");
        }
    }
}
