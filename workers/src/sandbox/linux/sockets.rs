//! The broker's part in connecting sockets. It makes every connection itself, so a server sees it as its peer.

use std::{
    ffi::OsStr,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    os::{
        fd::{AsRawFd, OwnedFd, RawFd},
        unix::ffi::OsStrExt,
    },
    path::PathBuf,
    sync::Arc,
};

use nix::{errno::Errno, libc};

use super::{
    broker::{Broker, Reply},
    caller::{Caller, link_to},
    servers,
};
use crate::sandbox::{Denial, hosts};

#[derive(Debug, PartialEq)]
pub(in crate::sandbox) enum Address {
    Path(PathBuf),
    Abstract(Vec<u8>),
    Internet(SocketAddr),
    /// The kernel, or no address at all.
    Harmless,
}

pub(in crate::sandbox) fn parse(bytes: &[u8]) -> Option<Address> {
    let (family, rest) = bytes.split_first_chunk()?;
    let with_port = |address: IpAddr| {
        Some(Address::Internet((address.to_canonical(), u16::from_be_bytes(*rest.first_chunk()?)).into()))
    };
    match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_UNIX => Some(match rest.split_first()? {
            (0, name) => Address::Abstract(name.into()),
            _ => Address::Path(OsStr::from_bytes(rest.split(|byte| *byte == 0).next()?).into()),
        }),
        libc::AF_INET => with_port(Ipv4Addr::from(*rest.get(2..)?.first_chunk()?).into()),
        libc::AF_INET6 => with_port(Ipv6Addr::from(*rest.get(6..)?.first_chunk::<16>()?).into()),
        libc::AF_UNSPEC | libc::AF_NETLINK => Some(Address::Harmless),
        _ => None,
    }
}

fn connect(socket: &OwnedFd, address: &[u8]) -> nix::Result<()> {
    // SAFETY: the kernel reads as many bytes as the address has.
    Errno::result(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as u32) }).map(drop)
}

impl Broker {
    pub(super) fn connect(
        self: &Arc<Self>,
        caller: Caller,
        socket: RawFd,
        address: u64,
        length: u32,
    ) -> nix::Result<Reply> {
        let bytes = caller.bytes(address, (length as usize).min(size_of::<libc::sockaddr_storage>()))?;
        let (broker, socket, address) =
            (self.clone(), caller.copy_of(socket)?, parse(&bytes).ok_or(Errno::EAFNOSUPPORT)?);
        let denial = match address {
            Address::Path(path) => {
                let found = caller.target_at(libc::AT_FDCWD, path)?.find(true)?;
                if !found.is(libc::S_IFSOCK) {
                    return Err(Errno::ECONNREFUSED);
                }
                if self.policy.allows_socket(&found.path) || self.is_own_socket(&found.path) {
                    let link = [&bytes[..size_of::<u16>()], link_to(&found.descriptor).as_os_str().as_bytes()].concat();
                    return Ok(Reply::Later(Box::new(move || {
                        Reply::Done(connect(&socket, &link).map(|()| drop(found)))
                    })));
                }
                Denial::Socket(found.path)
            }
            Address::Abstract(name) if !servers::are_own(&servers::named(&[b"\0", &name[..]].concat())?, None) => {
                Denial::Socket(format!("@{}", String::from_utf8_lossy(&name)).into())
            }
            address => {
                return Ok(Reply::Later(Box::new(move || {
                    let allowed =
                        if let Address::Internet(address) = address { broker.require_listed(address) } else { Ok(()) };
                    Reply::Done(allowed.and_then(|()| connect(&socket, &bytes)))
                })));
            }
        };
        self.denials.add(denial);
        Err(Errno::EACCES)
    }

    pub(super) fn is_own_socket(&self, path: &std::path::Path) -> bool {
        self.policy.socket_folders.iter().any(|folder| path.parent() == Some(folder))
            && servers::named(path.as_os_str().as_bytes()).is_ok_and(|inodes| servers::are_own(&inodes, None))
    }

    fn require_listed(&self, address: SocketAddr) -> nix::Result<()> {
        let Some(entries) = &self.policy.hosts else { return Ok(()) };
        let (host, port) = (address.ip(), address.port());
        let is_this_machine = host.is_loopback() || host.is_unspecified();
        let resolves_to_it = |(name, own): (String, Option<u16>)| {
            (name == "localhost" || !is_this_machine)
                && own.is_none_or(|own| own == port)
                && (name, port).to_socket_addrs().is_ok_and(|mut all| all.any(|other| other.ip() == host))
        };
        if hosts::is_listed(entries, &host.to_string(), port)
            || (is_this_machine && servers::are_own(&servers::on_port(port)?, Some(&self.policy.checkout)))
            || entries.iter().filter_map(|entry| hosts::split(entry)).any(resolves_to_it)
        {
            return Ok(());
        }
        self.denials.add(Denial::Host(address.to_string()));
        Err(Errno::EACCES)
    }
}
