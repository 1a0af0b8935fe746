//! `nightcrew recap`: prints what has happened in a period, or writes it as a page.

use std::{fs, path::PathBuf};

use clap::Args;
use jiff::tz::TimeZone;
use nightcrew_core::api::view::RecapView;
use nightcrew_schedules::Wait;

use super::context::CommandContext;
use crate::{
    error::{Result, io_failure},
    presentation,
    wire::requests::{self, USUAL_RECAP_PERIOD},
};

#[derive(Args)]
pub struct RecapArgs {
    /// How far back to look
    #[arg(long, value_name = "DUR", default_value_t = USUAL_RECAP_PERIOD)]
    since: Wait,
    /// Write it as one self-contained page, with a timeline and a chart of spend
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl RecapArgs {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let (recap, zone): (RecapView, _) = (context.client.call(requests::recap(self.since))?, TimeZone::system());
        match &self.html {
            None => context.output.show(&recap, |recap| presentation::recap::text(recap, &zone)),
            Some(file) => {
                fs::write(file, presentation::recap::html(&recap, &zone))
                    .map_err(io_failure(format!("{} cannot be written", file.display())))?;
                context.output.show(&recap, |_| format!("The recap is in {}.", file.display()));
            }
        }
        Ok(())
    }
}
