//! What the host remembers about a lane or the stage. Each record is a file in that checkout's own git folder, so it is
//! removed with the checkout.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};

/// Finds the checkout's own git folder without running git, because nearly every step asks for a record.
pub(super) fn git_folder_of(checkout: &Path) -> PathBuf {
    let link = checkout.join(".git");
    let named = fs::read_to_string(&link)
        .ok()
        .and_then(|text| Some(checkout.join(text.strip_prefix("gitdir: ")?.trim_end_matches('\n'))));
    named.unwrap_or(link)
}

pub(crate) trait Record: Default + Serialize + DeserializeOwned {
    const NAME: &str;

    fn file(checkout: &Path) -> PathBuf {
        git_folder_of(checkout).join(Self::NAME)
    }

    /// A missing or damaged record reads as empty.
    fn read(checkout: &Path) -> Self {
        fs::read(Self::file(checkout)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn write(&self, checkout: &Path) -> io::Result<()> {
        let (file, fresh) = (Self::file(checkout), Self::file(checkout).with_extension("new"));
        fs::write(&fresh, serde_json::to_vec(self)?)?;
        fs::rename(fresh, file)
    }
}
