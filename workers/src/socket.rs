//! Unix sockets at paths of any length. The system allows about 100 bytes, so a longer path goes through a temporary
//! link.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::{
        fs::{PermissionsExt, symlink},
        net::{UnixListener, UnixStream},
    },
    path::Path,
    time::Duration,
};

use socket2::{Domain, SockAddr, Socket, Type};

const LONGEST_PATH: usize = 100;
/// Connecting takes no time, unless the listener is frozen and its queue of connections has filled up.
const CONNECT_TIME: Duration = Duration::from_millis(200);

/// Replaces any socket that is there, so the caller must hold the lock that goes with it.
pub fn listen(path: &Path) -> io::Result<UnixListener> {
    if path.exists() {
        fs::remove_file(path)?;
    }
    let listener = by_short_path(path, |short| UnixListener::bind(short))?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_write_timeout(Some(CONNECT_TIME))?;
    by_short_path(path, |short| socket.connect(&SockAddr::unix(short)?))?;
    socket.set_write_timeout(None)?;
    Ok(socket.into())
}

/// Whether the error is that of a socket's time limit, which the system reports in two ways.
pub fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut)
}

fn by_short_path<T>(path: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > LONGEST_PATH => {
            // In a sandbox, only its own temporary folder can be written.
            let temporary =
                Some(std::env::temp_dir()).filter(|own| own.is_dir() && own.as_os_str().len() < LONGEST_PATH - 30);
            let detour = tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(temporary.unwrap_or("/tmp".into()))?;
            let link = detour.path().join("to");
            symlink(folder, &link)?;
            open(&link.join(name))
        }
        _ => open(path),
    }
}
