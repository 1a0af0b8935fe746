//! Builds Claude Code's command line and starts it. Settings are passed per launch, so the owner's files are never
//! written.

use std::{fs, io};

use serde_json::{Map, Value, json};

use super::{
    hook,
    owner_settings::{self, Rule},
    state_files,
};
use crate::{
    protocol::{Access, Fact},
    providers::mcp::{MCP_NAME, MCP_SUBCOMMAND},
    tab::Tab,
};

/// With `dontAsk`, any other tool is denied and the agent carries on. A permission dialog would wait all night.
const READING_TOOLS: &str = "--allowedTools=Bash,Read,Glob,Grep,WebFetch,WebSearch,Skill,mcp__nightcrew";
const OWN_TOOLS: &str = "--allowedTools=Bash(nightcrew *),mcp__nightcrew";
/// These open a dialog, leave the lane, or let the agent start a later turn by itself.
const BARRED_TOOLS: &str =
    "--disallowedTools=AskUserQuestion,EnterPlanMode,EnterWorktree,ScheduleWakeup,CronCreate,RemoteTrigger";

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

fn owner_chose_mode(command: &[String]) -> bool {
    command.iter().any(|word| word.starts_with("--permission-mode") || word == "--dangerously-skip-permissions")
}

/// The owner's `ask` rules that `dontAsk` would turn into the denial of something that every task needs.
pub(super) fn asking_rules(tab: &Tab) -> Vec<Rule> {
    let agent = &tab.spec.agent;
    if agent.access != Access::OwnFolder || agent.asks || agent.is_sealed || owner_chose_mode(&agent.command) {
        return Vec::new();
    }
    let settings = owner_settings::read(&agent.command, &tab.spec.environment, &tab.spec.folder);
    Rule::listed(&settings, "ask").into_iter().filter(Rule::covers_needed_work).collect()
}

/// Starts the program, and returns the session that it was told to use.
pub(super) fn start(tab: &mut Tab, has_asking_rules: bool) -> io::Result<String> {
    tab.spec.environment.retain(|name, _| !INHERITED.contains(&name.as_str()));
    let agent = tab.spec.agent.clone();
    let [settings_file, role_file] = ["settings.json", "role.md"].map(|name| tab.folder.scratch().join(name));
    // Claude Code takes only the last of each of these two flags, so nightcrew's files include the owner's.
    let mut all_settings = owner_settings::from_flag(&agent.command, &tab.spec.folder)?;
    owner_settings::merge(&mut all_settings, settings(tab)?);
    if !owner_chose_mode(&agent.command) {
        // Otherwise Claude Code opens a dialog to offer auto mode to an owner whose `defaultMode` is another.
        owner_settings::merge(&mut all_settings, json!({"permissions": {"disableAutoMode": "disable"}}));
    }
    if tab.sandbox.is_some() {
        // Claude Code's own sandbox runs no command inside nightcrew's.
        owner_settings::merge(&mut all_settings, json!({"sandbox": {"enabled": false}}));
    }
    fs::write(&settings_file, all_settings.to_string())?;
    let owners_text = match owner_settings::flag_value(&agent.command, "--append-system-prompt-file") {
        Some(file) => owner_settings::read_named(&tab.spec.folder, file)? + "\n\n",
        None => String::new(),
    };
    fs::write(&role_file, owners_text + &agent.role_text)?;

    // Claude Code refuses to resume a session that has no turn, and to start one whose file exists.
    let transcript = state_files::find_transcript(&tab.spec.environment, &agent.session);
    let resumes = transcript.as_deref().is_some_and(state_files::has_a_turn);
    let session = if resumes || transcript.is_none() { agent.session } else { uuid::Uuid::new_v4().to_string() };
    if !resumes {
        tab.record(Fact::SessionChanged { session: session.clone() });
    }

    let mut command = agent.command;
    let owner_chose_mode = owner_chose_mode(&command);
    let mode = if has_asking_rules { "default" } else { "dontAsk" };
    let mut add = |words: &[&str]| command.extend(words.iter().map(|word| (*word).to_owned()));
    add(&[if resumes { "--resume" } else { "--session-id" }, &session]);
    add(&["--settings", &settings_file.to_string_lossy(), "--append-system-prompt-file", &role_file.to_string_lossy()]);
    add(&["--system-prompt-snapshot", "off", BARRED_TOOLS]);
    if !agent.has_tools {
        add(&["--tools=", "--strict-mcp-config"]);
    }
    match agent.access {
        _ if owner_chose_mode => add(&[OWN_TOOLS]),
        _ if agent.asks => add(&["--permission-mode", "default", OWN_TOOLS]),
        Access::Full => add(&["--permission-mode", "bypassPermissions"]),
        Access::OwnFolder => add(&["--permission-mode", mode, &format!("{READING_TOOLS},Edit(./**)")]),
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
        // Only the host starts turns, and it has to hear of a failed request. These outrank the owner's settings.
        "autoContinueAtUsageLimit": false,
        "env": {
            "CLAUDE_CODE_DISABLE_CRON": "1",
            "CLAUDE_CODE_RESUME_INTERRUPTED_TURN": "0",
            "CLAUDE_CODE_RETRY_WATCHDOG": "0",
            "DISABLE_AUTOUPDATER": "1",
        },
        "crossSessionInbound": "accept",
        "skipDangerousModePermissionPrompt": tab.spec.agent.access == Access::Full,
    }))
}
