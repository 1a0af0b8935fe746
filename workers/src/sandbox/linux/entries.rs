//! The broker's part in making, removing, renaming and linking the entries of folders.

use std::path::PathBuf;

use nix::{
    errno::Errno,
    fcntl::{AT_FDCWD, AtFlags, OFlag, RenameFlags, openat, renameat2},
    libc,
    sys::stat::{FileStat, Mode, SFlag, fstat, mkdirat, mknodat},
    unistd::{UnlinkatFlags, linkat, read, symlinkat, unlinkat, write},
};

use super::{
    broker::{Broker, Reply},
    caller::{Caller, Entry, Target, link_to},
};
use crate::sandbox::{Access, policy::Permit};

pub(super) enum NewEntry {
    /// With its mode.
    Folder(u64),
    Node(u64),
    Link(PathBuf),
}

fn is_a_file(stat: &FileStat) -> bool {
    stat.st_mode & libc::S_IFMT == libc::S_IFREG
}

/// Puts a copy of the file in the ref's place, since the caller may still have the file itself open.
fn replace_ref(from: &Entry, to: &Entry) -> nix::Result<()> {
    let (lock, folder) = (
        openat(&from.folder.descriptor, from.name.as_os_str(), OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty())?,
        &to.folder.descriptor,
    );
    let mut text = [0; 80];
    let length = read(&lock, &mut text)?;
    let id = text[..length]
        .strip_suffix(b"\n")
        .filter(|id| [40, 64].contains(&id.len()) && id.iter().all(u8::is_ascii_hexdigit));
    id.ok_or(Errno::EACCES)?;
    // Git overlooks a name that ends in `.lock`.
    let fresh = format!("nightcrew-{}.lock", uuid::Uuid::new_v4().simple());
    let copy = openat(
        folder,
        fresh.as_str(),
        OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_WRONLY | OFlag::O_CLOEXEC,
        Mode::from_bits_truncate(fstat(&lock)?.st_mode & 0o666),
    )?;
    let written =
        write(&copy, &text[..length]).and_then(|written| if written == length { Ok(()) } else { Err(Errno::ENOSPC) });
    let replaced =
        written.and_then(|()| renameat2(folder, fresh.as_str(), folder, to.name.as_os_str(), RenameFlags::empty()));
    match replaced {
        Ok(()) => unlinkat(&from.folder.descriptor, from.name.as_os_str(), UnlinkatFlags::NoRemoveDir),
        Err(error) => unlinkat(folder, fresh.as_str(), UnlinkatFlags::NoRemoveDir).and(Err(error)),
    }
}

impl Broker {
    fn is_left_to_landlock(&self, entry: &Entry) -> bool {
        self.covered.gives(&entry.folder.path, Access::Write)
    }

    fn refuse(&self, entry: &Entry) -> nix::Result<Reply> {
        Ok(self.refuse_write(&entry.path, &entry.folder.path))
    }

    fn note_made(&self, entry: &Entry, permit: Permit, result: nix::Result<()>) -> nix::Result<Reply> {
        if result.is_ok() && matches!(permit, Permit::Create | Permit::Folder) {
            self.made().insert(entry.path.clone());
        }
        Ok(Reply::Done(result))
    }

    pub(super) fn create(
        &self,
        caller: Caller,
        target: nix::Result<Target>,
        new: nix::Result<NewEntry>,
    ) -> nix::Result<Reply> {
        let entry = target?.entry()?;
        if self.is_left_to_landlock(&entry) {
            return Ok(Reply::Continue);
        }
        let (folder, name, permit) = (&entry.folder.descriptor, entry.name.as_os_str(), self.permit(&entry.path));
        let made = match (new?, permit) {
            _ if entry.existing().is_some() => Err(Errno::EEXIST),
            (NewEntry::Folder(_), Permit::Nothing | Permit::Add | Permit::Ref) => {
                return Ok(self.refuse_write(&entry.path, &entry.path));
            }
            (NewEntry::Folder(mode), _) => mkdirat(folder, name, caller.masked(mode)?),
            (NewEntry::Link(target), Permit::Free) => symlinkat(&target, folder, name),
            (NewEntry::Node(mode), Permit::Free)
                if ![libc::S_IFCHR, libc::S_IFBLK].contains(&(mode as u32 & libc::S_IFMT)) =>
            {
                mknodat(folder, name, SFlag::from_bits_truncate(mode as u32), caller.masked(mode)?, 0)
            }
            _ => return self.refuse(&entry),
        };
        self.note_made(&entry, permit, made)
    }

    pub(super) fn remove(&self, target: nix::Result<Target>, is_a_folder: bool) -> nix::Result<Reply> {
        let entry = target?.entry()?;
        if self.is_left_to_landlock(&entry) || entry.existing().is_none() {
            return Ok(Reply::Continue);
        }
        match self.permit(&entry.path) {
            Permit::Plain | Permit::Free | Permit::Ref => {}
            _ if self.is_own_socket(&entry.path) => {}
            // Git tries to remove the folders above a ref, and goes on if it cannot.
            Permit::Folder if is_a_folder => return Ok(Reply::Done(Err(Errno::EACCES))),
            _ => return self.refuse(&entry),
        }
        let flag = if is_a_folder { UnlinkatFlags::RemoveDir } else { UnlinkatFlags::NoRemoveDir };
        Ok(Reply::Done(
            unlinkat(&entry.folder.descriptor, entry.name.as_os_str(), flag)
                .map(|()| _ = self.made().remove(&entry.path)),
        ))
    }

    pub(super) fn rename(&self, from: nix::Result<Target>, to: nix::Result<Target>, flags: u32) -> nix::Result<Reply> {
        let (from, to, mut flags) = (from?.entry()?, to?.entry()?, RenameFlags::from_bits(flags).ok_or(Errno::EINVAL)?);
        let moved = from.existing().ok_or(Errno::ENOENT)?;
        if self.is_left_to_landlock(&from) && self.is_left_to_landlock(&to) {
            return Ok(Reply::Continue);
        }
        let (source, permit) = (self.permit(&from.path), self.permit(&to.path));
        if !matches!(source, Permit::Plain | Permit::Free) {
            return self.refuse(&from);
        }
        // What is free could be swapped for a link before the rename, so it reaches other places only by a copy.
        let is_plain_move = (flags - RenameFlags::RENAME_NOREPLACE).is_empty() && is_a_file(&moved);
        match (source, permit) {
            (Permit::Free, Permit::Free) => {}
            (_, Permit::Nothing | Permit::Folder) => return self.refuse(&to),
            (Permit::Plain, Permit::Ref) if is_plain_move => return Ok(Reply::Done(replace_ref(&from, &to))),
            (Permit::Plain, Permit::Add | Permit::Create) if is_plain_move => flags |= RenameFlags::RENAME_NOREPLACE,
            (Permit::Plain, _) if is_plain_move => {}
            _ => return Ok(Reply::Done(Err(Errno::EXDEV))),
        }
        let renamed = match renameat2(
            &from.folder.descriptor,
            from.name.as_os_str(),
            &to.folder.descriptor,
            to.name.as_os_str(),
            flags,
        ) {
            // Such a file is named by its content, so the one that is there will do.
            Err(Errno::EEXIST) if permit == Permit::Add => {
                unlinkat(&from.folder.descriptor, from.name.as_os_str(), UnlinkatFlags::NoRemoveDir)
            }
            renamed => renamed,
        };
        self.note_made(&to, permit, renamed.map(|()| _ = self.made().remove(&from.path)))
    }

    /// A file that may not be changed gets no second name, through which it could be.
    pub(super) fn link(&self, from: nix::Result<Target>, to: nix::Result<Target>, follows: bool) -> nix::Result<Reply> {
        let (from, to) = (from?.find(follows)?, to?.entry()?);
        let permit = self.permit(&to.path);
        match (self.permit(&from.path), permit) {
            (_, Permit::Nothing | Permit::Folder | Permit::Ref) => return self.refuse(&to),
            (Permit::Free, Permit::Free) => {}
            (Permit::Plain, _) if is_a_file(&from.stat) => {}
            // Programs copy a file that they cannot link for this reason.
            _ => return Ok(Reply::Done(Err(Errno::EXDEV))),
        }
        let linked = linkat(
            AT_FDCWD,
            &link_to(&from.descriptor),
            &to.folder.descriptor,
            to.name.as_os_str(),
            AtFlags::AT_SYMLINK_FOLLOW,
        );
        self.note_made(&to, permit, linked)
    }

    pub(super) fn truncate(&self, target: nix::Result<Target>, length: i64) -> nix::Result<Reply> {
        let file = target?.find(true)?;
        Ok(match self.permit(&file.path) {
            Permit::Plain | Permit::Free => Reply::Done(nix::unistd::truncate(&link_to(&file.descriptor), length)),
            _ => self.refuse_write(&file.path, &file.path),
        })
    }
}
