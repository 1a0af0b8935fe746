//! Rows that are shared between a state and its successor until one of them is written.

use std::{
    collections::BTreeMap,
    ops::{Index, IndexMut},
    sync::Arc,
};

/// Indexing panics on a missing key: ids inside a Team always name rows of that Team.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<K, V>(BTreeMap<K, Arc<V>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Clone, V: Clone + PartialEq> Table<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key).map(Arc::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().map(|(key, row)| (key, row.as_ref()))
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> {
        self.0.values().map(Arc::as_ref)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn keys_where(&self, wanted: impl Fn(&V) -> bool) -> Vec<K> {
        self.iter().filter(|(_, row)| wanted(row)).map(|(key, _)| key.clone()).collect()
    }

    pub(crate) fn insert(&mut self, key: K, row: V) {
        self.0.insert(key, Arc::new(row));
    }

    pub(crate) fn remove(&mut self, key: &K) -> Option<V> {
        self.0.remove(key).map(Arc::unwrap_or_clone)
    }

    /// Rows that differ from `old`; `None` stands for a row that is gone.
    pub(super) fn changes_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = (&'a K, Option<&'a V>)> {
        let is_same = |key: &K, row: &Arc<V>| old.0.get(key).is_some_and(|was| Arc::ptr_eq(was, row) || was == row);
        let written = self.0.iter().filter(move |(key, row)| !is_same(key, row));
        let gone = old.0.keys().filter(|key| !self.0.contains_key(key));
        written.map(|(key, row)| (key, Some(row.as_ref()))).chain(gone.map(|key| (key, None)))
    }
}

impl<K: Ord, V> Index<&K> for Table<K, V> {
    type Output = V;

    fn index(&self, key: &K) -> &V {
        &self.0[key]
    }
}

impl<K: Ord, V: Clone> IndexMut<&K> for Table<K, V> {
    fn index_mut(&mut self, key: &K) -> &mut V {
        Arc::make_mut(self.0.get_mut(key).expect("the id names a row of this Team"))
    }
}
