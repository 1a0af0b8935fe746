//! The test fixture: one Team on a fake machine, on which every effect succeeds at once.

use jiff::Timestamp;
use nightcrew_core::{
    Context, Decision,
    api::{
        AgentRequest, Caller, DispatchRequest, Event, NewTeam, PlanFile, PlanRequest, Reply, Request, ShellRequest,
        TeamChange,
    },
    create_team, decide,
    ids::TeamId,
    input::{Fact, Input, Outcome, TabOutcome},
    state::{Archive, ArchiveKind, Claim, ClaimKind, Effect, Record, Rows, Seat, Tab, TabAction, Team, TurnEnd},
};
use nightcrew_schedules::{Moment, Wait};
use serde_json::json;

pub struct Bench {
    pub team: Team,
    pub now: Timestamp,
    pub awake: Moment,
    pub events: Vec<Event>,
    pub records: Vec<Record>,
    /// The text of each delivery, with its tab's name.
    pub delivered: Vec<(String, String)>,
    pub pulse: u64,
    pub loses_conversations: bool,
    pub gets_ready: bool,
    decisions: u128,
}

pub fn plan(ids: &[&str]) -> PlanFile {
    let defaults = json!({"role": "r", "guidance": "g", "personality": "p", "criteria": ["c"], "test": "true"});
    let tasks: Vec<_> = ids.iter().map(|id| json!({"id": id})).collect();
    serde_json::from_value(json!({"goal": "goal", "defaults": defaults, "task": tasks})).unwrap()
}

pub fn new_team(seat: Seat, planner: bool, plan: PlanFile) -> NewTeam {
    let provider = |resumes: bool| json!({"kind": if resumes { "claude" } else { "command" }, "command": ["agent"], "env": {}, "resumes": resumes, "system_prompt": resumes, "tools": true, "mcp": true, "approvals": "policy"});
    let new = json!({
        "seat": seat, "planner": planner, "full_access": true, "plan": plan, "environment": {},
        "place": {"repository": "/repo", "git_folder": "/repo/.git", "destination": "main", "canonical": {"at": "/repo"}},
        "settings": {
            "provider": "resuming", "worker_provider": "resuming", "permissions": "workspace", "max_workers": 2, "max_agents": 16,
            "min_free_disk": 200, "merge_subject": "Merge {task}", "curator": {}, "roles": {}, "budget": {},
            "providers": {"resuming": provider(true), "forgetful": provider(false)}, "gates": {}, "kinds": {}, "suggestions": (seat == Seat::Lead).then(|| json!({"model": "small"})), "contracts": "docs/contracts", "timeouts": {}, "retries": {},
        },
    });
    serde_json::from_value(new).unwrap()
}

pub fn context(awake: Moment, decisions: u128) -> Context {
    Context {
        now: Timestamp::UNIX_EPOCH,
        awake,
        entropy: decisions << 64 | 0x9e37,
        other_agents: 0,
        rivals: Vec::new(),
        zones: |name| jiff::tz::TimeZone::get(name).ok(),
        free_disk: 10_000,
        redact: |text, _| text.replace("s3cret", "[redacted]"),
    }
}

pub fn open_shell(name: &str) -> Request {
    ShellRequest::ShellOpen(nightcrew_core::api::NewShell {
        name: name.into(),
        program: "bash".into(),
        bound: Some(Wait::minutes(1)),
        folder: "/repo".into(),
    })
    .into()
}

pub fn done() -> Request {
    AgentRequest::Report(Claim { kind: ClaimKind::Done, summary: "did it".into(), at: None }).into()
}

impl Bench {
    pub fn new(seat: Seat, planner: bool, ids: &[&str]) -> Self {
        let (awake, context) = (Moment::default(), context(Moment::default(), 0));
        let first = create_team(
            new_team(seat, planner, plan(ids)),
            TeamId("id".into()),
            "/team".into(),
            &[],
            Default::default(),
            context.clone(),
        )
        .unwrap();
        let mut bench = Self {
            team: first.team,
            now: context.now,
            awake,
            events: first.events,
            records: Vec::new(),
            delivered: Vec::new(),
            pulse: 0,
            loses_conversations: false,
            gets_ready: true,
            decisions: 0,
        };
        bench.run_effects();
        bench
    }

    /// A Team with an approved plan and an idle agent Orchestrator.
    pub fn active(ids: &[&str]) -> Self {
        let mut bench = Self::new(Seat::Agent, false, ids);
        bench.ask("orchestrator", PlanRequest::PlanApprove).unwrap();
        bench.end_turn("orchestrator");
        bench
    }

    pub fn decide(&self, input: Input) -> Result<Decision, nightcrew_core::api::Refusal> {
        decide(&self.team, input, Context { now: self.now, ..context(self.awake, self.decisions) })
    }

    fn apply(&mut self, input: Input) -> Reply {
        self.decisions += 1;
        let decision = self.decide(input)?;
        self.team = decision.team;
        self.events.extend(decision.events);
        self.records.extend(decision.records);
        decision.reply
    }

    pub fn tab(&self, name: &str) -> &Tab {
        self.team.tab_named(name).unwrap()
    }

    pub fn caller(&self, name: &str) -> Caller {
        if name == "owner" { Caller::Owner } else { Caller::Launch(self.tab(name).last_launch.clone().unwrap()) }
    }

    pub fn ask(&mut self, name: &str, request: impl Into<Request>) -> Reply {
        let reply = self.apply(Input::Request { caller: self.caller(name), request: change(request) });
        self.run_effects();
        reply
    }

    pub fn dispatch(&mut self, id: &str) {
        self.ask("orchestrator", DispatchRequest::TaskDispatch { id: id.into(), note: None, canonical: false })
            .unwrap();
    }

    pub fn fact(&self, name: &str, fact: Fact) -> Input {
        let (tab, launch) = (self.tab(name).id, self.tab(name).launch.as_ref().unwrap());
        Input::Fact { tab, launch: launch.nonce.clone(), cursor: launch.cursor + 1, fact }
    }

    pub fn tell(&mut self, name: &str, fact: Fact) {
        self.apply(self.fact(name, fact)).unwrap();
        self.run_effects();
    }

    pub fn end_turn(&mut self, name: &str) {
        self.tell(name, Fact::TurnEnded { end: TurnEnd::Completed, reply: String::new() });
    }

    pub fn wait(&mut self, wait: Wait) {
        self.awake = wait.after(self.awake);
        self.apply(Input::Tick).unwrap();
        self.run_effects();
    }

    /// Simulates a daemon restart, by rebuilding the Team from its stored rows.
    pub fn restart(&mut self) {
        self.team = from_rows(rows_of(&self.team));
    }

    pub fn turns(&self, name: &str) -> Vec<&str> {
        self.delivered.iter().filter(|(tab, _)| tab == name).map(|(_, text)| text.as_str()).collect()
    }

    fn run_effects(&mut self) {
        while let Some(pending) = { self.team.effects.values().next().cloned() } {
            let outcome = match &pending.effect {
                Effect::Tab { action: TabAction::Probe, .. } => Outcome::Tab(TabOutcome::Probe(Some(self.pulse))),
                effect => crate::outcomes::success_of(effect),
            };
            self.apply(Input::Done { effect: pending.id, outcome }).unwrap();
            if let Effect::Tab { tab, action, .. } = pending.effect {
                let name = self.team.tabs[&tab].name.clone();
                let facts = match action {
                    TabAction::Launch(_) if !self.gets_ready => Vec::new(),
                    TabAction::Launch(order) if self.loses_conversations => {
                        vec![Fact::SessionChanged { session: order.session }, Fact::Ready]
                    }
                    TabAction::Launch(_) => vec![Fact::Ready],
                    TabAction::Deliver { id, text, .. } => {
                        self.delivered.push((name.clone(), text));
                        vec![Fact::TurnStarted, Fact::Taken { delivery: id }]
                    }
                    TabAction::Stop => vec![Fact::Ended {
                        end: nightcrew_core::input::LaunchEnd::Halted,
                        output: nightcrew_core::input::Output::Empty,
                    }],
                    _ => Vec::new(),
                };
                facts.into_iter().for_each(|fact| drop(self.apply(self.fact(&name, fact))));
            }
        }
    }
}

pub fn rows_of(team: &Team) -> Rows {
    team.changes_since(None).into_iter().map(|row| (row.key, row.value.unwrap())).collect()
}

pub fn archives_in(rows: &Rows) -> [Archive; 2] {
    ArchiveKind::ALL.map(|kind| kind.parse(rows).unwrap())
}

/// Rebuilds a Team with both archives loaded, so that a test can read all of it.
pub fn from_rows(rows: Rows) -> Team {
    let mut team = Team::from_rows(&rows).unwrap();
    archives_in(&rows).into_iter().for_each(|archive| team.load_archive(archive));
    team
}

pub fn change(request: impl Into<Request>) -> TeamChange {
    let Request::Change(change) = request.into() else { panic!("only a change reaches the rules") };
    change
}
