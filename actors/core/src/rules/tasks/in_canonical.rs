//! A Worker that works in canonical, without a lane. Its commits are on the destination at once, so nothing else is
//! accepted or merged until its verdict.

use super::{KEY, dispatch::dispatch};
use crate::{
    ids::TaskId,
    refusal::{Code, Refusal},
    rules::step::{Answer, Step},
    state::{Author, InPlace, Role},
};

pub(super) fn dispatch_in_place(
    step: &mut Step,
    id: TaskId,
    by: &Author,
    note: Option<String>,
) -> Result<Answer, Refusal> {
    let (task, settings) = (&step.team.tasks[&id], &step.team.config.settings);
    let provider = settings.providers.get(&settings.provider_for(Role::Worker, Some(&task.spec)).0);
    let obstacle = match () {
        () if task.lane.is_some() => "has a lane, which may hold work",
        () if task.spec.peer.is_some() && step.team.peer_for(&task.spec).is_some() => "is to run on a peer",
        () if settings.check.is_some() && *by != Author::Owner => {
            "would commit on the destination before the owner's check has run"
        }
        () if !task.is_planned() => "is no task of the plan",
        () if !provider.is_some_and(|provider| provider.tools) => {
            "has no agent with tools, and the host commits only in lanes"
        }
        () => {
            step.team.tasks_mut(KEY)[&id].in_place.get_or_insert(InPlace::default());
            return dispatch(step, id, by, note);
        }
    };
    let hint = format!("Start it in its lane: `nightcrew task dispatch {id}`.");
    Err(Code::WrongStatus.because(format!("Task {id} {obstacle}."), hint))
}

/// Refuses unless canonical is free, or held by this very task.
pub fn require_canonical_free(step: &Step, id: &TaskId) -> Result<(), Refusal> {
    step.team.in_canonical().filter(|holder| holder.spec.id != *id).map_or(Ok(()), |holder| {
            let holder = &holder.spec.id;
            Err(Code::CanonicalBusy.because(
                format!("Task {holder} is worked on in canonical, and {id} has to wait for its verdict."),
                format!("Run this again once it is accepted or cancelled, or set aside with `nightcrew task block {holder} --reason TEXT`."),
            ))
        })
}

pub(super) fn require_canonical_for(step: &Step, id: &TaskId) -> Result<(), Refusal> {
    require_canonical_free(step, id)?;
    if step.team.waves.queue.is_empty() {
        return Ok(());
    }
    Err(Code::CanonicalBusy.because("A wave is on its way into canonical.", "Wait for it with `nightcrew task land`."))
}
