//! Limits how often each kind of caller may ask. Strangers share one allowance, so they cannot use up the owner's.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asker {
    Stranger,
    Reading(u64),
    Changing(u64),
}

/// For each asker, when its allowance will be whole again.
#[derive(Default)]
pub struct Rates(BTreeMap<Asker, Instant>);

impl Rates {
    pub fn allows(&mut self, asker: Asker, now: Instant) -> bool {
        // How many requests may come at once, and how long each takes to be allowed again.
        let (burst, each) = match asker {
            Asker::Stranger => (40, Duration::from_millis(500)),
            Asker::Reading(_) => (1000, Duration::from_millis(5)),
            Asker::Changing(_) => (60, Duration::from_millis(500)),
        };
        self.0.retain(|_, whole_at| *whole_at > now);
        let whole_at = self.0.entry(asker).or_insert(now);
        let allows = *whole_at + each <= now + each * burst;
        *whole_at += each * u32::from(allows);
        allows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_runs_out_for_one_asker_alone_and_comes_back() {
        let (mut rates, now) = (Rates::default(), Instant::now());
        let mut allowed = |asker, now| (0..100).filter(|_| rates.allows(asker, now)).count();
        assert_eq!(
            [allowed(Asker::Stranger, now), allowed(Asker::Changing(1), now), allowed(Asker::Changing(2), now)],
            [40, 60, 60]
        );
        assert_eq!(allowed(Asker::Stranger, now + Duration::from_secs(1)), 2);
    }
}
