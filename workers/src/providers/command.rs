//! The `command` provider: one run of a program per turn. The message is its stdin, its stdout is the reply, and
//! its exit ends the turn.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::OpenOptionsExt,
    },
    time::{Duration, Instant},
};

use nix::{fcntl::OFlag, sys::stat::Mode, unistd::mkfifo};

use serde::{Deserialize, Serialize};

use super::{driver::Driver, reply::Reply};
use crate::{
    process::tree::Exit,
    protocol::{Agent, Fact, Tokens, TurnEnd},
    tab::Tab,
    terminal::Decoder,
};

const REDIRECT: &str = r#"message=$1 reply=$2; shift 2; exec "$@" <"$message" >"$reply""#;
const RETRY_ON_A_FULL_DISK: Duration = Duration::from_secs(1);

/// What the program may report about its turn, as the `remark` of a `HolderRequest::Hook`. Other providers answer it
/// with nothing.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnReport {
    Used {
        tokens: Option<Tokens>,
        cost: Option<u64>,
    },
    /// The turn has hit a usage limit, whatever the exit code.
    Limited {
        resets_at: Option<std::time::SystemTime>,
    },
    Unavailable {},
    Denied {},
}

pub(super) struct CommandDriver {
    stdout: Option<File>,
    decoder: Decoder,
    reply: Reply,
    last_delivery: String,
    /// How the program has said that its provider did not serve this turn.
    trouble: Option<TurnEnd>,
    /// The id and the text of a message for which the disk had no room, and when it is tried again.
    unwritten: Option<(String, String, Instant)>,
}

impl CommandDriver {
    pub fn new(agent: &Agent) -> Self {
        Self {
            stdout: None,
            decoder: Decoder::default(),
            reply: Reply::new(agent),
            last_delivery: String::new(),
            trouble: None,
            unwritten: None,
        }
    }

    fn drain_reply(&mut self, tab: &mut Tab) {
        (0..64).take_while(|_| self.read_reply(tab)).for_each(drop);
    }

    /// Ends a turn that the program did not complete. Nothing shows that it kept any of the turn, so that counts as
    /// dropped.
    fn end_incomplete_turn(&mut self, tab: &mut Tab, end: TurnEnd, reply: String) {
        Self::record_idle(tab);
        tab.record(Fact::Dropped);
        tab.record(Fact::TurnEnded { end, reply });
    }
    fn read_reply(&mut self, tab: &mut Tab) -> bool {
        let mut buffer = [0; 16 << 10];
        let length = self.stdout.as_ref().and_then(|mut pipe| pipe.read(&mut buffer).ok()).unwrap_or(0);
        let text = self.decoder.decode(&buffer[..length]);
        self.reply.push(&text);
        tab.screen.feed(&text.replace('\n', "\r\n"));
        length > 0
    }

    /// Records the holder as the tab's process, since no other runs between turns.
    fn record_idle(tab: &mut Tab) {
        tab.record(Fact::Process { pid: std::process::id() });
    }
}

impl Driver for CommandDriver {
    fn start(&mut self, tab: &mut Tab) -> io::Result<()> {
        let path = tab.folder.scratch().join("reply");
        mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        // Opened for writing too, so that reads do not hit the end of the file between turns.
        self.stdout = Some(File::options().read(true).write(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)?);
        Self::record_idle(tab);
        tab.record(Fact::Ready);
        Ok(())
    }

    fn deliver(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()> {
        if id == self.last_delivery {
            return Ok(());
        }
        let [message, reply] = ["message", "reply"].map(|name| tab.folder.scratch().join(name));
        self.unwritten = None;
        match fs::write(&message, &text) {
            Err(error) if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => {
                self.unwritten = Some((id, text, Instant::now() + RETRY_ON_A_FULL_DISK));
                return Ok(());
            }
            written => written?,
        }
        let wrapper = ["/bin/sh", "-c", REDIRECT, "nightcrew", &message.to_string_lossy(), &reply.to_string_lossy()]
            .map(str::to_owned);
        self.reply.clear();
        self.trouble = None;
        tab.spawn(&[&wrapper[..], &tab.spec.agent.command].concat())?;
        tab.record(Fact::TurnStarted);
        tab.record(Fact::Taken { delivery: id.clone() });
        self.last_delivery = id;
        Ok(())
    }

    fn wake_at(&self) -> Option<Instant> {
        self.unwritten.as_ref().map(|(_, _, moment)| *moment)
    }

    fn wake(&mut self, tab: &mut Tab) {
        if let Some((id, text, _)) = self.unwritten.take()
            && let Err(error) = self.deliver(tab, id, text)
        {
            tab.died(format!("could not be given its message: {error}"));
        }
    }

    fn exited(&mut self, tab: &mut Tab, exit: Exit) {
        self.drain_reply(tab);
        let ended = match (exit, self.trouble) {
            (Exit::Signal(_), _) => return tab.died_with(exit),
            (_, Some(end)) => {
                let said = tab.program_output();
                return self.end_incomplete_turn(tab, end, said);
            }
            (Exit::Code(0), None) => self.reply.end(TurnEnd::Completed),
            (Exit::Code(code), None) => {
                Fact::TurnEnded { end: TurnEnd::Failed, reply: format!("exit code {code}\n{}", tab.program_output()) }
            }
        };
        Self::record_idle(tab);
        tab.record(ended);
    }

    fn interrupt(&mut self, tab: &mut Tab) {
        if tab.program.is_some() {
            tab.end_processes();
            self.drain_reply(tab);
            self.end_incomplete_turn(tab, TurnEnd::Interrupted, String::new());
        }
    }

    fn hook(&mut self, tab: &mut Tab, event: serde_json::Value) -> String {
        match TurnReport::deserialize(&event["remark"]) {
            Ok(TurnReport::Used { tokens, cost }) => tab.record(Fact::Used { tokens, cost }),
            Ok(TurnReport::Limited { resets_at }) => {
                self.trouble = Some(TurnEnd::Limited);
                resets_at.into_iter().for_each(|at| tab.record(Fact::ResetsAt(at)));
            }
            Ok(TurnReport::Unavailable {}) => self.trouble = Some(TurnEnd::Unavailable),
            Ok(TurnReport::Denied {}) => self.trouble = Some(TurnEnd::Denied),
            Err(_) => tab.note_oddity("a remark that cannot be read"),
        }
        "noted".into()
    }

    fn pipes(&self) -> Vec<(BorrowedFd<'_>, bool)> {
        self.stdout.iter().map(|pipe| (pipe.as_fd(), false)).collect()
    }

    fn service_pipes(&mut self, tab: &mut Tab) {
        self.read_reply(tab);
    }
}
