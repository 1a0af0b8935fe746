//! Talking to a holder from another process: starting it, sending it requests, viewing its screen and stopping it.

pub mod mirror;
pub mod viewer;

use std::{
    fs::{self, File},
    io::{self, BufRead, Write},
    process::Stdio,
    time::Duration,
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
    home::LaunchFolder,
    platform,
    process::{Lifetime, Policy, ProcessSpec},
    protocol::{HolderRequest, LaunchSpec, STARTED, SUBCOMMAND, decoded},
    socket,
};

/// The time limit for an answer. A holder answers at once, unless it is ending its processes or is suspended.
const TIMEOUT: Duration = Duration::from_secs(6);

/// Starts a holder. Returns once it listens, or has found that the launch has had a holder already.
pub async fn start(spec: &LaunchSpec) -> io::Result<()> {
    let mut holder = ProcessSpec::new(spec.home.program(), Policy::Host(Lifetime::Detached))
        .arg(SUBCOMMAND)
        .arg(spec.home.launch(&spec.nonce).0)
        .folder("/")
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
    let stream = socket::connect(&folder.socket())?;
    stream.set_nonblocking(true)?;
    let mut stream = BufReader::new(UnixStream::from_std(stream)?);
    let mut line = String::new();
    let exchange = async {
        stream.write_all(&ask.encoded()?).await?;
        stream.read_line(&mut line).await
    };
    tokio::time::timeout(TIMEOUT, exchange).await??;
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
    let mut stream = socket::connect(&folder.socket())?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(&ask.encoded()?)?;
    let (mut stream, mut line) = (io::BufReader::new(stream), String::new());
    stream.read_line(&mut line)?;
    Ok((decoded(&line)?, stream))
}

/// The last lines of a launch's screen, live or as they were at its end.
pub fn read_screen(folder: &LaunchFolder, lines: usize) -> io::Result<String> {
    ask_blocking(folder, HolderRequest::Read { lines }).map(|(text, _)| text).or_else(|_| {
        let saved = fs::read_to_string(folder.last_screen())?;
        let all: Vec<&str> = saved.split_inclusive('\n').collect();
        Ok(all[all.len().saturating_sub(lines)..].concat())
    })
}

/// Whether the holder is running. This tests its lock, because its pid may have been reused.
pub fn is_alive(folder: &LaunchFolder) -> io::Result<bool> {
    match File::open(folder.lock()).map(|lock| lock.try_lock_shared()) {
        Ok(Ok(())) => Ok(false),
        Ok(Err(fs::TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Ok(Err(fs::TryLockError::Error(error))) | Err(error) => Err(error),
    }
}

/// Kills a holder that has stopped answering. The pid comes from its socket, so it cannot be a reused one.
fn kill_holder(folder: &LaunchFolder) -> io::Result<()> {
    let pid = platform::peer_pid(&socket::connect(&folder.socket())?)?;
    Ok(kill(Pid::from_raw(pid), Signal::SIGKILL)?)
}

/// Returns once the holder and its whole tree are gone.
pub async fn stop(folder: &LaunchFolder) -> io::Result<()> {
    while is_alive(folder)? {
        match ask(folder, HolderRequest::Stop).await {
            Ok((_, mut stream)) => drop(stream.read_line(&mut String::new()).await),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => kill_holder(folder)?,
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
    Ok(())
}
