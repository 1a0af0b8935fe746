//! The broker's part in opening and creating files.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use nix::{
    errno::Errno,
    fcntl::{self, OFlag},
    libc,
    sys::stat::Mode,
};

use super::{
    broker::{Broker, Reply},
    caller::{Caller, Found, Target, link_to, new_descriptor},
    servers,
};
use crate::sandbox::{Access, Denial, policy::Permit};

/// How often a create starts over, for a link that leads nowhere yet or a file that has just appeared.
const MOST_TRIES: usize = 8;

fn opened(file: nix::Result<OwnedFd>, flags: OFlag) -> Reply {
    file.map_or_else(|error| Reply::Done(Err(error)), |file| Reply::Opened(file, flags.contains(OFlag::O_CLOEXEC)))
}

/// The flags for the broker's own `open`.
fn own(flags: OFlag) -> OFlag {
    flags | OFlag::O_CLOEXEC | OFlag::O_NOCTTY
}

impl Broker {
    pub(super) fn open(
        &self,
        caller: Caller,
        target: nix::Result<Target>,
        flags: i32,
        mode: u64,
    ) -> nix::Result<Reply> {
        let (mut target, flags) = (target?, OFlag::from_bits_retain(flags));
        let must_be_new = flags.contains(OFlag::O_CREAT | OFlag::O_EXCL);
        if flags.contains(OFlag::O_PATH) {
            return Ok(Reply::Continue);
        }
        for _ in 0..MOST_TRIES {
            match target.find(!must_be_new && !flags.contains(OFlag::O_NOFOLLOW)) {
                Ok(_) if must_be_new => return Ok(Reply::Done(Err(Errno::EEXIST))),
                Ok(folder) if flags.contains(OFlag::O_TMPFILE) => {
                    return self.open_unnamed(caller, &folder, flags, mode);
                }
                Ok(found) => return Ok(self.open_existing(found, flags)),
                Err(Errno::ENOENT)
                    if flags.contains(OFlag::O_CREAT)
                        && !target.path.as_os_str().as_encoded_bytes().ends_with(b"/") => {}
                Err(error) => return Err(error),
            }
            let entry = target.entry()?;
            if let Ok(path) = fcntl::readlinkat(&entry.folder.descriptor, entry.name.as_os_str()) {
                target = Target { start: Some(entry.folder.descriptor), path: path.into() };
                continue;
            }
            if self.covered.gives(&entry.folder.path, Access::Write) {
                return Ok(Reply::Continue);
            }
            let permit = self.permit(&entry.path);
            if !matches!(permit, Permit::Create | Permit::Plain | Permit::Free) {
                return Ok(self.refuse_write(&entry.path, &entry.folder.path));
            }
            match fcntl::openat(
                &entry.folder.descriptor,
                entry.name.as_os_str(),
                own(flags) | OFlag::O_EXCL,
                caller.masked(mode)?,
            ) {
                Err(Errno::EEXIST) => {}
                file => {
                    self.made().extend((permit == Permit::Create && file.is_ok()).then_some(entry.path));
                    return Ok(opened(file, flags));
                }
            }
        }
        Err(Errno::ELOOP)
    }

    fn open_unnamed(&self, caller: Caller, folder: &Found, flags: OFlag, mode: u64) -> nix::Result<Reply> {
        if self.policy.access(&folder.path) != Access::Write {
            return Ok(Reply::Continue);
        }
        Ok(opened(fcntl::openat(&folder.descriptor, ".", own(flags), caller.masked(mode)?), flags))
    }

    fn open_existing(&self, found: Found, flags: OFlag) -> Reply {
        let writes = flags.intersects(OFlag::O_ACCMODE | OFlag::O_TRUNC);
        let path = &found.path;
        // In /proc and /sys, what a file gives depends on who has opened it. A pipe has no path.
        let is_the_kernels = path.starts_with("/proc") || path.starts_with("/sys") || path.is_relative();
        if is_the_kernels || self.covered.gives(path, if writes { Access::Write } else { Access::Read }) {
            return Reply::Continue;
        }
        if found.is(libc::S_IFCHR) && (self.terminal.get() == Some(path) || servers::is_own_terminal(path)) {
            return reopen(found, flags);
        }
        if writes && !found.is(libc::S_IFDIR) && !matches!(self.permit(path), Permit::Plain | Permit::Free) {
            return self.refuse_write(path, path.parent().filter(|_| found.is(libc::S_IFREG)).unwrap_or(path));
        }
        // Tools list each folder above their own, and some give up if they cannot.
        if self.policy.access(path) == Access::Hidden && !(found.is(libc::S_IFDIR) && self.policy.has_more_below(path))
        {
            return self.deny(path, Denial::Read(path.clone()));
        }
        match found.stat.st_mode & libc::S_IFMT {
            libc::S_IFREG | libc::S_IFDIR => reopen(found, flags),
            libc::S_IFIFO => Reply::Later(Box::new(move || reopen(found, flags))),
            _ => Reply::Continue,
        }
    }
}

fn reopen(found: Found, flags: OFlag) -> Reply {
    opened(
        fcntl::open(&link_to(&found.descriptor), own(flags) - OFlag::O_NOFOLLOW - OFlag::O_CREAT, Mode::empty()),
        flags,
    )
}

/// Opens the other end of a terminal that the caller has made. Landlock would refuse that, as it does for any terminal.
pub(super) fn open_other_end(caller: Caller, terminal: RawFd, flags: i32) -> nix::Result<Reply> {
    let (terminal, flags) = (caller.copy_of(terminal)?, OFlag::from_bits_retain(flags));
    // SAFETY: the request takes only a number.
    Ok(opened(
        new_descriptor(unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCGPTPEER, own(flags).bits()) }.into()),
        flags,
    ))
}
