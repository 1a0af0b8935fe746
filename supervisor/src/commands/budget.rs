//! `nightcrew budget`: shows what a Team has used, and changes its budgets.

use std::str::FromStr;

use clap::Args;
use nightcrew_core::{
    api::{SettingsRequest, view::SpendingView},
    state::{Dollars, Measure, TokenCount},
};
use nightcrew_schedules::Wait;

use super::context::CommandContext;
use crate::{error::Result, presentation};

/// An amount, or `none`.
#[derive(Clone, Copy)]
pub struct OrNone<T>(pub Option<T>);

impl<T: FromStr> FromStr for OrNone<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> std::result::Result<Self, T::Err> {
        Ok(Self(if text.eq_ignore_ascii_case("none") { None } else { Some(text.parse()?) }))
    }
}

#[derive(Args, Default)]
pub struct BudgetArgs {
    /// The Team's budget of input and output tokens, such as 500k or 2m, or none
    #[arg(long = "tokens", visible_alias = "max-tokens", value_name = "N", allow_hyphen_values = true)]
    tokens: Option<OrNone<TokenCount>>,
    /// Its budget in US dollars, or none
    #[arg(long = "cost", visible_alias = "max-cost", value_name = "USD", allow_hyphen_values = true)]
    cost: Option<OrNone<Dollars>>,
    /// Its budget of time at work, or none
    #[arg(long = "time", visible_alias = "max-time", value_name = "DUR", allow_hyphen_values = true)]
    time: Option<OrNone<Wait>>,
}

impl BudgetArgs {
    pub fn of(budget: &nightcrew_core::state::Budget) -> Self {
        Self {
            tokens: budget.tokens.map(Some).map(OrNone),
            cost: budget.cost.map(Some).map(OrNone),
            time: budget.time.map(Some).map(OrNone),
        }
    }

    pub fn changes(&self) -> Vec<(Measure, Option<u64>)> {
        let given = [
            self.tokens.map(|bound| (Measure::Tokens, bound.0.map(|count| count.0))),
            self.cost.map(|bound| (Measure::Cost, bound.0.map(|dollars| dollars.0))),
            self.time.map(|bound| (Measure::Time, bound.0.map(Wait::as_millis))),
        ];
        given.into_iter().flatten().collect()
    }

    pub fn run(self, context: &CommandContext) -> Result<()> {
        context.show(SettingsRequest::Budget { changes: self.changes() }, |spending: &SpendingView| {
            presentation::spending::summary(spending)
                + "To change a budget: `nightcrew budget --cost 20`, or --tokens or --time; none lifts it."
        })
    }
}
