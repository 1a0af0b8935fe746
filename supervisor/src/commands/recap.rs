//! `nightcrew recap`.

use std::{fs, path::PathBuf};

use clap::Args;
use jiff::tz::TimeZone;
use nightcrew_core::api::recap::RecapView;
use nightcrew_schedules::Wait;

use super::session::Session;
use crate::{
    error::{Result, io_failure},
    presentation,
    wire::requests::{self, USUAL_RECAP_PERIOD},
};

#[derive(Args)]
pub struct Recap {
    /// How far back to look
    #[arg(long, value_name = "DUR", default_value_t = USUAL_RECAP_PERIOD)]
    since: Wait,
    /// Write it as one self-contained page, with a timeline and a chart of spend
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Recap {
    pub fn run(self, session: &Session) -> Result<()> {
        let (recap, zone): (RecapView, _) = (session.client.call(requests::recap(self.since))?, TimeZone::system());
        match &self.html {
            None => session.output.show(&recap, |recap| presentation::recap::text(recap, &zone)),
            Some(file) => {
                fs::write(file, presentation::recap::html(&recap, &zone))
                    .map_err(io_failure(format!("{} cannot be written", file.display())))?;
                session.output.show(&recap, |_| format!("The recap is in {}.", file.display()));
            }
        }
        Ok(())
    }
}
