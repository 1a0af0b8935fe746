//! An agent can write the log of its commands, and any file in its lane.

use proptest::prelude::*;

use super::{command_log::commands_in, conflict_markers::has_new_markers};
use crate::any_input::{seeded, text};

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_logged_command_has_a_line_that_starts_it(log in text(" start | worktree |git|-C|-c|'a b'|stash |pop|apply|/lane|\n")) {
        prop_assert!(commands_in(&log).len() <= log.matches(" start ").count());
        let stash = super::stash_log::StashUse::read(&log, "/lane".as_ref());
        prop_assert!(stash.made + stash.removals <= log.matches("stash").count());
    }

    #[test]
    fn a_file_that_is_unchanged_has_no_new_markers(file in text("<<<<<<< |=======|>>>>>>> |main|0123abc|\n"), size in 0usize..9) {
        prop_assert!(!has_new_markers(&file, &file, size, "main"));
    }
}
