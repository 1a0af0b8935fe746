//! Tasks that wait because the destination, their lane's environment or the host is at fault.
//!
//! A holdup costs no turn and no retry. Each cause has one notice, however many tasks it holds up. The step that failed
//! is tried again when the destination moves, when the settings or the gates change, and otherwise after growing waits.

use nightcrew_schedules::{Backoff, Wait};

use super::step::{Step, Transition};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::{Effect, Outcome},
    ids::TaskId,
    prompts,
    state::{Author, Blame, Cause, Check, Holdup, MessageKind, Redispatch, Seat, Status, Subject, Task, Wanted},
};

const RETRY: Backoff = Backoff { first: Wait::seconds(30), longest: Wait::minutes(30) };
const READ_TIP: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::seconds(15) };

impl Step {
    pub(super) fn hold_up(&mut self, ids: &[TaskId], blame: Blame) {
        let is_news = !self.has_notice(&Subject::Holdup(blame.cause));
        ids.iter().for_each(|id| self.wait_out(id, &blame));
        if let (true, Some(id)) = (is_news, ids.first()) {
            let text = prompts::held_up(ids, &blame);
            self.tell_seat(Author::Host, MessageKind::HeldUp, Some(id.clone()), text);
        }
    }

    fn wait_out(&mut self, id: &TaskId, blame: &Blame) {
        let before = self.team.tasks[id].holdup.take().filter(|holdup| holdup.blame.cause == blame.cause);
        if before.is_none() {
            self.note(id, EventKind::TaskHeldUp, &format!("held up by the {}: {}", blame.cause, blame.reason));
        }
        let tries = before.filter(|holdup| holdup.blame.tip == blame.tip).map_or(1, |holdup| holdup.tries + 1);
        let retry_at = Some(RETRY.after(tries).after(self.awake));
        self.team.tasks[id].holdup = Some(Holdup { blame: blame.clone(), tries, retry_at });
    }

    /// Its lane could not be made ready. No Worker is kept waiting for that.
    pub(super) fn block_until_set_up(&mut self, id: &TaskId, blame: Blame) {
        let is_news = !self.has_notice(&Subject::Holdup(blame.cause));
        let reason = format!("its lane could not be set up: {}", blame.reason);
        let (text, detail) = (prompts::not_set_up(id, &reason), format!("blocked: {reason}"));
        self.transition(id, Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail));
        self.finalize_attempt(id, Wanted::Closed);
        let retry_at = Some(RETRY.after(1).after(self.awake));
        self.team.tasks[id].holdup = Some(Holdup { blame, tries: 1, retry_at });
        // The owner's inbox lists every task. An agent would pay a turn for each.
        if is_news || self.team.seat() == Seat::Owner {
            self.tell_seat(Author::Host, MessageKind::TaskBlocked, Some(id.clone()), text);
        }
    }

    /// Its lane can be set up now. It had been dispatched, so no one has to be asked again.
    pub(super) fn dispatch_again(&mut self, id: &TaskId) {
        self.return_to_pending(id, "its lane can be set up now");
        if !self.team.is_ruled(&self.team.tasks[id]) {
            self.team.tasks[id].redispatch = Some(Redispatch::Due);
        }
    }

    pub(super) fn retry_holdups(&mut self, is_wanted: impl Fn(&Blame) -> bool) {
        let waits = |task: &Task| task.holdup.as_ref().is_some_and(|holdup| is_wanted(&holdup.blame));
        for id in self.team.tasks.current().keys_where(waits) {
            let task = &mut self.team.tasks[&id];
            task.holdup.iter_mut().for_each(|holdup| holdup.retry_at = None);
            // The same fault may have kept the host from looking at the lane's boundary.
            task.attempt.iter_mut().for_each(|attempt| attempt.watch.is_due |= attempt.watch.error.is_some());
        }
    }

    /// The owner finds that it is the Workers' to mend after all.
    pub(super) fn bounce_held_up(&mut self, cause: Cause) -> Result<(), Refusal> {
        let ids = self.team.tasks.current().keys_where(|task| task.attempt.is_some() && is_held_by(task, cause));
        if ids.is_empty() {
            let hint = "Mend `setup` or `.worktreeinclude`, and run `nightcrew config reload`.";
            return Err(Code::WrongStatus.because("No Worker has begun these tasks, so none can take one back.", hint));
        }
        for id in ids {
            let Some(Holdup { blame, .. }) = self.team.tasks[&id].holdup.clone() else { continue };
            self.withdraw(&id)?;
            let reason = prompts::mend_it_yourself(&self.team.charter.place.destination, &blame);
            self.send_back(&id, Author::Owner, &reason, &blame.reason);
        }
        Ok(())
    }

    /// The commit after which commits from outside the Team count against the destination, for a lane made at `base`.
    pub(super) fn baseline_for(&self, id: &TaskId, base: &str) -> String {
        let task = &self.team.tasks[id];
        let earlier =
            self.team.plan.baseline.as_ref().filter(|baseline| task.is_planned() && task.order < baseline.number);
        earlier.map_or(base, |baseline| &baseline.commit).to_owned()
    }

    /// While a wave waits for a red destination, a red test proves nothing about a task that was planned before. One that
    /// was added since may be the mend, and its Worker has to hear of its result.
    pub(super) fn known_red_destination(&self, id: &TaskId, commands: &[Check]) -> Option<Blame> {
        let task = &self.team.tasks[id];
        let is_older = self.team.plan.baseline.as_ref().is_some_and(|baseline| task.order < baseline.number);
        let mut landing = self.team.tasks.current().values().filter(|other| other.accepted_commit().is_some());
        let holdup = landing.find(|other| is_held_by(other, Cause::Destination))?.holdup.as_ref()?;
        let applies = is_older && task.is_planned() && task.lane.is_some() && commands.iter().any(|check| !check.ok);
        applies.then(|| holdup.blame.clone())
    }

    pub(super) fn may_join_a_wave(&self, id: &TaskId) -> bool {
        let task = &self.team.tasks[id];
        task.accepted_commit().is_some()
            && !self.team.waves.holds(id)
            && self.team.in_canonical().is_none()
            && self.require_free_to_move(task).is_ok()
    }

    pub(super) fn settle_holdups(&mut self) {
        for cause in [Cause::Destination, Cause::Environment, Cause::Host] {
            let held: Vec<&Task> = self.team.tasks.current().values().filter(|task| is_held_by(task, cause)).collect();
            let first_retry = held.iter().filter_map(|task| task.holdup.as_ref()?.retry_at).min();
            self.keep_notice(Subject::Holdup(cause), prompts::holdup_notice(&self.team, &held));
            // All go together, since it may take two of them to mend the destination.
            if first_retry.is_some_and(|moment| self.is_due(moment)) {
                self.retry_holdups(|blame| blame.cause == cause);
            }
        }
        let mut due = self.team.tasks.current().keys_where(|task| task.holdup.is_some() && !task.awaits_a_retry());
        for id in &due {
            // A close has removed its lane, so there is nothing to try but a dispatch.
            if self.team.tasks[id].lane.is_none() && matches!(self.team.tasks[id].status, Status::Blocked { .. }) {
                self.dispatch_again(id);
            }
        }
        due.retain(|id| self.may_join_a_wave(id));
        due.sort_by_key(|id| self.team.tasks[id].order);
        self.queue_waves(due);
        for id in self.team.tasks.current().keys_where(|task| task.redispatch == Some(Redispatch::Due)) {
            if self.start_by_rule(&id) {
                self.team.tasks[&id].redispatch = Some(Redispatch::Made);
            }
        }
        self.watch_tip();
    }

    fn watch_tip(&mut self) {
        let waiting = self.team.tasks.current().values().filter(|task| task.awaits_a_retry());
        let tries = waiting.filter_map(|task| Some(task.holdup.as_ref()?.tries)).min();
        let Some(tries) = tries.filter(|_| !self.team.has_effect(|effect| *effect == Effect::ReadTip)) else {
            return self.team.plan.next_tip_reading = None;
        };
        let moment = *self.team.plan.next_tip_reading.get_or_insert(READ_TIP.after(tries).after(self.awake));
        if self.is_due(moment) {
            self.start(Effect::ReadTip);
        }
    }

    pub(super) fn tip_read(&mut self, outcome: Outcome) {
        if let Outcome::Tip(tip) = outcome {
            self.retry_holdups(|blame| blame.tip.as_ref().is_some_and(|seen| *seen != tip));
        }
    }
}

fn is_held_by(task: &Task, cause: Cause) -> bool {
    task.holdup.as_ref().is_some_and(|holdup| holdup.blame.cause == cause)
}
