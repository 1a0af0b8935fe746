//! What git has to write for the work in one checkout. All checkouts share one git folder, so that goes by name.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{Policy, Right};

/// A checkout's index, and the state of a commit, merge, rebase or bisection in it. Its links to the repository, its
/// config and the host's records are not among them.
const OWN_STATE: [&str; 20] = [
    "index",
    "index.*",
    "next-index-*",
    "sharedindex*",
    "*HEAD",
    "*HEAD.lock",
    "logs/HEAD",
    "*MSG",
    "MERGE_*",
    "AUTO_MERGE*",
    "BISECT_*",
    "refs/bisect",
    "refs/rewritten",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
    "git-interpret-trailers-*",
    "info/sparse-checkout*",
    "lint-staged_*",
    "nightcrew-commands.log",
];

/// Git locks `packed-refs` to delete any ref, even `CHERRY_PICK_HEAD`. Replacing that file stays forbidden.
const UNFINISHED: [&str; 7] = [
    "packed-refs.lock",
    "objects/??/tmp_obj_*",
    "objects/pack/tmp_*",
    "objects/pack/*.keep",
    "objects/tmp_objdir-*",
    "lfs/tmp/*",
    "lfs/incomplete/*",
];
const FINISHED: [&str; 3] = ["objects/??/*", "objects/pack/pack-*", "lfs/objects/??/??/*"];

/// The file in a lane's git folder that names its branch. `HEAD` does not count, since the lane's agent can change it.
const BRANCH_RECORD: &str = "nightcrew-branch";

fn own_folder(checkout: &Path) -> PathBuf {
    let link = checkout.join(".git");
    let text = fs::read_to_string(&link).unwrap_or_default();
    text.strip_prefix("gitdir: ").map_or(link, |folder| checkout.join(folder.trim_end_matches('\n')))
}

/// The branch that the lane was on when it was first confined. The stage has none.
pub(super) fn branch_of_lane(lane: &Path) -> Option<String> {
    let folder = own_folder(lane);
    let branch =
        fs::read_to_string(folder.join(BRANCH_RECORD)).ok().filter(|text| text.ends_with('\n')).or_else(|| {
            let head = fs::read_to_string(folder.join("HEAD")).ok()?;
            let branch = head.strip_prefix("ref: refs/heads/").unwrap_or("\n");
            fs::write(folder.join(BRANCH_RECORD), branch).ok().map(|()| branch.to_owned())
        })?;
    Some(branch.trim_end().to_owned()).filter(|branch| !branch.is_empty())
}

impl Policy {
    pub(super) fn allow_git_in(&mut self, checkout: &Path) {
        let shared = self.git_folder.clone();
        let own = super::policy::real(&own_folder(checkout));
        if own.starts_with(&shared) {
            self.allow_names(&own, Right::Any, &OWN_STATE);
        }
        self.allow_names(&shared, Right::Own, &UNFINISHED);
        self.allow_names(&shared, Right::Add, &FINISHED);
        // Hooks such as lint-staged need the stash. `git/stash_guard.rs` keeps the owner's entries.
        self.allow_ref("refs/stash");
    }

    pub(super) fn allow_ref(&mut self, name: &str) {
        let shared = self.git_folder.clone();
        self.allow_names(&shared, Right::Ref, &[name]);
        self.allow_names(
            &shared,
            Right::Any,
            &[format!("{name}.lock"), format!("logs/{name}"), format!("logs/{name}.lock")],
        );
    }
}
