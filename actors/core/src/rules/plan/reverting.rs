//! `task revert`: which tasks can be taken back, and when. `landing/reverts.rs` does the rest.

use crate::{
    api::Caller,
    ids::TaskId,
    limits, prompts,
    refusal::{Code, Refusal},
    rules::{
        landing,
        preconditions::require_free_to_move,
        step::{Answer, Step},
        tasks,
    },
    state::{Author, Task},
};

/// Asking again for a revert that is on its way changes nothing.
pub(super) fn revert(step: &mut Step, caller: &Caller, id: &TaskId, reason: Option<String>) -> Result<Answer, Refusal> {
    let (by, task) = (caller.author(&step.team)?, &step.team.tasks[id]);
    if let Some(reason) = &reason {
        limits::require_text("reason", reason, "`nightcrew task revert ID --reason TEXT`")?;
    }
    require_revertible(step, task)?;
    // A pause stops agents. The owner's revert needs none, and may be what the plan was paused for.
    if by != Author::Owner {
        require_free_to_move(step, task)?;
    }
    if step.team.revert_of(task).is_none_or(|revert| revert.accepted_commit().is_none()) {
        tasks::require_canonical_free(step, id)?;
        let reason = reason.map(|reason| step.redacted(&reason));
        landing::start_revert(step, id, by, reason);
    }
    Ok(Answer::Task(id.clone()))
}

fn require_revertible(step: &Step, task: &Task) -> Result<(), Refusal> {
    let (id, destination) = (&task.spec.id, &step.team.config.place.destination);
    let see = format!("See `nightcrew task show {id}`.");
    let (fault, hint) = match step.team.revert_of(task) {
        Some(revert) if revert.is_final() => (format!("is already {}", prompts::reverted(revert)), see),
        Some(revert) if !revert.is_made_by_host() => (
            format!("is being reverted by a Worker, as task {}", revert.spec.id),
            format!("To start over, first run `nightcrew task cancel {}`.", revert.spec.id),
        ),
        _ if !task.is_final() => (
            format!("is {} and has not landed, so there is nothing to revert", task.status.kind()),
            format!("To drop it: `nightcrew task cancel {id}`."),
        ),
        _ if !task.is_merged() => ("has landed no commit, so there is nothing to revert".into(), see),
        _ if task.in_place.is_some() => (
            "was done in canonical, so no single commit holds its work".into(),
            format!("`nightcrew task diff {id}` shows its changes. Take them back with git revert."),
        ),
        _ if task.onto().is_some() => (
            format!("is a part of a Blueprint's run, which reaches {destination} as a whole"),
            "Revert the run by its own id, such as nightly.3: `nightcrew task revert ID`.".into(),
        ),
        _ if task.merges().is_some() => {
            ("has merged commits from the forge, which are not the Team's to take back".into(), see)
        }
        _ if task.reverts().is_some() => {
            ("is a revert itself".into(), "To have the work again, add a task: `nightcrew plan import FILE`.".into())
        }
        _ => return Ok(()),
    };
    Err(Code::WrongStatus.because(format!("Task {id} {fault}."), hint))
}

pub fn advance_reverts(step: &mut Step) {
    landing::queue_reverts(step);
}
