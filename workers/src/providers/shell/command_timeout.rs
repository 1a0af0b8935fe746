//! A command's timeout, or bound. It runs from the command's start mark, and a dev server has none.
//!
//! The deadline is kept here in the holder, on the monotonic clock, so it holds while the daemon is down and cannot
//! race with the command's end. A changed timeout applies to the running command too. On expiry the shell is restarted.

use std::{io, time::Instant};

use super::Shell;
use crate::{protocol::CommandEnd, providers::driver::Driver, tab::Tab};

impl Shell {
    pub(super) fn deadline(&self) -> Option<Instant> {
        Some(self.running.as_ref().filter(|running| running.is_bounded)?.since + self.order.bound?)
    }

    /// Ends all of the shell's processes, records how the command ended, and starts a new shell in the same folder.
    pub(super) fn restart(&mut self, tab: &mut Tab, end: CommandEnd) -> io::Result<()> {
        Self::note_folder(tab);
        let mut output = std::mem::take(&mut self.output);
        if matches!(end, CommandEnd::Exited { .. }) {
            output.push("\n[That ended the shell. A new one runs in the same folder, without its variables.]");
        }
        let elapsed = self.running.as_ref().map(|running| running.since.elapsed());
        tab.end_processes();
        if let (Some(running), Some(elapsed)) = (self.running.take(), elapsed) {
            tab.record(running.ended(tab, end, elapsed, output));
        }
        self.start(tab)
    }

    /// The end of a command that has run past its deadline.
    pub(super) fn timed_out(&self) -> Option<CommandEnd> {
        (self.deadline()? <= Instant::now()).then_some(CommandEnd::TimedOut { bound: self.order.bound? })
    }
}
