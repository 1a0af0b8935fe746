//! Makes a lane, or the stage, a place in which commands test that checkout and no other.
//!
//! A checkout gets the files of `.worktreeinclude`, an environment that does not lead back into the owner's checkouts, a
//! range of ports, and the owner's `setup`.

mod build_output;
mod diagnosis;
mod environment;
mod included_files;
mod isolation_check;
mod python;
mod redirect;
mod reservation;
mod setup;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::sync::watch;

pub use self::{
    diagnosis::Suspicion,
    reservation::release_reservations as release_slots,
    setup::{Setup, Usage},
};
use crate::{
    blocking::off_thread,
    environment::Environment,
    gates::{self, Purpose, Symptom, Verdict},
    home::Home,
    process::job::Job,
};

/// How long a command may run, and how to tell that to someone whose command ran longer.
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
    /// That of the owner's shell.
    inherited: Arc<Environment>,
    /// Folders of its own that go first on PATH.
    programs: Vec<String>,
}

impl Checkout {
    pub fn new(home: &Home, path: &Path, owners: Vec<PathBuf>, inherited: Arc<Environment>) -> Self {
        Self { home: home.clone(), path: path.to_owned(), owners, inherited, programs: Vec::new() }
    }

    pub fn with_path(self, programs: &[String]) -> Self {
        Self { programs: programs.to_vec(), ..self }
    }

    /// The owner's own checkout is used as the owner uses it.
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

    /// For all that runs here: agents, their shells, `setup` and gates.
    pub async fn environment(&self) -> io::Result<Environment> {
        self.off_thread(|checkout| Ok(checkout.adapt("")?.0)).await
    }

    /// A test that names the owner's checkout gets this one instead. `setup` may mean it, to copy a file from there.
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
            Ok((environment, if purpose == Purpose::Check { redirect.command(&written) } else { Ok(written) }))
        });
        match adapted.await {
            Ok((environment, Ok(command))) => {
                let (home, folder) = (&self.home, &self.path);
                let job =
                    Job { home, folder, environment: &environment, command: &command, limit: limit.time, cancelled };
                gates::run(job, purpose, &limit.name).await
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
