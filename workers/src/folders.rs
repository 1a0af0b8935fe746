//! Listing and measuring folders, and finding the git repositories in them. Nothing here follows a symbolic link.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

pub(crate) fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// The sorted entries of a folder. A file, a symbolic link or a missing path has none.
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
