//! The real agent programs, each set up in a lab to talk to a scripted model and to nothing else.

use std::{env, fs};

use serde_json::json;

use super::{Lab, model::Model};

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Claude,
    Codex,
    Gemini,
    OpenCode,
    /// Claude Code with the login of a subscription, in place of a key.
    ClaudeSubscription,
}

impl Program {
    pub fn name(self) -> &'static str {
        ["claude", "codex", "gemini", "opencode", "claude"][self as usize]
    }

    /// The program's `[providers]` table for the config. `flags` are added to its command.
    pub fn table(self, flags: &str) -> String {
        self.table_named(self.name(), flags)
    }

    pub fn table_named(self, name: &str, flags: &str) -> String {
        let variable = format!("NIGHTCREW_TEST_{}", self.name().to_uppercase());
        let path = env::var(&variable).unwrap_or_else(|_| panic!("{variable} is the full path of the pinned program"));
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert!(routes.lines().count() <= 1, "these tests run only in a network namespace with nothing but loopback");
        let kind = if matches!(self, Self::Gemini | Self::OpenCode) { "acp" } else { self.name() };
        let command = match self {
            Self::Claude | Self::ClaudeSubscription | Self::Codex => format!("{path:?}"),
            Self::Gemini => format!("{:?}, {path:?}, \"--acp\", \"--skip-trust\"", which::which("node").unwrap()),
            Self::OpenCode => format!("{path:?}, \"acp\""),
        };
        format!("[providers.{name}]\nkind = {kind:?}\ncommand = [{command}{flags}]\n")
    }

    /// A lab with this program as its provider. `config` goes before the provider's table, and `more` into it.
    pub fn lab(self, model: &Model, config: &str, more: &str) -> Lab {
        let mut lab = Lab::with(&format!("provider = {:?}\n{config}\n{}{more}", self.name(), self.table("")));
        self.set_up(&mut lab, model);
        lab
    }

    pub fn set_up(self, lab: &mut Lab, model: &Model) {
        let (scratch, url) =
            (lab.write("scratch/.keep", "").parent().unwrap().display().to_string(), model.url.as_str());
        let opencode = json!({
            "model": "anthropic/claude-sonnet-4-5", "share": "disabled", "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"}}},
        });
        let opencode = opencode.to_string();
        let variables: &[(&str, &str)] = match self {
            Self::ClaudeSubscription => {
                Self::Claude.set_up(lab, model);
                lab.env.remove("ANTHROPIC_AUTH_TOKEN");
                let login = json!({
                    "accessToken": "dummy-token", "refreshToken": "dummy-token", "subscriptionType": "max",
                    "expiresAt": jiff::Timestamp::now().as_millisecond() + 30 * 86_400_000,
                    "scopes": ["user:inference", "user:profile"],
                });
                lab.write("owner/.claude/.credentials.json", json!({"claudeAiOauth": login}).to_string());
                &[]
            }
            Self::Claude => {
                let trusted = json!({lab.repo.to_str().unwrap(): {"hasTrustDialogAccepted": true}});
                lab.write(
                    "owner/.claude.json",
                    json!({"hasCompletedOnboarding": true, "projects": trusted}).to_string(),
                );
                &[
                    ("ANTHROPIC_BASE_URL", url),
                    ("ANTHROPIC_AUTH_TOKEN", "dummy-token"),
                    ("CLAUDE_CODE_MAX_RETRIES", "0"),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ]
            }
            Self::Codex => {
                // The lab lies in /tmp, which the sandbox would otherwise leave open.
                // Codex adds the key under [tui] when its interface first runs.
                let config = format!(
                    "model = \"scripted\"\nmodel_provider = \"lab\"\n[sandbox_workspace_write]\nexclude_slash_tmp = true\n\
                     [tui]\nscreen_reader_detection_done = true\n\
                     [model_providers.lab]\nname = \"lab\"\nbase_url = \"{url}/v1\"\nenv_key = \"LAB_KEY\"\nwire_api = \"responses\"\n"
                );
                lab.write("owner/.codex/config.toml", config);
                &[("LAB_KEY", "dummy-token")]
            }
            Self::Gemini => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"},
                    "general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false},
                });
                lab.write("owner/.gemini/settings.json", settings.to_string());
                &[("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", "dummy-token")]
            }
            Self::OpenCode => &[
                ("OPENCODE_CONFIG_CONTENT", &opencode),
                ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                ("npm_config_offline", "true"),
            ],
        };
        let usual = [("XDG_RUNTIME_DIR", scratch.as_str()), ("TMPDIR", &scratch), ("SHELL", "/bin/bash")];
        lab.env.extend(variables.iter().chain(&usual).map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
    }
}
