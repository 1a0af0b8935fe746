//! Keeps the results of commands on trees, so that none is run twice, also after a crash.

use std::{fs, io, path::PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::command_verdict::Tally;

/// One run of a command in a scratch checkout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    pub ok: bool,
    pub note: String,
    pub tally: Option<Tally>,
    pub selected_no_test: bool,
    /// The command did not run, because the checkout could not be set up. `note` says why.
    pub lacked_setup: bool,
}

/// A folder with one file for each result.
pub struct KeptResults(pub PathBuf);

impl KeptResults {
    /// `inputs` is all that the result depends on.
    fn file(&self, inputs: &[&str]) -> PathBuf {
        self.0.join(Sha256::digest(inputs.join("\0")).iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    }

    /// A damaged result reads as a missing one.
    pub fn find(&self, inputs: &[&str]) -> Option<Trial> {
        serde_json::from_slice(&fs::read(self.file(inputs)).ok()?).ok()
    }

    pub fn keep(&self, inputs: &[&str], trial: &Trial) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        fs::write(self.file(inputs), serde_json::to_vec(trial)?)
    }
}
