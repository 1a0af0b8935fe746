//! Calls the daemon, with retries, and starts it on first use.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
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
    socket,
};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::autostart::spawn_daemon;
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
        self.call_with_retries(request.into(), || Ok(false))
    }

    /// Retries until the daemon answers. Every try has the same id, so the request acts only once.
    fn call_with_retries<T: DeserializeOwned>(&self, request: Request, start: impl Fn() -> Result<bool>) -> Result<T> {
        // A request such as a close can take long, so the time limit counts from the first failure.
        let (line, mut first_failure) = (self.encode(new_id(), request)?, None);
        loop {
            let failure = match socket::connect(&self.home.socket()) {
                Ok(stream) => match exchange(stream, &line) {
                    Ok(reply) => return decode(reply),
                    Err(error) => error,
                },
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied && self.token.is_some() => {
                    let hint =
                        "Call the tool of this command's name on the MCP server nightcrew instead, such as task_show.";
                    return Err(Code::DaemonUnavailable
                        .because("This shell's sandbox keeps it from reaching the daemon.", hint));
                }
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    return Err(io_failure(self.home.socket().display())(error));
                }
                Err(_) if first_failure.get_or_insert_with(Instant::now).elapsed() < GIVE_UP_AFTER && start()? => {
                    continue;
                }
                Err(error) => error,
            };
            if first_failure.get_or_insert_with(Instant::now).elapsed() > GIVE_UP_AFTER {
                let hint = "The owner starts it, from outside every tab, with `nightcrew daemon start`.";
                return Err(Code::DaemonUnavailable.because(format!("The daemon does not answer: {failure}."), hint));
            }
            thread::sleep(BETWEEN_TRIES);
        }
    }

    /// Hands in a Worker's report, which must not be lost when the daemon is down. If the daemon is unreachable or
    /// cannot store it, the tab's holder journals it under the same id, and `None` is returned.
    pub fn report<T: DeserializeOwned>(&self, claim: Claim) -> Result<Option<T>> {
        let Some(launch) = self.own_launch() else { return self.call(AgentRequest::Report(claim)).map(Some) };
        let id = new_id();
        let line = self.encode(id.clone(), AgentRequest::Report(claim.clone()).into())?;
        match socket::connect(&self.home.socket()).and_then(|stream| exchange(stream, &line)) {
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
        let (line, mut reply) = (self.encode(new_id(), request)?, Vec::new());
        let mut open = || {
            let mut stream = BufReader::new(socket::connect(&self.home.socket())?);
            stream.get_mut().write_all(&line)?;
            stream.read_until(b'\n', &mut reply)?;
            Ok::<_, io::Error>((serde_json::from_slice::<Reply>(&reply)?, stream))
        };
        let (reply, stream) = open().map_err(io_failure("The daemon does not answer"))?;
        reply.map(|_| stream)
    }

    /// Makes one try, and returns `None` if no daemon answers. It never starts one.
    pub fn call_if_running<T: DeserializeOwned>(&self, request: impl Into<Request>) -> Result<Option<T>> {
        let request = request.into();
        let line = self.encode(new_id(), request)?;
        socket::connect(&self.home.socket()).and_then(|stream| exchange(stream, &line)).ok().map(decode).transpose()
    }

    /// Waits until a daemon answers, for commands that only watch. It restarts a daemon that crashed, but not one that
    /// the owner stopped. `on_absence` is called once if it has to wait.
    pub fn call_when_running<T: DeserializeOwned>(&self, request: &Request, on_absence: impl FnOnce()) -> Result<T> {
        let mut on_absence = Some(on_absence);
        loop {
            if let Some(answer) = self.call_if_running(request.clone())? {
                return Ok(answer);
            }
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

    /// The launch that this process belongs to, found by walking up to its holder.
    pub fn own_launch(&self) -> Option<LaunchFolder> {
        let Ok(Some(ProcessOwner::Launch(token))) = self.process_owner() else { return None };
        Some(self.home.launch(token.rsplit('.').next()?))
    }

    fn process_owner(&self) -> io::Result<Option<ProcessOwner>> {
        process_owner_of(&self.home, nix::unistd::getpid().as_raw())
    }

    /// A daemon started from a tab would be part of that tab, and end with it.
    fn is_in_a_tab(&self) -> bool {
        self.token.is_some() || !matches!(self.process_owner(), Ok(None))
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

fn exchange(mut stream: UnixStream, line: &[u8]) -> io::Result<Result<Box<RawValue>>> {
    stream.write_all(line)?;
    let mut reply = Vec::new();
    BufReader::new(stream).read_until(b'\n', &mut reply)?;
    Ok(serde_json::from_slice(&reply)?)
}

fn decode<T: DeserializeOwned>(reply: Result<Box<RawValue>>) -> Result<T> {
    serde_json::from_str(reply?.get()).map_err(|error| {
        let reason = format!("The daemon's answer cannot be read, so it may be of another version: {error}.");
        Code::VersionMismatch.because(reason, "`nightcrew daemon restart` replaces it, while the agents go on working.")
    })
}
