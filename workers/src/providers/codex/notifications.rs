//! The notifications that Codex's server sends about its threads.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    protocol::{Tokens, TurnEnd},
    providers::api_error,
};

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub(super) enum Notification {
    #[serde(rename = "thread/started")]
    ThreadStarted { thread: Thread },
    #[serde(rename = "thread/status/changed")]
    Status { status: ThreadStatus },
    #[serde(rename = "thread/settings/updated")]
    Settings { thread_settings: Settings },
    #[serde(rename = "thread/tokenUsage/updated")]
    Usage { token_usage: TokenUsage },
    #[serde(rename = "account/rateLimits/updated")]
    Allowance { rate_limits: Allowance },
    #[serde(rename = "turn/started")]
    TurnStarted { turn: Turn },
    #[serde(rename = "turn/completed")]
    TurnCompleted { turn: Turn },
    #[serde(rename = "item/started")]
    ItemStarted { item: Item },
    #[serde(rename = "item/completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "serverRequest/resolved")]
    Resolved { request_id: Value },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    pub id: String,
    /// The thread's rollout: the transcript file in which Codex saves every prompt.
    pub path: Option<PathBuf>,
    #[serde(default)]
    pub ephemeral: bool,
    pub thread_source: Option<Value>,
    pub status: ThreadStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ThreadStatus {
    #[serde(rename = "type")]
    pub kind: String,
    /// Each flag names something for which the thread is waiting on a person.
    #[serde(default)]
    pub active_flags: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Settings {
    pub model: String,
    #[serde(flatten)]
    pub policy: AccessPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct AccessPolicy {
    approval_policy: Value,
    #[serde(alias = "sandboxPolicy")]
    sandbox: Value,
}

impl AccessPolicy {
    pub fn missing_access(&self) -> Option<String> {
        let (sandbox, approvals) = (&self.sandbox["type"], &self.approval_policy);
        (sandbox != "dangerFullAccess" || approvals != "never")
            .then(|| format!("Codex has the sandbox {sandbox} and the approval policy {approvals}."))
    }
}

#[derive(Deserialize)]
pub(super) struct TokenUsage {
    pub total: Counts,
    pub last: Counts,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Counts {
    input_tokens: u64,
    cached_input_tokens: u64,
    output_tokens: u64,
}

impl From<Counts> for Tokens {
    fn from(counts: Counts) -> Self {
        let cached = counts.cached_input_tokens;
        Self { input: counts.input_tokens.saturating_sub(cached), cached, output: counts.output_tokens }
    }
}

#[derive(Deserialize)]
pub(super) struct Allowance {
    primary: Option<Window>,
    secondary: Option<Window>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Window {
    used_percent: f64,
    resets_at: Option<i64>,
}

impl Allowance {
    /// When the usage limit resets, if it is exhausted.
    pub fn resets_at(self) -> Option<i64> {
        let windows = self.primary.into_iter().chain(self.secondary);
        windows.filter(|window| window.used_percent >= 100.0).filter_map(|window| window.resets_at).max()
    }
}

#[derive(Deserialize)]
pub(super) struct Turn {
    pub id: String,
    status: String,
    pub error: Option<TurnError>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TurnError {
    pub message: String,
    #[serde(default)]
    codex_error_info: Value,
}

impl TurnError {
    fn http_status(&self) -> Option<u16> {
        match &self.codex_error_info {
            Value::String(name) => api_error::status_named(name),
            // A null status means that the server was not reached, or that its answer broke off.
            Value::Object(cause) => {
                let status = cause.values().find_map(|detail| detail.get("httpStatusCode"))?;
                status.as_u64().unwrap_or(503).try_into().ok()
            }
            _ => None,
        }
    }
}

impl Turn {
    /// An unknown status counts as a failure, so that only an explicit success passes.
    pub fn end(&self) -> TurnEnd {
        match (self.status.as_str(), &self.error) {
            ("completed", None) => TurnEnd::Completed,
            ("interrupted", _) => TurnEnd::Interrupted,
            (_, Some(error)) => api_error::classify(error.http_status(), &error.message),
            (_, None) => TurnEnd::Failed,
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Item {
    UserMessage {
        client_id: Option<String>,
    },
    AgentMessage {
        text: String,
    },
    CommandExecution {
        id: String,
    },
    ContextCompaction,
    #[serde(other)]
    Other,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_ending_that_is_not_known_is_no_success() {
        let failed =
            |info: Value| json!({"id": "t", "status": "failed", "error": {"message": "m", "codexErrorInfo": info}});
        let table = [
            (json!({"id": "t", "status": "completed"}), TurnEnd::Completed),
            (json!({"id": "t", "status": "somethingNew"}), TurnEnd::Failed),
            (json!({"id": "t", "status": "completed", "error": {"message": "m"}}), TurnEnd::Failed),
            (failed(json!("contextWindowExceeded")), TurnEnd::Failed),
            (failed(json!("serverOverloaded")), TurnEnd::Unavailable),
            (failed(json!({"httpConnectionFailed": {"httpStatusCode": null}})), TurnEnd::Unavailable),
            (failed(json!({"httpConnectionFailed": {"httpStatusCode": 404}})), TurnEnd::Failed),
            (failed(json!({"activeTurnNotSteerable": {"turnKind": "review"}})), TurnEnd::Failed),
            (failed(json!("unauthorized")), TurnEnd::Denied),
            (failed(json!("projectSpendLimitExceeded")), TurnEnd::Limited),
            (failed(json!({"responseTooManyFailedAttempts": {"httpStatusCode": 429}})), TurnEnd::Limited),
        ];
        for (turn, end) in table {
            assert_eq!(Turn::deserialize(&turn).unwrap().end(), end, "{turn}");
        }
    }
}
