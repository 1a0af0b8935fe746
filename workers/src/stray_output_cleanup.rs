//! Cleans up folders under the lane root that are not git worktrees. Only build output is deleted, and no symbolic link
//! is followed.

use std::{
    fs,
    path::{Path, PathBuf},
};

pub use crate::folders::children;
use crate::folders::{is_folder, repositories_in, size};

/// Folder names that mean build output at any depth.
const OUTPUT: [&str; 8] =
    ["node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle", ".next", ".turbo"];
/// The file by which a tool marks a folder as a cache: <https://bford.info/cachedir/>.
const CACHE_TAG: (&str, &[u8]) = ("CACHEDIR.TAG", b"Signature: 8a477f597d28d172789f06886806bc55");

#[derive(Clone, Debug)]
pub struct Stray {
    pub path: PathBuf,
    pub bytes: u64,
    /// Why it was kept, if it was.
    pub kept: Option<String>,
}

fn is_output(path: &Path, depth: usize) -> bool {
    let tag = path.join(CACHE_TAG.0);
    let is_tagged = || {
        tag.symlink_metadata().is_ok_and(|found| found.is_file())
            && fs::read(&tag).is_ok_and(|text| text.starts_with(CACHE_TAG.1))
    };
    // `target` counts only at the top. Deeper down, it is as likely to be source.
    let is_named = OUTPUT.iter().any(|name| path.ends_with(name)) || (depth == 1 && path.ends_with("target"));
    depth > 0
        && is_folder(path)
        && (is_named || is_tagged())
        && repositories_in(path).is_ok_and(|found| found.is_empty())
}

/// Adds the build output below `path` to `output`, and returns whether there is anything else.
fn gather(path: &Path, depth: usize, output: &mut Vec<PathBuf>) -> bool {
    if is_output(path, depth) {
        output.push(path.to_owned());
        return false;
    }
    match children(path) {
        Ok(children) if is_folder(path) && !children.iter().any(|child| child.ends_with(".git")) => {
            children.iter().filter(|child| gather(child, depth + 1, output)).count() > 0
        }
        _ => true,
    }
}

/// Divides an orphaned folder into build output, which is deleted if `removes` is set, and the rest, which is always
/// kept.
pub fn sweep(path: &Path, removes: bool) -> Vec<Stray> {
    let mut output = Vec::new();
    let (has_more, whole) = (gather(path, 0, &mut output), size(path));
    let remove = |path: PathBuf| {
        let bytes = size(&path);
        let failure = if removes { fs::remove_dir_all(&path).err() } else { None };
        Stray { path, bytes, kept: failure.map(|error| format!("it cannot be deleted: {error}")) }
    };
    if !has_more {
        return vec![remove(path.to_owned())];
    }
    let mut strays: Vec<Stray> = output.into_iter().map(remove).collect();
    let why = if path.is_symlink() { "it is a link" } else { "what it holds may be source" };
    let bytes = whole.saturating_sub(strays.iter().map(|stray| stray.bytes).sum());
    strays.push(Stray { path: path.to_owned(), bytes, kept: Some(why.into()) });
    strays
}
