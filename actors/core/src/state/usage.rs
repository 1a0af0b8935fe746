//! Token counts, costs and prices. Sums also track the turns without figures, so that unknown never reads as zero.

use std::{fmt, iter::Sum, ops::AddAssign, str::FromStr};

use serde::{Deserialize, Serialize};

/// US dollars, kept in millionths so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "f64")]
pub struct Dollars(pub u64);

/// A number of tokens as people write one: `500000`, `500k` or `1.5m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "u64")]
pub struct TokenCount(pub u64);

#[derive(Deserialize)]
#[serde(untagged, expecting = "an amount is a number, or text such as \"2m\" or \"$5\"")]
enum Written {
    Number(f64),
    Text(String),
}

impl Written {
    fn text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text,
        }
    }
}

fn scaled(number: &str, scale: f64) -> Option<u64> {
    let value = number.trim().replace('_', "").parse::<f64>().ok()? * scale;
    (0.0..1e18).contains(&value).then(|| value.round() as u64)
}

impl FromStr for Dollars {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = scaled(text.trim().trim_start_matches('$'), 1e6);
        amount.map(Self).ok_or_else(|| format!("{text:.40} is no amount of dollars; write it like 20 or 2.50"))
    }
}

impl FromStr for TokenCount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let folded = text.trim().to_lowercase();
        let unit =
            [('k', 1e3), ('m', 1e6)].into_iter().find_map(|(unit, scale)| Some((folded.strip_suffix(unit)?, scale)));
        let count = unit.map_or_else(
            || scaled(&folded, 1.0).filter(|_| !folded.contains('.')),
            |(number, scale)| scaled(number, scale),
        );
        count.map(Self).ok_or_else(|| format!("{text:.40} is no number of tokens; write it like 500000, 500k or 2m"))
    }
}

impl TryFrom<Written> for Dollars {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        written.text().parse()
    }
}

impl TryFrom<Written> for TokenCount {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        written.text().parse()
    }
}

impl From<Dollars> for f64 {
    fn from(dollars: Dollars) -> Self {
        dollars.0 as f64 / 1e6
    }
}

impl From<TokenCount> for u64 {
    fn from(count: TokenCount) -> Self {
        count.0
    }
}

impl fmt::Display for Dollars {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "${:.*}", if (1..10_000).contains(&self.0) { 4 } else { 2 }, f64::from(*self))
    }
}

impl fmt::Display for TokenCount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            count @ ..10_000 => write!(out, "{count}"),
            count @ ..1_000_000 => write!(out, "{}k", (count / 100) as f64 / 10.0),
            count => write!(out, "{}M", (count / 10_000) as f64 / 100.0),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Input tokens, including cache writes and excluding cache reads.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Tokens {
    /// Input plus output. Cache reads are left out, since every request rereads the whole conversation, at a fraction
    /// of the price.
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Dollars,
    pub output: Dollars,
    /// The price of cache reads. It defaults to the input price.
    pub cached: Option<Dollars>,
}

impl Price {
    pub fn of(self, tokens: Tokens) -> Dollars {
        let parts = [
            (tokens.input, self.input),
            (tokens.cached, self.cached.unwrap_or(self.input)),
            (tokens.output, self.output),
        ];
        let sum: u128 = parts.iter().map(|(count, price)| u128::from(*count) * u128::from(price.0)).sum();
        Dollars(u64::try_from(sum.div_ceil(1_000_000)).unwrap_or(u64::MAX))
    }
}

/// One usage report from a provider, covering the time since its previous report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Used {
    pub tokens: Option<Tokens>,
    pub cost: Option<Dollars>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub turns: u64,
    /// How many of `turns` are included in `tokens`.
    pub counted: u64,
    /// How many of `turns` are included in `cost`.
    pub priced: u64,
    pub tokens: Tokens,
    pub cost: Dollars,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        let pairs = [
            (&mut self.turns, more.turns),
            (&mut self.counted, more.counted),
            (&mut self.priced, more.priced),
            (&mut self.tokens.input, more.tokens.input),
            (&mut self.tokens.cached, more.tokens.cached),
            (&mut self.tokens.output, more.tokens.output),
            (&mut self.cost.0, more.cost.0),
        ];
        pairs.into_iter().for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_as_people_write_them() {
        assert_eq!(["2M", " 1.5k", "1_000"].map(|text| text.parse::<TokenCount>().unwrap().0), [2_000_000, 1500, 1000]);
        assert_eq!(["$5", "0.25"].map(|text| text.parse::<Dollars>().unwrap().0), [5_000_000, 250_000]);
        for bad in ["-1", "nan", "inf", "1,000", "", "five"] {
            assert!(bad.parse::<TokenCount>().is_err() && bad.parse::<Dollars>().is_err(), "{bad}");
        }
        assert!("1.5".parse::<TokenCount>().is_err());
    }
}
