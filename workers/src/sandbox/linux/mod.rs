//! The sandbox on Linux. It needs no privilege, no user namespace and no other program.
//!
//! **Landlock** is the floor: it allows whole folders, and nothing that a process does gets it more. It cannot allow a
//! file by its name, nor a folder but for one entry, and before Linux 7.1 it does not cover Unix sockets.
//!
//! So a seccomp filter shows each call that takes a path or an address to the **broker**, a thread of the process that
//! has started the sandbox. The broker either lets the call go on to Landlock, or makes the call itself, with its own copy
//! of the arguments, which the caller can then no longer change. If the broker is gone, all those calls fail.

mod broker;
mod caller;
mod entries;
mod filter;
mod metadata;
mod opening;
mod ruleset;
mod servers;
mod sockets;

use std::{
    io::{self, IoSliceMut},
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd, RawFd},
        unix::net::UnixDatagram,
    },
    path::Path,
    sync::Arc,
    thread,
};

use nix::{
    errno::Errno,
    libc,
    sys::socket::{ControlMessageOwned, MsgFlags, recvmsg},
};

use self::broker::Broker;
pub(super) use self::ruleset::gaps;
#[cfg(test)]
pub(super) use self::{
    caller::split_last,
    sockets::{Address, parse as parse_address},
};
use super::{Access, Policy, Right, denials::Denials};
use crate::{Environment, process::ProcessSpec};

/// The other devices are hidden, since they include disks and the owner's terminals.
const DEVICES: [&str; 7] = ["null", "zero", "full", "random", "urandom", "tty", "ptmx"];
/// What root keeps: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE.
const KEPT_CAPABILITIES: u32 = 0b100_1111_1011;

pub(super) struct Enforcer {
    broker: Arc<Broker>,
    ruleset: Arc<OwnedFd>,
    filter: Arc<[libc::sock_filter]>,
    /// A new process sends its filter's listener here.
    to_the_broker: Arc<UnixDatagram>,
}

impl Enforcer {
    pub fn new(mut policy: Policy, denials: Denials) -> io::Result<Self> {
        gaps().map_err(io::Error::other)?;
        policy.set("/dev", Access::Hidden);
        DEVICES.iter().for_each(|name| policy.set(Path::new("/dev").join(name), Access::Write));
        policy.set("/dev/shm", Access::Read);
        policy.allow_names(Path::new("/dev/shm"), Right::Own, &["*"]);
        let (ruleset, covered) = ruleset::build(&policy)?;
        let filter = filter::program(policy.hosts.is_some()).into();
        let (broker, (to_the_broker, listeners)) =
            (Arc::new(Broker::new(policy, covered, denials)), UnixDatagram::pair()?);
        let serving = broker.clone();
        thread::Builder::new().spawn(move || {
            loop {
                if let Some(listener) = receive_descriptor(&listeners) {
                    let broker = serving.clone();
                    let _ = thread::Builder::new().spawn(move || broker.serve(listener));
                }
            }
        })?;
        Ok(Self { broker, ruleset: Arc::new(ruleset), filter, to_the_broker: Arc::new(to_the_broker) })
    }

    pub fn allow_terminal(&self, terminal: &Path) {
        let _ = self.broker.terminal.set(terminal.into());
    }

    pub fn confine(&self, process: ProcessSpec, _: &Environment) -> io::Result<ProcessSpec> {
        let (ruleset, filter, broker) = (self.ruleset.clone(), self.filter.clone(), self.to_the_broker.clone());
        // SAFETY: `enter` only makes system calls. It neither allocates nor takes a lock.
        Ok(unsafe { process.before_exec(move || Ok(enter(ruleset.as_raw_fd(), &filter, broker.as_raw_fd())?)) })
    }
}

/// Confines this process for good.
fn enter(ruleset: RawFd, filter: &[libc::sock_filter], broker: RawFd) -> nix::Result<()> {
    // The version of the interface, and then the effective, permitted and inheritable sets in two halves.
    let (mut header, mut sets) = ([0x2008_0522_u32, 0], [0_u32; 6]);
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: each pointer leads to a live value of the size that its call expects.
    let listener = unsafe {
        // A descriptor that came down from the owner's shell could lead anywhere.
        Errno::result(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))?;
        Errno::result(libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()))?;
        sets = [sets[0] & KEPT_CAPABILITIES, sets[1] & KEPT_CAPABILITIES, 0, 0, 0, 0];
        Errno::result(libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()))?;
        nix::sys::prctl::set_no_new_privs()?;
        Errno::result(libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0))?;
        Errno::result(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program))?
    };
    send_descriptor(broker, listener as RawFd)
}

/// nix's `sendmsg` allocates, which is not safe between fork and exec.
fn send_descriptor(socket: RawFd, descriptor: RawFd) -> nix::Result<()> {
    let mut control = [0_u64; 4];
    // SAFETY: all zeros are a valid message, and `control` is aligned for, and larger than, a header with one descriptor.
    unsafe {
        let mut message: libc::msghdr = std::mem::zeroed();
        message.msg_control = control.as_mut_ptr().cast();
        message.msg_controllen = libc::CMSG_SPACE(size_of::<RawFd>() as u32) as _;
        let header = libc::CMSG_FIRSTHDR(&message);
        ((*header).cmsg_level, (*header).cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        (*header).cmsg_len = libc::CMSG_LEN(size_of::<RawFd>() as u32) as _;
        libc::CMSG_DATA(header).cast::<RawFd>().write_unaligned(descriptor);
        Errno::result(libc::sendmsg(socket, &message, 0)).map(drop)
    }
}

/// Never returns once the sandbox has been dropped, since a datagram socket has no end.
fn receive_descriptor(socket: &UnixDatagram) -> Option<OwnedFd> {
    let (mut control, mut nothing) = (nix::cmsg_space!(RawFd), [IoSliceMut::new(&mut [])]);
    let message =
        recvmsg::<()>(socket.as_raw_fd(), &mut nothing, Some(&mut control), MsgFlags::MSG_CMSG_CLOEXEC).ok()?;
    let ControlMessageOwned::ScmRights(descriptors) = message.cmsgs().ok()?.next()? else { return None };
    // SAFETY: the kernel has just made this descriptor, and nothing else has it.
    descriptors.first().map(|descriptor| unsafe { OwnedFd::from_raw_fd(*descriptor) })
}
