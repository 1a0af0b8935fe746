//! Copying the files that `.worktreeinclude` names. Paths in them that lead back to where they came from are redirected.

use std::{collections::BTreeSet, fs, io, os::unix::fs::symlink, path::Path};

use super::{Checkout, redirect::Redirect};
use crate::git::{Git, GitError, INCLUDE_FILE, Result};

/// Scripts and config files are smaller. A larger file is copied unread.
const LARGEST_TEXT: u64 = 1 << 20;
/// The kernel cuts a longer first line of a script.
const LONGEST_INTERPRETER_LINE: usize = 127;

impl Checkout {
    /// `git` is in the owner's checkout. Unless `overwrites`, a file that is here already stays as it is.
    pub(super) async fn copy_included(&self, git: &Git, patterns: &Path, overwrites: bool) -> Result<()> {
        let mut files = git.untracked_matching(patterns).await?;
        let Some(source) = self.owners.first().cloned().filter(|_| !files.is_empty()) else { return Ok(()) };
        let tracked: BTreeSet<String> = git.tracked_in(&self.path).await?.into_iter().collect();
        files.retain(|file| !tracked.contains(file));
        let copied = self.off_thread(move |checkout| {
            files.retain(|file| overwrites || checkout.path.join(file).symlink_metadata().is_err());
            files.retain(|file| can_be_copied(&source.join(file), &checkout.path.join(file), &checkout.path));
            files.iter().try_for_each(|file| copy(&source.join(file), &checkout.path.join(file)))?;
            // Only now is it known which paths the lane has.
            let mut redirect = Redirect::new(checkout);
            // Files that people write lie near the top. Tools resolve links before they write a path.
            let written = files.iter().filter(|file| file.matches('/').count() < 2);
            written
                .filter_map(|file| small_text(&checkout.path.join(file)))
                .for_each(|text| redirect.learn_links(&text));
            files.iter().try_for_each(|file| redirect_file(&checkout.path.join(file), &redirect))?;
            Ok(BTreeSet::from_iter(files))
        });
        let copied = copied.await?;
        let mut exposed = git.untracked_in(&self.path).await?;
        exposed.retain(|file| copied.contains(file));
        let first_exposed = exposed.first().cloned();
        self.off_thread(move |checkout| exposed.iter().try_for_each(|file| fs::remove_file(checkout.path.join(file))))
            .await?;
        first_exposed.map_or(Ok(()), |file| {
            Err(GitError(format!(
                "{INCLUDE_FILE} names {file}, which git does not ignore, so a Worker would commit it. \
                 Add it to .git/info/exclude, or to a committed .gitignore."
            )))
        })
    }
}

/// Nothing is written through a link. Git lists a repository inside the checkout as one folder.
fn can_be_copied(from: &Path, to: &Path, root: &Path) -> bool {
    from.symlink_metadata().is_ok_and(|found| !found.is_dir())
        && !to.ancestors().skip(1).take_while(|folder| *folder != root).any(Path::is_symlink)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    if to.symlink_metadata().is_ok() {
        fs::remove_file(to)?;
    }
    if from.is_symlink() { symlink(fs::read_link(from)?, to) } else { fs::copy(from, to).map(drop) }
}

fn redirect_file(file: &Path, redirect: &Redirect) -> io::Result<()> {
    if let Some(target) = fs::read_link(file).ok().and_then(|target| redirect.path(&target)) {
        fs::remove_file(file)?;
        return symlink(target, file);
    }
    small_text(file).and_then(|text| redirect.text(&text)).map_or(Ok(()), |text| write_like(file, file, &text))
}

/// `None` for a link, and for a file that is large or is no text.
pub(super) fn small_text(file: &Path) -> Option<String> {
    file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_TEXT)?;
    fs::read_to_string(file).ok().filter(|text| !text.contains('\0'))
}

/// Writes a redirected text, with the permissions of the file that it came from.
pub(super) fn write_like(original: &Path, file: &Path, text: &str) -> io::Result<()> {
    let permissions = original.metadata()?.permissions();
    if file.exists() {
        fs::remove_file(file)?;
    }
    fs::write(file, with_usable_interpreter(text))?;
    fs::set_permissions(file, permissions)
}

/// The first line of a Python script cannot hold a long path, or one with a space. A shell can, and Python reads the
/// shell's line as a string that does nothing.
fn with_usable_interpreter(script: &str) -> String {
    let (first, rest) = script.split_once('\n').unwrap_or((script, ""));
    match first
        .strip_prefix("#!")
        .filter(|path| path.contains("/bin/python") && Path::new(path).parent().is_some_and(Path::is_dir))
    {
        Some(python) if python.contains(' ') || first.len() > LONGEST_INTERPRETER_LINE => {
            format!("#!/bin/sh\n'''exec' '{}' \"$0\" \"$@\"\n' '''\n{rest}", python.replace('\'', r"'\''"))
        }
        _ => script.to_owned(),
    }
}
