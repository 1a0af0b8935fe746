//! Talking to a holder from another process: starting it, sending it requests, viewing its screen and stopping it.

pub mod mirror;
pub mod viewer;

use std::{
    fs,
    io::{self, BufRead, Write},
    process::Stdio,
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

use crate::{
    blocking::off_thread,
    home::LaunchFolder,
    platform,
    process::{Lifetime, Policy, ProcessSpec, finding, locks, ownership::TOKEN_VARIABLE, tree},
    protocol::{HolderRequest, LaunchSpec, STARTED, SUBCOMMAND, decoded},
    socket,
};

/// The time limit for an answer. A holder answers at once, unless it is ending its processes or is suspended.
const TIMEOUT: Duration = Duration::from_secs(6);
/// How long a holder may take to end its processes.
const STOP_TIME: Duration = Duration::from_secs(20);
const BETWEEN_TRIES: Duration = Duration::from_millis(20);

/// Starts a holder. Returns once it listens, or has found that the launch has had a holder already.
pub async fn start(spec: &LaunchSpec) -> io::Result<()> {
    let mut holder = ProcessSpec::new(spec.home.program(), Policy::Host(Lifetime::Detached))
        .arg(SUBCOMMAND)
        .arg(spec.home.launch(&spec.nonce).0)
        .folder("/")
        .envs([(TOKEN_VARIABLE, &spec.token)])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .start()?;
    let (mut input, output) = (holder.stdin.take().expect("it is piped"), holder.stdout.take().expect("it is piped"));
    // Reaps the holder when it exits.
    tokio::spawn(holder.output(None));
    input.write_all(&serde_json::to_vec(spec)?).await?;
    drop(input);
    match BufReader::new(output).lines().next_line().await? {
        Some(line) if line == STARTED => Ok(()),
        said => Err(io::Error::other(said.unwrap_or_else(|| "its holder exited without a word".to_owned()))),
    }
}

/// Sends one request. Returns the answer, and the connection for whatever follows it.
pub async fn ask(folder: &LaunchFolder, ask: HolderRequest) -> io::Result<(String, BufReader<UnixStream>)> {
    let stream = match socket::connect(&folder.socket()) {
        Ok(stream) => stream,
        Err(_) => {
            let folder = folder.clone();
            off_thread(move || connect(&folder)).await?
        }
    };
    stream.set_nonblocking(true)?;
    let mut stream = BufReader::new(UnixStream::from_std(stream)?);
    let mut line = String::new();
    let exchange = async {
        stream.write_all(&ask.encoded()?).await?;
        stream.read_line(&mut line).await
    };
    tokio::time::timeout(TIMEOUT, exchange).await.map_err(|_| frozen(platform::peer_pid(stream.get_ref()).ok()))??;
    Ok((decoded(&line)?, stream))
}

pub async fn pulse(folder: &LaunchFolder) -> io::Result<u64> {
    tokio::time::timeout(TIMEOUT / 4, ask(folder, HolderRequest::Pulse)).await??.0.parse().map_err(io::Error::other)
}

/// As [`ask`], for a process without an async runtime.
pub fn ask_blocking(
    folder: &LaunchFolder,
    ask: HolderRequest,
) -> io::Result<(String, io::BufReader<std::os::unix::net::UnixStream>)> {
    let stream = connect(folder)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    let (mut stream, mut line) = (io::BufReader::new(stream), String::new());
    match stream.get_mut().write_all(&ask.encoded()?).and_then(|()| stream.read_line(&mut line)) {
        Err(error) if socket::is_timeout(&error) => return Err(frozen(platform::peer_pid(stream.get_ref()).ok())),
        result => result?,
    };
    // macOS refuses this once the holder has hung up, and it only matters for a connection that stays open.
    let _ = stream.get_ref().set_write_timeout(None);
    Ok((decoded(&line)?, stream))
}

/// If the socket has been deleted under a running holder, this has it make a new one and waits for that.
fn connect(folder: &LaunchFolder) -> io::Result<std::os::unix::net::UnixStream> {
    let began = Instant::now();
    loop {
        let error = match socket::connect(&folder.socket()) {
            Ok(stream) => return Ok(stream),
            Err(error) => error,
        };
        let may_recover = error.kind() == io::ErrorKind::NotFound || socket::is_timeout(&error);
        if !may_recover || !is_alive(folder)? {
            return Err(error);
        }
        if began.elapsed() > TIMEOUT {
            return Err(frozen(finding::holder_of(folder)));
        }
        ask_to_put_files_back(folder);
        std::thread::sleep(BETWEEN_TRIES);
    }
}

/// The signal is one that processes ignore by default, so it does no harm to the holder of an earlier release.
pub fn ask_to_put_files_back(folder: &LaunchFolder) {
    finding::holder_of(folder).into_iter().for_each(|pid| _ = kill(Pid::from_raw(pid), Signal::SIGURG));
}

fn frozen(pid: Option<i32>) -> io::Error {
    let holder = pid.map_or("its holder".into(), |pid| format!("its holder, process {pid},"));
    io::Error::new(io::ErrorKind::TimedOut, format!("{holder} has not answered for {} s", TIMEOUT.as_secs()))
}

/// The last lines of a launch's screen, live or as they were at its end.
pub fn read_screen(folder: &LaunchFolder, lines: usize) -> io::Result<String> {
    ask_blocking(folder, HolderRequest::Read { lines }).map(|(text, _)| text).or_else(|error| {
        if socket::is_timeout(&error) {
            return Err(error);
        }
        let saved = fs::read_to_string(folder.last_screen())?;
        let all: Vec<&str> = saved.split_inclusive('\n').collect();
        Ok(all[all.len().saturating_sub(lines)..].concat())
    })
}

/// Whether the holder is running. This tests its lock, and looks for its process only if the lock file is missing.
pub fn is_alive(folder: &LaunchFolder) -> io::Result<bool> {
    match locks::is_locked(&folder.lock()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(finding::holder_of(folder).is_some()),
        is_locked => is_locked,
    }
}

/// Does the work of a holder that has stopped answering: ends its whole tree, and then the holder.
async fn end_frozen_holder(folder: &LaunchFolder) -> io::Result<()> {
    let by_socket = || platform::peer_pid(&socket::connect(&folder.socket())?);
    let pid = finding::holder_of(folder).map_or_else(by_socket, Ok)?;
    Ok(tokio::task::spawn_blocking(move || tree::end_anchored(Pid::from_raw(pid))).await?)
}

/// Returns once the holder and its whole tree are gone.
pub async fn stop(folder: &LaunchFolder) -> io::Result<()> {
    while is_alive(folder)? {
        match ask(folder, HolderRequest::Stop).await {
            Ok((_, mut stream)) => drop(tokio::time::timeout(STOP_TIME, stream.read_line(&mut String::new())).await),
            Err(error) if socket::is_timeout(&error) && is_alive(folder)? => end_frozen_holder(folder).await?,
            Err(_) => tokio::time::sleep(BETWEEN_TRIES).await,
        }
    }
    Ok(())
}
