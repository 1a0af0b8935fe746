//! Keeps a copy of the nightcrew binary in the state folder.
//!
//! Holders, gates, hooks and agents run that copy, so they keep working if the installed binary is removed or replaced.

use std::{
    fs::{self, File},
    io::{self, Seek},
    os::unix::fs::{FileExt, MetadataExt, symlink},
    path::{Path, PathBuf},
};

use crate::home::{Home, private_folder};

pub struct Program {
    home: Home,
    path: PathBuf,
    /// The open binary, which stays readable even after it is deleted.
    file: File,
}

impl Program {
    /// Copies this process's binary into the state folder.
    pub fn install(home: &Home) -> io::Result<Self> {
        let path = crate::platform::this_program()?;
        let program = Self { home: home.clone(), file: File::open(&path)?, path };
        // A daemon that was restarted after a crash runs from the copy already.
        if program.path != home.program() {
            if !program.equals(&home.program()).unwrap_or(false) {
                replace(&home.program(), |fresh| program.copy_to(fresh))?;
            }
            if origin(home).as_ref() != Some(&program.path) {
                replace(&home.program_origin(), |fresh| symlink(&program.path, fresh))?;
            }
        }
        program.link().map(|()| program)
    }

    /// Restores the copy if someone has deleted it, and keeps the link pointing at a binary that exists.
    pub fn repair(&self) {
        // A missing lock file means that the state folder is being removed, so it must not be created again.
        if !self.home.lock().exists() {
            return;
        }
        let copied = if self.home.program().exists() {
            Ok(())
        } else {
            replace(&self.home.program(), |fresh| self.copy_to(fresh))
        };
        if let Err(error) = copied.and_then(|()| self.link()) {
            tracing::warn!(%error, "the daemon's binary cannot be put back");
        }
    }

    fn link(&self) -> io::Result<()> {
        let target = origin(&self.home).filter(|path| path.exists()).unwrap_or_else(|| self.home.program());
        match fs::read_link(self.home.program_link()) {
            Ok(present) if present == target => Ok(()),
            _ => replace(&self.home.program_link(), |fresh| symlink(target, fresh)),
        }
    }

    /// A copy that is replaced takes up room for as long as a holder runs from it, so an equal one is kept.
    fn equals(&self, copy: &Path) -> io::Result<bool> {
        const BLOCK: u64 = 1 << 18;
        let (own, found) = (self.file.metadata()?, copy.symlink_metadata()?);
        if (own.dev(), own.ino()) == (found.dev(), found.ino()) {
            return Ok(true);
        }
        if (own.len(), own.mode()) != (found.len(), found.mode()) {
            return Ok(false);
        }
        let copy = File::open(copy)?;
        for start in (0..own.len()).step_by(BLOCK as usize) {
            let read = |file: &File| {
                let mut block = vec![0; BLOCK.min(own.len() - start) as usize];
                file.read_exact_at(&mut block, start).map(|()| block)
            };
            if read(&self.file)? != read(&copy)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Tries a hard link, which takes no space, and then a copy. On a full disk it falls back to a symbolic link, since
    /// the daemon has to start there too.
    fn copy_to(&self, path: &Path) -> io::Result<()> {
        fs::hard_link(&self.path, path).or_else(|_| self.write_to(path)).or_else(|_| {
            let _ = fs::remove_file(path);
            symlink(&self.path, path)
        })
    }

    fn write_to(&self, path: &Path) -> io::Result<()> {
        let (mut source, mut copy) = (&self.file, File::create(path)?);
        source.rewind()?;
        io::copy(&mut source, &mut copy)?;
        copy.set_permissions(source.metadata()?.permissions())
    }
}

/// Replaces `path` atomically with the file that `make` writes.
fn replace(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    path.parent().map_or(Ok(()), private_folder)?;
    let fresh = path.with_file_name(uuid::Uuid::new_v4().to_string());
    let replaced = make(&fresh).and_then(|()| fs::rename(&fresh, path));
    // If both names are hard links to one file, the rename does nothing and leaves both.
    let _ = fs::remove_file(fresh);
    replaced
}

fn origin(home: &Home) -> Option<PathBuf> {
    fs::read_link(home.program_origin()).ok()
}

/// The path at which the binary was installed, if it is missing from there.
pub fn missing(home: &Home) -> Option<PathBuf> {
    origin(home).filter(|path| !path.exists())
}
