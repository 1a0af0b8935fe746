//! [`Step`] is a decision while it is being made: the next state, and the events, records and timer that go with it.
//!
//! Owns: the Team's counters and its pending effects.
//!
//! Every rule is a function that takes a `Step`. It can read the whole Team, but write only its own room's rows: see
//! `ownership.rs`. A rule that refuses leaves its `Step` half changed, and the caller throws it away.

mod answer;
mod context;
mod ownership;
mod signal;

use jiff::Timestamp;
use nightcrew_schedules::Moment;
use serde_json::Value;

pub(super) use self::ownership::{Owner, owner, write_key};
pub use self::{
    answer::{Answer, json},
    context::{Context, Decision, Zones},
    ownership::GuardedTeam,
    signal::Signal,
};
use crate::{
    api::{Event, EventKind},
    ids::{EffectId, SessionId, TabId, TaskId},
    state::{Counter, Effect, Pending, Record, Rival, SlowGit, Team, Used},
    text::clipped,
};

/// Characters of an event's text that the log keeps.
const EVENT_TEXT: usize = 2000;

pub struct Step {
    pub team: GuardedTeam,
    pub now: Timestamp,
    pub awake: Moment,
    pub other_agents: usize,
    pub rivals: Vec<Rival>,
    pub free_disk: u64,
    pub zones: Zones,
    redact: crate::state::Redact,
    events: Vec<Event>,
    records: Vec<Record>,
    wake_at: Option<Moment>,
    entropy: u128,
    react: fn(&mut Step, Signal),
}

impl Step {
    /// `react` is called for each [`Signal`].
    pub fn new(team: Team, context: Context, react: fn(&mut Step, Signal)) -> Self {
        let Context { now, awake, entropy, other_agents, rivals, free_disk, zones, redact } = context;
        let (team, events, records) = (GuardedTeam(team), Vec::new(), Vec::new());
        Self {
            team,
            now,
            awake,
            other_agents,
            rivals,
            free_disk,
            zones,
            redact,
            events,
            records,
            wake_at: None,
            entropy,
            react,
        }
    }

    /// Archives the rows that are finished. The reply is null until the caller renders its [`Answer`].
    pub fn into_decision(self) -> Decision {
        let Self { team: GuardedTeam(mut team), events, records, wake_at, .. } = self;
        team.archive_what_is_finished();
        Decision { team, events, records, reply: Ok(Value::Null), wake_at }
    }

    /// Tells the rooms above the caller's own what has happened. They have reacted when this returns.
    pub fn signal(&mut self, signal: Signal) {
        (self.react)(self, signal);
    }

    /// The text without secrets. `inputs/redaction.rs` says where this is applied.
    pub fn redacted(&self, text: &str) -> String {
        self.team.config.redacted(text, self.redact)
    }

    pub fn event(&mut self, kind: EventKind, text: impl AsRef<str>) {
        self.log(kind, None, None, text.as_ref());
    }

    pub fn task_event(&mut self, id: &TaskId, kind: EventKind, text: impl AsRef<str>) {
        let worker = self.team.tasks[id].attempt.as_ref().map(|attempt| attempt.worker);
        self.log(kind, Some(id.clone()), worker, text.as_ref());
    }

    pub fn tab_event(&mut self, id: TabId, kind: EventKind, text: impl AsRef<str>) {
        self.log(kind, self.team.tabs[&id].task.clone(), Some(id), text.as_ref());
    }

    pub fn usage_event(&mut self, id: TabId, used: Used, text: impl AsRef<str>) {
        self.log(EventKind::Used, self.team.tabs[&id].task.clone(), Some(id), text.as_ref()).used = Some(used);
    }

    fn log(&mut self, kind: EventKind, task: Option<TaskId>, tab: Option<TabId>, text: &str) -> &mut Event {
        let tab = tab.map(|id| self.team.tabs[&id].name.clone());
        let (team, team_id) = (self.team.config.name.clone(), self.team.config.id.clone());
        let attempt =
            task.as_ref().and_then(|id| self.team.tasks.get(id)).map(|task| task.attempts).filter(|number| *number > 0);
        let text = clipped(&self.redacted(text), EVENT_TEXT);
        self.events.push_mut(Event { at: self.now, kind, team, team_id, task, tab, attempt, used: None, text })
    }

    pub fn record(&mut self, record: Record) {
        self.records.push(record);
    }

    /// The effect runs once the decision is stored.
    pub fn start_effect(&mut self, effect: Effect) {
        let id = EffectId(self.next_number());
        self.team.0.effects.insert(
            id,
            Pending { id, effect, since: self.awake, abandoned: false, slow_git: None, waits_for_gates: false },
        );
    }

    /// Asks the daemon to cancel these effects. Each stays pending until it has stopped, and its outcome is then
    /// dropped.
    pub fn abandon_effects(&mut self, unwanted: impl Fn(&Effect) -> bool) {
        for id in self.team.effects.keys_where(|pending| unwanted(&pending.effect)) {
            self.team.0.effects[&id].abandoned = true;
        }
    }

    pub fn set_slow_git(&mut self, id: EffectId, slow_git: Option<SlowGit>) {
        self.team.0.effects[&id].slow_git = slow_git;
    }

    pub fn set_waits_for_gates(&mut self, id: EffectId, waits: bool) {
        self.team.0.effects[&id].waits_for_gates = waits;
    }

    /// Removes an effect that has ended. Returns it, unless it is unknown or was abandoned.
    pub fn finish_effect(&mut self, id: EffectId) -> Option<Effect> {
        self.team.0.effects.remove(&id).filter(|pending| !pending.abandoned).map(|pending| pending.effect)
    }

    /// Returns whether `moment` has come. If it has not, schedules a tick for it.
    pub fn due_or_schedule(&mut self, moment: Moment) -> bool {
        if moment > self.awake {
            self.wake_at = Some(self.wake_at.map_or(moment, |earlier| earlier.min(moment)));
        }
        moment <= self.awake
    }

    /// Forgets the scheduled tick, for rules that are about to name all of their deadlines again.
    pub fn clear_schedule(&mut self) {
        self.wake_at = None;
    }

    /// Changes whenever a rule logs an event or takes a number, as it does for each new row, message and effect.
    pub fn progress(&self) -> (Counter, usize) {
        (self.team.counter, self.events.len())
    }

    /// A number that this Team has never used.
    pub fn next_number(&mut self) -> u64 {
        self.count(|counter| &mut counter.last)
    }

    /// Adds one to a counter, and returns its new value.
    pub fn count(&mut self, which: fn(&mut Counter) -> &mut u64) -> u64 {
        let counter = which(&mut self.team.0.counter);
        *counter += 1;
        *counter
    }

    /// Sixteen unpredictable hex digits.
    pub fn random_mark(&mut self) -> String {
        // The multiplier is that of the 128-bit PCG generator.
        self.entropy = self.entropy.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
        format!("{:016x}", self.entropy >> 64)
    }

    /// A session id in the form of a random UUID, which Claude Code requires.
    pub fn new_session(&mut self) -> SessionId {
        let (high, low) = (self.random_mark(), self.random_mark());
        SessionId(format!("{}-{}-4{}-a{}-{}", &high[..8], &high[8..12], &high[13..], &low[1..4], &low[4..]))
    }
}
