//! Removing ignored build output from a scratch checkout, so that a command gives the result that a fresh clone would.

use std::{fs, io, path::Path};

use super::Checkout;
use crate::{
    folders::children,
    git::{Git, Result},
};

impl Checkout {
    /// Deletes the ignored files and folders.
    pub async fn remove_output(&self, git: &Git) -> Result<()> {
        Git::set_setup_digest(&self.path, None)?;
        let output = git.ignored_in(&self.path).await?;
        let removing = self.off_thread(move |checkout| {
            output.iter().try_for_each(|path| remove(&checkout.path.join(path.trim_end_matches('/'))))
        });
        Ok(removing.await?)
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        // It is gone already: git lists both a folder that holds only ignored files and those files.
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        // Cargo's target folder stays, because Cargo rebuilds whatever is stale and a full build can take many minutes.
        // Only the finished programs are removed, since Cargo keeps those of a target that has been deleted.
        Ok(_) if path.join(".rustc_info.json").exists() => {
            let programs = children(path)?.into_iter().flat_map(|profile| children(&profile).unwrap_or_default());
            programs.filter(|file| file.is_file()).try_for_each(fs::remove_file)
        }
        Ok(_) => fs::remove_dir_all(path),
    }
}
