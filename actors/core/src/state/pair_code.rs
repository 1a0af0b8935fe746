//! The code by which the owner tells the two tabs of one pair from those of another.

use sha2::{Digest, Sha256};

use super::TeamConfig;

impl TeamConfig {
    /// A short code that is shown on both tabs of a pair. It avoids I, L and O, which are easily misread.
    pub fn code(&self) -> String {
        const LETTERS: &[u8] = b"ABCDEFGHJKMNPQRSTUVWXYZ";
        Sha256::digest(&self.id.0)
            .iter()
            .take(6)
            .map(|byte| char::from(LETTERS[usize::from(*byte) % LETTERS.len()]))
            .collect()
    }
}
