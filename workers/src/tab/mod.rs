//! The tab as a provider's driver uses it: a terminal to run programs on, and a journal to record facts in.
//!
//! It lives in the holder. Every process that it starts counts as an agent's code, and stays below the holder.

pub mod journal;
mod pty;

use std::{
    collections::BTreeSet,
    io,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::Path,
};

use self::{journal::Writer, pty::Pty};
use crate::{
    excerpt::{excerpt, plain},
    home::{LaunchFolder, private_folder},
    process::{
        Lifetime, Policy, ProcessSpec,
        tree::{self, Exit},
    },
    protocol::{End, Fact, LaunchSandbox, LaunchSpec},
    sandbox::{self, Sandbox},
    terminal::{Decoder, Screen, Size},
};

/// How many characters of output go with the report of a failed launch or turn.
const LAST_OUTPUT: usize = 1200;
/// Returns to the main screen, plain text and a visible cursor, and switches off every input mode.
const RESTORE_MODES: &str = "\x1b[?1047;1;1000;1002;1003;1004;1006;2004l\x1b[0m\x1b[?7;25h";
const READ_BYTES: usize = 16 << 10;
const ODDITIES: usize = 100;

pub(crate) struct Tab {
    pub spec: LaunchSpec,
    pub folder: LaunchFolder,
    pub screen: Screen,
    /// The program that was started last, until it exits.
    pub program: Option<u32>,
    /// The pid of a separate interface on the terminal, for a program that itself runs on pipes.
    pub interface: Option<u32>,
    oddities: BTreeSet<String>,
    pub sandbox: Option<Sandbox>,
    pub(crate) pty: Pty,
    pub(crate) journal: Writer,
    pub(crate) end: Option<End>,
    decoder: Decoder,
}

impl Tab {
    pub(crate) fn open(spec: LaunchSpec, folder: LaunchFolder) -> io::Result<Self> {
        private_folder(&folder.scratch())?;
        let (pty, screen) = (Pty::open(Size::DEFAULT)?, Screen::new());
        let journal = Writer::create(&folder.journal())?;
        Ok(Self {
            spec,
            folder,
            screen,
            program: None,
            interface: None,
            oddities: BTreeSet::new(),
            sandbox: None,
            pty,
            journal,
            end: None,
            decoder: Decoder::default(),
        })
    }

    /// To be called before any program is started.
    pub(crate) fn start_sandbox(&mut self) -> io::Result<()> {
        if let Some(LaunchSandbox { policy, owners }) = self.spec.sandbox.take() {
            let sandbox = Sandbox::start(policy, &owners)
                .map_err(|error| io::Error::other(format!("its sandbox cannot be made: {error}")))?;
            sandbox.allow_terminal(&self.pty.name());
            self.sandbox = Some(sandbox);
        }
        Ok(())
    }

    fn process(&self, command: &[String]) -> io::Result<ProcessSpec> {
        let (program, arguments) = command.split_first().ok_or_else(|| io::Error::other("its command is empty"))?;
        let process = ProcessSpec::new(program, Policy::Agent(Lifetime::Supervised)).args(arguments);
        let (process, environment) = (process.folder(&self.spec.folder), &self.spec.environment);
        match &self.sandbox {
            Some(sandbox) => sandbox.confine(process, environment),
            None => Ok(process.envs(environment)),
        }
    }

    /// Connects to a socket that the tab's program has named. A confined one may not send the holder to any but its own.
    pub fn connect_to_program(&self, path: &Path) -> io::Result<UnixStream> {
        let stream = crate::socket::connect(path)?;
        let is_allowed = self.sandbox.is_none() || tree::is_below_this_process(crate::platform::peer_pid(&stream)?);
        if is_allowed { Ok(stream) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }

    /// Starts the tab's program on the terminal.
    pub fn spawn(&mut self, command: &[String]) -> io::Result<()> {
        let pid = self.pty.spawn(self.process(command)?)?;
        self.program = Some(pid);
        self.screen.take_recent();
        self.record(Fact::Process { pid });
        Ok(())
    }

    /// Starts the tab's program on pipes. Returns one socket for its stdin and stdout, and one for its stderr.
    pub fn spawn_piped(&mut self, command: &[String]) -> io::Result<(UnixStream, UnixStream)> {
        let ((talk, their_talk), (errors, their_errors)) = (UnixStream::pair()?, UnixStream::pair()?);
        let child = self
            .process(command)?
            .stdin(OwnedFd::from(their_talk.try_clone()?))
            .stdout(OwnedFd::from(their_talk))
            .stderr(OwnedFd::from(their_errors))
            .start_blocking()?;
        talk.set_nonblocking(true)?;
        errors.set_nonblocking(true)?;
        self.program = Some(child.id());
        self.record(Fact::Process { pid: child.id() });
        Ok((talk, errors))
    }

    pub fn spawn_interface(&mut self, command: &[String]) -> io::Result<()> {
        self.drain_output();
        self.reset_terminal();
        self.interface = Some(self.pty.spawn(self.process(command)?)?);
        Ok(())
    }

    /// Prints `text` on the screen, without any control sequences that it holds.
    pub fn print(&mut self, text: &str) {
        let shown = plain(text).replace(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'), "");
        self.screen.feed(&shown.replace('\n', "\r\n"));
    }

    /// Records something unexpected for the daemon's log. Each text is recorded once, and only the first hundred are.
    pub fn note_oddity(&mut self, what: &str) {
        let what = format!("{what:.200}");
        if self.oddities.len() < ODDITIES && self.oddities.insert(what.clone()) {
            self.record(Fact::Oddity(what));
        }
    }

    pub fn record(&mut self, fact: Fact) {
        self.journal.add(&fact);
    }

    pub fn type_in(&mut self, bytes: &[u8]) {
        self.pty.write(bytes);
    }

    /// Ends the launch. `how` completes the sentence "It ...".
    pub fn died(&mut self, how: String) {
        self.end.get_or_insert(End::Died { how });
    }

    pub fn died_with(&mut self, exit: Exit) {
        self.died(match exit {
            Exit::Code(code) => format!("exited with code {code}"),
            Exit::Signal(signal) => format!("was killed by {signal}"),
        });
    }

    /// Ends every process of the tab, and undoes what they did to the terminal.
    pub fn end_processes(&mut self) {
        tree::end_descendants(|| self.drain_output());
        self.drain_output();
        self.program = None;
        self.reset_terminal();
    }

    pub fn reset_terminal(&mut self) {
        self.pty.reset();
        self.screen.take_marks();
        self.screen.feed(&format!("\x18{RESTORE_MODES}\r\n"));
    }

    /// As [`Self::last_output`], but only of the program that was started last.
    pub fn program_output(&mut self) -> String {
        let output = excerpt(&self.screen.take_recent(), LAST_OUTPUT, &self.spec.environment);
        self.with_denials(output)
    }

    /// Adds to the output of a program that has failed what the sandbox has refused, if that may be the cause.
    pub fn with_denials(&self, output: String) -> String {
        let denials = self.sandbox.as_ref().map(Sandbox::take_denials).unwrap_or_default();
        match sandbox::explain(&denials, "", &output).filter(|explanation| explanation.is_the_cause) {
            Some(explanation) => format!("{output}\nnightcrew: {}", explanation.text),
            None => output,
        }
    }

    /// Moves one read from the terminal to the screen, and says whether there was any.
    pub fn read_output(&mut self) -> bool {
        let mut buffer = [0; READ_BYTES];
        let length = self.pty.read(&mut buffer);
        let text = self.decoder.decode(&buffer[..length]);
        let answers = self.screen.feed(&text);
        self.pty.write(answers.as_bytes());
        length > 0
    }

    /// Reads the output that an exited program left behind. The reads are limited, in case its children keep writing.
    pub fn drain_output(&mut self) {
        (0..64).take_while(|_| self.read_output()).for_each(drop);
    }

    pub fn last_output(&self) -> String {
        excerpt(&self.screen.text(LAST_OUTPUT), LAST_OUTPUT, &self.spec.environment)
    }

    pub(crate) fn resize(&mut self, size: Size) {
        if size != self.screen.size() {
            self.screen.resize(size);
            self.pty.resize(size);
        }
    }
}
