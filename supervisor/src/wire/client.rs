//! Calls the daemon, with retries, and starts it on first use.

use std::{
    env, fs,
    io::{self, BufReader},
    os::unix::net::UnixStream,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use nightcrew_core::{
    api::{
        AgentRequest, Call, Caller, Code, DaemonRequest, LoggedEvent, Overview, Refusal, Reply, Request, WIRE_VERSION,
        view::DaemonView,
    },
    limits,
    state::Claim,
};
use nightcrew_workers::{
    holder_client::ask_blocking,
    home::{Home, LaunchFolder},
    process::{
        crash_recovery,
        ownership::{ProcessOwner, process_owner_of},
    },
    protocol::HolderRequest,
};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{
    autostart::spawn_daemon,
    exchange::{LONGEST_SILENCE, NoReply, exchange, frozen, running_daemon},
};
use crate::error::{Result, io_failure};

/// How long a daemon may be out of reach before a command gives up.
const GIVE_UP_AFTER: Duration = Duration::from_secs(20);
const BETWEEN_TRIES: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Client {
    pub home: Home,
    pub team: Option<String>,
    pub token: Option<String>,
    /// The folder by which the daemon picks the Team or the workspace. By default it is the current folder.
    pub folder: Option<PathBuf>,
}

impl Client {
    /// Makes a request, and starts the daemon first if none runs.
    pub fn call<T: DeserializeOwned>(&self, request: impl Into<Request>) -> Result<T> {
        decode(self.call_for_json(request))
    }

    /// As [`Self::call`], with the answer as it came.
    pub fn call_for_json(&self, request: impl Into<Request>) -> Result<Box<RawValue>> {
        self.call_with_retries(request.into(), || Ok(!self.is_in_a_tab() && spawn_daemon(&self.home)?))
    }

    /// Makes the `first` request, and then waits as [`Self::wait_for`] does, with the request that `read` builds.
    pub fn follow_up<T: DeserializeOwned>(
        &self,
        first: impl Into<Request>,
        read: impl FnOnce(&T) -> Request,
        is_settled: impl Fn(&T) -> bool,
    ) -> Result<T> {
        self.wait_for(&read(&self.call(first)?), is_settled)
    }

    /// Repeats `read` after each event until `is_settled` accepts the answer. It survives a restart of the daemon.
    pub fn wait_for<T: DeserializeOwned>(&self, read: &Request, is_settled: impl Fn(&T) -> bool) -> Result<T> {
        let mut after = self.call_when_running::<DaemonView>(&DaemonRequest::DaemonStatus.into(), || {})?.seq;
        loop {
            let answer = self.call_when_running(read, || {})?;
            if is_settled(&answer) {
                return Ok(answer);
            }
            let events: Vec<LoggedEvent> =
                self.call_when_running(&Overview::Events { after, wait: true }.into(), || {})?;
            after = events.last().map_or(after, |event| event.seq);
        }
    }

    /// Makes a request to a daemon that something else, such as a service manager, is starting.
    pub fn call_without_starting<T: DeserializeOwned>(&self, request: impl Into<Request>) -> Result<T> {
        decode(self.call_with_retries(request.into(), || Ok(false)))
    }

    /// Retries until the daemon answers. Every try has the same id, so the request acts only once.
    fn call_with_retries(&self, request: Request, start: impl Fn() -> Result<bool>) -> Result<Box<RawValue>> {
        // A request such as a close can take long, so the time limit counts from the first failure.
        let (line, mut first_failure) = (self.encode(new_id(), request)?, None);
        loop {
            let failure = match self.try_once(&line) {
                Ok(reply) => return reply,
                Err(NoReply::Frozen(pid)) => return Err(frozen(pid)),
                Err(NoReply::Unreachable(error)) => error,
            };
            if failure.kind() == io::ErrorKind::PermissionDenied {
                return Err(self.not_permitted(failure));
            }
            if first_failure.get_or_insert_with(Instant::now).elapsed() > GIVE_UP_AFTER {
                return Err(self.gave_up(&failure));
            }
            if !start()? {
                self.store_damage().filter(|_| self.is_in_a_tab()).map_or(Ok(()), Err)?;
                thread::sleep(BETWEEN_TRIES);
            }
        }
    }

    fn try_once(&self, line: &[u8]) -> std::result::Result<Result<Box<RawValue>>, NoReply> {
        serde_json::from_slice(&exchange(&self.home, line)?.0).map_err(|error| NoReply::Unreachable(error.into()))
    }

    fn not_permitted(&self, error: io::Error) -> Refusal {
        if self.token.is_none() {
            return io_failure(self.home.socket().display())(error);
        }
        let hint = "Call the tool of this command's name on the MCP server nightcrew instead, such as task_show.";
        Code::DaemonUnavailable.because("This shell's sandbox keeps it from reaching the daemon.", hint)
    }

    fn gave_up(&self, failure: &io::Error) -> Refusal {
        if let Some(pid) = running_daemon(&self.home) {
            return frozen(Some(pid));
        }
        let hint = "The owner starts it, from outside every tab, with `nightcrew daemon start`.";
        Code::DaemonUnavailable.because(format!("The daemon does not answer: {failure}."), hint)
    }

    /// Why the last daemon could not run, if its store was damaged. It is for clients that start no daemon themselves.
    pub fn store_damage(&self) -> Option<Refusal> {
        serde_json::from_slice(&fs::read(self.home.store_damage()).ok()?).ok()
    }

    /// Hands in a Worker's report, which must not be lost when the daemon is down. If the daemon is unreachable,
    /// is frozen or cannot store it, the tab's holder journals it under the same id, and `None` is returned.
    pub fn report<T: DeserializeOwned>(&self, claim: Claim) -> Result<Option<T>> {
        let Some(launch) = self.own_launch() else { return self.call(AgentRequest::Report(claim)).map(Some) };
        let id = new_id();
        let line = self.encode(id.clone(), AgentRequest::Report(claim.clone()).into())?;
        match self.try_once(&line) {
            Ok(Err(refusal))
                if matches!(
                    refusal.code,
                    Code::StoreFailed
                        | Code::PeerUnreachable
                        | Code::Internal
                        | Code::VersionMismatch
                        | Code::TeamUnreadable
                ) => {}
            Ok(reply) => return decode(reply).map(Some),
            Err(_) => {}
        }
        let body = serde_json::json!(Claim { at: Some(jiff::Timestamp::now()), ..claim });

        ask_blocking(&launch, HolderRequest::Spool { id, body })
            .map_err(io_failure("The report could not be stored"))?;
        Ok(None)
    }

    /// Makes a request and returns the connection, which stays open afterwards. A peer's link runs over it.
    pub fn open(&self, request: Request) -> Result<BufReader<UnixStream>> {
        let (reply, stream) =
            exchange(&self.home, &self.encode(new_id(), request)?).map_err(|failure| match failure {
                NoReply::Frozen(pid) => frozen(pid),
                NoReply::Unreachable(error) => io_failure("The daemon does not answer")(error),
            })?;
        serde_json::from_slice::<Reply>(&reply).map_err(io_failure("The daemon does not answer"))?.map(|_| stream)
    }

    /// Returns `None` if no daemon runs, and never starts one. It waits for one that is starting or has lost its socket.
    pub fn call_if_running<T: DeserializeOwned>(&self, request: impl Into<Request>) -> Result<Option<T>> {
        self.ask_running(&self.encode(new_id(), request.into())?).map_err(frozen)?.map(decode).transpose()
    }

    /// The error has the pid of a daemon that runs and does not answer.
    fn ask_running(&self, line: &[u8]) -> std::result::Result<Option<Result<Box<RawValue>>>, Option<i32>> {
        let mut first_failure = None;
        loop {
            let pid = match self.try_once(line) {
                Ok(reply) => return Ok(Some(reply)),
                Err(NoReply::Frozen(pid)) => return Err(pid),
                Err(NoReply::Unreachable(error)) if error.kind() == io::ErrorKind::PermissionDenied => None,
                Err(NoReply::Unreachable(_)) => running_daemon(&self.home),
            };
            match pid {
                None => return Ok(None),
                Some(_) if first_failure.get_or_insert_with(Instant::now).elapsed() > LONGEST_SILENCE => {
                    return Err(pid);
                }
                Some(_) => thread::sleep(BETWEEN_TRIES),
            }
        }
    }

    /// Asks the daemon to stop, once. Returns whether it has agreed.
    pub fn ask_to_stop(&self, all: bool) -> Result<bool> {
        let reply = self.try_once(&self.encode(new_id(), DaemonRequest::DaemonStop { all }.into())?);
        Ok(reply.ok().transpose()?.is_some())
    }

    /// Waits until a daemon answers, for commands that only watch. It restarts a daemon that crashed, but not one that
    /// the owner stopped. `on_absence` is called once if it has to wait.
    ///
    /// Such a command may have run all night, so it gives a silent daemon a second try before it fails.
    pub fn call_when_running<T: DeserializeOwned>(&self, request: &Request, on_absence: impl FnOnce()) -> Result<T> {
        let (line, mut on_absence, mut was_silent) = (self.encode(new_id(), request.clone())?, Some(on_absence), false);
        loop {
            match self.ask_running(&line) {
                Ok(Some(reply)) => return decode(reply),
                Ok(None) => was_silent = false,
                Err(pid) if was_silent => return Err(frozen(pid)),
                Err(_) => {
                    was_silent = true;
                    continue;
                }
            }
            self.store_damage().map_or(Ok(()), Err)?;
            if !self.home.path().exists() {
                return Err(Code::DaemonUnavailable
                    .because("The state folder is gone.", "Start anew with `nightcrew run GOAL`."));
            }
            if !self.is_in_a_tab() {
                crash_recovery::revive_if_crashed(&self.home).map_err(io_failure("The daemon cannot be started"))?;
            }
            on_absence.take().into_iter().for_each(|say| say());
            thread::sleep(BETWEEN_TRIES * 5);
        }
    }

    /// The launch that this process belongs to, found by walking up to its holder. In a sandbox, which hides who that is,
    /// the token has to do.
    pub fn own_launch(&self) -> Option<LaunchFolder> {
        let token = match self.process_owner() {
            Ok(Some(ProcessOwner::Launch(token))) => token,
            _ => self.token.clone().filter(|_| nightcrew_workers::sandbox::is_inside())?,
        };
        Some(self.home.launch(token.rsplit('.').next()?))
    }

    fn process_owner(&self) -> io::Result<Option<ProcessOwner>> {
        process_owner_of(&self.home, nix::unistd::getpid().as_raw())
    }

    /// A daemon started from a tab would be part of that tab, and end with it.
    fn is_in_a_tab(&self) -> bool {
        self.token.is_some() || nightcrew_workers::sandbox::is_inside() || !matches!(self.process_owner(), Ok(None))
    }

    /// Refuses a caller inside a tab. The daemon normally does this, so only commands that act without it need to.
    pub fn require_owner(&self) -> Result<()> {
        if self.is_in_a_tab() { Caller::Stranger } else { Caller::Owner }.require_owner()
    }

    fn encode(&self, id: String, request: Request) -> Result<Vec<u8>> {
        let call = Call {
            version: WIRE_VERSION,
            id,
            token: self.token.clone(),
            team: self.team.clone(),
            folder: self.folder.clone().or_else(|| env::current_dir().ok()).filter(|folder| folder.to_str().is_some()),
            request,
        };
        let mut line = serde_json::to_vec(&call).map_err(io_failure("The request cannot be written as JSON"))?;
        line.push(b'\n');
        if line.len() > limits::REQUEST { Err(too_large()) } else { Ok(line) }
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub(super) fn too_large() -> Refusal {
    Code::TooLarge.because(
        format!("A request may have at most {} bytes.", limits::REQUEST),
        "Put the long part in a file and name its path.",
    )
}

fn decode<T: DeserializeOwned>(reply: Result<Box<RawValue>>) -> Result<T> {
    serde_json::from_str(reply?.get()).map_err(|error| {
        let reason = format!("The daemon's answer cannot be read, so it may be of another version: {error}.");
        Code::VersionMismatch.because(reason, "`nightcrew daemon restart` replaces it, while the agents go on working.")
    })
}
