//! A decision in the making, and the few ways in which any rule may add to it.

use jiff::Timestamp;
use nightcrew_schedules::Moment;

use super::{Context, Zones};
use crate::{
    api::{Event, EventKind},
    effect::{Effect, LaneAction, Pending},
    ids::{EffectId, SessionId, TabId, TaskId},
    prompts::clipped,
    state::{Lull, Note, Origin, Record, Status, Subject, Team},
};

const HISTORY: usize = 20;
const EVENT_TEXT: usize = 2000;
const NOTE_TEXT: usize = 8000;

pub(super) struct Step {
    pub team: Team,
    pub now: Timestamp,
    pub awake: Moment,
    pub other_agents: usize,
    pub free_disk: u64,
    pub zones: Zones,
    pub events: Vec<Event>,
    pub records: Vec<Record>,
    pub wake_at: Option<Moment>,
    entropy: u128,
}

/// A change of status with all that belongs to it.
pub(super) struct Transition {
    pub status: Status,
    pub kind: EventKind,
    pub detail: String,
    pub notify_owner: bool,
}

impl Transition {
    pub fn to(status: Status, kind: EventKind, detail: impl Into<String>) -> Self {
        Self { status, kind, detail: detail.into(), notify_owner: false }
    }

    pub fn with_notice(self) -> Self {
        Self { notify_owner: true, ..self }
    }
}

impl Step {
    pub fn new(team: Team, context: Context) -> Self {
        let Context { now, awake, entropy, other_agents, free_disk, zones } = context;
        Self {
            team,
            now,
            awake,
            other_agents,
            free_disk,
            zones,
            events: Vec::new(),
            records: Vec::new(),
            wake_at: None,
            entropy,
        }
    }

    /// The only way in which a task's status changes: the status, its detail and its notice go together.
    pub fn transition(&mut self, id: &TaskId, change: Transition) {
        let (times_review, task) = (self.team.workflow().times_review, &mut self.team.tasks[id]);
        let before = std::mem::replace(&mut task.status, change.status);
        (task.holdup, task.redispatch, task.yields_to) = (None, None, None);

        (task.started_at, task.stopped_at) =
            match task.is_under_way() && (times_review || task.status == Status::InProgress) {
                true => (task.started_at.or(Some(self.now)), None),
                false => (task.started_at, task.started_at.and(task.stopped_at.or(Some(self.now)))),
            };
        if before.word() != self.team.tasks[id].status.word() || change.kind == EventKind::TaskDispatched {
            self.allow_reminders_of(id);
        }
        self.abandon(
            |effect| matches!(effect, Effect::Lane { task, action: LaneAction::SetUp { .. }, .. } if task == id),
        );
        self.lift_blockers(id);
        self.note(id, change.kind, &change.detail);
        self.close_notice(&Subject::Task(id.clone()));
        self.close_notice(&Subject::Stuck(id.clone()));
        if change.notify_owner && !self.team.is_ruled(&self.team.tasks[id]) {
            self.raise_notice(Subject::Task(id.clone()), format!("Task {id}: {}", change.detail));
        }
        match self.team.tasks[id].origin {
            Origin::Plan => self.plan_moved(),
            Origin::Map => self.end_lull(),
            Origin::Run { .. } => {}
        }
    }

    /// Something changed in the tasks, so a lull is over and an ended plan is open again.
    pub fn plan_moved(&mut self) {
        self.end_lull();
        if self.team.plan.state.has_ended() {
            self.reopen_plan();
        }
    }

    fn end_lull(&mut self) {
        self.team.plan.lull = Lull::default();
        self.close_notice(&Subject::Lull);
    }

    /// Adds to the task's history and to the log.
    pub fn note(&mut self, id: &TaskId, kind: EventKind, text: &str) {
        let history = &mut self.team.tasks[id].history;
        history.push(Note { at: self.now, text: clipped(text, NOTE_TEXT) });
        history.drain(..history.len().saturating_sub(HISTORY));
        self.task_event(id, kind, text);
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

    fn log(&mut self, kind: EventKind, task: Option<TaskId>, tab: Option<TabId>, text: &str) {
        let tab = tab.map(|id| self.team.tabs[&id].name.clone());
        let (team, team_id) = (self.team.charter.name.clone(), self.team.charter.id.clone());
        let attempt =
            task.as_ref().and_then(|id| self.team.tasks.get(id)).map(|task| task.attempts).filter(|number| *number > 0);
        self.events.push(Event {
            at: self.now,
            kind,
            team,
            team_id,
            task,
            tab,
            attempt,
            used: None,
            text: clipped(text, EVENT_TEXT),
        });
    }

    pub fn start(&mut self, effect: Effect) {
        let id = EffectId(self.number());
        self.team.effects.insert(id, Pending { id, effect, since: self.awake, abandoned: false });
    }

    pub fn abandon(&mut self, unwanted: impl Fn(&Effect) -> bool) {
        for id in self.team.effects.keys_where(|pending| unwanted(&pending.effect)) {
            self.team.effects[&id].abandoned = true;
        }
    }

    /// Whether `moment` has come. If not, the Team is woken for it.
    pub fn is_due(&mut self, moment: Moment) -> bool {
        if moment > self.awake {
            self.wake_at = Some(self.wake_at.map_or(moment, |earlier| earlier.min(moment)));
        }
        moment <= self.awake
    }

    pub fn number(&mut self) -> u64 {
        self.team.counter.last += 1;
        self.team.counter.last
    }

    /// Sixteen hex digits that no one outside this decision could have known.
    pub fn random_mark(&mut self) -> String {
        // The multiplier is that of the 128-bit PCG generator.
        self.entropy = self.entropy.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
        format!("{:016x}", self.entropy >> 64)
    }

    /// In the form of a random UUID, which Claude Code requires.
    pub fn new_session(&mut self) -> SessionId {
        let (high, low) = (self.random_mark(), self.random_mark());
        SessionId(format!("{}-{}-4{}-a{}-{}", &high[..8], &high[8..12], &high[13..], &low[1..4], &low[4..]))
    }
}
