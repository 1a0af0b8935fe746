//! When the host may merge the pull request, under `merge = "when-green"`.

use super::own;
use crate::{
    prompts,
    rules::step::Step,
    state::{MergeWhen, Seen},
};

/// Checks appear one by one, and the first may be green before the others exist. So the reading before this one has to
/// have shown the same.
pub(super) fn commit_to_merge(step: &Step, earlier: Option<&Seen>) -> Option<String> {
    let seen = own(step).fresh().filter(|_| step.team.config.settings.forge.merge == MergeWhen::WhenGreen)?;
    let is_confirmed =
        earlier.is_some_and(|earlier| (&earlier.remote, &earlier.checks) == (&seen.remote, &seen.checks));
    seen.remote.clone().filter(|_| is_confirmed && prompts::obstacle_to_merging(&step.team, own(step), seen).is_none())
}
