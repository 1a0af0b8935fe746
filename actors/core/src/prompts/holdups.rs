//! Messages and notices about failures that are no Worker's fault, and about changed settings.

use std::path::Path;

use super::{block_quoted, board, clipped, listed};
use crate::{
    ids::TaskId,
    refusal::Refusal,
    state::{Author, Blame, Cause, LoadedConfig, SlowGit, Task, Team},
};

const PROPOSE: &str = "`nightcrew config propose --setup COMMAND --reason TEXT`";

/// The message that tells the Orchestrator of a holdup.
pub(crate) fn held_up(ids: &[TaskId], blame: &Blame) -> String {
    let step = match blame.cause {
Cause::Environment if blame.reason.contains(super::SANDBOX_REFUSED) => "Only the owner can widen the sandbox.".into(),
Cause::Environment if blame.is_git => "If a hook refuses the work itself, bounce the task with what it said.".into(),
        Cause::Destination => {
            "If the fault is within the goal or plainly small, add a task that mends it, and dispatch that. It can land.".into()
        }
        Cause::Environment => format!(
            "If the command is wrong: `nightcrew task edit ID --test COMMAND`. If lanes lack something: {PROPOSE}."
        ),
        Cause::Work | Cause::Host => "There is nothing for you to do.".to_owned(),
    };
    format!(
        "Task {} waits, and its Worker is not at fault: {}\n\nThe owner has a notice, and the task goes on by itself when \
         the cause is gone. {step} If it is the Worker's to mend after all: \
         `nightcrew task bounce ID --reason TEXT --evidence TEXT`.",
        listed(ids),
        blame.reason
    )
}

pub(crate) fn not_set_up(id: &TaskId, reason: &str) -> String {
    format!(
        "Task {id} is blocked: {reason}\n\nThe owner has a notice, and the host dispatches it again once that is mended. \
         If you know a better setup: {PROPOSE}."
    )
}

/// The owner's notice about `tasks`, which all have the same cause. `None` if there are none.
pub(crate) fn holdup_notice(team: &Team, tasks: &[&Task]) -> Option<String> {
    let blame = &tasks.first()?.holdup.as_ref()?.blame;
    let (destination, name) = (&team.config.place.destination, &team.config.name);
    let (headline, cure) = match blame.cause {
        Cause::Environment if blame.reason.contains(super::SANDBOX_REFUSED) => (
            "The sandbox is in the way".into(),
            format!(
                "If that should be allowed, put the setting in your own config, {}, and run `nightcrew config reload --team {name}`. \
             If not, answer bounce, and the Worker is asked to do without.",
                team.config
                    .sources
                    .as_ref()
                    .map_or("config.toml".into(), |sources| sources.owners_file.display().to_string())
            ),
        ),
        Cause::Environment if blame.is_git => (
            "Git cannot finish".into(),
            format!(
                "See to the hook, filter, signer or git setting. Merges are made on a detached HEAD. What a hook needs installed belongs in `setup`, the setting merge_subject words the \
                 merge's message, and timeouts.git is the time limit. `nightcrew config reload --team {name}` applies them."
            ),
        ),
        Cause::Destination => (
            format!("The destination {destination} is red"),
            format!("Mend {destination}, or add a task that does. With bounce, the Workers are asked to deal with it."),
        ),
        Cause::Environment => (
            "The lanes' environment is at fault".into(),
            format!(
                "A wrong test is mended with `nightcrew task edit ID --test COMMAND --team {name}`. `nightcrew doctor --trial` \
                 tries a lane, and `nightcrew config reload --team {name}` applies a new setup."
            ),
        ),
        Cause::Work | Cause::Host => ("This machine is at fault".into(), "Mend that.".to_owned()),
    };
    let first_line = |reason: &str| reason.lines().next().unwrap_or_default().to_owned();
    let others = tasks.iter().filter_map(|task| Some((&task.spec.id, first_line(&task.holdup.as_ref()?.blame.reason))));
    let others = others.filter(|(_, line)| *line != first_line(&blame.reason)).take(10);
    let others: String = others.map(|(id, line)| format!("\nFor {id}: {line}")).collect();
    Some(format!(
        "{headline}: {}{others}\nWaiting, at no cost: {}. They go on by themselves when the cause is gone.\n{cure}",
        blame.reason,
        listed(tasks.iter().map(|task| &task.spec.id))
    ))
}

pub(crate) fn mend_it_yourself(destination: &str, blame: &Blame) -> String {
    if blame.is_git {
        return "git could not finish with your work, and the owner wants you to mend the cause.".into();
    }
    format!(
        "the host took this failure for none of yours, but the owner wants you to mend it. Begin with git merge {destination}."
    )
}

pub(crate) fn slow_git(slow: &SlowGit) -> String {
    format!("{} has run for more than 30 seconds", slow.command)
}

pub(crate) fn slow_git_notice(team: &Team, slow: &SlowGit) -> String {
    format!(
        "{}.\nIt is ended after {} (timeouts.git), and then tried again. Cancelling its task or closing the Team ends it now.",
        slow_git(slow),
        team.config.settings.timeouts.git
    )
}

pub(crate) fn config_changed(team: &Team, config: Result<&LoadedConfig, &Refusal>) -> String {
    match config {
        Ok(config) => {
            let lines =
                team.config.settings.changes(&config.settings).into_iter().map(|change| format!("  {change}\n"));
            format!(
                "The config has changed, and the Team still has its old settings:\n{}Answer take, or run \
                 `nightcrew config reload --team {}`.",
                clipped(&lines.collect::<String>(), 20_000),
                team.config.name
            )
        }
        Err(refusal) => format!(
            "The config has changed and cannot be read, so the Team keeps its settings: {}\n{}",
            refusal.message, refusal.hint
        ),
    }
}

pub(crate) fn program_missing(path: &Path) -> String {
    format!(
        "The nightcrew binary {} has been removed. The Team goes on with the daemon's own copy. Install nightcrew again, \
         and if it is in another place then, run `nightcrew daemon restart`.",
        path.display()
    )
}

pub(crate) fn setup_proposed(notice: &str, by: &Author, setup: &str, reason: Option<&str>) -> String {
    let reason = reason.map(|reason| format!("\nIts reason:\n{}", block_quoted(reason))).unwrap_or_default();
    format!(
        "The {by} proposes this setup, which would run as you in each lane:\n{}{reason}\n\
         `nightcrew notice answer {notice} take` gives it to this Team. For later Teams, put it in nightcrew.toml.",
        block_quoted(setup)
    )
}

pub(crate) fn setup_changed(team: &Team) -> String {
    format!(
        "The owner has changed the setup. Every lane gets it before its next turn or test:\n{}\n\
         A task that was blocked for want of it goes on with `nightcrew task respawn ID`.\n\n{}",
        block_quoted(team.config.settings.setup.as_deref().unwrap_or("(none)")),
        board(team)
    )
}
