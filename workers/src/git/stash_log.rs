//! Reads what was done to the stash in a lane from git's own log of commands, which `GIT_TRACE2` switches on.

use std::path::{Path, PathBuf};

use super::lane_records::git_folder_of;

/// The value of `GIT_TRACE2` for what runs in this lane.
pub fn command_log_of(lane: &Path) -> PathBuf {
    git_folder_of(lane).join("nightcrew-commands.log")
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct StashUse {
    /// Entries that were made. A `git stash` with nothing to save makes none.
    pub made: usize,
    /// Commands that remove one entry.
    pub removals: usize,
    pub has_cleared: bool,
    /// The newest entry was applied or shown.
    pub has_read_the_top: bool,
    /// Some command has named an entry.
    pub has_named_one: bool,
}

impl StashUse {
    /// Commands in other folders do not count, since tests run git in repositories of their own.
    pub fn read(log: &str, lane: &Path) -> Self {
        let (mut used, mut started, mut is_saving) = (Self::default(), Vec::new(), false);
        for line in log.lines() {
            if let Some((_, command)) = line.split_once(" start ") {
                // The commands of a pipeline run at once, so several may start before the first names its folder.
                started.push(command);
            } else if let Some((_, folder)) = line.split_once(" worktree ")
                && let Some(command) = started.pop().filter(|_| Path::new(folder.trim_matches('\'')) == lane)
            {
                used.add(command, &mut is_saving);
            }
        }
        used
    }

    fn add(&mut self, command: &str, is_saving: &mut bool) {
        let mut words = command.split(' ').skip(1);
        let mut verb = words.next();
        while let Some(option) = verb.filter(|word| word.starts_with('-')) {
            verb = words.nth(usize::from(["-C", "-c"].contains(&option)));
        }
        let rest: Vec<&str> = words.map(|word| word.trim_matches('\'')).collect();
        let is_an_entry = |word: &&str| word.trim_start_matches("refs/").split(['@', '^', ':']).next() == Some("stash");
        match (verb, rest.first().copied()) {
            (Some("stash"), Some("pop" | "drop" | "branch")) => self.removals += 1,
            (Some("stash"), Some("clear")) => self.has_cleared = true,
            (Some("stash"), Some("store")) => self.made += 1,
            (Some("stash"), Some("apply" | "show")) => {
                self.has_read_the_top = true;
                self.has_named_one |=
                    rest[1..].iter().any(|word| !word.starts_with('-') && !["0", "stash@{0}"].contains(word));
            }
            (Some("stash"), Some("list" | "create")) => *is_saving = false,
            (Some("stash"), _) => *is_saving = true,
            // Git runs this itself when there is something to save.
            (Some("update-index"), Some("--ignore-skip-worktree-entries")) => {
                self.made += usize::from(std::mem::take(is_saving))
            }
            (Some("checkout" | "restore" | "cherry-pick" | "merge" | "diff" | "show"), _) => {
                self.has_named_one |=
                    rest.iter().map(|word| word.trim_start_matches("--source=")).any(|word| is_an_entry(&word));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_commands_of_a_pipeline_count_when_their_lines_interleave() {
        let log = "t start git stash show -p\nt start git apply\nt worktree /lane\nt worktree /lane\n";
        assert!(StashUse::read(log, Path::new("/lane")).has_read_the_top);
    }
}
