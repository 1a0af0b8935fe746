//! `nightcrew events`: prints or follows the event log.

use clap::Args;
use nightcrew_core::{
    api::{LoggedEvent, Overview},
    limits::EVENT_PAGE,
};

use super::context::CommandContext;
use crate::{error::Result, output::print_stderr, presentation};

#[derive(Args)]
pub struct EventsArgs {
    /// Begin after this event. Without --follow, one page of at most 500 is printed
    #[arg(long, value_name = "SEQ", default_value_t = 0)]
    after: u64,
    /// Keep printing events as they come; with --json, one document a line
    #[arg(long)]
    follow: bool,
}

impl EventsArgs {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let (mut after, client) = (self.after, &context.client);
        let mut page: Vec<LoggedEvent> = client.call(Overview::Events { after, wait: false })?;
        if !self.follow {
            context.output.show(&page, |page| page.iter().map(presentation::events::line).collect());
            if let Some(last) = page.last().filter(|_| page.len() == EVENT_PAGE && !context.output.json) {
                print_stderr(&format!("The next page: `nightcrew events --after {}`", last.seq));
            }
            return Ok(());
        }
        loop {
            for event in &page {
                context.output.show(event, presentation::events::line);
                after = event.seq;
            }
            page = client.call_when_running(&Overview::Events { after, wait: true }.into(), || {
                print_stderr("Waiting for the daemon.")
            })?;
        }
    }
}
