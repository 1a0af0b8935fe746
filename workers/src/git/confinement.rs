//! How the host's git runs for a Team that has a sandbox.
//!
//! A hook, a filter or a nested repository's config may come from a lane. So a command that can run one is confined to the
//! checkout that it works in. The few that have to change more than that run outside, with hooks switched off.

use std::{ffi::OsStr, path::Path, process::Output};

use super::{Git, Result};
use crate::{
    Environment,
    sandbox::{
        Access, Boundary, Writes,
        wrapper::{self, Reports},
    },
};

/// These look at no file of a checkout.
const OUTSIDE: [&str; 9] =
    ["branch", "commit-tree", "fetch", "init", "ls-remote", "push", "remote", "stash", "worktree"];

impl Git {
    /// The checkout to which the command has to be confined, if any.
    pub(super) fn confining_checkout(
        &self,
        boundary: &Boundary,
        words: &[&OsStr],
        runs_no_program: bool,
    ) -> Option<&Path> {
        let checkout = boundary.checkout_around(&self.folder)?;
        let is_the_hosts_ref = || {
            !boundary.is_a_lane(checkout)
                || words.iter().any(|word| word.as_encoded_bytes().starts_with(b"refs/nightcrew/"))
        };
        let stays_outside = runs_no_program
            || OUTSIDE.iter().any(|verb| words[0] == *verb)
            || (words[0] == "update-ref" && is_the_hosts_ref());
        (checkout != self.folder || !stays_outside).then_some(checkout)
    }

    /// The environment of the wrapper that gives git `environment`. `files` are the temporary ones that git has to write.
    pub(super) fn wrapper_environment(
        boundary: &Boundary,
        checkout: &Path,
        verb: &OsStr,
        environment: Environment,
        files: &[&Path],
    ) -> Result<Environment> {
        let mut policy = boundary.policy(checkout, Writes::AsGit, &|_| false);
        policy.signs_nothing = ["status", "diff", "ls-files", "add", "read-tree"].iter().any(|own| verb == *own);
        files.iter().filter_map(|file| file.parent()).for_each(|folder| policy.set(folder, Access::Write));
        Ok(wrapper::environment(&boundary.environment, policy, environment)?)
    }
}

/// Puts words in the place of the wrapper's reports. Returns whether the sandbox is why the command has failed.
pub(super) fn explain_denials(output: &mut Output) -> bool {
    let (mut reports, said) = (Reports::default(), String::from_utf8_lossy(&output.stderr).into_owned());
    let said: String = said.split_inclusive('\n').map(|line| reports.take_from(line)).collect();
    // Git fails without a word wherever it answers no.
    let denied = reports.explain("", &said).filter(|explanation| explanation.is_the_cause && !said.trim().is_empty());
    let cause = reports
        .not_started
        .map(|why| format!("the sandbox cannot be made: {why}"))
        .or(denied.map(|denied| denied.text));
    output.stderr = cause.iter().fold(said, |said, cause| format!("{said}nightcrew: {cause}\n")).into();
    cause.is_some()
}
