//! Tests crons through a year of sleeps, restarts and clock changes.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use nightcrew_core::{
    api::{Code, CronRequest, EventKind, PlanRequest, Request},
    state::Seat,
};
use nightcrew_schedules::Wait;
use serde_json::json;

use crate::{bench::Bench, simulation::dice::Dice};

pub fn add(name: &str, line: &str, zone: &str, missed: &str, to: &str) -> Request {
    let spec = json!({"name": name, "line": line, "zone": zone, "missed": missed, "action": {"send": {"to": to, "text": name}}});
    CronRequest::CronAdd(serde_json::from_value(spec).unwrap()).into()
}

fn firings(bench: &Bench, name: &str) -> Vec<Timestamp> {
    bench
        .events
        .iter()
        .filter(|event| event.kind == EventKind::CronFired && event.text.contains(name))
        .map(|event| event.at)
        .collect()
}

fn set_date(bench: &mut Bench, now: Timestamp) {
    bench.now = now;
    bench.wait(Wait::millis(1));
}

fn later(time: Timestamp, minutes: i64) -> Timestamp {
    time.checked_add(SignedDuration::from_mins(minutes)).unwrap()
}

#[test]
fn a_year_with_restarts_fires_each_job_once_per_local_day() {
    let jobs = [
        ("gap", "30 2 * * *", "America/New_York"),
        ("repeat", "30 1 * * *", "America/New_York"),
        ("midnight", "0 0 * * *", "America/Santiago"),
        ("half", "15 2 * * *", "Australia/Lord_Howe"),
    ];
    let (start, end): (Timestamp, Timestamp) =
        ("2026-01-01T12:00:00Z".parse().unwrap(), "2027-01-01T12:00:00Z".parse().unwrap());
    for seed in 0..4 {
        let (mut bench, mut dice) = (Bench::new(Seat::Owner, false, &["a"]), Dice(seed));
        bench.now = start;
        jobs.iter()
            .for_each(|(name, line, zone)| drop(bench.ask("owner", add(name, line, zone, "once", "owner")).unwrap()));
        while let Some(due) = bench.team.next_firing().filter(|due| *due < end) {
            // The daemon is down for up to three hours and restarts. Sometimes its clock is then set back.
            let away = if dice.percent(30) { dice.below(180) as i64 } else { 0 };
            bench.restart();
            set_date(&mut bench, later(due, away));
            if dice.percent(20) {
                set_date(&mut bench, later(due, -(dice.below(90) as i64)));
                set_date(&mut bench, later(due, away));
            }
        }
        for (name, _, zone) in jobs {
            let fired = firings(&bench, name);
            let days: BTreeSet<_> =
                fired.iter().map(|at| TimeZone::get(zone).unwrap().to_datetime(*at).date()).collect();
            assert_eq!((fired.len(), days.len()), (365, 365), "{name}, seed {seed}");
        }
    }
}

#[test]
fn after_eight_hours_of_sleep_a_five_minute_cron_catches_up_once_or_not_at_all() {
    let mut bench = Bench::active(&["a"]);
    ["once", "skip"]
        .iter()
        .for_each(|missed| drop(bench.ask("owner", add(missed, "*/5 * * * *", "UTC", missed, "owner")).unwrap()));
    for (minutes, expected) in [(482, (1, 0)), (483, (1, 0)), (485, (2, 1))] {
        set_date(&mut bench, later(Timestamp::UNIX_EPOCH, minutes));
        assert_eq!((firings(&bench, "once").len(), firings(&bench, "skip").len()), expected);
    }
}

#[test]
fn an_agents_cron_rests_with_the_plan_and_the_owners_is_not_the_agents_to_change() {
    let mut bench = Bench::active(&["a"]);
    bench.ask("orchestrator", add("agents", "@hourly", "UTC", "once", "orchestrator")).unwrap();
    bench.ask("owner", add("owners", "@hourly", "UTC", "once", "owner")).unwrap();
    assert_eq!(
        bench.ask("orchestrator", CronRequest::CronRemove { name: "owners".into() }).unwrap_err().code,
        Code::NotYours
    );
    bench.ask("owner", PlanRequest::PlanPause).unwrap();
    set_date(&mut bench, later(Timestamp::UNIX_EPOCH, 60));
    assert_eq!(
        (firings(&bench, "agents").len(), firings(&bench, "owners").len(), bench.turns("orchestrator").len()),
        (0, 1, 1)
    );
}
