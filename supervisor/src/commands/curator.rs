//! `nightcrew curator`: starts and shows the Curator's rounds, and takes its verdicts.

use clap::{Subcommand, ValueEnum};
use nightcrew_core::{
    api::{CuratorRequest, Query},
    state::{Oversight, RoundRecord, Verdict, VerdictKind},
};
use nightcrew_schedules::Wait;

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CuratorCommand {
    /// Start a round now, even if nothing has changed
    Run,
    /// Choose between the Curator and a heartbeat that needs no model of its own
    Mode {
        #[arg(ignore_case = true)]
        mode: ModeArg,
        /// The time between heartbeats
        #[arg(long, value_name = "DUR", allow_hyphen_values = true)]
        every: Option<Wait>,
    },
    /// Show past rounds with their verdicts, oldest first
    Rounds {
        /// At most 100
        #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=100))]
        last: u8,
        /// Also show each round's digest and output
        #[arg(long)]
        full: bool,
    },
    /// Say what the round found for one recipient (the Curator)
    Verdict {
        #[arg(ignore_case = true, default_value = "ok")]
        kind: VerdictArg,
        /// The time until the next round, which is kept between 45m and 120m
        #[arg(long, value_name = "DUR")]
        next: Wait,
        /// By default the Orchestrator, or for a blocker or an interruption the task's Worker
        #[arg(long, value_name = "TAB")]
        to: Option<String>,
        /// By default the recipient's own
        #[arg(long, value_name = "ID")]
        task: Option<String>,
        /// The reminder, the interrupted Worker's next message, or what only a person can clear
        #[arg(long, visible_alias = "blocker", value_name = "TEXT", allow_hyphen_values = true)]
        text: Option<String>,
        /// The reason for the cadence
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: Option<String>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ModeArg {
    Curator,
    Heartbeat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum VerdictArg {
    #[value(alias = "fine")]
    Ok,
    Remind,
    Blocked,
    Interrupt,
}

impl CuratorCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::Run => context.show(CuratorRequest::CuratorRun, presentation::curator::schedule),
            Self::Mode { mode, every } => {
                let mode = if matches!(mode, ModeArg::Curator) { Oversight::Curator } else { Oversight::Heartbeat };
                context.show(CuratorRequest::CuratorMode { mode, every }, presentation::curator::schedule)
            }
            Self::Rounds { last, full } => {
                context.show(Query::CuratorRounds { last: last.into() }, |rounds: &Vec<RoundRecord>| {
                    match rounds.is_empty() {
                        true => "There has been no round yet. `nightcrew curator run` starts one.".into(),
                        false => rounds.iter().map(|each| presentation::curator::round(each, full)).collect(),
                    }
                })
            }
            Self::Verdict { kind, next, to, task, text, why } => {
                let kind = match kind {
                    VerdictArg::Ok => VerdictKind::Fine,
                    VerdictArg::Remind => VerdictKind::Remind,
                    VerdictArg::Blocked => VerdictKind::Blocked,
                    VerdictArg::Interrupt => VerdictKind::Interrupt,
                };
                let verdict = Verdict { kind, to, task, text: text.map(files::text).transpose()?, next, why };
                context.show(CuratorRequest::CuratorVerdict(verdict), |_: &Verdict| {
                    "The verdict is stored. It is carried out when your turn ends.".into()
                })
            }
        }
    }
}
