//! Reads what was done to the stash in a lane from its log of commands.

use std::path::Path;

use super::command_log::{LoggedCommand, commands_in};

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
        let (mut used, mut is_saving) = (Self::default(), false);
        commands_in(log)
            .into_iter()
            .filter(|command| command.folder == lane)
            .for_each(|command| used.add(command, &mut is_saving));
        used
    }

    fn add(&mut self, LoggedCommand { verb, arguments: rest, .. }: LoggedCommand<'_>, is_saving: &mut bool) {
        let is_an_entry = |word: &&str| word.trim_start_matches("refs/").split(['@', '^', ':']).next() == Some("stash");
        match (verb, rest.first().copied()) {
            ("stash", Some("pop" | "drop" | "branch")) => self.removals += 1,
            ("stash", Some("clear")) => self.has_cleared = true,
            ("stash", Some("store")) => self.made += 1,
            ("stash", Some("apply" | "show")) => {
                self.has_read_the_top = true;
                self.has_named_one |=
                    rest[1..].iter().any(|word| !word.starts_with('-') && !["0", "stash@{0}"].contains(word));
            }
            ("stash", Some("list" | "create")) => *is_saving = false,
            ("stash", _) => *is_saving = true,
            // Git runs this itself when there is something to save.
            ("update-index", Some("--ignore-skip-worktree-entries")) => {
                self.made += usize::from(std::mem::take(is_saving))
            }
            ("checkout" | "restore" | "cherry-pick" | "merge" | "diff" | "show", _) => {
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
