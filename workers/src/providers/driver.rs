//! The interface between a holder and a provider.

use std::{io, os::fd::BorrowedFd, time::Instant};

use crate::{process::tree::Exit, protocol::ShellOrder, tab::Tab};

/// Runs one kind of program in a tab. No method may block, except to end the tab's processes.
pub(crate) trait Driver {
    fn start(&mut self, tab: &mut Tab) -> io::Result<()>;

    /// Gets `text`, which contains `id`, to the agent exactly once, and records `Taken` when the agent shows that it
    /// has it.
    fn deliver(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()>;

    /// As [`Self::deliver`], for a text that the agent should take as its user's. Most programs take every text so.
    fn deliver_as_user(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()> {
        self.deliver(tab, id, text)
    }

    /// The program that the driver started has exited.
    fn exited(&mut self, tab: &mut Tab, exit: Exit);

    /// What [`Tab::spawn_interface`] started has exited.
    fn interface_exited(&mut self, _tab: &mut Tab) {}

    /// Ends the turn in progress, as soon as that loses no message.
    fn interrupt(&mut self, _tab: &mut Tab) {}

    fn permit(&mut self, _tab: &mut Tab, _question: &str, _allows: bool) {}

    /// A number that changes whenever the agent makes progress.
    fn progress_counter(&self, tab: &Tab) -> u64 {
        tab.screen.fed()
    }

    /// For an agent that was started with full access: the evidence that it has lost it, if there is any.
    fn missing_access(&self, _tab: &Tab) -> Option<String> {
        None
    }

    /// Handles a hook's event, and returns what the hook must print.
    fn hook(&mut self, _tab: &mut Tab, _event: serde_json::Value) -> String {
        String::new()
    }

    /// The program wrote to its terminal.
    fn printed(&mut self, _tab: &mut Tab) {}

    fn order(&mut self, _tab: &mut Tab, _order: ShellOrder) {}

    /// The owner pressed keys.
    fn typed(&mut self, tab: &mut Tab, keys: &[u8]) {
        tab.type_in(keys);
    }

    /// The descriptors for the holder to poll, each with whether there is something to write to it.
    fn pipes(&self) -> Vec<(BorrowedFd<'_>, bool)> {
        Vec::new()
    }

    /// Called when one of [`Self::pipes`] is ready.
    fn service_pipes(&mut self, _tab: &mut Tab) {}

    fn wake_at(&self) -> Option<Instant> {
        None
    }

    fn wake(&mut self, _tab: &mut Tab) {}

    /// Called when every process of the launch is gone. It is the last chance to record a fact.
    fn finish(&mut self, _tab: &mut Tab) {}
}
