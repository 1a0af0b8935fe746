//! A utility shell: an interactive bash, zsh or fish whose commands have a deadline.
//!
//! The shell prints **marks**, escape sequences with a secret key, when a command starts and ends. A command from the
//! daemon goes into a file, and only one fixed line is typed, so no text can leave the shell waiting for more input.

mod command_output;
mod command_timeout;
mod dialect;
pub mod health;

use std::{
    fs, io,
    path::PathBuf,
    time::{Duration, Instant, SystemTime},
};

use self::command_output::CommandOutput;
pub use self::dialect::Dialect;
use super::driver::Driver;
use crate::{
    excerpt::excerpt,
    platform,
    process::tree::Exit,
    protocol::{CommandEnd, Fact, ShellOrder},
    tab::Tab,
    terminal::{Mark, is_typing},
};

/// Characters of a command's output that go with its result.
const OUTPUT: usize = 4000;
/// How long a half-typed line may hold a command back before the owner is told.
const HELD: Duration = Duration::from_secs(2);
/// How long a key may take to show on the screen.
const ECHO: Duration = Duration::from_millis(250);
/// A shell that exits by itself this soon after its start is not restarted, since it would exit again.
const SHORT_LIFE: Duration = Duration::from_secs(1);

struct RunningCommand {
    /// The run's number. `None` for a command that a person typed.
    run: Option<u64>,
    since: Instant,
    is_bounded: bool,
    /// The start mark has arrived. A prompt before it belongs to the previous command.
    has_begun: bool,
}

impl RunningCommand {
    fn ended(&self, tab: &Tab, end: CommandEnd, elapsed: Duration, output: CommandOutput) -> Fact {
        let selected_no_test = matches!(end, CommandEnd::Exited { .. }) && output.selected_no_test();
        let output = excerpt(&output.into_tail(), OUTPUT, &tab.spec.environment);
        Fact::CommandEnded { run: self.run, end, elapsed, output, selected_no_test }
    }
}

#[derive(Default)]
pub(super) struct Shell {
    order: ShellOrder,
    /// The number of the newest run that was started, so that none is started twice.
    last_run: u64,
    running: Option<RunningCommand>,
    /// What was printed since the last mark.
    output: CommandOutput,
    /// The shell has shown its first prompt since it was started.
    is_up: bool,
    was_ready: bool,
    /// When the shell was started, until a command or a key first reaches it.
    untouched_since: Option<Instant>,
    /// The text of the cursor's row before the first key at this prompt, and the time of the last key.
    typed: Option<(String, Instant)>,
    held_since: Option<Instant>,
    has_complained: bool,
    looked_at: Option<Instant>,
}

fn dialect(tab: &Tab) -> io::Result<Dialect> {
    Dialect::of(&tab.spec.agent.command[0]).ok_or_else(|| io::Error::other("it is no bash, zsh or fish"))
}

fn command_file(tab: &Tab) -> PathBuf {
    tab.folder.scratch().join("command")
}

impl Shell {
    fn read_marks(&mut self, tab: &mut Tab) {
        for Mark { kind, detail, before } in tab.screen.take_marks() {
            self.collect(&before);
            let (code, output) = (detail.parse().unwrap_or(-1), std::mem::take(&mut self.output));
            match (kind.as_str(), &mut self.running) {
                ("C", None) => self.begin(tab, None, &detail, true),
                ("S", Some(running)) => running.has_begun = true,
                ("E", Some(RunningCommand { run: Some(_), .. }))
                | ("D", Some(RunningCommand { has_begun: true, .. })) => {
                    self.end(tab, CommandEnd::Exited { code }, output);
                }
                ("D", None) => self.prompted(tab),
                _ => {}
            }
        }
        self.collect(&tab.screen.take_recent());
    }

    /// Only a command that was sent, and is no server, is reported with what its tests selected.
    fn collect(&mut self, printed: &str) {
        match self.running {
            Some(RunningCommand { run: Some(_), is_bounded: true, .. }) => self.output.push_and_read(printed),
            _ => self.output.push(printed),
        }
    }

    fn has_draft(&self, tab: &Tab) -> bool {
        self.typed.as_ref().is_some_and(|(before, at)| at.elapsed() < ECHO || *before != tab.screen.cursor_row())
    }

    fn prompted(&mut self, tab: &mut Tab) {
        self.typed = None;
        if !std::mem::replace(&mut self.is_up, true) {
            // The shell has read its start-up script, which holds the secret key and so must not stay.
            let _ = fs::remove_dir_all(tab.folder.scratch().join(dialect::START_FOLDER));
        }
        if !std::mem::replace(&mut self.was_ready, true) {
            tab.record(Fact::Ready);
        }
    }

    fn begin(&mut self, tab: &mut Tab, run: Option<u64>, command: &str, is_bounded: bool) {
        self.running = Some(RunningCommand { run, since: Instant::now(), is_bounded, has_begun: run.is_none() });
        (self.untouched_since, self.held_since, self.has_complained) = (None, None, false);
        let command = command.chars().take(500).collect();
        tab.record(Fact::CommandStarted { run, command, at: SystemTime::now() });
    }

    fn end(&mut self, tab: &mut Tab, end: CommandEnd, output: CommandOutput) {
        let Some(running) = self.running.take() else { return };
        self.typed = None;
        Self::note_folder(tab);
        tab.record(running.ended(tab, end, running.since.elapsed(), output));
    }

    fn note_folder(tab: &mut Tab) {
        let folder = tab.program.and_then(|pid| platform::folder_of(pid.try_into().ok()?));
        if let Some(folder) =
            folder.filter(|folder| *folder != tab.spec.folder && folder.is_dir() && folder.to_str().is_some())
        {
            tab.spec.folder.clone_from(&folder);
            tab.record(Fact::Folder { path: folder });
        }
    }

    fn submit(&mut self, tab: &mut Tab) -> io::Result<()> {
        let is_free = self.is_up && self.running.is_none();
        let Some((run, command)) = self.order.run.clone().filter(|(run, _)| is_free && *run > self.last_run) else {
            return Ok(());
        };
        if self.has_draft(tab) {
            self.held_since.get_or_insert_with(Instant::now);
            return Ok(());
        }
        let folder = self.order.folder.as_ref().and_then(|folder| shlex::try_quote(folder.to_str()?).ok());
        let entering = folder.map(|folder| format!("builtin cd {folder} || return\n")).unwrap_or_default();
        fs::write(command_file(tab), format!("{entering}{command}\n"))?;
        self.last_run = run;
        self.begin(tab, Some(run), &command, !self.order.is_server);
        let shown = excerpt(&command.chars().take(200).collect::<String>(), 200, &tab.spec.environment);
        fs::write(command_file(tab).with_extension("shown"), format!("{shown}\n"))?;
        tab.type_in(dialect(tab)?.run_line().as_bytes());
        Ok(())
    }

    fn attempt(tab: &mut Tab, result: io::Result<()>) {
        if let Err(error) = result {
            tab.died(format!("could not go on: {error}"));
        }
    }
}

impl Driver for Shell {
    fn start(&mut self, tab: &mut Tab) -> io::Result<()> {
        (self.is_up, self.typed, self.untouched_since) = (false, None, Some(Instant::now()));
        let key = uuid::Uuid::new_v4().simple().to_string();
        // If a command has deleted the folder, the shell starts in its nearest parent.
        while !tab.spec.folder.is_dir() && tab.spec.folder.pop() {}
        let command = dialect(tab)?.prepare(
            &tab.spec.agent.command[0],
            &tab.folder.scratch(),
            &command_file(tab),
            &key,
            &tab.spec.environment,
        )?;
        tab.screen.expect_marks(key);
        tab.spawn(&command)
    }

    fn deliver(&mut self, _: &mut Tab, _: String, _: String) -> io::Result<()> {
        Err(io::Error::other("a shell takes no messages"))
    }

    fn order(&mut self, tab: &mut Tab, order: ShellOrder) {
        if order.revision > self.order.revision {
            self.order = order;
            self.printed(tab);
        }
    }

    fn exited(&mut self, tab: &mut Tab, exit: Exit) {
        self.read_marks(tab);
        if !self.is_up || self.untouched_since.is_some_and(|since| since.elapsed() < SHORT_LIFE) {
            return tab.died_with(exit);
        }
        let end = match exit {
            Exit::Code(code) => CommandEnd::Exited { code },
            Exit::Signal(signal) => CommandEnd::Lost { why: format!("its shell was killed by {signal}") },
        };
        let restarted = self.restart(tab, end);
        Self::attempt(tab, restarted);
    }

    fn printed(&mut self, tab: &mut Tab) {
        self.read_marks(tab);
        let submitted = self.submit(tab);
        Self::attempt(tab, submitted);
    }

    fn typed(&mut self, tab: &mut Tab, keys: &[u8]) {
        if is_typing(keys) {
            let before = self.typed.take().map_or_else(|| tab.screen.cursor_row(), |(before, _)| before);
            self.typed = Some((before, Instant::now()));
        }
        tab.type_in(keys);
        self.untouched_since = None;
    }

    fn wake_at(&self) -> Option<Instant> {
        let echo = self.typed.as_ref().map(|(_, at)| *at + ECHO);
        let echo = echo.filter(|moment| self.held_since.is_some() && self.looked_at < Some(*moment));
        self.deadline()
            .or(echo)
            .or(self.held_since.filter(|_| !self.has_complained && self.running.is_none()).map(|since| since + HELD))
    }

    fn wake(&mut self, tab: &mut Tab) {
        self.looked_at = Some(Instant::now());
        // Output is read first, because a command whose end mark is waiting there finished in time.
        tab.drain_output();
        self.read_marks(tab);
        if let Some(end) = self.timed_out() {
            let restarted = self.restart(tab, end);
            return Self::attempt(tab, restarted);
        }
        if self.held_since.is_some_and(|since| since.elapsed() >= HELD)
            && !std::mem::replace(&mut self.has_complained, true)
        {
            tab.record(Fact::Waiting {
                what: "a half-typed line, which holds a command back. Enter it, or clear it with Ctrl-C.".into(),
            });
        }
        self.printed(tab);
    }
}
