//! `nightcrew turn`: lets a `command` provider's program report its usage, or its provider's trouble.
//!
//! The report goes to the tab's holder, not to the daemon.

use std::time::SystemTime;

use clap::{ArgGroup, Subcommand};
use jiff::Timestamp;
use nightcrew_core::{api::Code, state::Dollars};
use nightcrew_schedules::Wait;
use nightcrew_workers::{
    holder_client::ask_blocking,
    protocol::{HolderRequest, Tokens},
    providers::command::TurnReport,
};
use serde_json::json;

use super::context::CommandContext;
use crate::error::{Result, io_failure};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TurnCommand {
    /// Add to what this turn has used; a budget goes by it at once
    #[command(group(ArgGroup::new("amounts").required(true).multiple(true)))]
    Used {
        /// Input tokens, without those read from a cache
        #[arg(long, value_name = "N", group = "amounts")]
        input: Option<u32>,
        #[arg(long, value_name = "N", group = "amounts")]
        output: Option<u32>,
        /// Tokens read from a cache
        #[arg(long, value_name = "N", group = "amounts")]
        cached: Option<u32>,
        /// In US dollars
        #[arg(long, value_name = "USD", group = "amounts")]
        cost: Option<Dollars>,
    },
    /// Say that this turn has run into a usage limit, and then exit
    Limited {
        /// When it resets: an RFC 3339 time, or a duration from now
        #[arg(long, value_name = "WHEN", value_parser = parse_reset_time)]
        until: Option<SystemTime>,
    },
    /// Say that this turn's provider is overloaded or cannot be reached, and then exit
    Unavailable,
    /// Say that this turn's provider refuses the login or has no balance left, and then exit
    Denied,
}

fn parse_reset_time(text: &str) -> std::result::Result<SystemTime, &'static str> {
    let at = text.parse().or_else(|_| text.parse::<Wait>().map(|wait| wait.past(Timestamp::now())));
    at.map(|at| SystemTime::UNIX_EPOCH + at.max(Timestamp::UNIX_EPOCH).as_duration().unsigned_abs())
        .map_err(|_| "write it like 90m, 72h, or 2026-03-08T01:30:00Z")
}

impl TurnCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let remark = match self {
            Self::Limited { until } => TurnReport::Limited { resets_at: until },
            Self::Unavailable => TurnReport::Unavailable {},
            Self::Denied => TurnReport::Denied {},
            Self::Used { input, output, cached, cost } => {
                let count = |given: Option<u32>| u64::from(given.unwrap_or(0));
                let tokens = input.or(output).or(cached).map(|_| Tokens {
                    input: count(input),
                    cached: count(cached),
                    output: count(output),
                });
                TurnReport::Used { tokens, cost: cost.map(|dollars| dollars.0) }
            }
        };
        let refuse = || {
            Code::NotAnAgent.because(
                "Only the program of a command provider speaks of its turn.",
                "See what is used with `nightcrew status`.",
            )
        };
        let launch = context.client.own_launch().ok_or_else(refuse)?;
        let (answer, _) = ask_blocking(&launch, HolderRequest::Hook(json!({"remark": remark})))
            .map_err(io_failure("The tab's holder does not answer"))?;
        if answer.is_empty() {
            return Err(refuse());
        }
        // Nothing is printed without `--json`, because the program's stdout becomes the turn's reply.
        context.output.show(&remark, |_| String::new());
        Ok(())
    }
}
