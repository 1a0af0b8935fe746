//! The invariants that must hold after every decision, checked against a ledger kept independently of the Team.

use std::collections::{BTreeMap, BTreeSet};

use nightcrew_core::{
    Context,
    api::{AgentRequest, Event, EventKind, ShellRequest, TeamChange},
    ids::{RunId, SessionId, TaskId},
    state::{MessageKind, Record, Role, Seat, Status, Team, Wanted},
    views,
};

#[derive(Default)]
pub struct Ledger {
    /// The Team has lost a part of its history, so messages and commands from that time may come again.
    pub has_gap: bool,
    notes: usize,
    /// The owner's messages that were accepted, and have been neither delivered nor returned.
    owed: BTreeSet<String>,
    taken: BTreeSet<String>,
    sent_before_restore: BTreeSet<String>,
    last_confirmed: BTreeMap<u64, u64>,
    /// Which conversation has had the brief of which attempt.
    briefed: BTreeSet<(SessionId, String)>,
    /// The accepted commit of each task, and whether red checks were overridden for it.
    accepted: BTreeMap<TaskId, (String, bool)>,
    landed: BTreeSet<TaskId>,
    reverted: BTreeSet<TaskId>,
    crossed: BTreeSet<(TaskId, Option<u32>)>,
    settled: BTreeSet<TaskId>,
    finalized: BTreeSet<(TaskId, u32)>,
    with_lane: BTreeSet<TaskId>,
    started_runs: BTreeSet<RunId>,
    tokens: u64,
    /// Commands that the owner sent to a shell, whose results have not been reported.
    open_commands: Vec<String>,
}

fn notes_in(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|word| word.starts_with("note#"))
}

impl Ledger {
    /// What is still known of a Team that comes from a backup.
    pub fn after_a_restore(team: &Team) -> Self {
        let accepted = team
            .tasks
            .values()
            .filter_map(|task| Some((task.spec.id.clone(), (task.accepted_commit()?.to_owned(), !task.is_green()))));
        Self {
            has_gap: true,
            accepted: accepted.collect(),
            tokens: team.spending.total().tokens.total(),
            ..Self::default()
        }
    }

    pub fn next_note(&mut self) -> String {
        self.notes += 1;
        format!("note#{}", self.notes)
    }

    pub fn next_command(&mut self) -> String {
        self.notes += 1;
        format!("command#{}#", self.notes)
    }

    pub fn runs(&mut self, run: RunId) {
        assert!(self.started_runs.insert(run), "a command is run twice");
    }

    pub fn granted(&mut self, request: &TeamChange) {
        match request {
            TeamChange::Agent(AgentRequest::Send { text, .. }) => drop(self.owed.insert(text.clone())),
            TeamChange::Shell(ShellRequest::ShellRun { name, command, health: None, .. }) if name == "build" => {
                self.open_commands.push(command.clone())
            }
            _ => {}
        }
    }

    pub fn may_repeat(&mut self, delivery: &str) {
        self.sent_before_restore.extend(delivery.lines().flat_map(notes_in).map(str::to_owned));
    }

    /// An agent has read a delivery.
    pub fn took(&mut self, session: &SessionId, text: &str) {
        // A message quoted from a turn that was cut short does not count as a second delivery.
        for note in text.lines().filter(|line| !line.starts_with("> ")).flat_map(notes_in) {
            assert!(
                self.taken.insert(note.to_owned()) || self.sent_before_restore.remove(note),
                "{note} arrived twice"
            );
            self.owed.remove(note);
        }
        let briefs: Vec<&str> = text.split("] brief from host\n").skip(1).collect();
        assert!(briefs.len() <= 1, "two briefs in one turn");
        // A brief for a later attempt differs from the first by its history.
        for brief in briefs.iter().filter_map(|brief| brief.split("[nightcrew ").next()) {
            assert!(
                self.briefed.insert((session.clone(), brief.trim().to_owned())),
                "one conversation got a brief twice"
            );
        }
    }

    /// The conversation has lost its history, so it may get a brief again.
    pub fn forgets(&mut self, session: &SessionId) {
        self.briefed.retain(|(briefed, _)| briefed != session);
    }

    pub fn lands(&self, commit: usize, is_broken: bool) {
        let verdict = self.accepted.values().find(|(accepted, _)| *accepted == commit.to_string());
        let (_, overridden) = verdict.expect("a commit lands that is not accepted");
        assert!(!is_broken || *overridden, "a commit lands that fails its tests");
    }

    pub fn check(&mut self, team: &Team, events: &[Event], records: &[Record], context: &Context) {
        for (event, task) in events.iter().filter_map(|event| Some((event, event.task.as_ref()?))) {
            match event.kind {
                EventKind::TaskAccepted => {
                    let (accepted, overridden) = (&team.tasks[task], event.text.contains("over red checks"));
                    assert!(accepted.is_green() || overridden, "{task} is accepted on red");
                    self.accepted.extend(
                        accepted
                            .report
                            .as_ref()
                            .unwrap()
                            .commit
                            .clone()
                            .map(|commit| (task.clone(), (commit, overridden))),
                    );
                }
                EventKind::TaskDispatched => {
                    assert!(!team.lacks_go(&team.tasks[task]), "{task} starts without its GO");
                    assert!(
                        !team.tasks[task].is_planned() || !team.lacks_owners_approval(),
                        "{task} starts unapproved"
                    );
                }
                EventKind::BoundaryCrossed => drop(self.crossed.insert((task.clone(), event.attempt))),
                EventKind::GatesChecked
                    if self.crossed.remove(&(task.clone(), event.attempt)) && team.tasks[task].in_place.is_none() =>
                {
                    assert!(event.text.contains("boundary"), "{task} has crossed its boundary unpunished")
                }
                EventKind::TaskBounced | EventKind::TaskCancelled => drop(self.accepted.remove(task)),
                EventKind::TaskLanded => assert!(self.landed.insert(task.clone()), "{task} landed twice"),
                EventKind::LaneRemoved => drop(self.with_lane.remove(task)),
                _ => {}
            }
        }
        super::history::check(&mut self.reverted, team, events);
        records.iter().for_each(|record| self.enter(record));
        self.tokens += events.iter().filter_map(|event| Some(event.used?.tokens?.total())).sum::<u64>();
        assert_eq!(team.spending.total().tokens.total(), self.tokens, "the sums are not those of the events");
        let is_queued = |note: &String| team.queue.values().any(|message| message.text == *note);
        assert!(self.owed.iter().all(is_queued), "a message is lost, of {:?}", self.owed);
        let is_pending = |command: &String| {
            team.tabs
                .values()
                .filter_map(|tab| tab.shell.as_ref())
                .any(|shell| shell.runs().any(|run| run.command == *command))
        };
        assert!(self.open_commands.iter().all(is_pending), "a command has gone without a report");
        self.check_tasks(team);
        if !team.is_open() {
            return;
        }
        let is_unsent = |id| team.open_tabs().all(|tab| tab.delivery.iter().all(|sent| !sent.messages.contains(id)));
        let stale = team.queue.values().find(|message| {
            team.is_moot(message) && is_unsent(&message.id) && team.tabs[&message.to].wanted != Wanted::Closed
        });
        assert_eq!(stale, None, "a message waits that no longer holds");
        let waits = views::why(team, None, context).unwrap();
        for task in team.tasks.values().filter(|task| !task.is_final() && !task.is_a_builders_lane()) {
            assert!(
                waits.iter().any(|wait| wait.task.as_ref() == Some(&task.spec.id)),
                "why is silent about {}",
                task.spec.id
            );
        }
        assert!(team.plan.state.has_ended() || !waits.is_empty(), "an unfinished plan waits for nothing");
        assert!(team.seat() != Seat::Rules || team.curator.rounds == 0, "the rules have a Curator");
        let count = |role: Role| team.open_tabs().filter(|tab| tab.role == role).count();
        assert!(count(Role::Cartographer) <= 1 && count(Role::Orchestrator) <= 1, "a manager is there twice");
        assert!(
            team.tasks.values().filter(|task| task.in_place.is_some() && task.attempt.is_some()).count() <= 1,
            "two are in canonical"
        );
    }

    fn enter(&mut self, record: &Record) {
        match record {
            Record::Delivered(message) => {
                let before = self.last_confirmed.insert(message.to.0, message.id.0);
                assert!(before < Some(message.id.0), "messages are confirmed twice, or out of order");
                assert!(
                    self.has_gap || notes_in(&message.text).all(|note| self.taken.contains(note)),
                    "a message is confirmed that no one took"
                );
            }
            Record::Inbox(entry) if entry.kind == MessageKind::Undelivered => {
                notes_in(&entry.text).for_each(|note| _ = self.owed.remove(note))
            }
            Record::Inbox(entry) => self.open_commands.retain(|command| !entry.text.contains(command)),
            Record::Attempt { task, attempt, .. } => {
                assert!(self.finalized.insert((task.clone(), attempt.number)), "finalized twice")
            }
            _ => {}
        }
    }

    fn check_tasks(&mut self, team: &Team) {
        let mut workers = BTreeSet::new();
        let is_passed_on = |holder: &nightcrew_core::state::Task| {
            let is_its_lane = |lane: &nightcrew_core::state::Lane| lane.path.ends_with(&holder.spec.id.0);
            holder.is_a_builders_lane() && team.tasks.values().filter_map(|task| task.lane.as_ref()).any(is_its_lane)
        };
        for (id, task) in team.tasks.values().map(|task| (&task.spec.id, task)) {
            assert!(
                task.status != Status::InProgress || task.attempt.is_some() || !team.workflow().dispatches_tasks,
                "{id} is in progress with no attempt"
            );
            if let Some(attempt) = &task.attempt {
                assert!(
                    workers.insert(attempt.worker) && team.tabs[&attempt.worker].wanted == Wanted::Running,
                    "{id} has no Worker of its own"
                );
                assert!(
                    !task.is_final() && !self.finalized.contains(&(id.clone(), attempt.number)),
                    "a finalized attempt of {id} is back"
                );
            }
            assert!(task.is_final() || !self.settled.contains(id), "{id} came back to life");
            assert!(
                task.lane.is_some() || task.is_acceptance() || is_passed_on(task) || !self.with_lane.contains(id),
                "the lane of {id} is forgotten"
            );
            self.settled.extend(task.is_final().then(|| id.clone()));
            self.with_lane.extend(task.lane.as_ref().map(|_| id.clone()));
        }
    }
}
