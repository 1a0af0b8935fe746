//! When the Curator's next round is due, and the heartbeat that stands in for the rounds.

use jiff::Timestamp;
use nightcrew_schedules::{Cadence, Wait};

use super::{
    KEY,
    blockers::is_stopped_by_blockers,
    curator_rounds::{advance_round, begin_round, curator_provider, end_round},
    neglect::count_all_as_reminded,
    reading_progress::{has_read, start_reading},
};
use crate::{
    api::EventKind,
    prompts,
    refusal::{Code, Refusal},
    rules::{
        messages, notices,
        step::{Answer, Step},
        tabs,
    },
    state::{Activity, Author, Effect, MessageKind, Oversight, PlanState, Role, RoundOutcome, Seat, Subject, Tab},
};

/// Keeps a setting from making the daemon spin.
const FASTEST_BEAT: Wait = Wait::seconds(1);

pub fn set_mode(step: &mut Step, mode: Oversight, every: Option<Wait>) -> Result<Answer, Refusal> {
    if every.is_some_and(|every| every < FASTEST_BEAT) {
        let hint = "Try `nightcrew curator mode heartbeat --every 30m`.";
        return Err(Code::BadSchedule.because(format!("Heartbeats are at least {FASTEST_BEAT} apart."), hint));
    }
    let curator = step.team.curator_mut(KEY);
    (curator.settings.mode, curator.settings.every) = (mode, every.unwrap_or(curator.settings.every));
    curator.beat_due = None;
    let text = format!("oversight is by {mode}; heartbeats are {} apart", curator.settings.every);
    step.event(EventKind::OversightChanged, text);
    if mode == Oversight::Heartbeat {
        notices::close(step, &Subject::Fallback);
    }
    Ok(Answer::Curator)
}

pub fn start_rounds_and_heartbeats(step: &mut Step) {
    advance_round(step);
    let is_on_duty = step.team.plan.state == PlanState::Active
        && matches!(step.team.seat(), Seat::Agent | Seat::Owner)
        && !waits_for_the_owner(step);
    let (now, curator) = (step.now, step.team.curator_mut(KEY));
    let was_on_duty = std::mem::replace(&mut curator.is_on_duty, is_on_duty);
    curator.is_beat_pending &= is_on_duty;
    if !is_on_duty {
        return;
    }
    // A due time that passed while oversight was suspended is skipped. One that is too far ahead means that the system
    // clock was set back.
    let renewed = |due: Option<Timestamp>, wait: Wait, longest: Wait| {
        due.filter(|due| (was_on_duty || *due > now) && *due <= longest.past(now)).unwrap_or(wait.past(now))
    };
    let (has_rounds, every) = (curator.settings.mode == Oversight::Curator, curator.settings.every.max(FASTEST_BEAT));
    curator.round_due = has_rounds.then(|| renewed(curator.round_due, curator.cadence.wait(), Cadence::LONGEST));
    curator.beat_due = (!has_rounds || curator.has_failed).then(|| renewed(curator.beat_due, every, every));

    if curator.beat_due.is_some_and(|due| due <= now) {
        curator.beat_due = Some(every.past(now));
        consider_heartbeat(step);
    }
    if step.team.curator.is_beat_pending && has_read(step) {
        send_heartbeat(step);
    }
    if step.team.curator.round.is_none() && step.team.curator.round_due.is_some_and(|due| due <= now) {
        match step.team.unserved_until(Role::Curator, &curator_provider(step).0) {
            Some(reset) => step.team.curator_mut(KEY).round_due = Some(reset.min(Cadence::LONGEST.past(now))),
            None => begin_round(step, false),
        }
    }
}

/// Whether nothing can move without the owner, who already knows. Oversight is suspended meanwhile.
fn waits_for_the_owner(step: &Step) -> bool {
    let team = &step.team;
    let moves =
        |tab: &Tab| !tab.role.is_one_turn() && tab.activity() != Some(Activity::Waiting) && tabs::is_moving(step, tab);
    let is_asked = || team.seat() == Seat::Owner || team.notices.values().any(|notice| !notice.subject.only_informs());
    let works = |effect: &Effect| {
        effect.is_work() && !(matches!(effect, Effect::Advance { .. }) && team.waves.obstacle().is_some())
    };
    let is_in_line = team.waves.in_line.is_some() && team.waves.obstacle().is_none();
    is_stopped_by_blockers(step)
        || (is_asked() && !is_in_line && !team.has_effect(works) && !team.open_tabs().any(moves))
}

/// Stops oversight, for a Team that is being closed.
pub fn suspend(step: &mut Step) {
    end_round(step, RoundOutcome::Ended, step.team.curator.cadence, "its Team was closed");
    let curator = step.team.curator_mut(KEY);
    (curator.is_on_duty, curator.is_beat_pending) = (false, false);
    curator.efforts.clear();
    curator.neglected.clear();
}

/// The heartbeat is a digest for the Orchestrator, in place of the Curator's rounds. It is sent only if there is work to
/// act on. While nothing changes, each wait for the next is twice as long as the last.
fn consider_heartbeat(step: &mut Step) {
    let digest = prompts::digest(&step.team, step.now);
    let is_busy = step.team.open_tab_with_role(Role::Orchestrator).is_some_and(|tab| tabs::is_moving(step, tab));
    if !digest.has_work || is_busy || step.team.leader_has_asked() {
        return;
    }
    let curator = step.team.curator_mut(KEY);
    let is_unchanged = curator.seen_by_beat.replace(digest.sha256.clone()) == Some(digest.sha256);
    curator.unchanged_beats = if is_unchanged { curator.unchanged_beats.saturating_add(1) } else { 0 };
    // At beats 0, 2, 6, 14 and so on.
    if curator.unchanged_beats.saturating_add(2).is_power_of_two() {
        curator.is_beat_pending = true;
        start_reading(step);
    }
}

fn send_heartbeat(step: &mut Step) {
    step.team.curator_mut(KEY).is_beat_pending = false;
    // The heartbeat also serves as the host's reminder.
    step.team.standstill_mut(KEY).reminded = true;
    count_all_as_reminded(step);
    step.event(EventKind::Heartbeat, "a heartbeat goes to the Orchestrator");
    let text = prompts::heartbeat(&prompts::digest(&step.team, step.now).text);
    messages::tell_seat(step, Author::Host, MessageKind::Heartbeat, None, text);
}
