//! The broker's part in changing a file's permissions, owner, times and attributes, none of which Landlock judges.

use nix::{
    errno::Errno,
    fcntl::AT_FDCWD,
    libc,
    sys::stat::{FchmodatFlags, Mode, fchmodat},
};

use super::{
    broker::{Broker, Reply},
    caller::{Target, link_to},
    servers,
};
use crate::sandbox::{Access, policy::Permit};

impl Broker {
    /// The broker sets a `mode` itself. Any other change goes on after the check, so a caller that swaps the path at that
    /// moment can make it to another file.
    pub(super) fn change_metadata(
        &self,
        target: nix::Result<Target>,
        follows: bool,
        mode: Option<u64>,
    ) -> nix::Result<Reply> {
        let file = target?.find(follows)?;
        let has_no_name = file.stat.st_nlink == 0 || file.path.is_relative();
        let is_allowed = match self.permit(&file.path) {
            _ if file.is(libc::S_IFCHR) => {
                servers::is_own_terminal(&file.path)
                    || (mode.is_none() && self.policy.access(&file.path) == Access::Write)
            }
            Permit::Plain | Permit::Free => true,
            _ if file.is(libc::S_IFSOCK) => self.is_own_socket(&file.path),
            // Git only touches an object that it has already, and writes it anew if it cannot.
            Permit::Add => return Err(Errno::EACCES),
            _ => has_no_name || self.policy.access(&file.path) == Access::Write || self.made().contains(&file.path),
        };
        Ok(match mode {
            // Programs make sure of a folder's mode by setting it.
            Some(mode) if mode as u32 & 0o7777 == file.stat.st_mode & 0o7777 && file.is(libc::S_IFDIR) => {
                Reply::Done(Ok(()))
            }
            _ if !is_allowed => self.refuse_write(&file.path, &file.path),
            None => Reply::Continue,
            Some(_) if file.is(libc::S_IFLNK) => Reply::Done(Err(Errno::EOPNOTSUPP)),
            Some(mode) => {
                let mode = Mode::from_bits_truncate(mode as u32);
                Reply::Done(fchmodat(AT_FDCWD, &link_to(&file.descriptor), mode, FchmodatFlags::FollowSymlink))
            }
        })
    }
}
