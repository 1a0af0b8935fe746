//! A table whose finished rows are loaded only on demand, so that an old Team costs no more than a new one.
//!
//! Each row is either current or archived, and writing an archived row makes it current again. A rule that runs at
//! every decision reads only [`Archived::current`]. Any other read needs the archive loaded: see `archive_loading.rs`.

use std::{
    collections::BTreeSet,
    fmt,
    ops::{Index, IndexMut},
    sync::{
        Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use serde::de::DeserializeOwned;

use super::Table;

/// The key prefix of archived rows. It sorts after every other key, so that a Team can be read without its archive.
pub const ARCHIVE: &str = "~";

/// The archived rows as of the last commit.
#[derive(Clone)]
pub(super) enum Stored<V: Row> {
    Loaded(Table<V::Key, V>),
    /// A read sets this flag to say that the archive was needed. The flag lives only as long as its `Team::try_read`.
    NotLoaded(Weak<AtomicBool>),
}

pub trait Row: Clone + PartialEq + DeserializeOwned {
    type Key: Ord + Clone + fmt::Display;
    const KIND: &str;

    fn key(&self) -> Self::Key;
}

#[derive(Clone)]
pub struct Archived<V: Row> {
    pub(super) current: Table<V::Key, V>,
    /// Rows archived since the last commit. A row that left the archive and came back is here, and in `leaving` too.
    pub(super) entering: Table<V::Key, V>,
    /// Keys of the rows taken out of the archive since the last commit.
    pub(super) leaving: BTreeSet<V::Key>,
    /// The number of archived rows, known even while they are not loaded.
    pub(super) count: usize,
    pub(super) stored: Stored<V>,
}

impl<V: Row> Default for Archived<V> {
    fn default() -> Self {
        Self::new(Table::default(), 0)
    }
}

impl<V: Row> Archived<V> {
    pub(super) fn new(current: Table<V::Key, V>, count: usize) -> Self {
        let stored = if count == 0 { Stored::Loaded(Table::default()) } else { Stored::NotLoaded(Weak::new()) };
        Self { current, entering: Table::default(), leaving: BTreeSet::new(), count, stored }
    }

    pub fn current(&self) -> &Table<V::Key, V> {
        &self.current
    }

    pub fn get(&self, key: &V::Key) -> Option<&V> {
        let stored = || if self.leaving.contains(key) { None } else { self.stored()?.get(key) };
        self.current.get(key).or_else(|| self.entering.get(key)).or_else(stored)
    }

    /// All rows, archived ones included, in key order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> {
        let mut all: Vec<_> = self.archived().chain(self.current.iter()).collect();
        all.sort_by_key(|(key, _)| *key);
        all.into_iter().map(|(_, row)| row)
    }

    pub fn len(&self) -> usize {
        self.current.len() + self.count
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn insert(&mut self, row: V) {
        self.current.insert(row.key(), row);
    }

    pub(crate) fn remove(&mut self, key: &V::Key) {
        self.bring_back(key);
        self.current.remove(key);
    }

    pub(super) fn archive(&mut self, key: &V::Key) {
        if let Some(row) = self.current.remove(key) {
            self.entering.insert(key.clone(), row);
            self.count += 1;
        }
    }

    /// Call this once the changes are stored. A loaded archive stays loaded only if `is_kept`.
    pub(super) fn committed(&mut self, is_kept: bool) {
        let fresh = Self::new(self.current.clone(), self.count);
        let Self { entering, leaving, stored, .. } = std::mem::replace(self, fresh);
        if let (Stored::Loaded(mut rows), true) = (stored, is_kept) {
            leaving.iter().for_each(|key| drop(rows.remove(key)));
            entering.iter().for_each(|(key, row)| rows.insert(key.clone(), row.clone()));
            self.stored = Stored::Loaded(rows);
        }
    }

    pub(super) fn archived(&self) -> impl Iterator<Item = (&V::Key, &V)> {
        // A reader's copy of the Team can be older than the loaded archive, so the copy's own rows take precedence.
        let is_elsewhere =
            |key: &V::Key| self.leaving.contains(key) || self.current.get(key).or(self.entering.get(key)).is_some();
        self.stored()
            .into_iter()
            .flat_map(Table::iter)
            .filter(move |(key, _)| !is_elsewhere(key))
            .chain(self.entering.iter())
    }

    fn bring_back(&mut self, key: &V::Key) {
        if self.current.get(key).is_none()
            && let Some(row) = self.get(key).cloned()
        {
            if self.entering.remove(key).is_none() {
                self.leaving.insert(key.clone());
            }
            self.current.insert(key.clone(), row);
            self.count -= 1;
        }
    }

    fn stored(&self) -> Option<&Table<V::Key, V>> {
        match &self.stored {
            Stored::Loaded(rows) => Some(rows),
            Stored::NotLoaded(was_needed) => {
                was_needed
                    .upgrade()
                    .expect("an archive that is not loaded is read only inside try_read")
                    .store(true, Relaxed);
                None
            }
        }
    }
}

/// Indexing is for a row that is current, or that `get` has found. Use `get` for an id that may be archived.
impl<V: Row> Index<&V::Key> for Archived<V> {
    type Output = V;

    fn index(&self, key: &V::Key) -> &V {
        self.get(key).expect("the id names a row of this Team")
    }
}

impl<V: Row> IndexMut<&V::Key> for Archived<V> {
    fn index_mut(&mut self, key: &V::Key) -> &mut V {
        self.bring_back(key);
        &mut self.current[key]
    }
}

impl<V: Row> PartialEq for Archived<V> {
    fn eq(&self, other: &Self) -> bool {
        self.count == other.count && self.values().eq(other.values())
    }
}

impl<V: Row + fmt::Debug> fmt::Debug for Archived<V> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.current.values()).finish_non_exhaustive()
    }
}
