//! The broker's loop: it takes each call that the filter has stopped, has it judged, and answers it.

use std::{
    collections::HashSet,
    os::fd::{AsFd, AsRawFd, OwnedFd, RawFd},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    thread,
};

use nix::{
    errno::Errno,
    libc::{self, AT_FDCWD, AT_SYMLINK_NOFOLLOW},
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::stat::{Mode, umask},
};

use super::{caller::Caller, entries::NewEntry, filter::FCHMODAT2, ruleset::Covered};
use crate::sandbox::{Access, Denial, Policy, denials::Denials, policy::Permit};

/// Has the kernel switch straight between a caller and the broker, from Linux 6.6 on.
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub(super) enum Reply {
    /// The call goes on, and Landlock judges it.
    Continue,
    Done(nix::Result<()>),
    /// The result of the call is this file. The flag is its close-on-exec.
    Opened(OwnedFd, bool),
    /// For a call that may block, which then gets a thread of its own.
    Later(Box<dyn FnOnce() -> Reply + Send>),
}

pub(super) struct Broker {
    pub policy: Policy,
    pub covered: Covered,
    pub denials: Denials,
    /// The tab's own terminal.
    pub terminal: OnceLock<PathBuf>,
    made: Mutex<HashSet<PathBuf>>,
}

impl Broker {
    pub fn new(policy: Policy, covered: Covered, denials: Denials) -> Self {
        Self { policy, covered, denials, terminal: OnceLock::new(), made: Mutex::default() }
    }

    /// What the sandbox has created in places where it may change only that.
    pub fn made(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn permit(&self, path: &Path) -> Permit {
        self.policy.permit(path, &self.made())
    }

    /// `folder` is what a setting would have to allow.
    pub fn refuse_write(&self, path: &Path, folder: &Path) -> Reply {
        let is_of_others = self.policy.of_others.iter().any(|own| path.starts_with(own));
        // No one should be told to open their whole home folder.
        let is_wide = self.policy.has_less_below(folder, Access::Read);
        let allowing = (!is_of_others).then(|| if is_wide { path } else { folder }.to_owned());
        let is_gits = path.starts_with(&self.policy.git_folder);
        self.deny(path, if is_gits { Denial::GitFolder(path.into()) } else { Denial::Write(path.into(), allowing) })
    }

    pub fn deny(&self, path: &Path, denial: Denial) -> Reply {
        let is_hidden = self.policy.hidden_by_the_owner.iter().any(|hidden| path.starts_with(hidden));
        self.denials.add(if is_hidden { Denial::Hidden(path.into()) } else { denial });
        Reply::Done(Err(Errno::EACCES))
    }

    /// Returns once every process under this listener's filter is gone.
    pub fn serve(self: Arc<Self>, listener: OwnedFd) {
        let listener = Arc::new(listener);
        // SAFETY: both calls take only numbers.
        unsafe {
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP);
            // Only each caller's umask should count. Without one of its own, this thread has to keep the process's.
            if libc::unshare(libc::CLONE_FS) == 0 {
                umask(Mode::empty());
            }
        }
        loop {
            let mut wanted = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
            if poll(&mut wanted, PollTimeout::NONE).is_err() {
                continue;
            }
            if !wanted[0].revents().is_some_and(|events| events.contains(PollFlags::POLLIN)) {
                return;
            }
            // SAFETY: all zeros are a valid notification, and the kernel writes one of this size.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: as above. It fails if a signal has interrupted the caller meanwhile.
            if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } == 0 {
                answer(&listener, call.id, self.judge(Caller(call.pid as i32), call.data.nr.into(), call.data.args));
            }
        }
    }

    /// Where a path cannot be resolved, the call goes on, and so fails as it would without a broker. That is not so for
    /// calls that Landlock does not judge.
    fn judge(self: &Arc<Self>, caller: Caller, number: libc::c_long, [a, b, c, d, e, _]: [u64; 6]) -> Reply {
        let at = |start: u64, path: u64| caller.target(start as RawFd, path);
        let here = |path: u64| caller.target(AT_FDCWD, path);
        let or_continue = |reply: nix::Result<Reply>| match reply {
            // If the call went on, the path could appear meanwhile, and Landlock would refuse what the policy allows.
            Err(Errno::ENOENT) => Reply::Done(Err(Errno::ENOENT)),
            reply => reply.unwrap_or(Reply::Continue),
        };
        let or_fail = |reply: nix::Result<Reply>| reply.unwrap_or_else(|error| Reply::Done(Err(error)));
        let opened = |descriptor: u64| caller.target_at(descriptor as RawFd, PathBuf::new());
        // These calls take a missing or an empty path for the descriptor itself.
        let at_or_opened = |start: u64, path: u64| match path {
            0 => opened(start),
            _ => caller.target_at(start as RawFd, caller.text(path)?),
        };
        let follows = |flags: u64| flags as i32 & AT_SYMLINK_NOFOLLOW == 0;
        let link = |text: u64| caller.text(text).map(NewEntry::Link);
        match number {
            libc::SYS_openat => or_continue(self.open(caller, at(a, b), c as i32, d)),
            libc::SYS_mkdirat => or_continue(self.create(caller, at(a, b), Ok(NewEntry::Folder(c)))),
            libc::SYS_mknodat => or_continue(self.create(caller, at(a, b), Ok(NewEntry::Node(c)))),
            libc::SYS_symlinkat => or_continue(self.create(caller, at(b, c), link(a))),
            libc::SYS_unlinkat => or_continue(self.remove(at(a, b), c as i32 & libc::AT_REMOVEDIR != 0)),
            libc::SYS_renameat => or_continue(self.rename(at(a, b), at(c, d), 0)),
            libc::SYS_renameat2 => or_continue(self.rename(at(a, b), at(c, d), e as u32)),
            libc::SYS_linkat => {
                or_continue(self.link(at_or_opened(a, b), at(c, d), e as i32 & libc::AT_SYMLINK_FOLLOW != 0))
            }
            libc::SYS_truncate => or_continue(self.truncate(here(a), b as i64)),
            libc::SYS_fchmod => or_fail(self.change_metadata(opened(a), true, Some(b))),
            libc::SYS_fchmodat => or_fail(self.change_metadata(at(a, b), true, Some(c))),
            FCHMODAT2 => or_fail(self.change_metadata(at_or_opened(a, b), follows(d), Some(c))),
            libc::SYS_fchown | libc::SYS_fsetxattr | libc::SYS_fremovexattr => {
                or_fail(self.change_metadata(opened(a), true, None))
            }
            libc::SYS_fchownat => or_fail(self.change_metadata(at_or_opened(a, b), follows(e), None)),
            libc::SYS_utimensat => or_fail(self.change_metadata(at_or_opened(a, b), follows(d), None)),
            libc::SYS_setxattr | libc::SYS_removexattr => or_fail(self.change_metadata(here(a), true, None)),
            libc::SYS_lsetxattr | libc::SYS_lremovexattr => or_fail(self.change_metadata(here(a), false, None)),
            libc::SYS_connect => or_fail(self.connect(caller, a as RawFd, b, c as u32)),
            libc::SYS_ioctl => or_fail(super::opening::open_other_end(caller, a as RawFd, c as i32)),
            libc::SYS_prlimit64 if c == 0 || is_inside(a) => Reply::Continue,
            // The first argument says that the second is a process, and no group or user.
            libc::SYS_setpriority if a as u32 == 0 && is_inside(b) => Reply::Continue,
            libc::SYS_ioprio_set if a as u32 == 1 && is_inside(b) => Reply::Continue,
            _ if super::filter::SCHEDULING.contains(&number) && is_inside(a) => Reply::Continue,
            libc::SYS_socket => {
                self.denials.add(Denial::Protocol);
                Reply::Done(Err(Errno::EPROTONOSUPPORT))
            }
            _ => match newer_form(number, [a, b, c]) {
                Some((number, arguments)) => self.judge(caller, number, arguments),
                None => Reply::Done(Err(Errno::EPERM)),
            },
        }
    }
}

/// The call that has replaced one of the old calls that x86-64 still has.
#[cfg(target_arch = "x86_64")]
fn newer_form(number: libc::c_long, [a, b, c]: [u64; 3]) -> Option<(libc::c_long, [u64; 6])> {
    let here = AT_FDCWD as u64;
    Some(match number {
        libc::SYS_open => (libc::SYS_openat, [here, a, b, c, 0, 0]),
        libc::SYS_creat => {
            (libc::SYS_openat, [here, a, (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64, b, 0, 0])
        }
        libc::SYS_mkdir => (libc::SYS_mkdirat, [here, a, b, 0, 0, 0]),
        libc::SYS_mknod => (libc::SYS_mknodat, [here, a, b, 0, 0, 0]),
        libc::SYS_symlink => (libc::SYS_symlinkat, [a, here, b, 0, 0, 0]),
        libc::SYS_unlink => (libc::SYS_unlinkat, [here, a, 0, 0, 0, 0]),
        libc::SYS_rmdir => (libc::SYS_unlinkat, [here, a, libc::AT_REMOVEDIR as u64, 0, 0, 0]),
        libc::SYS_rename => (libc::SYS_renameat, [here, a, here, b, 0, 0]),
        libc::SYS_link => (libc::SYS_linkat, [here, a, here, b, 0, 0]),
        libc::SYS_chmod => (libc::SYS_fchmodat, [here, a, b, 0, 0, 0]),
        libc::SYS_chown | libc::SYS_utime | libc::SYS_utimes => (libc::SYS_utimensat, [here, a, 0, 0, 0, 0]),
        libc::SYS_lchown => (libc::SYS_utimensat, [here, a, 0, AT_SYMLINK_NOFOLLOW as u64, 0, 0]),
        libc::SYS_futimesat => (libc::SYS_utimensat, [a, b, 0, 0, 0, 0]),
        _ => return None,
    })
}

#[cfg(not(target_arch = "x86_64"))]
fn newer_form(_: libc::c_long, _: [u64; 3]) -> Option<(libc::c_long, [u64; 6])> {
    None
}

/// Nothing happens if the caller has been killed meanwhile.
fn answer(listener: &Arc<OwnedFd>, id: u64, reply: Reply) {
    let (result, flags) = match reply {
        Reply::Continue => (Ok(0), libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Reply::Done(result) => (result.map(|()| 0), 0),
        // The broker's own descriptor is closed before the caller goes on, or a new program could be "busy".
        Reply::Opened(file, closes_on_exec) => {
            let newfd_flags = if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
            let adding =
                libc::seccomp_notif_addfd { id, flags: 0, srcfd: file.as_raw_fd() as u32, newfd: 0, newfd_flags };
            let added = loop {
                // SAFETY: the kernel only reads the request.
                match Errno::result(unsafe {
                    libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const adding)
                }) {
                    Err(Errno::EINTR) => {}
                    added => break added,
                }
            };
            (added, 0)
        }
        Reply::Later(work) => {
            let own = listener.clone();
            match thread::Builder::new().spawn(move || answer(&own, id, work())) {
                Ok(_) => return,
                Err(_) => (Err(Errno::EAGAIN), 0),
            }
        }
    };
    let response = libc::seccomp_notif_resp {
        id,
        val: result.unwrap_or(0).into(),
        error: result.err().map_or(0, |error| -(error as i32)),
        flags,
    };
    // SAFETY: the kernel only reads the response.
    while Errno::result(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response)
    }) == Err(Errno::EINTR)
    {}
}

/// Whether the process or thread belongs to this sandbox. 0 is the caller.
fn is_inside(id: u64) -> bool {
    id as i32 == 0 || crate::process::tree::is_below_this_process(id as i32)
}
