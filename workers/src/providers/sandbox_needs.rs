//! What a launch needs in the sandbox: its own files, and its agent program's sessions, login and hosts.
//!
//! A program's settings, hooks and plugins stay read-only, since the owner's own sessions run those unconfined.

use std::path::{Path, PathBuf};

use super::{Kind, codex::owner_flags::OwnerFlags};
use crate::{
    Environment,
    protocol::{LaunchSandbox, LaunchSpec},
    sandbox::{Access, Boundary, Policy, Right, Writes, entry_for, place},
};

/// Each list is of words with spaces between them.
struct Needs {
    /// The starts of the names of its variables.
    variables: &'static str,
    /// Secret places that it reads.
    logins: &'static str,
    hosts: &'static str,
    /// Names in a folder. `SESSION` stands for the launch's session. A `.keep` only lets the folder above it be made.
    names: &'static [(&'static str, Right, &'static str)],
}

const CLAUDE: Needs = Needs {
    variables: "ANTHROPIC_ CLAUDE_",
    logins: "$CLAUDE_CONFIG_DIR/.credentials.json $CLAUDE_CONFIG_DIR/.claude.json $HOME/.claude.json $CLAUDE_CONFIG_DIR/backups",
    hosts: "api.anthropic.com console.anthropic.com platform.claude.com claude.ai",
    names: &[
        ("$CLAUDE_CONFIG_DIR", Right::Any, ".credentials.json* .oauth_refresh.lock* .storage-write* history.jsonl*"),
        (
            "$CLAUDE_CONFIG_DIR",
            Right::Any,
            "projects/*/SESSION* session-env/SESSION file-history/SESSION tasks/SESSION debug/SESSION*",
        ),
        (
            "$CLAUDE_CONFIG_DIR",
            Right::Own,
            "projects/*/????????-????-* sessions/* session-env/* shell-snapshots/* file-history/*",
        ),
        ("$CLAUDE_CONFIG_DIR", Right::Own, "tasks/* todos/* plans/* paste-cache/* debug/* telemetry/*"),
        ("$HOME", Right::Any, ".claude.lock"),
        ("$XDG_CACHE_HOME", Right::Any, "claude-cli-nodejs"),
    ],
};
const BEDROCK: Needs = Needs { variables: "AWS_", logins: "$HOME/.aws", hosts: "*.amazonaws.com", names: &[] };
const VERTEX: Needs =
    Needs { variables: "GOOGLE_ CLOUDSDK_", logins: "$XDG_CONFIG_HOME/gcloud", hosts: "*.googleapis.com", names: &[] };
const CODEX: Needs = Needs {
    variables: "OPENAI_ CODEX_",
    logins: "$CODEX_HOME/auth.json",
    hosts: "api.openai.com auth.openai.com chatgpt.com",
    names: &[
        (
            "$CODEX_HOME",
            Right::Any,
            "auth.json sessions log *.sqlite* *.jsonl *.lock installation_id models_cache.json version.json",
        ),
        ("$CODEX_HOME", Right::Any, "thread-writer-locks app-server-control/*.lock"),
        ("$CODEX_HOME", Right::Own, "shell_snapshots/* tmp/arg0*/*"),
    ],
};
const GEMINI: Needs = Needs {
    variables: "GEMINI_ GOOGLE_GEMINI_ GOOGLE_API_KEY",
    logins: "$GEMINI_CLI_HOME/.gemini/oauth_creds.json $GEMINI_CLI_HOME/.gemini/.env",
    hosts: "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com www.googleapis.com",
    names: &[
        (
            "$GEMINI_CLI_HOME/.gemini",
            Right::Any,
            "oauth_creds.json* google_accounts.json installation_id projects.json* history",
        ),
        (
            "$GEMINI_CLI_HOME/.gemini",
            Right::Any,
            "tmp/*/.project_root tmp/*/chats tmp/*/logs* tmp/*/tool-outputs tmp/*/????????-????-*",
        ),
    ],
};
const OPENCODE: Needs = Needs {
    variables: "OPENCODE_ ANTHROPIC_ OPENAI_ OPENROUTER_ GEMINI_ GOOGLE_GENERATIVE_AI_ GROQ_ MISTRAL_ XAI_ DEEPSEEK_",
    logins: "$XDG_DATA_HOME/opencode/auth.json",
    hosts: "opencode.ai *.opencode.ai models.dev api.anthropic.com api.openai.com auth.openai.com chatgpt.com openrouter.ai \
            generativelanguage.googleapis.com",
    names: &[
        ("$XDG_DATA_HOME/opencode", Right::Any, "auth.json* opencode*.db* log storage tool-output repos/.keep"),
        ("$XDG_STATE_HOME/opencode", Right::Any, "*"),
        ("$XDG_CACHE_HOME/opencode", Right::Any, "models.json* version bin/.keep"),
        ("$XDG_CONFIG_HOME/opencode", Right::Own, ".gitignore"),
    ],
};

/// Whether the provider has the program's name, or a file or a package of that name in its command.
fn runs(spec: &LaunchSpec, provider: &str, program: &str) -> bool {
    let names_it =
        |word: &String| !word.contains(' ') && word.rsplit('/').next().is_some_and(|name| name.starts_with(program));
    provider == program || spec.agent.command.iter().any(names_it)
}

/// The agent program, and the cloud through which it reaches its model.
fn needs_of(spec: &LaunchSpec, provider: &str) -> Vec<Needs> {
    let program = match spec.agent.kind {
        Kind::Claude => CLAUDE,
        Kind::Codex => CODEX,
        Kind::Shell => return Vec::new(),
        Kind::Acp | Kind::Command => {
            let known = [("opencode", OPENCODE), ("gemini", GEMINI), ("codex", CODEX), ("claude", CLAUDE)];
            let Some((_, needs)) = known.into_iter().find(|(name, _)| runs(spec, provider, name)) else {
                return Vec::new();
            };
            needs
        }
    };
    let settings = settings_of(spec, provider);
    let uses = |switch: &str| {
        let is_on =
            |(name, value): (&String, &String)| name.ends_with(switch) && !["", "0", "false"].contains(&value.as_str());
        spec.environment.iter().any(is_on) || settings.contains(switch)
    };
    let clouds = [(uses("_USE_BEDROCK"), BEDROCK), (uses("_USE_VERTEX") || uses("_USE_VERTEXAI"), VERTEX)];
    [program].into_iter().chain(clouds.into_iter().filter_map(|(is_used, needs)| is_used.then_some(needs))).collect()
}

/// The text of the owner's settings that say where the program's model is, and which variable has its key. A lane's own
/// settings files do not count.
fn settings_of(spec: &LaunchSpec, provider: &str) -> String {
    let environment = &spec.environment;
    let read =
        |file: &str| place(file, environment).and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
    let json = |text: String, key: &str| {
        serde_json::from_str::<serde_json::Value>(&text).map_or(text.clone(), |all| all[key].to_string())
    };
    match spec.agent.kind {
        Kind::Claude => json(read("$CLAUDE_CONFIG_DIR/settings.json"), "env"),
        Kind::Codex => {
            let flags =
                OwnerFlags::read(&spec.agent.command, environment).map(|flags| flags.settings).unwrap_or_default();
            let all = read("$CODEX_HOME/config.toml") + "\n" + &flags.join("\n");
            all.lines()
                .filter(|line| ["base_url", "env_key", "env_http_headers"].iter().any(|key| line.contains(key)))
                .collect::<Vec<_>>()
                .join("\n")
        }
        Kind::Acp if runs(spec, provider, "opencode") => {
            let files = ["json", "jsonc"].map(|end| read(&format!("$XDG_CONFIG_HOME/opencode/opencode.{end}")));
            files
                .into_iter()
                .chain(environment.get("OPENCODE_CONFIG_CONTENT").cloned())
                .map(|text| json(text, "provider"))
                .collect()
        }
        _ => String::new(),
    }
}

/// OpenCode listens on a port, at which another tab could have it run commands. And it keeps its snapshots in git
/// repositories, whose config the owner's own sessions would run.
fn close_opencode(spec: &mut LaunchSpec, provider: &str) {
    if runs(spec, provider, "opencode") {
        spec.environment.insert("OPENCODE_SERVER_PASSWORD".into(), uuid::Uuid::new_v4().to_string());
        let config = spec.environment.entry("OPENCODE_CONFIG_CONTENT".into()).or_insert("{}".into());
        if let Ok(serde_json::Value::Object(mut settings)) = serde_json::from_str(config) {
            settings.insert("snapshot".into(), false.into());
            *config = serde_json::Value::Object(settings).to_string();
        }
    }
}

/// Confines the launch. `provider` is its name, and `own` has the variables that the provider's table sets.
pub fn confine(
    spec: &mut LaunchSpec,
    boundary: &Boundary,
    checkout: &Path,
    writes: Writes,
    provider: &str,
    own: &Environment,
) {
    close_opencode(spec, provider);
    if runs(spec, provider, "gemini") {
        // Its own sandbox is a container, which cannot be started from inside this one.
        spec.environment.insert("GEMINI_SANDBOX".into(), "false".into());
    }
    let (needs, settings, environment) = (needs_of(spec, provider), settings_of(spec, provider), &spec.environment);
    let words = |list: fn(&Needs) -> &'static str| needs.iter().flat_map(move |needs| list(needs).split_whitespace());
    let logins: Vec<PathBuf> = words(|needs| needs.logins).filter_map(|login| place(login, environment)).collect();
    let is_its_variable =
        |name: &str| own.contains_key(name) || words(|needs| needs.variables).any(|start| name.starts_with(start));
    let is_in_its_settings =
        |name: &str| settings.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == name);
    let keeps = |name: &str| {
        is_its_variable(name) || is_in_its_settings(name) || logins.iter().any(|login| login == Path::new(name))
    };
    let mut policy: Policy = boundary.policy(checkout, writes, &keeps);

    let (home, launch) = (&spec.home, spec.home.launch(&spec.nonce));
    policy.set(&launch.0, Access::Read);
    policy.allow_names(&launch.scratch(), Right::Any, &["reply"]);
    [home.socket(), launch.socket()].iter().for_each(|socket| policy.allow_socket(socket));

    if matches!(spec.agent.kind, Kind::Codex) {
        // Each of the user's Codex servers has its socket here, wherever it is told to listen.
        let sockets = PathBuf::from(format!("/tmp/codex-daemon-{}", nix::unistd::geteuid()));
        let _ = crate::home::private_folder(&sockets);
        policy.share_socket_folder(&sockets);
    }

    // The agent may have named its session, so that must not act as a pattern.
    let session: String =
        spec.agent.session.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' }).collect();
    for (folder, right, names) in needs.iter().flat_map(|needs| needs.names) {
        let names: Vec<String> =
            names.split_whitespace().map(|name| name.replace("SESSION", &format!("{session:-<8}"))).collect();
        place(folder, environment).iter().for_each(|folder| policy.allow_names(folder, *right, &names));
    }
    let values = environment
        .iter()
        .filter(|(name, _)| is_its_variable(name) && !name.ends_with("CONTENT"))
        .map(|(_, value)| value);
    let urls = values
        .chain([&settings])
        .flat_map(|text| text.split(['"', '\'', ' ', '\n']))
        .filter(|word| word.starts_with("http"));
    policy.allow_hosts(urls.filter_map(entry_for).chain(words(|needs| needs.hosts).map(Into::into)));
    spec.sandbox = Some(LaunchSandbox { policy, owners: Environment::clone(&boundary.environment) });
}
