//! The tab as a provider sees it: a terminal to run programs on, and a journal to tell its facts to.

use std::io;

use super::{
    journal::Writer,
    protocol::{End, Fact, Spec},
    pty::Pty,
};
use crate::{
    excerpt::{Tail, excerpt},
    home::{LaunchFolder, private_folder},
    process::tree::Exit,
    terminal::{Decoder, Screen, Size},
};

/// Characters of its own output that go with the report of a launch or a turn that failed.
const LAST_OUTPUT: usize = 1200;
const READ_BYTES: usize = 16 << 10;

pub(crate) struct Tab {
    pub spec: Spec,
    pub folder: LaunchFolder,
    pub screen: Screen,
    /// The program that was started last, until it exits.
    pub program: Option<u32>,
    pub(super) pty: Pty,
    pub(super) journal: Writer,
    pub(super) end: Option<End>,
    decoder: Decoder,
    since_spawn: Tail,
}

impl Tab {
    pub(super) fn open(spec: Spec, folder: LaunchFolder) -> io::Result<Self> {
        private_folder(&folder.scratch())?;
        let (pty, screen) = (Pty::open(Size::DEFAULT)?, Screen::new());
        let journal = Writer::create(&folder.journal())?;
        Ok(Self {
            spec,
            folder,
            screen,
            program: None,
            pty,
            journal,
            end: None,
            decoder: Decoder::default(),
            since_spawn: Tail::new(READ_BYTES),
        })
    }

    pub fn spawn(&mut self, command: &[String]) -> io::Result<()> {
        let pid = self.pty.spawn(command, &self.spec.folder, &self.spec.environment)?;
        self.program = Some(pid);
        self.since_spawn.take();
        self.tell(Fact::Process { pid });
        Ok(())
    }

    pub fn tell(&mut self, fact: Fact) {
        self.journal.add(&fact);
    }

    pub fn type_in(&mut self, bytes: &[u8]) {
        self.pty.write(bytes);
    }

    /// Ends the launch. `how` completes the sentence "It ...".
    pub fn died(&mut self, how: String) {
        self.end.get_or_insert(End::Died { how });
    }

    pub fn died_of(&mut self, exit: Exit) {
        self.died(match exit {
            Exit::Code(code) => format!("exited with code {code}"),
            Exit::Signal(signal) => format!("was killed by {signal}"),
        });
    }

    /// Puts output on the screen, and returns the terminal's answers to it.
    pub fn show(&mut self, text: &str) -> String {
        self.since_spawn.push(text);
        self.screen.feed(text)
    }

    /// As [`Self::last_output`], but only of the program that was started last.
    pub fn program_output(&mut self) -> String {
        excerpt(&self.since_spawn.take(), LAST_OUTPUT, &self.spec.environment)
    }

    /// Moves one read from the terminal to the screen, and says whether there was any.
    pub fn read_output(&mut self) -> bool {
        let mut buffer = [0; READ_BYTES];
        let length = self.pty.read(&mut buffer);
        let text = self.decoder.decode(&buffer[..length]);
        let answers = self.show(&text);
        self.pty.write(answers.as_bytes());
        length > 0
    }

    /// Reads what a program that has exited left behind. The bound is for children that go on writing.
    pub fn drain_output(&mut self) {
        (0..64).take_while(|_| self.read_output()).for_each(drop);
    }

    pub fn last_output(&self) -> String {
        excerpt(&self.screen.text(LAST_OUTPUT), LAST_OUTPUT, &self.spec.environment)
    }

    pub(super) fn resize(&mut self, size: Size) {
        if size != self.screen.size() {
            self.screen.resize(size);
            self.pty.resize(size);
        }
    }
}
