//! The owner's settings of Claude Code, from its files and from the flags in the provider's `command`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::state_files;
use crate::{environment::Environment, providers::linked_worktree::main_checkout};

/// Commands without which no task can be finished.
const NEEDED_COMMANDS: [&str; 3] = ["git add -A", "git commit -m message", "nightcrew report done"];
const NEEDED_TOOLS: [&str; 6] = ["Bash", "Read", "Edit", "Write", "mcp__nightcrew", "mcp__nightcrew__*"];

/// The value that the command gives a flag. As in Claude Code, the last one counts.
pub(super) fn flag_value<'a>(command: &'a [String], flag: &str) -> Option<&'a str> {
    let value_at = |(place, word): (usize, &'a String)| match word.strip_prefix(flag)? {
        "" => command.get(place + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    };
    command.iter().enumerate().rev().find_map(value_at)
}

/// Reads a file that a flag names. An error names the file.
pub(super) fn read_named(folder: &Path, file: &str) -> io::Result<String> {
    fs::read_to_string(folder.join(file)).map_err(|error| io::Error::other(format!("{file}: {error}")))
}

/// What the command gives to `--settings`, as JSON or as a file.
pub fn from_flag(command: &[String], folder: &Path) -> io::Result<Value> {
    let Some(given) = flag_value(command, "--settings") else { return Ok(Value::Null) };
    let text = if given.trim_start().starts_with('{') { given.to_owned() } else { read_named(folder, given)? };
    serde_json::from_str(&text).map_err(|error| io::Error::other(format!("its --settings are no JSON: {error}")))
}

/// Adds `more` to `settings` as Claude Code would: objects are merged, lists are joined, and the rest is replaced.
pub(super) fn merge(settings: &mut Value, more: Value) {
    match (settings, more) {
        (Value::Object(known), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(known.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(known), Value::Array(more)) => known.extend(more),
        (_, Value::Null) => {}
        (known, value) => *known = value,
    }
}

/// Each of the owner's settings files that exists, weakest first, with what it holds.
pub fn files(environment: &Environment, checkout: &Path) -> Vec<(PathBuf, serde_json::Result<Value>)> {
    let files: [Option<PathBuf>; 3] = [
        state_files::config_folder(environment).map(|folder| folder.join("settings.json")),
        Some(checkout.join(".claude/settings.json")),
        Some(main_checkout(checkout).join(".claude/settings.local.json")),
    ];
    let parse = |file: PathBuf| {
        let text = fs::read_to_string(&file).ok().filter(|text| !text.trim().is_empty())?;
        Some((file, serde_json::from_str(text.trim_start_matches('\u{feff}'))))
    };
    files.into_iter().flatten().filter_map(parse).collect()
}

/// The owner's settings for an agent in `checkout`. A file that is missing or broken adds nothing.
pub fn read(command: &[String], environment: &Environment, checkout: &Path) -> Value {
    let in_files = files(environment, checkout).into_iter().filter_map(|(_, settings)| settings.ok());
    let mut settings = Value::Null;
    in_files.chain(from_flag(command, checkout)).for_each(|more| merge(&mut settings, more));
    settings
}

/// A permission rule, such as `Bash(git commit:*)`.
pub struct Rule(pub String);

impl Rule {
    /// The rules in one list of the settings: `ask` or `deny`.
    pub fn listed(settings: &Value, list: &str) -> Vec<Self> {
        let rules = settings["permissions"][list].as_array().into_iter().flatten();
        rules.filter_map(Value::as_str).map(|rule| Self(rule.to_owned())).collect()
    }

    /// The rule's tool, and its pattern unless that matches everything.
    fn parts(&self) -> (&str, Option<&str>) {
        let (tool, pattern) = self.0.strip_suffix(')').and_then(|rule| rule.split_once('(')).unwrap_or((&self.0, "*"));
        (tool, Some(pattern).filter(|pattern| !["*", "**", "./**", "**/*", "./**/*", "/**"].contains(pattern)))
    }

    /// Whether it applies to something that every Worker has to do.
    pub fn covers_needed_work(&self) -> bool {
        match self.parts() {
            ("Bash", Some(pattern)) => {
                pattern.contains('*') && NEEDED_COMMANDS.iter().any(|command| begins_like(command, pattern))
            }
            (tool, pattern) => pattern.is_none() && NEEDED_TOOLS.contains(&tool),
        }
    }

    /// Whether it may apply to a call. The pattern is tried at each word, since a command can have several parts.
    pub(super) fn covers(&self, tool: &str, command: &str) -> bool {
        let (named, pattern) = self.parts();
        let is_tool = tool.starts_with(named.trim_end_matches('*')) || (named == "Edit" && tool == "Write");
        let mut starts = command.match_indices([' ', '\n', ';', '&', '|', '(']).map(|(place, _)| place + 1).chain([0]);
        is_tool && pattern.is_none_or(|pattern| starts.any(|start| begins_like(&command[start..], pattern)))
    }
}

/// Whether the command begins with something that the pattern matches. A `*` stands for any text.
fn begins_like(command: &str, pattern: &str) -> bool {
    let mut pieces = pattern.trim_end_matches(":*").split('*');
    let rest = pieces.next().and_then(|first| command.strip_prefix(first));
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_that_every_worker_meets_covers_needed_work() {
        let covers = |rule: &str| Rule(rule.into()).covers_needed_work();
        for rule in ["Bash", "Bash(*)", "Bash(git:*)", "Bash(git commit *)", "Bash(git add*)", "Edit", "Edit(./**)"] {
            assert!(covers(rule), "{rule}");
        }
        for rule in
            ["Bash(git push:*)", "Bash(git commit --amend:*)", "Bash(dd *)", "Bash(git)", "Edit(.env)", "WebFetch"]
        {
            assert!(!covers(rule), "{rule}");
        }
    }
}
