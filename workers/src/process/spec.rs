//! The description of a process to start, and the only code that starts one.

#![expect(clippy::disallowed_methods, reason = "this is the one place that starts processes")]

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::File,
    io,
    os::unix::{fs::OpenOptionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use nix::{errno::Errno, libc, unistd::setsid};

use super::{
    anchors, ownership,
    running::{Ending, Running},
};
use crate::platform;

/// A shell reports a program that cannot be executed on the terminal, like any other failure.
const EXEC: &str = r#"exec "$@""#;

/// Whose code a process runs, and how it is tied to the process that starts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// nightcrew itself, or a tool of the owner's that runs nothing from a lane.
    Host(Lifetime),
    /// An agent, or a program that may run what an agent wrote: a test, `setup`, a shell, a git hook.
    ///
    /// It always runs below a subreaper, so that nothing that it starts can get away. A holder or a job runner is one.
    /// Any other starter gets an anchor in between: see [`anchors`].
    Agent(Lifetime),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// It shares the starter's process group, so Ctrl-C reaches both. Ending it kills that one process.
    Attached,
    /// It leads a process group of its own, which Ctrl-C does not reach. Ending it terminates that group.
    Supervised,
    /// It is never ended by a signal, and may outlive the starter. It leads no process group, so it can call `setsid`.
    Detached,
}

/// A process to start. Unless more is set, it has no variables, the starter's folder, and `/dev/null` as its streams.
#[must_use]
pub struct ProcessSpec {
    policy: Policy,
    /// The program, and then its arguments.
    words: Vec<OsString>,
    folder: Option<PathBuf>,
    environment: BTreeMap<OsString, OsString>,
    stdin: Stdio,
    stdout: Stdio,
    stderr: Stdio,
    before_exec: Option<BeforeExec>,
}

type BeforeExec = Box<dyn FnMut() -> io::Result<()> + Send + Sync>;

impl ProcessSpec {
    pub fn new(program: impl AsRef<OsStr>, policy: Policy) -> Self {
        Self {
            policy,
            words: vec![program.as_ref().to_owned()],
            folder: None,
            environment: BTreeMap::new(),
            stdin: Stdio::null(),
            stdout: Stdio::null(),
            stderr: Stdio::null(),
            before_exec: None,
        }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn folder(self, folder: impl AsRef<Path>) -> Self {
        Self { folder: Some(folder.as_ref().to_owned()), ..self }
    }

    /// Adds variables. Nothing is inherited, so a caller that wants that passes `std::env::vars_os()`.
    pub fn envs(mut self, variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        let owned = variables.into_iter().map(|(name, value)| (name.as_ref().to_owned(), value.as_ref().to_owned()));
        self.environment.extend(owned);
        self
    }

    pub fn stdin(self, stream: impl Into<Stdio>) -> Self {
        Self { stdin: stream.into(), ..self }
    }

    pub fn stdout(self, stream: impl Into<Stdio>) -> Self {
        Self { stdout: stream.into(), ..self }
    }

    pub fn stderr(self, stream: impl Into<Stdio>) -> Self {
        Self { stderr: stream.into(), ..self }
    }

    /// Runs `step` in the new process, before its program. That is how it enters a sandbox on Linux.
    ///
    /// # Safety
    ///
    /// `step` runs between fork and exec, so it must neither allocate nor take a lock.
    #[cfg(target_os = "linux")]
    pub(crate) unsafe fn before_exec(self, step: impl FnMut() -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { before_exec: Some(Box::new(step)), ..self }
    }

    /// Puts a program and its arguments in front, which is how the process enters a sandbox on macOS.
    #[cfg(not(target_os = "linux"))]
    pub(crate) fn run_by(mut self, words: &[&str]) -> Self {
        self.words.splice(..0, words.iter().map(OsString::from));
        self
    }

    /// Pipes stdout and stderr.
    pub fn capture(self) -> Self {
        self.stdout(Stdio::piped()).stderr(Stdio::piped())
    }

    /// Starts the process under tokio. Dropping the result ends it, as its policy says.
    pub fn start(self) -> io::Result<Running> {
        let ending = match self.lifetime() {
            Lifetime::Detached => Ending::CloseStdin,
            _ if self.needs_anchor() => Ending::EndTree,
            Lifetime::Supervised => Ending::TerminateGroup,
            Lifetime::Attached => Ending::Kill,
        };
        Ok(Running::new(tokio::process::Command::from(self.into_command()).spawn()?, ending))
    }

    /// Starts the process for a caller without an async runtime, which has to wait for it or end it itself.
    pub fn start_blocking(self) -> io::Result<Child> {
        self.into_command().spawn()
    }

    /// Runs the process to its end, with no deadline, and returns what it printed.
    pub fn output_blocking(self) -> io::Result<Output> {
        self.capture().start_blocking()?.wait_with_output()
    }

    /// Starts the process in a new session, with the terminal as all three streams, and returns its pid.
    /// Only holders have terminals, and a holder is a subreaper, so no anchor is needed.
    ///
    /// The terminal is opened anew, since macOS revokes every descriptor of it when the program before has exited.
    pub(crate) fn start_on(mut self, terminal: &Path) -> io::Result<u32> {
        if let Some(folder) = self.folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(io::Error::other(format!("its folder {} is gone", folder.display())));
        }
        let terminal = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(terminal)?;
        (self.policy, self.words) = (Policy::Agent(Lifetime::Attached), through_shell(EXEC, self.words));
        let mut command =
            self.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal).into_command();
        // SAFETY: between fork and exec it only makes system calls, and those take only numbers.
        unsafe {
            command.pre_exec(|| {
                [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]
                    .into_iter()
                    .for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
                setsid()?;
                Ok(Errno::result(libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY as _, 0)).map(drop)?)
            })
        };
        let leader = command.spawn()?.id();
        super::marks::change_own_sessions(|sessions| sessions.push(leader as i32));
        Ok(leader)
    }

    fn lifetime(&self) -> Lifetime {
        let (Policy::Host(lifetime) | Policy::Agent(lifetime)) = self.policy;
        lifetime
    }

    fn needs_anchor(&self) -> bool {
        matches!(self.policy, Policy::Agent(_)) && !ownership::is_subreaper()
    }

    fn into_command(self) -> Command {
        let (needs_anchor, lifetime) = (self.needs_anchor(), self.lifetime());
        let words = if needs_anchor {
            through_shell(anchors::SCRIPT, [vec![anchors::mark_as_an_argument().into()], self.words].concat())
        } else {
            self.words
        };
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(self.environment);
        if matches!(self.policy, Policy::Agent(_)) && !needs_anchor {
            command.envs(super::marks::own_mark());
        }
        command.stdin(self.stdin).stdout(self.stdout).stderr(self.stderr);
        if let Some(folder) = self.folder {
            command.current_dir(folder);
        }
        if lifetime == Lifetime::Supervised {
            command.process_group(0);
        }
        if needs_anchor {
            command.envs(anchors::marks());
            // SAFETY: between fork and exec it makes one system call, and neither allocates nor takes a lock.
            unsafe { command.pre_exec(platform::adopt_orphans) };
        }
        if let Some(step) = self.before_exec {
            // SAFETY: whoever has set the step vouches for it.
            unsafe { command.pre_exec(step) };
        }
        command
    }
}

/// The command line of a shell that runs `script`, with `words` as its `"$@"`.
fn through_shell(script: &str, words: Vec<OsString>) -> Vec<OsString> {
    ["/bin/sh", "-c", script, "nightcrew"].map(OsString::from).into_iter().chain(words).collect()
}
