//! Finds the git folders of a linked worktree, such as a lane, from its files alone.

use std::{
    fs,
    path::{Path, PathBuf},
};

pub struct LinkedWorktree {
    /// The folder with this worktree's own index and HEAD.
    pub own: PathBuf,
    /// The repository's git folder, which all of its worktrees share.
    pub shared: PathBuf,
}

impl LinkedWorktree {
    /// Returns `None` for a main checkout.
    pub fn at(checkout: &Path) -> Option<Self> {
        let own = pointer(&checkout.join(".git"), "gitdir: ")?;
        Some(Self { shared: pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone()), own })
    }
}

fn pointer(file: &Path, label: &str) -> Option<PathBuf> {
    let target = fs::read_to_string(file).ok()?;
    file.parent()?.join(target.strip_prefix(label)?.trim_end_matches('\n')).canonicalize().ok()
}

/// The folder by which agent programs know a repository: its main checkout, or the repository itself if it is bare.
pub fn main_checkout(checkout: &Path) -> PathBuf {
    match LinkedWorktree::at(checkout).filter(|worktree| worktree.own != worktree.shared) {
        Some(LinkedWorktree { shared, .. }) if shared.ends_with(".git") => shared.parent().unwrap_or(&shared).into(),
        Some(LinkedWorktree { shared, .. }) => shared,
        None => checkout.into(),
    }
}
