//! Providers: the kinds of agent program, what each can do, and which provider and model a role gets.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Environment, Price, Role, Settings, TaskSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ProviderKind {
    Claude,
    Codex,
    Acp,
    Command,
}

/// How an agent's requests for permission are answered: by policy, or by asking the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Approvals {
    Policy,
    Ask,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    pub kind: ProviderKind,
    pub command: Vec<String>,
    pub env: Environment,
    pub model: Option<String>,
    /// Whether a new launch with the same session id has the conversation so far.
    pub resumes: bool,
    /// Whether the role text goes in at launch. If not, it opens the first message.
    pub system_prompt: bool,
    /// Without tools an agent can only read a prompt and answer.
    pub tools: bool,
    /// Whether the agent is given nightcrew's MCP server.
    pub mcp: bool,
    pub approvals: Approvals,
    /// Token prices. If set, the cost is computed from them instead of taken from the program's reports.
    pub price: Option<Price>,
}

/// The provider of a command task's tab. Its one message is the command.
pub const COMMAND_PROVIDER: &str = "/bin/sh";

static RUNS_ITS_MESSAGE: LazyLock<Provider> = LazyLock::new(|| Provider {
    kind: ProviderKind::Command,
    command: [COMMAND_PROVIDER, "-c", r#"exec /bin/sh -c -- "$(cat)" </dev/null"#].map(str::to_owned).into(),
    env: Environment::new(),
    model: None,
    resumes: false,
    system_prompt: true,
    tools: true,
    mcp: false,
    approvals: Approvals::Policy,
    price: None,
});

impl Provider {
    /// Whether the program itself keeps turns that were cut short, in its conversation and in its usage reports.
    pub fn keeps_own_history(&self) -> bool {
        matches!(self.kind, ProviderKind::Claude | ProviderKind::Codex)
    }
}

/// The provider and model that the owner has configured for one role.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderChoice {
    pub provider: Option<String>,
    pub model: Option<String>,
    /// The providers that stand in while the role's own does not serve, in the order in which they are tried.
    #[serde(deserialize_with = "provider_names", skip_serializing_if = "Vec::is_empty")]
    pub fallback: Vec<String>,
}

/// Reads one name or a list of them, in any letter case.
fn provider_names<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a provider's name, or a list of names")]
    enum Names {
        One(String),
        Many(Vec<String>),
    }
    let names = match Names::deserialize(from)? {
        Names::One(name) => vec![name],
        Names::Many(names) => names,
    };
    Ok(names.iter().map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()).collect())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProviderAndModel {
    pub provider: String,
    pub model: Option<String>,
}

impl Settings {
    /// Panics if there is no such provider, so validate the name first.
    pub fn provider(&self, name: &str) -> &Provider {
        if name == COMMAND_PROVIDER { &RUNS_ITS_MESSAGE } else { &self.providers[name] }
    }
    /// The providers that may stand in for a role's own. The Curator has the Orchestrator's, unless it has settings
    /// of its own.
    pub fn fallbacks_of(&self, role: Role) -> &[String] {
        let choice = if role == Role::Advisor { self.suggestions.as_ref() } else { self.roles.get(&role) };
        match choice.filter(|choice| choice.provider.is_some() || !choice.fallback.is_empty()) {
            Some(choice) => &choice.fallback,
            None if role == Role::Curator => self.fallbacks_of(Role::Orchestrator),
            None => &[],
        }
    }

    /// Each is first used in the night, when a fault in it could no longer be mended, so all are checked beforehand.
    pub fn all_fallbacks(&self) -> impl Iterator<Item = String> {
        self.roles.values().chain(&self.suggestions).flat_map(|choice| choice.fallback.clone())
    }

    pub fn reviewers_provider(&self) -> Option<String> {
        self.second_review.then(|| self.provider_for(Role::Reviewer, None).0)
    }

    /// The provider and model for a role or task. A model configured for one provider is never passed to another.
    pub fn provider_for(&self, role: Role, task: Option<&TaskSpec>) -> (String, Option<String>) {
        if task.is_some_and(|task| task.run.is_some()) {
            return (COMMAND_PROVIDER.into(), None);
        }
        let choice = self.roles.get(&role).cloned().unwrap_or_default();
        let usual =
            if matches!(role, Role::Worker | Role::Challenger) { &self.worker_provider } else { &self.provider };
        let of_role = choice.provider.unwrap_or_else(|| usual.clone());
        let provider = task.and_then(|task| task.provider.as_ref()).unwrap_or(&of_role).to_lowercase();
        let model = task
            .and_then(|task| task.model.clone())
            .or(choice.model.filter(|_| provider == of_role))
            .or(self.model.clone().filter(|_| provider == self.provider))
            .or_else(|| self.providers.get(&provider)?.model.clone());
        (provider, model)
    }
}
