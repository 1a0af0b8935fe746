//! Simulates a Team whose Workers run in pods, while pods are lost, links are cut, results are repeated and the daemon
//! restarts. Work is a number that each turn raises in the pod, and that only a lane action brings home.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use nightcrew_core::{
    Context,
    api::{Caller, DispatchRequest, EventKind, LandingRequest, PlanRequest, Request, ReviewRequest, SettingsRequest},
    create_team, decide,
    ids::{Nonce, TaskId, TeamId},
    input::{Fact, Input, LaunchEnd, Outcome, Output},
    state::{
        Effect, LaneAction, LinkState, PeerAccess, PeerOffer, Pending, PlanState, PodStatus, PodTimes, Seat, Status,
        Subject, TabAction, Team, TurnEnd,
    },
};
use nightcrew_schedules::{Moment, Wait};

use super::dice::Dice;
use crate::{
    bench::{change, context, done, from_rows, new_team, plan, rows_of},
    outcomes::{failure_of, success_of},
};

#[derive(Default)]
struct FakePod {
    /// The work in the lane's copy, once there is one.
    copy: Option<(TaskId, u32)>,
    is_gone: bool,
    is_cut_off: bool,
}

struct Agent {
    seat: String,
    task: TaskId,
    journal: Vec<Fact>,
    delivered: Vec<String>,
    is_in_a_turn: bool,
}

struct Cluster {
    dice: Dice,
    team: Team,
    awake: Moment,
    offer: PeerOffer,
    room: usize,
    pods: BTreeMap<String, FakePod>,
    used_seats: BTreeSet<String>,
    agents: BTreeMap<Nonce, Agent>,
    at_home: BTreeMap<TaskId, u32>,
    /// The work that each task's newest report is about.
    reported: BTreeMap<TaskId, u32>,
    events: Vec<(EventKind, Option<TaskId>)>,
}

impl Cluster {
    fn new(seed: u64, seat: Seat, tasks: usize, room: usize) -> Self {
        let ids: Vec<String> = (0..tasks).map(|number| format!("t{number}")).collect();
        let mut new = new_team(seat, false, plan(&ids.iter().map(String::as_str).collect::<Vec<_>>()));
        (new.settings.worker_peer, new.settings.max_workers) = (Some("pool".into()), tasks);
        let offer = PeerOffer {
            version: "1".into(),
            identity: "pod".into(),
            program: "/nightcrew".into(),
            knows_us_as: "home".into(),
            access: PeerAccess::Full,
            free: 1,
            default_provider: "resuming".into(),
            providers: new.settings.providers.clone(),
            runs_commands: true,
        };
        let times = PodTimes {
            linger: Wait::minutes(2),
            save_every: Wait::minutes(1),
            orphaned: Wait::minutes(60),
            deadline: Wait::minutes(600),
        };
        let peers =
            Arc::new([("pool".into(), LinkState::Pool { offer: offer.clone(), times, carry: Vec::new() })].into());
        let first =
            create_team(new, TeamId("id".into()), "/team".into(), &[], peers, context(Moment::default(), 0)).unwrap();
        let (team, events) = (first.team, first.events.into_iter().map(|event| (event.kind, event.task)).collect());
        let (pods, used_seats, agents, at_home, reported) = Default::default();
        Self {
            dice: Dice(seed),
            team,
            awake: Moment::default(),
            offer,
            room,
            pods,
            used_seats,
            agents,
            at_home,
            reported,
            events,
        }
    }

    fn apply(&mut self, input: Input) -> bool {
        let entropy = u128::from(self.dice.roll()) << 64 | u128::from(self.dice.roll());
        let Ok(decision) = decide(&self.team, input, Context { entropy, ..context(self.awake, 0) }) else {
            return false;
        };
        self.events.extend(decision.events.into_iter().map(|event| (event.kind, event.task)));
        self.team = decision.team;
        decision.reply.is_ok()
    }

    fn ask(&mut self, request: impl Into<Request>) -> bool {
        self.apply(Input::Request { caller: Caller::Owner, request: change(request) })
    }

    /// Does what the daemon does with the seats that the Team wants. Returns whether the Team had news from it.
    fn keep_pods(&mut self) -> bool {
        let wanted = self.team.seats();
        for (_, pod) in self.pods.extract_if(.., |seat, _| !wanted.contains_key(seat.as_str())) {
            let copy = pod.copy.filter(|_| !pod.is_gone && !pod.is_cut_off);
            assert!(
                copy.is_none_or(|(task, work)| self.at_home[&task] == work),
                "a pod is deleted with work that is not home"
            );
        }
        let mut peers = BTreeMap::from([("pool".to_owned(), self.team.peers["pool"].clone())]);
        for (seat, was_used) in wanted {
            if !self.pods.contains_key(seat) && self.pods.len() < self.room {
                assert!(!was_used && self.used_seats.insert(seat.into()), "a seat gets a second pod");
                self.pods.insert(seat.into(), FakePod::default());
            }
            let state = match self.pods.get(seat) {
                None => LinkState::Pod(PodStatus::Waiting("full".into())),
                Some(pod) if pod.is_gone => {
                    LinkState::Pod(PodStatus::Gone { why: "was deleted".into(), is_out_of_memory: false })
                }
                Some(pod) if pod.is_cut_off => LinkState::Down("cut".into()),
                Some(_) => LinkState::Up(self.offer.clone()),
            };
            peers.insert(seat.into(), state);
        }
        let is_news = *self.team.peers != peers;
        self.team.peers = Arc::new(peers);
        is_news && self.apply(Input::Tick)
    }

    fn is_linked(&self, seat: &str) -> bool {
        self.pods.get(seat).is_some_and(|pod| !pod.is_gone && !pod.is_cut_off)
    }

    /// `None` while the effect waits for a link.
    fn perform(&mut self, Pending { effect, abandoned, .. }: &Pending) -> Option<Outcome> {
        match effect {
            _ if *abandoned => return Some(Outcome::Cancelled),
            Effect::Lane { peer: Some(seat), .. } if !self.team.peers.contains_key(seat) => {
                return Some(failure_of(effect, "no such peer"));
            }
            Effect::Lane { task, peer: Some(seat), action, .. } if !matches!(action, LaneAction::TryMerge { .. }) => {
                self.is_linked(seat).then_some(())?;
                let (copy, home) = (&mut self.pods.get_mut(seat)?.copy, self.at_home.entry(task.clone()).or_default());
                copy.iter().for_each(|(_, work)| *home = *work);
                match action {
                    LaneAction::Prepare { .. } | LaneAction::Confine { .. } => *copy = Some((task.clone(), *home)),
                    LaneAction::Check { .. } => {
                        assert!(copy.is_some() && *home >= self.reported[task], "a report is checked without its work")
                    }
                    _ => {}
                }
            }
            Effect::Lane { action: LaneAction::Prepare { .. } | LaneAction::Check { .. }, .. } => {
                panic!("a pod's work is done at home")
            }
            Effect::Tab { tab, launch, action } => {
                let (seat, task) = (self.team.tabs[tab].remote.clone()?.peer, self.team.tabs[tab].task.clone());
                self.is_linked(&seat).then_some(())?;
                if matches!(action, TabAction::Launch(_)) && !self.agents.contains_key(launch) {
                    let (task, _) = self.pods[&seat]
                        .copy
                        .clone()
                        .filter(|(own, _)| task.is_none_or(|task| task == *own))
                        .expect("an agent starts without its lane");
                    self.agents.insert(
                        launch.clone(),
                        Agent { seat, task, journal: vec![Fact::Ready], delivered: Vec::new(), is_in_a_turn: false },
                    );
                }
                match (action, self.agents.get_mut(launch)) {
                    (TabAction::Deliver { id, .. }, Some(agent)) if !agent.delivered.contains(&id.0) => {
                        agent.delivered.push(id.0.clone());
                        agent.is_in_a_turn = true;
                        agent.journal.extend([Fact::TurnStarted, Fact::Taken { delivery: id.clone() }]);
                    }
                    (TabAction::Stop, Some(agent)) => {
                        agent.is_in_a_turn = false;
                        agent.journal.push(Fact::Ended { end: LaunchEnd::Halted, output: Output::Empty });
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        Some(success_of(effect))
    }

    /// Each of these does its kind of work for `percent` of those that have some, and returns whether it did any.
    fn run_effects(&mut self, percent: usize) -> bool {
        let mut has_worked = false;
        for id in self.team.effects.values().map(|pending| pending.id).collect::<Vec<_>>() {
            let Some(pending) = self.team.effects.get(&id).cloned().filter(|_| self.dice.percent(percent)) else {
                continue;
            };
            if let Some(outcome) = self.perform(&pending).filter(|_| self.dice.percent(percent.max(80))) {
                has_worked |= self.apply(Input::Done { effect: id, outcome });
            }
        }
        has_worked
    }

    fn read_journals(&mut self, percent: usize) -> bool {
        let unread = self.team.tabs.current().values().filter_map(|tab| {
            let launch = tab.launch.as_ref().filter(|launch| launch.holder_started)?;
            let agent = self.agents.get(&launch.nonce).filter(|agent| self.is_linked(&agent.seat))?;
            let fact = agent.journal.get(launch.cursor as usize)?.clone();
            Some(Input::Fact { tab: tab.id, launch: launch.nonce.clone(), cursor: launch.cursor + 1, fact })
        });
        unread
            .collect::<Vec<_>>()
            .into_iter()
            .filter(|fact| self.dice.percent(percent) && self.apply(fact.clone()))
            .count()
            > 0
    }

    fn end_turns(&mut self, percent: usize) -> bool {
        let working = self.agents.iter().filter(|(_, agent)| agent.is_in_a_turn && self.is_linked(&agent.seat));
        let working: Vec<Nonce> = working.map(|(launch, _)| launch.clone()).collect();
        for launch in working.iter().filter(|_| self.dice.percent(percent)).cloned().collect::<Vec<_>>() {
            let agent = self.agents.get_mut(&launch).unwrap();
            let (task, (_, work)) =
                (agent.task.clone(), self.pods.get_mut(&agent.seat).unwrap().copy.as_mut().unwrap());
            (*work, agent.is_in_a_turn) = (*work + 1, false);
            agent.journal.push(Fact::TurnEnded { end: TurnEnd::Completed, reply: String::new() });
            let work = *work;
            if self.apply(Input::Request { caller: Caller::Launch(launch), request: change(done()) }) {
                self.reported.insert(task, work);
            }
        }
        !working.is_empty()
    }

    /// The owner's moves. A result is bounced now and then while `is_picky`.
    fn lead(&mut self, is_picky: bool) -> bool {
        let retries =
            self.team.notices.values().filter(|notice| matches!(notice.subject, Subject::Pool(_)) && !is_picky);
        let answer = |id| {
            SettingsRequest::NoticeAnswer {
                id: format!("{}.{id}", self.team.config.name),
                choice: "retry".into(),
                text: None,
            }
            .into()
        };
        let mut moves: Vec<Request> = retries.map(|notice| answer(notice.id)).collect();
        if self.team.seat() == Seat::Owner {
            moves.extend((self.team.plan.state == PlanState::Draft).then(|| PlanRequest::PlanApprove.into()));
            for task in self.team.tasks.current().values() {
                let id = task.spec.id.0.clone();
                moves.push(match task.status {
                    Status::Pending => DispatchRequest::TaskDispatch { id, note: None, canonical: false }.into(),
                    Status::InReview { .. } if is_picky && self.dice.percent(70) => {
                        ReviewRequest::TaskBounce { id, attempt: None, reason: "r".into(), evidence: "e".into() }.into()
                    }
                    Status::InReview { .. } => ReviewRequest::TaskAccept { id, attempt: None, overriding: None }.into(),
                    _ if task.accepted_commit().is_some() && !self.team.waves.holds(&task.spec.id) => {
                        LandingRequest::TaskLand { ids: vec![id] }.into()
                    }
                    _ => continue,
                });
            }
        }
        moves.into_iter().filter(|request| self.ask(request.clone())).count() > 0
    }

    fn strike(&mut self) {
        let seat = self.dice.pick(&self.pods.keys().cloned().collect::<Vec<_>>());
        match (self.dice.below(12), seat.and_then(|seat| self.pods.get_mut(&seat))) {
            (0..2, Some(pod)) => pod.is_gone = true,
            (2..4, Some(pod)) => pod.is_cut_off = true,
            (4..8, _) => self.pods.values_mut().for_each(|pod| pod.is_cut_off = false),
            (8, _) => self.team = Team { peers: self.team.peers.clone(), ..from_rows(rows_of(&self.team)) },
            (9, _) => _ = self.lead(true),
            _ => {
                self.awake = Wait::seconds(70).after(self.awake);
                self.apply(Input::Tick);
            }
        }
    }

    fn work(&mut self, percent: usize, ends_turns: bool) -> bool {
        self.keep_pods()
            | self.run_effects(percent)
            | self.read_journals(percent)
            | (ends_turns && self.end_turns(percent))
    }

    fn finish(&mut self) {
        self.pods.values_mut().for_each(|pod| pod.is_cut_off = false);
        assert!((0..1000).any(|_| !self.work(100, true) && !self.lead(false)), "never at rest");
        let count = |kind: EventKind| self.events.iter().filter(|(own, _)| *own == kind).count();
        let landed: BTreeSet<_> =
            self.events.iter().filter(|(kind, _)| *kind == EventKind::TaskLanded).map(|(_, task)| task).collect();
        assert_eq!(
            [landed.len(), count(EventKind::TaskLanded)],
            [self.team.plan_size(); 2],
            "{:#?}",
            self.team.tabs.current()
        );
        assert!(self.pods.is_empty() && self.team.seats().is_empty(), "a pod is left");
        let blame = [EventKind::WorkerLost, EventKind::TaskCorrected, EventKind::TaskBlocked, EventKind::TaskFailed];
        assert_eq!((blame.map(count), count(EventKind::TaskDispatched)), ([0; 4], self.team.plan_size()));
    }
}

#[test]
fn lost_pods_cost_no_attempt_and_no_work_that_was_reported() {
    let mut kinds = Vec::new();
    for seed in 0..300 {
        let mut cluster = Cluster::new(seed, if seed % 3 == 0 { Seat::Rules } else { Seat::Owner }, 3, 2);
        let living = std::panic::AssertUnwindSafe(|| {
            for _ in 0..150 {
                cluster.work(50, true);
                if cluster.dice.percent(60) {
                    cluster.strike();
                }
            }
            cluster.finish();
        });
        std::panic::catch_unwind(living).unwrap_or_else(|_| panic!("seed {seed}: {:?}", cluster.events));
        kinds.extend(cluster.events.into_iter().map(|(kind, _)| kind));
    }
    for kind in [EventKind::PodLost, EventKind::PodReleased, EventKind::PeerUnreachable, EventKind::TaskBounced] {
        assert!(kinds.iter().filter(|seen| **seen == kind).count() >= 100, "too few seeds get as far as {kind:?}");
    }
}

/// A decision takes longer the more Workers its Team has, so they are in twenty Teams. `NIGHTCREW_TEAMS=1` puts all in one.
#[test]
fn a_thousand_workers_are_at_work_at_once_and_each_task_lands() {
    let count = std::env::var("NIGHTCREW_TEAMS").map_or(20, |count| count.parse().unwrap());
    let mut teams: Vec<Cluster> =
        (0..count).map(|seed| Cluster::new(seed as u64, Seat::Rules, 1000 / count, 1000)).collect();
    while teams.iter_mut().map(|own| own.work(100, false)).filter(|has_worked| *has_worked).count() > 0 {}
    assert_eq!(teams.iter().flat_map(|own| own.team.open_tabs()).filter(|tab| tab.is_in_a_turn()).count(), 1000);
    let began = std::time::Instant::now();
    (0..100).for_each(|_| _ = teams[0].apply(Input::Tick));
    println!("a decision of a Team with {} Workers takes {:?}", 1000 / count, began.elapsed() / 100);
    teams.iter_mut().flat_map(|own| own.pods.values_mut()).step_by(20).for_each(|pod| pod.is_gone = true);
    teams.iter_mut().for_each(Cluster::finish);
    assert_eq!(teams.iter().map(|own| own.used_seats.len()).sum::<usize>(), 1050);
}
