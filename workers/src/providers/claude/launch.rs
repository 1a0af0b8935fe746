//! Builds Claude Code's command line and starts it. Settings are passed per launch, so the owner's files are never
//! written.

use std::{fs, io};

use serde_json::{Map, Value, json};

use super::{hook, state_files};
use crate::{
    protocol::{Access, Fact},
    providers::mcp::{MCP_NAME, MCP_SUBCOMMAND},
    tab::Tab,
};

/// With `dontAsk`, any other tool is denied and the agent carries on. A permission dialog would wait all night.
const READING_TOOLS: &str = "--allowedTools=Bash,Read,Glob,Grep,WebFetch,WebSearch,Skill,mcp__nightcrew";
const OWN_TOOLS: &str = "--allowedTools=Bash(nightcrew *),mcp__nightcrew";

/// Variables that are set when nightcrew itself runs inside Claude Code. With them, the agent would act as its child.
const INHERITED: [&str; 8] = [
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
];

/// Starts the program, and returns the session that it was told to use.
pub(super) fn start(tab: &mut Tab) -> io::Result<String> {
    tab.spec.environment.retain(|name, _| !INHERITED.contains(&name.as_str()));
    let agent = tab.spec.agent.clone();
    let [settings_file, role_file] = ["settings.json", "role.md"].map(|name| tab.folder.scratch().join(name));
    fs::write(&settings_file, settings(tab)?.to_string())?;
    fs::write(&role_file, &agent.role_text)?;

    // Claude Code refuses to resume a session that has no turn, and to start one whose file exists.
    let transcript = state_files::find_transcript(&tab.spec.environment, &agent.session);
    let resumes = transcript.as_deref().is_some_and(state_files::has_a_turn);
    let session = if resumes || transcript.is_none() { agent.session } else { uuid::Uuid::new_v4().to_string() };
    if !resumes {
        tab.record(Fact::SessionChanged { session: session.clone() });
    }

    let mut command = agent.command;
    let owner_chose_mode =
        command.iter().any(|word| word.starts_with("--permission-mode") || word == "--dangerously-skip-permissions");
    let mut add = |words: &[&str]| command.extend(words.iter().map(|word| (*word).to_owned()));
    add(&[if resumes { "--resume" } else { "--session-id" }, &session]);
    add(&["--settings", &settings_file.to_string_lossy(), "--append-system-prompt-file", &role_file.to_string_lossy()]);
    add(&["--system-prompt-snapshot", "off", "--disallowedTools=AskUserQuestion,EnterPlanMode,EnterWorktree"]);
    if !agent.has_tools {
        add(&["--tools=", "--strict-mcp-config"]);
    }
    match agent.access {
        _ if owner_chose_mode => add(&[OWN_TOOLS]),
        _ if agent.asks => add(&["--permission-mode", "default", OWN_TOOLS]),
        Access::Full => add(&["--permission-mode", "bypassPermissions"]),
        Access::OwnFolder => add(&["--permission-mode", "dontAsk", &format!("{READING_TOOLS},Edit(./**)")]),
        Access::Read => add(&["--permission-mode", "dontAsk", READING_TOOLS]),
    }
    let servers = json!({"mcpServers": {MCP_NAME: {"command": tab.spec.home.program(), "args": [MCP_SUBCOMMAND]}}});
    command.extend(agent.has_mcp.then(|| format!("--mcp-config={servers}")));
    command.extend(agent.model.map(|model| format!("--model={model}")));
    tab.spawn(&command)?;
    Ok(session)
}

fn settings(tab: &Tab) -> io::Result<Value> {
    let (program, folder) = (tab.spec.home.program(), &tab.folder.0);
    let command = shlex::try_join([&*program.to_string_lossy(), hook::SUBCOMMAND, &*folder.to_string_lossy()]);
    let relay = json!({"type": "command", "command": command.map_err(io::Error::other)?});
    let handlers = json!([{"hooks": [relay]}]);
    let hooks: Map<String, Value> = hook::EVENTS.iter().map(|event| ((*event).to_owned(), handlers.clone())).collect();
    Ok(json!({
        "hooks": hooks,
        "statusLine": relay,
    "disableAllHooks": false,
        "crossSessionInbound": "accept",
        "skipDangerousModePermissionPrompt": tab.spec.agent.access == Access::Full,
    }))
}
