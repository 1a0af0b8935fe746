//! The thread whose call the broker looks at: its memory, its descriptors, and the files that its paths lead to.
//!
//! A path is resolved once, to a descriptor. The policy is asked about that descriptor's real path, and the call is made
//! through it, so that no link or rename in between can change what is acted on.

use std::{
    ffi::{OsStr, OsString},
    fs,
    io::IoSliceMut,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd},
        unix::ffi::{OsStrExt, OsStringExt},
    },
    path::{Path, PathBuf},
};

use nix::{
    errno::Errno,
    fcntl::{self, AT_FDCWD, OFlag, OpenHow, ResolveFlag},
    libc,
    sys::{
        stat::{FileStat, Mode, fstat},
        uio::{RemoteIoVec, process_vm_readv},
    },
    unistd::Pid,
};

const PAGE: usize = 4096;
/// Paths by which a process names its own descriptors. Here they would name the broker's.
const OWN_DESCRIPTORS: [(&str, Option<RawFd>); 6] = [
    ("/proc/self/fd", None),
    ("/proc/thread-self/fd", None),
    ("/dev/fd", None),
    ("/dev/stdin", Some(0)),
    ("/dev/stdout", Some(1)),
    ("/dev/stderr", Some(2)),
];

#[derive(Clone, Copy)]
pub(super) struct Caller(pub i32);

/// A path as a call gives it. If it is empty, it stands for `start` itself.
pub(super) struct Target {
    /// `None` for an absolute path.
    pub start: Option<OwnedFd>,
    pub path: PathBuf,
}

/// A file or a folder that exists.
pub(super) struct Found {
    pub descriptor: OwnedFd,
    pub path: PathBuf,
    pub stat: FileStat,
}

/// A name in a folder that exists. The name need not.
pub(super) struct Entry {
    pub folder: Found,
    pub name: OsString,
    pub path: PathBuf,
}

/// A path that leads to exactly what the descriptor has open.
pub(super) fn link_to(descriptor: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", descriptor.as_raw_fd()).into()
}

/// Takes the descriptor that a system call has returned.
pub(super) fn new_descriptor(result: libc::c_long) -> nix::Result<OwnedFd> {
    // SAFETY: callers pass the result of a call that makes a descriptor, which nothing else has.
    Errno::result(result).map(|descriptor| unsafe { OwnedFd::from_raw_fd(descriptor as RawFd) })
}

impl Caller {
    pub fn bytes(self, address: u64, length: usize) -> nix::Result<Vec<u8>> {
        let (mut bytes, remote) = (vec![0; length], RemoteIoVec { base: address as usize, len: length });
        let read = process_vm_readv(Pid::from_raw(self.0), &mut [IoSliceMut::new(&mut bytes)], &[remote])?;
        if read == length { Ok(bytes) } else { Err(Errno::EFAULT) }
    }

    /// Reads up to a NUL. It goes page by page, since the next page need not exist.
    pub fn text(self, address: u64) -> nix::Result<PathBuf> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let next = address.wrapping_add(text.len() as u64);
            text.extend(self.bytes(next, PAGE - next as usize % PAGE)?);
            if let Some(end) = text.iter().position(|byte| *byte == 0) {
                text.truncate(end);
                return Ok(OsString::from_vec(text).into());
            }
        }
        Err(Errno::ENAMETOOLONG)
    }

    /// The path at `address`, which counts from the caller's descriptor `start`.
    pub fn target(self, start: RawFd, address: u64) -> nix::Result<Target> {
        let path = self.text(address)?;
        if path.as_os_str().is_empty() { Err(Errno::ENOENT) } else { self.target_at(start, path) }
    }

    pub fn target_at(self, start: RawFd, path: PathBuf) -> nix::Result<Target> {
        let own = OWN_DESCRIPTORS.iter().find_map(|(name, fixed)| {
            let mut rest = path.strip_prefix(name).ok()?.iter();
            Some((fixed.or_else(|| rest.next()?.to_str()?.parse().ok())?, rest.as_path().to_owned()))
        });
        let (start, path) = own.unwrap_or((start, path));
        let link = if start == libc::AT_FDCWD {
            format!("/proc/{}/cwd", self.0)
        } else {
            format!("/proc/{}/fd/{start}", self.0)
        };
        let open = || fcntl::open(link.as_str(), OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty());
        Ok(Target { start: path.is_relative().then(open).transpose()?, path })
    }

    fn status(self, name: &str, radix: u32) -> nix::Result<u32> {
        let status = fs::read(format!("/proc/{}/status", self.0)).map_err(|_| Errno::ESRCH)?;
        let status = String::from_utf8_lossy(&status);
        let value = status.lines().find_map(|line| u32::from_str_radix(line.strip_prefix(name)?.trim(), radix).ok());
        value.ok_or(Errno::ESRCH)
    }

    /// The permissions that the caller's umask leaves of `mode`.
    pub fn masked(self, mode: u64) -> nix::Result<Mode> {
        Ok(Mode::from_bits_truncate(mode as u32 & !self.status("Umask:", 8)?))
    }

    pub fn process(self) -> nix::Result<i32> {
        self.status("Tgid:", 10).map(|pid| pid as i32)
    }

    /// A second descriptor for what the caller has open.
    pub fn copy_of(self, descriptor: RawFd) -> nix::Result<OwnedFd> {
        let pid = self.process()?;
        // SAFETY: both calls take only numbers.
        unsafe {
            let process = new_descriptor(libc::syscall(libc::SYS_pidfd_open, pid, 0))?;
            new_descriptor(libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), descriptor, 0))
        }
    }
}

impl Target {
    pub fn find(&self, follows_a_last_link: bool) -> nix::Result<Found> {
        self.resolve(&self.path, if follows_a_last_link { OFlag::empty() } else { OFlag::O_NOFOLLOW })
    }

    fn resolve(&self, path: &Path, flags: OFlag) -> nix::Result<Found> {
        let start = self.start.as_ref().map_or(AT_FDCWD, AsFd::as_fd);
        let descriptor = match &self.start {
            Some(itself) if path.as_os_str().is_empty() => itself.try_clone().map_err(|_| Errno::EMFILE)?,
            // A link in /proc would be followed with the broker's rights.
            _ => {
                let how = OpenHow::new()
                    .flags(flags | OFlag::O_PATH | OFlag::O_CLOEXEC)
                    .resolve(ResolveFlag::RESOLVE_NO_MAGICLINKS);
                // Below /proc/self the broker would miss what the caller has, so that counts as such a link too.
                let is_own = || {
                    path.iter().any(|part| part == "self" || part == "thread-self")
                        && (path.starts_with("/proc") || self.starts_in_proc())
                };
                fcntl::openat2(start, path, how)
                    .map_err(|error| if error == Errno::ENOENT && is_own() { Errno::ELOOP } else { error })?
            }
        };
        Ok(Found { path: fcntl::readlink(&link_to(&descriptor))?.into(), stat: fstat(&descriptor)?, descriptor })
    }

    fn starts_in_proc(&self) -> bool {
        self.start.as_ref().is_some_and(|start| fcntl::readlink(&link_to(start)).is_ok_and(|path| path == "/proc"))
    }

    pub fn entry(&self) -> nix::Result<Entry> {
        let (folder, name) = split_last(self.path.as_os_str().as_bytes()).ok_or(Errno::EINVAL)?;
        let folder = self.resolve(Path::new(OsStr::from_bytes(folder)), OFlag::O_DIRECTORY)?;
        let name = OsStr::from_bytes(name).to_owned();
        Ok(Entry { path: folder.path.join(&name), folder, name })
    }
}

/// A path's folder and its last name. `None` if that is no entry of the folder, as with `..`.
pub(in crate::sandbox) fn split_last(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let path = &path[..=path.iter().rposition(|byte| *byte != b'/')?];
    let (folder, name) = path.split_at(path.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1));
    (name != b"." && name != b"..").then_some((folder, name))
}

impl Found {
    pub fn is(&self, kind: libc::mode_t) -> bool {
        self.stat.st_mode & libc::S_IFMT == kind
    }
}

impl Entry {
    /// What has the name now. A link is not followed.
    pub fn existing(&self) -> Option<FileStat> {
        nix::sys::stat::fstatat(&self.folder.descriptor, self.name.as_os_str(), fcntl::AtFlags::AT_SYMLINK_NOFOLLOW)
            .ok()
    }
}
