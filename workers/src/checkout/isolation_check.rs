//! After setup, looks for links and editable installs that still point from a checkout into the owner's. A test would
//! follow them, and run the wrong code.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    sync::PoisonError,
};

use super::{
    Checkout, python,
    redirect::Redirect,
    reservation::{CHANGING, reservation_of},
};
use crate::folders::children;

struct Search<'a> {
    lane: &'a Path,
    redirect: Redirect,
    /// The folders outside the lane that were searched already, so that a cycle of links ends.
    entered: BTreeSet<PathBuf>,
}

impl Checkout {
    /// Returns a description of the first such link or install.
    pub async fn find_leak(&self) -> io::Result<Option<String>> {
        if self.is_the_owners() {
            return Ok(None);
        }
        self.off_thread(|checkout| {
            let reservation = {
                let _changing = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
                reservation_of(&checkout.home, &checkout.path)?
            };
            let mut search =
                Search { lane: &checkout.path, redirect: Redirect::new(checkout), entered: BTreeSet::new() };
            let in_an_overlay = children(&reservation.folder)?.iter().find_map(|overlay| search.venv(overlay));
            Ok(in_an_overlay.or_else(|| search.folder(&checkout.path)))
        })
        .await
    }
}

impl Search<'_> {
    fn folder(&mut self, folder: &Path) -> Option<String> {
        fs::read_dir(folder).ok()?.flatten().find_map(|entry| match entry.file_type().ok()? {
            _ if entry.file_name() == ".git" => None,
            _ if entry.file_name() == "pyvenv.cfg" => self.venv(folder),
            kind if kind.is_dir() => self.folder(&entry.path()),
            kind if kind.is_symlink() => self.link(&entry.path()),
            _ => None,
        })
    }

    /// Reports a link to a file of the owner's that the lane has its own copy of. A link to installed packages, or to
    /// something that the lane lacks, is harmless in itself, so its target is searched instead.
    fn link(&mut self, link: &Path) -> Option<String> {
        let target = link.canonicalize().ok().filter(|target| !target.starts_with(self.lane))?;
        let counterpart = self.redirect.path(&target);
        if counterpart.as_ref().and_then(|own| own.canonicalize().ok()).is_some_and(|own| own.starts_with(self.lane)) {
            return Some(format!("{} is a link to {}", self.shown(link), target.display()));
        }
        let is_worth_a_look =
            (counterpart.is_some() || python::is_venv(&target)) && self.entered.insert(target.clone());
        let inner = if is_worth_a_look { self.folder(&target)? } else { return None };
        Some(format!("{} is a link to {}, and {inner}", self.shown(link), target.display()))
    }

    fn venv(&self, venv: &Path) -> Option<String> {
        let mut pointers = python::sites(venv).into_iter().flat_map(|site| python::pointers(&site));
        let (file, _) =
            pointers.find(|(file, text)| !file.ends_with(python::BASE_FILE) && self.redirect.text(text).is_some())?;
        Some(format!("{} is an editable install of the owner's checkout", self.shown(&file)))
    }

    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(self.lane).unwrap_or(path).display().to_string()
    }
}
