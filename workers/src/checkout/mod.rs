//! Prepares a lane, or the stage, so that commands in it test that checkout and no other.
//!
//! A checkout gets the files that `.worktreeinclude` names, an environment that does not point into the owner's
//! checkouts, a range of ports, and a run of the owner's `setup`. The owner's own checkout gets no ports, and no path
//! is rewritten for it.

mod build_output;
mod diagnosis;
mod environment;
mod included_files;
mod isolation_check;
mod python;
mod redirect;
mod reservation;
mod setup;
mod warm_output;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::sync::watch;

pub use self::{
    diagnosis::Suspicion,
    reservation::release_reservations,
    setup::{Setup, Usage},
    warm_output::shelved_bytes,
};
use crate::{
    blocking::off_thread,
    command_verdict::{self, Purpose, Symptom, Verdict},
    environment::Environment,
    home::Home,
    process::job::Job,
    sandbox::{Boundary, Writes, wrapper},
};

/// How long a command may run. `name` describes the limit in the message about a timeout.
#[derive(Clone, Debug)]
pub struct Limit {
    pub time: Duration,
    pub name: String,
}

#[derive(Clone)]
pub struct Checkout {
    home: Home,
    pub path: PathBuf,
    /// The owner's checkouts of the same repository. The first is the one that files are copied from.
    owners: Vec<PathBuf>,
    /// The environment of the owner's shell.
    inherited: Arc<Environment>,
    /// Folders inside the checkout that go first on PATH.
    programs: Vec<String>,
    pub boundary: Option<Arc<Boundary>>,
}

impl Checkout {
    pub fn new(home: &Home, path: &Path, owners: Vec<PathBuf>, inherited: Arc<Environment>) -> Self {
        Self { home: home.clone(), path: path.to_owned(), owners, inherited, programs: Vec::new(), boundary: None }
    }

    pub fn with_path(self, programs: &[String]) -> Self {
        Self { programs: programs.to_vec(), ..self }
    }

    /// With a boundary, every command here runs in the sandbox.
    pub fn confined_by(self, boundary: Option<Arc<Boundary>>) -> Self {
        Self { boundary, ..self }
    }

    /// The environment with which a job is started, so that its command gets `environment`.
    pub fn for_a_job(&self, environment: Environment, writes: Writes) -> io::Result<Environment> {
        let Some(boundary) = &self.boundary else { return Ok(environment) };
        let mut policy = boundary.policy(&self.path, writes, &|_| false);
        policy.allow_socket(self.home.socket());
        wrapper::environment(&boundary.environment, policy, environment)
    }

    /// In the owner's own checkout, commands run with the owner's environment and no path is rewritten.
    fn is_the_owners(&self) -> bool {
        self.owners.first() == Some(&self.path)
    }

    /// Walking folders can take seconds, and must not hold up the daemon's thread.
    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let checkout = self.clone();
        off_thread(move || work(&checkout)).await
    }

    /// The environment for everything that runs here: agents, their shells, `setup` and gates.
    pub async fn environment(&self) -> io::Result<Environment> {
        self.off_thread(|checkout| Ok(checkout.adapt("")?.0)).await
    }

    /// Adds a variable to the environment of this checkout's commands.
    pub fn with_variable(mut self, name: &str, value: String) -> Self {
        Arc::make_mut(&mut self.inherited).insert(name.to_owned(), value);
        self
    }

    /// Runs a command here. In a check, paths into the owner's checkout are rewritten to point here. In `setup` they
    /// stay, since it may copy a file from there on purpose.
    pub async fn run(
        &self,
        command: &str,
        purpose: Purpose,
        limit: &Limit,
        cancelled: watch::Receiver<bool>,
    ) -> Verdict {
        let written = command.to_owned();
        let adapted = self.off_thread(move |checkout| {
            let (environment, redirect) = checkout.adapt(&written)?;
            let environment = checkout.for_a_job(environment, Writes::AsACommand)?;
            Ok((environment, if purpose == Purpose::Check { redirect.command(&written) } else { Ok(written) }))
        });
        match adapted.await {
            Ok((environment, Ok(command))) => {
                let (home, folder) = (&self.home, &self.path);
                let job =
                    Job { home, folder, environment: &environment, command: &command, limit: limit.time, cancelled };
                command_verdict::run(job, purpose, &limit.name).await
            }
            Ok((_, Err(named))) => Verdict {
                symptom: Some(Symptom::NamesTheOwners),
                ..Verdict::failed(format!("it names {}, and so would test that checkout", named.display()))
            },
            Err(error) => Verdict {
                symptom: Some(Symptom::NotRun),
                ..Verdict::failed(format!("its environment could not be made: {error}"))
            },
        }
    }
}
