//! Derives the MCP tools from the command line's definition, and turns a tool call into a command's arguments.
//!
//! A tool has its command's name, description and parameters. It is listed only for roles that may make its request.

use clap::{Arg, ArgAction, Command};
use nightcrew_core::{api::RequestKind, is_offered, state::Role};
use serde_json::{Map, Value, json};

/// Commands whose name differs from their request's. A command that is not listed here and has no request of its own
/// name gets no tool: it needs a terminal, or does not use the daemon.
const REQUESTS: [(&str, RequestKind); 13] = [
    ("go_check", RequestKind::GoList),
    ("next_on", RequestKind::NextSwitch),
    ("next_off", RequestKind::NextSwitch),
    ("blueprint_enable", RequestKind::BlueprintSwitch),
    ("blueprint_disable", RequestKind::BlueprintSwitch),
    ("map_create", RequestKind::MapDraw),
    ("map_refresh", RequestKind::MapDraw),
    ("map_show", RequestKind::Status),
    ("tab_read", RequestKind::TabShow),
    ("shell_serve", RequestKind::ShellRun),
    ("cron_enable", RequestKind::CronSwitch),
    ("cron_disable", RequestKind::CronSwitch),
    ("cron_next", RequestKind::CronAdd),
];
/// Commands that not even the owner's own assistant gets: it could lock itself out, or learn a way in.
const OWNERS_OWN: [&str; 3] = ["daemon", "web", "ntfy"];
/// Flags that no tool has: `follow` never returns, `html` writes a file, and `detach` is always on.
const OMITTED_FLAGS: [&str; 3] = ["follow", "detach", "html"];
/// The tools that can ask for confirmation, and so have the parameter `yes`.
const TAKE_YES: [&str; 7] =
    ["peer_remove", "pool_remove", "run", "tab_close", "lane_clean", "team_close", "workspace_close"];
/// Arguments that can be given as `-` and read from stdin. That is how a text too long for an argument is passed.
const STDIN_ARGUMENTS: [&str; 14] = [
    "setup",
    "description",
    "goal",
    "text",
    "summary",
    "brief",
    "note",
    "reason",
    "evidence",
    "command",
    "overriding",
    "test",
    "guidance",
    "run",
];
const LONG_TEXT: usize = 32 << 10;

pub struct CommandTool {
    pub name: String,
    pub about: String,
    words: Vec<String>,
    arguments: Vec<Arg>,
}

pub struct Invocation {
    pub arguments: Vec<String>,
    pub stdin: String,
}

/// The tools for `role`, where `None` is the owner.
pub fn catalogue(mut cli: Command, role: Option<Role>) -> Vec<CommandTool> {
    cli.build();
    let (mut tools, mut open): (Vec<CommandTool>, Vec<(Vec<String>, &Command)>) =
        (Vec::new(), vec![(Vec::new(), &cli)]);
    while let Some((words, command)) = open.pop() {
        open.extend(
            command.get_subcommands().map(|inner| ([&words[..], &[inner.get_name().to_owned()]].concat(), inner)),
        );
        let name = words.join("_");
        let request =
            REQUESTS.iter().find(|(tool, _)| *tool == name).map(|(_, request)| *request).or(name.parse().ok());
        if request.is_some_and(|request| is_offered(role, request))
            && !command.has_subcommands()
            && !OWNERS_OWN.contains(&words[0].as_str())
            && name != "peer_serve"
        {
            let is_wanted = |argument: &&Arg| match argument.get_id().as_str() {
                "team" => role.is_none(),
                "yes" => TAKE_YES.contains(&name.as_str()),
                id => {
                    !argument.is_hide_set() && !argument.is_global_set() && id != "help" && !OMITTED_FLAGS.contains(&id)
                }
            };
            let arguments = command.get_arguments().filter(is_wanted).cloned().collect();
            tools.push(CommandTool {
                about: match name.as_str() {
                    "run" => "Make a Team for a goal, and return at once".into(),
                    _ => command.get_about().map(ToString::to_string).unwrap_or_default(),
                },
                name,
                words,
                arguments,
            });
        }
    }
    tools.reverse();
    tools
}

fn is_list(argument: &Arg) -> bool {
    matches!(argument.get_action(), ArgAction::Append)
}

impl CommandTool {
    /// An agent in a sandbox has no file to name, so it passes the plan itself.
    fn is_plan(&self, argument: &Arg) -> bool {
        matches!(self.name.as_str(), "plan_import" | "blueprint_add") && argument.get_id() == "file"
    }

    fn key(&self, argument: &Arg) -> String {
        if self.is_plan(argument) {
            "toml".into()
        } else {
            argument.get_long().unwrap_or(argument.get_id().as_str()).replace('-', "_")
        }
    }

    pub fn schema(&self) -> Map<String, Value> {
        let property = |argument: &Arg| {
            let choices: Vec<String> =
                argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
            let mut schema = match argument.get_value_names().and_then(<[_]>::first).map(|name| name.as_str()) {
                _ if !argument.get_action().takes_values() || choices == ["true", "false"] => {
                    json!({"type": "boolean"})
                }
                _ if is_list(argument) => json!({"type": "array", "items": {"type": "string"}}),
                _ if !choices.is_empty() => json!({"type": "string", "enum": choices}),
                Some("N" | "SEQ") if argument.get_id() != "tokens" => json!({"type": "integer"}),
                _ => json!({"type": "string"}),
            };
            let help = if self.is_plan(argument) {
                Some("The text of a plan file".to_owned())
            } else {
                argument.get_help().map(ToString::to_string)
            };
            help.into_iter().for_each(|help| schema["description"] = help.into());
            (self.key(argument), schema)
        };
        let required =
            self.arguments.iter().filter(|argument| argument.is_required_set()).map(|argument| self.key(argument));
        let properties: Map<String, Value> = self.arguments.iter().map(property).collect();
        Map::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), properties.into()),
            ("required".into(), required.collect()),
        ])
    }

    /// Values go after `=` or `--`, so that none can pass for a flag.
    pub fn invocation(&self, mut given: Map<String, Value>) -> Result<Invocation, String> {
        let (mut flags, mut positional, mut stdin) = (self.words.clone(), Vec::new(), None);
        flags.extend((self.name == "run").then(|| "--detach".to_owned()));
        for argument in &self.arguments {
            let key = self.key(argument);
            let mut values = match given.remove(&key) {
                None | Some(Value::Null) if argument.is_required_set() => {
                    return Err(format!("The parameter {key} is missing."));
                }
                None | Some(Value::Null) => continue,
                Some(Value::Array(items)) if is_list(argument) => {
                    items.iter().map(|item| text(&key, item)).collect::<Result<_, _>>()?
                }
                Some(value) => vec![text(&key, &value)?],
            };
            let takes_stdin = self.is_plan(argument) || STDIN_ARGUMENTS.contains(&argument.get_id().as_str());
            if let [value] = &mut values[..]
                && takes_stdin
                && (self.is_plan(argument) || value == "-" || value.len() > LONG_TEXT || value.contains('\0'))
                && stdin.replace(std::mem::replace(value, "-".into())).is_some()
            {
                return Err(format!("Only one text of a call can be over {LONG_TEXT} bytes."));
            }
            match argument.get_long().map(|long| format!("--{long}")) {
                None => positional.extend(values),
                Some(flag) if !argument.get_action().takes_values() => {
                    flags.extend((values == ["true"]).then_some(flag))
                }
                Some(flag) if values.is_empty() => flags.push(flag),
                Some(flag) => match argument.get_num_args().map(|range| range.min_values()) {
                    Some(count @ 2..) if values.len() != count => {
                        return Err(format!("The parameter {key} takes {count} values."));
                    }
                    Some(2..) => flags.extend([flag].into_iter().chain(values)),
                    _ => flags.extend(values.iter().map(|value| format!("{flag}={value}"))),
                },
            }
        }
        if let Some(unknown) = given.keys().next() {
            let known: Vec<String> = self.arguments.iter().map(|argument| self.key(argument)).collect();
            return Err(format!("{} has no parameter {unknown:.80}. It has: {}.", self.name, known.join(", ")));
        }
        Ok(Invocation { arguments: [flags, vec!["--".into()], positional].concat(), stdin: stdin.unwrap_or_default() })
    }
}

fn text(key: &str, value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        _ => Err(format!("The parameter {key} takes text, a number or a boolean.")),
    }
}
