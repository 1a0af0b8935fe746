//! Copies the untracked files that `.worktreeinclude` names into a checkout. Paths in them that point into the owner's
//! checkout are rewritten to point into the new one.

use std::{collections::BTreeSet, fs, io, os::unix::fs::symlink, path::Path};

use super::{Checkout, redirect::Redirect};
use crate::git::{Git, GitError, INCLUDE_FILE, Result};

/// A larger file is no script or config file, so it is copied without looking for paths in it.
const LARGEST_TEXT: u64 = 1 << 20;
/// The kernel truncates a `#!` line that is longer than this.
const LONGEST_INTERPRETER_LINE: usize = 127;

impl Checkout {
    /// `git` runs in the owner's checkout. Unless `overwrites` is set, a file that exists here already is left alone.
    pub(super) async fn copy_included(&self, git: &Git, patterns: &Path, overwrites: bool) -> Result<()> {
        let mut files = git.untracked_matching(patterns).await?;
        let Some(source) = self.owners.first().cloned().filter(|_| !files.is_empty()) else { return Ok(()) };
        let tracked: BTreeSet<String> = git.tracked_in(&self.path).await?.into_iter().collect();
        files.retain(|file| !tracked.contains(file));
        let copied = self.off_thread(move |checkout| {
            files.retain(|file| overwrites || checkout.path.join(file).symlink_metadata().is_err());
            files.retain(|file| can_be_copied(&source.join(file), &checkout.path.join(file), &checkout.path));
            files.iter().try_for_each(|file| copy(&source.join(file), &checkout.path.join(file)))?;
            // Made after copying, because whether a path is rewritten can depend on whether the lane has it.
            let mut redirect = Redirect::new(checkout);
            // Only hand-written files name the owner's checkout through a symbolic link, since tools write resolved
            // paths. Such files lie near the top of the checkout.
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

/// Refuses to write through a symbolic link, and skips folders, which is how git lists a nested repository.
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

/// Reads a small text file. Returns `None` for a symbolic link, a large file or a binary one.
pub(super) fn small_text(file: &Path) -> Option<String> {
    file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_TEXT)?;
    fs::read_to_string(file).ok().filter(|text| !text.contains('\0'))
}

/// Writes `text` to `file`, with the permissions of `original`.
pub(super) fn write_like(original: &Path, file: &Path, text: &str) -> io::Result<()> {
    let permissions = original.metadata()?.permissions();
    if file.exists() {
        fs::remove_file(file)?;
    }
    fs::write(file, with_usable_interpreter(text))?;
    fs::set_permissions(file, permissions)
}

/// A `#!` line cannot hold a long path, or one with a space. Such a Python script is started through a shell instead,
/// by a line that Python reads as a string without effect.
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
