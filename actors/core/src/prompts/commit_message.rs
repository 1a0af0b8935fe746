//! The message of the commit that lands a task: a merge, a squash or a revert.

use crate::{
    ids::TaskId,
    state::{LANDING_TRAILER, Revert, Task, Team},
    text::{clipped, escape_controls},
};

const BODY: usize = 4000;

/// A task's title, as a part of a commit's subject.
pub(crate) fn commit_subject(title: &str) -> String {
    escape_controls(&clipped(title.lines().next().unwrap_or_default(), 200).replace(char::is_control, " "))
}

/// `redacted` takes secrets out of a text.
pub(crate) fn landing_message(team: &Team, task: &Task, redacted: impl Fn(&str) -> String) -> String {
    let subject = subject(team, task, &commit_subject(&redacted(&task.spec.title)));
    let body = body(task).map(|body| escape_controls(&clipped(&redacted(&body), BODY)));
    let prose = [Some(subject), body].into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    let prose = if team.pull_request.is_some() { super::defused_message(&prose) } else { prose };
    format!("{prose}\n\n{}", landing_trailer(team, &task.spec.id))
}

/// The line by which git's history shows that a commit has landed this task.
pub(crate) fn landing_trailer(team: &Team, id: &TaskId) -> String {
    format!("{LANDING_TRAILER} {}/{id}", team.config.name)
}

/// The title of a revert, or of a merge from the forge, is its subject unless the owner has chosen another.
fn subject(team: &Team, task: &Task, title: &str) -> String {
    let settings = &team.config.settings;
    if (task.reverts().is_some() || task.merges().is_some())
        && settings.merge_subject == settings.merge.default_subject()
    {
        return title.to_owned();
    }
    let branch = task.onto().unwrap_or(&team.config.place.destination);
    let filled = settings.merge_subject.replace("{task}", &task.spec.id.0).replace("{branch}", branch);
    escape_controls(&filled.replace("{title}", title))
}

fn body(task: &Task) -> Option<String> {
    let Some(Revert { commit, reason, .. }) = task.reverts() else { return crate::prompts::commit_body(task) };
    let reason = reason.as_ref().map(|reason| format!("\n\n{reason}")).unwrap_or_default();
    Some(format!("This reverts commit {commit}.{reason}"))
}
