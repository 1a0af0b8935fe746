//! Makes Python import a lane's code. An editable install points at the checkout in which it was made.
//!
//! A lane gets an **overlay** of each active virtual environment: a small one of its own that sees the original's
//! packages, with the editable installs pointing into the lane. What the lane installs goes there too, so the owner's
//! environment stays unchanged.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;
use sha2::{Digest, Sha256};

use super::{
    environment::links_in,
    included_files::{small_text, write_like},
    redirect::Redirect,
};
use crate::{environment::Environment, folders::children};

/// The overlay's file that adds the original's packages. Its name sorts first, which is the order that Python reads in.
pub(super) const BASE_FILE: &str = "00-nightcrew.pth";
const MARKER: &str = "pyvenv.cfg";

/// An entry of setuptools' table from a package's name to its folder.
static MAPPED_PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"'\w+': '(/[^']+)'").expect("the pattern is a constant"));

pub(super) fn is_venv(folder: &Path) -> bool {
    folder.join(MARKER).is_file()
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The folders of installed packages under a prefix, such as a virtual environment or `/usr/local`.
pub(super) fn sites(prefix: &Path) -> Vec<PathBuf> {
    let versions = children(&prefix.join("lib")).unwrap_or_default().into_iter();
    let versions =
        versions.filter(|folder| name_of(folder).starts_with("python") || name_of(folder).starts_with("pypy"));
    versions
        .flat_map(|folder| ["site-packages", "dist-packages"].map(|name| folder.join(name)))
        .filter(|site| site.is_dir())
        .collect()
}

/// The files in which an editable install names its source, each with its text.
pub(super) fn pointers(site: &Path) -> Vec<(PathBuf, String)> {
    let is_pointer = |file: &PathBuf| {
        let name = name_of(file);
        name.ends_with(".pth") || name.ends_with(".egg-link") || (name.ends_with(".py") && name.contains("editable"))
    };
    let files = children(site).unwrap_or_default().into_iter().filter(is_pointer);
    files.filter_map(|file| small_text(&file).map(|text| (file, text))).collect()
}

/// Finds the packages that were installed from the owner's checkout as copies, and so hold old code. Returns the lane's
/// source folder for each.
fn sources_of_copies(site: &Path, redirect: &Redirect) -> Vec<PathBuf> {
    let source = |info: PathBuf| {
        let origin: serde_json::Value = serde_json::from_slice(&fs::read(info.join("direct_url.json")).ok()?).ok()?;
        let folder = origin["url"].as_str()?.strip_prefix("file://")?.replace("%20", " ");
        let project = redirect
            .path(Path::new(&folder))
            .filter(|_| origin.get("dir_info").is_some_and(|info| info["editable"] != true))?;
        Some(if project.join("src").is_dir() { project.join("src") } else { project })
    };
    children(site)
        .unwrap_or_default()
        .into_iter()
        .filter(|info| name_of(info).ends_with(".dist-info"))
        .filter_map(source)
        .collect()
}

pub(super) fn prefixes_on_path(environment: &Environment) -> impl Iterator<Item = &Path> {
    let folders = environment.get("PATH").into_iter().flat_map(|list| list.split(':'));
    folders.map(Path::new).filter(|folder| folder.is_absolute()).filter_map(Path::parent)
}

/// Handles the installs that get no overlay: those of conda, pyenv, pipx, the user and the system, and any that a
/// variable or the command names by its path. For each that points at the owner's checkout, returns the lane's folder,
/// which has to come first on `PYTHONPATH`.
pub(super) fn sources_of_other_installs(environment: &Environment, command: &str, redirect: &Redirect) -> Vec<PathBuf> {
    let mut prefixes: BTreeSet<PathBuf> =
        prefixes_on_path(environment).filter(|prefix| !is_venv(prefix)).map(Into::into).collect();
    let versions: Vec<PathBuf> =
        prefixes.iter().flat_map(|prefix| children(&prefix.join("versions")).unwrap_or_default()).collect();
    let linked = links_in(environment.get("PATH").map_or("", String::as_str));
    prefixes.extend(
        linked
            .iter()
            .filter_map(|(_, program)| Some(program.parent()?.parent()?.to_owned()))
            .filter(|prefix| is_venv(prefix)),
    );
    prefixes.extend(versions.into_iter().chain(environment.get("HOME").map(|home| Path::new(home).join(".local"))));
    let named = environment
        .iter()
        .filter(|(name, _)| *name != "PATH")
        .map(|(_, value)| value.as_str())
        .chain([command])
        .flat_map(|text| redirect.paths_in(text));
    prefixes.extend(
        named.filter_map(|program| {
            Some(program.parent().filter(|folder| folder.ends_with("bin"))?.parent()?.to_owned())
        }),
    );
    let mut sources = BTreeSet::new();
    for site in prefixes.iter().flat_map(|prefix| sites(prefix)) {
        sources.extend(sources_of_copies(&site, redirect));
        for (_, text) in pointers(&site) {
            let packages =
                MAPPED_PACKAGE.captures_iter(&text).filter_map(|found| Path::new(found.get(1)?.as_str()).parent());
            sources.extend(text.lines().map(Path::new).chain(packages).filter_map(|folder| redirect.path(folder)));
        }
    }
    sources.into_iter().collect()
}

/// Makes an overlay of each active virtual environment, and adds it to `redirect`.
///
/// One inside the owner's checkout is replaced by the lane's own, once the lane has one. Until then the `bin` of that
/// future environment is returned for PATH, so that a `setup` which creates it goes on to use it.
pub(super) fn overlay_venvs(
    environment: &Environment,
    redirect: &mut Redirect,
    reservation: &Path,
) -> io::Result<Vec<PathBuf>> {
    let active = prefixes_on_path(environment).chain(environment.get("VIRTUAL_ENV").map(Path::new));
    let mut future = Vec::new();
    for venv in active.filter(|prefix| is_venv(prefix)).collect::<BTreeSet<_>>() {
        let own = redirect.path(venv);
        if own.as_deref().is_some_and(is_venv) {
            continue;
        }
        let digest = Sha256::digest(venv.as_os_str().as_encoded_bytes());
        let overlay = reservation.join(format!("venv-{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2]));
        redirect.add(venv, &overlay);
        if !is_venv(&overlay) {
            make_overlay(venv, &overlay, redirect)?;
        }
        future.extend(own.map(|own| own.join("bin")));
    }
    Ok(future)
}

fn make_overlay(venv: &Path, overlay: &Path, redirect: &Redirect) -> io::Result<()> {
    if overlay.exists() {
        fs::remove_dir_all(overlay)?;
    }
    fs::create_dir_all(overlay.join("bin"))?;
    for entry in children(&venv.canonicalize()?)? {
        match name_of(&entry) {
            "bin" | "lib" | MARKER => {}
            name => symlink(fs::read_link(&entry).unwrap_or(entry.clone()), overlay.join(name))?,
        }
    }
    for program in children(&venv.join("bin"))? {
        let own = overlay.join("bin").join(name_of(&program));
        match small_text(&program).and_then(|text| redirect.text(&text)) {
            Some(text) => write_like(&program, &own, &text)?,
            None => symlink(fs::read_link(&program).unwrap_or(program), own)?,
        }
    }
    for site in sites(venv) {
        let own = overlay.join(site.strip_prefix(venv).map_err(io::Error::other)?);
        fs::create_dir_all(&own)?;
        for (file, text) in pointers(&site) {
            fs::write(own.join(name_of(&file)), redirect.text(&text).unwrap_or(text))?;
        }
        let folders = sources_of_copies(&site, redirect).into_iter().chain([site]);
        fs::write(own.join(BASE_FILE), folders.map(|folder| format!("{}\n", folder.display())).collect::<String>())?;
    }
    // Copied last, because this file marks the overlay as complete.
    fs::copy(venv.join(MARKER), overlay.join(MARKER)).map(drop)
}
