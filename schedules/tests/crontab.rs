//! Compares cron lines with what a crontab does with them.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use nightcrew_schedules::{Schedule, Wait};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

const NEW_YEAR: &str = "2026-01-01T00:00:00Z";

fn firings(line: &str, zone: &str, after: &str, count: usize) -> String {
    let (schedule, zone): (Schedule, _) = (line.parse().expect(line), TimeZone::get(zone).unwrap());
    let all =
        std::iter::successors(Some(after.parse().unwrap()), |last| schedule.next(*last, &zone)).skip(1).take(count);
    all.map(|at: Timestamp| at.to_zoned_datetime(zone.clone()).strftime("%a %m-%d %H:%M %Z").to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn fields_mean_what_they_mean_in_a_crontab() {
    let table = [
        ("0 9 * * *", "Thu 01-01 09:00, Fri 01-02 09:00"),
        ("0 9 * * 0", "Sun 01-04 09:00, Sun 01-11 09:00"),
        ("0 9 * * 7", "Sun 01-04 09:00, Sun 01-11 09:00"),
        ("0 9 * * 1-5", "Thu 01-01 09:00, Fri 01-02 09:00, Mon 01-05 09:00"),
        ("0 9 * * MON-Fri", "Thu 01-01 09:00, Fri 01-02 09:00, Mon 01-05 09:00"),
        ("0 9 * * fri-sun", "Fri 01-02 09:00, Sat 01-03 09:00, Sun 01-04 09:00, Fri 01-09 09:00"),
        ("0 9 13 * FRI", "Fri 01-02 09:00, Fri 01-09 09:00, Tue 01-13 09:00"),
        ("0 9 1-31 * MON", "Thu 01-01 09:00, Fri 01-02 09:00, Sat 01-03 09:00"),
        ("0 9 */2 * MON", "Mon 01-05 09:00, Mon 01-19 09:00"),
        ("*/60 * * * *", "Thu 01-01 01:00, Thu 01-01 02:00"),
        ("*/90 * * * *", "Thu 01-01 01:00, Thu 01-01 02:00"),
        ("5/20 0 * * *", "Thu 01-01 00:05, Thu 01-01 00:25, Thu 01-01 00:45, Fri 01-02 00:05"),
        ("0 0 29 Feb *", "Tue 02-29 00:00, Sun 02-29 00:00"),
        ("*/30 1 0 * * *", "Thu 01-01 00:01, Thu 01-01 00:01, Fri 01-02 00:01"),
        (" 0\t9  1 jan,JUL * \r\n", "Thu 01-01 09:00, Wed 07-01 09:00"),
        ("@hourly", "Thu 01-01 01:00"),
        ("@Daily", "Fri 01-02 00:00"),
        ("@midnight", "Fri 01-02 00:00"),
        ("@weekly", "Sun 01-04 00:00"),
        ("@monthly", "Sun 02-01 00:00"),
        ("@yearly", "Fri 01-01 00:00"),
        ("@annually", "Fri 01-01 00:00"),
        ("@every 10m", "Thu 01-01 00:10, Thu 01-01 00:20"),
    ];
    for (line, expected) in table {
        assert_eq!(
            firings(line, "UTC", NEW_YEAR, expected.split(", ").count()).replace(" UTC", ""),
            expected,
            "{line}"
        );
    }
}

#[test]
fn clock_changes_neither_skip_nor_double_a_run() {
    let (york, santiago) = ("America/New_York", "America/Santiago");
    let table = [
        ("30 2 * * *", york, "2026-03-07T12:00:00Z", "Sun 03-08 03:00 EDT, Mon 03-09 02:30 EDT"),
        ("30 2 * * *", york, "2026-03-08T06:59:59Z", "Sun 03-08 03:00 EDT"),
        ("0,30 2,3 * * *", york, "2026-03-07T12:00:00Z", "Sun 03-08 03:00 EDT, Sun 03-08 03:30 EDT"),
        ("0 0 * * *", santiago, "2026-09-05T12:00:00Z", "Sun 09-06 01:00 -03, Mon 09-07 00:00 -03"),
        ("30 1 * * *", york, "2026-10-31T12:00:00Z", "Sun 11-01 01:30 EDT, Mon 11-02 01:30 EST"),
        ("30 1 * * *", york, "2026-11-01T01:10:00-05:00", "Mon 11-02 01:30 EST"),
        (
            "*/30 * * * *",
            york,
            "2026-11-01T04:45:00Z",
            "Sun 11-01 01:00 EDT, Sun 11-01 01:30 EDT, Sun 11-01 01:00 EST, Sun 11-01 01:30 EST, Sun 11-01 02:00 EST",
        ),
        ("*/30 * * * *", york, "2026-03-08T06:15:00Z", "Sun 03-08 01:30 EST, Sun 03-08 03:00 EDT"),
    ];
    for (line, zone, after, expected) in table {
        assert_eq!(firings(line, zone, after, expected.split(", ").count()), expected, "{line} after {after}");
    }
}

#[test]
fn a_bad_line_names_its_field() {
    let table = [
        ("60 * * * *", "The minute field"),
        ("*/0 * * * *", "The minute field"),
        ("1,,2 * * * *", "The minute field"),
        ("0 22-2 * * *", "The hour field"),
        ("0 0 L * *", "The day of month field"),
        ("0 0 0 * *", "The day of month field"),
        ("0 0 * 13 *", "The month field"),
        ("0 0 * * 8", "The day of week field"),
        ("0 0 * * 1#2", "The day of week field"),
        ("61 0 0 * * *", "The second field"),
        ("0 0 30 2 *", "can never fire"),
        ("* * * *", "five fields"),
        ("@reboot", "no schedule @reboot"),
        ("@every 0s", "from 1s"),
    ];
    for (line, expected) in table {
        let error = line.parse::<Schedule>().unwrap_err();
        assert!(error.problem.contains(expected) && error.example.contains("30 9 * * 1-5"), "{line}: {error:?}");
    }
}

#[test]
fn a_late_firing_keeps_the_beat_and_knows_whether_one_is_fresh() {
    let at = |seconds| Timestamp::from_second(seconds).unwrap();
    for line in ["@every 10m", "*/10 * * * *"] {
        let catch_up =
            |now| line.parse::<Schedule>().unwrap().catch_up(at(600), at(now), Wait::minutes(1), &TimeZone::UTC);
        assert_eq!(
            [600, 700, 6010].map(catch_up),
            [(true, Some(at(1200))), (false, Some(at(1200))), (true, Some(at(6600)))]
        );
    }
}

fn line() -> impl Strategy<Value = String> {
    let field = |choices: &'static [&'static str]| proptest::sample::select(choices);
    let fields = (
        field(&["0", "30", "*/15", "10,40", "*"]),
        field(&["*", "0", "1", "2", "23", "0-3", "*/2"]),
        field(&["*", "*", "1-20"]),
        field(&["*", "*", "0,6"]),
    );
    fields.prop_map(|(minute, hour, day, weekday)| format!("{minute} {hour} {day} * {weekday}"))
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Each case starts shortly before a change of the clocks, in every zone that the system knows.
    #[test]
    fn firings_strictly_increase_in_every_zone(line in line(), year in 2005i64..2036, lead in 0i64..4 * 3600) {
        let schedule: Schedule = line.parse().unwrap();
        let names: Vec<_> = jiff::tz::db().available().collect();
        prop_assert!(names.len() > 300);
        for zone in names.iter().filter_map(|name| TimeZone::get(name.as_str()).ok()) {
            let start = Timestamp::from_second((year - 1970) * 31_556_952).unwrap();
            let change = zone.following(start).next().map_or(start, |change| change.timestamp());
            let mut last = change.checked_sub(SignedDuration::from_secs(lead)).unwrap();
            for _ in 0..6 {
                let next = schedule.next(last, &zone).unwrap();
                let just_before = next.checked_sub(SignedDuration::from_millis(1)).unwrap();
                prop_assert!(next > last && schedule.next(just_before, &zone) == Some(next), "{line} in {zone:?} after {last}");
                last = next;
            }
        }
    }
}
