//! The `command` provider: one run of a program per turn. The message is its stdin, its stdout is the reply, and
//! its exit ends the turn.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::OpenOptionsExt,
    },
};

use nix::{fcntl::OFlag, sys::stat::Mode, unistd::mkfifo};

use super::{Driver, REPLY};
use crate::{
    excerpt::Tail,
    holder::{
        protocol::{Fact, TurnEnd},
        tab::Tab,
    },
    process::tree::Exit,
    terminal::Decoder,
};

const REDIRECT: &str = r#"message=$1 reply=$2; shift 2; exec "$@" <"$message" >"$reply""#;

pub(super) struct Command {
    stdout: Option<File>,
    decoder: Decoder,
    reply: Tail,
    last_delivery: String,
}

impl Default for Command {
    fn default() -> Self {
        Self { stdout: None, decoder: Decoder::default(), reply: Tail::new(REPLY), last_delivery: String::new() }
    }
}

impl Command {
    fn read_reply(&mut self, tab: &mut Tab) -> bool {
        let mut buffer = [0; 16 << 10];
        let length = self.stdout.as_ref().and_then(|mut pipe| pipe.read(&mut buffer).ok()).unwrap_or(0);
        let text = self.decoder.decode(&buffer[..length]);
        self.reply.push(&text);
        tab.screen.feed(&text.replace('\n', "\r\n"));
        length > 0
    }

    /// Between turns the holder is the tab's only process.
    fn rest(tab: &mut Tab) {
        tab.tell(Fact::Process { pid: std::process::id() });
    }
}

impl Driver for Command {
    fn start(&mut self, tab: &mut Tab) -> io::Result<()> {
        let path = tab.folder.scratch().join("reply");
        mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        // Open for writing too, so that it does not read as ended between turns.
        self.stdout = Some(File::options().read(true).write(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)?);
        Self::rest(tab);
        tab.tell(Fact::Ready);
        Ok(())
    }

    fn deliver(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()> {
        if id == self.last_delivery {
            return Ok(());
        }
        let [message, reply] = ["message", "reply"].map(|name| tab.folder.scratch().join(name));
        fs::write(&message, text)?;
        let wrapper = ["/bin/sh", "-c", REDIRECT, "nightcrew", &message.to_string_lossy(), &reply.to_string_lossy()]
            .map(str::to_owned);
        self.reply.take();
        tab.spawn(&[&wrapper[..], &tab.spec.agent.command].concat())?;
        tab.tell(Fact::TurnStarted);
        tab.tell(Fact::Taken { delivery: id.clone() });
        self.last_delivery = id;
        Ok(())
    }

    fn exited(&mut self, tab: &mut Tab, exit: Exit) {
        (0..64).take_while(|_| self.read_reply(tab)).for_each(drop);
        let (end, reply) = match exit {
            Exit::Code(0) => (TurnEnd::Completed, self.reply.take()),
            Exit::Code(code) => (TurnEnd::Failed, format!("exit code {code}\n{}", tab.program_output())),
            Exit::Signal(_) => return tab.died_of(exit),
        };
        Self::rest(tab);
        tab.tell(Fact::TurnEnded { end, reply });
    }

    fn pipe(&self) -> Option<BorrowedFd<'_>> {
        self.stdout.as_ref().map(AsFd::as_fd)
    }

    fn read_pipe(&mut self, tab: &mut Tab) {
        self.read_reply(tab);
    }
}
