//! An intake's limits: Teams at once, and the budget of a day.

use std::sync::Arc;

use jiff::Timestamp;
use nightcrew_core::{
    api::Code,
    create_team,
    ids::TeamId,
    input::{Finding, Sighted},
    limits,
    registry::{self, IntakeNews},
    state::{
        Budget, Forge, ForgeKind, IntakeOrder, Issue, IssueState, IssueText, Labelling, PlanState, Registry, Role,
        Seat, Team, TokenCount,
    },
};
use nightcrew_schedules::{Moment, Wait};

use crate::bench::{context, new_team, plan};

pub fn order() -> IntakeOrder {
    let new = new_team(Seat::Agent, false, plan(&["a"]));
    IntakeOrder {
        label: "crew".into(),
        max_teams: 2,
        daily: Budget { tokens: Some(TokenCount(1000)), ..Budget::default() },
        may_lack_a_sandbox: true,
        seat: Seat::Agent,
        planner: false,
        plan: None,
        base: None,
        place: new.place,
        settings: new.settings,
        sources: None,
        environment: new.environment,
    }
}

pub fn forge() -> Forge {
    let (repository, remote) = ("o/r".to_owned(), "origin".to_owned());
    Forge {
        kind: ForgeKind::Gitea,
        api: "api".into(),
        head_repository: repository.clone(),
        repository,
        head_remote: remote.clone(),
        remote,
        base: "main".into(),
        withheld: Default::default(),
    }
}

pub fn issue(number: u64) -> Issue {
    Issue {
        number,
        url: "url".into(),
        title: "Title".into(),
        labelling: Some(Labelling { label: "crew".into(), event: number }),
    }
}

struct Desk {
    registry: Registry,
    teams: Vec<Team>,
    now: Timestamp,
}

impl Desk {
    fn new() -> Self {
        let now = Timestamp::UNIX_EPOCH;
        Self {
            registry: registry::add_intake(&Registry::default(), order(), forge(), now).unwrap().registry,
            teams: Vec::new(),
            now,
        }
    }

    /// Shows the intake issues with these bodies, and lets it take all that it may. Returns the names of all Teams.
    fn round(&mut self, bodies: &[&str]) -> Vec<String> {
        let key = self.registry.intakes.values().next().unwrap().key();
        let sighted = |(body, number): (&&str, u64)| {
            let text = IssueText {
                issue: issue(number),
                author: "owner".into(),
                author_can_write: true,
                body: (*body).into(),
                comments: Vec::new(),
                left_out: 0,
            };
            Sighted {
                number,
                title: "Title".into(),
                url: "url".into(),
                labelling: issue(number).labelling.unwrap(),
                finding: Some(Finding::Sound(Box::new(text))),
            }
        };
        let news = IntakeNews::Read(bodies.iter().zip(1..).map(sighted).collect());
        self.registry =
            registry::update_intake(&self.registry, &key, news, &self.teams.iter().collect::<Vec<_>>(), self.now)
                .registry;
        for _ in bodies {
            let create = |new| {
                create_team(
                    new,
                    TeamId(self.teams.len().to_string()),
                    "/team".into(),
                    &[],
                    Arc::default(),
                    context(Moment::default(), 1),
                )
            };
            let write = registry::take_issue(
                &self.registry,
                &key,
                "tip".into(),
                (&self.teams.iter().collect::<Vec<_>>(), self.now),
                create,
            )
            .unwrap();
            let rows =
                write.registry.changes_since(&Registry::default()).into_iter().map(|row| (row.key, row.value.unwrap()));
            self.registry = Registry::from_rows(&rows.collect()).unwrap();
            self.teams.extend(write.teams.into_iter().map(|decision| decision.team));
        }
        self.teams.iter().map(|team| team.config.name.clone()).collect()
    }

    fn finish(&mut self, index: usize, tokens: u64) {
        self.teams[index].plan.state = PlanState::Complete;
        self.teams[index].spending.by_role.entry(Role::Worker).or_default().tokens.input = tokens;
    }
}

#[test]
fn teams_start_oldest_first_within_the_limit_and_the_budget_of_a_day() {
    let (mut desk, bodies) = (Desk::new(), ["text"; 4]);
    assert_eq!(desk.round(&bodies), ["issue-1", "issue-2"]);
    assert_eq!(desk.teams[0].spending.budget.tokens, Some(TokenCount(1000)));
    desk.finish(0, 999);
    assert_eq!(desk.round(&bodies).len(), 3);
    desk.finish(1, 1);
    assert_eq!(desk.round(&bodies).len(), 3);
    desk.now = Wait::minutes(24 * 60 - 1).past(desk.now);
    assert_eq!(desk.round(&bodies).len(), 3);
    desk.now = Wait::minutes(1).past(desk.now);
    assert_eq!(desk.round(&bodies).last().unwrap(), "issue-4");
}

#[test]
fn an_issue_past_the_limit_is_refused_and_holds_up_no_other() {
    let mut desk = Desk::new();
    assert_eq!(desk.round(&[&"x".repeat(limits::TEXT), "text"]), ["issue-2"]);
    assert!(matches!(desk.registry.intakes.values().next().unwrap().issues[&1].state, IssueState::Refused { .. }));
}

#[test]
fn the_number_of_intakes_is_limited() {
    let add = |registry: &Registry, number: usize| {
        registry::add_intake(
            registry,
            IntakeOrder { label: number.to_string(), ..order() },
            forge(),
            Timestamp::UNIX_EPOCH,
        )
    };
    let full =
        (0..limits::INTAKES).fold(Registry::default(), |registry, number| add(&registry, number).unwrap().registry);
    assert_eq!(add(&full, limits::INTAKES).unwrap_err().code, Code::TooLarge);
    assert!(add(&full, 0).is_ok());
}
