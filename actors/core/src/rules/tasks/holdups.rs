//! Tasks that wait because the destination, their lane's environment or the host is at fault.
//!
//! A holdup costs no turn and no retry. Each cause has one notice, however many tasks it holds up. The step that failed
//! is tried again when the destination moves, when the settings or the gates change, and otherwise after growing waits.

use nightcrew_schedules::{Backoff, Wait};

use super::{
    KEY,
    begin_and_end_attempt::finish_attempt,
    dispatch::start_if_possible,
    transitions::{Transition, add_note, return_to_pending, transition},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::HostFailure,
    prompts,
    rules::{messages, notices, step::Step},
    state::{
        Author, Blame, Cause, Check, Effect, Holdup, MessageKind, Redispatch, Seat, Status, Subject, Task, Wanted,
    },
};

const RETRY: Backoff = Backoff { first: Wait::seconds(30), longest: Wait::minutes(30) };
const READ_TIP: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::seconds(15) };

pub fn hold_up(step: &mut Step, ids: &[TaskId], blame: Blame) {
    let is_news = !notices::is_open(step, &Subject::Holdup(blame.cause));
    ids.iter().for_each(|id| schedule_retry(step, id, &blame));
    if let (true, Some(id)) = (is_news, ids.first()) {
        let text = prompts::held_up(ids, &blame);
        messages::tell_seat(step, Author::Host, MessageKind::HeldUp, Some(id.clone()), text);
    }
}

fn schedule_retry(step: &mut Step, id: &TaskId, blame: &Blame) {
    let before = step.team.tasks_mut(KEY)[id].holdup.take().filter(|holdup| holdup.blame.cause == blame.cause);
    if before.is_none() {
        add_note(step, id, EventKind::TaskHeldUp, &format!("held up by the {}: {}", blame.cause, blame.reason));
    }
    let tries = before.filter(|holdup| holdup.blame.tip == blame.tip).map_or(1, |holdup| holdup.tries + 1);
    let retry_at = Some(RETRY.after(tries).after(step.awake));
    step.team.tasks_mut(KEY)[id].holdup = Some(Holdup { blame: blame.clone(), tries, retry_at });
}

/// Ends the task's holdup, because the retried step has now passed, or failed for another reason.
pub fn end_holdup(step: &mut Step, id: &TaskId) {
    step.team.tasks_mut(KEY)[id].holdup = None;
}

/// If the destination holds the task up, its Worker may from now on undo the commits that broke it.
pub fn allow_mending(step: &mut Step, id: &TaskId) {
    let task = &mut step.team.tasks_mut(KEY)[id];
    if let (true, Some(lane), Some(holdup)) = (task.is_held_up_by(Cause::Destination), &mut task.lane, &task.holdup) {
        lane.mends.clone_from(&holdup.blame.tip);
    }
}

/// The step that was held up is being tried now.
pub fn begin_retry(step: &mut Step, id: &TaskId) {
    step.team.tasks_mut(KEY)[id].holdup.iter_mut().for_each(|holdup| holdup.retry_at = None);
}

/// The lane could not be set up. The Worker is closed, and the host tries the setup again by itself.
pub(super) fn block_until_set_up(step: &mut Step, id: &TaskId, blame: Blame) {
    let is_news = !notices::is_open(step, &Subject::Holdup(blame.cause));
    let reason = format!("its lane could not be set up: {}", blame.reason);
    let (text, detail) = (prompts::not_set_up(id, &reason), format!("blocked: {reason}"));
    transition(step, id, Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail));
    finish_attempt(step, id, Wanted::Closed);
    let retry_at = Some(RETRY.after(1).after(step.awake));
    step.team.tasks_mut(KEY)[id].holdup = Some(Holdup { blame, tries: 1, retry_at });
    // The owner's inbox lists every such task. An agent hears only of the first, since each would cost it a turn.
    if is_news || step.team.seat() == Seat::Owner {
        messages::tell_seat(step, Author::Host, MessageKind::TaskBlocked, Some(id.clone()), text);
    }
}

/// The lane can be set up now. The task had been dispatched, so the host starts it without asking anyone.
pub(super) fn dispatch_again(step: &mut Step, id: &TaskId) {
    return_to_pending(step, id, "its lane can be set up now");
    start_again_by_host(step, id);
}

/// Has the host dispatch a task that it has returned to pending. The rules Orchestrator does that anyway.
pub fn start_again_by_host(step: &mut Step, id: &TaskId) {
    if !step.team.is_run_by_rules(&step.team.tasks[id]) {
        step.team.tasks_mut(KEY)[id].redispatch = Some(Redispatch::Due);
    }
}

pub fn retry_holdups(step: &mut Step, is_wanted: impl Fn(&Blame) -> bool) {
    let waits = |task: &Task| task.holdup.as_ref().is_some_and(|holdup| is_wanted(&holdup.blame));
    for id in step.team.tasks.current().keys_where(waits) {
        let task = &mut step.team.tasks_mut(KEY)[&id];
        if let Some(holdup) = &mut task.holdup
            && holdup.retry_at.take().is_none()
        {
            // The try that is under way began before the change, so the next one comes after the shortest wait.
            holdup.tries = 0;
        }
        // The same fault may have made the boundary check fail, so repeat that too.
        task.attempt.iter_mut().for_each(|attempt| attempt.watch.is_due |= attempt.watch.error.is_some());
    }
}

/// The baseline for a lane made at `base`. Later commits from outside the Team can be blamed for its red tests.
pub(super) fn baseline_for(step: &Step, id: &TaskId, base: &str) -> String {
    let task = &step.team.tasks[id];
    let earlier = step.team.plan.baseline.as_ref().filter(|baseline| task.is_planned() && task.order < baseline.number);
    earlier.map_or(base, |baseline| &baseline.commit).to_owned()
}

/// While a wave waits for a red destination, a red test proves nothing about a task that was planned earlier. A task
/// added since may be the fix, so its Worker has to hear its result.
pub(super) fn known_red_destination(step: &Step, id: &TaskId, commands: &[Check]) -> Option<Blame> {
    let task = &step.team.tasks[id];
    let is_older = step.team.plan.baseline.as_ref().is_some_and(|baseline| task.order < baseline.number);
    let mut landing = step.team.tasks.current().values().filter(|other| other.accepted_commit().is_some());
    let holdup = landing.find(|other| other.is_held_up_by(Cause::Destination))?.holdup.as_ref()?;
    let applies = is_older && task.is_planned() && task.lane.is_some() && commands.iter().any(|check| !check.ok);
    applies.then(|| holdup.blame.clone())
}

pub fn retry_due_holdups(step: &mut Step) {
    for cause in [Cause::Destination, Cause::Environment, Cause::Host] {
        let held: Vec<&Task> = step.team.tasks.current().values().filter(|task| task.is_held_up_by(cause)).collect();
        let first_retry = held.iter().filter_map(|task| task.holdup.as_ref()?.retry_at).min();
        notices::keep_in_sync(step, Subject::Holdup(cause), prompts::holdup_notice(&step.team, &held));
        // All are retried together, since it may take two of them to mend the destination.
        if first_retry.is_some_and(|moment| step.due_or_schedule(moment)) {
            retry_holdups(step, |blame| blame.cause == cause);
        }
    }
    for id in &step.team.tasks.current().keys_where(Task::is_being_retried) {
        // A close has removed the lane, so only a new dispatch can try the setup again.
        if step.team.tasks[id].lane.is_none() && matches!(step.team.tasks[id].status, Status::Blocked { .. }) {
            dispatch_again(step, id);
        }
    }
}

/// Starts the tasks that [`start_again_by_host`] has marked.
pub fn redispatch(step: &mut Step) {
    for id in step.team.tasks.current().keys_where(|task| task.redispatch == Some(Redispatch::Due)) {
        if start_if_possible(step, &id) {
            step.team.tasks_mut(KEY)[&id].redispatch = Some(Redispatch::Made);
        }
    }
}

/// While a task is held up, reads the destination's tip from time to time, since a new commit may be the fix.
pub fn poll_destination(step: &mut Step) {
    let waiting = step.team.tasks.current().values().filter(|task| task.awaits_a_retry());
    let tries = waiting.filter_map(|task| Some(task.holdup.as_ref()?.tries)).min();
    let Some(tries) = tries.filter(|_| !step.team.has_effect(|effect| *effect == Effect::ReadTip)) else {
        return *step.team.next_tip_reading_mut(KEY) = None;
    };
    let moment = *step.team.next_tip_reading_mut(KEY).get_or_insert(READ_TIP.after(tries).after(step.awake));
    if step.due_or_schedule(moment) {
        step.start_effect(Effect::ReadTip);
    }
}

pub fn tip_read(step: &mut Step, result: Result<String, HostFailure>) {
    if let Ok(tip) = result {
        retry_holdups(step, |blame| blame.tip.as_ref().is_some_and(|seen| *seen != tip));
    }
}
