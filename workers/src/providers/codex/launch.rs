//! Builds the command lines of Codex's server and interface. Settings are passed per launch, so the owner's files are
//! never written.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::{
    protocol::Access,
    providers::mcp::{MCP_NAME, MCP_SUBCOMMAND, mcp_variables},
    tab::Tab,
};

/// Codex's time limit for an MCP call. It is long, because a landing or a shell's command has its own deadline.
const TOOL_SECONDS: u32 = 24 * 60 * 60;

/// The path at which the server is told to listen. Codex makes it a symbolic link to a socket with a short path.
pub(super) fn socket(tab: &Tab) -> PathBuf {
    tab.folder.scratch().join("codex.sock")
}

pub(super) fn server(tab: &Tab) -> Vec<String> {
    let agent = &tab.spec.agent;
    let sandbox = match agent.access {
        Access::Read => "read-only",
        Access::OwnFolder => "workspace-write",
        Access::Full => "danger-full-access",
    };
    // The sandbox is set on the server. Setting it on the thread would make Codex mark the repository as trusted in its
    // config.
    let mut settings = vec![
        ("sandbox_mode".to_owned(), json!(sandbox)),
        ("sandbox_workspace_write.writable_roots".to_owned(), json!(commit_folders(&tab.spec.folder))),
        ("approval_policy".to_owned(), json!(if agent.asks { "on-request" } else { "never" })),
        ("developer_instructions".to_owned(), json!(agent.role_text)),
        // A login shell would reset PATH, and lose nightcrew from it.
        ("allow_login_shell".to_owned(), json!(false)),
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
    let (program, owners) = split(&agent.command);
    // The owner's settings come last, and so win.
    [program, &own, &settings.iter().flat_map(|(key, value)| setting(key, value)).collect::<Vec<_>>(), owners].concat()
}

pub(super) fn interface(tab: &Tab, socket: &Path, thread: &str) -> Vec<String> {
    let (program, owners) = split(&tab.spec.agent.command);
    let own = ["resume".to_owned(), "--remote".to_owned(), format!("unix://{}", socket.display())];
    [program, &own, &setting("check_for_update_on_startup", &json!(false)), owners, &[thread.to_owned()]].concat()
}

/// Splits the command into the program, with any wrapper, and the flags that the owner gave it.
fn split(command: &[String]) -> (&[String], &[String]) {
    command.split_at(command.iter().position(|word| word.starts_with('-')).unwrap_or(command.len()))
}

/// A `-c` flag, whose value is TOML. JSON's text, numbers and lists are valid TOML once the DEL character is escaped.
fn setting(key: &str, value: &Value) -> [String; 2] {
    ["-c".to_owned(), format!("{key}={value}").replace('\x7f', "\\u007f")]
}

/// The folders outside a linked worktree that a commit writes to. The repository's config and hooks are not among them.
fn commit_folders(lane: &Path) -> Vec<PathBuf> {
    let pointer = |file: PathBuf, label: &str| {
        let target = fs::read_to_string(&file).ok()?;
        file.parent()?.join(target.strip_prefix(label)?.trim_end_matches('\n')).canonicalize().ok()
    };
    let Some(own) = pointer(lane.join(".git"), "gitdir: ") else {
        // In the main checkout the index and its lock lie directly in `.git`, so all of that must be writable.
        return Vec::from_iter(Some(lane.join(".git")).filter(|folder| folder.is_dir()));
    };
    let shared = pointer(own.join("commondir"), "").into_iter();
    let shared = shared.flat_map(|shared| ["objects", "refs", "logs", "reftable", "lfs"].map(|name| shared.join(name)));
    shared.chain([own]).filter(|folder| folder.is_dir()).collect()
}
