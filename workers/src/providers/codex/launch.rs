//! Builds the command lines of Codex's server and interface. Settings are passed per launch, so the owner's files are
//! never written.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::owner_flags::OwnerFlags;
use crate::{
    environment::Environment,
    providers::mcp::{MCP_NAME, MCP_SUBCOMMAND, mcp_variables},
    tab::Tab,
};

/// Codex's time limit for an MCP call. It is long, because a landing or a shell's command has its own deadline.
const TOOL_SECONDS: u32 = 24 * 60 * 60;

/// The path at which the server is told to listen. Codex makes it a symbolic link to a socket with a short path.
pub(super) fn socket(tab: &Tab) -> PathBuf {
    tab.sandbox.as_ref().map_or(tab.folder.scratch(), |sandbox| sandbox.temporary_folder()).join("codex.sock")
}

pub(super) fn server(tab: &Tab, owners: &OwnerFlags) -> Vec<String> {
    let agent = &tab.spec.agent;
    let mut settings = vec![
        ("approval_policy".to_owned(), json!(if agent.asks { "on-request" } else { "never" })),
        // A login shell would reset PATH, and lose nightcrew from it.
        ("allow_login_shell".to_owned(), json!(false)),
        // Without a network, Codex would wait for ever and never end its turn.
        ("features.unbounded_connection_retries".to_owned(), json!(false)),
        // With a goal, Codex starts turns by itself.
        ("features.goals".to_owned(), json!(false)),
    ];
    settings.extend(agent.model.iter().map(|model| ("model".to_owned(), json!(model))));
    let without_tools = [("features.shell_tool", json!(false)), ("web_search", json!("disabled"))];
    settings.extend(without_tools.map(|(key, value)| (key.to_owned(), value)).into_iter().filter(|_| !agent.has_tools));
    let mcp = [
        ("command", json!(tab.spec.home.program())),
        ("args", json!([MCP_SUBCOMMAND])),
        ("env_vars", mcp_variables(tab).map(|(name, _)| json!(name)).collect()),
        ("default_tools_approval_mode", json!("approve")),
        ("tool_timeout_sec", json!(TOOL_SECONDS)),
        ("required", json!(true)),
    ];
    settings.extend(
        mcp.map(|(key, value)| (format!("mcp_servers.{MCP_NAME}.{key}"), value)).into_iter().filter(|_| agent.has_mcp),
    );
    let own = ["app-server".to_owned(), "--listen".to_owned(), format!("unix://{}", socket(tab).display())];
    let settings: Vec<String> = settings.iter().flat_map(|(key, value)| setting(key, value)).collect();
    // The owner's settings come last, and so win.
    [&owners.program[..], &own, &settings, &as_flags(&owners.settings), &owners.others].concat()
}

pub(super) fn interface(owners: &OwnerFlags, socket: &Path, thread: &str) -> Vec<String> {
    let own = ["resume".to_owned(), "--remote".to_owned(), format!("unix://{}", socket.display())];
    // The thread has its permissions already, and the interface must not ask for others.
    let is_permission = |setting: &&String| {
        ["sandbox_", "approval", "permissions", "default_permissions"].iter().any(|key| setting.starts_with(key))
    };
    let settings = as_flags(owners.settings.iter().filter(|setting| !is_permission(setting)));
    let no_update = setting("check_for_update_on_startup", &json!(false));
    [&owners.program[..], &own, &settings, &no_update, &owners.for_interface, &[thread.to_owned()]].concat()
}

/// After a commit, git may pack the repository in the background. The sandbox kills that when the command ends, which
/// would leave its locks in the owner's repository.
pub(super) fn switch_off_git_upkeep(environment: &mut Environment) {
    let settings = environment.entry("GIT_CONFIG_PARAMETERS".into()).or_default();
    *settings = format!("{settings} 'gc.auto=0' 'maintenance.auto=false'").trim_start().to_owned();
}

fn as_flags<'a>(settings: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting.clone()]).collect()
}

/// A `-c` flag, whose value is TOML. JSON's text, numbers and lists are valid TOML once the DEL character is escaped.
fn setting(key: &str, value: &Value) -> [String; 2] {
    ["-c".to_owned(), format!("{key}={value}").replace('\x7f', "\\u007f")]
}
