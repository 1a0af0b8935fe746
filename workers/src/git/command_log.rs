//! Reads git's own log of the commands that ran for a lane, which `GIT_TRACE2` switches on.

use std::path::{Path, PathBuf};

use super::lane_records::git_folder_of;

/// The value of `GIT_TRACE2` for what runs in this lane.
pub fn command_log_of(lane: &Path) -> PathBuf {
    git_folder_of(lane).join("nightcrew-commands.log")
}

pub(super) struct LoggedCommand<'a> {
    pub verb: &'a str,
    pub arguments: Vec<&'a str>,
    /// The top of the checkout that it ran in.
    pub folder: &'a Path,
}

/// Commands that ran in no checkout are left out.
pub(super) fn commands_in(log: &str) -> Vec<LoggedCommand<'_>> {
    let (mut commands, mut started) = (Vec::new(), Vec::new());
    for line in log.lines() {
        if let Some((_, command)) = line.split_once(" start ") {
            // The commands of a pipeline run at once, so several may start before the first names its folder.
            started.push(command);
        } else if let Some((_, folder)) = line.split_once(" worktree ")
            && let Some(command) = started.pop()
        {
            let mut words = words_of(command).into_iter().skip(1);
            let mut verb = words.next();
            while let Some(option) = verb.filter(|word| word.starts_with('-')) {
                verb = words.nth(usize::from(["-C", "-c"].contains(&option)));
            }
            commands.extend(verb.map(|verb| LoggedCommand {
                verb,
                arguments: words.collect(),
                folder: Path::new(folder.trim_matches('\'')),
            }));
        }
    }
    commands
}

/// Git puts a word that has a space in single quotes.
fn words_of(mut command: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while !command.is_empty() {
        let quoted =
            command.strip_prefix('\'').map(|rest| rest.split_once("' ").unwrap_or((rest.trim_end_matches('\''), "")));
        let (word, rest) = quoted.or_else(|| command.split_once(' ')).unwrap_or((command, ""));
        words.push(word);
        command = rest;
    }
    words
}
