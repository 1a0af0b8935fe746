//! Reserves for each checkout a range of ports, and a folder for the files of its environment.
//!
//! A reservation is a symbolic link to the checkout, named by the first port. It is free again once the checkout is
//! gone.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use sha2::{Digest, Sha256};

use crate::{
    blocking::off_thread,
    folders::children,
    home::{Home, private_folder},
};

/// The ranges end below 32768, where Linux begins to hand out ports by itself.
const FIRST_PORT: u16 = 12_000;
const RANGES: u16 = 1000;
pub(super) const PORTS: u16 = 20;

/// Held while reservations, or the files in their folders, change.
pub(super) static CHANGING: Mutex<()> = Mutex::new(());

pub(super) struct Reservation {
    pub first_port: u16,
    pub folder: PathBuf,
}

/// The first port and the checkout of each reservation.
fn taken(home: &Home) -> io::Result<Vec<(u16, PathBuf)>> {
    let reservation = |link: PathBuf| Some((link.file_name()?.to_str()?.parse().ok()?, fs::read_link(&link).ok()?));
    Ok(children(&home.reservations())?.into_iter().filter_map(reservation).collect())
}

fn release(home: &Home) -> io::Result<()> {
    for (port, _) in taken(home)?.into_iter().filter(|(_, checkout)| !checkout.exists()) {
        let link = home.reservations().join(port.to_string());
        if Home::files_of_reservation(&link).exists() {
            fs::remove_dir_all(Home::files_of_reservation(&link))?;
        }
        fs::remove_file(link)?;
    }
    Ok(())
}

/// Frees the reservations of checkouts that are gone.
pub async fn release_reservations(home: &Home) {
    let home = home.clone();
    let releasing = off_thread(move || {
        let _changing = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
        release(&home)
    });
    if let Err(error) = releasing.await {
        tracing::warn!(%error, "the ports of a removed checkout cannot be freed");
    }
}

/// Finds or makes the checkout's reservation. The caller must hold [`CHANGING`].
pub(super) fn reservation_of(home: &Home, checkout: &Path) -> io::Result<Reservation> {
    let reservation = |first_port: u16| Reservation {
        first_port,
        folder: Home::files_of_reservation(&home.reservations().join(first_port.to_string())),
    };
    if let Some((port, _)) = taken(home)?.into_iter().find(|(_, own)| own == checkout) {
        return Ok(reservation(port));
    }
    private_folder(&home.reservations())?;
    release(home)?;
    // Other users' daemons cannot see these reservations. Starting at a hash of the path makes a clash unlikely.
    let digest = Sha256::digest(checkout.as_os_str().as_encoded_bytes());
    let start = u16::from_be_bytes([digest[0], digest[1]]) % RANGES;
    for port in (0..RANGES).map(|step| FIRST_PORT + (start + step) % RANGES * PORTS) {
        match symlink(checkout, home.reservations().join(port.to_string())) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| reservation(port)),
        }
    }
    Err(io::Error::other(format!(
        "all {RANGES} ranges of ports are taken; `nightcrew lane list` shows the lanes that were kept"
    )))
}
