//! The fields of a submitted form.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use nightcrew_core::{
    api::Code,
    state::{Dollars, Measure, TokenCount},
};
use nightcrew_schedules::Wait;

use crate::error::Result;

pub struct Fields(pub BTreeMap<String, String>);

impl Fields {
    /// A browser sends every line break as CRLF.
    pub fn new(pairs: Vec<(String, String)>) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name, value.replace("\r\n", "\n"))).collect())
    }

    /// Empty if the form has no such field.
    pub fn text(&self, name: &str) -> String {
        self.0.get(name).map(|value| value.trim().to_owned()).unwrap_or_default()
    }

    pub fn optional(&self, name: &str) -> Option<String> {
        Some(self.text(name)).filter(|value| !value.is_empty())
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.optional(name).is_some()
    }

    pub fn lines(&self, name: &str) -> Vec<String> {
        self.text(name).lines().map(Into::into).collect()
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let refuse = |error| {
            Code::BadRequest
                .because(format!("The {name} cannot be read: {error}."), "Mend it, and send the form again.")
        };
        self.optional(name).map(|text| text.parse().map_err(refuse)).transpose()
    }

    /// The budgets that are filled in. The word `none` lifts one.
    pub fn budgets(&self) -> Result<Vec<(Measure, Option<u64>)>> {
        let amount = |measure: Measure| -> Result<Option<u64>> {
            Ok(match measure {
                _ if self.text(&measure.to_string()).eq_ignore_ascii_case("none") => None,
                Measure::Tokens => self.parsed("tokens")?.map(|TokenCount(count)| count),
                Measure::Cost => self.parsed("cost")?.map(|Dollars(millionths)| millionths),
                Measure::Time => self.parsed("time")?.map(Wait::as_millis),
            })
        };
        let given = Measure::ALL.into_iter().filter(|measure| self.is_set(&measure.to_string()));
        given.map(|measure| Ok((measure, amount(measure)?))).collect()
    }

    /// The script gives each submission an id, so that sending it again over a bad connection acts once.
    pub fn request_id(&self) -> String {
        format!("web-{:.64}", self.optional("request").unwrap_or_else(|| uuid::Uuid::new_v4().to_string()))
    }
}
