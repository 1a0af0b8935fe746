//! `nightcrew cron`: keeps scheduled messages, commands and Blueprint runs.

use std::iter;

use clap::{ArgGroup, Subcommand, ValueEnum};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use nightcrew_core::{
    api::{Code, CronRequest, Overview, view::CronView},
    read_schedule,
    state::{CronAction, CronSpec, Missed},
};

use super::{
    context::CommandContext,
    shell::{self, Bound},
};
use crate::{
    error::Result,
    files::text,
    presentation::{self, time::time_in},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CronCommand {
    /// Send a message, run a command or start a Blueprint on a schedule
    #[command(group(ArgGroup::new("action").required(true)))]
    Add {
        name: String,
        /// A crontab line such as "30 9 * * 1-5", a name such as @daily, or "@every 10m"
        expr: String,
        /// By default, this machine's
        #[arg(long, value_name = "ZONE")]
        tz: Option<String>,
        /// Send this message to a tab, or to the owner
        #[arg(long, group = "action", num_args = 2, value_names = ["TAB", "TEXT"], allow_hyphen_values = true)]
        send: Option<Vec<String>>,
        /// Run this command in the shell cron-NAME, in the Team's checkout
        #[arg(long, group = "action", value_name = "COMMAND")]
        run: Option<String>,
        /// Start a run of this Blueprint
        #[arg(long, group = "action", value_name = "NAME", conflicts_with_all = ["timeout", "shell"])]
        blueprint: Option<String>,
        /// The command's bound, or none
        #[arg(long, value_name = "DUR", default_value = "1h", conflicts_with = "send", allow_hyphen_values = true)]
        timeout: Bound,
        /// The command's shell: bash, zsh or fish
        #[arg(long, value_name = "PROGRAM", conflicts_with = "send")]
        shell: Option<String>,
        /// What becomes of firings that pass while the daemon is away or the machine sleeps
        #[arg(long, default_value = "once", ignore_case = true)]
        missed: MissedFirings,
    },
    /// Show each cron with its next run, and its last with the outcome
    List,
    /// Let a cron fire again, from now on
    Enable { name: String },
    /// Keep a cron from firing
    Disable { name: String },
    /// Fire a cron now, and leave its schedule as it is
    Run { name: String },
    /// Delete a cron, and close its shell
    Remove { name: String },
    /// Show when a line would fire; this needs no Team
    Next {
        expr: String,
        /// By default, this machine's
        #[arg(long, value_name = "ZONE")]
        tz: Option<String>,
        /// By default, now. A time without an offset is in that zone
        #[arg(long, value_name = "TIME")]
        after: Option<String>,
        #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=10_000))]
        count: u16,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MissedFirings {
    /// They collapse into one run
    Once,
    /// They are left out
    Skip,
}

fn zone_name(given: Option<String>) -> Result<String> {
    given
        .or_else(|| Some(TimeZone::system().iana_name()?.to_owned()))
        .or_else(|| (TimeZone::system() == TimeZone::UTC).then(|| "UTC".into()))
        .ok_or_else(|| {
            Code::UnknownZone.because(
                "This machine's time zone has no name.",
                "Name one: `nightcrew cron next @daily --tz Europe/Berlin`.",
            )
        })
}

impl CronCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let request = match self {
            Self::Next { expr, tz, after, count } => return preview(context, &expr, &zone_name(tz)?, after, count),
            Self::List => {
                return context.show(Overview::CronList, |crons: &Vec<CronView>| {
                    if crons.is_empty() { "There is no cron.".into() } else { presentation::cron::rows(crons) }
                });
            }
            Self::Remove { name } => {
                return context.show(CronRequest::CronRemove { name }, |cron: &CronView| {
                    format!("Cron {} is removed.", cron.name)
                });
            }
            Self::Run { name } => CronRequest::CronRun { name },
            Self::Enable { name } => CronRequest::CronSwitch { name, enabled: true },
            Self::Disable { name } => CronRequest::CronSwitch { name, enabled: false },
            Self::Add { name, expr, tz, send, run, blueprint, timeout, shell, missed } => {
                let action = match (send.as_deref(), blueprint) {
                    (_, Some(name)) => CronAction::Blueprint { name },
                    (Some([to, message]), _) => CronAction::Send { to: to.clone(), text: text(message.clone())? },
                    _ => CronAction::Run {
                        command: text(run.unwrap_or_default())?,
                        program: shell::program(shell)?,
                        bound: timeout.0,
                    },
                };
                let missed = if matches!(missed, MissedFirings::Skip) { Missed::Skip } else { Missed::Once };
                CronRequest::CronAdd(Box::new(CronSpec { name, line: expr, zone: zone_name(tz)?, action, missed }))
            }
        };
        context.show(request, |cron: &CronView| presentation::cron::rows(std::slice::from_ref(cron)))
    }
}

fn preview(context: &CommandContext, line: &str, zone: &str, after: Option<String>, count: u16) -> Result<()> {
    let (schedule, zone) = read_schedule(line, zone, |name| TimeZone::get(name).ok())?;
    let read = |time: &str| time.parse().ok().or_else(|| zone.to_timestamp(time.parse::<DateTime>().ok()?).ok());
    let after = after.map_or(Ok(Timestamp::now()), |time| {
        read(time.trim()).ok_or_else(|| {
            Code::BadRequest
                .because(format!("{time} is not a time."), "Write it like 2026-03-08T01:30:00-05:00, or 2026-03-08.")
        })
    })?;
    let firings: Vec<Timestamp> =
        iter::successors(schedule.next(after, &zone), |last| schedule.next(*last, &zone)).take(count.into()).collect();
    let shown = |format: &str| firings.iter().map(|at| time_in(*at, &zone, format)).collect::<Vec<_>>();
    context.output.show(&shown("%Y-%m-%dT%H:%M:%S%:z"), |_| shown("%a %F %T %Z").join("\n"));
    Ok(())
}
