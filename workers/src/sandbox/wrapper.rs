//! The process that runs one job or git command in a sandbox, and stays outside to serve it.
//!
//! It runs with the owner's environment. The command's own, which may lead into a lane, travels with the policy in one
//! variable. Confined processes cannot read another's variables.

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    os::fd::AsFd,
    process::Stdio,
};

use nix::poll::PollFlags;
use serde::{Deserialize, Serialize};

use super::{Denial, Explanation, Policy, Sandbox};
pub use crate::process::finding::SANDBOX_WRAPPER as SUBCOMMAND;
use crate::{
    Environment,
    process::{
        self, Lifetime, ProcessSpec,
        job::SANDBOX_VARIABLE,
        ownership,
        signals::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, Signals, wait_for},
        tree::{self, Exit},
    },
};

/// Begins the lines on which the wrapper reports to its starter, after a failure.
const REPORT: &str = "nightcrew-sandbox: ";
const MOST_REPORTS: usize = 500;
/// The exit code if the sandbox cannot be made. A shell gives it to a program that cannot be executed.
const NOT_STARTED: i32 = 126;

#[derive(Serialize, Deserialize)]
struct Order {
    policy: Policy,
    environment: Environment,
}

/// What the wrapper has said about a failed command.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Report {
    Denial(Denial),
    NotStarted(String),
}

/// The environment for a wrapper that runs its command under `policy` and with `environment`.
pub(crate) fn environment(owners: &Environment, policy: Policy, environment: Environment) -> io::Result<Environment> {
    let order = serde_json::to_string(&Order { policy, environment })?;
    Ok(owners.clone().into_iter().chain([(SANDBOX_VARIABLE.to_owned(), order)]).collect())
}

/// The wrapper's reports, as they are found in a command's output.
#[derive(Default)]
pub(crate) struct Reports {
    denials: Vec<Denial>,
    /// Why the sandbox could not be made.
    pub not_started: Option<String>,
}

impl Reports {
    /// Returns the part of the line that is the command's own.
    pub fn take_from<'a>(&mut self, line: &'a str) -> &'a str {
        let Some((own, Ok(report))) = line.split_once(REPORT).map(|(own, report)| (own, serde_json::from_str(report)))
        else {
            return line;
        };
        match report {
            Report::Denial(denial) => self.denials.extend((self.denials.len() < MOST_REPORTS).then_some(denial)),
            Report::NotStarted(why) => self.not_started = Some(why),
        }
        own
    }

    pub fn explain(&self, command: &str, output: &str) -> Option<Explanation> {
        super::explain(&self.denials, command, output)
    }
}

fn report(report: Report) {
    let _ = writeln!(io::stderr(), "{REPORT}{}", serde_json::json!(report));
}

/// The wrapper's `main`. Returns the exit code that a shell would give for the command.
pub fn run(command: &[OsString]) -> i32 {
    run_confined(command).unwrap_or_else(|error| {
        report(Report::NotStarted(error.to_string()));
        NOT_STARTED
    })
}

fn run_confined(command: &[OsString]) -> io::Result<i32> {
    let Order { policy, environment } = serde_json::from_str(&env::var(SANDBOX_VARIABLE).map_err(io::Error::other)?)?;
    let (program, arguments) = command.split_first().ok_or_else(|| io::Error::other("its command is empty"))?;
    ownership::become_subreaper()?;
    // A command that is told to stop gets the signal itself, and needs this process in order to tidy up.
    let signals = Signals::catch(&[SIGCHLD, SIGTERM, SIGHUP, SIGINT])?;
    let owners = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let sandbox = Sandbox::start(policy, &owners.filter(|(name, _)| name != SANDBOX_VARIABLE).collect())?;
    let process = ProcessSpec::new(program, process::Policy::Agent(Lifetime::Attached))
        .args(arguments)
        .stdin(Stdio::inherit())
        .stdout(io::stdout())
        .stderr(io::stderr());
    let (child, mut code) = (sandbox.confine(process, &environment)?.start_blocking()?.id(), None);
    let code = loop {
        wait_for(&[(signals.as_fd(), PollFlags::POLLIN)], None)?;
        signals.take();
        tree::reap(|pid, exit| match exit {
            _ if pid.unsigned_abs() != child => {}
            Exit::Code(exited) => code = Some(exited),
            Exit::Signal(signal) => code = Some(128 + signal as i32),
        });
        if let Some(code) = code {
            break code;
        }
    };
    tree::end_descendants(|| {});
    if code != 0 {
        sandbox.take_denials().into_iter().for_each(|denial| report(Report::Denial(denial)));
    }
    Ok(code)
}
