//! Carries a lane's build output over to the next lane at the same path.
//!
//! The next lane is a new worktree, so it has exactly the tracked files and none of git's state. Only build output is moved
//! in. Between the two lanes that lies on a **shelf**, a folder that no agent may write.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::PoisonError,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{
    Checkout, Setup, python,
    reservation::{CHANGING, Reservation, reservation_of},
};
use crate::{
    folders,
    git::{Git, Record, Result},
};

/// More build output than this is not kept.
const LARGEST: u64 = 20 << 30;
/// Ignored folders that hold build output, besides those with "build" or "cache" in their name.
#[rustfmt::skip]
const OUTPUT_FOLDERS: [&str; 24] = [
    "target", "node_modules", "dist", "out", "output", "obj", "bin", "lib", "deps", "vendor", "venv", ".venv", ".tox",
    ".nox", ".gradle", ".next", ".nuxt", ".turbo", ".svelte-kit", ".dart_tool", ".stack-work", "dist-newstyle", "zig-out",
    "pods",
];
/// Folders whose entries are installed packages.
const PACKAGE_FOLDERS: [&str; 3] = ["node_modules", "vendor", "deps"];
/// On a shelf, each kept path is named by its place in this list.
const LIST: &str = "list.json";
/// On a shelf, the folder of the lane's reservation.
const RESERVED: &str = "reserved";

/// A new lane as `setup` has left it, before a Worker came.
#[derive(Clone, Default, Serialize, Deserialize)]
struct AfterSetup {
    /// The hash of the inputs of `setup`. `None` if the ignored files are not all that it has made.
    digest: Option<String>,
    ignored: BTreeSet<String>,
    /// Changes when one of the ignored or included files is written, here or in the owner's checkout, and when a package is
    /// added or removed.
    stamp: String,
    first_port: u16,
}

/// An agent may have written this record, so its paths only choose among those that git lists.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Warmth {
    after_setup: Option<AfterSetup>,
    /// The paths that came from a shelf. `None` in a cold lane.
    inherited: Option<Vec<String>>,
    /// A file in one of those that is older than this is not the work of this lane.
    inherited_at: Option<SystemTime>,
}

impl Record for Warmth {
    const NAME: &str = "nightcrew-warm.json";
}

#[derive(Serialize, Deserialize)]
struct Shelved {
    paths: Vec<String>,
    after_setup: AfterSetup,
    bytes: u64,
}

impl Shelved {
    fn read(shelf: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(shelf.join(LIST)).ok()?).ok()
    }
}

/// The bytes on a shelf that is complete.
pub fn shelved_bytes(shelf: &Path) -> Option<u64> {
    Shelved::read(shelf).map(|shelved| shelved.bytes)
}

impl Checkout {
    /// Call this when a new lane is set up. What it has by then counts as build output, whatever its name.
    pub async fn note_output_of_setup(&self, git: &Git, setup: &Setup) -> Result<()> {
        let warmth = Warmth::read(&self.path);
        if warmth.after_setup.is_some() {
            return Ok(());
        }
        let ignored: BTreeSet<String> = self.ignored(git).await?.into_iter().collect();
        // The files of a submodule are not listed, and not kept.
        let is_all = Git::tree_after_setup(&self.path).is_none() && !self.path.join(".gitmodules").exists();
        let digest = Git::setup_digest(&self.path).filter(|_| is_all);
        let stamp = self.stamp(git, setup, &ignored).await?;
        let first_port = self.off_thread(Self::reservation).await?.first_port;
        Ok(Warmth { after_setup: Some(AfterSetup { digest, ignored, stamp, first_port }), ..warmth }
            .write(&self.path)?)
    }

    /// Moves the build output to a new shelf, unless it is too large. The lane is about to be removed.
    pub async fn shelve_output(&self, git: &Git, shelf: &Path) -> Result<()> {
        let Some(mut after_setup) = Warmth::read(&self.path).after_setup else { return Ok(()) };
        // The task may have changed the dependencies, and had them installed.
        after_setup.digest.take_if(|digest| Git::setup_digest(&self.path).as_ref() != Some(digest));
        let (ignored, shelf) = (self.ignored(git).await?, shelf.to_owned());
        let shelving = self.off_thread(move |checkout| {
            let mut paths: Vec<String> = Vec::new();
            fs::create_dir(&shelf)?;
            for path in ignored {
                let from = checkout.path.join(&path);
                let is_output = after_setup.ignored.contains(&path) || is_output_folder(&from);
                // Git lists both a folder that holds only ignored files and those files, which have then moved with it.
                if is_output && fs::rename(from, shelf.join(paths.len().to_string())).is_ok() {
                    paths.push(path);
                }
            }
            let reserved = checkout.reservation()?.folder;
            if reserved.exists() {
                fs::rename(reserved, shelf.join(RESERVED))?;
            }
            match folders::size(&shelf) {
                bytes if bytes > LARGEST => fs::remove_dir_all(&shelf),
                bytes => fs::write(shelf.join(LIST), serde_json::to_vec(&Shelved { paths, after_setup, bytes })?),
            }
        });
        Ok(shelving.await?)
    }

    /// Moves what is on the shelf into this new lane. `setup` is then skipped if all that it made is as it was, and its
    /// inputs are the same.
    pub async fn take_shelved_output(&self, git: &Git, setup: &Setup, shelf: &Path) -> Result<()> {
        let Some(Shelved { paths, after_setup, .. }) = Shelved::read(shelf) else { return Ok(()) };
        Warmth { after_setup: None, inherited: Some(paths.clone()), inherited_at: Some(SystemTime::now()) }
            .write(&self.path)?;
        let (shelf, first_port) = (shelf.to_owned(), after_setup.first_port);
        let (moved, has_its_reservation) =
            self.off_thread(move |checkout| checkout.move_in(&shelf, paths, first_port)).await?;
        // The destination may have stopped ignoring a path.
        let exposed = git.untracked_in(&self.path).await?;
        let is_exposed = |path: &String| exposed.iter().any(|file| Path::new(file).starts_with(path));
        let is_as_it_was = self.stamp(git, setup, &after_setup.ignored).await? == after_setup.stamp;
        let is_doubtful = |path: &String| !is_as_it_was && !folders::is_folder(&self.path.join(path));
        self.remove_paths(moved.into_iter().filter(|path| is_exposed(path) || is_doubtful(path)).collect()).await?;
        let is_whole = after_setup.ignored.iter().all(|path| self.path.join(path).symlink_metadata().is_ok());
        let digest = after_setup.digest.filter(|_| is_as_it_was && is_whole && has_its_reservation);
        Ok(Git::set_setup_digest(&self.path, digest)?)
    }

    /// If the Worker has stopped git from ignoring inherited files, they become leftovers, which need no commit and do not
    /// land. `against` is the destination.
    pub async fn disown_exposed_output(&self, git: &Git, against: &str) -> Result<()> {
        let Warmth { inherited: Some(inherited), inherited_at: Some(since), .. } = Warmth::read(&self.path) else {
            return Ok(());
        };
        let head = git.lane_state(&self.path, against).await?.head;
        let mut files = [git.untracked_in(&self.path).await?, git.files_changed(against, &head, &[]).await?].concat();
        let choosing = self.off_thread(move |checkout| {
            let is_old = |file: &String| {
                checkout
                    .path
                    .join(file)
                    .symlink_metadata()
                    .and_then(|found| found.modified())
                    .is_ok_and(|at| at < since)
            };
            files.retain(|file| inherited.iter().any(|own| Path::new(file).starts_with(own)) && is_old(file));
            Ok(files)
        });
        git.count_as_leftovers(&self.path, choosing.await?).await
    }

    /// Deletes the folders that came from a shelf, so that `setup` and builds start from nothing. Returns false if the
    /// lane is cold already.
    pub async fn make_cold(&self, git: &Git) -> Result<bool> {
        let mut warmth = Warmth::read(&self.path);
        let Some(inherited) = warmth.inherited.take() else { return Ok(false) };
        Git::set_setup_digest(&self.path, None)?;
        let mut doomed = self.ignored(git).await?;
        doomed.retain(|path| {
            folders::is_folder(&self.path.join(path)) && inherited.iter().any(|own| Path::new(path).starts_with(own))
        });
        self.remove_paths(doomed).await?;
        self.off_thread(|checkout| remove(&checkout.reservation()?.folder)).await?;
        Ok(warmth.write(&self.path).map(|()| true)?)
    }

    /// Returns the paths that were moved, and whether the lane has the same ports and environment as the last.
    fn move_in(&self, shelf: &Path, paths: Vec<String>, first_port: u16) -> io::Result<(Vec<String>, bool)> {
        let is_moved = |(place, path): &(usize, String)| {
            let to = self.path.join(path);
            let has_a_place = to.symlink_metadata().is_err()
                && to.ancestors().skip(1).take_while(|folder| *folder != self.path).all(folders::is_folder);
            has_a_place && fs::rename(shelf.join(place.to_string()), to).is_ok()
        };
        let moved = paths.into_iter().enumerate().filter(is_moved).map(|(_, path)| path).collect();
        let (reservation, reserved) = (self.reservation()?, shelf.join(RESERVED));
        let is_the_same = reservation.first_port == first_port
            && (!reserved.exists() || fs::rename(reserved, reservation.folder).is_ok());
        Ok((moved, is_the_same))
    }

    async fn ignored(&self, git: &Git) -> Result<Vec<String>> {
        Ok(git.ignored_in(&self.path).await?.iter().map(|path| path.trim_end_matches('/').to_owned()).collect())
    }

    fn reservation(&self) -> io::Result<Reservation> {
        let _changing = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
        reservation_of(&self.home, &self.path)
    }

    async fn remove_paths(&self, paths: Vec<String>) -> io::Result<()> {
        self.off_thread(move |checkout| paths.iter().try_for_each(|path| remove(&checkout.path.join(path)))).await
    }

    /// Hashes the sizes and times of the files among `ignored` and of both copies of each included file, and the names of
    /// the installed packages.
    async fn stamp(&self, git: &Git, setup: &Setup, ignored: &BTreeSet<String>) -> Result<String> {
        let included = git.untracked_matching(&setup.included).await?;
        let originals = self.owners.iter().take(1).flat_map(|owners| included.iter().map(|file| owners.join(file)));
        let files: Vec<PathBuf> =
            ignored.iter().chain(&included).map(|path| self.path.join(path)).chain(originals).collect();
        let hashing = self.off_thread(move |_| {
            let mut hash = Sha256::new();
            for (file, found) in files.iter().filter_map(|file| Some((file, file.symlink_metadata().ok()?))) {
                if found.is_dir() {
                    hash.update(format!("{:?}", packages_in(file)));
                } else {
                    hash.update(format!("{file:?} {} {}.{}\n", found.len(), found.mtime(), found.mtime_nsec()));
                }
            }
            Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
        });
        Ok(hashing.await?)
    }
}

/// Tools keep their caches among the packages, under hidden names.
fn packages_in(folder: &Path) -> Vec<PathBuf> {
    let own = PACKAGE_FOLDERS.iter().any(|name| folder.ends_with(name)).then(|| folder.to_owned());
    let entries =
        python::sites(folder).into_iter().chain(own).flat_map(|site| folders::children(&site).unwrap_or_default());
    let is_a_cache = |entry: &PathBuf| {
        entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".") || name == "__pycache__")
    };
    entries.filter(|entry| !is_a_cache(entry)).collect()
}

fn is_output_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_named_so = OUTPUT_FOLDERS.contains(&&*name) || name.contains("build") || name.contains("cache");
    folders::is_folder(path) && (is_named_so || path.join("CACHEDIR.TAG").exists())
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
