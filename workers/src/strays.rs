//! Folders under the lane root that are no worktree. Nothing here follows a link.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// Names that only tools use, at any depth.
const OUTPUT: [&str; 8] =
    ["node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle", ".next", ".turbo"];
/// How a tool marks a folder that it can make again: <https://bford.info/cachedir/>.
const CACHE_TAG: (&str, &[u8]) = ("CACHEDIR.TAG", b"Signature: 8a477f597d28d172789f06886806bc55");

#[derive(Clone, Debug)]
pub struct Stray {
    pub path: PathBuf,
    pub bytes: u64,
    /// Why it stays, if it does.
    pub kept: Option<String>,
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// What is in a folder. Anything else, a link too, has nothing in it.
pub fn children(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !is_folder(path) {
        return Ok(Vec::new());
    }
    let mut found = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    found.sort();
    Ok(found)
}

/// Bytes in the files below `path`. What cannot be read counts as nothing.
pub(crate) fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => children(path).unwrap_or_default().iter().map(|child| size(child)).sum(),
        found => found.map_or(0, |found| found.len()),
    }
}

pub(crate) fn is_bare_repository(path: &Path) -> bool {
    is_folder(path) && is_folder(&path.join("objects")) && is_folder(&path.join("refs")) && path.join("HEAD").is_file()
}

pub(crate) fn repositories_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    if is_bare_repository(path) {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for child in children(path)? {
        // Some tools leave an empty .git in their cache, to keep git out.
        match child.ends_with(".git") {
            true => found.extend((size(&child) > 0).then(|| path.to_owned())),
            false => found.extend(repositories_in(&child)?),
        }
    }
    Ok(found)
}

fn is_output(path: &Path, depth: usize) -> bool {
    let tag = path.join(CACHE_TAG.0);
    let is_tagged = || {
        tag.symlink_metadata().is_ok_and(|found| found.is_file())
            && fs::read(&tag).is_ok_and(|text| text.starts_with(CACHE_TAG.1))
    };
    // Deeper down, a folder called target is as likely to be source.
    let is_named = OUTPUT.iter().any(|name| path.ends_with(name)) || (depth == 1 && path.ends_with("target"));
    depth > 0
        && is_folder(path)
        && (is_named || is_tagged())
        && repositories_in(path).is_ok_and(|found| found.is_empty())
}

/// Adds the build output below `path`, and says whether there is anything else.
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

/// Sorts a stray folder into build output, which goes if `removes`, and the rest, which always stays.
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
