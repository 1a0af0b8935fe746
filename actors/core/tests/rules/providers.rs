//! Tests outages, refused accounts and fallbacks, in simulated time.

use std::sync::Arc;

use nightcrew_core::{
    api::{AgentRequest, CuratorRequest, EventKind, PlanRequest},
    ids::TaskId,
    input::{Fact, LaunchEnd, Output},
    state::{Role, Subject, TurnEnd},
};
use nightcrew_schedules::Wait;
use serde_json::json;

use crate::bench::{Bench, done};

impl Bench {
    fn end_as(&mut self, name: &str, end: TurnEnd) {
        self.tell(name, Fact::TurnEnded { end, reply: "the provider's error".into() });
    }

    fn pass_seconds(&mut self, seconds: u64) {
        (self.now, self.pulse) = (Wait::seconds(seconds).past(self.now), self.pulse + 1);
        self.wait(Wait::seconds(seconds));
    }

    /// Passes time while every turn of the provider `resuming` ends like this. Returns the second of each try.
    fn refuse_for(&mut self, seconds: u64, end: TurnEnd) -> Vec<u64> {
        let mut tries = Vec::new();
        for second in (0..=seconds).step_by(5) {
            let trying = self.team.open_tabs().filter(|tab| tab.provider == "resuming" && tab.is_in_a_turn());
            for name in trying.map(|tab| tab.name.clone()).collect::<Vec<_>>() {
                self.end_as(&name, end);
                tries.push(second);
            }
            self.pass_seconds(5);
        }
        tries
    }

    fn with_fallback(mut self, role: Role) -> Self {
        let settings = &mut Arc::make_mut(&mut self.team.config).settings;
        settings.providers.insert("spare".into(), settings.providers["resuming"].clone());
        settings.roles.entry(role).or_default().fallback = vec!["spare".into()];
        self
    }

    fn has_lost_nothing(&self) -> bool {
        self.team.tasks.values().all(|task| task.failures + task.corrections == 0)
            && self.team.tabs.values().all(|tab| tab.failures == 0)
    }

    fn write_to(&mut self, name: &str, text: &str) {
        self.ask("owner", AgentRequest::Send { to: name.into(), text: text.into() }).unwrap();
    }
}

#[test]
fn an_outage_of_hours_has_growing_waits_one_notice_after_ten_minutes_and_no_failure() {
    let mut bench = Bench::active(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    bench.write_to("orchestrator", "news");
    assert_eq!(bench.refuse_for(605, TurnEnd::Unavailable), [0, 0, 0, 5, 15, 35, 75, 155, 315]);
    assert!(bench.subjects().is_empty());
    bench.restart();
    assert_eq!(bench.refuse_for(3 * 3600, TurnEnd::Unavailable)[..3], [5, 305, 605]);
    assert_eq!((bench.count(EventKind::NoticeRaised, "unreachable"), bench.count(EventKind::LimitHit, "")), (1, 2));
    assert_eq!(bench.subjects(), [Subject::Limit("resuming".into())]);

    bench.pass_seconds(300);
    ["orchestrator", "worker-1", "worker-2"].iter().for_each(|name| bench.spend(name, 1));
    assert!(["worker-1", "worker-2"].iter().all(|name| bench.tab(name).is_in_a_turn()));
    assert!(bench.subjects().is_empty() && bench.has_lost_nothing() && bench.count(EventKind::TaskRunaway, "") == 0);
}

#[test]
fn a_refused_account_is_one_notice_and_a_retry_starts_the_programs_again() {
    let mut bench = Bench::active(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    bench.refuse_for(3 * 3600, TurnEnd::Denied);
    assert_eq!(
        (bench.count(EventKind::NoticeRaised, ""), bench.subjects()),
        (1, vec![Subject::Account("resuming".into())])
    );

    let launch = bench.tab("worker-1").last_launch.clone();
    bench.answer("retry", None).unwrap();
    assert!(bench.tab("worker-1").is_in_a_turn() && bench.tab("worker-1").last_launch != launch);
    bench.end_as("worker-1", TurnEnd::Denied);
    assert_eq!(bench.count(EventKind::NoticeRaised, ""), 2);

    bench.pass_seconds(60);
    bench.spend("worker-1", 1);
    assert!(bench.tab("worker-2").is_in_a_turn() && bench.subjects().is_empty() && bench.has_lost_nothing());
}

#[test]
fn a_conversation_that_fails_after_each_answer_waits_longer_each_time_and_is_reported() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    for _ in 0..200 {
        if bench.tab("worker-1").is_in_a_turn() {
            bench.spend("worker-1", 1);
            bench.end_as("worker-1", TurnEnd::Unavailable);
        }
        bench.pass_seconds(5);
    }
    assert_eq!((bench.turns("worker-1").len(), bench.count(EventKind::NoticeRaised, "8 turns of worker-1")), (9, 1));
}

#[test]
fn new_work_falls_back_at_once_and_work_under_way_only_when_the_trouble_is_long() {
    let mut bench = Bench::active(&["a", "b"]).with_fallback(Role::Worker);
    bench.dispatch("a");
    bench.spend("worker-1", 1);
    bench.end_as("worker-1", TurnEnd::Unavailable);
    bench.dispatch("b");
    assert_eq!((&*bench.tab("worker-2").provider, bench.turns("worker-2").len()), ("spare", 1));

    bench.refuse_for(590, TurnEnd::Unavailable);
    assert_eq!(bench.tab("worker-1").provider, "resuming");
    bench.refuse_for(30, TurnEnd::Unavailable);
    let turn = *bench.turns("worker-1").last().unwrap();
    assert!(bench.tab("worker-1").provider == "spare" && turn.contains("# Task a"), "{turn}");
    assert!(bench.has_lost_nothing() && bench.team.tasks.values().all(|task| task.attempts == 1));
}

#[test]
fn a_task_that_names_its_provider_waits_for_it() {
    let mut bench = Bench::active(&["a"]).with_fallback(Role::Worker);
    bench.team.tasks[&TaskId("a".into())].spec.provider = Some("resuming".into());
    bench.dispatch("a");
    bench.refuse_for(3600, TurnEnd::Denied);
    assert_eq!(bench.count(EventKind::ProviderSwitched, ""), 0);
}

#[test]
fn an_orchestrator_takes_its_unanswered_messages_to_the_fallback_and_comes_back_after_the_reset() {
    let mut bench = Bench::active(&["a"]).with_fallback(Role::Orchestrator);
    bench.write_to("orchestrator", "use the blue one");
    bench.tell("orchestrator", Fact::ResetsAt(Wait::minutes(30).past(bench.now)));
    bench.end_as("orchestrator", TurnEnd::Limited);
    let turn = *bench.turns("orchestrator").last().unwrap();
    assert!(bench.tab("orchestrator").provider == "spare" && turn.contains("> use the blue one"), "{turn}");
    bench.end_turn("orchestrator");

    bench.ask("owner", CuratorRequest::CuratorRun).unwrap();
    bench.judge(&[json!({"kind": "ok"})]);
    assert_eq!(bench.rounds()[0].provider.as_deref(), Some("spare"));

    bench.pass_seconds(30 * 60);
    bench.write_to("orchestrator", "and now?");
    let (tab, turn) = (bench.tab("orchestrator"), *bench.turns("orchestrator").last().unwrap());
    assert!(tab.provider == "resuming" && tab.stands_in_for.is_none() && turn.contains("standing from host"), "{turn}");
}

#[test]
fn with_every_provider_down_no_agent_moves_to_and_fro_faster_than_the_waits() {
    let mut bench = Bench::active(&["a"]).with_fallback(Role::Worker);
    bench.dispatch("a");
    for _ in 0..720 {
        while bench.tab("worker-1").is_in_a_turn() {
            bench.end_as("worker-1", TurnEnd::Unavailable);
        }
        bench.pass_seconds(5);
    }
    assert!((18..=36).contains(&bench.turns("worker-1").len()), "{}", bench.turns("worker-1").len());
    assert!(bench.has_lost_nothing());
}

#[test]
fn a_fallback_that_fails_or_does_not_start_is_left_again_at_no_cost_to_the_task() {
    let died = || Fact::Ended { end: LaunchEnd::Died { how: "exited".into() }, output: Output::Empty };
    for starts in [true, false] {
        let mut bench = Bench::active(&["a"]).with_fallback(Role::Worker);
        bench.dispatch("a");
        bench.tell("worker-1", Fact::ResetsAt(Wait::minutes(5).past(bench.now)));
        bench.gets_ready = starts;
        bench.end_as("worker-1", TurnEnd::Limited);
        for _ in 0..200 {
            match bench.tab("worker-1") {
                tab if tab.provider != "spare" => break,
                tab if tab.is_in_a_turn() => bench.end_as("worker-1", TurnEnd::Failed),
                tab if !starts && tab.launch.is_some() => bench.tell("worker-1", died()),
                _ => bench.pass_seconds(5),
            }
        }
        assert!(bench.tab("worker-1").provider == "resuming" && bench.has_lost_nothing(), "{starts}");
    }
}

#[test]
fn a_report_is_checked_although_its_turn_then_meets_a_limit_unless_it_is_from_an_earlier_turn() {
    let mut bench = Bench::active(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| bench.dispatch(id));
    ["worker-1", "worker-2"].iter().for_each(|name| drop(bench.ask(name, done()).unwrap()));
    bench.write_to("worker-2", "one more thing");
    bench.end_turn("worker-2");
    ["worker-1", "worker-2"].iter().for_each(|name| bench.end_as(name, TurnEnd::Limited));
    let statuses: Vec<String> = bench.team.tasks.values().map(|task| task.status.kind().to_string()).collect();
    assert_eq!(statuses, ["in_review", "in_progress"]);
    assert!(!bench.tab("worker-1").cut_short);
}

#[test]
fn a_reset_that_is_always_a_second_away_gets_growing_waits() {
    let mut bench = Bench::active(&["a"]);
    bench.dispatch("a");
    for _ in 0..300 {
        if bench.tab("worker-1").is_in_a_turn() {
            bench.tell("worker-1", Fact::ResetsAt(Wait::seconds(1).past(bench.now)));
            bench.end_as("worker-1", TurnEnd::Limited);
        }
        bench.pass_seconds(1);
    }
    assert_eq!((bench.turns("worker-1").len(), bench.count(EventKind::LimitHit, "")), (7, 1));
}

#[test]
fn a_manager_keeps_the_owners_words_through_a_move_and_tries_its_own_provider_after_half_an_hour() {
    let mut bench = Bench::active(&["a"]).with_fallback(Role::Orchestrator);
    bench.ask("owner", PlanRequest::PlanPause).unwrap();
    bench.write_to("orchestrator", "never touch the schema");
    bench.end_turn("orchestrator");
    bench.write_to("orchestrator", "how far?");
    bench.end_as("orchestrator", TurnEnd::Denied);
    let turn = *bench.turns("orchestrator").last().unwrap();
    assert!(turn.contains("> never touch the schema") && turn.matches("how far?").count() == 1, "{turn}");
    for (minutes, provider) in [(29, "spare"), (1, "resuming")] {
        bench.end_turn("orchestrator");
        bench.pass_seconds(minutes * 60);
        bench.write_to("orchestrator", "and now?");
        assert_eq!(bench.tab("orchestrator").provider, provider);
    }
    bench.end_turn("orchestrator");
    assert!(bench.subjects().is_empty());
}
