//! Tests what the host notices with no model, in simulated time: runaway tasks, neglected ones, and a paused plan.

use nightcrew_core::{
    api::{AgentRequest, EventKind, PlanRequest, ReviewRequest},
    input::Fact,
    state::{RoundOutcome, Seat, Subject, Tokens, TurnEnd, Used},
    views,
};
use nightcrew_schedules::Wait;
use serde_json::json;

use crate::bench::{Bench, done};

impl Bench {
    pub fn spend(&mut self, name: &str, output: u64) {
        self.tell(name, Fact::Used(Used { tokens: Some(Tokens { output, ..Tokens::default() }), cost: None }));
    }

    pub fn subjects(&self) -> Vec<Subject> {
        self.team.notices.values().map(|notice| notice.subject.clone()).collect()
    }

    /// Passes time, with an Orchestrator that does nothing and a Curator that finds nothing.
    fn pass_unattended(&mut self, minutes: u64) {
        for _ in 0..minutes {
            if self.tab("orchestrator").is_in_a_turn() {
                self.end_turn("orchestrator");
            }
            if self.team.curator.round.is_some() {
                self.judge(&[json!({"kind": "ok", "next": "45m"})]);
            }
            self.pass(1);
        }
    }

    fn told(&self, header: &str) -> usize {
        self.turns("orchestrator").iter().filter(|turn| turn.contains(header)).count()
    }
}

/// `a` has taken ten minutes and 30,000 tokens, and waits in review. The Worker of `b` is in its turn.
fn one_in_review_and_one_at_work() -> Bench {
    let mut bench = Bench::active(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    bench.spend("worker-1", 30_000);
    bench.pass(10);
    bench.ask("worker-1", done()).unwrap();
    bench.end_turn("worker-1");
    bench
}

#[test]
fn a_day_with_a_looping_worker_and_a_task_in_review_is_not_silent() {
    let mut bench = one_in_review_and_one_at_work();
    let mut firsts = Vec::new();
    for minute in 11..24 * 60 {
        bench.spend("worker-2", 1000);
        bench.pass_unattended(1);
        let seen = [
            bench.told("reminder from host") > 0,
            bench.subjects().contains(&Subject::Neglect),
            bench.told("runaway from host") > 0,
            bench.subjects().iter().any(|subject| matches!(subject, Subject::Runaway(_))),
        ];
        firsts.extend(seen.get(firsts.len()).filter(|is_seen| **is_seen).map(|_| minute));
    }
    assert_eq!(firsts, [12, 14, 50, 76]);
    assert_eq!((bench.told("from host"), bench.count(EventKind::NoticeRaised, "")), (3, 2));
    let rounds = bench.rounds();
    assert!(rounds.len() > 30 && rounds.iter().all(|round| round.outcome == RoundOutcome::Succeeded));
    assert!(rounds[0].digest.contains("running for 45m, 1 commit, 35k tokens"), "{}", rounds[0].digest);
}

#[test]
fn tokens_alone_make_a_runaway_and_the_owner_can_interrupt_it() {
    let mut bench = one_in_review_and_one_at_work();
    for (tokens, told, notices) in [(149_999, 0, 0), (1, 1, 0), (75_000, 1, 0), (1, 1, 1)] {
        bench.end_turn("orchestrator");
        bench.spend("worker-2", tokens);
        assert_eq!((bench.told("runaway from host"), bench.subjects().len()), (told, notices));
    }
    bench.answer("interrupt", None).unwrap();
    bench.tell("worker-2", Fact::TurnEnded { end: TurnEnd::Interrupted, reply: String::new() });
    assert!(bench.turns("worker-2")[1].contains("reminder from owner\nThis task has gone on"));
    assert!(bench.subjects().is_empty() && bench.team.tasks.values().all(|task| task.failures + task.corrections == 0));
}

#[test]
fn under_the_rules_the_owner_hears_of_a_runaway_at_once_and_the_notice_goes_with_the_report() {
    let mut bench = Bench::new(Seat::Rules, false, &["a"]);
    bench.pass(119);
    assert!(bench.subjects().is_empty());
    bench.pass(1);
    assert!(matches!(bench.subjects()[..], [Subject::Runaway(_)]));
    bench.ask("worker-1", done()).unwrap();
    bench.end_turn("worker-1");
    assert!(bench.subjects().is_empty());
}

#[test]
fn time_at_a_usage_limit_or_a_dialog_makes_no_runaway() {
    let mut bench = Bench::active(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    bench.tell("worker-1", Fact::Waiting { what: "a dialog".into() });
    bench.tell("worker-2", Fact::ResetsAt(Wait::minutes(600).past(bench.now)));
    bench.tell("worker-2", Fact::TurnEnded { end: TurnEnd::Limited, reply: String::new() });
    bench.pass_unattended(660);
    assert_eq!((bench.turns("worker-2").len(), bench.count(EventKind::TaskRunaway, "")), (2, 0));
}

#[test]
fn the_curator_interrupts_a_worker_and_one_that_does_not_stop_is_restarted() {
    let mut bench = one_in_review_and_one_at_work();
    bench.ask("owner", nightcrew_core::api::CuratorRequest::CuratorRun).unwrap();
    for to in ["orchestrator", "worker-1"] {
        let verdict = crate::curator::verdict(json!({"kind": "interrupt", "to": to, "text": "Stop."}));
        assert!(bench.ask("curator", verdict).is_err());
    }
    bench.judge(&[json!({"kind": "interrupt", "task": "b", "text": "Read the error first."})]);
    assert_eq!(bench.turns("worker-2").len(), 1);
    bench.wait(Wait::seconds(10));
    assert!(bench.turns("worker-2")[1].contains("reminder from curator\nRead the error first."));
    assert!(bench.team.tasks.values().all(|task| task.failures + task.corrections == 0));
}

#[test]
fn each_step_of_the_orchestrators_is_reminded_of_while_another_worker_works_and_messages_come() {
    let accept = || ReviewRequest::TaskAccept { id: "a".into(), attempt: None, overriding: None };
    type Situation<'a> = (&'a dyn Fn(&mut Bench), &'a str);
    let situations: [Situation; 5] = [
        (&|_| {}, "a is ready"),
        (
            &|bench| {
                bench.dispatch("a");
                bench.ask("worker-2", done()).unwrap();
                bench.end_turn("worker-2");
            },
            "a needs a verdict",
        ),
        (
            &|bench| {
                bench.dispatch("a");
                bench.ask("worker-2", done()).unwrap();
                bench.end_turn("worker-2");
                bench.ask("orchestrator", accept()).unwrap();
            },
            "a is accepted",
        ),
        (
            &|bench| {
                bench.dispatch("a");
                let end = nightcrew_core::input::LaunchEnd::Died { how: "died".into() };
                bench.tell("worker-2", Fact::Ended { end, output: nightcrew_core::input::Output::Empty });
            },
            "of a is idle, stalled or lost",
        ),
        (
            &|bench| {
                bench.dispatch("a");
                let claim = serde_json::from_value(json!({"kind": "blocked", "summary": "no key"})).unwrap();
                bench.ask("worker-2", AgentRequest::Report(claim)).unwrap();
                bench.end_turn("worker-2");
            },
            "of a could not go on",
        ),
    ];
    for (enter, words) in situations {
        let mut bench = Bench::active(&["a", "b"]);
        bench.dispatch("b");
        enter(&mut bench);
        for _ in 0..10 {
            bench.ask("worker-1", AgentRequest::Send { to: "orchestrator".into(), text: "still here".into() }).unwrap();
            (0..2).for_each(|_| bench.end_turn("orchestrator"));
            bench.pass(1);
        }
        assert_eq!((bench.told(words), bench.subjects()), (1, vec![Subject::Neglect]), "{words}");
        bench.answer("dismiss", None).unwrap();
        bench.pass_unattended(10);
        assert_eq!((bench.told(words), bench.subjects()), (1, vec![]), "{words}");
    }
}

#[test]
fn an_orchestrator_whose_turn_never_ends_is_reported_and_a_verdict_closes_the_notice() {
    let mut bench = one_in_review_and_one_at_work();
    bench.ask("worker-2", done()).unwrap();
    bench.end_turn("worker-2");
    bench.pass(34);
    bench.pass(1);
    bench.judge(&[json!({"kind": "ok"})]);
    bench.pass(24);
    assert!(bench.subjects().is_empty());
    bench.pass(1);
    assert_eq!(bench.subjects(), [Subject::Neglect]);
    for id in ["a", "b"] {
        bench.ask("orchestrator", ReviewRequest::TaskHold { id: id.into(), reason: "later".into() }).unwrap();
    }
    assert!(bench.subjects().is_empty());
}

#[test]
fn a_paused_plan_starts_only_the_owners_turns_and_holds_its_tasks() {
    let mut bench = one_in_review_and_one_at_work();
    bench.end_turn("orchestrator");
    bench.ask("owner", PlanRequest::PlanPause).unwrap();
    let turns = bench.delivered.len();
    let bounce = ReviewRequest::TaskBounce { id: "a".into(), attempt: None, reason: "r".into(), evidence: "e".into() };
    bench.ask("orchestrator", bounce).unwrap();
    bench.ask("worker-2", AgentRequest::Send { to: "orchestrator".into(), text: "a question".into() }).unwrap();
    bench.end_turn("worker-2");
    bench.pass(24 * 60);
    assert_eq!(bench.delivered.len(), turns);
    assert!(views::plan(&bench.team).tasks.iter().all(|task| task.held && task.detail.starts_with("held")));

    // A program that wakes itself is interrupted, and a turn that the owner types is not.
    bench.tell("orchestrator", Fact::TurnStarted);
    bench.tell("orchestrator", Fact::TurnEnded { end: TurnEnd::Interrupted, reply: String::new() });
    [Fact::Typed, Fact::TurnStarted].into_iter().for_each(|fact| bench.tell("orchestrator", fact));
    bench.end_turn("orchestrator");
    assert_eq!(bench.count(EventKind::TurnHalted, ""), 1);

    bench.ask("owner", AgentRequest::Send { to: "orchestrator".into(), text: "how far?".into() }).unwrap();
    assert_eq!(bench.delivered.len(), turns + 1);
    bench.ask("owner", PlanRequest::PlanResume).unwrap();
    assert!(
        bench.turns("worker-1")[1].contains("bounce from") && bench.turns("worker-2")[1].contains("correction from")
    );
}

#[test]
fn a_loop_that_goes_through_reports_or_through_an_unblocked_worker_is_a_runaway_too() {
    let blocked = || AgentRequest::Report(serde_json::from_value(json!({"kind": "blocked", "summary": "no"})).unwrap());
    let again = || AgentRequest::Send { to: "worker-1".into(), text: "try again".into() };
    let bounce =
        || ReviewRequest::TaskBounce { id: "a".into(), attempt: None, reason: "r".into(), evidence: "e".into() };
    for way in ["bounced", "blocked each time", "blocked once"] {
        let mut bench = Bench::active(&["a"]);
        bench.dispatch("a");
        for round in 0..20 {
            bench.spend("worker-1", 90_000);
            if way == "bounced" {
                bench.ask("worker-1", done()).unwrap();
                bench.end_turn("worker-1");
                bench.ask("orchestrator", bounce()).unwrap();
            } else if way == "blocked each time" || round == 0 {
                bench.ask("worker-1", blocked()).unwrap();
                bench.end_turn("worker-1");
                bench.ask("orchestrator", again()).unwrap();
            }
            bench.pass_unattended(1);
        }
        assert!(matches!(bench.subjects()[..], [Subject::Runaway(_)]), "{way}: {:?}", bench.subjects());
        bench.round(&[json!({"kind": "interrupt", "task": "a", "text": "Stop."})]);
        assert!(bench.rounds()[0].digest.contains("running for 20m"), "{way}");
    }
}

#[test]
fn the_owner_hears_of_a_managers_turn_that_spends_a_million_tokens() {
    let mut bench = Bench::new(Seat::Agent, false, &["a"]);
    bench.spend("orchestrator", 999_999);
    assert!(bench.subjects().is_empty());
    (0..3).for_each(|_| bench.spend("orchestrator", 1));
    assert_eq!(bench.count(EventKind::NoticeRaised, "tokens in one turn"), 1);
}

#[test]
fn a_planner_that_has_stalled_does_not_hide_a_standstill() {
    let mut bench = Bench::new(Seat::Agent, true, &["a"]);
    bench.ask("orchestrator", PlanRequest::PlanApprove).unwrap();
    bench.ask("orchestrator", ReviewRequest::TaskBlock { id: "a".into(), reason: "no key".into() }).unwrap();
    bench.ask("owner", AgentRequest::Send { to: "planner".into(), text: "think again".into() }).unwrap();
    let first_notice = (1..60).find(|_| {
        if bench.tab("orchestrator").is_in_a_turn() {
            bench.end_turn("orchestrator");
        }
        bench.wait(Wait::minutes(1));
        bench.subjects().contains(&Subject::Standstill)
    });
    assert!(first_notice.is_some_and(|minute| minute > 20), "{first_notice:?}");
    assert!(bench.tab("planner").is_in_a_turn());
}
