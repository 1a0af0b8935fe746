//! Pins what each seed does, so that a change which is meant to keep behaviour can prove it.
//!
//! `traces.txt` has one digest for each seed. `UPDATE_TRACES=1` rewrites it after a change that is meant to alter
//! behaviour. With `NIGHTCREW_SEED` the trace itself is printed, for a diff between two commits.

use std::{env, fs, path::Path};

use serde_json::Value;
use sha2::{Digest, Sha256};

pub const PINNED_SEEDS: usize = 1000;

/// Events, stored rows, records, replies, timers and views, in the order in which they came.
#[derive(Default)]
pub struct Trace {
    hash: Sha256,
    is_printed: bool,
}

impl Trace {
    pub fn new(is_printed: bool) -> Self {
        Self { is_printed, ..Self::default() }
    }

    pub fn add(&mut self, kind: &str, bytes: &[u8]) {
        self.hash.update(kind);
        self.hash.update(bytes);
        if self.is_printed {
            eprintln!("{kind} {}", String::from_utf8_lossy(bytes));
        }
    }

    pub fn add_json(&mut self, kind: &str, value: Value) {
        self.add(kind, value.to_string().as_bytes());
    }

    pub fn digest(self) -> String {
        self.hash.finalize().iter().take(4).map(|byte| format!("{byte:02x}")).collect()
    }
}

/// `digests` has one digest for each seed, starting at seed 0.
pub fn compare_with_pinned(digests: &[String]) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rules/simulation/traces.txt");
    let digests = &digests[..PINNED_SEEDS];
    if env::var_os("UPDATE_TRACES").is_some() {
        fs::write(&file, digests.chunks(10).map(|line| line.join(" ") + "\n").collect::<String>()).unwrap();
    }
    let pinned = fs::read_to_string(file).unwrap();
    let pinned: Vec<&str> = pinned.split_whitespace().collect();
    let changed: Vec<usize> = (0..PINNED_SEEDS).filter(|seed| pinned[*seed] != digests[*seed]).collect();
    assert!(
        changed.is_empty(),
        "{} seeds behave differently, first {:?}",
        changed.len(),
        &changed[..changed.len().min(10)]
    );
}
