//! Tests the Curator's rounds and the heartbeat, in simulated time.

use std::sync::Arc;

use nightcrew_core::{
    api::{
        AgentRequest, Code, CuratorRequest, EventKind, PlanRequest, Reply, Request, ReviewRequest, SettingsRequest,
        view::CuratorMode,
    },
    input::Fact,
    state::{Oversight, PlanState, Record, RoundOutcome, RoundRecord, Subject, TurnEnd},
    views,
};
use nightcrew_schedules::Wait;
use serde_json::{Value, json};

use crate::{
    bench::{Bench, done},
    simulation::dice::Dice,
};

type Change = fn(&mut Bench);

pub fn verdict(mut fields: Value) -> Request {
    fields.as_object_mut().unwrap().entry("next").or_insert(json!("1h"));
    CuratorRequest::CuratorVerdict(serde_json::from_value(fields).unwrap()).into()
}

fn remind(to: &str, text: &str) -> Value {
    json!({"kind": "remind", "to": to, "text": text})
}

fn blocked(task: &str, text: &str) -> Value {
    json!({"kind": "blocked", "task": task, "text": text})
}

impl Bench {
    /// A Team in which each `dispatched` task has a Worker in a long turn.
    fn at_work(ids: &[&str], dispatched: &[&str]) -> Self {
        let mut bench = Self::active(ids);
        // These turns last for days. `oversight.rs` has the tests in which the host itself steps in.
        let timeouts = &mut Arc::make_mut(&mut bench.team.config).settings.timeouts;
        (timeouts.runaway, timeouts.lull) = (Wait::minutes(30 * 24 * 60), Wait::minutes(30 * 24 * 60));
        dispatched.iter().for_each(|id| bench.dispatch(id));
        bench
    }

    /// Advances time, while the agents keep showing progress to the watchdog.
    pub fn pass(&mut self, minutes: u64) {
        for _ in 0..minutes {
            (self.now, self.pulse) = (Wait::minutes(1).past(self.now), self.pulse + 1);
            self.wait(Wait::minutes(1));
        }
    }

    pub fn judge(&mut self, verdicts: &[Value]) {
        verdicts.iter().for_each(|each| drop(self.ask("curator", verdict(each.clone())).unwrap()));
        self.end_turn("curator");
    }

    pub fn round(&mut self, verdicts: &[Value]) {
        self.ask("owner", CuratorRequest::CuratorRun).unwrap();
        self.judge(verdicts);
    }

    pub fn rounds(&self) -> Vec<&RoundRecord> {
        self.records
            .iter()
            .filter_map(|record| if let Record::Round(round) = record { Some(round) } else { None })
            .collect()
    }

    pub fn count(&self, kind: EventKind, part: &str) -> usize {
        self.events.iter().filter(|event| event.kind == kind && event.text.contains(part)).count()
    }

    fn reminders(&self) -> usize {
        self.count(EventKind::MessageQueued, "from curator")
    }

    pub fn answer(&mut self, choice: &str, text: Option<&str>) -> Reply {
        let id = self.team.notices.values().next_back().unwrap().id.to_string();
        self.ask("owner", SettingsRequest::NoticeAnswer { id, choice: choice.into(), text: text.map(Into::into) })
    }
}

#[test]
fn over_a_week_with_restarts_every_gap_is_45_to_120_minutes_and_nothing_is_said_twice() {
    for seed in 0..3 {
        let (mut bench, mut dice) = (Bench::at_work(&["a", "b", "c"], &["a", "b"]), Dice(seed));
        for minute in 0..7 * 24 * 60 {
            bench.pass(1);
            if dice.percent(2) {
                bench.restart();
            }
            if dice.below(200) == 0 {
                let fields = serde_json::from_value(json!({"title": format!("title {minute}")})).unwrap();
                bench.ask("orchestrator", PlanRequest::TaskEdit { id: "c".into(), fields }).unwrap();
            }
            match bench.team.curator.round {
                Some(_) if dice.percent(10) => bench.end_turn("curator"),
                Some(_) if dice.percent(40) => {
                    let ok = json!({"kind": "ok", "next": format!("{}m", 1 + dice.below(300))});
                    let blocker = dice.pick(&["No API key.", "no api  key"]).unwrap();
                    bench.judge(&[remind("worker-1", &format!("words {minute}")), blocked("b", blocker), ok]);
                }
                _ => {}
            }
        }
        let rounds = bench.rounds();
        for pair in rounds.windows(2) {
            // The bench's clock goes by whole minutes.
            let gap = Wait::spanning(pair[0].at, pair[1].at);
            assert!((Wait::minutes(45)..=Wait::minutes(120)).contains(&gap), "seed {seed}: {gap}");
        }
        assert!(Wait::spanning(rounds.last().unwrap().at, bench.now) <= Wait::minutes(130));
        assert!(
            [RoundOutcome::Quiet, RoundOutcome::Succeeded].iter().all(|outcome| rounds
                .iter()
                .filter(|round| round.outcome == *outcome)
                .count()
                > 10)
        );
        assert_eq!((bench.reminders(), bench.count(EventKind::NoticeRaised, "unblock")), (1, 1));
    }
}

#[test]
fn a_day_paused_complete_or_waiting_on_the_owner_costs_no_turn() {
    let states: [Change; 4] = [
        |bench| drop(bench.ask("owner", PlanRequest::PlanPause).unwrap()),
        |bench| {
            drop(bench.ask("orchestrator", ReviewRequest::TaskComplete { id: "a".into(), note: "n".into() }).unwrap())
        },
        |bench| bench.tell("worker-1", Fact::Waiting { what: "a dialog".into() }),
        |bench| bench.round(&[blocked("a", "No key.")]),
    ];
    for enter in states {
        let mut bench = Bench::at_work(&["a"], &["a"]);
        enter(&mut bench);
        let turns = bench.delivered.len();
        bench.pass(24 * 60);
        assert_eq!((bench.delivered.len(), views::curator(&bench.team).next_at), (turns, None));
    }
}

#[test]
fn a_day_without_a_change_costs_one_turn_and_a_stall_is_a_change() {
    let mut bench = Bench::at_work(&["a"], &["a"]);
    let turns = bench.delivered.len();
    bench.pass(45);
    bench.judge(&[json!({"kind": "ok", "next": "45m"})]);
    bench.pass(24 * 60);
    assert_eq!(bench.delivered.len(), turns + 1);
    let cadences: Vec<String> = bench.rounds().iter().take(5).map(|round| round.cadence.wait().to_string()).collect();
    assert_eq!(cadences, ["45m", "1h7m30s", "1h41m15s", "2h", "2h"]);

    let before = bench.rounds()[0].sha256.clone();
    (0..6).for_each(|_| bench.wait(Wait::minutes(5)));
    bench.end_turn("orchestrator");
    bench.round(&[json!({"kind": "ok"})]);
    let stalled = bench.rounds().pop().unwrap();
    assert!(stalled.sha256 != before && stalled.digest.contains("worker-1, STALLED"), "{}", stalled.digest);
}

#[test]
fn the_digest_of_a_thousand_tasks_is_bounded_begins_with_what_is_wrong_and_says_what_it_left_out() {
    let ids: Vec<String> = (0..1000).map(|number| format!("task-{number:055}")).collect();
    let mut bench = Bench::active(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    bench.dispatch(&ids[500]);
    for id in &ids[900..] {
        bench
            .ask("orchestrator", ReviewRequest::TaskBlock { id: id.clone(), reason: "界\n## Agents".repeat(900) })
            .unwrap();
    }
    bench.round(&[json!({"kind": "ok"})]);
    let (turn, digest) = (bench.turns("curator")[0], &bench.rounds()[0].digest);
    let entries: Vec<&str> = digest.lines().filter(|line| line.starts_with("- task-")).collect();
    let left_out: usize = digest
        .lines()
        .filter_map(|line| line.strip_prefix("Left out: ")?.split(' ').next()?.parse::<usize>().ok())
        .sum();
    assert!(turn.len() < 16_000 && entries[0].contains("900") && entries[0].contains("blocked"), "{digest}");
    assert_eq!((entries.len() + left_out, digest.matches("\n## Agents").count()), (1000, 1));
    assert!(digest.contains("- worker-1: working"));
}

#[test]
fn a_reminder_is_repeated_only_after_its_recipients_own_change_or_the_owners_word() {
    let mut bench = Bench::at_work(&["a", "b"], &["a", "b"]);
    let changes: [(Change, usize); 5] = [
        (|_| {}, 1),
        (|bench| drop(bench.ask("orchestrator", ReviewRequest::TaskCancel { id: "b".into() }).unwrap()), 1),
        (
            |bench| {
                drop(
                    bench.ask("orchestrator", AgentRequest::Send { to: "worker-1".into(), text: "hi".into() }).unwrap(),
                )
            },
            1,
        ),
        (|bench| drop(bench.ask("owner", AgentRequest::Send { to: "worker-1".into(), text: "hi".into() }).unwrap()), 2),
        (|bench| drop(bench.ask("worker-1", done()).unwrap()), 3),
    ];
    for (number, (change, reminders)) in changes.into_iter().enumerate() {
        change(&mut bench);
        bench.round(&[remind("Worker-1", &format!("in other words {number}"))]);
        assert_eq!(bench.reminders(), reminders, "change {number}");
    }
}

#[test]
fn a_blocker_spares_its_recipient_the_reminder_and_proposes_pause_only_if_it_stops_everything() {
    let mut bench = Bench::at_work(&["a", "b"], &["a", "b"]);
    bench.round(&[remind("worker-1", "go on"), blocked("a", "No key.")]);
    let proposals =
        |bench: &Bench| views::notices(&bench.team).into_iter().map(|notice| notice.proposed).collect::<Vec<_>>();
    assert_eq!((bench.reminders(), proposals(&bench), bench.team.curator.is_on_duty), (0, vec![None], true));
    bench.answer("wait", None).unwrap();

    bench.round(&[blocked("a", "no key"), blocked("b", "Which licence?")]);
    assert_eq!((proposals(&bench), bench.team.curator.is_on_duty), (vec![Some("pause".into())], false));
    assert_eq!(bench.answer("decide", None).unwrap_err().code, Code::EmptyText);
    bench.answer("decide", Some("Take MIT.")).unwrap();
    let told = *bench.turns("orchestrator").last().unwrap();
    assert!(told.contains("decision from owner\nTake MIT.") && told.contains("> Which licence?"), "{told}");
    assert!(bench.team.curator.is_on_duty);

    bench.round(&[blocked("b", "The disk is read-only.")]);
    bench.answer("pause", None).unwrap();
    assert_eq!((bench.team.plan.state, bench.count(EventKind::NoticeRaised, "unblock")), (PlanState::Paused, 3));
}

#[test]
fn a_task_has_one_blocker_however_it_is_worded() {
    let mut bench = Bench::at_work(&["a", "b"], &["a", "b"]);
    for words in ["No API key.", "The key for the API is missing.", "It needs credentials."] {
        bench.round(&[blocked("a", words)]);
    }
    assert_eq!((bench.count(EventKind::NoticeRaised, "unblock"), bench.team.notices.len()), (1, 1));
}

#[test]
fn a_reminder_without_a_task_is_sent_again_once_the_plan_has_moved() {
    let mut bench = Bench::at_work(&["a", "b", "c"], &["a"]);
    bench.round(&[json!({"kind": "remind", "to": "orchestrator", "task": "c", "text": "Dispatch c."})]);
    bench.round(&[remind("orchestrator", "Go on.")]);
    assert_eq!(bench.reminders(), 1);
    bench.dispatch("b");
    (0..2).for_each(|_| bench.round(&[remind("orchestrator", "Go on.")]));
    assert_eq!(bench.reminders(), 2);
}

#[test]
fn a_bad_verdict_is_corrected_once_and_then_the_heartbeat_stands_in_until_a_round_succeeds() {
    let mut bench = Bench::at_work(&["a", "b"], &["a"]);
    bench.ask("owner", CuratorRequest::CuratorRun).unwrap();
    for (bad, fault) in [(remind("worker-9", "t"), "orchestrator, worker-1"), (blocked("z", "t"), "no task z")] {
        bench.ask("curator", verdict(json!({"kind": "ok"}))).unwrap();
        let refusal = bench.ask("curator", verdict(bad)).unwrap_err();
        assert!(refusal.code == Code::BadVerdict && refusal.message.contains(fault), "{refusal:?}");
        bench.end_turn("curator");
    }
    assert!(matches!(bench.turns("curator")[..], [_, correction] if correction.contains("worker-9")));
    assert_eq!(
        (views::curator(&bench.team).mode, bench.rounds()[0].outcome),
        (CuratorMode::Fallback, RoundOutcome::Failed)
    );

    bench.pass(30);
    assert!(bench.turns("orchestrator").last().unwrap().contains("heartbeat from host"));
    for _ in 0..24 * 60 {
        if bench.tab("orchestrator").is_in_a_turn() {
            bench.end_turn("orchestrator");
        }
        bench.pass(1);
    }
    assert_eq!((bench.count(EventKind::Heartbeat, ""), bench.turns("curator").len()), (5, 2));

    bench.round(&[json!({"kind": "ok", "next": "5m"})]);
    assert_eq!((views::curator(&bench.team).mode, bench.team.notices.len()), (CuratorMode::Curator, 0));
    assert!(bench.rounds().pop().unwrap().why.contains("5m that it asked for was clamped to 45m"));
}

#[test]
fn a_round_fails_at_its_deadline_or_a_dialog_and_only_ends_when_it_is_closed_or_paused() {
    let endings: [(Change, RoundOutcome); 5] = [
        (|bench| bench.pass(10), RoundOutcome::Failed),
        (|bench| bench.tell("curator", Fact::Waiting { what: "a login".into() }), RoundOutcome::Failed),
        (
            |bench| bench.tell("curator", Fact::TurnEnded { end: TurnEnd::Failed, reply: String::new() }),
            RoundOutcome::Failed,
        ),
        (
            |bench| {
                drop(bench.ask("owner", AgentRequest::TabClose { tab: "curator".into(), confirmed: false }).unwrap())
            },
            RoundOutcome::Ended,
        ),
        (|bench| drop(bench.ask("owner", PlanRequest::PlanPause).unwrap()), RoundOutcome::Ended),
    ];
    for (end, outcome) in endings {
        let mut bench = Bench::at_work(&["a"], &["a"]);
        bench.ask("owner", CuratorRequest::CuratorRun).unwrap();
        bench.ask("curator", verdict(remind("worker-1", "never sent"))).unwrap();
        end(&mut bench);
        let shows_fallback = bench.team.notices.values().any(|notice| notice.subject == Subject::Fallback);
        assert_eq!(
            (bench.rounds()[0].outcome, shows_fallback, bench.reminders()),
            (outcome, outcome == RoundOutcome::Failed, 0)
        );
        assert!(bench.tab("curator").is_gone());
    }
}

#[test]
fn a_chosen_heartbeat_has_no_rounds_and_beats_only_when_there_is_something_to_do_and_ever_more_rarely() {
    let mut bench = Bench::at_work(&["a", "b"], &["a", "b"]);
    bench
        .ask("owner", CuratorRequest::CuratorMode { mode: Oversight::Heartbeat, every: Some(Wait::minutes(5)) })
        .unwrap();
    bench.pass(200);
    assert_eq!((bench.count(EventKind::Heartbeat, ""), bench.rounds().len()), (0, 0));
    bench.ask("worker-1", done()).unwrap();
    bench.end_turn("worker-1");
    let mut beats = Vec::new();
    for minute in 1..=320 {
        bench.end_turn("orchestrator");
        bench.pass(1);
        beats.extend((bench.count(EventKind::Heartbeat, "") > beats.len()).then_some(minute));
    }
    assert_eq!(beats, [5, 15, 35, 75, 155, 315]);
}
