//! Exponential backoff: waits that grow with each failure.

use crate::wait::Wait;

/// Doubles from `first` up to `longest`.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub first: Wait,
    pub longest: Wait,
}

impl Backoff {
    /// The wait that follows the given number of failures in a row, counted from one.
    pub fn after(self, failures: u32) -> Wait {
        let factor = 2u64.saturating_pow(failures.saturating_sub(1));
        Wait::millis(self.first.as_millis().saturating_mul(factor)).min(self.longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_and_stop_growing() {
        let backoff = Backoff { first: Wait::seconds(1), longest: Wait::seconds(5) };
        let waits = [1, 2, 3, 4, u32::MAX].map(|failures| backoff.after(failures).to_string());
        assert_eq!(waits, ["1s", "2s", "4s", "5s", "5s"]);
    }
}
