//! Oversight: when a round or a heartbeat is due. Neither spends a turn on a Team that has not changed.

mod blockers;
mod rounds;
mod verdicts;

use jiff::Timestamp;
use nightcrew_schedules::{Cadence, Wait};

use super::{Answer, step::Step};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::Effect,
    prompts,
    state::{Activity, Author, MessageKind, Oversight, PlanState, Role, Seat, Subject, Tab},
};

/// Keeps a setting from making the daemon spin.
const FASTEST_BEAT: Wait = Wait::seconds(1);

impl Step {
    pub(super) fn set_oversight(&mut self, mode: Oversight, every: Option<Wait>) -> Result<Answer, Refusal> {
        if every.is_some_and(|every| every < FASTEST_BEAT) {
            let hint = "Try `nightcrew curator mode heartbeat --every 30m`.";
            return Err(Code::BadSchedule.because(format!("Heartbeats are at least {FASTEST_BEAT} apart."), hint));
        }
        let curator = &mut self.team.curator;
        (curator.settings.mode, curator.settings.every) = (mode, every.unwrap_or(curator.settings.every));
        curator.beat_due = None;
        let text = format!("oversight is by {mode}; heartbeats are {} apart", curator.settings.every);
        self.event(EventKind::OversightChanged, text);
        if mode == Oversight::Heartbeat {
            self.close_notice(&Subject::Fallback);
        }
        Ok(Answer::Curator)
    }

    pub(super) fn settle_oversight(&mut self) {
        self.settle_round();
        let is_on_duty = self.team.plan.state == PlanState::Active
            && matches!(self.team.seat(), Seat::Agent | Seat::Owner)
            && !self.waits_for_the_owner();
        let (now, curator) = (self.now, &mut self.team.curator);
        let was_on_duty = std::mem::replace(&mut curator.is_on_duty, is_on_duty);
        if !is_on_duty {
            return;
        }
        // A time that passed during a suspension is not made up for. One too far off means that the date was set back.
        let renewed = |due: Option<Timestamp>, wait: Wait, longest: Wait| {
            due.filter(|due| (was_on_duty || *due > now) && *due <= longest.past(now)).unwrap_or(wait.past(now))
        };
        let (has_rounds, every) =
            (curator.settings.mode == Oversight::Curator, curator.settings.every.max(FASTEST_BEAT));
        curator.round_due = has_rounds.then(|| renewed(curator.round_due, curator.cadence.wait(), Cadence::LONGEST));
        curator.beat_due = (!has_rounds || curator.has_failed).then(|| renewed(curator.beat_due, every, every));

        if curator.beat_due.is_some_and(|due| due <= now) {
            curator.beat_due = Some(every.past(now));
            self.beat();
        }
        if self.team.curator.round.is_none() && self.team.curator.round_due.is_some_and(|due| due <= now) {
            match self.team.spending.limited_until(&self.curator_cast().0) {
                Some(reset) => self.team.curator.round_due = Some(reset.min(Cadence::LONGEST.past(now))),
                None => self.begin_round(false),
            }
        }
    }

    /// Nothing moves by itself, and the owner has been told why or has the seat.
    fn waits_for_the_owner(&self) -> bool {
        let team = &self.team;
        let moves =
            |tab: &Tab| !tab.role.is_passing() && tab.activity() != Some(Activity::Waiting) && self.is_moving(tab);
        let is_asked =
            || team.seat() == Seat::Owner || team.notices.values().any(|notice| !notice.subject.only_informs());
        let works = |effect: &Effect| {
            effect.is_work() && !(matches!(effect, Effect::Advance { .. }) && team.waves.obstacle().is_some())
        };
        self.is_stopped_by_blockers() || (is_asked() && !team.has_effect(works) && !team.open_tabs().any(moves))
    }

    fn beat(&mut self) {
        let digest = prompts::digest(&self.team, self.now);
        let is_busy = self.team.manager(Role::Orchestrator).is_some_and(|tab| self.is_moving(tab));
        if digest.has_work && !is_busy && self.team.curator.seen_by_beat.as_ref() != Some(&digest.sha256) {
            self.team.curator.seen_by_beat = Some(digest.sha256);
            // It says all that the reminder at a standstill would.
            self.team.plan.lull.reminded = true;
            self.event(EventKind::Heartbeat, "a heartbeat goes to the Orchestrator");
            self.tell_seat(Author::Host, MessageKind::Heartbeat, None, prompts::heartbeat(&digest.text));
        }
    }
}
