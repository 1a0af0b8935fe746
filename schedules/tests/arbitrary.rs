//! Feeds random text to the parsers.

use jiff::{Timestamp, tz::TimeZone};
use nightcrew_schedules::{Schedule, Wait};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

fn or_noise(near: &'static str) -> impl Strategy<Value = String> {
    prop_oneof![4 => near, 1 => any::<Vec<u8>>().prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())]
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_duration_is_refused_or_reads_back_from_how_it_is_shown(text in or_noise("-?([0-9]{1,3}|[0-9]{18,21})(\\.[0-9]+)? ?(ms|s|M|h|d|µs|)([0-9]{1,2}(s|ms))?")) {
        if let Ok(wait) = text.parse::<Wait>() {
            prop_assert!(wait.as_millis() > 0);
            prop_assert_eq!(wait.to_string().parse::<Wait>().ok(), Some(wait));
        }
    }

    #[test]
    fn a_cron_line_is_refused_or_fires_only_later(
        text in or_noise("((\\*|\\*|\\*|[1-7]|[0-9]{1,2}|[0-9]-[0-9]|MON|feb|é|4294967296)(/[0-9]|,[0-9]|||||)[ \t]){5}|@(every [0-9]{1,12}[smh]|daily|\\PC*)")
    ) {
        if let Ok(schedule) = text.parse::<Schedule>() {
            let next = schedule.next(Timestamp::UNIX_EPOCH, &TimeZone::UTC);
            prop_assert!(next.is_none_or(|next| next > Timestamp::UNIX_EPOCH));
        }
    }
}
