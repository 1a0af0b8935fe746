//! The policy as Landlock's rules. Landlock only allows, so a folder that holds something with less access gets no rule.
//! Each of its other entries gets one, and the broker deals with the folder itself and with entries that come later.

use std::{
    collections::HashMap,
    fs, io,
    os::{
        fd::OwnedFd,
        unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
};
use nix::libc;

use crate::sandbox::{Access, Policy};

/// Before this version, of Linux 6.2, any file can be truncated.
const OLDEST: i64 = 3;
const SCOPES_SIGNALS: i64 = 6;
/// Rights that the kernel does not know are left out.
const NEWEST: ABI = ABI::V9;

/// The limits that this kernel does not enforce, each with the reason. An error is the reason why it enforces none.
pub(in crate::sandbox) fn gaps() -> Result<Vec<(&'static str, &'static str)>, String> {
    // SAFETY: with this flag the call only returns the version, and reads no memory.
    gaps_of(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, 1) })
}

fn gaps_of(version: i64) -> Result<Vec<(&'static str, &'static str)>, String> {
    match version {
        ..=0 => Err("Landlock is not available: the kernel lacks it, it is not in the boot option lsm, or a container blocks it".into()),
        1..OLDEST => Err("this kernel's Landlock cannot keep files from being truncated, which takes Linux 6.2".into()),
        OLDEST..SCOPES_SIGNALS => Ok(vec![("signals", "that takes Linux 6.12")]),
        SCOPES_SIGNALS.. => Ok(Vec::new()),
    }
}

/// The paths that have a rule, each with its file's device and inode.
#[derive(Default)]
pub(super) struct Covered(HashMap<(PathBuf, bool), (u64, u64)>);

impl Covered {
    /// Whether Landlock gives `path` that access. A rule stays with its file, so one that was replaced has none.
    pub fn gives(&self, path: &Path, access: Access) -> bool {
        path.ancestors().any(|above| {
            let known = self.0.get(&(above.to_owned(), access == Access::Write));
            known.is_some_and(|known| above.symlink_metadata().is_ok_and(|found| (found.dev(), found.ino()) == *known))
        })
    }
}

struct Builder<'a> {
    policy: &'a Policy,
    ruleset: RulesetCreated,
    covered: Covered,
}

pub(super) fn build(policy: &Policy) -> io::Result<(OwnedFd, Covered)> {
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))
        .and_then(|own| own.scope(Scope::from_all(NEWEST))?.create());
    let mut builder = Builder { policy, ruleset: ruleset.map_err(io::Error::other)?, covered: Covered::default() };
    builder.grant(Path::new("/"), Access::Read)?;
    for (path, own) in policy.rules.iter().filter(|(path, own)| **own > Access::Hidden && path.exists()) {
        for access in [Access::Read, Access::Write].into_iter().filter(|access| access <= own) {
            if !builder.covered.gives(path, access) {
                builder.grant(path, access)?;
            }
        }
    }
    for folder in policy.socket_folders.iter().filter_map(|folder| fs::File::open(folder).ok()) {
        builder.add(folder, AccessFs::MakeSock.into())?;
    }
    let ruleset =
        Option::<OwnedFd>::from(builder.ruleset).ok_or_else(|| io::Error::other("Landlock has made no ruleset"))?;
    Ok((ruleset, builder.covered))
}

/// Most entries of a folder such as `/etc` cannot, and opening each would slow a launch.
fn can_have_a_rule(entry: &fs::DirEntry) -> bool {
    let is_a_program = || entry.metadata().is_ok_and(|found| found.mode() & 0o111 != 0);
    entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_char_device() || (kind.is_file() && is_a_program()))
}

impl Builder<'_> {
    fn grant(&mut self, path: &Path, access: Access) -> io::Result<()> {
        if self.policy.access(path) < access {
            return Ok(());
        }
        let opened = fs::File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path);
        let Ok((found, file)) = opened.and_then(|file| Ok((file.metadata()?, file))) else { return Ok(()) };
        if found.is_dir() && self.policy.has_less_below(path, access) {
            if access == Access::Write {
                // The broker cannot bind a socket in a caller's place.
                self.add(file, AccessFs::MakeSock.into())?;
            }
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            return entries.filter(can_have_a_rule).try_for_each(|entry| self.grant(&entry.path(), access));
        }
        let rights = match access {
            Access::Write => {
                AccessFs::from_all(NEWEST) & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix)
            }
            _ => AccessFs::from_read(NEWEST),
        };
        // The broker opens plain files, but a program can be executed only by a rule.
        let is_a_program = found.is_file() && found.mode() & 0o111 != 0 && access == Access::Read;
        let rights = match () {
            () if found.is_dir() => rights,
            () if is_a_program || found.file_type().is_char_device() => rights & AccessFs::from_file(NEWEST),
            () => return Ok(()),
        };
        self.covered.0.insert((path.to_owned(), access == Access::Write), (found.dev(), found.ino()));
        self.add(file, rights)
    }

    fn add(&mut self, file: fs::File, rights: BitFlags<AccessFs>) -> io::Result<()> {
        (&mut self.ruleset).add_rule(PathBeneath::new(file, rights)).map(drop).map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_kernel_lacks_signals_and_a_much_older_one_enforces_nothing() {
        assert!([-1, 1, 2].into_iter().all(|version| gaps_of(version).is_err()));
        assert_eq!(
            [4, 6].map(|version| gaps_of(version).unwrap()),
            [vec![("signals", "that takes Linux 6.12")], vec![]]
        );
    }
}
