//! One try at a call, which never waits for ever on a daemon that has frozen.
//!
//! Some replies rightly take hours, so no reply has a deadline. Instead, while a client waits, it asks the daemon for
//! its status on a second connection now and then. It gives up when those questions go unanswered.

use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    time::{Duration, Instant},
};

use nightcrew_core::api::{Call, Code, DaemonRequest, Refusal, WIRE_VERSION};
use nightcrew_workers::{
    home::Home,
    platform::peer_pid,
    process::{finding, locks::DaemonLock},
    socket::{self, is_timeout},
};

/// A daemon that shows no sign of life for this long counts as frozen.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// How long a client waits for its reply before it asks for a sign of life.
const ASK_AFTER: Duration = Duration::from_secs(4);

pub enum NoReply {
    /// No daemon listens, or it hung up.
    Unreachable(io::Error),
    /// With the process that listens, if that can be told.
    Frozen(Option<i32>),
}

/// Returns the reply's line, and the connection.
pub fn exchange(home: &Home, call: &[u8]) -> Result<(Vec<u8>, BufReader<UnixStream>), NoReply> {
    let mut stream = BufReader::new(socket::connect(&home.socket()).map_err(NoReply::Unreachable)?);
    match send_and_wait(home, &mut stream, call) {
        Ok(line) => Ok((line, stream)),
        Err(error) if is_timeout(&error) => Err(NoReply::Frozen(peer_pid(stream.get_ref()).ok())),
        Err(error) => Err(NoReply::Unreachable(error)),
    }
}

fn send_and_wait(home: &Home, stream: &mut BufReader<UnixStream>, call: &[u8]) -> io::Result<Vec<u8>> {
    set_time_limits(stream.get_ref(), Some(ASK_AFTER), Some(LONGEST_SILENCE))?;
    stream.get_mut().write_all(call)?;
    let (mut line, mut last_sign) = (Vec::new(), Instant::now());
    loop {
        match stream.read_until(b'\n', &mut line) {
            Ok(_) if line.ends_with(b"\n") => break,
            Ok(_) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Err(error) if !is_timeout(&error) => return Err(error),
            Err(_) if ask_for_a_sign_of_life(home).is_ok() => last_sign = Instant::now(),
            Err(error) if last_sign.elapsed() >= LONGEST_SILENCE => return Err(error),
            Err(_) => {}
        }
    }
    // macOS refuses this once the daemon has hung up, and it only matters for a connection that stays open.
    let _ = set_time_limits(stream.get_ref(), None, None);
    Ok(line)
}

/// Any answer will do, also a refusal.
fn ask_for_a_sign_of_life(home: &Home) -> io::Result<()> {
    let (id, request) = ("sign-of-life".to_owned(), DaemonRequest::DaemonStatus.into());
    let call = Call { version: WIRE_VERSION, id, token: None, team: None, folder: None, request };
    let mut stream = socket::connect(&home.socket())?;
    stream.set_read_timeout(Some(LONGEST_SILENCE - ASK_AFTER))?;
    stream.write_all(&[serde_json::to_vec(&call)?, vec![b'\n']].concat())?;
    BufReader::new(stream).read_line(&mut String::new()).map(drop)
}

fn set_time_limits(stream: &UnixStream, read: Option<Duration>, write: Option<Duration>) -> io::Result<()> {
    stream.set_read_timeout(read).and_then(|()| stream.set_write_timeout(write))
}

/// The daemon that has the state folder, whether or not its socket is there.
pub fn running_daemon(home: &Home) -> Option<i32> {
    DaemonLock::is_taken(home).then(|| finding::lasting_daemon(home)).flatten()
}

pub fn frozen(pid: Option<i32>) -> Refusal {
    let daemon = pid.map_or("The daemon".into(), |pid| format!("The daemon, process {pid},"));
    Code::DaemonUnavailable.because(
        format!("{daemon} does not answer, and has timed out. It may be frozen."),
        "The owner replaces it with `nightcrew daemon restart`, while the agents go on working. Then see whether this \
         command took effect.",
    )
}
