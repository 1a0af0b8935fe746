//! Turns the flags in a Codex provider's `command` into settings.
//!
//! The owner writes the flags of Codex's interface, such as `-m` or `--profile`. Its server takes none of those, only
//! `-c KEY=VALUE`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use toml::{Table, Value};

use crate::{environment::Environment, providers::launcher};

#[derive(Default)]
pub struct OwnerFlags {
    /// The program, with any wrapper.
    pub program: Vec<String>,
    /// Each is a `KEY=VALUE`. A later one overrides an earlier one.
    pub settings: Vec<String>,
    /// The folders of `--add-dir`.
    pub folders: Vec<String>,
    /// The flags that only the interface takes.
    pub(super) for_interface: Vec<String>,
    /// Any other flags. They go to the server unchanged, which may refuse them.
    pub others: Vec<String>,
}

pub fn config_folder(environment: &Environment) -> PathBuf {
    let in_home = || Path::new(environment.get("HOME").map_or("/", String::as_str)).join(".codex");
    environment.get("CODEX_HOME").map_or_else(in_home, PathBuf::from)
}

impl OwnerFlags {
    /// An error says what is wrong with the command.
    pub fn read(command: &[String], environment: &Environment) -> Result<Self, String> {
        let (program, words) = launcher::split(command, "codex");
        let (mut flags, mut words) = (Self { program: program.to_vec(), ..Self::default() }, words.iter());
        while let Some(word) = words.next() {
            let (flag, attached) = flag_and_value(word);
            let mut value =
                || attached.or_else(|| words.next().map(String::as_str)).ok_or(format!("{flag} needs a value"));
            match flag {
                "-c" | "--config" => flags.settings.push(value()?.to_owned()),
                "-m" | "--model" => flags.set("model", value()?),
                "-s" | "--sandbox" => flags.set("sandbox_mode", value()?),
                "-a" | "--ask-for-approval" => flags.set("approval_policy", value()?),
                "--search" => flags.set("web_search", "live"),
                "--enable" | "--disable" => flags.set(&format!("features.{}", value()?), flag == "--enable"),
                "--dangerously-bypass-approvals-and-sandbox" | "--yolo" => {
                    flags.set("sandbox_mode", "danger-full-access");
                    flags.set("approval_policy", "never");
                }
                "-p" | "--profile" => drop(flags.settings.splice(..0, profile(value()?, environment)?)),
                "--add-dir" => flags.folders.push(value()?.to_owned()),
                "--no-alt-screen" => flags.for_interface.push(word.clone()),
                // A tab never uses Codex's shared server anyway.
                "--no-daemon" => {}
                _ => flags.others.push(word.clone()),
            }
        }
        Ok(flags)
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.settings.push(format!("{key}={}", value.into()));
    }
}

/// Separates the value from `--model=NAME`, `-m=NAME` or `-mNAME`.
fn flag_and_value(word: &str) -> (&str, Option<&str>) {
    match word.split_at_checked(2) {
        Some(("--", _)) => word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value))),
        Some((flag, value)) if flag.starts_with('-') && !value.is_empty() => {
            (flag, Some(value.trim_start_matches('=')))
        }
        _ => (word, None),
    }
}

fn profile(name: &str, environment: &Environment) -> Result<Vec<String>, String> {
    let file = config_folder(environment).join(format!("{name}.config.toml"));
    let unreadable = |why: &dyn ToString| format!("its profile {} cannot be read: {}", file.display(), why.to_string());
    let text = fs::read_to_string(&file).map_err(|error| unreadable(&error))?;
    let table: Table = text.parse().map_err(|error: toml::de::Error| unreadable(&error.message()))?;
    Ok(table.iter().flat_map(|(key, value)| settings_for(key, value)).collect())
}

/// One setting for each value in a table, since a whole table would replace nightcrew's entries in it. Codex splits a
/// key at every dot, so a table with other than plain keys stays whole.
fn settings_for(key: &str, value: &Value) -> Vec<String> {
    match value.as_table().filter(|table| table.keys().all(|name| !name.contains(['.', '=']))) {
        Some(table) => table.iter().flat_map(|(name, value)| settings_for(&format!("{key}.{name}"), value)).collect(),
        None => vec![format!("{key}={value}")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_flag_becomes_the_same_setting() {
        for written in ["-m big", "-mbig", "--model big", "--model=big", "-c model=\"big\""] {
            let command: Vec<String> = format!("npx -y @openai/codex@1 {written}").split(' ').map(Into::into).collect();
            let flags = OwnerFlags::read(&command, &Environment::new()).unwrap();
            assert_eq!((flags.program.len(), flags.settings), (3, vec!["model=\"big\"".to_owned()]), "{written}");
        }
    }
}
