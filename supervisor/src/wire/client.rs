//! Calling the daemon, and starting it on first use.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    thread,
    time::{Duration, Instant},
};

use nightcrew_core::{
    api::{Call, Code, Refusal, Reply, Request, WIRE_VERSION},
    limits,
};
use nightcrew_workers::{home::Home, process::keeper::keeper_of, socket};
use serde::de::DeserializeOwned;

use crate::{Result, daemon, output::io_failure};

/// How long a daemon may be out of reach before a command gives up.
const PATIENCE: Duration = Duration::from_secs(20);
const BETWEEN_TRIES: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Client {
    pub home: Home,
    pub team: Option<String>,
    pub token: Option<String>,
}

impl Client {
    /// Starts the daemon if none runs. A call whose answer is lost is made again under the same id, and acts once.
    pub fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        let (line, began) = (self.encoded(request)?, Instant::now());
        loop {
            let failure = match socket::connect(&self.home.socket()) {
                Ok(stream) => match exchange(stream, &line) {
                    Ok(reply) => return typed(reply),
                    Err(error) => error,
                },
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    return Err(io_failure(self.home.socket().display())(error));
                }
                Err(_) if !self.is_in_a_tab() && began.elapsed() < PATIENCE && daemon::spawn(&self.home)? => continue,
                Err(error) => error,
            };
            if began.elapsed() > PATIENCE {
                let hint = "The owner starts it, from outside every tab, with `nightcrew daemon start`.";
                return Err(Code::DaemonUnavailable.because(format!("The daemon does not answer: {failure}."), hint));
            }
            thread::sleep(BETWEEN_TRIES);
        }
    }

    /// `None` if no daemon answers. It never starts one.
    pub fn call_if_running<T: DeserializeOwned>(&self, request: Request) -> Result<Option<T>> {
        let line = self.encoded(request)?;
        socket::connect(&self.home.socket()).and_then(|stream| exchange(stream, &line)).ok().map(typed).transpose()
    }

    /// For a command that only watches: it waits out a daemon that is away, and leaves a stopped one stopped.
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
            on_absence.take().into_iter().for_each(|say| say());
            thread::sleep(BETWEEN_TRIES * 5);
        }
    }

    /// A daemon started from a tab would be part of that tab, and end with it.
    fn is_in_a_tab(&self) -> bool {
        self.token.is_some() || !matches!(keeper_of(&self.home, nix::unistd::getpid().as_raw()), Ok(None))
    }

    fn encoded(&self, request: Request) -> Result<Vec<u8>> {
        let call = Call {
            version: WIRE_VERSION,
            id: uuid::Uuid::new_v4().to_string(),
            token: self.token.clone(),
            team: self.team.clone(),
            folder: env::current_dir().ok().filter(|folder| folder.to_str().is_some()),
            request,
        };
        let mut line = serde_json::to_vec(&call).map_err(io_failure("The request cannot be written as JSON"))?;
        line.push(b'\n');
        if line.len() > limits::REQUEST { Err(too_large()) } else { Ok(line) }
    }
}

pub(super) fn too_large() -> Refusal {
    Code::TooLarge.because(
        format!("A request may have at most {} bytes.", limits::REQUEST),
        "Put the long part in a file and name its path.",
    )
}

fn exchange(mut stream: UnixStream, line: &[u8]) -> io::Result<Reply> {
    stream.write_all(line)?;
    let mut reply = Vec::new();
    BufReader::new(stream).read_until(b'\n', &mut reply)?;
    Ok(serde_json::from_slice(&reply)?)
}

fn typed<T: DeserializeOwned>(reply: Reply) -> Result<T> {
    serde_json::from_value(reply?).map_err(|error| {
        let reason = format!("The daemon's answer cannot be read, so it may be of another version: {error}.");
        Code::VersionMismatch
            .because(reason, "`nightcrew daemon stop` leaves tabs running, and the next command starts this version.")
    })
}
