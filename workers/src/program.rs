//! The binary that holders, gates, hooks and agents run.
//!
//! The state folder has a copy of its own, so that they go on working if the installed one is removed or replaced.

use std::{
    fs::{self, File},
    io::{self, Seek},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use crate::home::{Home, private_folder};

pub struct Program {
    home: Home,
    path: PathBuf,
    /// Stays readable when every name of it is gone.
    file: File,
}

impl Program {
    /// Gives the state folder the binary of this process.
    pub fn install(home: &Home) -> io::Result<Self> {
        let path = std::env::current_exe()?;
        let program = Self { home: home.clone(), file: File::open(&path)?, path };
        // A daemon that is revived after a crash is the copy.
        if program.path != home.program() {
            replace(&home.program(), |fresh| program.copy_to(fresh))?;
            if origin(home).as_ref() != Some(&program.path) {
                replace(&home.program_origin(), |fresh| symlink(&program.path, fresh))?;
            }
        }
        program.link().map(|()| program)
    }

    /// Puts the copy back if someone has deleted it, and keeps the link leading to a binary.
    pub fn keep(&self) {
        // Without its lock the state folder is being removed, and must not be made again.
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

    /// A hard link costs no room. A symbolic link is for a disk that has none, since the daemon has to start there too.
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

/// Has `make` write a new file, which then takes the place of `path` in one step.
fn replace(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    path.parent().map_or(Ok(()), private_folder)?;
    let fresh = path.with_file_name(uuid::Uuid::new_v4().to_string());
    let replaced = make(&fresh).and_then(|()| fs::rename(&fresh, path));
    // Renaming does nothing where both names are links to one file.
    let _ = fs::remove_file(fresh);
    replaced
}

fn origin(home: &Home) -> Option<PathBuf> {
    fs::read_link(home.program_origin()).ok()
}

/// Where the daemon's binary was installed, if it is no longer there.
pub fn missing(home: &Home) -> Option<PathBuf> {
    origin(home).filter(|path| !path.exists())
}
