//! The `[ntfy]` table. It counts only in the owner's own file, and never enters a Team's settings, which agents can see
//! changes of.

use std::{fs, io::Write, path::Path};

use nightcrew_actors::ntfy::Settings;
use nightcrew_core::api::Code;
use serde::Deserialize;

use super::document::Document;
use crate::error::{Result, io_failure};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct NtfyTable {
    url: Option<String>,
    token_command: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithNtfy {
    ntfy: NtfyTable,
}

pub fn read(owners_file: &Path) -> Result<Option<Settings>> {
    if owners_file.exists() { settings_in(&Document::read(owners_file)?) } else { Ok(None) }
}

/// A blank `url` switches ntfy off.
pub(super) fn settings_in(document: &Document) -> Result<Option<Settings>> {
    let NtfyTable { url, token_command } = document.parse::<WithNtfy>()?.ntfy;
    let fix =
        "Write it like url = \"https://ntfy.sh/TOPIC\". `nightcrew ntfy setup` makes a topic that no one can guess.";
    // The line is not quoted, since it holds the topic, and this text can become a notice that agents see.
    let refuse = |problem: &str| Code::BadFile.because(format!("{}: url under [ntfy] {problem}.", document.name), fix);
    let token_command = token_command.filter(|command| !command.trim().is_empty());
    match url {
        None if token_command.is_some() => Err(refuse("is missing")),
        Some(url) if !url.trim().is_empty() => {
            Ok(Some(Settings { topic: url.parse().map_err(refuse)?, token_command }))
        }
        _ => Ok(None),
    }
}

pub(super) fn keys_in(document: &Document) -> Result<Vec<String>> {
    let NtfyTable { url, token_command } = document.parse::<WithNtfy>()?.ntfy;
    let keys = [url.map(|_| "ntfy.url"), token_command.map(|_| "ntfy.token_command")];
    Ok(keys.into_iter().flatten().map(Into::into).collect())
}

/// Adds the table to the owner's file, or puts the new settings in place of `old`. The rest of the file stays as it is.
pub fn write(owners_file: &Path, old: Option<&Settings>, new: &Settings) -> Result<()> {
    let failed = || io_failure(format!("{} cannot be written", owners_file.display()));
    let before = if owners_file.exists() { fs::read_to_string(owners_file).map_err(failed())? } else { String::new() };
    let mut table = format!("[ntfy]\nurl = \"{}\"\n", new.topic);
    table.extend(
        new.token_command.iter().map(|command| format!("token_command = {}\n", toml::Value::from(command.as_str()))),
    );
    let after = match old {
        Some(old) => changed(&before, old, new),
        None => {
            let gap = if before.is_empty() { "" } else { "\n" };
            let added = format!("{gap}# Whoever can read this topic can answer your notices.\n{table}");
            before.clone() + &if before.contains("\r\n") { added.replace('\n', "\r\n") } else { added }
        }
    };
    let draft = Document { name: String::new(), text: after.trim_start_matches('\u{feff}').to_owned() };
    if settings_in(&draft).ok().flatten().as_ref() != Some(new) {
        let reason = format!("{} has an [ntfy] table that cannot be changed safely.", owners_file.display());
        return Err(Code::BadFile.because(reason, format!("Take it out and run this again, or make it read:\n{table}")));
    }
    // A link, as a tool for dotfiles makes, stays one.
    let target = owners_file.canonicalize().unwrap_or(owners_file.to_owned());
    let folder = target.parent().unwrap_or(Path::new("/"));
    let mut file =
        fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder)).map_err(failed())?;
    file.write_all(after.as_bytes()).and_then(|()| Ok(file.persist(&target).map(drop)?)).map_err(failed())
}

/// A new `token_command` goes on the line after the topic's, which is in the same table.
fn changed(before: &str, old: &Settings, new: &Settings) -> String {
    let (topic, command) =
        (old.topic.to_string(), new.token_command.as_deref().filter(|_| old.token_command != new.token_command));
    let mut is_in_the_table = false;
    let line = |line: &str| {
        let (start, end) =
            (line.trim_start_matches(['\u{feff}', ' ', '\t']), if before.contains("\r\n") { "\r\n" } else { "\n" });
        if start.starts_with('[') {
            is_in_the_table = start.starts_with("[ntfy]");
        }
        let renamed = line.replace(&topic, &new.topic.to_string());
        match command.filter(|_| is_in_the_table) {
            Some(_) if start.starts_with("token_command") => String::new(),
            Some(command) if start.starts_with("url") => {
                format!("{}{end}token_command = {}{end}", renamed.trim_end(), toml::Value::from(command))
            }
            _ => renamed,
        }
    };
    before.split_inclusive('\n').map(line).collect()
}
