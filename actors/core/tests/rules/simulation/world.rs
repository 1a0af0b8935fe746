//! The simulation's main loop: it plays the daemon and the owner, and picks what happens next.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use nightcrew_core::{
    Context, Decision,
    api::{
        AgentRequest, Caller, CuratorRequest, DispatchRequest, EventKind, PlanRequest, Refusal, Reply, Request,
        ReviewRequest, SettingsRequest,
    },
    create_team, decide,
    ids::{EffectId, Nonce, TaskId, TeamId},
    input::{Fact, Input, LaunchEnd, Outcome, Output, TabOutcome},
    state::{
        ARCHIVE, Archive, Effect, Measure, MergeStyle, Oversight, Provider, Registry, Role, Seat, TabAction, Team,
        TokenCount,
    },
    views,
};
use nightcrew_schedules::{Moment, Wait};
use serde_json::json;

use super::{agents::Holder, dice::Dice, invariants::Ledger, machine::Repository, trace::Trace};
use crate::bench::{archives_in, new_team, plan};

pub struct World {
    pub dice: Dice,
    pub is_stormy: bool,
    /// Outages and loops take up much of a storm, so only some seeds have them.
    pub has_outages_and_loops: bool,
    /// The cause with which every check and every wave currently fails, if any.
    pub outage: Option<nightcrew_core::state::Cause>,
    /// How the turns of each provider that does not serve end.
    pub down_providers: BTreeMap<String, nightcrew_core::state::TurnEnd>,
    pub team: Team,
    pub holders: BTreeMap<Nonce, Holder>,
    pub repository: Repository,
    pub forge: super::forge::Forge,
    pub ledger: Ledger,
    pub kinds: Vec<EventKind>,
    pub trace: Trace,
    /// The simulated store, from which a restarted daemon rebuilds the Team.
    rows: BTreeMap<String, Vec<u8>>,
    /// The archived rows of `rows`, parsed.
    archives: [Archive; 2],
    /// Results that are on their way to the Team.
    pub results: Vec<(EffectId, Outcome)>,
    pub context: Context,
    pub registry: Registry,
    wake_at: Option<Moment>,
    is_verbose: bool,
    /// How many decisions in a row have logged no event.
    uneventful: usize,
}

#[derive(Clone)]
enum Move {
    RunEffect(EffectId),
    HandIn(usize),
    ReadJournal(Nonce),
    Act(Nonce),
}

impl World {
    pub fn new(seed: u64, is_verbose: bool) -> Self {
        let mut dice = Dice(seed);
        let ids = &["a", "b", "c", "d", "e"][..1 + dice.below(5)];
        let mut plan = plan(ids);
        for (index, task) in plan.tasks.iter_mut().enumerate() {
            task.needs = dice.pick(&ids[..index]).filter(|_| dice.percent(40)).map(|need| vec![TaskId(need.into())]);
            task.provider = dice
                .pick(&[None, None, None, Some("forgetful"), Some("forgetful"), Some("answering")])
                .flatten()
                .map(Into::into);
            task.edit = Some(vec!["file".into()]);
            task.run = dice.percent(8).then(|| "command".into());
            task.go = dice.percent(4).then(|| "publish".into());
        }
        let seat = dice.pick(&[Seat::Agent, Seat::Agent, Seat::Agent, Seat::Agent, Seat::Rules, Seat::Lead]).unwrap();
        let mut new = new_team(seat, dice.percent(15), if seat == Seat::Lead { crate::bench::plan(ids) } else { plan });
        new.settings.suggestions = dice.percent(25).then(Default::default);
        new.settings.confirm_plan = dice.percent(10);
        (new.settings.strict, new.settings.second_review) = (dice.percent(40), dice.percent(20));
        new.settings.sandbox.enabled = dice.percent(50);
        let answering = Provider { tools: false, ..new.settings.providers["forgetful"].clone() };
        new.settings.providers.insert("answering".into(), answering);
        new.settings.budget.tokens = dice.percent(20).then(|| TokenCount(1 + dice.below(3000) as u64));
        new.settings.budget.time = dice.percent(10).then(|| Wait::minutes(1 + dice.below(200) as u64));
        new.settings.max_workers = 1 + dice.below(3);
        // From the seed, so that the other rolls stay as they are.
        new.settings.warm_lanes = (seed % 3) as u8;
        new.settings.setup = (seed % 2 == 1 && new.settings.warm_lanes > 0).then(|| "setup".into());
        new.settings.provider = if dice.percent(30) { "forgetful" } else { "resuming" }.into();
        new.settings.release_gate = dice.percent(30).then(|| "release".into());
        new.settings.check = dice.percent(50).then(|| "suite".into());
        new.settings.merge = if dice.percent(40) { MergeStyle::Squash } else { MergeStyle::Merge };
        new.settings.notify = dice.percent(30).then(|| "notify".into());
        new.settings.providers.insert("spare".into(), new.settings.providers["resuming"].clone());
        for role in
            [Role::Orchestrator, Role::Worker, Role::Lead, Role::Challenger].into_iter().filter(|_| dice.percent(40))
        {
            new.settings.roles.entry(role).or_default().fallback = vec!["spare".into(), "forgetful".into()];
        }
        let context = crate::bench::context(Moment::default(), seed.into());
        let first =
            create_team(new, TeamId("id".into()), "/team".into(), &[], Default::default(), context.clone()).unwrap();
        let rows = crate::bench::rows_of(&first.team);
        let (holders, repository, ledger, kinds, results) = Default::default();
        Self {
            has_outages_and_loops: dice.percent(35),
            dice,
            is_stormy: true,
            outage: None,
            down_providers: BTreeMap::new(),
            team: first.team,
            forge: Default::default(),
            holders,
            repository,
            ledger,
            kinds,
            archives: archives_in(&rows),
            rows,
            results,
            context,
            registry: Registry::default(),
            wake_at: first.wake_at,
            trace: Trace::new(is_verbose),
            is_verbose,
            uneventful: 0,
        }
    }

    pub fn fault(&mut self, percent: usize) -> bool {
        self.is_stormy && self.dice.percent(percent)
    }

    pub fn calm_down(&mut self) {
        (self.is_stormy, self.outage, self.context.free_disk) = (false, None, 10_000);
        self.down_providers.clear();
        if !self.team.is_open() {
            self.catch_up();
            self.close_or_restore();
        }
    }

    /// Lets the daemon do all that it can, while every agent stands still.
    pub fn catch_up(&mut self) {
        while let Some(next) = self.moves().into_iter().find(|next| !matches!(next, Move::Act(_))) {
            self.make(next);
        }
    }

    pub fn store_whole(&mut self) {
        self.rows = crate::bench::rows_of(&self.team);
        self.archives = archives_in(&self.rows);
    }

    fn make(&mut self, next: Move) {
        match next {
            Move::RunEffect(id) => self.run_effect(id),
            Move::HandIn(index) => self.hand_in(index),
            Move::ReadJournal(nonce) => self.read_journal(&nonce),
            Move::Act(nonce) => self.act(&nonce),
        }
    }

    pub fn waits(&self) -> String {
        json!(views::why(&self.team, None, &self.context)).to_string()
    }

    pub fn trace_views(&mut self) {
        // Views must not panic when an archive is not loaded.
        let _ = self
            .team
            .without_archives()
            .try_read(|team| (views::why(team, None, &self.context), views::team(team, self.context.awake)));
        self.trace.add("why", self.waits().as_bytes());
        self.trace.add_json("status", json!(views::team(&self.team, self.context.awake)));
    }

    pub fn is_only_watching(&self) -> bool {
        self.uneventful > 100
            && !self.team.tasks.current().values().any(|task| task.awaits_a_retry())
            && !self.has_a_silent_loop()
    }

    /// Returns false if nothing is left that could happen.
    pub fn step(&mut self) -> bool {
        if self.fault(8) {
            self.inject_event();
            return true;
        }
        if self.team.wants_to_close() {
            self.close_by_host();
        }
        let moves = self.moves();
        let chosen = self.dice.pick(&moves).filter(|_| !self.fault(2));
        match chosen {
            Some(next) => self.make(next),
            None if self.team.is_at_rest() => self.close_or_restore(),
            None if self.team.is_open() && self.team.spending.limits.values().any(|limit| limit.until.is_some()) => {
                self.context.now = self.context.now.max(self.team.next_firing().unwrap());
                self.apply(Input::Tick).unwrap();
            }
            None => {
                let Some(moment) = self.wake_at.filter(|_| self.is_stormy || !self.is_only_watching()) else {
                    return false;
                };
                assert!(moment > self.context.awake, "a timer in the past would spin");
                self.context.awake = moment;
                self.apply(Input::Tick).unwrap();
            }
        }
        true
    }

    fn moves(&self) -> Vec<Move> {
        let waiting = self.team.effects.values().filter(|pending| self.results.iter().all(|(id, _)| *id != pending.id));
        let mut moves: Vec<Move> = waiting
            .map(|pending| Move::RunEffect(pending.id))
            .chain((0..self.results.len()).map(Move::HandIn))
            .collect();
        for launch in
            self.team.tabs.values().filter_map(|tab| tab.launch.as_ref()).filter(|launch| launch.holder_started)
        {
            let holder = &self.holders[&launch.nonce];
            if holder.journal.len() as u64 > launch.cursor || !holder.is_alive {
                moves.push(Move::ReadJournal(launch.nonce.clone()));
            }
        }
        moves.extend(
            self.holders.iter().filter(|(_, holder)| holder.can_act()).map(|(nonce, _)| Move::Act(nonce.clone())),
        );
        moves
    }

    fn run_effect(&mut self, id: EffectId) {
        let pending = self.team.effects[&id].clone();
        let outcome = if pending.abandoned { Outcome::Cancelled } else { self.perform(&pending.effect) };
        // A result that is lost makes the effect run again.
        if !self.fault(5) {
            self.results.push((id, outcome));
        }
    }

    fn hand_in(&mut self, index: usize) {
        let (effect, outcome) = if self.fault(5) { self.results[index].clone() } else { self.results.remove(index) };
        self.apply(Input::Done { effect, outcome }).unwrap();
    }

    fn read_journal(&mut self, nonce: &Nonce) {
        let tab = self.holders[nonce].tab;
        let applied = self.team.tabs[&tab].launch.as_ref().unwrap().cursor as usize;
        let index = if self.fault(5) { self.dice.below(applied + 1) } else { applied };
        let vanished = Fact::Ended { end: LaunchEnd::Halted, output: Output::Unreadable("gone".into()) };
        let fact = self.holders[nonce].journal.get(index).cloned().unwrap_or(vanished);
        // A restored Team reads facts a second time, and so briefs a conversation again that it finds to be dropped.
        if self.ledger.has_gap && fact == Fact::Dropped {
            self.ledger.forgets(&self.holders[nonce].session);
        }
        let unmoved = (index < applied).then(|| self.apply(Input::Tick).map(|_| self.team.clone()).unwrap());
        if unmoved.is_some() {
            // The repeat comes at the date of that tick, so that no wait can end in between.
            self.context.now = self.context.now.checked_sub(SignedDuration::from_millis(1)).unwrap();
        }
        self.apply(Input::Fact { tab, launch: nonce.clone(), cursor: index as u64 + 1, fact }).unwrap();
        assert!(unmoved.is_none_or(|before| before == self.team), "a fact counts twice");
    }

    /// Injects one random outside event: a fault, or a request from the owner.
    fn inject_event(&mut self) {
        let tab = self
            .dice
            .pick(&self.team.tabs.values().map(|tab| tab.name.clone()).collect::<Vec<_>>())
            .unwrap_or_default();
        let id = self.any_task();
        let request: Request = match self.dice.below(if self.has_outages_and_loops { 86 } else { 78 }) {
            78.. => return self.change_providers(),
            70.. => return self.change_surroundings(),
            62.. => return self.steer(),
            61 => return self.revert_a_task(),
            56.. => return self.act_beside_the_plan(),
            55 => AgentRequest::TabInterrupt { tab }.into(),
            53.. => SettingsRequest::Budget {
                changes: vec![(Measure::Tokens, self.dice.percent(30).then(|| 1 + self.dice.below(5000) as u64))],
            }
            .into(),
            51.. => return self.close_or_restore(),
            0..8 => return self.restart_daemon(),
            8 => {
                self.holders.values_mut().for_each(|holder| holder.is_alive = false);
                return self.restart_daemon();
            }
            9..13 => return self.jump_the_date(),
            13..16 => {
                let nonce = self.dice.pick(&self.holders.keys().cloned().collect::<Vec<_>>());
                return nonce.into_iter().for_each(|nonce| self.holders.get_mut(&nonce).unwrap().die());
            }
            16 => return self.context.free_disk = if self.dice.percent(50) { 1 } else { 10_000 },
            17 | 18 => return self.repository.commit_as_owner(),
            19..29 => AgentRequest::Send { to: tab, text: self.ledger.next_note() }.into(),
            29 if self.dice.percent(30) => PlanRequest::PlanPause.into(),
            29..33 => PlanRequest::PlanResume.into(),
            33 => DispatchRequest::TaskRespawn { id, note: None }.into(),
            34 if tab != "orchestrator" => AgentRequest::TabClose { tab, confirmed: true }.into(),
            35 if self.dice.percent(30) => ReviewRequest::TaskCancel { id }.into(),
            46..50 => CuratorRequest::CuratorRun.into(),
            50 => CuratorRequest::CuratorMode {
                mode: self.dice.pick(&[Oversight::Curator, Oversight::Heartbeat]).unwrap(),
                every: None,
            }
            .into(),
            40.. => return self.use_shell(Caller::Owner, "build"),
            36 => PlanRequest::TaskEdit {
                id,
                fields: serde_json::from_value(json!({"test": self.dice.roll().to_string()})).unwrap(),
            }
            .into(),
            _ => {
                let Some(notice) = self.dice.pick(&self.team.notices.values().cloned().collect::<Vec<_>>()) else {
                    return;
                };
                let choice = self.dice.pick(notice.subject.choices()).unwrap().to_string();
                SettingsRequest::NoticeAnswer {
                    id: notice.id.to_string(),
                    text: ["decide", "change", "answer"].contains(&choice.as_str()).then(|| "so".into()),
                    choice,
                }
                .into()
            }
        };
        let _ = self.ask(Caller::Owner, request);
    }

    pub fn any_task(&mut self) -> String {
        self.dice.pick(&self.team.tasks.values().map(|task| task.spec.id.0.clone()).collect::<Vec<_>>()).unwrap()
    }

    fn restart_daemon(&mut self) {
        let stored = crate::bench::from_rows(self.rows.clone());
        assert!(stored.armed.is_empty(), "something armed survives a restart");
        assert!(stored == Team { armed: Default::default(), ..self.team.clone() }, "the store does not hold the state");
        self.team = stored;
        self.results.clear();
        self.apply(Input::Tick).unwrap();
    }

    /// Simulates a sleep or a clock change. That may trigger only what goes by the date, such as a cron or a round.
    fn jump_the_date(&mut self) {
        self.apply(Input::Tick).unwrap();
        let (before, then) = (self.team.clone(), self.context.now);
        self.context.now =
            self.context.now.checked_add(SignedDuration::from_hours(self.dice.below(48) as i64 - 24)).unwrap();
        self.apply(Input::Tick).unwrap();
        // A GO lapses by the date, and an agent's first provider is tried again by it.
        let has_its_own_date = before.open_tabs().any(|tab| {
            before.has_go(tab, then) != before.has_go(tab, self.context.now)
                || (tab.stands_in_for.is_some() && self.team.tabs[&tab.id].stands_in_for.is_none())
        });
        assert!(
            Team { curator: self.team.curator.clone(), ..before.clone() } == self.team
                || has_its_own_date
                || before.next_firing().is_some_and(|due| due <= self.context.now),
            "the date changed the state"
        );
    }

    pub fn ask(&mut self, caller: Caller, request: impl Into<Request>) -> Reply {
        let request = crate::bench::change(request);
        let reply = self.apply(Input::Request { caller, request: request.clone() });
        if reply.is_ok() {
            self.ledger.granted(&request);
        }
        reply
    }

    pub fn apply(&mut self, input: Input) -> Reply {
        self.context.entropy = u128::from(self.dice.roll()) << 64 | u128::from(self.dice.roll());
        self.context.now = self.context.now.checked_add(SignedDuration::from_millis(1)).unwrap();
        let is_request = matches!(input, Input::Request { .. });
        let decision = self.decide(input).inspect_err(|refusal| self.trace.add_json("refusal", json!(refusal)))?;
        self.adopt(decision, is_request)
    }

    /// Tries first with no archive loaded, as a daemon that has just started does. No rule may panic because of that.
    fn decide(&self, input: Input) -> Result<Decision, Refusal> {
        let deciding = |team: &Team| decide(team, input.clone(), self.context.clone());
        let Ok(decided) = self.team.without_archives().try_read(deciding) else { return deciding(&self.team) };
        decided.map(|mut decision| {
            self.archives.iter().for_each(|archive| decision.team.load_archive(archive.clone()));
            decision
        })
    }

    pub fn adopt(&mut self, Decision { team, events, records, reply, wake_at }: Decision, is_request: bool) -> Reply {
        let was_paused = self.team.plan.state == nightcrew_core::state::PlanState::Paused;
        let wakes = |event: &&nightcrew_core::api::Event| {
            matches!(
                event.kind,
                EventKind::TabLaunched | EventKind::CronFired | EventKind::RoundStarted | EventKind::WaveStarted
            )
        };
        assert!(team.is_open() || events.iter().find(wakes).is_none(), "a closed Team starts something");
        for pending in team.effects.values().filter(|pending| self.team.effects.get(&pending.id).is_none()) {
            if let Effect::Tab { tab, action: TabAction::Deliver { .. }, .. } = &pending.effect {
                assert!(
                    team.task_held_by(&team.tabs[tab]).is_none_or(|task| !task.attempt.as_ref().unwrap().watch.is_due),
                    "a turn starts in a lane that is being looked at"
                );
                let is_spent =
                    team.spending.budget.tokens.is_some_and(|budget| team.spending.total().tokens.total() >= budget.0);
                assert!(
                    !is_spent && team.spending.limited_until(&team.tabs[tab].provider).is_none(),
                    "a turn starts that cannot be paid for"
                );
            }
        }
        self.trace.add_json("decision", json!([events, records, reply, wake_at]));
        let changes = team.changes_since(Some(&self.team));
        let has_other_archives = changes.iter().any(|row| row.key.starts_with(ARCHIVE));
        for row in changes {
            self.trace.add(&row.key, row.value.as_deref().unwrap_or_default());
            match row.value {
                Some(value) => self.rows.insert(row.key, value),
                None => self.rows.remove(&row.key),
            };
        }
        self.uneventful = if events.is_empty() { self.uneventful + 1 } else { 0 };
        for event in &events {
            if self.is_verbose {
                println!(
                    "{:>8} {:?} {:?} {:?}: {:.150}",
                    Wait::between(Moment::default(), self.context.awake).to_string(),
                    event.kind,
                    event.task,
                    event.tab,
                    event.text
                );
            }
            if !self.kinds.contains(&event.kind) {
                self.kinds.push(event.kind);
            }
        }
        let has = |kind: EventKind| events.iter().any(|event| event.kind == kind);
        assert!(!was_paused || is_request || !has(EventKind::PlanResumed), "a pause ends by itself");
        assert!(
            !was_paused || !(has(EventKind::RoundStarted) || has(EventKind::Heartbeat)),
            "a paused plan costs a turn"
        );
        super::outages::check(&self.team, &team, &events.iter().map(|event| event.kind).collect::<Vec<_>>());
        super::providers::check(&self.team, &team, &events);
        super::evidence::check(&self.team, &team, &events);
        super::sandbox::check(&self.team, &team);
        self.check_forge(&team, &events, is_request);
        super::steering::check(&self.team, &team, is_request);
        (self.team, self.wake_at) = (team, wake_at);
        if has_other_archives {
            self.archives = archives_in(&self.rows);
        }
        self.team.committed();
        self.archives.iter().for_each(|archive| self.team.load_archive(archive.clone()));
        self.ledger.check(&self.team, &events, &records, &self.context);
        // The decision must have settled: an immediate tick changes nothing, since nothing would schedule that tick.
        let tick = self.decide(Input::Tick).unwrap();
        let rows: Vec<String> = tick.team.changes_since(Some(&self.team)).into_iter().map(|row| row.key).collect();
        assert!(rows.is_empty() && tick.wake_at == wake_at, "a step is left undone: {rows:?} {:?}", tick.events);
        reply
    }

    fn perform(&mut self, effect: &Effect) -> Outcome {
        match effect {
            Effect::Tab { tab, launch, action: TabAction::Launch(order) } => {
                self.launch(*tab, launch, order);
                Outcome::Tab(TabOutcome::Launch(Ok(())))
            }
            Effect::Tab { launch, action, .. } => Outcome::Tab(self.order_holder(launch, action)),
            _ => self.work_on_repository(effect),
        }
    }
}
