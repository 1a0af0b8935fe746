//! Finds out from /proc whether a server or a terminal is one that a sandbox's own processes have made.

use std::{
    fs,
    path::{Path, PathBuf},
    vec::IntoIter,
};

use nix::{errno::Errno, unistd::getpid};

use crate::{
    folders::children,
    platform,
    process::tree::{self, is_below_this_process},
    sandbox::policy::MARK,
};

/// The state of a TCP socket that listens.
const LISTENS: &str = "0A";

/// The inodes in some tables of /proc/net. With none, a connection would be refused, so that is the error.
fn inodes(tables: &[&str], inode_of: impl Fn(&[&str]) -> Option<String>) -> nix::Result<Vec<String>> {
    let all: Vec<u8> =
        tables.iter().flat_map(|table| fs::read(Path::new("/proc/net").join(table)).unwrap_or_default()).collect();
    let rows = String::from_utf8_lossy(&all);
    let found: Vec<String> =
        rows.lines().filter_map(|row| inode_of(&row.split_whitespace().collect::<Vec<_>>())).collect();
    if found.is_empty() { Err(Errno::ECONNREFUSED) } else { Ok(found) }
}

/// The sockets that listen on this port, at any address.
pub(super) fn on_port(port: u16) -> nix::Result<Vec<String>> {
    let end = format!(":{port:04X}");
    inodes(&["tcp", "tcp6"], |row| {
        (row.get(1)?.ends_with(&end) && *row.get(3)? == LISTENS).then_some(row.get(9)?.to_string())
    })
}

/// The sockets that are bound to this path or abstract name, without those that they have accepted.
pub(super) fn named(name: &[u8]) -> nix::Result<Vec<String>> {
    let (shown, connected) = (String::from_utf8_lossy(name).replace('\0', "@"), "03");
    inodes(&["unix"], |row| (row.get(7..)?.join(" ") == shown && row[5] != connected).then(|| row[6].to_owned()))
}

/// Whether each socket is held by this process, which has the proxy, by one below it, or by one in another sandbox of
/// `checkout`, such as a dev server in a utility shell.
pub(super) fn are_own(inodes: &[String], checkout: Option<&Path>) -> bool {
    let mark = checkout.map(|checkout| format!("{MARK}={}", checkout.display()));
    inodes.iter().all(|inode| {
        let name = format!("socket:[{inode}]");
        let holds = |pid: i32| {
            descriptors(pid, "fd").any(|link| fs::read_link(link).is_ok_and(|target| target.as_os_str() == &*name))
        };
        let is_own = |pid: i32| {
            mark.as_ref().is_some_and(|mark| platform::has_variable(pid, mark)) || is_below_this_process(pid)
        };
        holds(getpid().as_raw())
            || platform::all_processes().iter().rev().any(|process| is_own(process.pid) && holds(process.pid))
    })
}

/// Whether a process below this one holds the master of this terminal.
pub(super) fn is_own_terminal(terminal: &Path) -> bool {
    let Ok(index) = terminal.strip_prefix("/dev/pts") else { return false };
    let line = format!("tty-index:\t{}\n", index.display());
    let mut all = tree::descendants(getpid()).into_iter().flat_map(|pid| descriptors(pid, "fdinfo"));
    all.any(|info| fs::read_to_string(info).is_ok_and(|text| text.contains(&line)))
}

fn descriptors(pid: i32, folder: &str) -> IntoIter<PathBuf> {
    children(Path::new(&format!("/proc/{pid}/{folder}"))).unwrap_or_default().into_iter()
}
