//! What a piece of work has done to the tests, and to the configuration and scripts that judge it. All of it is read
//! from git and from the text of commands. Running anything is left to the caller.

mod aimed_commands;
#[cfg(test)]
mod any_text;
mod command_lines;
mod judge_settings;
mod judges;
mod kept_results;
mod patterns;
mod rust_tests;
mod test_changes;
mod test_files;
mod test_launchers;
mod test_texts;

pub use self::{
    aimed_commands::{FileRunner, with_other_file},
    judges::{Judge, changed_judges},
    kept_results::{KeptResults, Trial},
    test_changes::TestChanges,
    test_files::{is_a_test_by_convention, test_scripts_of},
    test_launchers::with_new_launchers,
};
