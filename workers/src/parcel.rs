//! Parcels: tar files in which what git does not carry goes to another machine.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    path::{Component, Path},
};

use sha2::{Digest, Sha256};

/// Whether a path from another machine stays inside the folder that it is joined to, and out of git's files.
pub fn stays_inside(path: &str) -> bool {
    !path.is_empty()
        && Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
}

/// Packs those of the files and folders below `root` that exist. Links stay links.
pub fn pack(root: &Path, paths: &[String], parcel: &Path) -> io::Result<()> {
    let mut builder = tar::Builder::new(BufWriter::new(File::create(parcel)?));
    builder.follow_symlinks(false);
    for path in paths.iter().filter(|path| stays_inside(path)) {
        match root.join(path).symlink_metadata() {
            Ok(found) if found.is_dir() => builder.append_dir_all(path, root.join(path))?,
            Ok(_) => builder.append_path_with_name(root.join(path), path)?,
            Err(_) => {}
        }
    }
    builder.into_inner()?.flush()
}

/// Writes nothing outside `root`, and replaces no file that `is_kept` names. Returns the paths that it wrote.
pub fn unpack(parcel: &Path, root: &Path, is_kept: impl Fn(&str) -> bool) -> io::Result<Vec<String>> {
    let mut written = Vec::new();
    for entry in tar::Archive::new(File::open(parcel)?).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.to_string_lossy().into_owned();
        if stays_inside(&path) && !is_kept(&path) && entry.unpack_in(root)? {
            written.push(path);
        }
    }
    Ok(written)
}

/// Where Git LFS keeps an object, below its folder of objects.
pub fn path_of_large_file(id: &str) -> Option<String> {
    (id.len() == 64 && id.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .then(|| format!("{}/{}/{id}", &id[..2], &id[2..4]))
}

/// Stores each file of the parcel under the hash of its content, so that none can pass for another.
pub fn unpack_large_files(parcel: &Path, objects: &Path) -> io::Result<()> {
    fs::create_dir_all(objects)?;
    for entry in tar::Archive::new(File::open(parcel)?).entries()? {
        let (mut entry, mut file) = (entry?, tempfile::NamedTempFile::new_in(objects)?);
        let (mut digest, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
        while let length @ 1.. = entry.read(&mut buffer)? {
            digest.update(&buffer[..length]);
            file.write_all(&buffer[..length])?;
        }
        let id: String = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let path = objects.join(path_of_large_file(&id).unwrap_or(id));
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        file.persist(path)?;
    }
    Ok(())
}

pub fn large_files_in(objects: &Path) -> Vec<String> {
    let below = |folder: std::path::PathBuf| crate::folders::children(&folder).unwrap_or_default();
    let files = below(objects.to_owned()).into_iter().flat_map(below).flat_map(below);
    files.filter_map(|file| Some(file.file_name()?.to_str()?.to_owned())).collect()
}
